// Package heartbeat is qabot's cycle: sync, select, execute, triage, file, publish and look back.
//
// cycle, in this file, lists the steps. Each has a file or a package of its own,
// takes the values that it needs, and acts on a decision that a pure function made.
package heartbeat

import (
	"cmp"
	"context"
	"errors"
	"time"

	"qabot/heartbeat/commands"
	"qabot/heartbeat/culprit"
	"qabot/heartbeat/growth"
	"qabot/heartbeat/pages"
	"qabot/heartbeat/project"
	"qabot/heartbeat/release"
	"qabot/heartbeat/state"
	"qabot/internal/budget"
	"qabot/internal/qa"
)

// Request says what one heartbeat should do. The zero value is a scheduled one.
type Request struct {
	Scope Scope
	// Cases, if any are named, replace the scope.
	Cases []string
	// Environments, if any are named, are the only ones that the scope runs on.
	Environments []string
	Jobs         int // 0 is the number of cores
	DryRun       bool
	// Answer answers all that the escalation gate holds.
	Answer commands.Answer
	// Delivered are the comments that a signed webhook vouches for.
	Delivered []commands.Request
	// Patience is how long a polled command that would be refused waits for its delivery.
	Patience time.Duration
	// Reread names issues to read again, as after a deletion, which a sync does not notice at once.
	Reread []qa.IssueNumber
	// MustPublish stops at pre-flight a run that would stay on this machine.
	MustPublish bool

	// Order is shared by heartbeats that run side by side on the same records. It is nil for one that is alone.
	Order *Order
	// Divide, if set, chooses this run's share of the commands that await a reply, and names those that need no run at all.
	Divide func([]commands.Request) (own []commands.Request, dismissed []qa.CommentID)
	// OnAnswered, if set, is called when every command has had its reply, though the run still has to be recorded or to grow the suite.
	OnAnswered func()
	position   *position
	// asked is what a command that another branch's heartbeat has read asks of this one.
	asked commands.Intents
	// fileOnly brings Gitea in line with the records, and takes no command. As no case runs, untracked files do not matter.
	fileOnly bool
}

// Run makes one heartbeat. The error is an unreadable input; how the work went, a
// stop at a gate included, is in the summary.
func Run(ctx context.Context, settings project.Settings, request Request) (Summary, error) {
	done := outcome{run: state.NewRun(settings.Now())}
	p := project.New(settings)
	defer p.Close()
	err := p.Open()
	if request.fileOnly {
		p.Forgotten = nil
	}
	var s *state.Session
	if err == nil {
		s, err = begin(ctx, p, done.run, request)
	}
	if err == nil {
		request.Order = cmp.Or(request.Order, NewOrder())
		request.position = request.Order.join(p.Target.Ref, p.Tree.Head)
		defer request.position.leave()
		err = cycle(ctx, p, s, request, &done)
	}
	if _, input := errors.AsType[*qa.InputError](err); input {
		return Summary{}, err
	}
	if err != nil {
		stop(ctx, p, s, request, &done, err)
	}
	return done.summary(p, s), nil
}

// begin is the pre-flight gate. It ends with the records open, and the run's mode decided.
func begin(ctx context.Context, p *project.Project, run state.Run, request Request) (*state.Session, error) {
	if _, _, err := request.named(p.Workspace); err != nil && p.Ref == qa.DefaultBranch { // another has its own inventory
		return nil, err
	}
	if err := p.Preflight(ctx); err != nil {
		return nil, err
	}
	return state.Open(ctx, p, state.Options{
		Run: run, DryRun: request.DryRun, MustPublish: request.MustPublish, Answering: request.Answer != commands.NoAnswer, Reread: request.Reread,
	})
}

// cycle takes the steps in order, and notes in done what each gave. An error from any of them is the abort gate.
//
// The run is recorded and pushed before anything is published, and publishing only brings
// Gitea in line with the records. So the next heartbeat finishes whatever this one did not.
func cycle(ctx context.Context, p *project.Project, s *state.Session, request Request, done *outcome) error {
	if err := s.Partial().SaveKilled(); err != nil {
		return err
	}
	if err := s.SyncToFile(ctx); err != nil {
		return err
	}
	intents, err := readCommands(ctx, p, s, request)
	if err != nil {
		return err
	}
	done.answered = answerHeld(s, &intents, request.Answer)
	if intents.ChangesMemory() {
		s.Edit(intents.Apply)
	}
	removed := removeBranches(ctx, p, s)
	if request.Scope, err = settleScope(ctx, p, s, request.Scope); err != nil {
		return err
	}
	if done.selection, err = selectCases(p.Workspace, s.Memory(), s.Snapshot().Threads, request, intents.Rerun); err != nil {
		return err
	}

	spare := budget.New(p.Workspace.Config.Budget)
	// A run that died before its outcome may have left issues to file.
	unfiled := intents.NeedsFiling() || removed || state.HasUnfiledSubmission(s) || (s.Publishing() && s.Draft.LastRunUnfinished())
	switch {
	case request.DryRun:
		if err = test(ctx, p, s, request, intents, spare, done); err == nil {
			done.filing = planFiling(p, s, fetchPage(ctx, p, s), intents.Approved)
		}
		return err
	case done.selection.makesRun() || unfiled:
		if err = test(ctx, p, s, request, intents, spare, done); err == nil {
			err = publishInOrder(ctx, p, s, request, intents, spare, done)
		}
	default:
		err = recordSync(ctx, p, s)
	}
	if request.position.leave(); err != nil || !s.Publishing() {
		return err
	}
	return finish(ctx, p, s, request, intents, spare, done)
}

