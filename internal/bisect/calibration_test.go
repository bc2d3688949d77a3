package bisect

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"

	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/tooltest"
)

var searches = flag.Int("searches", 40, "searches for each row of the calibration")

// conclude runs a search to its end. A commit's run has the verdict that try gives it.
func conclude(q question, try func(commit, run int) qa.Verdict) (answer step, runs int) {
	var trials []history.Trial
	for answer = q.decide(nil); answer.try != ""; answer = q.decide(trials) {
		trials = append(trials, history.Trial{Commit: answer.try, Verdict: try(number(answer.try), len(trials))})
	}
	return answer, len(trials)
}

func failsIf(failed bool) qa.Verdict {
	if failed {
		return qa.Fail
	}
	return qa.Pass
}

// score is how a number of searches went.
type score struct {
	named, right int
	runs         []int
}

func (s *score) add(answer step, runs, planted int) {
	if s.runs = append(s.runs, runs); len(answer.suspects) == 1 {
		if s.named++; answer.suspects[0] == id(planted) {
			s.right++
		}
	}
}

func (s *score) median() int { return slices.Sorted(slices.Values(s.runs))[len(s.runs)/2] }

// slack allows for chance in a quick run. The manual's full run must meet the targets as they stand.
func slack(allowance float64) float64 {
	if *searches >= 1000 {
		return 0
	}
	return allowance
}

func percent(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }

// The manual's figures are those of `go test -v -run Calibration ./internal/bisect -searches 1000 -histories 1000`.
func TestCalibrationOfCulprits(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	random, g := rand.New(rand.NewPCG(17, 1)), line(200).graph()
	var pooled score
	for rate := 100; rate >= 30; rate -= 10 {
		var row score
		for range *searches {
			planted := 1 + random.IntN(200)
			// The heartbeat takes a fault for flaky unless all three of its attempts failed.
			flaky := random.IntN(100) >= rate
			flaky = flaky || random.IntN(100) >= rate
			answer, runs := conclude(ask(g, flaky, nil), func(commit, _ int) qa.Verdict {
				return failsIf(commit >= planted && random.IntN(100) < rate)
			})
			row.add(answer, runs, planted)
			pooled.add(answer, runs, planted)
		}
		t.Logf("shows in %3d%%: named %.1f%%, right %.1f%%, median runs %d", rate, percent(row.named, *searches), percent(row.right, row.named), row.median())
		if most := map[int]float64{100: 16, 50: 45 + slack(10)}[rate]; most != 0 && float64(row.median()) > most {
			t.Errorf("a fault that shows in %d%% of runs takes %d runs, want at most %v", rate, row.median(), most)
		}
	}
	named, right := percent(pooled.named, len(pooled.runs)), percent(pooled.right, pooled.named)
	if t.Logf("pooled: named %.1f%%, right %.2f%%", named, right); named < 95 || right < 99-slack(1) {
		t.Error("want 95% named, and 99% of those right")
	}
}

// A guess from the changed files must save runs when it is right, and blame nobody when it is wrong.
func TestCalibrationOfGuesses(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	random, g := rand.New(rand.NewPCG(17, 3)), line(200).graph()
	for _, c := range []struct {
		name     string
		guess    func(planted int) int
		mostRuns int
	}{
		{"the culprit", func(planted int) int { return planted }, 10},
		{"any commit", func(int) int { return 1 + random.IntN(200) }, 18},
		{"the commit after the culprit", func(planted int) int { return planted + 1 }, 18},
	} {
		var steady, pooled score
		for range *searches {
			planted, rate := 1+random.IntN(199), 30+10*random.IntN(8)
			hints := []qa.Commit{id(c.guess(planted))}
			answer, runs := conclude(ask(g, false, hints), func(commit, _ int) qa.Verdict { return failsIf(commit >= planted) })
			steady.add(answer, runs, planted)
			flaky := random.IntN(100) >= rate
			if flaky = flaky || random.IntN(100) >= rate; flaky {
				hints = nil
			}
			answer, runs = conclude(ask(g, flaky, hints), func(commit, _ int) qa.Verdict {
				return failsIf(commit >= planted && random.IntN(100) < rate)
			})
			pooled.add(answer, runs, planted)
		}
		right := percent(pooled.right, pooled.named)
		t.Logf("the guess is %s: a steady fault takes %d runs; at 30%% to 100%%, right %.1f%%", c.name, steady.median(), right)
		if steady.right != *searches || steady.median() > c.mostRuns || right < 98-slack(4) {
			t.Errorf("%s: want each steady fault found in a median of %d runs, and 98%% of all right", c.name, c.mostRuns)
		}
	}
}

func TestCalibrationWithNoCulprit(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	random := rand.New(rand.NewPCG(17, 2))
	// Each makes a rig, which says whether a run fails, whatever the commit.
	for _, c := range []struct {
		name string
		rig  func() func(run int) bool
	}{
		{"a flake of 10% to 90%", func() func(int) bool {
			rate := 0.1 + 0.8*random.Float64()
			return func(int) bool { return random.Float64() < rate }
		}},
		{"an outage that ends", func() func(int) bool {
			end := 1 + random.IntN(20)
			return func(run int) bool { return run < end }
		}},
		{"an outage that comes and goes", func() func(int) bool {
			down := true
			return func(int) bool {
				down = down != (random.IntN(5) == 0)
				return down
			}
		}},
		{"a rig that fails in a cycle", func() func(int) bool {
			period := 2 + random.IntN(5)
			down, phase := 1+random.IntN(period-1), random.IntN(period)
			return func(run int) bool { return (run+phase)%period < down }
		}},
	} {
		for _, commits := range []int{200, 5} {
			g := line(commits).graph()
			var row score
			for range *searches {
				fails := c.rig()
				flaky, hints := random.IntN(2) == 0, []qa.Commit{id(1 + random.IntN(commits))}
				if flaky || random.IntN(2) == 0 {
					hints = nil
				}
				answer, runs := conclude(ask(g, flaky, hints), func(_, run int) qa.Verdict { return failsIf(fails(run)) })
				row.add(answer, runs, -1)
			}
			blamed := percent(row.named, *searches)
			if t.Logf("%s, %d commits: blamed %.2f%%, median runs %d", c.name, commits, blamed, row.median()); blamed >= 1+slack(2) {
				t.Error("want under 1%")
			}
		}
	}
}
