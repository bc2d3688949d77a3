package gaps

import (
	"context"
	"slices"
	"time"

	"qabot/internal/mutate"
	"qabot/internal/qa"
)

// firstRun is a mutant's first run, made before it is known whether its failures can be repeated with those of others.
type firstRun struct {
	job     *job
	version *version
	observation
	passes map[qa.TestID]bool
	// doubtful is set if a test that failed here passed in the shared run. This run then counts towards no kill.
	doubtful bool
}

// tryTogether tries some lines of one file. A kill needs a second failure, and mutants that fail different tests get theirs in one run.
func (s *search) tryTogether(ctx context.Context, lines []*line) error {
	var waiting []*line
	for i, l := range lines {
		if len(waiting) > 0 || i < len(lines)-1 {
			if err := s.runFirst(ctx, l); err != nil {
				return err
			}
		}
		if group := append(slices.Clip(waiting), l); l.first != nil && distinct(group) {
			waiting = group
		} else if err := s.try(ctx, l); err != nil {
			return err
		}
	}
	if len(waiting) > 1 {
		if err := s.confirmTogether(ctx, waiting); err != nil {
			return err
		}
	}
	for _, l := range waiting {
		if l.outcome != "" {
			l.first = nil
		} else if err := s.try(ctx, l); err != nil {
			return err
		}
	}
	return nil
}

// runFirst runs the file's first job on a line's mutant, unless one test by itself is the quicker way to a kill.
func (s *search) runFirst(ctx context.Context, l *line) error {
	started := time.Now()
	defer func() { l.took += time.Since(started) }()
	j, err := s.suite.soundOrWhole(ctx, l.target.jobs[0])
	if likely, _ := likelyKiller(l); err != nil || likely != nil || j.startsQuickly() {
		return err
	}
	first := &firstRun{job: j, version: l.version(), passes: map[qa.TestID]bool{}}
	if first.observation, err = s.runInTime(ctx, j, first.version); err != nil {
		return err
	}
	for _, test := range first.passed {
		first.passes[test] = true
	}
	l.first = first
	return nil
}

// distinct reports whether some mutants fit in one file, and each has failed a test that passed on all the others.
func distinct(group []*line) bool {
	_, fit := combine(group)
	return fit && !slices.ContainsFunc(group, func(l *line) bool {
		return l.first.outcome != mutate.Killed || len(l.first.passed) == 0 || len(ownFailures(l, group)) == 0
	})
}

// ownFailures are the steady tests that failed on a line's mutant, and passed on each other one of a group.
func ownFailures(l *line, group []*line) []qa.TestID {
	return slices.DeleteFunc(slices.Clone(l.first.failed), func(test qa.TestID) bool {
		return l.first.job.flaky[test] || slices.ContainsFunc(group, func(other *line) bool { return other != l && !other.first.passes[test] })
	})
}

func combine(group []*line) (source []byte, fit bool) {
	var mutants []mutate.Mutant
	for _, l := range group {
		mutants = append(mutants, l.mutant())
	}
	return mutate.ApplyAll(group[0].target.file.Source, mutants)
}

// confirmTogether runs the tests once on all of a group's mutants. A mutant is killed if one of its own failures comes again.
func (s *search) confirmTogether(ctx context.Context, group []*line) error {
	t, j, started := group[0].target, group[0].first.job, time.Now()
	source, _ := combine(group) // they are distinct
	o, err := s.suite.run(ctx, j, t.version(source, t.rebuild))
	if err != nil {
		return err
	}
	// A failure that none of them causes alone shows that they act on each other.
	interact := slices.ContainsFunc(o.failed, func(test qa.TestID) bool {
		return !slices.ContainsFunc(group, func(l *line) bool { return !l.first.passes[test] })
	})
	for _, l := range group {
		l.took += time.Since(started) / time.Duration(len(group))
		own := ownFailures(l, group)
		l.first.doubtful = slices.ContainsFunc(own, func(test qa.TestID) bool { return slices.Contains(o.passed, test) })
		again := slices.DeleteFunc(own, func(test qa.TestID) bool { return !slices.Contains(o.failed, test) })
		if o.outcome == mutate.Killed && !interact && len(again) > 0 {
			l.outcome, l.kill = mutate.Killed, newKill(j, again...)
		}
	}
	return nil
}
