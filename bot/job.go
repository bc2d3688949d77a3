package bot

import (
	"crypto/sha256"
	"fmt"
	"time"

	"qabot/internal/qa"
)

// kind says what a job asks for.
type kind string

// The kinds. A new one needs a key that tells its jobs apart, and a case in task.do.
const (
	questionJob    kind = "question"    // answer a comment that only asks
	commandJob     kind = "command"     // answer a comment; with none, look for what polling would find on the issue, or anywhere
	pushJob        kind = "push"        // retest the failing cases
	mirrorJob      kind = "mirror"      // sync; with an issue, read that one again
	pullJob        kind = "pull"        // check a pull request; with none, look for those that lack a result
	branchJob      kind = "branch"      // test a listed branch: by the schedule if that is due, or else its failing cases
	tagJob         kind = "tag"         // test a release's tag
	heartbeatJob   kind = "heartbeat"   // the schedule's
	subjectJob     kind = "subject"     // read the environments' subjects
	environmentJob kind = "environment" // test the default branch on an environment whose subject is new
)

// job is work that has been promised. It is stored as one file, named by its key.
type job struct {
	Format      int            `json:"format"`
	Kind        kind           `json:"kind"`
	Received    time.Time      `json:"received"`
	Issue       qa.IssueNumber `json:"issue,omitempty"`
	Ref         qa.Ref         `json:"ref,omitempty"`
	Environment qa.Environment `json:"environment,omitempty"`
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
	case j.Ref != "": // a name may be longer than a file's may be
		return fmt.Sprintf("%s-%.8x", j.Kind, sha256.Sum256([]byte(j.Ref)))
	case j.Environment != "":
		return fmt.Sprintf("%s-%s", j.Kind, j.Environment)
	case j.Issue != 0:
		return fmt.Sprintf("%s-%d", j.Kind, j.Issue)
	}
	return string(j.Kind)
}

// group names jobs that one task does together, and that fail and wait together.
type group string

const (
	// cycleGroup is pushes and mirrors, which one cycle serves.
	cycleGroup       group = "cycle"
	heartbeatGroup         = group(heartbeatJob)
	environmentGroup       = group(environmentJob)
)

func (j job) group() group {
	switch {
	case j.Kind == pushJob, j.Kind == mirrorJob, j.Kind == commandJob && j.Issue == 0:
		return cycleGroup
	case j.Kind == commandJob:
		return group(job{Kind: commandJob, Issue: j.Issue}.key())
	case j.Kind == questionJob, j.Kind == environmentJob:
		return group(j.Kind)
	}
	return group(j.key())
}

// ofDefaultBranch is true of the groups that never run at once, as a heartbeat does a cycle's work too.
func (g group) ofDefaultBranch() bool {
	return g == cycleGroup || g == heartbeatGroup || g == environmentGroup
}
