package issuesync

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"qabot/internal/qa"
)

// SnapshotFile is where the caller stores the Snapshot, on its own machine.
const SnapshotFile = ".qa/issue_state_snapshot.json"

// Snapshot is what the last sync knew. The zero value asks for a first sync.
type Snapshot struct {
	Format int   `json:"format"`
	RepoID int64 `json:"repo_id,omitempty"`
	BotID  int64 `json:"bot_id,omitempty"`
	// FirstSync is by Gitea's clock, and OldComments the highest comment id by
	// then. Nothing older than either is a command.
	FirstSync   time.Time    `json:"first_sync,omitzero"`
	OldComments qa.CommentID `json:"old_comments,omitempty"`

	// Threads has every issue, open or closed, and no pull request.
	Threads map[qa.IssueNumber]qa.Thread `json:"threads,omitempty"`
	// Active lists the issues that are open, or whose cases still fail. These
	// are read by number whenever Gitea's list is in doubt.
	Active []qa.IssueNumber `json:"active,omitempty"`
	// Pending lists the commands that await a reply, oldest first.
	Pending []Request `json:"pending,omitempty"`
	// Answered outlasts the replies, so that deleting one does not run its command again.
	Answered []qa.CommentID `json:"answered,omitempty"`

	Versions map[qa.IssueNumber]version `json:"versions,omitempty"`
	Cursors  cursors                    `json:"cursors,omitzero"`

	// unseen are the issues that another machine filed, until a Sync has looked for them.
	unseen []qa.IssueNumber
}

// version tells whether an issue has changed since it was mirrored.
type version struct {
	UpdatedAt time.Time `json:"updated_at"`
	Issue     digest    `json:"issue"`
	Mirror    digest    `json:"mirror"`
}

// cursors only save requests. Losing their latest values loses nothing, so moving them is no change.
type cursors struct {
	Issues   time.Time `json:"issues,omitzero"` // these two are by Gitea's clock
	Comments time.Time `json:"comments,omitzero"`
	FullPass time.Time `json:"full_pass,omitzero"` // by ours
	// Seen has the comments that the next list will repeat.
	Seen map[qa.CommentID]digest `json:"seen,omitempty"`
	// Absent has the caller's known numbers that turned out to be no issue.
	Absent []qa.IssueNumber `json:"absent,omitempty"`
}

// ParseSnapshot reads what Marshal wrote. No data is the zero Snapshot.
func ParseSnapshot(data []byte) (Snapshot, error) {
	var snapshot Snapshot
	if len(data) == 0 {
		return snapshot, nil
	}
	err := json.Unmarshal(data, &snapshot)
	// A newer format may fail to decode, and its number is the better explanation.
	if newer := qa.CheckFormat(SnapshotFile, snapshot.Format); newer != nil {
		return Snapshot{}, newer
	}
	if err != nil {
		line := 1
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line += bytes.Count(data[:syntax.Offset], []byte("\n"))
		}
		return Snapshot{}, &qa.InputError{File: SnapshotFile, Line: line, Cause: fmt.Sprintf("%v; \"qabot verify\" tells whether the records are damaged", err)}
	}
	return snapshot, nil
}

// AsOf is about when the snapshot was taken, by Gitea's clock. It is zero before the first sync.
func (s Snapshot) AsOf() time.Time { return s.Cursors.Issues }

// Marshal writes the snapshot as SnapshotFile holds it.
func (s Snapshot) Marshal() ([]byte, error) {
	s.Format = qa.Format
	data, err := json.MarshalIndent(s, "", " ")
	return append(data, '\n'), err
}

// clone lets a sync work on a copy, so that a failed one leaves the caller's snapshot whole.
func (s Snapshot) clone() Snapshot {
	s.Format = qa.Format
	s.Threads, s.Versions, s.Cursors.Seen = copyOf(s.Threads), copyOf(s.Versions), copyOf(s.Cursors.Seen)
	s.Pending, s.Answered, s.Cursors.Absent = slices.Clone(s.Pending), slices.Clone(s.Answered), slices.Clone(s.Cursors.Absent)
	return s
}

func copyOf[K comparable, V any](m map[K]V) map[K]V {
	clone := make(map[K]V, len(m))
	maps.Copy(clone, m)
	return clone
}

// sameFacts compares two snapshots as they would be stored, cursors apart.
func sameFacts(a, b Snapshot) bool {
	a.Cursors, b.Cursors = cursors{}, cursors{}
	first, errA := json.Marshal(a)
	second, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(first, second)
}

func (s Snapshot) numbers() []qa.IssueNumber { return slices.Sorted(maps.Keys(s.Threads)) }
