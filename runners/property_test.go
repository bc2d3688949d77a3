package runners_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"qabot/internal/budget"
	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/testlog"
	"qabot/internal/tooltest"
	"qabot/internal/workspace"
	"qabot/runners"
	"qabot/runners/report"
	"qabot/templates"
)

// health is what a generated test truly is.
type health string

const (
	healthy        health = "healthy"
	broken         health = "broken"
	flaky          health = "flaky"
	needsToBeAlone health = "order-dependent" // fails in its suite, and passes alone
	leaks          health = "leaks"           // passes, and fails the suite's last check
	stopsSuite     health = "stops the suite" // with exit code 0
	skipped        health = "skipped"
	deleted        health = "deleted"
)

func (h health) runs() bool  { return h != skipped && h != deleted }
func (h health) sound() bool { return h == healthy || h == flaky || !h.runs() }

// generatedSuite prints TAP, which is read as a report or as a script's checks.
type generatedSuite struct {
	random *rand.Rand
	tests  []health
	// failFast leaves the later tests out, and the plan does not show it. dropsExitCode is as after "| tee".
	script, failFast, dropsExitCode bool
}

func (s *generatedSuite) Execute(_ context.Context, job qa.Job) (qa.Attempt, error) {
	a := qa.Attempt{Job: job, Duration: time.Millisecond}
	a.Output, a.ExitCode = s.print(job.Only.Name)
	if s.dropsExitCode {
		a.ExitCode = 0
	}
	if s.script {
		var checks report.Checks
		_, _ = checks.Write([]byte(a.Output))
		a.Checks = checks.Report(templates.English())
		return a, nil
	}
	read, err := report.ReadTests("tap", strings.NewReader(a.Output), templates.English())
	a.Report = &read
	return a, err
}

func (s *generatedSuite) print(only string) (output string, exitCode int) {
	var lines []string
	for i, h := range s.tests {
		name := fmt.Sprintf("test_%c", 'a'+i)
		if h == deleted || (only != "" && name != only) || (s.failFast && exitCode != 0) {
			continue
		}
		line := fmt.Sprintf("ok %d - %s", len(lines)+1, name)
		switch {
		case h == stopsSuite:
			return fmt.Sprintf("1..%d\n%s", len(lines)+1, strings.Join(lines, "")), exitCode
		case h == skipped:
			line += " # SKIP"
		case h == broken, h == needsToBeAlone && only == "", h == flaky && s.random.IntN(3) == 0:
			line, exitCode = "not "+line+"\n# the total is wrong", 1
		}
		lines = append(lines, line+"\n")
	}
	if slices.Contains(s.tests, leaks) && only == "" && !s.dropsExitCode {
		exitCode = 1
	}
	return fmt.Sprintf("1..%d\n%s", len(lines), strings.Join(lines, "")), exitCode
}

// Each generated project changes one test in each commit, and has a heartbeat after each.
func TestNoGreenWhileATestStandsBrokenOrUnrun(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	const projects, commits = 200, 10
	seen := map[string]int{}
	for seed := range uint64(projects) {
		random := rand.New(rand.NewPCG(seed, 1))
		coin := func() bool { return random.IntN(2) == 0 }
		suite := &generatedSuite{random: random, tests: slices.Repeat([]health{healthy}, 5), script: coin(), failFast: coin(), dropsExitCode: coin()}
		kinds := []health{healthy, healthy, healthy, flaky, flaky, broken, needsToBeAlone, stopsSuite, skipped, deleted}
		if !suite.dropsExitCode {
			kinds = append(kinds, leaks)
		}
		runner := fmt.Sprintf("run: x, retries: %d", random.IntN(4))
		if coin() {
			runner += ", only: x"
		}
		registry, err := workspace.ParseRegistry([]byte("runners: {r: {" + runner + "}}\ndefault: r"))
		if err != nil {
			t.Fatal(err)
		}
		memory, _ := history.Decode(nil)
		memory.Tracker = 1 // where only a person's closing accepts a dropped test
		log := testlog.New()
		cases := []qa.Case{{ID: "TC-1", Status: qa.Active}}

		// unmended marks the tests that were last seen failing for good.
		unmended, everFlaky, story := make([]bool, len(suite.tests)), make([]bool, len(suite.tests)), ""
		for commit := range commits {
			// The first test stays healthy. Half of the commits deal with a bad test, by a fix or by hiding it.
			changed, to := 1+random.IntN(len(suite.tests)-1), kinds[random.IntN(len(kinds))]
			if bad := slices.IndexFunc(suite.tests, func(h health) bool { return !h.sound() }); bad >= 0 && coin() {
				changed, to = bad, []health{healthy, healthy, skipped, deleted}[random.IntN(4)]
			}
			if commit == 0 { // a script's check is known by its name only once it has passed
				to = healthy
			}
			suite.tests[changed], everFlaky[changed] = to, everFlaky[changed] || to == flaky

			run := history.Run{ID: qa.RunID(fmt.Sprint("run", commit)), Commit: qa.Commit(fmt.Sprint(commit))}
			results, err := runners.Run(t.Context(), suite, runners.Batch{
				Cases: cases, Registry: registry, Commit: run.Commit, Undecided: memory.Undecided, Budget: budget.New(time.Hour),
			})
			if err != nil {
				t.Fatal(err)
			}
			memory.Apply(run, history.News{Inventory: cases, Results: results, RunnerOf: func(qa.CaseID) string { return "r" }, HasPassed: log.HasPassed})
			if _, err := log.Append(testlog.Run{ID: run.ID}, results); err != nil {
				t.Fatal(err)
			}

			result, hidden := results[0], false
			verdicts := qa.Verdicts(result.Tests)
			for i, h := range suite.tests {
				if verdict := verdicts[qa.TestID{Name: fmt.Sprintf("test_%c", 'a'+i)}]; verdict.Executed() {
					unmended[i] = verdict == qa.Fail && !everFlaky[i] // a known flake that is dropped turns nothing red
				}
				hidden = hidden || (unmended[i] && !h.runs())
			}
			story += fmt.Sprintf("\n%q: %s %s", suite.tests, result.Verdict, result.Summary)
			green := (result.Verdict == qa.Pass || result.Verdict == qa.Flaky) && len(memory.Unproven()) == 0
			sound := !slices.ContainsFunc(suite.tests, func(h health) bool { return !h.sound() })
			switch {
			case green && (!sound || hidden):
				t.Fatalf("seed %d is falsely green, with %+v and %s:%s", seed, suite, runner, story)
			case sound && !slices.Contains(suite.tests, flaky) && result.Verdict != qa.Pass:
				t.Fatalf("seed %d is falsely red, with %+v and %s:%s", seed, suite, runner, story)
			case sound && hidden:
				seen["hidden"]++
			case green:
				seen["green"]++
			}
			seen[string(result.Verdict)]++
		}
	}
	for _, kind := range []string{"green", "hidden", "pass", "flaky", "fail", "blocked"} {
		if seen[kind] < 20 {
			t.Errorf("only %d heartbeats were %s, so the test proves little", seen[kind], kind)
		}
	}
	t.Log(seen)
}
