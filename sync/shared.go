package issuesync

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"qabot/internal/qa"
)

// SharedFile is where the records keep Shared.
const SharedFile = ".qa/issue_sync.json"

// Shared is what every machine must agree on and Gitea cannot tell. The rest of a Snapshot is
// a cache, which stays on its machine. Shared holds nobody's words, and talk does not change it.
type Shared struct {
	Format      int            `json:"format"`
	RepoID      int64          `json:"repo_id,omitempty"`
	FirstSync   time.Time      `json:"first_sync,omitzero"`
	OldComments qa.CommentID   `json:"old_comments,omitempty"`
	Answered    []qa.CommentID `json:"answered,omitempty"`
	// Filed are the issues that the bot opened. A list that omits one is not believed.
	Filed []qa.IssueNumber `json:"filed,omitempty"`
}

// ParseShared reads what Marshal wrote. No data is the zero Shared, as before the first sync.
func ParseShared(data []byte) (shared Shared, err error) {
	if len(data) == 0 {
		return shared, nil
	}
	err = json.Unmarshal(data, &shared)
	if newer := qa.CheckFormat(SharedFile, shared.Format); newer != nil {
		return Shared{}, newer
	}
	if err != nil {
		return Shared{}, fmt.Errorf("%s in the records: %w", SharedFile, err)
	}
	return shared, nil
}

// Marshal writes SharedFile.
func (s Shared) Marshal() ([]byte, error) {
	s.Format = qa.Format
	data, err := json.Marshal(s)
	return append(data, '\n'), err
}

// Equal reports whether storing other in place of s would change nothing.
func (s Shared) Equal(other Shared) bool {
	return s.RepoID == other.RepoID && s.FirstSync.Equal(other.FirstSync) && s.OldComments == other.OldComments &&
		slices.Equal(s.Answered, other.Answered) && slices.Equal(s.Filed, other.Filed)
}

// Shared is the part of a snapshot that goes into the records.
func (s Snapshot) Shared() Shared {
	filed := slices.DeleteFunc(s.numbers(), func(number qa.IssueNumber) bool { return s.Threads[number].Marker == qa.Marker{} })
	return Shared{RepoID: s.RepoID, FirstSync: s.FirstSync, OldComments: s.OldComments, Answered: s.Answered, Filed: union(filed, s.unseen)}
}

// Adopt returns this machine's snapshot, which may be old or empty, in line with what the records say.
// It is fit for decisions only after the next Sync.
func (s Snapshot) Adopt(shared Shared) Snapshot {
	if shared.RepoID != 0 && shared.RepoID != s.RepoID {
		s = Snapshot{RepoID: shared.RepoID}
	}
	s = s.clone()
	filed := s.Shared().Filed
	switch moved := !s.FirstSync.Equal(shared.FirstSync) || s.OldComments != shared.OldComments; {
	case shared.FirstSync.IsZero():
		s.Pending = nil // nothing has been published yet, so all that has been said is old
	case moved:
		s.Pending, s.Cursors.FullPass = nil, time.Time{}
	case len(union(filed, shared.Filed)) > len(shared.Filed):
		s.Cursors.FullPass = time.Time{} // another machine saw an issue deleted, which no list of changes shows
	}
	s.FirstSync, s.OldComments, s.Answered = shared.FirstSync, shared.OldComments, union(s.Answered, shared.Answered)
	s.Pending = slices.DeleteFunc(s.Pending, func(r Request) bool { return s.IsAnswered(r.Comment) })
	s.unseen = slices.DeleteFunc(slices.Clone(shared.Filed), func(number qa.IssueNumber) bool {
		_, seen := slices.BinarySearch(filed, number)
		return seen
	})
	return s
}

// Lacking returns the snapshot for a machine on which some mirrors are gone. The next Sync writes them again.
func (s Snapshot) Lacking(gone func(mirror string) bool) Snapshot {
	s = s.clone()
	for number, version := range s.Versions {
		if gone(MirrorPath(number)) {
			version.Mirror = ""
			s.Versions[number], s.Cursors.FullPass = version, time.Time{}
		}
	}
	return s
}

func union[T ~int64](a, b []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
