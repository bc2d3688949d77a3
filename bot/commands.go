package bot

import (
	"context"
	"slices"

	"qabot/heartbeat"
	"qabot/heartbeat/commands"
	"qabot/internal/command"
	"qabot/internal/qa"
)

// runCommands takes the commands on one issue, in their order. Those on other issues have tasks of their own.
func (t *task) runCommands(ctx context.Context) error {
	issue := t.jobs[0].Issue
	if issue == 0 { // a cycle finds the commands anywhere, and makes a job for each issue
		return t.catchUp(ctx)
	}
	_, err := t.heartbeat(ctx, heartbeat.Request{
		Scope: heartbeat.None, Delivered: delivered(t.jobs, t.known()),
		Divide: func(all []commands.Request) ([]commands.Request, []qa.CommentID) {
			return t.queueQuestions(slices.DeleteFunc(all, func(r commands.Request) bool {
				// The job of a comment that came meanwhile has its author's rights, which polling cannot see.
				return r.Issue != issue || (r.Polled && t.queue.has(t.jobOf(r, commandJob)))
			}))
		},
		OnAnswered: func() { _, _ = t.settle(nil) }, // if that fails, the jobs are done again
	})
	return err
}

// delivered is the comments that came with the jobs.
func delivered(jobs []job, s state) (requests []commands.Request) {
	for _, j := range jobs {
		c := j.Comment
		if inCode := c.Repo != s.Tracker.ID; c.ID != 0 && (!inCode || (c.OnPull && c.Repo == s.Code.ID)) {
			requests = append(requests, commands.Request{MayPush: c.MayPush, InCode: inCode, Comment: qa.Comment{
				ID: c.ID, Issue: j.Issue, OnPull: c.OnPull, Author: c.Author, Body: c.Body, CreatedAt: c.Created, UpdatedAt: c.Created,
			}})
		}
	}
	return requests
}

func takeNoCommands([]commands.Request) ([]commands.Request, []qa.CommentID) { return nil, nil }

// queueCommands takes no command, and makes sure that each has a job.
func (t *task) queueCommands(all []commands.Request) ([]commands.Request, []qa.CommentID) {
	others, queued := t.queueQuestions(all)
	for _, r := range others {
		if !t.queue.has(t.jobOf(r, commandJob)) {
			t.ask(job{Kind: commandJob, Issue: r.Issue})
		}
	}
	return nil, queued
}

// queueQuestions stores a job for each question, since only one task may post their answers.
func (t *task) queueQuestions(all []commands.Request) (others []commands.Request, queued []qa.CommentID) {
	for _, r := range all {
		if !command.OnlyAsks(r.Body, t.known().Me.Login) {
			others = append(others, r)
		} else if t.add(t.jobOf(r, questionJob)) == nil {
			queued = append(queued, r.ID)
		}
	}
	return others, queued
}

// jobOf is the job for a comment that no delivery vouches for, so it grants no rights.
func (t *task) jobOf(r commands.Request, k kind) job {
	where := t.known().Tracker
	if r.InCode {
		where = t.known().Code
	}
	return commentJob(k, r.Comment, where)
}

func commentJob(k kind, c qa.Comment, where place) job {
	return job{Kind: k, Issue: c.Issue, Comment: comment{ID: c.ID, Repo: where.ID, OnPull: c.OnPull, Author: c.Author, Body: c.Body, Created: c.CreatedAt}}
}

// answerQuestions answers from the workspace as it was last read.
func (t *task) answerQuestions(ctx context.Context) error {
	s, p := t.known(), t.latest.Load()
	p.Repo = s.Code.Name
	return t.answerer.Answer(ctx, p, delivered(t.jobs, s))
}
