package history

import (
	"testing"

	"qabot/internal/qa"
)

// flaked is a result in which the test failed, and then passed when rerun.
func flaked(name string) qa.Result {
	result := failed(name)
	result.Verdict, result.Failures[0].Flaky = qa.Flaky, true
	for i := range result.Tests {
		if result.Tests[i].Name == name {
			result.Tests[i].Verdict = qa.Flaky
		}
	}
	result.Counts = qa.Count(result.Tests)
	return result
}

func TestOneUnluckyRunLeavesAFlakeAFlake(t *testing.T) {
	t.Parallel()
	m := newMemory()
	apply(m, Run{Commit: "1"}, flaked("a"))
	apply(m, Run{Commit: "2"}, failed("a"))
	if !m.Faults[0].Flaky() || m.Cases["unit"].New {
		t.Errorf("the fault is %+v, want it flaky and known", m.Faults[0].Lead())
	}
	if apply(m, Run{Commit: "3"}, failed()); !m.Faults[0].Active() {
		t.Error("one lucky pass ended a flaky fault")
	}
}

func TestARunInWhichNothingPassedVouchesForNoTest(t *testing.T) {
	t.Parallel()
	unbuilt := qa.Result{
		Case: "unit", Verdict: qa.Fail, Counts: qa.Counts{Failed: 1},
		Failures: []qa.Failure{{Signatures: []qa.Signature{"v1-build"}, Class: qa.ClassProduct, Unbuilt: true}},
	}
	m := newMemory()
	apply(m, Run{Commit: "1"}, failed())
	apply(m, Run{Commit: "2"}, unbuilt)
	apply(m, Run{Commit: "3"}, failed("a"))
	if got := m.Fault("v1-a").LastPass.Commit; got != "1" {
		t.Errorf("a last passed at %q, want 1: the suite did not build at 2", got)
	}
}
