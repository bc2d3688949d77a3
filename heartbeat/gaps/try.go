package gaps

import (
	"context"
	"slices"
	"time"

	"qabot/internal/mutate"
	"qabot/internal/qa"
)

// A test is believed once it has passed this often, and never both failed and passed on the same code.
// When time runs out, fewer passes will do.
const wantedPasses, neededPasses = 4, 2

// line is a line's mutant, and what came of it.
type line struct {
	target *target
	// choices has the mutant first, and then those that take its place if it does not build.
	choices []mutate.Mutant
	// outcome is empty until it has been tried.
	outcome mutate.Outcome
	kill    kill
	took    time.Duration
	// first is a run of the mutant that try has yet to use, or nil.
	first *firstRun
}

func (l *line) mutant() mutate.Mutant { return l.choices[0] }

// version is the code with the line's mutant.
func (l *line) version() *version {
	if l.first != nil {
		return l.first.version
	}
	mutated, _ := l.mutant().Apply(l.target.file.Source) // it was made from this source
	return l.target.version(mutated, l.target.rebuild)
}

// settled is the outcome, in which a kill counts only if its test can be believed.
func (l *line) settled() mutate.Outcome {
	if l.outcome == mutate.Killed && l.kill.passes() < neededPasses {
		return mutate.Unclear
	}
	return l.outcome
}

// kill is the tests that failed twice on a mutant.
type kill struct {
	job   *job
	tests []qa.TestID
	// earlier is how often each had passed by then.
	earlier map[qa.TestID]int
}

func newKill(j *job, tests ...qa.TestID) kill {
	k := kill{job: j, tests: tests, earlier: map[qa.TestID]int{}}
	for _, test := range tests {
		k.earlier[test] = j.passesOf(test)
	}
	return k
}

func (k kill) steadyTests() (steady []qa.TestID) {
	for _, test := range k.tests {
		if !k.job.flaky[test] {
			steady = append(steady, test)
		}
	}
	return steady
}

// passes is how often the best of its steady tests has passed. One that has not passed since may be broken for good, and does not count.
func (k kill) passes() (most int) {
	for _, test := range k.steadyTests() {
		if passes := k.job.passesOf(test); passes > k.earlier[test] {
			most = max(most, passes)
		}
	}
	return most
}

// try finds out what the tests make of a line's mutant.
func (s *search) try(ctx context.Context, l *line) error {
	const maxChoices = 3
	started := time.Now()
	for n := 1; ; n++ {
		outcome, k, err := s.test(ctx, l, l.version())
		if l.first = nil; err != nil {
			return err
		}
		if outcome != mutate.Unbuilt || n == maxChoices || len(l.choices) == 1 {
			l.outcome, l.kill, l.took = outcome, k, l.took+time.Since(started)
			return nil
		}
		l.choices = l.choices[1:]
	}
}

// test runs the jobs that load a file until one kills its mutant. The mutant survives only if each of them passes.
func (s *search) test(ctx context.Context, l *line, v *version) (mutate.Outcome, kill, error) {
	if likely, parent := likelyKiller(l); likely != nil && l.first == nil {
		if outcome, k, err := s.runSteadily(ctx, likely, v, nil); err != nil || outcome == mutate.Killed || outcome == mutate.Unbuilt {
			return outcome, newKill(parent, k.tests...), err
		}
	}
	result := mutate.Missed
	for _, j := range l.target.jobs {
		j, err := s.suite.soundOrWhole(ctx, j)
		if err != nil {
			return "", kill{}, err
		}
		switch outcome, k, err := s.runSteadily(ctx, j, v, l.first); {
		case err != nil || outcome == mutate.Killed || outcome == mutate.Unbuilt || outcome == mutate.TimedOut:
			return outcome, k, err
		case outcome != mutate.Missed:
			result = outcome
		}
	}
	return result, kill{}, nil
}

// likelyKiller is the test that killed the nearest mutant, if it is much quicker than the job that it is part of.
func likelyKiller(l *line) (test, parent *job) {
	const near, quicker = 30, 3
	nearest := near
	for _, other := range l.target.lines {
		distance := max(other.mutant().Line-l.mutant().Line, l.mutant().Line-other.mutant().Line)
		if other.outcome != mutate.Killed || distance >= nearest {
			continue
		}
		j := other.kill.job
		if alone := j.oneOf(other.kill.tests); alone != nil && alone.sound && quicker*j.alone < j.recent {
			test, parent, nearest = alone, j, distance
		}
	}
	return test, parent
}

