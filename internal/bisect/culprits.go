package bisect

import (
	"errors"
	"slices"

	"qabot/internal/history"
	"qabot/internal/qa"
)

const (
	// lookBack is how far a search goes back when the last pass is no help.
	lookBack = 1024
	// maxGroups bounds the searches that one fault splits into, for the day that a whole suite turns flaky.
	maxGroups = 100
	// maxSuspects is the most commits of a range that are kept.
	maxSuspects = 100
)

// Begin sets up the searches for a fault's culprit: one for each case that shows an error which no case before it does.
func Begin(fault *history.Fault, searchable func(qa.CaseID) bool) []history.Search {
	var searches []history.Search
	covered, flaky := map[qa.Signature]bool{}, fault.Flaky()
	for _, symptom := range fault.Shown() {
		signature := symptom.Signatures[0]
		if covered[signature] || symptom.Flaky != flaky || !searchable(symptom.Case) {
			continue
		}
		covered[signature] = true
		i := slices.IndexFunc(searches, func(s history.Search) bool { return s.Instance() == symptom.Instance() })
		if i < 0 {
			i, searches = len(searches), append(searches, history.Search{Case: symptom.Case, Environment: symptom.Environment, Base: fault.LastPass.Commit})
		}
		searches[i].Tests = append(searches[i].Tests, signature)
	}
	return searches
}

// Culprits goes on with searches for one fault. Each run counts for all the tests of its case, and tests that a run
// tells apart are searched apart from then on. With an error, it still returns how far each search got.
func Culprits(p Project, m *history.Memory, fault *history.Fault, searches []history.Search) ([]history.Finding, error) {
	f := &culpritFinder{project: p, memory: m, fault: fault, graphs: map[qa.Commit]*graph{}}
	for _, other := range m.Faults {
		if commit := other.Culprit.FirstBad(); commit != "" && other != fault && other.Active() {
			f.hints = append(f.hints, commit)
		}
	}
	for _, search := range searches {
		if g := newGroup(search, fault); len(g.symptoms) > 0 {
			f.groups = append(f.groups, g)
		}
	}
	var findings []history.Finding
	var stopped error
	for len(findings) < len(f.groups) { // which grows
		g := f.groups[len(findings)]
		answer, err := f.pursue(g, stopped)
		if errors.Is(err, ErrNoHistory) {
			answer, err = step{why: history.NoHistory}, nil
		}
		if g.ended = true; err != nil {
			answer.why, stopped = history.Unfinished, err
		}
		if len(answer.suspects) == 1 && answer.why == "" {
			f.hints = append(f.hints, answer.suspects[0])
		}
		findings = append(findings, history.Finding{Search: g.Search, Culprit: describe(answer, f.graphs[g.Base], g.Steps)})
	}
	for i := 0; i < len(findings) && stopped == nil; i++ {
		stopped = f.tryReverts(f.groups[i], &findings[i].Culprit)
	}
	return findings, stopped
}

// group is a search, and the symptoms that it is for.
type group struct {
	history.Search
	symptoms []*history.Symptom
	ended    bool
}

func newGroup(search history.Search, fault *history.Fault) *group {
	g, wanted := &group{Search: search}, map[qa.Signature]bool{}
	for _, signature := range search.Tests {
		wanted[signature] = true
	}
	g.Tests, g.Trials = nil, slices.Clone(search.Trials)
	for _, symptom := range fault.Symptoms {
		if symptom.Active() && symptom.Instance() == search.Instance() && wanted[symptom.Signatures[0]] {
			g.add(symptom)
			delete(wanted, symptom.Signatures[0])
		}
	}
	return g
}

func (g *group) add(symptom *history.Symptom) {
	g.symptoms, g.Tests = append(g.symptoms, symptom), append(g.Tests, symptom.Signatures[0])
}

// final words an answer. A fault that the base shows too has its cause outside git only if the base was seen without it.
func (g *group) final(answer step) step {
	if answer.why == history.OutsideGit && (g.Widened || g.symptoms[0].Flaky) {
		answer.why = history.AsOld
	}
	return answer
}

type culpritFinder struct {
	project Project
	memory  *history.Memory
	fault   *history.Fault
	groups  []*group
	graphs  map[qa.Commit]*graph // by base
	hints   []qa.Commit
}

// pursue runs what one group asks for until it has its answer. After an error it runs nothing.
func (f *culpritFinder) pursue(g *group, stopped error) (step, error) {
	for {
		next, err := f.decide(g)
		switch {
		case err != nil:
		case next.try != "" && stopped != nil:
			err = stopped
		case next.try != "":
			err = f.run(g, next.try)
		default:
			var again bool
			if again, err = f.reconsider(g, next); !again && err == nil {
				again, err = f.restartAfterFix(g, next)
			}
			if !again && err == nil {
				return g.final(next), nil
			}
		}
		if err != nil {
			return next, err
		}
	}
}

func (f *culpritFinder) decide(g *group) (step, error) {
	if g.Base == "" {
		return step{why: history.NoGoodCommit}, nil
	}
	if g.Base == f.fault.Since.Commit {
		return step{why: history.OutsideGit}, nil
	}
	graph, err := f.graph(g.Base)
	if err != nil {
		return step{}, err
	}
	lead, hints := g.symptoms[0], f.hints
	if !lead.Flaky { // a flake's runs tell too little to overturn a wrong guess
		hints = slices.Concat(hints, related(lead.Failure, graph.commits))
	}
	return ask(graph, lead.Flaky, hints).decide(g.Trials), nil
}

