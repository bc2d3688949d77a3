package heartbeat

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"qabot/heartbeat/project/projecttest"
	"qabot/heartbeat/query"
	"qabot/internal/qa"
	"qabot/internal/tooltest"
	"qabot/internal/workspace"
)

func TestEachCheckedOutBranchHasAHistoryOfItsOwn(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	repo := projecttest.New(t, nil)
	repo.Git("branch", "release/1") // cut before the settings listed it
	repo.Commit(projecttest.Files{workspace.ConfigFile: "branches: [\"release/*\"]\nstatus_page: Lab\n"})
	reader := query.Reader{Settings: repo.Settings()}
	beat := func(checkout, branch, tally string, runs int) Summary {
		t.Helper()
		repo.Git("checkout", checkout)
		summary, err := Run(t.Context(), repo.Settings(), Request{})
		if err != nil || summary.Branch != branch || summary.Tally().String() != tally {
			t.Fatalf("on %s: %+v, %v", checkout, summary, err)
		}
		if past, err := reader.History(t.Context(), ""); err != nil || len(past.Runs) != runs {
			t.Fatalf("the history of %s is %+v, %v", checkout, past.Runs, err)
		}
		return summary
	}
	beat("release/1", "release/1", "2 pass", 1)
	culprit := repo.Commit(projecttest.Files{"product/TC-1.sh": "echo 'the fan is stuck' >&2; exit 1\n"})
	tip := repo.Commit(nil)
	onMain := beat("main", "", "2 pass", 1)
	broken := beat(string(tip), "release/1", "1 fail, 1 pass", 2)
	if broken.Cases[0].FirstBadCommit != culprit || broken.PageFile != "Lab release-1.md" || onMain.PageFile != "Lab.md" {
		t.Errorf("the branch's run is %+v", broken)
	}

	repo.Git("checkout", "main")
	if found, err := reader.Evidence(t.Context(), "", "TC-1"); err != nil || found.Entry.RunID != onMain.RunID {
		t.Errorf("the default branch's evidence is of run %s: %v", found.Entry.RunID, err)
	}
	settings := repo.Settings()
	settings.Ref = qa.TagRef("v9")
	if _, err := Run(t.Context(), settings, Request{}); !errors.As(err, new(*qa.InputError)) {
		t.Errorf("an unknown tag gives %v", err)
	}

	repo.Git("branch", "-D", "release/1")
	beat("main", "", "2 pass", 2)
	memory, err := reader.Memory(t.Context())
	if _, kept := os.Stat(filepath.Join(repo.Root, broken.PageFile)); err != nil || kept == nil || len(memory.Refs()) != 1 {
		t.Errorf("after its deletion the branch is among %v, or has its page: %v", memory.Refs(), err)
	}
}
