package filing

import (
	"fmt"
	"maps"
	"slices"

	"qabot/internal/history"
	"qabot/internal/qa"
)

// planVerified says once, on each issue that a person closed, that its tests have passed since.
func (p *planner) planVerified() {
	for _, number := range slices.Sorted(maps.Keys(p.Memory.Retests)) {
		thread := p.Threads[number]
		retest, marker := p.Memory.Retest(thread), qa.Marker{Kind: verifiedMark, Key: fmt.Sprint(thread.ClosedAt.Unix())}
		if retest.Verdict == qa.Pass && closedByPerson(thread) && !dismissed(thread) && !thread.HasNote(marker) &&
			CanCarry(thread) && p.tracker.survivor(number) == number {
			p.want(Action{Kind: Verified, Issue: number, Marker: marker, Fault: p.Memory.Fault(retest.Fault)})
		}
	}
}

// failedRetests lists the closed issues whose retest showed this fault, less one that its carrier follows.
func (p *planner) failedRetests(fault *history.Fault, carrier qa.IssueNumber) []qa.IssueNumber {
	var numbers []qa.IssueNumber
	for number := range p.Memory.Retests {
		if p.failedRetest(p.Threads[number], fault) && p.tracker.survivor(number) == number && identify(p.Threads[carrier].Marker).older != number {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

func (p *planner) failedRetest(thread qa.Thread, fault *history.Fault) bool {
	retest := p.Memory.Retest(thread)
	return retest.Verdict == qa.Fail && retest.Fault == fault.Key && fault.Active() && CanCarry(thread) && closedByPerson(thread) && !thread.Locked
}

// closedByPerson reports whether the latest closing was not qabot's. It closes only its own issues, and says so first.
func closedByPerson(thread qa.Thread) bool {
	for _, note := range slices.Backward(thread.Notes) {
		switch note.Kind {
		case reopenedMark, disputedMark:
			return true
		case fixedMark, retiredMark:
			return !isOwn(thread)
		}
	}
	return true
}

// dismissed reports whether a closed issue's label says that nobody means to fix it there.
func dismissed(thread qa.Thread) bool { return hasLabel(thread, "wontfix", "invalid", "duplicate") }