// finish answers the commands, and gives the commit its status. A server's run also grows the suite here.
func finish(ctx context.Context, p *project.Project, s *state.Session, request Request, intents commands.Intents, spare *budget.Budget, done *outcome) error {
	grows := p.Served() && done.pages != nil && mayGrow(p, s)
	if grows && len(intents.Scripts) > 0 { // the reply to "/qa add" tells how the proof went
		err := request.Order.growing.hold(ctx, func() error { return growAndRecord(ctx, p, s, request.Order, intents.Scripts, spare, done) })
		if err != nil || !s.Publishing() {
			return err
		}
		grows = false
	}
	if err := reply(ctx, p, s, intents.Replies, done.growth.Scripts); err != nil {
		return err
	}
	if !done.selection.partial {
		postStatus(ctx, p, done.summary(p, s), pages.Site(p, s).Run(s.ID))
	}
	if err := finishDeferred(ctx, p, s, intents.Replies, done.growth.Scripts, request, spare); err != nil || !grows || !s.Publishing() {
		return err
	}
	return growLast(ctx, p, s, request, spare, done)
}

// test runs the cases, sorts their failures into faults, and finds each new fault's cause. It writes to the memory only.
func test(ctx context.Context, p *project.Project, s *state.Session, request Request, intents commands.Intents, spare *budget.Budget, done *outcome) (err error) {
	if done.results, err = execute(ctx, p, s, done.selection.cases, request.Jobs, spare); err != nil {
		return err
	}
	if s.Publishing() {
		claimRecords(p, s)
	}
	if done.selection.makesRun() {
		remember(ctx, p, s, done.results, done.selection.partial)
		done.remembered = true
	}
	culprit.Find(ctx, p, s, done.results, intents.Bisect, spare)
	if !p.Target.IsDefault() { // the suite grows from the default branch alone
		return nil
	}
	if !request.DryRun {
		suggestClasses(ctx, p, s)
	}
	growth.Reflect(p, s)
	return nil
}

// publish records the run, brings the issues, the status page and the proposals in line with it, and records the outcome.
// A run that is not publishing takes the same steps, and they leave Gitea alone.
func publish(ctx context.Context, p *project.Project, s *state.Session, intents commands.Intents, spare *budget.Budget, done *outcome) (err error) {
	done.pages = pages.New(ctx, p, s, done.results)
	if err := recordRun(ctx, p, s, done); err != nil {
		return err
	}
	if done.selection.makesRun() { // again, because the run may have taken hours
		if err := s.SyncToFile(ctx); err != nil {
			return err
		}
	}
	remote := fetchPage(ctx, p, s)
	done.filing = planFiling(p, s, remote, intents.Approved)
	if s.Publishing() {
		if err := file(ctx, p, s, p.Gitea.Tracker.API.Fresh(), done.filing); err != nil {
			return err
		}
		assign(ctx, p, s)
	}
	if done.pageURL, err = publishPage(ctx, p, s, remote, done); err != nil {
		return err
	}
	done.pages.PublishOtherBranches(ctx, done.filing.plan.Overflow)
	if err := release.Publish(ctx, p, s); err != nil {
		return err
	}

	switch {
	case !mayGrow(p, s):
	case p.Served(): // it grows in finish, where no other run waits for it
		done.growth = growth.Awaiting(p, s.Memory().Growth)
	default:
		if done.growth, err = growth.Grow(ctx, p, s, intents.Scripts, spare); err != nil {
			return err
		}
	}
	if done.growth.Changed && done.pageURL != "" { // the first page did not wait for the proofs
		if done.pageURL, err = publishPage(ctx, p, s, remote, done); err != nil {
			return err
		}
	}
	return recordOutcome(ctx, p, s, done)
}
