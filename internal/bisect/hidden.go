package bisect

import (
	"slices"

	"qabot/internal/history"
	"qabot/internal/qa"
)

// A test's culprit is hidden in a range while the test fails there for another reason. If the
// range holds the culprit of other tests, reverting that commit shows whether it broke this one too.

// tryReverts narrows a group's range to one of the known culprits, or rules them out.
func (f *culpritFinder) tryReverts(g *group, culprit *history.Culprit) error {
	if culprit.Why != "" || culprit.Count() < 2 || culprit.Failed < culprit.Runs || g.symptoms[0].Flaky {
		return nil
	}
	for _, suspect := range slices.Backward(culprit.Suspects) {
		if !slices.Contains(f.hints, suspect.Commit) {
			continue
		}
		without := Job{Case: g.Instance(), Commit: f.fault.Since.Commit, Revert: suspect.Commit, AsIs: g.AsIs}
		verdict, err := f.runAside(g, without)
		if err == nil && verdict == qa.Pass { // twice, as a parent must
			verdict, err = f.runAside(g, without)
		}
		switch {
		case err != nil:
			return err
		case verdict == qa.Pass:
			*culprit = history.Culprit{Suspects: []history.Suspect{suspect}, Steps: culprit.Steps}
			return nil
		case verdict == qa.Fail:
			culprit.RuledOut = append(culprit.RuledOut, suspect.Commit)
		}
	}
	return nil
}

// runAside makes a run that is no trial. It gives Pass if all the group's tests pass, Fail if all fail as before, and else Skipped.
func (f *culpritFinder) runAside(g *group, job Job) (qa.Verdict, error) {
	result, err := f.project.Run(job)
	r := read(result, failingTests(f.memory, g.Instance()))
	all := func(want outcome) bool {
		return !slices.ContainsFunc(g.symptoms, func(s *history.Symptom) bool {
			got, _ := r.of(s)
			return got != want
		})
	}
	switch {
	case all(passed):
		return qa.Pass, err
	case all(shown):
		return qa.Fail, err
	}
	return qa.Skipped, err
}
