package qa

// Commit is a git commit's full hash.
type Commit string

// Short is the hash as Gitea abbreviates it.
func (c Commit) Short() string { return string(c[:min(len(c), 10)]) }

// Revision is what was under test: a commit and, where git does not know the
// whole of it (a board's firmware, say), what the runner's subject printed.
type Revision struct {
	Commit  Commit `json:"commit,omitempty"`
	Subject string `json:"subject,omitempty"`
}

// RunID names one heartbeat or workflow in the records.
type RunID string

// SkipCI in a commit's message keeps Gitea Actions, and most other CI, from running on it.
const SkipCI = "[skip ci]"
