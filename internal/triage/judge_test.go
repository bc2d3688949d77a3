package triage

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"qabot/internal/qa"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "500")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func exit(code int, output string) qa.Attempt { return qa.Attempt{ExitCode: code, Output: output} }

// suite is an attempt with a report. A test is written "+passed", "-failed", "~flaky" or "?skipped".
func suite(code int, tests ...string) qa.Attempt {
	a := qa.Attempt{ExitCode: code, Report: &qa.Report{}}
	for _, spec := range tests {
		verdict := map[byte]qa.Verdict{'+': qa.Pass, '-': qa.Fail, '~': qa.Flaky, '?': qa.Skipped}[spec[0]]
		a.Report.Tests = append(a.Report.Tests, qa.Test{TestID: id(spec[1:]), Verdict: verdict})
	}
	return a
}

// script is an attempt with no report, whose checks are written as a suite's tests are.
func script(code int, checks ...string) qa.Attempt {
	a := suite(code, checks...)
	for i := range a.Report.Tests {
		a.Report.Tests[i].Suite = ""
	}
	a.Checks, a.Report = a.Report, nil
	return a
}

func id(name string) qa.TestID { return qa.TestID{Suite: "shop", Name: name} }

func with(a qa.Attempt, change func(*qa.Attempt)) qa.Attempt {
	change(&a)
	return a
}

func flashed(a *qa.Attempt)                { a.Subject = "2.0" }
func cut(a *qa.Attempt)                    { a.Report.CutShort = "the report is cut short" }
func says(output string) func(*qa.Attempt) { return func(a *qa.Attempt) { a.Output = output } }

func timedOut(a *qa.Attempt) { a.TimedOut, a.Signal = true, "SIGTERM" }

