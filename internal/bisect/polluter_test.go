package bisect

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"qabot/internal/history"
	"qabot/internal/qa"
)

// ordered is a suite whose last test fails when fails says so of the tests that ran before it.
type ordered struct {
	repository
	tests []qa.TestID
	fails func(before []qa.TestID) bool
}

func (o *ordered) Run(job Job) (qa.Result, error) {
	o.runs++
	last := len(o.tests) - 1
	if job.Only.IsZero() {
		job.Before = o.tests[:last]
	}
	result := qa.Result{Verdict: qa.Pass}
	for _, test := range append(slices.Clone(job.Before), o.tests[last]) {
		result.Tests = append(result.Tests, qa.Test{TestID: test, Verdict: qa.Pass})
	}
	if o.fails(job.Before) {
		result.Verdict, result.Tests[len(job.Before)].Verdict = qa.Fail, qa.Fail
		result.Failures = []qa.Failure{{Test: o.tests[last], Signatures: []qa.Signature{"v1-a"}}}
	}
	return result, nil
}

func TestPolluter(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 4))
	tests := make([]qa.TestID, 3000)
	for i := range tests {
		tests[i].Name = fmt.Sprint("Test", i)
	}
	victim := &history.Symptom{Failure: qa.Failure{Test: tests[2999], Signatures: []qa.Signature{"v1-a"}}}
	after := func(before []qa.TestID, i int) bool { return slices.Contains(before, tests[i]) }
	for name, c := range map[string]struct {
		fails func([]qa.TestID) bool
		want  qa.TestID
	}{
		"the first test":         {func(b []qa.TestID) bool { return after(b, 0) }, tests[0]},
		"either of two":          {func(b []qa.TestID) bool { return after(b, 40) || after(b, 1717) }, tests[1717]},
		"only two together":      {func(b []qa.TestID) bool { return after(b, 40) && after(b, 1717) }, qa.TestID{}},
		"it fails alone":         {func([]qa.TestID) bool { return true }, qa.TestID{}},
		"it fails half the time": {func([]qa.TestID) bool { return random.IntN(2) == 0 }, qa.TestID{}},
	} {
		for range 5 {
			suite := &ordered{repository: repository{isolates: true}, tests: tests, fails: c.fails}
			if got, err := Polluter(suite, "tip", victim); got != c.want || err != nil || suite.runs > 23 {
				t.Errorf("%s: %v after %d runs, want %v: %v", name, got, suite.runs, c.want, err)
			}
		}
	}
}