// oneOf is a job that runs one of some failed tests alone, or nil if that saves no time. One that is known to pass alone comes first.
func (j *job) oneOf(tests []qa.TestID) (alone *job) {
	if !j.worthNarrowing() {
		return nil
	}
	for _, test := range tests {
		switch part := j.part(test); {
		case test.Name == "" || j.flaky[test]:
		case part.sound:
			return part
		case !part.checked && alone == nil:
			alone = part
		}
	}
	return alone
}

// runSteadily runs a job on a mutant until the outcome is no matter of chance. first, which may be nil, counts if it is of this job.
func (s *search) runSteadily(ctx context.Context, j *job, v *version, first *firstRun) (mutate.Outcome, kill, error) {
	const maxReruns = 4
	o, err := s.reuseOrRun(ctx, j, v, first)
	if err != nil || o.outcome != mutate.Killed {
		return o.outcome, kill{}, err
	}
	suspects := o.failed
	if k, confirmed, err := s.confirmAlone(ctx, j, suspects, v); err != nil || confirmed {
		return mutate.Killed, k, err
	}
	for range maxReruns {
		if o, err = s.suite.run(ctx, j, v); err != nil || o.outcome != mutate.Killed && o.outcome != mutate.Missed {
			return o.outcome, kill{}, err
		}
		if k := newKill(j, j.failedAgain(suspects, o)...); o.outcome == mutate.Missed || len(k.steadyTests()) > 0 {
			return o.outcome, k, nil
		}
		suspects = o.failed
	}
	return mutate.Unclear, kill{}, nil
}

// reuseOrRun gives a mutant's first run of a job.
func (s *search) reuseOrRun(ctx context.Context, j *job, v *version, first *firstRun) (observation, error) {
	if first == nil || first.job != j {
		return s.runInTime(ctx, j, v)
	}
	if !first.doubtful {
		return first.observation, nil
	}
	o, err := s.runInTime(ctx, j, v)
	j.failedAgain(first.failed, o)
	return o, err
}

// failedAgain lists those of some failed tests that another run on the same code fails too. Those that pass in it are flaky.
func (j *job) failedAgain(failed []qa.TestID, o observation) (again []qa.TestID) {
	for _, test := range failed {
		if slices.Contains(o.failed, test) {
			again = append(again, test)
		} else if o.outcome == mutate.Missed || slices.Contains(o.passed, test) {
			j.flaky[test] = true
		}
	}
	return again
}

// confirmAlone runs just one of the tests that failed on a mutant again. Its failure counts only if it passes alone with no mutant.
func (s *search) confirmAlone(ctx context.Context, j *job, failed []qa.TestID, v *version) (k kill, confirmed bool, err error) {
	alone := j.oneOf(failed)
	if alone == nil {
		return k, false, nil
	}
	if o, err := s.suite.run(ctx, alone, v); err != nil || o.outcome != mutate.Killed || !slices.Contains(o.failed, alone.only) {
		return k, false, err
	}
	k = newKill(j, alone.only)
	sound, err := s.suite.soundOrWhole(ctx, alone)
	return k, sound == alone, err
}

// runInTime gives a mutant that timed out another run if the machine has become slow.
func (s *search) runInTime(ctx context.Context, j *job, v *version) (observation, error) {
	o, err := s.suite.run(ctx, j, v)
	if err != nil || o.outcome != mutate.TimedOut {
		return o, err
	}
	usual := j.whole.latest
	if _, err := s.suite.run(ctx, j.whole, original); err != nil || j.whole.latest < 2*usual {
		return o, err
	}
	return s.suite.run(ctx, j, v)
}

// checkKills runs the tests that killed mutants with no mutant, until each can be believed. Most have passed often enough on
// the other mutants. One that fails now is flaky, or the machine has changed.
func (s *search) checkKills(ctx context.Context) error {
	for {
		kills := s.kills()
		due := slices.DeleteFunc(slices.Clone(kills), func(l *line) bool { return l.kill.steadyTests() == nil || l.kill.passes() >= wantedPasses })
		if len(due) == 0 {
			return nil
		}
		first := slices.MinFunc(due, func(a, b *line) int { return a.kill.passes() - b.kill.passes() })
		parent, started := first.kill.job, time.Now()
		j := parent.oneOf(first.kill.tests)
		if j == nil || !j.sound || time.Duration(len(due))*j.alone > parent.recent {
			j = parent
		}
		o, err := s.suite.run(ctx, j, original)
		if first.took += time.Since(started); err != nil {
			return err
		}
		if o.outcome == mutate.Missed {
			continue
		}
		for _, l := range kills {
			for _, test := range l.kill.tests {
				ran := l.kill.job == parent && (j == parent || test == j.only)
				if ran && (o.outcome != mutate.Killed || !slices.Contains(o.passed, test)) {
					j.flaky[test] = true
				}
			}
		}
		s.suite.close() // a mutant may have left something behind
	}
}
