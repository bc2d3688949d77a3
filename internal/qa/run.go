package qa

import (
	"cmp"
	"fmt"
	"strings"
)

// RunState is how a heartbeat ended.
type RunState string

// The states.
const (
	RunDone        RunState = "done"
	RunEscalated   RunState = "escalated" // some writes wait for an answer
	RunBlocked     RunState = "blocked"   // by the pre-flight gate
	RunAborted     RunState = "aborted"
	RunInterrupted RunState = "interrupted" // a past run that never recorded its outcome
)

// Tally is how many cases had each verdict.
type Tally map[Verdict]int

// VerdictCount is one part of a Tally.
type VerdictCount struct {
	Verdict Verdict
	Count   int
}

// WorstFirst lists the verdicts of the cases that were tried.
func (t Tally) WorstFirst() []VerdictCount {
	var counts []VerdictCount
	for _, verdict := range []Verdict{Fail, Blocked, Flaky, Skipped, Pass} {
		if t[verdict] > 0 {
			counts = append(counts, VerdictCount{verdict, t[verdict]})
		}
	}
	return counts
}

// String is the tally for a terminal or a commit message, as "1 fail, 11 pass".
func (t Tally) String() string {
	var parts []string
	for _, part := range t.WorstFirst() {
		parts = append(parts, fmt.Sprintf("%d %s", part.Count, part.Verdict))
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing ran")
}
