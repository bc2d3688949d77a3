package filing

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/templates"
)

func TestAPersonsCloseIsRetestedOnce(t *testing.T) {
	t.Parallel()
	// linked is a world in which TC-1 passes, and links a person's issue 1.
	linked := func(t *testing.T) *world {
		w := newWorld(t, 4)
		w.inventory[0].Issues = []qa.IssueNumber{w.open(qa.Marker{})}
		w.beat()
		return w
	}
	flaky := func(t *testing.T) *world {
		w := newWorld(t, 4)
		w.set(1, "flaky:race")
		w.beat("open_failure 1")
		return w
	}
	for name, c := range map[string]struct {
		start               func(*testing.T) *world
		outcome, does, says string
	}{
		"fixed":                 {filed, "", "verified 1", "Verified at `c3`; it failed at `c2`"},
		"not fixed":             {filed, "boom", "reopen 1", "still failing"},
		"never seen to fail":    {linked, "", "verified 1", "does not show a fix"},
		"linked, and it fails":  {linked, "boom", "reopen 1", "still failing"},
		"a flake passes a time": {flaky, "", "verified 1", "one pass does not show a fix"},
	} {
		w := c.start(t)
		w.set(1, "blocked")
		w.setClosed(1, true)
		w.beat() // it waits for a run that says something
		w.outcomes["TC-1"] = c.outcome
		if said := w.said(c.does); !strings.Contains(said, c.says) {
			t.Errorf("%s: the comment is %q", name, said)
		}
		w.beat()
	}
}

func TestClosesThatAreNotRetested(t *testing.T) {
	t.Parallel()
	w := filed(t)
	w.set(1, "")
	w.edit(1, func(thread *qa.Thread) { thread.Labels = []string{"wontfix"} })
	w.setClosed(1, true)
	w.beat()

	// The last release has run since this one.
	w = filed(t)
	w.set(1, "")
	w.setClosed(1, true)
	w.run()
	w.memory.RetestsSince = time.Time{}
	clear(w.memory.Retests)
	w.beat()
}

func TestANumberThatARestoredGiteaGaveAwayIsNotQabots(t *testing.T) {
	t.Parallel()
	for _, taken := range []qa.Thread{{Number: 1, Author: qa.User{ID: 7}}, {Number: 1, Marker: qa.Marker{Kind: outageMark, Key: "board:1"}, Closed: true}} {
		w := filed(t)
		w.threads[1] = taken
		w.beat("open_failure 2")
		w.beat()
	}
}

func TestWhoIsAssigned(t *testing.T) {
	t.Parallel()
	one := []history.Suspect{{Commit: "bad"}}
	for name, c := range map[string]struct {
		culprit *history.Culprit
		flaky   bool
		want    []qa.Commit
	}{
		"a culprit":       {culprit: &history.Culprit{Suspects: one}, want: []qa.Commit{"bad"}},
		"no search":       {want: []qa.Commit{""}},
		"a range":         {culprit: &history.Culprit{Suspects: append(one, one...)}},
		"not yet":         {culprit: &history.Culprit{Suspects: one, Why: history.Unfinished}},
		"the lab":         {culprit: &history.Culprit{Why: history.OutsideGit}},
		"a flake's start": {culprit: &history.Culprit{Suspects: one}, flaky: true},
	} {
		w := filed(t)
		w.inventory[0].Owners, w.memory.Faults[0].Culprit, w.memory.Faults[0].Lead().Flaky = []string{"owner"}, c.culprit, c.flaky
		var got []qa.Commit
		for range 2 {
			for _, assignment := range Assignments(w.facts()) {
				if assignment.Done(w.memory); assignment.Issue == 1 && slices.Equal(assignment.Owners, []string{"owner"}) {
					got = append(got, assignment.Culprit)
				}
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: assigned for %q, want %q", name, got, c.want)
		}
	}
}

func TestATitleIsShortAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	w, long := newWorld(t, 1), strings.Repeat("very long ", 30)
	for _, c := range []struct{ test, message, want string }{
		{"MB-05", "[FAIL] MB-05 DIMM count: expected 16, got 15", "MB-05 fails: DIMM count: expected 16, got 15"},
		{"", "MB-05：【失敗】風扇太慢", "MB-05 fails: 風扇太慢"},
		{"test_add", "test_add: 5 != 4", "MB-05 fails: test_add: 5 != 4"},
		{"test_add", "FAIL: -5 != 4", "MB-05 fails: test_add: -5 != 4"},
		{"", "MB-051 failed to boot", "MB-05 fails: MB-051 failed to boot"},
		{"", "Failed to boot", "MB-05 fails: Failed to boot"},
		{"MB-05", "[FAIL]", "MB-05 fails"},
		{long, long, ""},
	} {
		symptom := &history.Symptom{Case: "MB-05", Failure: qa.Failure{Test: qa.TestID{Name: c.test}, Message: c.message}}
		got := Action{Kind: OpenFailure, Fault: &history.Fault{Symptoms: []*history.Symptom{symptom}}}.Title(templates.English(), w.facts())
		if (c.want != "" && got != c.want) || utf8.RuneCountInString(got) >= 100 {
			t.Errorf("the title is %q, want %q", got, c.want)
		}
	}
}
