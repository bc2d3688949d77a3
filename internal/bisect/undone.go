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
	tried := sum(g.Trials)
	for _, commit := range f.undoers(f.graphs[g.Base], answer.suspects[0]) {
		if tried.tallies[commit].runs()+tried.skipped[commit] > 0 {
			continue
		}
		verdict, err := f.runTwiceIfPassing(g, Job{Case: g.Instance(), Commit: commit, AsIs: g.AsIs})
		if err != nil {
			return false, err
		}
		g.Steps++
		if trial := (history.Trial{Commit: commit, Verdict: verdict}); verdict != qa.Pass {
			g.Trials = slices.Insert(g.Trials, 0, trial) // the culprit's own runs must stay the last
		} else {
			g.Base, g.Widened, g.Trials, g.Steps = commit, false, []history.Trial{trial, trial}, g.Steps+1
			return true, nil
		}
	}
	return false, nil
}

// undoers lists the first few commits after a culprit that remove a line which it added, or put back one which it removed.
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
			commits = append(commits, commit.ID)
		}
	}
	return commits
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
