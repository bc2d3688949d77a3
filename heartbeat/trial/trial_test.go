package trial

import (
	"os"
	"testing"

	"qabot/heartbeat/project/projecttest"
	"qabot/internal/process"
	"qabot/internal/qa"
	"qabot/internal/workspace"
)

func TestMain(m *testing.M) {
	process.Init()
	os.Exit(m.Run())
}

func TestATrialRunsTodaysCaseOnAnOlderCommit(t *testing.T) {
	t.Parallel()
	repo := projecttest.New(t, projecttest.Files{workspace.RegistryFile: "runners: [", "speed": "slow\n"})
	old := qa.Commit(repo.Git("rev-parse", "HEAD"))
	tip := repo.Commit(projecttest.Files{
		workspace.RegistryFile: "runners:\n  script: {script: TEST_CASE/test.sh}\ndefault: script\n",
		"TEST_CASE/test.sh":    "cat speed; grep -q fast speed\n", "speed": "fast\n",
	})
	p := repo.Open()
	p.ServerDir = t.TempDir()
	for _, test := range []struct {
		commit, overlay qa.Commit
		want            qa.Verdict
	}{{tip, "", qa.Pass}, {old, tip, qa.Fail}, {old, "", qa.Blocked}} {
		result, err := Trial{Case: "TC-1", Overlay: test.overlay}.Once(t.Context(), p, test.commit)
		if err != nil || result.Verdict != test.want {
			t.Errorf("%.7s under %.7q is %+v, want %s: %v", test.commit, test.overlay, result, test.want, err)
		}
	}
}
