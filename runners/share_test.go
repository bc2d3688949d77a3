//go:build unix

package runners

import (
	"cmp"
	"strings"
	"testing"

	"qabot/internal/qa"
	"qabot/internal/tooltest"
	"qabot/internal/triage"
)

// sharing has a script for MB-01 to MB-03. MB-09 is retired.
func sharing(t *testing.T, settings, script string) fixture {
	b := newFixture(t, "runners: {mb: {script: mb.sh, "+settings+"}}\ncases:\n  MB-*: {runner: mb, test: $QA_CASE}\n-- mb.sh --\necho x$QA_CASE >>runs\n"+script, Options{})
	for _, id := range []qa.CaseID{"MB-01", "MB-02", "MB-03", "MB-09"} {
		runner := b.registry.Runners["mb"]
		runner.Cases = append(runner.Cases, qa.BoundCase{Case: id, Test: qa.TestID{Name: string(id)}, Runs: id != "MB-09"})
	}
	return b
}

func TestOneRunOfAScriptFillsItsCases(t *testing.T) {
	t.Parallel()
	const one, two, three = "echo '[PASS] MB-01 fans'\n", "echo '[PASS] MB-02 psu'\n", "echo '[PASS] MB-03 led'\n"
	for name, c := range map[string]struct {
		script, want  string
		runs          int
		says, unowned string
	}{
		"all pass":                {script: one + two + three, want: "pass pass pass", runs: 1},
		"one fails":               {script: one + "echo '[FAIL] MB-02 psu: 5 V'\n" + three + "exit 1", want: "pass fail pass", runs: 3, says: "MB-02 psu: 5 V"},
		"it fails and exits 0":    {script: one + "echo '[FAIL] MB-02 psu'\n" + three, want: "pass fail pass", runs: 3},
		"one is skipped":          {script: one + "echo '[SKIP] MB-02 psu'\n" + three, want: "pass skipped pass", runs: 1},
		"one is missing":          {script: one + three, want: "pass blocked pass", runs: 1, says: "no result for MB-02"},
		"a longer id":             {script: one + "echo '[PASS] MB-021 psu'\n" + three, want: "pass blocked pass", runs: 1},
		"a colon after the id":    {script: one + "echo '[FAIL] MB-02: psu'; echo '[PASS] MB-02: fuse'\n" + three, want: "pass fail pass", runs: 3},
		"other spellings":         {script: "echo 'PASS: mb-01'; echo '[通過] MB-02電源'; echo 'ok 1 - [MB-03] led'", want: "pass pass pass", runs: 1},
		"it stops at a failure":   {script: "echo '[FAIL] MB-01 fans'; exit 1", want: "fail blocked blocked", runs: 3, says: "ended with exit code 1"},
		"it dies":                 {script: one + "echo 'error: the bus is stuck'; exit 2", want: "pass fail blocked", runs: 3, says: "the bus is stuck"},
		"it crashes at the end":   {script: one + two + three + "kill -SEGV $$", want: "pass pass fail", runs: 3},
		"it cannot test":          {script: one + "exit 99", want: "blocked blocked blocked", runs: 1},
		"it skips the rest":       {script: one + "exit 77", want: "pass skipped skipped", runs: 1},
		"it prints nothing":       {script: "true", want: "blocked blocked blocked", runs: 1},
		"a retired case fails":    {script: one + two + three + "echo '[FAIL] MB-09 old'; exit 1", want: "pass pass pass", runs: 1},
		"no case has a failure":   {script: one + two + three + "echo '[FAIL] MB-77 new'; exit 1", want: "pass pass pass", runs: 1, unowned: "MB-77 new"},
		"one passes on a rerun":   {script: one + "[ $QA_ATTEMPT = 1 ] && echo '[FAIL] MB-02 psu' || " + two + three, want: "pass flaky pass", runs: 2},
		"another fails in reruns": {script: "[ $QA_ATTEMPT = 2 ] && echo '[FAIL] MB-01 fans' || " + one + "echo '[FAIL] MB-02 psu'\n" + three, want: "flaky fail pass", runs: 3},
	} {
		b := sharing(t, "", c.script)
		var verdicts, summaries, unowned []string
		results := b.run(b.batch(2, "MB-01", "MB-02", "MB-03"))
		for _, result := range results {
			verdicts, summaries = append(verdicts, string(result.Verdict)), append(summaries, result.Summary)
			for _, anomaly := range result.Anomalies {
				if anomaly.Kind == qa.UnownedFailure {
					unowned = append(unowned, strings.TrimPrefix(anomaly.Text, "this failure belongs to no case: "))
				}
			}
		}
		b.equal(name, strings.Join(verdicts, " "), c.want)
		b.equal(name+": runs", b.words("runs"), strings.TrimSpace(strings.Repeat("x ", c.runs)))
		b.equal(name+": unowned", strings.Join(unowned, "|"), c.unowned)
		if !strings.Contains(strings.Join(summaries, "\n"), c.says) {
			t.Errorf("%s: no summary says %q: %q", name, c.says, summaries)
		}

		// A bisection runs one case, and must find what the heartbeat found.
		attempt, err := b.Execute(t.Context(), qa.Job{Case: "MB-02", Attempt: 1})
		alone := triage.Judge([]qa.Attempt{attempt}, triage.Policy{Bound: attempt.Only, Cases: b.registry.Runners["mb"].Cases})
		if want := results[1]; err != nil || len(alone.Failures) != len(want.Failures) || (len(want.Failures) == 0 && alone.Verdict != want.Verdict) ||
			(len(want.Failures) > 0 && !alone.Failures[0].Matches(want.Failures[0])) {
			t.Errorf("%s: alone it is %+v (%v), and in the shared run %+v", name, alone, err, want)
		}
	}
}

