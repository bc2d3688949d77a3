package forge_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"qabot/internal/forge"
	"qabot/internal/giteatest"
	"qabot/internal/qa"
)

func TestInfoBranchesAndStatuses(t *testing.T) {
	t.Parallel()
	repo, proxy, bot := setUp(t)
	ctx := t.Context()
	commit := repo.Clone().Publish("first", giteatest.Files{"a": "a"})
	repo.Protect("main", repo.Maintainer)
	repo.Do("PATCH", "", giteatest.Fields{"has_wiki": true, "external_wiki": giteatest.Fields{"external_wiki_url": "https://example.com"}}, nil)
	info, err := bot.Info(ctx)
	check(t, err)
	equal(t, "info", info, forge.Info{
		ID: max(info.ID, 1), Created: info.Created, DefaultBranch: "main", HasIssues: true, HasPulls: true, CanPush: true, Readers: forge.Everyone,
	})
	equal(t, "it was made today", time.Since(info.Created).Abs() < 24*time.Hour, true)
	branch, err := bot.Branch(ctx, "main")
	check(t, err)
	equal(t, "branch", branch, forge.Branch{Tip: commit, Protected: true})
	equal(t, "an absent branch is not found", forge.IsNotFound(second(bot.Tip(ctx, "no/such"))), true)

	red := forge.Status{Context: "qabot", State: forge.Failure, Description: "1 failed", URL: bot.WebURL()}
	green := forge.Status{Context: "qabot", State: forge.Success}
	proxy.Break(giteatest.Rule{Writes: true, Times: 1, Fault: giteatest.DropReply()})
	for _, status := range []forge.Status{red, red, green, green} {
		check(t, bot.EnsureStatus(ctx, commit, status))
	}
	equal(t, "statuses", repo.Statuses(commit), []forge.Status{red, green})
}

func TestWikiPageIsWrittenOnlyWhenItDiffers(t *testing.T) {
	t.Parallel()
	repo, proxy, bot := setUp(t)
	want := map[string]string{}
	proxy.Break(giteatest.Rule{Writes: true, Times: 1, Fault: giteatest.DropReply()})
	for _, title := range []string{"Test status (Siri)", "a-b c+d 100%", "測試 狀態/QA?"} {
		want[title] = "text of " + title
		for range 2 {
			check(t, bot.PutWikiPage(t.Context(), title, want[title], "Update"))
		}
		response, err := http.Get(bot.WikiURL(title))
		check(t, err)
		page, err := io.ReadAll(response.Body)
		check(t, err)
		check(t, response.Body.Close())
		equal(t, "the page is at "+bot.WikiURL(title), strings.Contains(string(page), "text of "), true)
	}
	equal(t, "writes", len(proxy.Writes()), len(want))
	want["a-b c+d 100%"] = "changed"
	check(t, bot.PutWikiPage(t.Context(), "a-b c+d 100%", "changed", "Update"))
	equal(t, "wiki", repo.Wiki(), want)

	repo.SetWiki(false)
	wantMend(t, bot.PutWikiPage(t.Context(), "Test status (Siri)", "text", "Update"), "switched on")
}

func TestPullRequestsLife(t *testing.T) {
	t.Parallel()
	repo, proxy, bot := setUp(t)
	ctx := t.Context()
	clone := repo.Clone()
	base := clone.Publish("first", giteatest.Files{"a": "a"})
	clone.Git("switch", "-qc", "qabot/cases")
	head := clone.Publish("second", giteatest.Files{"b": "b"})
	repo.As(repo.Stranger).Fork()
	foreign := repo.As(repo.Stranger).OpenPull("stranger:qabot/cases", "same branch name", "")
	want := forge.NewPull{Marker: marker, Head: "qabot/cases", Base: "main", Title: "title", Body: "body"}

	proxy.Break(giteatest.Rule{Writes: true, Times: 1, Fault: giteatest.DropReply()})
	refused, err := bot.EnsurePull(ctx, want)
	check(t, err)
	equal(t, "pull", refused, forge.Pull{
		Number: 2, URL: repo.URL + "/" + repo.Name + "/pulls/2", Title: "title", Body: marker.Sign("body"),
		Author: repo.Bot.User, Base: "main", Head: "qabot/cases", HeadCommit: head, MergeBase: base,
	})
	again, err := bot.Fresh().EnsurePull(ctx, want)
	check(t, err)
	equal(t, "number after a conflict", again.Number, refused.Number)
	check(t, bot.SetClosed(ctx, refused.Number, true))

	merged, err := bot.EnsurePull(ctx, want)
	check(t, err)
	proxy.Reset()
	for range 2 {
		check(t, bot.EditPull(ctx, merged.Number, marker, "new title", "new body"))
	}
	equal(t, "writes", len(proxy.Writes()), 1)
	// A review counts as a comment, and is in no list of them.
	repo.Do("POST", "/pulls/3/reviews", giteatest.Fields{"event": "COMMENT", "body": "review"}, nil)
	comment, err := bot.EnsureComment(ctx, merged.Number, marker, "text")
	check(t, err)
	equal(t, "comment", []any{comment.Issue, comment.OnPull}, []any{merged.Number, true})
	proxy.Break(giteatest.Rule{Method: "GET", Path: "/comments$", Times: 1, Fault: giteatest.EmptyList()})
	check(t, second(bot.EnsureComment(ctx, merged.Number, marker, "text")))
	equal(t, "comments after an empty list", len(repo.Comments(merged.Number)), 1)
	repo.Merge(merged.Number)
	repo.Do("DELETE", "/branches/qabot/cases", nil, nil)

	closed, err := bot.ClosedPulls(ctx)
	check(t, err)
	var got []any
	for _, pull := range closed {
		equal(t, "the branch, though it is deleted", pull.Head, "qabot/cases")
		got = append(got, pull.Number, pull.Merged, pull.Title, pull.Body)
	}
	equal(t, "closed", got, []any{qa.IssueNumber(2), false, "title", marker.Sign("body"), qa.IssueNumber(3), true, "new title", marker.Sign("new body")})
	fork, err := bot.Pull(ctx, foreign)
	check(t, err)
	equal(t, "fork", []any{fork.Fork, fork.Author, fork.HeadCommit}, []any{true, repo.Stranger.User, head})
	equal(t, "issues", len(repo.Issues()), 0)
}

func TestHookIsMadeOnceAndDelivers(t *testing.T) {
	t.Parallel()
	repo, _, bot := setUp(t)
	var signed atomic.Bool
	listener := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		signed.Store(r.Header.Get("X-Gitea-Signature") != "")
	}))
	defer listener.Close()
	wantMend(t, second(bot.Hooks(t.Context())), "admin")

	repo.Grant(repo.Bot, "admin")
	for range 2 {
		check(t, second(bot.EnsureHook(t.Context(), listener.URL, "secret")))
	}
	hooks, err := bot.Hooks(t.Context())
	check(t, err)
	if len(hooks) != 1 || !hooks[0].Active || !hooks[0].JSON || len(hooks[0].MissingEvents()) > 0 {
		t.Errorf("hooks %+v, want one that is active, JSON and complete", hooks)
	}
	repo.OpenIssue("title", "")
	giteatest.Eventually(t, "a signed delivery", signed.Load)
}
