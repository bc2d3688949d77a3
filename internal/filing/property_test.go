package filing

import (
	"flag"
	"os"
	"testing"
	"time"

	"pgregory.net/rapid"

	"qabot/internal/history"
	"qabot/internal/qa"
)

func TestMain(m *testing.M) {
	// Defaults only: a flag on the command line tries other sequences.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "300")
	_ = flag.Set("rapid.steps", "60")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// Whatever the cases do, whatever people do and wherever qabot crashes, a
// fault has at most one open issue, and a plan that was applied leaves nothing to do.
func TestAnySequenceKeepsOneIssueAndSettles(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		const cases = 4
		w := newWorld(t, cases)
		w.memory.MoveTo(1)
		reopened := map[qa.IssueNumber]bool{} // by a person, whose issue it then is
		anyCase := func() int { return rapid.IntRange(1, cases).Draw(t, "case") }
		anyIssue := func() qa.IssueNumber { return qa.IssueNumber(rapid.IntRange(0, int(w.issues)).Draw(t, "issue")) }
		outcomes := rapid.SampledFrom([]string{"", "", "boom", "bang", "flaky:race", "race", "silent", "blocked", "skipped"})
		beat := func(*rapid.T) {
			w.run()
			w.file(-1)
			if again := w.file(-1); len(again) > 0 {
				t.Fatalf("applying the plan again does %q", again)
			}
			checkOneOpenIssue(t, w, reopened)
		}
		t.Repeat(map[string]func(*rapid.T){
			"heartbeat":       beat,
			"other heartbeat": beat,
			"crash":           func(*rapid.T) { w.run(); w.file(rapid.IntRange(0, 6).Draw(t, "writes")) },
			"commit":          func(*rapid.T) { w.set(anyCase(), outcomes.Draw(t, "outcome")) },
			"drift":           func(*rapid.T) { w.outcomes[caseID(anyCase())] = outcomes.Draw(t, "outcome") },
			"close":           func(*rapid.T) { w.setClosed(anyIssue(), true) },
			"reopen":          func(*rapid.T) { n := anyIssue(); reopened[n] = true; w.setClosed(n, false) },
			"lock":            func(*rapid.T) { w.edit(anyIssue(), func(thread *qa.Thread) { thread.Locked = true }) },
			"delete":          func(*rapid.T) { delete(w.threads, anyIssue()) },
			"duplicate":       func(*rapid.T) { n := anyIssue(); w.edit(anyIssue(), func(th *qa.Thread) { th.DuplicateOf = n }) },
			"link":            func(*rapid.T) { w.memory.Link(caseID(anyCase()), w.open(qa.Marker{})) },
			"approve":         func(*rapid.T) { w.approve(anyIssue()) },
			"wait a month":    func(*rapid.T) { w.now = w.now.Add(31 * 24 * time.Hour) },
			"lose the memory": func(*rapid.T) { w.memory, _ = history.Decode(nil) },
			"retire": func(*rapid.T) {
				w.inventory[anyCase()-1].Status = rapid.SampledFrom([]qa.Status{qa.Active, qa.Retired}).Draw(t, "status")
			},
		})
	})
}

func checkOneOpenIssue(t *rapid.T, w *world, reopened map[qa.IssueNumber]bool) {
	open := map[string]qa.IssueNumber{}
	for number, thread := range w.threads {
		if thread.Closed || !isOwn(thread) || reopened[number] {
			continue
		}
		subject := string(thread.Marker.Kind)
		if thread.Marker.Kind != questionMark {
			subject += " " + identify(thread.Marker).name
		}
		if other := open[subject]; other != 0 {
			t.Fatalf("issues %d and %d are both open for %s", other, number, subject)
		}
		open[subject] = number
	}
}
