package bot

import (
	"context"

	"qabot/heartbeat/pulls"
	"qabot/internal/forge"
	"qabot/internal/qa"
)

// checkPull checks one pull request. With no number it adds a job for each that has no result, since deliveries get lost.
func (r *repository) checkPull(ctx context.Context, number qa.IssueNumber) error {
	s := r.known()
	if number != 0 {
		return pulls.Check(ctx, r.settings(), pulls.Request{Number: number, Writers: s.Writers})
	}
	code := r.server.options.Project.Client.Repo(s.Code.Name)
	open, err := code.OpenPulls(ctx)
	if forge.IsNotFound(err) { // they are switched off
		return nil
	}
	for _, pull := range open {
		if pull.HeadCommit == "" {
			continue
		}
		done, err := pulls.HasResult(ctx, code, pull)
		if err == nil && !done {
			err = r.add(job{Kind: pullJob, Issue: pull.Number, Commit: pull.HeadCommit})
		}
		if err != nil {
			return err
		}
	}
	return err
}
