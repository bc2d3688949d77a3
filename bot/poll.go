package bot

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"qabot/internal/command"
	"qabot/internal/forge"
	"qabot/internal/qa"
	issuesync "qabot/sync"
)

// patience is how long a command that polling would refuse waits for its delivery.
func (r *repository) patience() time.Duration {
	if r.server.options.Secret == "" {
		return 0
	}
	return r.server.options.Poll / 2
}

// keepPolling looks for the commands and pushes whose deliveries were lost.
// The worker's first cycle finds those from before the start.
func (r *repository) keepPolling(ctx context.Context) {
	ticker := time.NewTicker(r.server.options.Poll)
	defer ticker.Stop()
	since, failing := time.Now().Add(-r.server.options.Poll), false
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := guard(func() (err error) {
			since, err = r.poll(ctx, since)
			return err
		})
		switch {
		case err != nil && !failing && ctx.Err() == nil:
			r.log.Warn("polling failed; qabot keeps trying, and does not log each failure", "cause", err)
		case err == nil && failing:
			r.log.Info("polling works again")
			r.scheduler.hurry()
			trySend(r.wake, struct{}{})
		}
		failing = err != nil
	}
}

// poll asks for the default branch's tip and the new comments, and returns where the next poll starts.
func (r *repository) poll(ctx context.Context, since time.Time) (time.Time, error) {
	s, gitea := r.known(), r.server.options.Project.Client
	if s.Branch == "" {
		return since, nil
	}
	tip, err := gitea.Repo(s.Code.Name).Tip(ctx, s.Branch)
	switch {
	case forge.IsNotFound(err), movedTo(err) != "": // the worker finds the new branch or name
		return since, r.add(job{Kind: pushJob})
	case err == nil && tip != s.Tested:
		err = r.add(job{Kind: pushJob, Commit: tip})
	}
	if err == nil {
		err = errors.Join(r.pollBranches(ctx), r.pollTags(ctx), r.pollSubjects())
	}
	if err != nil {
		return since, err
	}
	var asOf time.Time
	for _, where := range slices.Compact([]place{s.Tracker, s.Code}) {
		list, err := gitea.Repo(where.Name).AllComments(ctx, since)
		if where != s.Tracker && forge.IsNotFound(err) { // it has neither issues nor pull requests
			continue
		}
		for _, j := range r.missed(list.Items, where, s) {
			err = cmp.Or(err, r.add(j))
		}
		if err != nil {
			return since, err
		}
		if asOf.IsZero() {
			asOf = list.AsOf
		}
	}
	// Gitea keeps whole seconds. A command that still waits for its delivery must be seen once more.
	return asOf.Add(-r.patience() - 2*time.Second), nil
}

// missed is the jobs for the comments that have commands, and neither a reply nor a job.
func (r *repository) missed(comments []qa.Comment, where place, s state) (jobs []job) {
	hasReply := issuesync.Replied(comments, s.Me)
	for _, c := range comments {
		switch heeded := c.Author.ID != s.Me.ID && (where == s.Tracker || c.OnPull); {
		case !heeded || hasReply(c.ID) || !mayHoldCommands(c.Body, s.Me) || r.queue.has(commentJob(commandJob, c, where)):
		case !c.Edited() && command.OnlyAsks(c.Body, s.Me.Login):
			jobs = append(jobs, commentJob(questionJob, c, where))
		default:
			jobs = append(jobs, job{Kind: commandJob, Issue: c.Issue})
		}
	}
	return jobs
}

// acknowledge shows at once that a command or a pull request was seen, however long it has to wait.
func (r *repository) acknowledge(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case j := <-r.heard:
			err := guard(func() error {
				if j.Kind == pullJob {
					return r.announce(ctx, j.Commit)
				}
				return r.react(ctx, j.Comment)
			})
			if err != nil && ctx.Err() == nil {
				r.log.Warn("could not acknowledge a job", "job", j.key(), "cause", err)
			}
		}
	}
}

func (r *repository) react(ctx context.Context, c comment) error {
	s := r.known()
	if s.Me.ID == 0 || len(command.Parse(c.Body, s.Me.Login)) == 0 { // then it is not known to be a command
		return nil
	}
	where := s.Tracker
	if c.Repo == s.Code.ID {
		where = s.Code
	}
	return r.server.options.Project.Client.Repo(where.Name).React(ctx, c.ID, forge.Eyes)
}