func (f *culpritFinder) graph(base qa.Commit) (*graph, error) {
	if f.graphs[base] == nil {
		commits, err := f.project.Between(base, f.fault.Since.Commit)
		if err != nil {
			return nil, err
		}
		f.graphs[base] = newGraph(base, commits)
	}
	return f.graphs[base], nil
}

// reconsider changes a search that found the fault as old as its base, if other case files or an earlier base may do better.
func (f *culpritFinder) reconsider(g *group, answer step) (again bool, err error) {
	if answer.why != history.OutsideGit && answer.why != history.NoGoodCommit {
		return false, nil
	}
	// If the base passes only with its own case files, the fault came with a change to them.
	if !g.AsIs && len(g.Trials) > 0 && !g.Widened {
		if differ, err := f.project.CasesDiffer(g.Instance(), g.Base); differ || err != nil {
			g.AsIs, g.Trials = differ, nil
			return differ, err
		}
	}
	// One pass does not clear a commit of a fault that comes and goes.
	if g.Widened || (answer.why == history.OutsideGit && !g.symptoms[0].Flaky && answer.seen.passes == 0) {
		return false, nil
	}
	earlier, err := f.project.Ancestor(f.fault.Since.Commit, lookBack)
	if err == nil && earlier != f.fault.Since.Commit {
		_, err = f.graph(earlier)
	}
	if err != nil || earlier == f.fault.Since.Commit {
		return false, ignore(err, ErrNoHistory)
	}
	if g.AsIs { // the earlier commits may have no cases at all
		g.Trials = nil
	}
	g.Base, g.Widened, g.AsIs = earlier, true, false
	return true, nil
}

func ignore(err, target error) error {
	if errors.Is(err, target) {
		return nil
	}
	return err
}

// run tries a commit for one group, and for all others that the run fits.
func (f *culpritFinder) run(g *group, commit qa.Commit) error {
	job, known := Job{Case: g.Instance(), Commit: commit, AsIs: g.AsIs}, failingTests(f.memory, g.Instance())
	if lead := g.symptoms[0]; g.Alone || (g.Steps == 0 && len(g.symptoms) == 1 && lead.Isolable() && !lead.Flaky && f.project.CanIsolate(g.Case)) {
		alone := job
		alone.Only = lead.Test
		result, err := f.project.Run(alone)
		if err != nil {
			return err
		}
		g.Steps++
		// The first run shows whether it fails alone at all. Later, only the whole case shows a test to be absent or renamed.
		if outcome, _ := read(result, known).of(lead); outcome == shown || (g.Alone && (outcome == passed || outcome == replaced)) {
			g.Alone, g.Trials = true, append(g.Trials, history.Trial{Commit: commit, Verdict: verdictOf(outcome)})
			return nil
		}
	}
	result, err := f.project.Run(job)
	if err != nil {
		return err
	}
	r := read(result, known)
	for _, other := range f.groups {
		if other == g || (!other.ended && other.Instance() == g.Instance() && other.Base == g.Base && other.AsIs == g.AsIs) {
			f.note(other, commit, r)
		}
	}
	return nil
}

// note adds a run to a group. The symptoms that it treats otherwise than the first leave, with the trials so far.
func (f *culpritFinder) note(g *group, commit qa.Commit, r reading) {
	symptoms, before, parts := g.symptoms, g.Search, map[qa.Verdict]*group{}
	for _, symptom := range symptoms {
		outcome, _ := r.of(symptom)
		verdict := verdictOf(outcome)
		part := parts[verdict]
		if part == nil {
			if part = g; len(parts) > 0 && len(f.groups) >= maxGroups {
				g.add(symptom)
				continue
			} else if len(parts) > 0 {
				part = &group{}
				f.groups = append(f.groups, part)
			}
			*part = group{Search: before}
			part.Tests, part.Steps = nil, before.Steps+1
			part.Trials = append(slices.Clip(before.Trials), history.Trial{Commit: commit, Verdict: verdict})
			parts[verdict] = part
		}
		part.add(symptom)
	}
}

// verdictOf never takes another failure for a pass: it may hide the one that is sought.
func verdictOf(o outcome) qa.Verdict {
	switch o {
	case shown:
		return qa.Fail
	case passed, absent:
		return qa.Pass
	default:
		return qa.Skipped
	}
}

func describe(answer step, g *graph, steps int) history.Culprit {
	culprit := history.Culprit{Why: answer.why, Confidence: answer.confidence, Steps: steps}
	if answer.intermittent && answer.why != history.Unfinished {
		culprit.Failed, culprit.Runs = answer.seen.fails, answer.seen.runs()
	}
	kept := answer.suspects
	if len(kept) > maxSuspects {
		culprit.Unlisted, kept = len(kept)-maxSuspects, append(slices.Clip(kept[:maxSuspects-1]), kept[len(kept)-1])
	}
	for _, id := range kept {
		commit := g.commits[g.nodes[id]]
		culprit.Suspects = append(culprit.Suspects, history.Suspect{Commit: id, Title: commit.Title, Time: commit.Time})
	}
	return culprit
}
