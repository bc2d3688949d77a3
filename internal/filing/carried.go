package filing

import (
	"slices"

	"qabot/internal/history"
	"qabot/internal/qa"
)

// FaultsOf lists the faults that an issue carries, or asks about if it is qabot's open question.
func FaultsOf(memory *history.Memory, threads map[qa.IssueNumber]qa.Thread, number qa.IssueNumber) []*history.Fault {
	asked := map[qa.Signature]bool{}
	if thread := threads[number]; IsQuestion(thread) && !thread.Closed {
		for _, hold := range memory.Held {
			asked[hold.Fault] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(memory.Faults), func(f *history.Fault) bool { return f.Issue != number && !asked[f.Key] })
}
