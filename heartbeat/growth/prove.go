package growth

import (
	"context"
	"errors"
	"slices"
	"time"

	"qabot/heartbeat/project"
	"qabot/heartbeat/state"
	"qabot/heartbeat/trial"
	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/retro"
	"qabot/templates"
)

// One proof may take proofTimeout, and none starts unasked after lastProofStart, so that all fit in the lease.
const proofTimeout, lastProofStart = 10 * time.Minute, state.LeaseLength - proofTimeout

// prover shows that a new case fails with its fault, and passes without.
type prover struct {
	project *project.Project
	branch  *proposalBranch
	began   time.Time
}

func (pr prover) outOfTime() bool { return time.Since(pr.began) > lastProofStart }

// prove runs a new case on a commit with the fault, and on one without if that is known.
// With no fault, the commit under test is taken to be the bad one.
func (pr prover) prove(ctx context.Context, p *history.Proposal, t trial.Trial, fault *history.Fault) error {
	bad, good := pr.project.Tree.Head, qa.Commit("")
	var signatures []qa.Signature
	if fault != nil {
		bad, good = retro.Ends(fault)
	}
	if p.Trigger == history.BelowP0 {
		signatures = fault.Lead().Signatures
	}
	pr.project.Notices.Progress("proving", templates.Values{"Case": p.Case})
	return pr.withTimeout(ctx, func(ctx context.Context) error {
		err := pr.demand(ctx, bad, t, func(result qa.Result) retro.Flaw {
			if len(result.Failures) > 0 {
				p.Message = result.Failures[0].Message
			}
			return retro.Red(result, signatures)
		})
		if err == nil && p.Code.Path != "" {
			err = pr.demandFaultStillShows(ctx, bad, t, fault)
		}
		if p.Proof.Bad = bad; err != nil || good == "" {
			return err
		}
		err = pr.demand(ctx, good, t, retro.Green)
		if objection, unproven := errors.AsType[*retro.Objection](err); unproven && objection.Flaw == retro.DoesNotRun {
			return nil // it needs newer code than that, so the fix must complete the proof
		}
		p.Proof.Good = good
		return err
	})
}

func (pr prover) withTimeout(ctx context.Context, proof func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, proofTimeout)
	defer cancel()
	err := proof(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return &retro.Objection{Flaw: retro.TooSlow, Commit: pr.project.Tree.Head}
	}
	return err
}

// demand runs a trial on a commit ProofRuns times, and objects to the first result with a flaw.
func (pr prover) demand(ctx context.Context, commit qa.Commit, t trial.Trial, judge func(qa.Result) retro.Flaw) error {
	objection, runs := retro.Objection{Commit: commit}, 0
	err := t.Repeat(ctx, pr.project, commit, func(result qa.Result) bool {
		objection.Flaw, objection.Detail = judge(result), result.Summary
		runs++
		return objection.Flaw == "" && runs < history.ProofRuns
	})
	if err == nil && objection.Flaw != "" {
		return &objection
	}
	return err
}

// demandFaultStillShows runs the case that found the fault, with the new test file beside its own.
func (pr prover) demandFaultStillShows(ctx context.Context, bad qa.Commit, t trial.Trial, fault *history.Fault) error {
	t.Case = fault.Lead().Case
	result, err := t.Once(ctx, pr.project, bad)
	if err == nil && !slices.ContainsFunc(result.Failures, fault.Lead().Matches) {
		return &retro.Objection{Flaw: retro.HidesFault, Commit: bad, Detail: result.Summary}
	}
	return err
}

// completeProofs tries the commit under test as the good one of each case that lacks one.
func (pr prover) completeProofs(ctx context.Context, growth *history.Growth, memory *history.Memory) error {
	var troubles []error
	for _, p := range growth.Proposals {
		if mayBeFixed(p, memory, pr.project.Tree.Head) && !pr.outOfTime() {
			troubles = append(troubles, pr.completeProof(ctx, p))
		}
	}
	return errors.Join(troubles...)
}

// mayBeFixed reports whether a half proven case has a chance to pass on head.
func mayBeFixed(p *history.Proposal, memory *history.Memory, head qa.Commit) bool {
	if !p.Proof.Half() || p.Proof.Tried == head {
		return false
	}
	switch fault := memory.Fault(p.Fault); {
	case p.State == history.Merged:
		past := memory.Cases[p.Case]
		return past.Verdict() == qa.Pass && memory.RunAt(past.Ran).Commit == head
	case p.State != history.Proposed:
		return false
	case fault != nil:
		return !fault.Active()
	}
	return p.Proof.Bad != head
}

func (pr prover) completeProof(ctx context.Context, p *history.Proposal) (err error) {
	t := trial.Trial{Case: p.Case}
	if p.State == history.Proposed {
		if t, err = pr.branch.trialOf(ctx, p); errors.Is(err, errCodeGone) {
			return nil // updating the branch withdraws it
		} else if err != nil {
			return err
		}
	}
	head := pr.project.Tree.Head
	err = pr.withTimeout(ctx, func(ctx context.Context) error { return pr.demand(ctx, head, t, retro.Green) })
	if _, unproven := errors.AsType[*retro.Objection](err); unproven {
		p.Proof.Tried = head
		return nil
	}
	if err == nil {
		p.Proof.Good, p.Proof.Tried = head, ""
	}
	return err
}
