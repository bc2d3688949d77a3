package untracked_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"qabot/heartbeat/project/projecttest"
	"qabot/internal/source"
	"qabot/internal/untracked"
)

type files = projecttest.Files

func read(t *testing.T, dir string) untracked.Files {
	t.Helper()
	tree, err := source.OpenCheckout(dir)
	if err != nil {
		t.Fatal(err)
	}
	found, err := untracked.Read(tree)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func wantForgotten(t *testing.T, dir, want string) {
	t.Helper()
	if got := fmt.Sprint(read(t, dir).Forgotten("Status.md")); got != want {
		t.Errorf("the forgotten files are %s, want %s", got, want)
	}
}

func TestIgnoredFilesAndTheWorkspacesOwnAreNotForgotten(t *testing.T) {
	t.Parallel()
	repo := projecttest.New(t, files{".gitignore": "*.log\n"})
	repo.Write(files{
		"a.log": "", "qa/qabot.yaml": "", "qa/TEST_CASE/TC-3/test.sh": "", "qa/Status.md": "",
		"qa/lib.sh": "", "src/新 file.c": "", "TEST_CASE/other.sh": "",
	})
	wantForgotten(t, filepath.Join(repo.Root, "qa"), "[TEST_CASE/other.sh qa/lib.sh src/新 file.c]")
}

func TestAFileIsARunsOnlyAsTheRunLeftIt(t *testing.T) {
	t.Parallel()
	repo := projecttest.New(t, nil)
	run := func(written files) {
		t.Helper()
		before := read(t, repo.Root)
		repo.Write(written)
		if err := before.NoteRun(nil); err != nil {
			t.Fatal(err)
		}
	}
	repo.Write(files{"mine": "1"})
	run(files{"report.xml": "1", "mine": "reformatted"})
	wantForgotten(t, repo.Root, "[mine]")

	repo.Write(files{"report.xml": "edited by hand"})
	run(nil)
	wantForgotten(t, repo.Root, "[mine report.xml]")

	run(files{"report.xml": "written again"})
	wantForgotten(t, repo.Root, "[mine]")
}

func TestAFileCanBeForgottenInASubmodule(t *testing.T) {
	t.Parallel()
	repo, library := projecttest.New(t, nil), projecttest.New(t, nil)
	repo.Git("-c", "protocol.file.allow=always", "submodule", "add", library.Root, "lib")
	repo.Commit(nil)
	repo.Write(files{"lib/helper.h": ""})
	wantForgotten(t, repo.Root, "[lib/helper.h]")
}
