package history

import (
	"slices"
	"testing"

	"qabot/internal/qa"
)

// without takes tests out of a result, as deleting them would.
func without(result qa.Result, names ...string) qa.Result {
	result.Tests = slices.DeleteFunc(result.Tests, func(test qa.Test) bool { return slices.Contains(names, test.Name) })
	result.Counts = qa.Count(result.Tests)
	return result
}

func changed(result qa.Result, change func(*qa.Result)) qa.Result {
	change(&result)
	return result
}

func TestWhatBecameOfAFailingTest(t *testing.T) {
	t.Parallel()
	check := func(r *qa.Result) { r.Failures[0].Check = true }
	standIn := func(r *qa.Result) { r.Failures[0].StandIn = true }
	subtest := func(r *qa.Result) { r.Failures[0].Test.Name = "a/empty" }
	reworded := func(r *qa.Result) { r.Tests[0].Name = "a is fine" }
	const stands, fixed = "stands", "fixed"
	for name, c := range map[string]struct {
		before, after qa.Result
		want          DropKind
	}{
		"deleted":                          {failed("a"), without(failed(), "a"), Removed},
		"deleted while another fails":      {failed("a"), without(failed("b"), "a"), Removed},
		"renamed":                          {failed("a"), changed(failed(), reworded), Removed},
		"skipped":                          {failed("a"), suite(map[string]qa.Verdict{"a": qa.Skipped}), Skipped},
		"its case is skipped":              {failed("a"), qa.Result{Case: "unit", Verdict: qa.Skipped}, Skipped},
		"its parent is skipped":            {changed(failed("a"), subtest), suite(map[string]qa.Verdict{"a": qa.Skipped}), Skipped},
		"its parent passes without it":     {changed(failed("a"), subtest), failed(), Removed},
		"its parent fails before it":       {changed(failed("a"), subtest), changed(failed("a"), func(r *qa.Result) { r.Failures[0].Signatures[0] = "v1-x" }), stands},
		"the suite stopped early":          {failed("a"), changed(without(failed("b"), "a"), func(r *qa.Result) { r.CutShort = "bail" }), stands},
		"a hook failed":                    {failed("a"), changed(without(failed("b"), "a"), standIn), stands},
		"it was a hook, now mended":        {changed(failed("a"), standIn), without(failed(), "a"), fixed},
		"a check is deleted":               {changed(failed("a"), check), without(failed(), "a"), Removed},
		"a check words its pass otherwise": {changed(failed("a"), check), changed(failed(), reworded), fixed},
		"a script prints only failures":    {changed(without(failed("a"), "b", "c"), check), without(failed(), "a", "b", "c"), fixed},
	} {
		m := newMemory()
		apply(m, Run{Commit: "1"}, c.before)
		apply(m, Run{Commit: "2"}, c.after)
		got := DropKind(stands)
		if symptom := m.Faults[0].Symptoms[0]; symptom.Cleared {
			got = fixed
		} else if symptom.Dropped != nil {
			got = symptom.Dropped.How
		}
		if got != c.want || (len(m.Unproven()) > 0) != (got == Removed || got == Skipped) {
			t.Errorf("%s: got %q with %d unproven, want %q", name, got, len(m.Unproven()), c.want)
		}
	}
}

func TestADroppedTestStandsUntilItPassesOrItsIssueIsClosed(t *testing.T) {
	t.Parallel()
	m := newMemory()
	m.Tracker = 1
	apply(m, Run{Commit: "1"}, failed("a"))
	m.Faults[0].Issue = 7
	apply(m, Run{Commit: "2"}, without(failed(), "a"))
	apply(m, Run{Commit: "3"}, without(failed(), "a"))
	if got := m.Unproven(); len(got) != 1 || got[0].Dropped.After != "1" || got[0].Dropped.Since.Commit != "2" {
		t.Fatalf("unproven are %+v, want a, dropped between 1 and 2", got)
	}
	if m.NoteClosings(map[qa.IssueNumber]qa.Thread{7: {Closed: true}}); len(m.Unproven()) > 0 || !m.Faults[0].Retired() {
		t.Error("closing the issue did not accept the removal")
	}
	if m.NoteClosings(map[qa.IssueNumber]qa.Thread{7: {}}); len(m.Unproven()) != 1 {
		t.Error("reopening the issue did not take that back")
	}
	if apply(m, Run{Commit: "4"}, failed()); m.Faults[0].Active() || m.Faults[0].Retired() {
		t.Error("the test is back and passes, and the fault is not fixed")
	}
}

func TestWithNoTrackerADropCountsAgainstItsOwnCommit(t *testing.T) {
	t.Parallel()
	m := newMemory()
	apply(m, Run{Commit: "1"}, failed("a"))
	for _, step := range []struct {
		commit   qa.Commit
		unproven int
	}{{"2", 1}, {"2", 1}, {"3", 0}} {
		if apply(m, Run{Commit: step.commit}, without(failed(), "a")); len(m.Unproven()) != step.unproven {
			t.Errorf("at %s, %d are unproven", step.commit, len(m.Unproven()))
		}
	}
	if !m.Faults[0].Retired() {
		t.Error("the fault is called fixed")
	}
}

func TestACheckThatIsPrintedOnlyWhenItFailsCanBeFixed(t *testing.T) {
	t.Parallel()
	withScript := func(result qa.Result, script string) qa.Result {
		result.Evidence = []qa.Evidence{{Name: qa.ScriptPrefix + "test.sh.txt", Data: []byte(script)}}
		return result
	}
	const spelled, other = "ping || echo FAIL a", "./run"
	for name, c := range map[string]struct {
		before, after string
		fixed         bool
	}{
		"the script still has it":      {spelled, spelled, true},
		"it was cut from the script":   {spelled, other, false},
		"another file prints its name": {other, other, true},
	} {
		m, passes := newMemory(), without(failed(), "a")
		apply(m, Run{Commit: "1"}, withScript(passes, c.before))
		apply(m, Run{Commit: "2"}, withScript(changed(failed("a"), func(r *qa.Result) { r.Failures[0].Check = true }), c.before))
		apply(m, Run{Commit: "3"}, withScript(passes, c.after))
		if symptom := m.Faults[0].Symptoms[0]; symptom.Cleared != c.fixed || (len(m.Unproven()) == 0) != c.fixed {
			t.Errorf("%s: the symptom is %+v", name, symptom)
		}
	}
}
