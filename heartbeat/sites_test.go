package heartbeat

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"qabot/heartbeat/doctor"
	"qabot/internal/giteatest"
	"qabot/internal/qa"
	"qabot/internal/workspace"
)

// checkup is whether doctor says "Ready", and its findings.
func (p *testProject) checkup() string {
	p.t.Helper()
	checkup, err := doctor.Check(p.t.Context(), p.options())
	if err != nil {
		p.t.Fatal(err)
	}
	return fmt.Sprint("ready=", checkup.OK && checkup.Publishes, checkup.Findings)
}

func TestDoctorTriesThePushOfTheRecords(t *testing.T) {
	t.Parallel()
	p := newProject(t, 1, nil)
	p.Protect("*")
	p.Protect("qabot-records", p.Bot)
	wantText(t, "under an earlier rule", p.checkup(), "ready=false", "first rule that matches")
	p.Do("PATCH", "/branch_protections/*", giteatest.Fields{"enable_push": true, "enable_push_whitelist": false, "require_signed_commits": true}, nil)
	wantText(t, "with no key", p.checkup(), "ready=false", "QABOT_SIGNING_KEY", p.Bot.Login+"@")
	p.Do("DELETE", "/branch_protections/*", nil, nil)
	wantText(t, "with the rule alone", p.checkup(), "ready=true")
	if refs := p.clone.Git("ls-remote", "origin", "*qabot*"); refs != "" {
		t.Errorf("doctor left %s", refs)
	}
}

func TestAWriteThatFailsLeavesTheHeartbeatUndelivered(t *testing.T) {
	t.Parallel()
	p := newProject(t, 1, giteatest.Files{"product/TC-1.sh": failing("the widget is upside down")})
	for _, refused := range []struct{ path, note string }{
		{"/issues$", "An issue was not opened"}, {"/wiki/", "wiki cannot be written"}, {"/statuses/", "status was not posted"},
	} {
		p.proxy.Break(giteatest.Rule{Path: refused.path, Writes: true, Fault: giteatest.Status(http.StatusUnprocessableEntity)})
		summary := p.run(Request{})
		if !summary.Undelivered() || summary.Stopped() || !summary.RecordsPushed {
			t.Errorf("with %s refused, the summary is %+v", refused.path, summary)
		}
		wantText(t, "what it says", fmt.Sprint(summary.Notes, summary.Findings), refused.note, "did not reach Gitea")
		p.proxy.Reset()
	}
	if summary := p.beat(); summary.Undelivered() || len(p.Issues()) != 1 {
		t.Errorf("afterwards the summary is %+v, with the issues %v", summary, p.Issues())
	}
}

func TestAnotherAccountAndDeletedRecordsPublishNothingAndSaySo(t *testing.T) {
	t.Parallel()
	p := newProject(t, 1, nil)
	p.beat()
	p.clone.Git("fetch", "-q")
	if who := p.clone.Git("log", "-1", "--format=%ce", "origin/qabot-records"); !strings.HasPrefix(who, p.Bot.Login+"@") {
		t.Errorf("the records were committed by %s", who)
	}
	p.push("TC-1", passing)
	other := p.elsewhere()
	other.account = p.Maintainer
	if summary := other.run(Request{}); !summary.Incomplete() {
		t.Errorf("another account's heartbeat is a success: %+v", summary)
	}
	wantText(t, "another account's checkup", other.checkup(), "ready=false", "publisher")

	p.clone.Git("push", "-q", "origin", ":qabot-records")
	fresh := p.elsewhere("--depth", "1")
	summary := fresh.run(Request{})
	wantText(t, "the findings", fmt.Sprint(summary.Findings), "are missing", "restore the branch")
	if summary.State != qa.RunBlocked || summary.RecordsPushed {
		t.Errorf("a new ledger began: %+v", summary)
	}
	p.clone.Git("--git-dir", ".qa/records.git", "push", "-q", p.clone.Git("remote", "get-url", "origin"), "qabot-records:refs/heads/qabot-records")
	fresh.beat()
}

func TestASecondRepositoryIsKeptOutOfATracker(t *testing.T) {
	t.Parallel()
	tracker := giteatest.NewRepo(t)
	joining := func(page string) *testProject {
		return newProject(t, 1, giteatest.Files{
			workspace.ConfigFile: fmt.Sprintf("tracker_repo: %s\nstatus_page: %s\n", tracker.Name, page),
			"product/TC-1.sh":    failing("the door is stuck"),
		})
	}
	first, second := joining("Firmware"), joining("App")
	first.beat("open_failure 1")
	second.push("TC-1", passing)
	summary := second.run(Request{})
	wantText(t, "the findings", fmt.Sprint(summary.Findings), first.Name+" already files its issues in "+tracker.Name, `"Firmware"`)
	if !summary.Stopped() || tracker.Issue(1).Closed || len(tracker.Wiki()) != 1 {
		t.Errorf("the second repository was let in: %+v", summary)
	}

	tracker.Do("DELETE", "/wiki/page/Firmware", nil, nil)
	wantText(t, "the findings", fmt.Sprint(second.run(Request{}).Findings), "close its issues there, such as issue 1")
	tracker.Close(1)
	if summary := second.run(Request{}); summary.Stopped() {
		t.Errorf("the remedy did not help: %v", summary.Findings)
	}
}

func TestARepositoryClosesNoOtherOnesIssueInATrackerWithNoWiki(t *testing.T) {
	t.Parallel()
	own := newProject(t, 1, nil)
	own.SetWiki(false)
	own.beat()
	guest := newProject(t, 1, giteatest.Files{workspace.ConfigFile: "tracker_repo: " + own.Name + "\n", "product/TC-1.sh": failing("the door is stuck")})
	guest.beat("open_failure 1")

	summary := own.run(Request{})
	wantText(t, "the findings", fmt.Sprint(summary.Findings), guest.Name+" already files its issues in "+own.Name, "such as issue 1")
	if !summary.Stopped() || own.Issue(1).Closed || len(own.Comments(1)) > 0 {
		t.Errorf("the other repository's issue was taken over: %+v", summary)
	}

	guest.SetArchived(true)
	if summary := own.run(Request{}); summary.Stopped() {
		t.Errorf("an archived repository keeps its claim: %v", summary.Findings)
	}
}

func TestAMigratedRepositorysIssuesAreItsOwn(t *testing.T) {
	t.Parallel()
	old := newProject(t, 1, giteatest.Files{"product/TC-1.sh": failing("the door is stuck")})
	old.beat("open_failure 1")
	giteatest.Eventually(t, "the next second", func() bool { return time.Since(old.Issue(1).CreatedAt) > time.Second })
	moved := *old
	moved.Repo = old.Migrate()
	moved.clone = moved.Clone()
	if summary := moved.run(Request{}); summary.Stopped() || len(moved.Issues()) == 0 || moved.Issue(1).Author.ID != moved.Bot.ID {
		t.Errorf("the findings are %v, and the issues %+v", summary.Findings, moved.Issues())
	}
}
