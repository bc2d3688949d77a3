package filing

import (
	"strings"
	"testing"

	"qabot/internal/history"
	"qabot/templates"
)

// said is the text of the one action that the next heartbeat plans.
func (w *world) said(want string) string {
	w.t.Helper()
	w.run()
	plan := Decide(w.facts())
	var body string
	if len(plan.Actions) == 1 {
		body = plan.Actions[0].Body(templates.English(), w.facts())
	}
	w.expect(want)
	return body
}

func TestASkippedFailureIsToldOnceAndStaysOpen(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 3)
	w.set(1, "boom")
	w.beat("open_failure 1")
	w.set(1, "skipped")
	if said := w.said("dropped 1"); !strings.Contains(said, "TC-1 was skipped after `c2`, by `c3`") {
		t.Errorf("the comment is %q", said)
	}
	for _, outcome := range []string{"skipped", "boom", "skipped"} {
		w.set(1, outcome)
		w.beat()
	}
	w.set(1, "")
	w.beat("fixed 1")
}

func TestAnIssueThatTheDroppingCommitClosedIsToldAndLeftClosed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 3)
	w.set(1, "boom")
	w.beat("open_failure 1")
	w.set(1, "skipped")
	w.setClosed(1, true)
	if said := w.said("dropped 1"); !strings.Contains(said, "Not seen fixed") || strings.Contains(said, "stays open") {
		t.Errorf("the comment is %q", said)
	}
	w.beat()
	w.set(1, "boom")
	w.beat("reopen 1")
}

func TestAFlakeThatTurnsSteadyIsToldOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 3)
	w.set(1, "flaky:race")
	w.beat("open_failure 1")
	for range history.MinCleanRuns - 2 {
		w.set(1, "")
		w.beat()
	}
	w.set(1, "race")
	if said := w.said("steady 1"); !strings.Contains(said, "failed 3 times in a row, where it used to fail 2 of 11 attempts") {
		t.Errorf("the comment is %q", said)
	}
	w.beat()
}

func TestAFailureThatIsFiledAfterItWasSkippedSaysSoAtOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 3)
	w.memory.MoveTo(1)
	w.set(1, "boom")
	w.run()
	w.set(1, "skipped")
	if said := w.said("open_failure 1"); !strings.Contains(said, "TC-1 was skipped") {
		t.Errorf("the issue is %q", said)
	}
	w.beat()
}
