package heartbeat

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"qabot/internal/qa"
	"qabot/internal/source"
	"qabot/runners/workflow"
	"qabot/runners/workflow/unit"
	issuesync "qabot/sync"
)

// maxWorkflowReply is as much of a report as a comment shows well. The records have all of it.
const maxWorkflowReply = 30_000

// resumable returns an empty value of each workflow that a command can start.
func resumable() []workflow.Workflow {
	return []workflow.Workflow{
		&unit.Workflow{},
	}
}

// roleOptions are the engine's options for a role inside the cycle, which records and proposes nothing by itself.
func (c *cycle) roleOptions() workflow.Options {
	options := workflow.Options{Workspace: c.space, Agents: c.Agents, Masker: c.masker, Progress: c.Progress, Throwaway: true}
	if c.Sandbox != nil {
		options.Hide, options.PassEnv = slices.Clone(c.Sandbox.Hide), c.Sandbox.PassEnv
	}
	if c.RecordsDir != "" {
		options.Hide = append(options.Hide, filepath.Dir(c.RecordsDir))
	}
	return options
}

// commandOptions are the engine's options for a workflow that a command starts or answers.
func (c *cycle) commandOptions(o *order) workflow.Options {
	options := c.roleOptions()
	options.Throwaway, options.Issue, options.Comment, options.Records = false, o.Issue, o.ID, workflow.Held(c.book.store)
	options.Gitea = &workflow.Gitea{Repo: c.gitea.code, Source: source.Options{
		Remote: source.Remote{URL: c.gitea.code.GitURL(), Token: c.Token}, SigningKey: c.SigningKey,
	}}
	if c.RecordsDir != "" {
		options.Gitea.Source.Dir = filepath.Join(filepath.Dir(c.RecordsDir), "source.git")
	}
	return options
}

// putOff holds back a part of the reply until the cycle has published: an agent
// may take an hour, and neither the results nor other machines should wait for it.
func (o *order) putOff(part answer) answer {
	o.later = append(o.later, part)
	return func(context.Context) string { return "" }
}

// work is the cycle's last step. It runs the workflows that commands asked for, and replies to each.
func (c *cycle) work(ctx context.Context) error {
	for _, o := range c.orders {
		if len(o.later) == 0 || !c.publishing || c.request.DryRun {
			continue
		}
		for _, part := range o.later {
			o.reply = strings.TrimSpace(o.reply + "\n\n" + c.masker.String(part(ctx)))
		}
		if err := ctx.Err(); err != nil {
			return err // with no reply the command is taken again, and its run goes on
		}
		if err := c.postReply(ctx, o); err != nil {
			return err
		}
	}
	return nil
}

// startWorkflow answers a command with a workflow's result.
func (c *cycle) startWorkflow(o *order, w workflow.Workflow) answer {
	if !c.Agents.Any() {
		return c.say("reply.no_agent", nil)
	}
	return o.putOff(func(ctx context.Context) string {
		return c.tell(workflow.Start(ctx, c.commandOptions(o), w))
	})
}

func (c *cycle) obeyTests(o *order, paths []string) answer {
	if len(paths) == 0 {
		return c.say("reply.tests_usage", nil)
	}
	return c.startWorkflow(o, &unit.Workflow{Targets: paths, Line: unit.DefaultLine, Branch: unit.DefaultBranch})
}

// answerWorkflows gives a person's word to the workflows that wait on the issue.
func (c *cycle) answerWorkflows(o *order, word Answer) answer {
	waiting := workflow.Waiting(c.space.Root, o.Issue, o.ID)
	if len(waiting) == 0 {
		return c.say("reply.nothing_held", nil)
	}
	return o.putOff(func(ctx context.Context) string {
		var parts []string
		for _, paused := range waiting {
			if !c.askedBefore(ctx, o, paused.Comment) {
				continue
			}
			reply := workflow.Reply{Approve: word == Approve, Reject: word == Reject}
			parts = append(parts, c.tell(workflow.Resume(ctx, c.commandOptions(o), paused.RunID, reply, resumable()...)))
		}
		if len(parts) == 0 {
			return c.text.Say("reply.nothing_held", nil)
		}
		return strings.Join(parts, "\n\n")
	})
}

// askedBefore reports whether the reply that held a run's question was there for the order's author to read.
func (c *cycle) askedBefore(ctx context.Context, o *order, asker qa.CommentID) bool {
	if asker == o.ID {
		return true
	}
	question, found, err := c.gitea.tracker.MarkedComment(ctx, o.Issue, issuesync.ReplyMarker(asker))
	if err != nil {
		c.notef("%v", err)
	}
	return found && question.ID < o.ID
}

// tell is a workflow's result as a reply. A pull request holds the report, so that is not said twice.
func (c *cycle) tell(result workflow.Result, err error) string {
	switch {
	case err != nil:
		return c.text.Say("reply.refused", err.Error())
	case result.PullRequest != "":
		return c.text.Say("reply.proposed", result)
	}
	report := workflow.Excerpt(result.Markdown, maxWorkflowReply)
	if len(result.Questions) > 0 {
		return report + "\n" + c.text.Say("reply.paused", nil)
	}
	return report
}
