package bot

import (
	"fmt"
	"time"

	"qabot/heartbeat/commands"
	"qabot/internal/qa"
)

// kind says what a job asks for.
type kind string

const (
	commandJob   kind = "command"   // obey a comment; with none, look for what polling would find
	pushJob      kind = "push"      // retest the failing cases
	mirrorJob    kind = "mirror"    // sync; with an issue, read that one again
	pullJob      kind = "pull"      // check a pull request; with none, look for those that lack a result
	heartbeatJob kind = "heartbeat" // the schedule's
)

// job is work that has been promised. It is stored as one file, named by its key.
type job struct {
	Format   int            `json:"format"`
	Kind     kind           `json:"kind"`
	Received time.Time      `json:"received"`
	Issue    qa.IssueNumber `json:"issue,omitempty"`
	// Commit tells a new push from a repeat. The work always takes the newest commit.
	Commit  qa.Commit `json:"commit,omitempty"`
	Comment comment   `json:"comment,omitzero"`

	// repeats counts how often the job was asked for again while it waited or ran.
	repeats int
}

// comment is what a signed delivery said of a new comment.
type comment struct {
	ID      qa.CommentID `json:"id"`
	Repo    int64        `json:"repo"`
	OnPull  bool         `json:"on_pull,omitempty"`
	Author  qa.User      `json:"author"`
	MayPush bool         `json:"may_push"`
	Body    string       `json:"body"`
	Created time.Time    `json:"created"`
}

// key is the same for jobs that are one piece of work, so replays and bursts merge.
func (j job) key() string {
	switch {
	case j.Comment.ID != 0:
		return fmt.Sprintf("%s-%d-%d", j.Kind, j.Comment.Repo, j.Comment.ID)
	case j.Issue != 0:
		return fmt.Sprintf("%s-%d", j.Kind, j.Issue)
	}
	return string(j.Kind)
}

func (j job) request() commands.Request {
	c := j.Comment
	return commands.Request{MayPush: c.MayPush, Comment: qa.Comment{
		ID: c.ID, Issue: j.Issue, OnPull: c.OnPull, Author: c.Author, Body: c.Body, CreatedAt: c.Created, UpdatedAt: c.Created,
	}}
}
