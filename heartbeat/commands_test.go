package heartbeat

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"qabot/heartbeat/commands"
	"qabot/heartbeat/project"
	"qabot/internal/forge"
	"qabot/internal/giteatest"
	"qabot/internal/qa"
	issuesync "qabot/sync"
)

func itoa(number qa.IssueNumber) string { return fmt.Sprint(number) }

// replies lists the bot's answers to a comment.
func (p *testProject) replies(number qa.IssueNumber, id qa.CommentID) []string {
	var replies []string
	for _, comment := range p.Comments(number) {
		if qa.FindMarker(comment.Body) == issuesync.ReplyMarker(id) {
			replies = append(replies, comment.Body)
		}
	}
	return replies
}

// wantReply demands exactly one answer, with these parts.
func (p *testProject) wantReply(number qa.IssueNumber, id qa.CommentID, parts ...string) {
	p.t.Helper()
	replies := p.replies(number, id)
	if len(replies) != 1 {
		p.t.Fatalf("the replies are %q, want one", replies)
	}
	wantText(p.t, "the reply", replies[0], parts...)
}

// commandsOnly is a cycle that runs only what commands ask for.
func (p *testProject) commandsOnly(writes ...string) Summary {
	p.t.Helper()
	return p.expect(p.run(Request{Scope: None}), writes...)
}

func TestPolledCommandsAreAnsweredOnce(t *testing.T) {
	t.Parallel()
	p := newProject(t, 2, nil)
	issue := p.OpenIssue("Login is slow", "It takes a minute.")
	old := p.Comment(issue, "/qa rerun TC-1")
	p.beat()

	stranger := p.As(p.Stranger).Comment(issue, "/qa rerun TC-1")
	quoted := p.Comment(issue, "> /qa rerun TC-1\n\n```\n/qa rerun TC-1\n```\n`/qa rerun TC-1`")
	edited := p.Comment(issue, "Looking.")
	p.EditComment(edited, "/qa rerun TC-1")
	typo, unknown, bare := p.Comment(issue, "/qa rerum"), p.Comment(issue, "/qa rerun TC-9"), p.Comment(issue, "/qa rerun")
	help := p.Comment(issue, "@"+p.Bot.Login+" help")
	if summary := p.commandsOnly(); summary.RunScope != 0 {
		t.Errorf("%d cases ran", summary.RunScope)
	}
	rerun := p.Comment(issue, "Once more.\n/qa rerun tc-2")
	if summary := p.commandsOnly(); summary.RunScope != 1 || summary.Cases[1].Verdict != qa.Pass {
		t.Errorf("the rerun is %+v", summary)
	}
	if summary := p.elsewhere().commandsOnly(); summary.RunScope != 0 {
		t.Error("another machine ran the command again")
	}

	p.wantReply(issue, stranger, "maintainers")
	p.wantReply(issue, edited, "edited")
	p.wantReply(issue, typo, "`/qa rerun`")
	p.wantReply(issue, unknown, "TC-9")
	p.wantReply(issue, bare, "No case belongs")
	p.wantReply(issue, help, "/qa quarantine")
	p.wantReply(issue, rerun, "**TC-2**", "pass", p.clone.Head().Short())
	if len(p.replies(issue, old))+len(p.replies(issue, quoted)) > 0 {
		t.Error("an old or a quoted command was answered")
	}
	if !slices.Equal(p.Reactions(rerun), []string{forge.Eyes}) {
		t.Errorf("the reactions are %v", p.Reactions(rerun))
	}
	p.verify()
}

