// Package growth turns failures into changes to the suite.
//
// Reflect gives each new fault its retrospective. Grow turns retrospectives, bug
// reports and maintainers' scripts into proposals, proves those that run, and
// keeps the one pull request that holds them. Package retro makes the decisions.
package growth

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"qabot/heartbeat/project"
	"qabot/heartbeat/state"
	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/retro"
	"qabot/templates"
)

// Result is what Grow did.
type Result struct {
	// Changed is set when the memory changed, so that the status page is out of date.
	Changed bool
	// Proposed counts the changes that await review, in PullRequest or else in the file Patch.
	Proposed           int
	PullRequest, Patch string
	// Scripts says what came of the scripts, in their order. It is shorter if not all were reached.
	Scripts []ScriptResult
}

// Grow brings the proposals up to date. Whatever goes wrong in it is a note, and the next run tries again.
func Grow(ctx context.Context, p *project.Project, s *state.Session, scripts []Script) (Result, error) {
	before := s.Memory().Growth
	growth := before.Clone()
	branch := &proposalBranch{project: p, growth: &growth, memory: s.Memory(), code: map[history.ProposalKey][]byte{}}
	g := &grower{
		project: p, session: s, threads: s.Snapshot().Threads, growth: &growth, branch: branch,
		prover: prover{project: p, branch: branch, began: time.Now()},
	}
	if err := g.run(ctx, scripts); ctx.Err() != nil {
		return Result{}, ctx.Err()
	} else if err != nil {
		p.Notices.Note("proposals_wait", templates.Values{"Err": err})
	}
	if !reflect.DeepEqual(growth, before) {
		s.Edit(func(m *history.Memory) { m.Growth = growth.Clone() })
		g.result.Changed = true
	}
	g.result.Proposed = len(growth.In(history.Proposed))
	if growth.Pull != 0 && p.Gitea != nil {
		g.result.PullRequest = p.Text.PullURL(growth.Pull)
	}
	if growth.Patch != "" {
		g.result.Patch = state.PatchFile
	}
	return g.result, nil
}

// grower makes the proposals, in a copy of the memory's Growth.
type grower struct {
	project *project.Project
	session *state.Session
	threads map[qa.IssueNumber]qa.Thread
	growth  *history.Growth
	branch  *proposalBranch
	prover  prover
	result  Result
}

func (g *grower) run(ctx context.Context, scripts []Script) error {
	faults, bugs := g.dueFaults(), g.dueBugs()
	waiting := len(g.growth.In(history.Proposed)) > 0 || g.growth.Pull != 0 || g.growth.Patch != ""
	if !waiting && len(faults)+len(bugs)+len(scripts) == 0 {
		return g.prover.completeProofs(ctx, g.growth, g.session.Memory())
	}
	if err := g.branch.review(ctx); err != nil {
		return err
	}
	known := len(g.growth.Proposals)
	trouble := g.propose(ctx, scripts, faults)
	trouble = errors.Join(trouble, g.prover.completeProofs(ctx, g.growth, g.session.Memory()))
	g.askAgent(ctx, faults)
	// Again, because proofs take time, and people may have merged or closed meanwhile.
	if len(g.growth.Proposals) != known || time.Since(g.prover.began) > time.Minute {
		if err := g.branch.review(ctx); err != nil {
			return errors.Join(trouble, err)
		}
	}
	return errors.Join(trouble, g.branch.update(ctx))
}

// propose makes the new proposals. Trouble with one does not keep back the others.
func (g *grower) propose(ctx context.Context, scripts []Script, faults []*history.Fault) error {
	var troubles []error
	for _, script := range scripts {
		key, err := g.addScript(ctx, script)
		g.result.Scripts = append(g.result.Scripts, ScriptResult{key, err})
	}
	for _, fault := range faults {
		if g.hasRoom() {
			troubles = append(troubles, g.learnFrom(ctx, fault))
		}
	}
	for _, thread := range g.dueBugs() {
		if g.hasRoom() {
			troubles = append(troubles, g.draftFor(ctx, thread))
		}
	}
	return errors.Join(troubles...)
}

