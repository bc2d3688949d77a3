package source

import (
	"testing"

	"qabot/internal/qa"
)

func TestTheMergeBaseIsGits(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	head := func() qa.Commit { return qa.Commit(runGit(t, dir, "rev-parse", "HEAD")) }
	commit(t, dir, map[string]string{"a": "1"})
	runGit(t, dir, "branch", "topic")
	older := commit(t, dir, map[string]string{"a": "2"})
	tip := commit(t, dir, map[string]string{"a": "3"})
	runGit(t, dir, "switch", "-q", "topic")
	heads := []qa.Commit{older, tip, commit(t, dir, map[string]string{"b": "1"})}
	runGit(t, dir, "merge", "-q", "--no-edit", string(older))
	heads = append(heads, head(), commit(t, dir, map[string]string{"b": "2"}))
	runGit(t, dir, "switch", "-q", "--orphan", "apart")
	apart := commit(t, dir, map[string]string{"c": "1"})

	repo := openRepo(t, dir, Remote{})
	for i, head := range heads {
		if got, want := must(repo.MergeBase(t.Context(), tip, head)), runGit(t, dir, "merge-base", string(tip), string(head)); string(got) != want {
			t.Errorf("head %d: got %s, want %s", i, got, want)
		}
	}
	if got := must(repo.MergeBase(t.Context(), tip, apart)); got != "" {
		t.Errorf("unrelated histories share %s", got)
	}
}