func TestOneAttempt(t *testing.T) {
	t.Parallel()
	const compilerSays = "./a.go:3:2: undefined: x\nFAIL\tshop [build failed]\n"
	for name, c := range map[string]struct {
		attempt qa.Attempt
		bound   string
		want    string // verdict, class and the start of the summary
	}{
		"pass":                  {exit(0, "one\n\x1b[32mtwo\x1b[0m\n\n"), "", "pass  two"},
		"pass that echoes":      {exit(0, "FAIL: error"), "", "pass  FAIL"},
		"skip":                  {exit(77, "no board"), "", "skipped  no board"},
		"cannot test":           {exit(99, "board is dead"), "", "blocked environment the case says that it cannot test (exit code 99): board is dead"},
		"not executable":        {exit(126, ""), "", "blocked harness a command could not"},
		"not found":             {exit(127, ""), "", "blocked harness a command was not"},
		"obstacle":              {qa.Attempt{ExitCode: 1, Obstacle: &qa.Obstacle{Class: qa.ClassEnvironment, Reason: "check failed"}}, "", "blocked environment check failed"},
		"silent":                {exit(1, " \n"), "", "fail unknown exit code 1 with no output"},
		"echoed outage":         {exit(1, "connection refused\npermission denied"), "", "fail product"},
		"echoed syntax":         {exit(2, "other.sh: line 3: syntax error near x"), "", "fail product"},
		"time-out":              {with(exit(0, "waiting"), timedOut), "", "fail product timed out"},
		"crash":                 {qa.Attempt{Signal: "SIGSEGV"}, "", "fail product ended by SIGSEGV"},
		"killed":                {exit(137, "working"), "", "fail unknown ended by SIGKILL"},
		"report passes":         {suite(0, "+a", "?b"), "", "pass  1 passed, 1 skipped"},
		"report is worse":       {suite(0, "+a", "-b"), "", "fail product b: failed with no message"},
		"worse than a skip":     {suite(77, "-b"), "", "fail product"},
		"report is better":      {suite(1, "+a"), "", "fail unknown exit code 1, though no test"},
		"99 failures":           {suite(99, slices.Repeat([]string{"-a"}, 99)...), "", "fail product"},
		"139 failures":          {suite(139, slices.Repeat([]string{"-a"}, 139)...), "", "fail product"},
		"99 said on purpose":    {suite(99, "-a"), "", "blocked environment"},
		"failed, then 127":      {suite(127, "-a"), "", "fail product"},
		"pass on altered files": {with(exit(0, ""), func(a *qa.Attempt) { a.Altered = []string{"a.py"} }), "", "blocked harness the rerun passed only after"},
		"failed check":          {script(0, "+a", "-b"), "", "fail product"},
		"check, then 99":        {script(99, "-a"), "", "blocked environment"},
		"check, then 77":        {script(77, "-a"), "", "skipped"},
		"script skips all":      {with(script(0, "?a"), says("SKIP: no board")), "", "skipped  SKIP: no board"},
		"script skips a part":   {with(script(0, "?a"), says("SKIP: IPv6\nall is well")), "", "pass"},
		"plan is not met":       {with(script(0, "+a"), func(a *qa.Attempt) { a.Checks.CutShort = "1 of 2 ran" }), "", "blocked harness 1 of 2 ran"},
		"pytest.exit":           {with(suite(0, "+a"), says("!!! _pytest.outcomes.Exit: no rig !!!")), "", "blocked harness the suite was stopped before its last test: Exit: no rig"},
		"pytest retried":        {with(suite(0, "+a", "+a", "+b"), says("== 2 passed, 1 rerun in 0.07s ==")), "", "flaky product a: passed only on the framework's own retry"},
		"twins, no retry":       {suite(0, "+a", "+a"), "", "pass  2 passed"},
		"Playwright retried":    {exit(0, "  1 flaky\n    a.spec.ts:3:1 › pays\n  4 passed (3.1s)"), "", "flaky product passed only on"},
		"Gradle retried":        {with(suite(0, "-a", "+a"), says("BUILD SUCCESSFUL in 3s")), "", "flaky product a:"},
		"worker died":           {with(with(suite(1), cut), says("[ERROR] The forked VM terminated without properly saying goodbye.")), "", "fail product"},
		"no tests":              {suite(0), "", "blocked harness the report has no tests"},
		"no tests, exit 5":      {suite(5), "", "blocked harness the report has no tests"},
		"all skipped":           {suite(0, "?a"), "", "skipped  every test"},
		"cached":                {with(suite(0, "+a"), func(a *qa.Attempt) { a.Report.Cached = true }), "", "blocked harness the result was cached"},
		"cut short":             {with(suite(0, "+a"), cut), "", "blocked harness the report is cut short"},
		"cut by a time-out":     {with(with(suite(0, "+a"), cut), timedOut), "", "fail product timed out"},
		"cut by a crash":        {with(suite(139), cut), "", "fail product ended by SIGSEGV"},
		"never compiled":        {with(with(suite(1), cut), func(a *qa.Attempt) { a.Output = compilerSays }), "", "fail product ./a.go:3:2: undefined: x"},
		"framework retried":     {suite(0, "~a"), "", "flaky product a:"},
		"set-up broke":          {with(suite(1, "-a"), func(a *qa.Attempt) { a.Report.Tests[0].Errored = true }), "", "fail test"},
		"bound":                 {suite(0, "+T", "+T/a_(b)"), "T/a (b)", "pass  2 passed"},
		"bound, with class":     {suite(0, "+t[1]"), "shop::t", "pass"},
		"bound is absent":       {suite(0, "+T", "+T/ab"), "T/a", `blocked harness the report has no test "T/a"`},
		"only others fail":      {suite(1, "-U"), "T", "blocked harness"},
		"bound is skipped":      {suite(0, "+T", "?T/a"), "T/a", "skipped"},
		"its parent died":       {suite(1, "-T"), "T/a", "fail product T:"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := Judge([]qa.Attempt{c.attempt}, Policy{Bound: qa.TestID{Name: c.bound}})
			if got := string(r.Verdict) + " " + string(r.Class) + " " + r.Summary; !strings.HasPrefix(got, c.want) {
				t.Errorf("got %q, want it to start with %q", got, c.want)
			}
		})
	}
}