func (g *grower) hasRoom() bool { return len(g.growth.In(history.Proposed)) < retro.MaxOpen }

// dueFaults lists those whose retrospective has not been acted on, and that people have been told of.
func (g *grower) dueFaults() []*history.Fault {
	memory := g.session.Memory()
	return slices.DeleteFunc(slices.Clone(memory.Faults), func(f *history.Fault) bool {
		return f.Retrospective == nil || f.Retrospective.Done || f.Doubt != "" || memory.Muted(f) || f.Retired() ||
			(g.project.Gitea != nil && f.Issue == 0) || retro.Dismissed(g.threads[f.Issue]) ||
			slices.ContainsFunc(memory.Held, func(hold history.Hold) bool { return hold.Fault == f.Key }) || g.project.RowOf(f).ID == ""
	})
}

// dueBugs lists the bug issues that need a draft, and withdraws the drafts that are no longer needed.
func (g *grower) dueBugs() []qa.Thread {
	if g.project.Gitea == nil {
		return nil
	}
	space := g.project.Workspace
	covered := retro.Covered(g.session.Memory(), *g.growth, space.Cases)
	for _, p := range g.growth.In(history.Proposed) {
		_, unlisted := space.Find(string(p.Case))
		thread, exists := g.threads[p.Issue]
		if p.Trigger == history.BugReport && unlisted != nil && (!exists || covered[p.Issue] || retro.Dismissed(thread)) {
			g.growth.Withdraw(p)
		}
	}
	return retro.Bugs(g.growth, g.threads, covered)
}

// learnFrom acts on a fault's retrospective. A case that cannot be proven gives way to the next decision.
func (g *grower) learnFrom(ctx context.Context, fault *history.Fault) error {
	text := g.project.Text
	facts := retroFacts(g.project, g.session.Memory(), g.threads, fault)
	facts.Growth = *g.growth // the proposals as they are before this one
	for p := retro.Propose(text, facts); p != nil; p = retro.Propose(text, facts) {
		if p.Trigger == history.BelowP0 && g.prover.outOfTime() {
			return nil
		}
		err := g.admit(ctx, p, fault)
		if objection, unproven := errors.AsType[*retro.Objection](err); unproven {
			facts.Objection = objection
			continue
		}
		if unfit, refused := errors.AsType[*qa.InputError](err); refused {
			facts.Unfit = g.project.Masker.String(unfit.Error())
		} else if err != nil {
			return err
		}
		break
	}
	g.setRetrospective(fault, retro.Conclude(text, facts))
	return nil
}

func (g *grower) setRetrospective(fault *history.Fault, retrospective history.Retrospective) {
	g.session.EditFault(fault, func(f *history.Fault) { f.Retrospective = new(retrospective) })
	g.result.Changed = true
}

func (g *grower) draftFor(ctx context.Context, thread qa.Thread) error {
	return g.admit(ctx, &history.Proposal{
		Key: retro.BugKey(thread.Number), Trigger: history.BugReport, State: history.Proposed, Time: g.project.Tree.Time.UTC(),
		Title: retro.Title(thread.Title), Issue: thread.Number,
		Hats: retro.ReflectOnReport(g.project.Text, retro.Report{Thread: thread, Cases: len(g.project.Workspace.Cases)}),
	}, nil)
}

// admit opens a proposal, once the workspace reads with it and its case, if it runs, is proven.
// It is refused with a *retro.Objection or a *qa.InputError. fault may be nil.
func (g *grower) admit(ctx context.Context, p *history.Proposal, fault *history.Fault) error {
	t, err := g.branch.trialOf(ctx, p)
	if err == nil && p.Case != "" && !p.Draft() {
		err = g.prover.prove(ctx, p, t, fault)
	}
	if err == nil {
		g.growth.Proposals = append(g.growth.Proposals, p)
	}
	return err
}
