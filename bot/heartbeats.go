package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"qabot/heartbeat"
	"qabot/internal/qa"
)

// beat makes the scheduled heartbeat, and keeps how it went.
func (t *task) beat(ctx context.Context) error {
	var summary heartbeat.Summary
	err := t.atTip(ctx, func(ctx context.Context) (err error) {
		summary, err = t.cycle(ctx, heartbeat.Due)
		return err
	})
	if ctx.Err() != nil || summary.Busy {
		return err
	}
	last := outcome{Time: time.Now().UTC(), State: cmp.Or(summary.State, qa.RunBlocked), Verdicts: map[qa.Verdict]int{}}
	for _, c := range summary.Cases {
		last.Verdicts[c.Verdict]++
	}
	return errors.Join(err, t.learn(func(s *state) { s.Last = last }))
}

// catchUp is a cycle outside the schedule.
func (t *task) catchUp(ctx context.Context) error {
	_, err := t.cycle(ctx, heartbeat.None)
	return err
}

// cycle brings the default branch up to date: it mirrors the issues, and after a push it retests the failing cases.
func (t *task) cycle(ctx context.Context, scope heartbeat.Scope) (heartbeat.Summary, error) {
	request := heartbeat.Request{Scope: scope, Divide: t.queueCommands}
	if scope == heartbeat.None && t.known().Tested != t.tip {
		request.Scope = heartbeat.Failing
	}
	for _, j := range t.queue.list() {
		if j.Kind == mirrorJob && j.Issue != 0 {
			request.Reread = append(request.Reread, j.Issue)
		}
	}
	summary, err := t.heartbeat(ctx, request)
	if err != nil {
		return summary, err
	}
	if err := t.learn(func(s *state) { s.Tested, s.Scheduled = t.tip, &summary.Scheduled }); err != nil {
		return summary, err
	}
	t.followUp(ctx, summary)
	return summary, nil
}

// heartbeat runs package heartbeat once, and returns an error unless it published. It answers no command, unless the request has a Divide.
func (t *task) heartbeat(ctx context.Context, request heartbeat.Request) (heartbeat.Summary, error) {
	request.MustPublish, request.Order, request.Jobs, request.Patience = true, t.order, t.server.options.Jobs, t.patience()
	if request.Divide == nil {
		request.Divide = takeNoCommands
	}
	summary, err := heartbeat.Run(ctx, t.settings, request)
	if err != nil {
		return summary, err
	}
	if t.report(summary); ctx.Err() != nil {
		return summary, ctx.Err() // a last write, such as the commit's status, may be missing
	}
	if summary.Stopped() || summary.Unpublished {
		causes := []error{fmt.Errorf("the heartbeat did not finish publishing (%s)", summary.State)}
		for _, finding := range summary.Findings {
			causes = append(causes, &finding)
		}
		return summary, errors.Join(causes...)
	}
	return summary, nil
}

func (r *repository) report(summary heartbeat.Summary) {
	log := r.log.With("run", summary.RunID)
	logged := r.notes.Swap(&summary.Notes)
	for _, note := range summary.Notes {
		if logged == nil || !slices.Contains(*logged, note) {
			log.Warn("note", "text", note)
		}
	}
	for _, write := range summary.Plan {
		if write.Done {
			log.Info("filed", "action", write.Action, "issue", write.Issue)
		}
	}
	if summary.RunScope > 0 {
		log.Info("ran", "commit", summary.Commit, "state", summary.State, "cases", summary.Tally().String())
	}
}
