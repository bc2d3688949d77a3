package heartbeat

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/retro"
	"qabot/internal/source"
)

// grower turns retrospectives into proposals, and keeps their pull request in line with them.
type grower struct {
	*cycle
	growth  history.Growth
	history *source.Repo
	began   time.Time

	// What the last look at Gitea found.
	base   qa.Commit // the default branch's tip
	tip    retro.Tree
	branch branch

	// code holds the scripts and test files that came in this cycle.
	code map[history.ProposalKey][]byte
}

// grow is the last step before the outcome. Whatever goes wrong in it is a note, and the next cycle tries again.
func (c *cycle) grow(ctx context.Context) error {
	if !c.book.shared || (c.gitea != nil && !c.publishing) {
		return nil
	}
	before := c.book.memory.Growth
	g := &grower{cycle: c, growth: before.Clone(), began: time.Now(), code: map[history.ProposalKey][]byte{}}
	edits := len(c.book.edits)
	if err := g.run(ctx); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		c.notef("The proposals for the suite wait for the next heartbeat: %v", err)
	}
	if !reflect.DeepEqual(g.growth, before) {
		c.book.edit(func(m *history.Memory) { m.Growth = g.growth.Clone() })
	}
	c.summarizeGrowth()
	if len(c.book.edits) == edits || !c.summary.WikiSynced {
		return nil
	}
	c.summary.WikiSynced = false
	// The first page did not wait for proofs. This one has them, and the pull request.
	return c.publish(ctx)
}

func (g *grower) run(ctx context.Context) (err error) {
	faults, bugs := g.dueFaults(), g.dueBugs()
	waiting := len(g.growth.In(history.Proposed)) > 0 || g.growth.Pull != 0 || g.growth.Patch != ""
	if !waiting && len(faults)+len(bugs)+len(g.additions) == 0 {
		return g.completeProofs(ctx)
	}
	if g.history, err = g.commits(); err != nil {
		return err
	}
	if err := g.review(ctx); err != nil {
		return err
	}
	known := len(g.growth.Proposals)
	trouble := g.propose(ctx, faults)
	trouble = errors.Join(trouble, g.completeProofs(ctx))
	g.deepen(ctx, faults)
	// Again, because proofs take time, and people may have merged or closed meanwhile.
	if len(g.growth.Proposals) != known || time.Since(g.began) > time.Minute {
		if err := g.review(ctx); err != nil {
			return errors.Join(trouble, err)
		}
	}
	return errors.Join(trouble, g.offer(ctx))
}

// propose makes the new proposals. Trouble with one does not keep back the others.
func (g *grower) propose(ctx context.Context, faults []*history.Fault) error {
	var troubles []error
	for _, a := range g.additions {
		g.add(ctx, a)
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
	memory := g.book.memory
	return slices.DeleteFunc(slices.Clone(memory.Faults), func(f *history.Fault) bool {
		return f.Retrospective == nil || f.Retrospective.Done || f.Doubt != "" || memory.Muted(f) || f.Retired() ||
			(g.gitea != nil && f.Issue == 0) || retro.Dismissed(g.book.snapshot.Threads[f.Issue]) ||
			slices.ContainsFunc(memory.Held, func(hold history.Hold) bool { return hold.Fault == f.Key }) || g.rowOf(f).ID == ""
	})
}

// dueBugs lists the bug issues that need a draft, and withdraws the drafts that are no longer needed.
func (g *grower) dueBugs() []qa.Thread {
	if g.gitea == nil {
		return nil
	}
	threads, covered := g.book.snapshot.Threads, retro.Covered(g.book.memory, g.growth, g.space.Cases)
	for _, p := range g.growth.In(history.Proposed) {
		_, unlisted := g.space.Find(string(p.Case))
		thread, exists := threads[p.Issue]
		if p.Trigger == history.BugReport && unlisted != nil && (!exists || covered[p.Issue] || retro.Dismissed(thread)) {
			g.growth.Withdraw(p)
		}
	}
	return retro.Bugs(&g.growth, threads, covered)
}

// learnFrom acts on a fault's retrospective. A case that cannot be proven gives way to the next decision.
func (g *grower) learnFrom(ctx context.Context, fault *history.Fault) error {
	facts := g.retroFacts(fault, g.growth) // which keeps the proposals as they were before this one
	for {
		p := retro.Propose(g.text, facts)
		if p == nil {
			break
		}
		if p.Trigger == history.BelowP0 && time.Since(g.began) > proofsBudget {
			return nil
		}
		err := g.admit(ctx, p, fault)
		if objection, unproven := errors.AsType[*retro.Objection](err); unproven {
			facts.Objection = objection
			continue
		}
		if unfit, refused := errors.AsType[*qa.InputError](err); refused {
			facts.Unfit = g.masker.String(unfit.Error())
		} else if err != nil {
			return err
		}
		break
	}
	concluded := retro.Conclude(g.text, facts)
	g.editFault(fault, func(f *history.Fault) { f.Retrospective = new(concluded) })
	return nil
}

func (g *grower) draftFor(ctx context.Context, thread qa.Thread) error {
	p := &history.Proposal{
		Key: retro.BugKey(thread.Number), Trigger: history.BugReport, State: history.Proposed, Time: g.checkout.Time.UTC(),
		Title: retro.Title(thread.Title), Issue: thread.Number,
		Hats: retro.ReflectOnReport(g.text, retro.Report{Thread: thread, Cases: len(g.space.Cases)}),
	}
	return g.admit(ctx, p, nil)
}

// admit makes a proposal open, once the workspace reads with it and its case, if it runs, is proven.
// It is refused with a *retro.Objection or a *qa.InputError. fault may be nil.
func (g *grower) admit(ctx context.Context, p *history.Proposal, fault *history.Fault) error {
	t, err := g.trialOf(ctx, p)
	if err == nil && p.Case != "" && !p.Draft() {
		err = g.prove(ctx, p, t, fault)
	}
	if err == nil {
		g.growth.Proposals = append(g.growth.Proposals, p)
	}
	return err
}

func (c *cycle) summarizeGrowth() {
	growth := c.book.memory.Growth
	c.summary.Proposed = len(growth.In(history.Proposed))
	if growth.Pull != 0 && c.gitea != nil {
		c.summary.PullRequest = c.text.PullURL(growth.Pull)
	}
	if growth.Patch != "" {
		c.summary.Patch = patchFile
	}
}
