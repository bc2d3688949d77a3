package bot

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestTheHistoryOfAnEarlierReleaseStaysWhole(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	shell := func(script string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	// source.git has a commit whose parent only clone.git has.
	shell(`git init -q --bare clone.git; git init -q --bare source.git; mkdir cases cache
		commit() { git -c user.name=test -c user.email=test@example.com commit-tree -m change "$@" $(git mktree </dev/null); }
		export GIT_DIR=clone.git; parent=$(commit); git update-ref refs/heads/a $parent; git repack -qad
		export GIT_DIR=source.git GIT_ALTERNATE_OBJECT_DIRECTORIES=$PWD/clone.git/objects; git update-ref refs/heads/a $(commit -p $parent)`)
	for range 2 {
		must(t, (&repository{dir: dir}).upgradeLayout(filepath.Join(dir, "source.git")))
	}
	shell("git -C source.git fsck")
	left, _ := os.ReadDir(dir)
	equal(t, "folders", len(left), 1)
}
