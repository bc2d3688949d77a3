package heartbeat

import (
	"context"
	"slices"

	"qabot/heartbeat/commands"
	"qabot/heartbeat/growth"
	"qabot/heartbeat/pages"
	"qabot/heartbeat/project"
	"qabot/heartbeat/pulls"
	"qabot/heartbeat/state"
	"qabot/heartbeat/submit"
	"qabot/internal/budget"
	"qabot/internal/history"
	"qabot/internal/process"
	"qabot/internal/qa"
)

// readCommands finds the commands that await a reply, and says what they ask for. Only a run that publishes the default branch takes any.
func readCommands(ctx context.Context, p *project.Project, s *state.Session, request Request) (commands.Intents, error) {
	if !s.Publishing() || !p.Target.IsDefault() || request.fileOnly {
		return request.asked, nil
	}
	inbox := commands.NewInbox(p)
	requests, dismissed, err := inbox.Unanswered(ctx, commands.Poll{
		Snapshot: s.Snapshot(), Delivered: request.Delivered, Began: s.Began, Patience: request.Patience,
	})
	if err != nil {
		return commands.Intents{}, err
	}
	var handedOver []qa.CommentID
	if request.Divide != nil {
		requests, handedOver = request.Divide(requests)
	}
	intents, err := interpret(ctx, p, s, requests)
	if err != nil {
		return intents, err
	}
	for _, id := range slices.Concat(dismissed, handedOver, intents.Dismissed) {
		s.Draft.Dismiss(id)
	}
	inbox.Acknowledge(ctx, intents.Replies)
	return intents, nil
}

// interpret says what the requests ask for. The results among them are recorded first, so that the other commands see them.
func interpret(ctx context.Context, p *project.Project, s *state.Session, requests []commands.Request) (commands.Intents, error) {
	intents := commands.Interpret(commandSnapshot(p, s.Draft), requests)
	if len(intents.Submissions) == 0 {
		return intents, nil
	}
	outcomes, err := submit.RecordCommands(ctx, p, s, intents.Submissions)
	snapshot := commandSnapshot(p, s.Draft)
	snapshot.Submitted = outcomes
	return commands.Interpret(snapshot, requests), err
}

func commandSnapshot(p *project.Project, records *state.Draft) commands.Snapshot {
	snapshot := commands.Snapshot{
		Workspace: p.Workspace, Memory: records.Memory(), Threads: records.Snapshot().Threads, Masker: p.Masker, Now: p.Now(),
		Bot: p.Gitea.Me.Login, HasAgent: p.Agents.Any(), CanConfine: process.CanConfine() == nil,
	}
	if p.Gitea.SeparateTracker() {
		snapshot.Tracker = p.Gitea.Tracker.Name()
	}
	return snapshot
}

// answerHeld adds the answer of "qabot approve" or "qabot reject" to the intents, and returns how many writes it covers.
func answerHeld(s *state.Session, intents *commands.Intents, answer commands.Answer) int {
	if answer == commands.NoAnswer {
		return 0
	}
	var keys []history.HoldKey
	for _, hold := range s.Memory().Held {
		keys = append(keys, hold.Key)
	}
	intents.Answer(answer, keys)
	return len(keys)
}

// reply answers the commands that need no more work. The records hold by now what the replies say.
func reply(ctx context.Context, p *project.Project, s *state.Session, replies []commands.Reply, scripts []growth.ScriptResult) error {
	inbox, outcome := commands.NewInbox(p), commandOutcome(p, s, scripts)
	for _, reply := range replies {
		if reply.IsDeferred() {
			continue
		}
		if err := inbox.Post(ctx, reply.To, reply.Render(outcome)); err != nil {
			return err
		}
	}
	return nil
}

// finishDeferred is the last step. It runs the workflows and pull requests that commands asked for, and answers each.
func finishDeferred(
	ctx context.Context, p *project.Project, s *state.Session, replies []commands.Reply, scripts []growth.ScriptResult, request Request, spare *budget.Budget,
) error {
	for _, reply := range replies {
		if !reply.IsDeferred() || !s.Publishing() {
			continue
		}
		checker, err := pulls.NewChecker(p, s, request.Jobs, spare)
		if err != nil {
			return err
		}
		worker := commands.Worker{Inbox: commands.NewInbox(p), Pulls: checker, Records: s.WorkflowRecords()}
		worker.OnBranch = func(ctx context.Context, work commands.BranchWork) (commands.Outcome, error) {
			return onBranch(ctx, p, s, work, request)
		}
		if err := worker.Finish(ctx, reply, commandOutcome(p, s, scripts)); err != nil {
			return err
		}
	}
	return nil
}

func commandOutcome(p *project.Project, s *state.Session, scripts []growth.ScriptResult) commands.Outcome {
	return commands.Outcome{Text: p.Text, Workspace: p.Workspace, Memory: s.Memory(), Site: pages.Site(p, s), Scripts: scripts}
}
