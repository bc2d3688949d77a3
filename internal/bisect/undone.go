package bisect

import (
	"slices"
	"strings"

	"qabot/internal/history"
	"qabot/internal/qa"
)

// Between two heartbeats a test may break, be fixed and break again in the same way. The search can then land on the
// first of the two culprits. So the later commits that took back some of a culprit's lines are run before it is named.

// maxUndoers bounds those runs.
const maxUndoers = 3

// restartAfterFix makes a search start again from a commit that fixed what its answer broke, if there is one.
func (f *culpritFinder) restartAfterFix(g *group, answer step) (again bool, err error) {
	if answer.why != "" || len(answer.suspects) != 1 || answer.seen.passes > 0 || g.symptoms[0].Flaky {
		return false, nil
	}
	for _, commit := range f.undoers(f.graphs[g.Base], answer.suspects[0]) {
		if slices.ContainsFunc(g.Trials, func(t history.Trial) bool { return t.Commit == commit }) {
			continue
		}
		job := Job{Case: g.Instance(), Commit: commit, AsIs: g.AsIs}
		if g.Alone {
			job.Only = g.symptoms[0].Test
		}
		verdict, err := f.runAside(g, job)
		if err != nil {
			return false, err
		}
		trial := history.Trial{Commit: commit, Verdict: verdict}
		if g.Steps++; verdict == qa.Pass { // if that was chance, the new search will widen
			g.Base, g.Widened, g.Trials = commit, false, []history.Trial{trial}
			return true, nil
		}
		g.Trials = slices.Insert(g.Trials, 0, trial) // the culprit's own runs must stay the last
	}
	return false, nil
}

// undoers lists the first few commits after a culprit that remove a line which it added, or put back one which it removed.
// For one on another branch it lists the merge.
func (f *culpritFinder) undoers(g *graph, culprit qa.Commit) (commits []qa.Commit) {
	node := g.nodes[culprit]
	var broke *changedLines
	for later := node + 1; later < g.tip() && len(commits) < maxUndoers; later++ {
		commit := g.commits[later]
		if !g.contains(later, node) || !slices.ContainsFunc(commit.Files, func(file string) bool { return slices.Contains(g.commits[node].Files, file) }) {
			continue
		}
		if broke == nil {
			broke = f.linesOf(culprit)
		}
		if f.linesOf(commit.ID).undoes(broke) {
			commits = append(commits, g.commits[g.joined(node, later)].ID)
		}
	}
	return commits
}

// joined is the first node that has a fix, and after which no commit has the culprit without it.
func (g *graph) joined(culprit, fix int) int {
	needed := []int{fix}
	for node := culprit; node < g.tip(); node++ {
		if g.contains(node, culprit) && !g.contains(node, fix) {
			needed = append(needed, node)
		}
	}
	first := fix
	for slices.ContainsFunc(needed, func(node int) bool { return !g.contains(first, node) }) {
		first++ // the tip has them all
	}
	return first
}

// changedLines are those that a commit added and removed, but for mere brackets.
type changedLines struct{ added, removed map[string]bool }

func (f *culpritFinder) linesOf(commit qa.Commit) *changedLines {
	edits, _ := f.project.Edits(commit) // without them no fix is seen
	c := &changedLines{added: map[string]bool{}, removed: map[string]bool{}}
	for _, edit := range edits {
		gained := map[string]int{}
		for line := range strings.Lines(edit.After) {
			gained[strings.TrimSpace(line)]++
		}
		for line := range strings.Lines(edit.Before) {
			gained[strings.TrimSpace(line)]--
		}
		for line, n := range gained {
			switch {
			case !strings.ContainsFunc(line, isWordRune):
			case n > 0:
				c.added[line] = true
			case n < 0:
				c.removed[line] = true
			}
		}
	}
	return c
}

func (c *changedLines) undoes(earlier *changedLines) bool {
	return overlap(c.removed, earlier.added) || overlap(c.added, earlier.removed)
}

func overlap(a, b map[string]bool) bool {
	for line := range a {
		if b[line] {
			return true
		}
	}
	return false
}