func TestAHangFailsTheCaseThatWasRunning(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	b := sharing(t, "timeout: 1s, retries: 0", "echo '[PASS] MB-01 fans'; sleep 600")
	b.equal("verdicts", verdictsOf(b.run(b.batch(1, "MB-01", "MB-02", "MB-03"))), "MB-01:pass MB-02:fail MB-03:blocked")
}

func TestTwoCasesFailuresInOneRunStayApart(t *testing.T) {
	t.Parallel()
	b := sharing(t, "retries: 0", "echo '[FAIL] MB-01 fans: too slow'; echo '[FAIL] MB-02 psu: no output'; exit 2")
	results := b.run(b.batch(1, "MB-01", "MB-02"))
	b.equal("one fault", results[0].Failures[0].Matches(results[1].Failures[0]), false)
}

func TestEachCaseOfASharedRunHasItsDocumentsAndTheLog(t *testing.T) {
	t.Parallel()
	for size, want := range map[string]string{
		"10":      "1-README.md 3-mb.sh.txt 4-attempt-01/dump 5-attempt-01.log",
		"5000000": "1-README.md 5-attempt-01.log",
	} {
		b := sharing(t, "", "head -c "+size+" /dev/zero >$QA_OUT/dump; echo '[PASS] MB-01 fans'; echo '[PASS] MB-02 psu'")
		b.write("TEST_CASE/MB-01/README.md", "one")
		b.write("TEST_CASE/MB-02/README.md", "two")
		results := b.run(b.batch(1, "MB-01", "MB-02"))
		first, _ := b.evidence(results[0])
		names, texts := b.evidence(results[1])
		b.equal("the first's", first, "1-README.md 3-mb.sh.txt 4-attempt-01/dump 5-attempt-01.log")
		b.equal("the second's", names+" "+texts["1-README.md"], want+" two")
		b.equal("its line", strings.Contains(texts["5-attempt-01.log"], "[PASS] MB-02 psu"), true)
	}
}

func TestBoundCasesShareTheWholeSuitesRun(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ suite, alone, want, runs string }{
		"they pass":            {suite: "ok 1 - a\nok 2 - b", want: "ALL:pass TA:pass TB:pass", runs: "all"},
		"the suite lacks one":  {suite: "ok 1 - a\nok 2 - b two", want: "ALL:pass TA:pass TB:pass", runs: "all b"},
		"one fails":            {suite: "ok 1 - a\nnot ok 2 - b", alone: "not ok", want: "ALL:fail TA:pass TB:fail", runs: "all b b"},
		"only after the other": {suite: "ok 1 - a\nnot ok 2 - b", want: "ALL:fail TA:pass TB:fail", runs: "all b all b"},
	} {
		b := newFixture(t, `
runners:
  unit:
    run: echo all >>runs; echo 1..2; cat suite
    only: echo $QA_TEST >>runs; echo 1..1; echo `+cmp.Or(c.alone, "ok")+` 1 - $QA_TEST
    report: tap
    retries: 1
cases: {ALL: unit, TA: {runner: unit, test: a}, TB: {runner: unit, test: b}}
-- suite --
`+c.suite, Options{})
		b.equal(name, verdictsOf(b.run(b.batch(2, "ALL", "TA", "TB"))), c.want)
		b.equal(name+": runs", b.words("runs"), c.runs)
	}
}