func TestADeliveryVouchesForItsAuthorAndPollingWaitsForIt(t *testing.T) {
	t.Parallel()
	p := newProject(t, 1, giteatest.Files{"qabot.yaml": "language: en\n"})
	issue := p.OpenIssue("Login is slow", "")
	p.beat()
	id := p.Comment(issue, "/qa rerun TC-1")
	if p.run(Request{Scope: None, Patience: time.Hour}); len(p.replies(issue, id)) > 0 {
		t.Fatal("polling refused a command whose delivery was on its way")
	}
	request := Request{Scope: None, Delivered: []commands.Request{{Comment: p.Comments(issue)[0], MayPush: true}}}
	if first, replay := p.run(request), p.run(request); first.RunScope != 1 || replay.RunScope != 0 {
		t.Errorf("the delivery ran %d cases and its replay %d", first.RunScope, replay.RunScope)
	}
	p.wantReply(issue, id, "pass")

	// A heartbeat that hands a question over may be recorded before the question is answered.
	id = p.Comment(issue, "/qa help")
	var questions []commands.Request
	p.run(Request{Scope: None, Divide: func(all []commands.Request) ([]commands.Request, []qa.CommentID) {
		questions = all
		return nil, []qa.CommentID{id}
	}})
	opened := project.New(p.options())
	defer opened.Close()
	if err := opened.Read(); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if err := new(Answerer).Answer(t.Context(), opened, slices.Clone(questions)); err != nil {
			t.Fatal(err)
		}
	}
	p.wantReply(issue, id, "/qa rerun")
}

func TestLinkDupAndQuarantineSteerTheFiling(t *testing.T) {
	t.Parallel()
	p := filedProject(t)
	theirs := p.OpenIssue("Widgets are odd", "All of them.")
	link, dup := p.Comment(theirs, "/qa link TC-2"), p.Comment(1, "/qa dup #"+itoa(theirs))
	p.drift(failing("the gadget is inside out"), "TC-2")
	p.beat("duplicate 1", "failing "+itoa(theirs), "failing "+itoa(theirs))
	p.wantReply(theirs, link, "Linked TC-2")
	p.wantReply(1, dup, "#"+itoa(theirs))

	status, quarantine := p.Comment(theirs, "/qa status"), p.Comment(theirs, "/qa quarantine until 2999-01-01: parts are on order\n/qa quarantine TC-3")
	if summary := p.beat(); summary.Failed(false) || summary.Cases[1].Verdict != qa.Fail {
		t.Errorf("in quarantine the cases are %+v", summary.Cases)
	}
	p.wantReply(theirs, status, "**TC-1**", "**TC-2**", "▮▮▮")
	p.wantReply(theirs, quarantine, "Quarantined TC-1, TC-2", "parts are on order", "no open failure in TC-3")
	p.wantStatus(p.clone.Head(), forge.Success)
	wantText(t, "the wiki", p.page(), "accepted by maintainer until 2999-01-01")

	p.drift(failing("the gizmo is back to front"), "TC-1")
	if summary := p.run(Request{}); !summary.Failed(true) || summary.Cases[0].Quarantined || !summary.Cases[1].Quarantined {
		t.Errorf("after a later fault the cases are %+v", summary.Cases)
	}
}

func TestRejectDropsWhatWasAsked(t *testing.T) {
	t.Parallel()
	p := newProject(t, 3, giteatest.Files{"product/TC-1.sh": "exit 1\n"})
	p.beat("open_question 1")
	p.As(p.Stranger).Comment(1, "/qa approve")
	reject := p.Comment(1, "/qa reject")
	p.commandsOnly("resolved 1")
	p.wantReply(1, reject, "Rejected")
	if summary := p.beat(); summary.State != qa.RunDone || len(p.openIssues()) > 0 {
		t.Errorf("the state is %s, with the open issues %v", summary.State, p.openIssues())
	}
}

func TestMoreThanTwentyCommandsAMinuteAreRefusedOnce(t *testing.T) {
	t.Parallel()
	p := newProject(t, 1, nil)
	issue := p.OpenIssue("Login is slow", "")
	p.beat()
	p.Comment(issue, strings.Repeat("/qa help\n", 10))
	allowed := p.Comment(issue, strings.Repeat("/qa help\n", 10))
	excess, more := p.Comment(issue, "/qa rerun TC-1"), p.Comment(issue, "/qa rerun TC-1")
	if ran := p.commandsOnly().RunScope + p.commandsOnly().RunScope; ran > 0 || len(p.replies(issue, more)) > 0 {
		t.Errorf("past the limit %d cases ran, with the replies %q", ran, p.replies(issue, more))
	}
	p.wantReply(issue, allowed, "/qa bisect")
	p.wantReply(issue, excess, "more than 20")
}
