package source

import "qabot/internal/qa"

// FirstParent is empty for a root commit.
func (i Info) FirstParent() qa.Commit {
	if len(i.Parents) == 0 {
		return ""
	}
	return i.Parents[0]
}
