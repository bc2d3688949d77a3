package history

import (
	"math"
	"slices"

	"qabot/internal/qa"
)

// steadyOdds is how unlikely a flake's streak of failures must be before it counts as a new, steady failure.
const steadyOdds = 0.01

// Flake is how often a flaky test has failed, attempt by attempt.
type Flake struct {
	// Failed of Runs is its rate up to its last pass.
	Failed int `json:"failed"`
	Runs   int `json:"runs"`
	// Streak counts the failures since that pass.
	Streak int      `json:"streak,omitempty"`
	Passed Sighting `json:"passed,omitzero"`
}

// Odds is the chance of the streak and so many more failures in a row, at the recorded rate.
func (f Flake) Odds(more int) float64 {
	rate := 0.5 // the least that a flake has shown: one failure and one pass
	if f.Runs > 0 {
		rate = float64(f.Failed) / float64(f.Runs)
	}
	return math.Pow(rate, float64(f.Streak+more))
}

// Steady reports whether the streak, with so many more failures, is too long to be chance.
func (f Flake) Steady(more int) bool { return f.Odds(more) < steadyOdds }

// passed ends the streak with a pass that followed so many more failures.
func (f Flake) passed(failures int, at Sighting) Flake {
	failures += f.Streak
	return Flake{Failed: f.Failed + failures, Runs: f.Runs + failures + 1, Passed: at}
}

// TurnedSteady reports whether the symptom was flaky and now fails every time.
func (s *Symptom) TurnedSteady() bool { return !s.Flaky && s.Flake.Streak > 0 }

// resumeFlaking returns a flake that had turned steady to what it was. A streak that another revision ended was another fault's.
func (s *Symptom) resumeFlaking(now qa.Revision) {
	if !s.TurnedSteady() {
		return
	}
	if s.Flaky = true; s.Revision != now {
		s.Flake.Streak = 0
	}
}

// KnownFlake finds the standing flake that a failure repeats; nil if there is none.
func (m *Memory) KnownFlake(id qa.CaseID, failure qa.Failure) *Symptom {
	if _, symptom := m.Standing(id, failure); symptom != nil && symptom.Flaky {
		return symptom
	}
	return nil
}

// Standing finds the same failure of the same test among the faults that stand.
func (m *Memory) Standing(id qa.CaseID, failure qa.Failure) (*Fault, *Symptom) {
	signed := func(signature qa.Signature) bool { return slices.Contains(failure.Signatures, signature) }
	for _, fault := range m.Faults {
		for _, symptom := range fault.Symptoms {
			if symptom.Active() && symptom.Case == id && symptom.Test == failure.Test && slices.ContainsFunc(symptom.Signatures, signed) {
				return fault, symptom
			}
		}
	}
	return nil, nil
}

// Undecided reports whether a known flake failed every attempt of a result, and yet too seldom to be called steady.
// It is asked before the result is applied. Another run would tell more.
func (m *Memory) Undecided(result qa.Result) bool {
	return slices.ContainsFunc(result.Failures, func(failure qa.Failure) bool {
		if failure.Flaky || m.Quarantined(result.Case, failure.Test) {
			return false
		}
		known := m.KnownFlake(result.Case, failure)
		return known != nil && !known.Flake.Steady(attemptsOf(result))
	})
}

func attemptsOf(result qa.Result) int { return max(result.Attempts, 1) }
