// Package commands answers /qa commands, in four steps.
//
// Inbox.Unanswered reads the comments that await a reply. Interpret, which is
// pure, turns them into Intents: what the run must do, and a Reply for each.
// Once the run is recorded, Reply.Render words each reply from its outcome, and
// Inbox.Post posts it. Until that reply is on Gitea, its command is read again.
package commands

import (
	"context"
	"slices"
	"time"

	"qabot/heartbeat/project"
	"qabot/internal/command"
	"qabot/internal/forge"
	"qabot/internal/qa"
	"qabot/runners/workflow"
	issuesync "qabot/sync"
)

// pullCommandAge is how far back commands are sought in a repository that the sync does not read.
const pullCommandAge = 7 * 24 * time.Hour

// Request is a comment that may hold commands.
type Request struct {
	qa.Comment
	// MayPush says that its author may give commands.
	MayPush bool
	// InCode is set on a pull request of the code, when the issues live in another repository.
	InCode bool
	// Polled is set when no signed delivery vouches for it.
	Polled bool
	// Paused lists the workflows that wait for an answer on its issue.
	Paused []workflow.Result
}

// Comments is one repository's comments.
type Comments interface {
	Comment(ctx context.Context, id qa.CommentID) (qa.Comment, error)
	AllComments(ctx context.Context, since time.Time) (forge.Listing[qa.Comment], error)
	MarkedComment(ctx context.Context, number qa.IssueNumber, marker qa.Marker) (qa.Comment, bool, error)
	EnsureComment(ctx context.Context, number qa.IssueNumber, marker qa.Marker, body string) (qa.Comment, error)
	React(ctx context.Context, id qa.CommentID, reaction string) error
}

// Inbox is where commands come from, and where their replies go.
type Inbox struct {
	Project *project.Project
	Me      qa.User
	Tracker Comments
	Code    Comments
	// PollCode is set when the code's pull requests are in a repository that the sync does not read.
	PollCode bool
}

// NewInbox is the inbox of a project that talks to Gitea.
func NewInbox(p *project.Project) Inbox {
	g := p.Gitea
	return Inbox{Project: p, Me: g.Me, Tracker: g.Tracker.API, Code: g.Code.API, PollCode: g.SeparateTracker() && g.Code.HasPulls}
}

// Poll says which comments to look at.
type Poll struct {
	Snapshot issuesync.Snapshot
	// Delivered are the comments that signed deliveries had brought when the run began.
	Delivered []Request
	Began     time.Time
	// Patience is how long a polled command that would be refused waits for its delivery.
	Patience time.Duration
}

// Unanswered lists the comments to answer, oldest first, and those that turned out to need no answer.
func (in Inbox) Unanswered(ctx context.Context, poll Poll) (requests []Request, dismissed []qa.CommentID, err error) {
	onPulls, dismissed, err := in.pollCode(ctx, poll)
	if err != nil {
		return nil, nil, err
	}
	listed := func(id qa.CommentID) bool {
		return slices.ContainsFunc(requests, func(r Request) bool { return r.ID == id })
	}
	for _, r := range poll.Delivered {
		if !listed(r.ID) && !poll.Snapshot.IsAnswered(r.ID) && !slices.Contains(dismissed, r.ID) && r.Author.ID != in.Me.ID {
			requests = append(requests, r)
		}
	}
	for _, pending := range poll.Snapshot.Pending {
		if listed(pending.Comment) {
			continue
		}
		// The words come from Gitea, since the records must never supply a command.
		switch comment, err := in.Tracker.Comment(ctx, pending.Comment); {
		case forge.IsNotFound(err):
			dismissed = append(dismissed, pending.Comment)
		case err != nil:
			return nil, nil, err
		default:
			requests = append(requests, in.polled(poll, comment, false)...)
		}
	}
	for _, comment := range onPulls {
		if !listed(comment.ID) {
			requests = append(requests, in.polled(poll, comment, true)...)
		}
	}
	for i, r := range requests {
		requests[i].Paused = workflow.Waiting(in.Project.Root, r.Issue, r.ID)
	}
	slices.SortFunc(requests, func(a, b Request) int { return int(a.ID - b.ID) })
	return requests, dismissed, nil
}

// polled judges a comment that no delivery vouches for. It returns nothing while one may still come.
func (in Inbox) polled(poll Poll, comment qa.Comment, inCode bool) []Request {
	// Any writer can edit anybody's comment, so an edited one proves nothing.
	trusted := !comment.Edited() && in.Project.Workspace.Config.IsMaintainer(comment.Author)
	if !trusted && poll.Patience > 0 && poll.Began.Sub(comment.CreatedAt) < poll.Patience {
		return nil
	}
	return []Request{{Comment: comment, MayPush: trusted, InCode: inCode, Polled: true}}
}

// pollCode lists the commands on the code's pull requests that await a reply, and those that have had one since the last look.
func (in Inbox) pollCode(ctx context.Context, poll Poll) (waiting []qa.Comment, replied []qa.CommentID, err error) {
	if !in.PollCode {
		return nil, nil, nil
	}
	since := poll.Began.Add(-pullCommandAge)
	if first := poll.Snapshot.FirstSync; first.After(since) {
		since = first
	}
	list, err := in.Code.AllComments(ctx, since)
	hasReply := issuesync.Replied(list.Items, in.Me)
	for _, comment := range list.Items {
		switch {
		case !comment.OnPull || comment.Author.ID == in.Me.ID || poll.Snapshot.IsAnswered(comment.ID):
		case hasReply(comment.ID):
			replied = append(replied, comment.ID) // so that deleting the reply does not run it again
		case !comment.CreatedAt.Before(since) && command.MayNeedReply(comment.Body, in.Me.Login):
			waiting = append(waiting, comment)
		}
	}
	return waiting, replied, err
}

func (in Inbox) commentsOf(r Request) Comments {
	if r.InCode {
		return in.Code
	}
	return in.Tracker
}

// Acknowledge reacts to each comment that will be carried out.
func (in Inbox) Acknowledge(ctx context.Context, replies []Reply) {
	for _, reply := range replies {
		if reply.Accepted {
			in.Project.Notices.NoteError(in.commentsOf(reply.To).React(ctx, reply.To.ID, forge.Eyes))
		}
	}
}

// Post posts a request's one reply. If Gitea refuses just that, as on a deleted issue, it is only a note.
func (in Inbox) Post(ctx context.Context, to Request, text string) error {
	_, err := in.commentsOf(to).EnsureComment(ctx, to.Issue, issuesync.ReplyMarker(to.ID), in.Project.Masker.String(text))
	if forge.IsRefused(err) {
		in.Project.Notices.NoteError(err)
		return nil
	}
	return err
}
