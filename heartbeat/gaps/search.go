package gaps

import (
	"cmp"
	"context"
	"slices"
	"time"

	"qabot/internal/mutate"
	"qabot/templates"
)

// search tries the targets' mutants for as long as there is time.
type search struct {
	suite   *suite
	targets []*target
	// reserve is the most time that is kept back for checking the kills.
	reserve time.Duration

	// cases are the usable ones, the quickest first.
	cases []*testCase
	// setupBuilds says whether a setup fails on a broken file of some kind.
	setupBuilds map[string]bool
	// untestable is set if no case can be used, and finished if the search came to its end.
	untestable, finished bool
}

func (s *search) run(ctx context.Context) error {
	s.setupBuilds = map[string]bool{}
	for _, c := range s.suite.cases {
		s.suite.project.Notices.Progress("baseline", templates.Values{"Case": c.id})
		if err := s.suite.baseline(ctx, c); err != nil {
			return err
		}
		if c.unusable == "" {
			s.cases = append(s.cases, c)
		}
	}
	if s.untestable = len(s.cases) == 0; s.untestable {
		return nil
	}
	slices.SortStableFunc(s.cases, func(a, b *testCase) int { return cmp.Compare(a.whole.latest, b.whole.latest) })

	deadline, _ := ctx.Deadline()
	trying, cancel := context.WithDeadline(ctx, deadline.Add(-min(s.reserve, s.cases[len(s.cases)-1].whole.limit())))
	defer cancel()
	if err := s.tryAll(trying); err != nil && trying.Err() == nil {
		return err
	}
	s.finished = trying.Err() == nil
	if err := s.checkKills(ctx); err != nil {
		return err
	}
	// A test that turned out to be flaky may have hidden a gap.
	for _, l := range s.kills() {
		if l.kill.steadyTests() == nil {
			if err := s.try(ctx, l); err != nil {
				return err
			}
		}
	}
	return s.checkKills(ctx)
}

// tryAll gives each file a few mutants in each round, so that one large file does not take all the time.
func (s *search) tryAll(ctx context.Context) error {
	var unloaded []*target
	for _, t := range s.targets {
		s.suite.project.Notices.Progress("checking_file", templates.Values{"File": t.file.Name})
		if err := s.probe(ctx, t); err != nil {
			return err
		}
		if len(t.jobs) == 0 {
			unloaded = append(unloaded, t)
			continue
		}
		if err := s.findUncovered(ctx, t); err != nil {
			return err
		}
		if _, err := s.trySome(ctx, t); err != nil {
			return err
		}
	}
	if err := s.probeUnloaded(ctx, unloaded); err != nil {
		return err
	}
	for more := true; more; {
		more = false
		for _, t := range s.targets {
			tried, err := s.trySome(ctx, t)
			if err != nil {
				return err
			}
			more = more || tried > 0
		}
	}
	return nil
}

func (s *search) trySome(ctx context.Context, t *target) (tried int, err error) {
	untried := slices.DeleteFunc(slices.Clone(t.lines), func(l *line) bool { return l.outcome != "" })
	tried = min(len(untried), mutate.MaxShown)
	return tried, s.tryTogether(ctx, untried[:tried])
}

// kills lists the lines whose mutants a test failed on.
func (s *search) kills() (lines []*line) {
	for _, t := range s.targets {
		for _, l := range t.lines {
			if l.outcome == mutate.Killed {
				lines = append(lines, l)
			}
		}
	}
	return lines
}
