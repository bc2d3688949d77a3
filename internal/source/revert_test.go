package source

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func TestRevertGivesWhatGitDoes(t *testing.T) {
	t.Parallel()
	dir, lines := t.TempDir(), func(words string) string { return strings.ReplaceAll(words, " ", "\r\n") }
	runGit(t, dir, "init", "--initial-branch", "main")
	commit(t, dir, map[string]string{"text": lines("a b c d e f g"), "gone": "#!/bin/sh\n", "link": "->text", "binary": "\x00a"})
	runGit(t, dir, "rm", "gone")
	culprit := commit(t, dir, map[string]string{"text": lines("a B c d e f g"), "new/file": "new", "link": "->binary", "binary": "\x00b"})
	tip := commit(t, dir, map[string]string{"text": lines("a B c d e F g h"), "other": "later"})
	clash := commit(t, dir, map[string]string{"text": lines("a X c d e F g h")})

	repo, on := openRepo(t, dir, Remote{}), NewCommit{Base: tip, Time: time.Unix(1, 0), Message: "Revert"}
	built := must(repo.Revert(t.Context(), culprit, on))
	runGit(t, dir, "checkout", "--detach", string(tip))
	runGit(t, dir, "revert", "--no-edit", string(culprit))
	if diff := must(repo.Diff(t.Context(), built, commit(t, dir, map[string]string{"other": "later"}))); diff != "" {
		t.Errorf("git's revert differs:\n%s", diff)
	}
	on.Base = clash
	_, err := repo.Revert(t.Context(), culprit, on)
	if conflict, is := errors.AsType[*Conflict](err); !is || conflict.Path != "text" {
		t.Errorf("on a changed line the error is %v", err)
	}
}