func TestReruns(t *testing.T) {
	t.Parallel()
	fail, pass := exit(1, "fan is stuck"), exit(0, "")
	plain, only := Policy{Retries: 2}, Policy{Retries: 2, CanIsolate: true}
	for name, c := range map[string]struct {
		policy   Policy
		answers  []qa.Attempt
		jobs     string // * is the whole case
		verdict  qa.Verdict
		attempts int
		failures string
	}{
		"a pass runs once":                 {plain, []qa.Attempt{pass}, "*", qa.Pass, 1, ""},
		"a block runs once":                {plain, []qa.Attempt{exit(99, "")}, "*", qa.Blocked, 1, ""},
		"reproduced":                       {plain, []qa.Attempt{fail, fail, fail}, "* * *", qa.Fail, 3, "-"},
		"flaky":                            {plain, []qa.Attempt{fail, pass}, "* *", qa.Flaky, 2, "~"},
		"no retries":                       {Policy{CanIsolate: true}, []qa.Attempt{suite(1, "-a")}, "*", qa.Fail, 1, "-a"},
		"a skip is no pass":                {plain, []qa.Attempt{fail, exit(77, ""), exit(99, "")}, "* * *", qa.Fail, 3, "-"},
		"new firmware is judged by itself": {plain, []qa.Attempt{fail, with(pass, flashed)}, "* *", qa.Pass, 1, ""},
		"and a second failure stands":      {plain, []qa.Attempt{fail, with(fail, flashed)}, "* *", qa.Fail, 1, "-"},
		"new firmware gets the whole suite": {
			only, []qa.Attempt{suite(1, "-a", "+b"), with(suite(0, "+a"), flashed), with(suite(1, "+a", "-b"), flashed)}, "* a *", qa.Fail, 1, "-b",
		},
		"a subject that never settles clears nothing": {
			plain, []qa.Attempt{fail, with(with(pass, flashed), func(a *qa.Attempt) { a.SubjectAfter = "3.0" })}, "* *", qa.Fail, 1, "-",
		},
		"a pass on rewritten files is no recovery": {
			plain, []qa.Attempt{fail, with(pass, func(a *qa.Attempt) { a.Altered = []string{"app.py"} })}, "* *", qa.Fail, 1, "-",
		},
		"failing alone confirms": {only, []qa.Attempt{suite(1, "-a", "+b"), suite(1, "-a"), suite(1, "-a")}, "* a a", qa.Fail, 3, "-a"},
		"passing alone proves nothing": {
			only, []qa.Attempt{suite(1, "+a", "-b"), suite(0, "+b"), suite(1, "+a", "-b"), suite(1, "+a", "-b")}, "* b * *", qa.Fail, 3, "-b",
		},
		"nor does failing alone in another way": {
			only, []qa.Attempt{suite(1, "+a", "-b"), with(suite(1, "-b"), func(a *qa.Attempt) { a.Report.Tests[0].Message = "no fixture" }), suite(0, "+a", "+b")},
			"* b *", qa.Flaky, 2, "~b",
		},
		"a flake hides no later test": {
			only, []qa.Attempt{suite(1, "-a"), suite(0, "+a"), suite(1, "+a", "-b"), suite(1, "+a", "-b")}, "* a * *", qa.Fail, 3, "-b ~a",
		},
		"nor a failure that no test owns": {
			only, []qa.Attempt{suite(1, "-a"), suite(0, "+a"), suite(1, "+a"), suite(1, "+a")}, "* a * *", qa.Fail, 3, "- ~a",
		},
		"tests that take turns to fail": {
			plain, []qa.Attempt{suite(1, "-a", "+b"), suite(1, "+a", "-b"), suite(1, "-a", "+b")}, "* * *", qa.Fail, 3, "-a ~b",
		},
		"a rerun of the failures alone is not whole": {
			Policy{Retries: 1}, []qa.Attempt{suite(1, "+a", "-b"), suite(0, "+b")}, "* *", qa.Fail, 2, "-b",
		},
		"a test that is skipped has not passed": {
			Policy{Retries: 1}, []qa.Attempt{suite(1, "+a", "-b"), suite(0, "+a", "?b")}, "* *", qa.Fail, 2, "-b",
		},
		"a hook is listed only when it fails": {
			only, []qa.Attempt{suite(1, `-"before all" hook`), suite(0, "+a")}, "* *", qa.Flaky, 2, `~"before all" hook`,
		},
		"a name with a fresh id is one test": {
			plain, []qa.Attempt{suite(1, "-t[9fceb02d]"), suite(1, "-t[0ae57b21]"), suite(1, "-t[77c1d3e9]")}, "* * *", qa.Fail, 3, "-t[77c1d3e9]",
		},
		"and can be flaky beside a steady failure": {
			Policy{Retries: 1}, []qa.Attempt{suite(1, "-t[9fceb02d]", "-b"), suite(1, "+t[0ae57b21]", "-b")}, "* *", qa.Fail, 2, "-b ~t[0ae57b21]",
		},
		"a check that the script went past": {
			plain, []qa.Attempt{script(1, "-a", "-b"), script(1, "-b"), script(1, "-b")}, "* * *", qa.Fail, 3, "-b ~a",
		},
		"a check that it may not have reached": {
			only, []qa.Attempt{script(1, "-b"), script(1, "-a"), script(1, "-a")}, "* * *", qa.Fail, 3, "-b -a",
		},
		"an obstacle ends the reruns": {plain, []qa.Attempt{fail, {Obstacle: &qa.Obstacle{}}}, "* *", qa.Fail, 1, "-"},
		"each test has its own tries": {
			only, []qa.Attempt{suite(1, "-a", "-b", "+c"), suite(1, "-a"), suite(1, "-b"), suite(1, "-a"), suite(1, "-b")}, "* a b a b", qa.Fail, 3, "-a -b",
		},
		"a subtest reruns without its parent": {
			only, []qa.Attempt{suite(1, "-T", "-T/a"), suite(0, "+T", "+T/a"), suite(0, "+T", "+T/a")}, "* T/a *", qa.Flaky, 2, "~T/a",
		},
		"many failures rerun together": {
			only, []qa.Attempt{suite(1, "-a", "-b", "-c", "-d"), suite(1, "+a", "+b", "+c", "-d"), suite(1, "-d")}, "* * d", qa.Fail, 3, "-d ~a ~b ~c",
		},
		"only ran nothing": {
			only, []qa.Attempt{suite(1, "-a"), suite(0), suite(1, "-a"), suite(1, "-a")}, "* a * *", qa.Fail, 3, "-a",
		},
		"a cached pass proves nothing": {
			Policy{Retries: 1}, []qa.Attempt{suite(1, "-a"), with(suite(0, "+a"), func(a *qa.Attempt) { a.Report.Cached = true })}, "* *", qa.Fail, 2, "-a",
		},
		"a pass and then only failures": {
			plain, []qa.Attempt{suite(1, "-a", "+b"), suite(1, "+a", "-b"), suite(1, "+a", "-b")}, "* * *", qa.Fail, 3, "-b ~a",
		},
		"a suite that died reruns whole": {
			only, []qa.Attempt{with(suite(1, "-a"), cut), suite(1, "+a", "-b"), suite(1, "-b")}, "* * b", qa.Fail, 3, "-b ~a",
		},
		"a suite that never ends": {
			only, []qa.Attempt{with(suite(1, "-a"), cut), with(suite(1, "+a"), cut)}, "* *", qa.Blocked, 2, "",
		},
		"a twin that passes hides nothing": {
			Policy{Retries: 1}, []qa.Attempt{suite(1, "-a", "+a"), suite(1, "-a", "+a")}, "* *", qa.Fail, 2, "-a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var attempts []qa.Attempt
			var jobs, failures []string
			for job, again := Next(nil, c.policy); again; job, again = Next(attempts, c.policy) {
				if len(attempts) == len(c.answers) || job.Attempt != len(attempts)+1 {
					t.Fatalf("after %v, an unexpected job %+v", jobs, job)
				}
				attempts = append(attempts, with(c.answers[len(attempts)], func(a *qa.Attempt) { a.Job = job }))
				jobs = append(jobs, map[bool]string{true: "*"}[job.Only.IsZero()]+job.Only.Name)
			}
			result := Judge(attempts, c.policy)
			for _, f := range result.Failures {
				failures = append(failures, map[bool]string{true: "~", false: "-"}[f.Flaky]+f.Test.Name)
			}
			got := []any{strings.Join(jobs, " "), result.Verdict, result.Attempts, strings.Join(failures, " ")}
			if diff := cmp.Diff([]any{c.jobs, c.verdict, c.attempts, c.failures}, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestResultSaysWhenItsTestsMayNotBeAll(t *testing.T) {
	t.Parallel()
	for want, a := range map[string]qa.Attempt{
		"cut short":      with(suite(1, "-a"), cut),
		"cached":         with(suite(1, "-a"), func(a *qa.Attempt) { a.Report.Cached = true }),
		"stopped":        with(suite(1, "-a"), says("!!!! stopping after 1 failures !!!!")),
		"stopped at":     with(suite(1, "-a"), says("[INFO] app ......... SKIPPED\n[INFO] BUILD FAILURE")),
		"stopped at its": with(suite(1, "-a"), func(a *qa.Attempt) { a.Reproduce = "npx jest --bail" }),
	} {
		if got := Judge([]qa.Attempt{a}, Policy{}); len(got.Tests) != 1 || !strings.Contains(got.CutShort, want) {
			t.Errorf("got %v and %q, want one test and %q", got.Tests, got.CutShort, want)
		}
	}
}

func TestLanguageChangesTheWordsAndNotTheSignature(t *testing.T) {
	t.Parallel()
	for _, a := range []qa.Attempt{exit(1, ""), with(exit(0, ""), timedOut), suite(1, "-a"), suite(1, "+a"), exit(137, "")} {
		english := Judge([]qa.Attempt{a}, Policy{}).Failures[0]
		a.Language = "zh-TW"
		chinese := Judge([]qa.Attempt{a}, Policy{}).Failures[0]
		if chinese.Message == english.Message || !slices.Equal(chinese.Signatures, english.Signatures) {
			t.Errorf("%q has %s, and %q has %s", english.Message, english.Signatures, chinese.Message, chinese.Signatures)
		}
	}
}

func TestResultGathersEveryAttempt(t *testing.T) {
	t.Parallel()
	leak := qa.Anomaly{Kind: qa.LeakedProcess, Text: "sleep"}
	first, second := suite(1, "-T", "-T/a", "+U"), suite(0, "+T", "+T/a", "+U")
	first.Evidence, first.Anomalies = []qa.Evidence{{Name: "1-readme"}, {Name: "3-out-1"}, {Name: "4-log-1"}}, []qa.Anomaly{leak}
	second.Evidence, second.Anomalies = []qa.Evidence{{Name: "1-readme"}, {Name: "3-out-2"}}, []qa.Anomaly{leak, {Kind: qa.Reported}}
	got := Judge([]qa.Attempt{first, second}, Policy{})
	want := qa.Result{
		Evidence:  []qa.Evidence{{Name: "1-readme"}, {Name: "3-out-1"}, {Name: "3-out-2"}, {Name: "4-log-1"}},
		Anomalies: second.Anomalies, Tests: suite(0, "+T", "~T/a", "+U").Report.Tests, Counts: qa.Counts{Passed: 3},
	}
	if diff := cmp.Diff(want, qa.Result{Evidence: got.Evidence, Anomalies: got.Anomalies, Tests: got.Tests, Counts: got.Counts}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// Whatever a runner answers, the reruns end and what went wrong is never a pass.
func TestGateEndsAndIsNeverGreenByDefault(t *testing.T) {
	t.Parallel()
	answer := rapid.Custom(func(t *rapid.T) qa.Attempt {
		tests := rapid.SliceOfN(rapid.SampledFrom([]string{"+a", "-a", "?a", "+b", "-b", "-b/c", "+b/c", "-"}), 0, 4).Draw(t, "tests")
		a := suite(rapid.SampledFrom([]int{0, 0, 1, 77, 99}).Draw(t, "exit"), tests...)
		rapid.SampledFrom([]func(*qa.Attempt){func(*qa.Attempt) {}, func(*qa.Attempt) {}, cut, timedOut}).Draw(t, "mishap")(&a)
		return a
	})
	const suspects = 5
	rapid.Check(t, func(t *rapid.T) {
		p := Policy{Retries: rapid.IntRange(0, 3).Draw(t, "retries"), CanIsolate: rapid.Bool().Draw(t, "only")}
		var attempts []qa.Attempt
		for job, again := Next(nil, p); again; job, again = Next(attempts, p) {
			attempts = append(attempts, with(answer.Draw(t, "answer"), func(a *qa.Attempt) { a.Job = job }))
			if len(attempts) > 1+p.Retries*(suspects+1) {
				t.Fatalf("%d jobs with %d retries", len(attempts), p.Retries)
			}
		}
		first, result := attempts[0], Judge(attempts, p)
		counts := qa.Count(first.Report.Tests)
		clean := first.ExitCode == 0 && !first.TimedOut && first.Report.CutShort == "" && counts.Passed > 0 && counts.Failed == 0
		if (result.Verdict == qa.Pass) != clean {
			t.Fatalf("verdict %s, though clean is %v", result.Verdict, clean)
		}
		if slices.Contains([]qa.Verdict{qa.Fail, qa.Flaky}, result.Verdict) != (len(result.Failures) > 0) {
			t.Fatalf("verdict %s with %d failures", result.Verdict, len(result.Failures))
		}
	})
}

func BenchmarkJudgePass(b *testing.B) {
	attempts := []qa.Attempt{{Output: strings.Repeat("a line of output\n", 1000), Evidence: []qa.Evidence{{Name: "log"}}}}
	b.ReportAllocs()
	for b.Loop() {
		Next(attempts, Policy{Retries: 2})
		Judge(attempts, Policy{Retries: 2})
	}
}
