package history

import (
	"math"
	"slices"
	"testing"

	"qabot/internal/qa"
)

// report is a result of the case "unit" with these failures, and with passing tests of the suites that are named.
func report(passing []string, failures ...qa.Failure) qa.Result {
	result := qa.Result{Case: "unit", Verdict: qa.Pass, Failures: failures}
	for _, suite := range passing {
		result.Tests = append(result.Tests, qa.Test{TestID: qa.TestID{Suite: suite, Name: "fine"}, Verdict: qa.Pass})
	}
	for _, failure := range failures {
		result.Verdict, result.Tests = qa.Fail, append(result.Tests, qa.Test{TestID: failure.Test, Verdict: qa.Fail})
	}
	result.Counts = qa.Count(result.Tests)
	return result
}

func failure(suite, name, message string) qa.Failure {
	return qa.Failure{Test: qa.TestID{Suite: suite, Name: name}, Message: message, Signatures: []qa.Signature{qa.Signature("v1-" + suite + name + message)}}
}

func TestARenamedTestKeepsItsFault(t *testing.T) {
	t.Parallel()
	old := failure("calc", "test_add", "calc_test.py:3: test_add: 5 != 4")
	for name, c := range map[string]struct {
		after  []qa.Failure
		faults int
	}{
		"renamed":              {[]qa.Failure{failure("calc", "test_sum", "calc_test.py:9: test_sum: 5 != 4")}, 1},
		"moved":                {[]qa.Failure{failure("sums", "test_add", "sums_test.py:3: test_add: 5 != 4")}, 1},
		"another error":        {[]qa.Failure{failure("calc", "test_sum", "calc_test.py:9: test_sum: 7 != 6")}, 2},
		"both names are there": {[]qa.Failure{old, failure("calc", "test_sum", "calc_test.py:9: test_sum: 5 != 4")}, 2},
	} {
		m := newMemory()
		apply(m, Run{Commit: "1"}, report(nil, old))
		if apply(m, Run{Commit: "2"}, report(nil, c.after...)); len(m.Faults) != c.faults || m.Cases["unit"].New != (c.faults == 2) || len(m.Faults[0].Symptoms) != 1 {
			t.Errorf("%s: %d faults, want %d", name, len(m.Faults), c.faults)
		}
	}
}

func TestATestWithARandomIDInItsNameIsOneTest(t *testing.T) {
	t.Parallel()
	m, result := newMemory(), qa.Result{}
	for i, id := range []string{"2bcc9aaf", "77e1f0d2", "c0a8b1e4"} {
		f := failure("refs", "test_ref["+id+"-e098-4c3d-be2e-32fbc2432a10]", "refused")
		f.Signatures[0] = "v1-same"
		if result = report(nil, f); i == 2 {
			result.Verdict, result.Failures, result.Tests[0].Verdict = qa.Pass, nil, qa.Pass
		}
		apply(m, Run{Commit: qa.Commit(id)}, result)
	}
	if fault := m.Faults[0]; len(m.Faults) != 1 || len(fault.Symptoms) != 1 || !fault.Symptoms[0].Cleared {
		t.Errorf("the fault is %+v, want one symptom that is fixed", fault.Symptoms[0])
	}
}

func TestAFailureThatIsNoTestsOwnEndsWhateverElseFails(t *testing.T) {
	t.Parallel()
	module, after, other := failure("", "tests.calc", "SyntaxError"), failure("calc", "", "goroutines leaked"), failure("text", "shout", "wrong")
	module.Unbuilt = true
	for name, c := range map[string]struct {
		before, now qa.Result
		ended       bool
	}{
		"a module loads again":          {report(nil, module), report([]string{"tests.calc.TestAdd"}, other), true},
		"and one of its tests fails":    {report(nil, module), report(nil, failure("tests.calc", "add", "wrong")), true},
		"another module stops the run":  {report(nil, module), report(nil, changedTest(module, "tests.text")), false},
		"a check after the tests holds": {report([]string{"calc"}, after), report([]string{"calc"}, other), true},
		"a failing test may hide it":    {report([]string{"calc"}, after), report([]string{"calc"}, failure("calc", "add", "wrong")), false},
	} {
		m := newMemory()
		apply(m, Run{Commit: "1"}, c.before)
		if apply(m, Run{Commit: "2"}, c.now); m.Faults[0].Active() == c.ended {
			t.Errorf("%s: ended is %v", name, !c.ended)
		}
	}
}

func changedTest(f qa.Failure, name string) qa.Failure {
	f.Test.Name, f.Signatures = name, []qa.Signature{qa.Signature("v1-" + name)}
	return f
}

func TestASuiteAndTheCaseThatItNamesShareAFault(t *testing.T) {
	t.Parallel()
	m, script := newMemory(), report(nil, failure("", "", "[FAIL] 15 DIMMs"))
	script.Case = "bound"
	if apply(m, Run{Commit: "1"}, report(nil, failure("", "bound", "15 DIMMs"), failure("", "fans", "slow")), script); len(m.Faults) != 1 {
		t.Errorf("there are %d faults", len(m.Faults))
	}
}

func TestAFlakeNeedsThePassesThatItsRateCallsFor(t *testing.T) {
	t.Parallel()
	for _, flake := range []Flake{{Failed: 1, Runs: 2}, {Failed: 1, Runs: 100}, {Failed: 3, Runs: 10}, {Failed: 10, Runs: 100}, {Failed: 50, Runs: 1000}, {Failed: 90, Runs: 100}} {
		least := math.Log(0.01) / math.Log(1-float64(flake.Failed)/float64(flake.Runs))
		if got := (&Symptom{Flake: flake}).CleanRunsToClear(); float64(got) < least || float64(got) > 2.2*least+40 {
			t.Errorf("%d of %d needs %d passes, want somewhat over %.0f", flake.Failed, flake.Runs, got, least)
		}
	}
}

func TestRerunsEndAFlakeOrCountAgainstIt(t *testing.T) {
	t.Parallel()
	m := newMemory()
	apply(m, Run{Commit: "1"}, tried(2, flaked("a")))
	apply(m, Run{Commit: "2"}, failed())
	fault := m.Faults[0]
	if !m.CountRerun(fault.Key, failed("b")) || m.CountRerun(fault.Key, failed("a")) || fault.Lead().Clean != 0 || fault.Lead().Flake.Failed != 2 {
		t.Fatalf("after it showed in a rerun the symptom is %+v", fault.Lead())
	}
	apply(m, Run{Commit: "3"}, failed())
	needed := fault.CleanRunsToClear()
	reruns := 1 + slices.IndexFunc(make([]int, 1000), func(int) bool { return !m.CountRerun(fault.Key, failed()) })
	if reruns != needed-1 || fault.Active() || fault.Ended.Commit != "3" {
		t.Errorf("after %d reruns of %d the fault is %+v", reruns, needed, fault)
	}
}

func TestAnIssueThatIsGoneIsForgotten(t *testing.T) {
	t.Parallel()
	m := newMemory()
	apply(m, Run{Commit: "1"}, failed("a"))
	m.Faults[0].Issue, m.Links["unit"], m.Duplicates[7], m.Duplicates[9] = 7, []qa.IssueNumber{7, 8}, 3, 7
	if m.ForgetIssue(7); m.Faults[0].Issue != 0 || !slices.Equal(m.Links["unit"], []qa.IssueNumber{8}) || len(m.Duplicates) > 0 {
		t.Errorf("the memory is %+v", m)
	}
}
