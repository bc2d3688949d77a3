package heartbeat

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"qabot/heartbeat/commands"
	"qabot/heartbeat/doctor"
	"qabot/heartbeat/query"
	"qabot/heartbeat/state"
	"qabot/internal/forge"
	"qabot/internal/giteatest"
	"qabot/internal/qa"
	"qabot/internal/workspace"
)

func wantStopped(t *testing.T, summary Summary, state qa.RunState, parts ...string) {
	t.Helper()
	if summary.State != state {
		t.Errorf("the state is %s, want %s", summary.State, state)
	}
	wantText(t, "the findings", fmt.Sprint(summary.Findings), parts...)
}

func TestPreflightRunsNothingAndGivesEveryFinding(t *testing.T) {
	t.Parallel()
	p := newProject(t, 1, giteatest.Files{"product/TC-1.sh": "touch '$OUTSIDE/ran'\n"})
	blocked := func(account giteatest.Account, parts ...string) {
		t.Helper()
		p.account = account
		wantStopped(t, p.run(Request{}), qa.RunBlocked, parts...)
		if _, err := os.Stat(filepath.Join(p.outside, "ran")); err == nil {
			t.Fatal("a case ran")
		}
	}
	wrong := p.Bot
	wrong.Token = "0123456789012345678901234567890123456789"
	blocked(wrong, "QABOT_TOKEN")
	blocked(p.WithScopes(p.Bot, "write:repository", "read:user"), "write:issue")

	if err := os.RemoveAll(filepath.Join(p.clone.Dir, ".qa")); err != nil {
		t.Fatal(err)
	}
	p.clone.Write(giteatest.Files{".qa/evidence": "a file in the way"})
	blocked(p.Stranger, "evidence cannot be saved", "may not write")
	blocked(p.Bot, "evidence cannot be saved")
	p.wantStatus(p.clone.Head(), forge.Errored)

	p.proxy.Break(giteatest.Rule{Fault: giteatest.Before(func(giteatest.Request) {})})
	blocked(p.Bot, "check Gitea")
}

func TestAnUnmetRequirementBlocksOnlyItsRunner(t *testing.T) {
	t.Parallel()
	p := newProject(t, 2, giteatest.Files{workspace.RegistryFile: `runners:
  script: {script: TEST_CASE/test.sh}
  board: {script: TEST_CASE/test.sh, requires: [no-such-program]}
cases: {TC-2: board}
default: script
`})
	if summary := p.beat(); summary.Cases[0].Verdict != qa.Pass || summary.Cases[1].Verdict != qa.Blocked || !summary.Incomplete() {
		t.Errorf("the cases are %+v", summary.Cases)
	}
	checkup, err := doctor.Check(t.Context(), p.options())
	if err != nil || !checkup.OK {
		t.Fatalf("the checkup is %+v, %v", checkup, err)
	}
	wantText(t, "the doctor's findings", fmt.Sprint(checkup.Findings), "no-such-program")
}

func TestAFailureThatStaysThinIsAskedAboutThenFiledOnApproval(t *testing.T) {
	t.Parallel()
	p := newProject(t, 3, giteatest.Files{"product/TC-1.sh": "exit 1\n"})
	summary := p.beat("open_question 1")
	if got := summary.Cases[0]; summary.State != qa.RunEscalated || got.Class != qa.ClassUnknown || got.Attempts != 3 {
		t.Errorf("the state is %s and TC-1 is %+v", summary.State, got)
	}
	wantText(t, "the question", p.Issue(1).Body, "TC-1", "does not say what went wrong", "/qa approve")
	wantText(t, "the wiki", p.page(), "[!WARNING]")

	answered := p.expect(p.run(Request{Scope: None, Answer: commands.Approve}), "open_failure 2", "resolved 1")
	if answered.State != qa.RunDone || answered.Answered != 1 || answered.RunScope != 0 {
		t.Errorf("after the approval the summary is %+v", answered)
	}
	wantNoText(t, "the wiki", p.page(), "[!WARNING]")
	p.verify()
}

func TestTwoHundredCasesOnOneDeadDependencyMakeOneIssue(t *testing.T) {
	t.Parallel()
	p := newProject(t, 200, giteatest.Files{workspace.RegistryFile: `runners:
  api:
    run: test ! -f '$OUTSIDE/down.sh' || { echo "$QA_CASE cannot reach the database at db:5432"; exit 1; }
    retries: 0
default: api
`})
	p.drift("down", "down")
	p.beat("open_question 1")
	p.drift("", "down")
	if summary := p.beat("resolved 1"); summary.State != qa.RunDone || len(p.Issues()) != 1 {
		t.Errorf("the state is %s, with the issues %v", summary.State, p.Issues())
	}
}

