package pulls

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"qabot/heartbeat/project/projecttest"
	"qabot/internal/forge"
	"qabot/internal/qa"
	"qabot/internal/tooltest"
	"qabot/internal/workspace"
)

// orderedRepo notes the status that a head had when its gaps were posted.
type orderedRepo struct {
	*fakeRepo
	beforeGaps *forge.State
}

func (r orderedRepo) UpsertComment(ctx context.Context, number qa.IssueNumber, marker qa.Marker, body string) (qa.Comment, error) {
	if strings.Contains(body, "would not notice") {
		*r.beforeGaps = r.statuses[0].State
	}
	return r.fakeRepo.UpsertComment(ctx, number, marker, body)
}

func TestGapsFollowTheStatusInTheSameComment(t *testing.T) {
	t.Parallel()
	base := projecttest.Files{"shop.sh": "old=1\n", "product/TC-1.sh": ". ./shop.sh\n"}
	head := projecttest.Files{"shop.sh": "old=1\n"}
	for i := range 9 {
		head["shop.sh"] += fmt.Sprintf("price%d='@writer <b>'\n", i)
	}
	t.Run("at most seven", func(t *testing.T) {
		tooltest.Slow(t)
		t.Parallel()
		c, repo := propose(t, base, head, nil)
		var before forge.State
		c.Repo = orderedRepo{repo, &before}
		repo.check(t, c, forge.Success, "No new failures: 2 passed")
		projecttest.WantText(t, "the comment", repo.comment, "**No new failures**", "- `shop.sh:2`: nothing fails when `price0='@writer <b>'` is removed", "And 2 more")
		if shown := strings.Count(repo.comment, "nothing fails"); shown != 7 || before != forge.Success || strings.Contains(repo.comment, "old=1") {
			t.Errorf("%d gaps were shown while the status was %q:\n%s", shown, before, repo.comment)
		}
	})
	t.Run("no reruns", func(t *testing.T) {
		t.Parallel()
		c, repo := propose(t, base, head, projecttest.Files{workspace.RegistryFile: "runners:\n  script: {script: product/$QA_CASE.sh, retries: 0}\ndefault: script\n"})
		if repo.check(t, c, forge.Success, "No new failures"); strings.Contains(repo.comment, "shop.sh") {
			t.Error(repo.comment)
		}
	})
	t.Run("turned off", func(t *testing.T) {
		t.Parallel()
		c, repo := propose(t, base, head, projecttest.Files{workspace.ConfigFile: "gaps: false\n"})
		if repo.check(t, c, forge.Success, "No new failures"); strings.Contains(repo.comment, "shop.sh") {
			t.Error(repo.comment)
		}
	})
}
