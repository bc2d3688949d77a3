package heartbeat

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"qabot/heartbeat/commands"
	"qabot/heartbeat/project/projecttest"
	"qabot/heartbeat/state"
	"qabot/internal/budget"
	"qabot/internal/forge"
	"qabot/internal/qa"
)

// openedIssues keeps the issues that filing opens.
type openedIssues struct {
	issueWriter
	texts []string
}

func (o *openedIssues) EnsureIssue(_ context.Context, marker qa.Marker, title, body string, labels []forge.Label) (qa.Issue, error) {
	o.texts = append(o.texts, fmt.Sprintln(title, labels[0].Name, marker.Sign(body)))
	return qa.Issue{Number: qa.IssueNumber(len(o.texts))}, nil
}

func TestABadCommitBecomesOneIssueThatNamesIt(t *testing.T) {
	t.Parallel()
	repo, ctx := projecttest.New(t, nil), t.Context()
	if summary, err := Run(ctx, repo.Settings(), Request{}); err != nil || commitState(summary) != forge.Success {
		t.Fatalf("the first heartbeat is %+v: %v", summary, err)
	}
	bad := repo.Commit(projecttest.Files{"product/TC-2.sh": failing("the widget is upside down")})
	repo.Commit(projecttest.Files{"notes": "nothing to do with it"})

	p := repo.Open()
	s, err := state.Open(ctx, p, state.Options{Run: state.NewRun(time.Now()), DryRun: true})
	if err != nil {
		t.Fatal(err)
	}
	done := outcome{selection: selection{cases: p.Workspace.Cases}}
	if err := test(ctx, p, s, Request{}, commands.Intents{}, budget.New(time.Hour), &done); err != nil {
		t.Fatal(err)
	}
	tracker, planned := &openedIssues{}, planFiling(p, s, nil, nil)
	for _, action := range planned.plan.Actions {
		if _, err := write(ctx, p, tracker, action, planned.facts); err != nil {
			t.Fatal(err)
		}
	}
	if len(tracker.texts) != 1 || commitState(done.summary(p, s)) != forge.Failure {
		t.Fatalf("the issues are %q, and the summary is %+v", tracker.texts, done.summary(p, s))
	}
	wantText(t, "the issue", strings.Join(tracker.texts, ""), "TC-2", "the widget is upside down", "First bad commit", bad.Short(), "<!-- qabot:1 failure")
}