func TestAPersonsWikiPageIsNotReplacedUnasked(t *testing.T) {
	t.Parallel()
	p := newProject(t, 1, nil)
	if err := giteatest.Client(t, p.URL, p.Maintainer).Repo(p.Name).PutWikiPage(t.Context(), pageTitle, "My own notes", "Write"); err != nil {
		t.Fatal(err)
	}
	if summary := p.beat("open_question 1"); summary.WikiSynced || p.page() != "My own notes" {
		t.Fatalf("the page is %q, and the summary %+v", p.page(), summary)
	}
	p.Comment(1, "/qa approve")
	p.beat("resolved 1")
	wantText(t, "the wiki", p.page(), "Inventory total")
}

func TestGiteaDyingMidRunAbortsAndTheNextRunFinishes(t *testing.T) {
	t.Parallel()
	p := newProject(t, 2, giteatest.Files{"product/TC-1.sh": failing("the widget is upside down")})
	dead := giteatest.Rule{Fault: giteatest.Status(http.StatusBadGateway), Path: `/issues|\.git/`}
	p.proxy.Break(giteatest.Rule{Path: "git-receive-pack$", Fault: giteatest.Before(func(giteatest.Request) { p.proxy.Break(dead) })})
	summary := p.run(Request{})
	wantStopped(t, summary, qa.RunAborted, "502")
	p.wantStatus(p.clone.Head(), forge.Errored)
	if len(p.Issues())+len(p.Wiki()) > 0 {
		t.Error("an aborted run published")
	}
	wantText(t, "the evidence", p.clone.Read(".qa/evidence/TC-1/5-attempt-01.log"), "upside down")
	wantText(t, "the summary", p.clone.Read(state.SummaryFile), `"state":"aborted"`)

	p.proxy.Reset()
	p.beat("open_failure 1")
	past, err := query.Reader{Settings: p.options()}.History(t.Context(), "TC-1")
	if err != nil || len(past.Runs) != 2 || past.Runs[1].State != qa.RunInterrupted || past.Runs[0].State != qa.RunDone {
		t.Errorf("the history is %+v, %v", past, err)
	}
	p.verify()
}

func TestNothingIsPublishedUnlessTheRunIsPushed(t *testing.T) {
	t.Parallel()
	p := newProject(t, 2, nil)
	p.beat()
	p.Protect("qabot-records")
	p.drift(failing("the widget is upside down"), "TC-1")
	before := p.page()
	summary := p.run(Request{})
	if summary.RecordsPushed || !summary.Incomplete() || len(p.Issues()) > 0 || p.page() != before {
		t.Errorf("the summary is %+v, with the issues %v", summary, p.Issues())
	}
	wantText(t, "the findings", fmt.Sprint(summary.Findings), "protect")
	p.verify()
}

func TestRecordsThatCannotBeTrustedAbort(t *testing.T) {
	t.Parallel()
	p := newProject(t, 1, nil)
	p.beat()
	other := p.elsewhere()
	other.beat()

	packs, _ := filepath.Glob(filepath.Join(other.clone.Dir, ".qa/records.git/objects/pack/*.pack"))
	for _, pack := range packs {
		if err := os.Truncate(pack, 40); err != nil {
			t.Fatal(err)
		}
	}
	wantStopped(t, other.run(Request{}), qa.RunAborted, "records")

	p.clone.Git("fetch", "origin", "qabot-records")
	p.clone.Git("push", "--force", "origin", "FETCH_HEAD~3:refs/heads/qabot-records")
	summary := p.run(Request{})
	wantStopped(t, summary, qa.RunAborted, "refused", "records reset")
	if slices.ContainsFunc(summary.Cases, func(c CaseSummary) bool { return c.Verdict != qa.NotRun }) {
		t.Error("cases ran on rewritten records")
	}
	p.wantStatus(p.clone.Head(), forge.Errored)
}

func TestEvidenceThatCannotBeSavedAborts(t *testing.T) {
	t.Parallel()
	p := newProject(t, 1, giteatest.Files{"product/TC-1.sh": "rm -rf .qa/records.git/objects; touch .qa/records.git/objects\n"})
	wantStopped(t, p.run(Request{}), qa.RunAborted, "cannot save the records")
	if len(p.Wiki()) > 0 {
		t.Error("a run with no records was published")
	}
	p.wantStatus(p.clone.Head(), forge.Errored)
}
