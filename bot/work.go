package bot

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"qabot/heartbeat"
	"qabot/internal/qa"
)

// work does the repository's jobs, one task at a time, until ctx ends.
func (r *repository) work(ctx context.Context) {
	// These catch up with all that happened while the server was down.
	r.ask(job{Kind: pushJob})
	r.ask(job{Kind: pullJob})
	for busy := false; ctx.Err() == nil; {
		untilDue := r.keepSchedule(time.Now())
		task, wait := r.agenda.next(startable(r.queue.list(), r.known()), time.Now())
		if len(task) > 0 {
			r.attempt(ctx, task)
			busy = true
			continue
		}
		if busy {
			debug.FreeOSMemory() // the server is idle for most of its life
			busy = false
		}
		select {
		case <-ctx.Done():
		case <-r.wake:
		case <-time.After(min(wait, untilDue)):
		}
	}
}

// startable holds pull requests back until the default branch has had its first heartbeat,
// or a failure that stands there would be called theirs. A heartbeat that was stopped counts too.
func startable(jobs []job, s state) []job {
	if tested := s.Scheduled != nil && !s.Scheduled.IsZero(); tested || !s.Last.Time.IsZero() {
		return jobs
	}
	return slices.DeleteFunc(jobs, func(j job) bool { return j.Kind == pullJob })
}

// ask adds a job of the server's own.
func (r *repository) ask(j job) {
	if err := r.add(j); err != nil {
		r.log.Error("a job could not be stored", "job", j.key(), "cause", err)
	}
}

// keepSchedule adds the heartbeat's job once its time has passed, however long
// ago and however often. It returns how long that can be left alone.
func (r *repository) keepSchedule(now time.Time) time.Duration {
	last, due := r.known().Scheduled, job{Kind: heartbeatJob}
	if last == nil || r.config == nil || r.queue.has(due) {
		return r.server.options.Poll
	}
	if left := r.config.NextRun(*last).Sub(now); left > 0 && !last.IsZero() {
		return left
	}
	for _, j := range []job{due, {Kind: pullJob}} {
		// Not r.add, which would wake the worker at once though the disk is full.
		if _, err := r.queue.add(j); err != nil {
			r.log.Error("a job could not be stored", "job", j.key(), "cause", err)
		}
	}
	return r.server.options.Poll
}

// attempt does one group's jobs. If that fails they stay, and the group waits.
func (r *repository) attempt(ctx context.Context, task []job) {
	group, began := task[0].group(), time.Now()
	err := guard(func() error { return r.do(ctx, task) })
	for _, j := range task {
		if err == nil {
			err = r.queue.finish(j)
		}
	}
	log := r.log.With("task", group, "jobs", len(task), "seconds", time.Since(began).Round(time.Millisecond).Seconds())
	switch {
	case err == nil:
		r.agenda.succeeded(group)
		r.server.metrics.tasks.WithLabelValues(r.label, "done").Inc()
		log.Info("task done")
	case ctx.Err() != nil:
		log.Info("task interrupted; it goes on at the next start")
	default:
		r.checkedOut = "" // in case the workspace is what broke
		pause := r.agenda.failed(group, time.Now())
		r.server.metrics.tasks.WithLabelValues(r.label, "failed").Inc()
		log.Error("task failed", "cause", r.server.options.Project.Masker.String(err.Error()), "retry_in", pause.String())
	}
}

// guard turns a panic into an error, so that one repository cannot end the others.
func guard(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a fault in qabot: %v\n%s", cause, debug.Stack())
		}
	}()
	return do()
}

func (r *repository) do(ctx context.Context, task []job) error {
	tip, err := r.prepare(ctx)
	switch {
	case task[0].Kind == heartbeatJob:
		err = r.beat(ctx, tip, err)
	case err == nil && task[0].Kind == pullJob:
		err = r.checkPull(ctx, task[0].Issue)
	case err == nil:
		_, err = r.cycle(ctx, tip, heartbeat.None)
	}
	if _, input := errors.AsType[*qa.InputError](err); input && tip != "" {
		// Whoever broke the file does not read the server's log.
		err = errors.Join(err, heartbeat.MarkUnreadable(ctx, r.settings(), tip, err))
	}
	return err
}

// beat makes the scheduled heartbeat, unless its preparation failed, and keeps how it went.
func (r *repository) beat(ctx context.Context, tip qa.Commit, err error) error {
	summary := heartbeat.Summary{State: qa.RunBlocked}
	if err == nil {
		summary, err = r.cycle(ctx, tip, heartbeat.Due)
	}
	if ctx.Err() != nil || summary.Busy {
		return err
	}
	last := outcome{Time: time.Now().UTC(), State: summary.State, Verdicts: map[qa.Verdict]int{}}
	if last.State == "" {
		last.State = qa.RunBlocked
	}
	for _, c := range summary.Cases {
		last.Verdicts[c.Verdict]++
	}
	return errors.Join(err, r.learn(func(s *state) { s.Last = last }))
}

// cycle runs package heartbeat once. Any cycle answers the commands that it
// finds, so each is given all the deliveries that are stored by now.
func (r *repository) cycle(ctx context.Context, tip qa.Commit, scope heartbeat.Scope) (heartbeat.Summary, error) {
	s := r.known()
	request := requestFor(r.queue.list(), s)
	request.Scope, request.Patience = scope, r.patience()
	if scope == heartbeat.None && s.Tested != tip {
		request.Scope = heartbeat.Failing
	}
	summary, err := heartbeat.Run(ctx, r.settings(), request)
	if err != nil {
		return summary, err
	}
	if r.report(summary); ctx.Err() != nil {
		return summary, ctx.Err() // a last write, such as the commit's status, may be missing
	}
	if summary.Stopped() || summary.Unpublished {
		causes := []error{fmt.Errorf("the cycle published nothing more (%s)", summary.State)}
		for _, finding := range summary.Findings {
			causes = append(causes, &finding)
		}
		return summary, errors.Join(causes...)
	}
	return summary, r.learn(func(s *state) { s.Tested, s.Scheduled = tip, &summary.Scheduled })
}

func requestFor(jobs []job, s state) heartbeat.Request {
	request := heartbeat.Request{MustPublish: true}
	for _, j := range jobs {
		switch {
		case j.Comment.ID != 0 && j.Comment.Repo == s.Tracker.ID:
			request.Delivered = append(request.Delivered, j.request())
		case j.Comment.OnPull && j.Comment.Repo == s.Code.ID:
			delivered := j.request()
			delivered.InCode = true
			request.Delivered = append(request.Delivered, delivered)
		case j.Kind == mirrorJob && j.Issue != 0:
			request.Reread = append(request.Reread, j.Issue)
		}
	}
	return request
}

func (r *repository) report(summary heartbeat.Summary) {
	log := r.log.With("run", summary.RunID)
	for _, note := range summary.Notes {
		if !slices.Contains(r.notes, note) {
			log.Warn("note", "text", note)
		}
	}
	r.notes = summary.Notes
	for _, write := range summary.Plan {
		if write.Done {
			log.Info("filed", "action", write.Action, "issue", write.Issue)
		}
	}
	if summary.RunScope > 0 {
		log.Info("ran", "commit", summary.Commit, "state", summary.State, "cases", summary.Tally().String())
	}
}
