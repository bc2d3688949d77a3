package retro

import (
	"slices"

	"qabot/internal/history"
	"qabot/internal/qa"
)

// Objection is why a new case is not proven.
type Objection struct {
	Flaw   Flaw
	Commit qa.Commit
	Detail string // what the run said
}

func (o *Objection) Error() string {
	return string(o.Flaw) + " at " + o.Commit.Short() + ": " + o.Detail
}

// Flaw sorts objections.
type Flaw string

// The flaws.
const (
	PassesOnBad  Flaw = "passes_on_bad"
	FailsOnGood  Flaw = "fails_on_good"
	DoesNotRun   Flaw = "does_not_run" // it is absent, blocked, skipped or malformed, or does not build
	OtherFailure Flaw = "other_failure"
	HidesFault   Flaw = "hides_fault" // from the case that found it
	TooSlow      Flaw = "too_slow"
)

// runs reports whether the result speaks of the product.
func runs(result qa.Result) bool {
	return result.Verdict.Executed() && !slices.ContainsFunc(result.Failures, func(f qa.Failure) bool {
		return f.Unbuilt || f.Class == qa.ClassTest || (f.Test.Name == "" && f.Test.Suite != "")
	})
}

// Red says what keeps a result on the bad commit from counting, or "". Given
// signatures, the failure must have one of them.
func Red(result qa.Result, signatures []qa.Signature) Flaw {
	same := func(f qa.Failure) bool { return qa.SameFault(f.Signatures, signatures) }
	switch {
	case !runs(result):
		return DoesNotRun
	case result.Verdict != qa.Fail:
		return PassesOnBad
	case len(signatures) > 0 && !slices.ContainsFunc(result.Failures, same):
		return OtherFailure
	}
	return ""
}

// Green says what keeps a result on a good commit from counting, or "".
func Green(result qa.Result) Flaw {
	switch {
	case !runs(result):
		return DoesNotRun
	case result.Verdict != qa.Pass:
		return FailsOnGood
	}
	return ""
}

// Ends names a commit that has the fault and one that has not. The second is
// empty where none is known, or where git cannot bring back what passed.
func Ends(fault *history.Fault) (bad, good qa.Commit) {
	bad, passed := fault.Last.Commit, fault.LastPass
	switch {
	case !fault.Active() && !fault.Retired():
		passed = fault.Ended
	case fault.Culprit != nil && fault.Culprit.Why == history.OutsideGit:
		return bad, ""
	}
	if passed.Commit == bad || passed.Subject != fault.Last.Subject {
		return bad, ""
	}
	return bad, passed.Commit
}
