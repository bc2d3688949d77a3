package heartbeat

import (
	"strings"
	"testing"
	"time"

	"qabot/heartbeat/state"
	"qabot/internal/giteatest"
	"qabot/internal/records"
)

func TestAWorkflowSharesItsResultUnderAHeartbeatsRules(t *testing.T) {
	t.Parallel()
	p := newProject(t, 1, nil)
	p.beat()
	tip := func() string { return p.clone.Git("ls-remote", "origin", "qabot-records") }
	record := func(from *testProject, wantShared bool, warning string) {
		t.Helper()
		settings, before, ahead := from.options(), tip(), time.Duration(0)
		settings.Clock = func() time.Time { // the wait for the lease is over at the first look
			ahead += time.Minute
			return time.Now().Add(ahead)
		}
		change := records.Change{Kind: "workflow", RunID: "a-workflow", Note: []byte("{}")}
		warnings, err := state.WorkflowRecords(settings).Record(t.Context(), change, true)
		if shared := tip() != before; err != nil || shared != wantShared {
			t.Fatalf("shared is %t, with %q: %v", shared, warnings, err)
		}
		wantText(t, "the warnings", strings.Join(warnings, "\n"), warning)
	}
	other := p.elsewhere()
	record(other, true, "")

	other.account = p.Maintainer
	record(other, false, "as their publisher")

	// This run is pushed and then aborts, so its machine keeps the lease.
	p.proxy.Break(giteatest.Rule{Writes: true, Path: "/issues$", Fault: giteatest.Status(403)})
	p.drift(failing("the widget is upside down"), "TC-1")
	p.run(Request{})
	other.account = p.Bot
	record(other, false, "another machine is publishing")
}
