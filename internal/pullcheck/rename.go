package pullcheck

import (
	"cmp"
	"slices"

	"qabot/internal/qa"
	"qabot/internal/triage"
)

// maxRenamed bounds the failures that are compared each with each.
const maxRenamed = 100

// inNamesOf is the base's result with the names that the head gives the same tests: those
// with an id that is made anew for each run, and those that were renamed and fail as before.
func inNamesOf(head, base qa.Result) qa.Result {
	onBase, onHead := qa.Verdicts(base.Tests), qa.Verdicts(head.Tests)
	renamed := map[qa.TestID]qa.TestID{}
	base.Tests, base.Failures = slices.Clone(base.Tests), slices.Clone(base.Failures)
	for i, old := range base.Failures[:min(len(base.Failures), maxRenamed)] {
		if onHead[old.Test] != "" {
			continue
		}
		for _, now := range head.Failures[:min(len(head.Failures), maxRenamed)] {
			// The records keep no message, and two empty ones are not the same error.
			if onBase[now.Test] == "" && triage.Renamed(old, now) && (old.Message != "" || old.Matches(now)) {
				renamed[old.Test], onBase[now.Test], base.Failures[i].Signatures = now.Test, qa.Fail, now.Signatures
				break
			}
		}
	}

	gone := map[qa.TestID][]qa.TestID{}
	for _, test := range base.Tests {
		if onHead[test.TestID] == "" && renamed[test.TestID].IsZero() {
			stable := triage.StableName(test.TestID)
			gone[stable] = append(gone[stable], test.TestID)
		}
	}
	for _, test := range head.Tests {
		if len(gone) == 0 || onBase[test.TestID] != "" {
			continue
		}
		// A failure that is left over could be any of its namesakes', so it stands for one only if there is no other.
		if stable := triage.StableName(test.TestID); len(gone[stable]) == 1 || (len(gone[stable]) > 1 && onBase[gone[stable][0]] != qa.Fail) {
			renamed[gone[stable][0]], gone[stable] = test.TestID, gone[stable][1:]
		}
	}

	for i, test := range base.Tests {
		base.Tests[i].TestID = cmp.Or(renamed[test.TestID], test.TestID)
	}
	for i, failure := range base.Failures {
		base.Failures[i].Test = cmp.Or(renamed[failure.Test], failure.Test)
	}
	return base
}
