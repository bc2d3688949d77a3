package bot

import (
	"context"
	"slices"
	"sync"
	"time"

	"qabot/internal/workspace"
)

// work starts a task for each group of jobs that is ready, until ctx ends. It then waits for them.
func (r *repository) work(ctx context.Context) {
	// These catch up with all that happened while the server was down.
	r.ask(job{Kind: pushJob})
	r.ask(job{Kind: pullJob})
	var tasks sync.WaitGroup
	defer tasks.Wait()
	for ctx.Err() == nil {
		untilDue := min(r.keepSchedule(time.Now()), r.keepBranchSchedules(time.Now()))
		wait := r.scheduler.startNext(r.startable(), time.Now(), func(jobs []job) bool {
			t := r.newTask(jobs)
			if t != nil {
				tasks.Go(func() { t.attempt(ctx) })
			}
			return t != nil
		})
		select {
		case <-ctx.Done():
		case <-r.wake:
		case <-time.After(min(wait, untilDue)):
		}
	}
}

// startable lists the jobs that lack nothing.
func (r *repository) startable() []job {
	var space *workspace.Workspace
	if p := r.latest.Load(); p != nil {
		space = p.Workspace
	}
	return startable(r.queue.list(), r.known(), space)
}

// startable holds questions back until the workspace has been read. It also holds pull requests back while
// nothing can tell their failures from the default branch's: that has had no heartbeat, and the base may not run.
func startable(jobs []job, s state, space *workspace.Workspace) []job {
	tested := (s.Scheduled != nil && !s.Scheduled.IsZero()) || !s.Last.Time.IsZero()
	return slices.DeleteFunc(jobs, func(j job) bool {
		return (j.Kind == questionJob && space == nil) || (j.Kind == pullJob && !tested && !mayRunBase(space))
	})
}

func mayRunBase(space *workspace.Workspace) bool {
	if space == nil {
		return false
	}
	for _, runner := range space.Registry.Runners {
		if runner.Retries == 0 {
			return false
		}
	}
	return space.Config.Budget > 0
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
	due := job{Kind: heartbeatJob}
	if r.queue.has(due) { // asked first, since a heartbeat stores its time before its job ends
		return r.server.options.Poll
	}
	last, config := r.known().Scheduled, r.config.Load()
	if last == nil || config == nil {
		return r.server.options.Poll
	}
	if left := config.NextRun(*last).Sub(now); left > 0 && !last.IsZero() {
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
