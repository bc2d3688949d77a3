package source

import (
	"errors"
	"io/fs"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"qabot/internal/giteatest"
	"qabot/internal/qa"
)

func TestWithGitea(t *testing.T) {
	t.Parallel()
	hosted := giteatest.NewRepo(t)
	remote := Remote{URL: hosted.GitURL(), Token: hosted.Bot.Token}
	person := hosted.Clone()
	good := person.Commit("One", giteatest.Files{"a": "1", "dir/same": "same", "gone": "x"})
	person.Git("rm", "-q", "gone")
	person.Commit("Two", giteatest.Files{"a": "2"})
	bad := person.Publish("Three", giteatest.Files{"a": "3"})

	for _, flag := range []string{"--depth=1", "--filter=blob:none"} {
		t.Run("a clone with "+flag+" is deepened outside it", func(t *testing.T) {
			dir := hosted.Clone(flag).Dir
			before := contents(t, dir)
			repo := openRepo(t, dir, remote)
			if log := must(repo.Between(t.Context(), good, bad)); len(log) != 2 || log[0].Subject() != "Two" {
				t.Errorf("between them lie %v", log)
			}
			if got := string(must(fs.ReadFile(must(repo.FS(t.Context(), good)), "a"))); got != "1" {
				t.Errorf("the old file holds %q", got)
			}
			if diff := cmp.Diff(before, contents(t, dir)); diff != "" {
				t.Error(diff)
			}
		})
	}

	t.Run("a branch moves only from where it is expected", func(t *testing.T) {
		repo := openRepo(t, hosted.Clone("--depth=1").Dir, remote)
		build := func(text string) qa.Commit {
			return must(repo.Commit(t.Context(), NewCommit{Base: bad, Files: map[string][]byte{"dir/new": []byte(text)},
				Author: Person{"qabot", "qabot@example.com"}, Time: time.Now(), Message: "Propose"}))
		}
		first, second := build("first"), build("second")
		for range 2 {
			check(t, repo.Push(t.Context(), Push{Branch: "qabot/cases", To: first, Base: bad}))
		}
		if err := repo.Push(t.Context(), Push{Branch: "qabot/cases", To: second, Base: bad}); !errors.Is(err, ErrLostRace) {
			t.Errorf("a push from the wrong place gave %v", err)
		}
		check(t, repo.Push(t.Context(), Push{Branch: "qabot/cases", From: first, To: second, Base: bad}))
		person.Git("fetch", "-q")
		if got := person.Git("show", "origin/qabot/cases:dir/new"); got != "second" {
			t.Errorf("the branch holds %q", got)
		}
	})

	t.Run("a clone of qabot's own lends its objects and the remote's tags", func(t *testing.T) {
		person.Git("tag", "-am", "first", "v1", string(good))
		person.Git("tag", "v2", string(bad))
		person.Git("push", "-q", "--tags")
		repo := must(OpenClone(Options{Dir: t.TempDir(), Remote: remote}))
		defer repo.Close()
		want := map[string]string{"refs/tags/v1": person.Git("rev-parse", "v1")}
		if loan := must(repo.Lend(t.Context(), good)); !cmp.Equal(loan.Tags, want) || runGit(t, repo.db.Dir(), "cat-file", "-t", want["refs/tags/v1"]) != "tag" {
			t.Errorf("the loan is %+v", loan)
		}
		if got := must(repo.Fetch(t.Context(), "refs/pull/9/head")); got != "" {
			t.Errorf("a pull request that is not there is at %s", got)
		}
	})
}
