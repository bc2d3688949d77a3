package bot

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"qabot/heartbeat"
	"qabot/heartbeat/project"
	"qabot/internal/qa"
)

// task is one group's jobs while they are being done.
type task struct {
	*repository
	jobs []job
	// workspace is nil for questions, which need none.
	workspace *workspaceDir
	// settings and tip are set by prepare.
	settings project.Settings
	tip      qa.Commit

	settled sync.Once
}

// newTask returns nil if the jobs have to wait for a workspace.
func (r *repository) newTask(jobs []job) *task {
	t := &task{repository: r, jobs: jobs}
	if jobs[0].Kind != questionJob {
		if t.workspace = r.freeWorkspace(jobs[0]); t.workspace == nil {
			return nil
		}
		t.workspace.busy.Store(true)
	}
	r.server.tasks.Add(1)
	return t
}

// do is the work for each kind of job. It must be safe to do twice, since a crash repeats it.
func (t *task) do(ctx context.Context) error {
	switch t.jobs[0].Kind {
	case questionJob:
		return t.answerQuestions(ctx)
	case subjectJob:
		return t.readSubjects(ctx)
	case heartbeatJob:
		return t.beat(ctx)
	case pushJob, mirrorJob:
		return t.atTip(ctx, t.catchUp)
	case commandJob:
		return t.atTip(ctx, t.runCommands)
	case pullJob:
		return t.atTip(ctx, t.checkPull)
	case branchJob:
		return t.atTip(ctx, t.testBranch)
	case tagJob:
		return t.atTip(ctx, t.testTag)
	case environmentJob:
		return t.atTip(ctx, t.testEnvironments)
	}
	return nil
}

// atTip brings the workspace to the default branch's tip, and does the work there.
func (t *task) atTip(ctx context.Context, work func(context.Context) error) error {
	err := t.prepare(ctx)
	if err == nil {
		err = work(ctx)
	}
	if _, input := errors.AsType[*qa.InputError](err); input && t.tip != "" {
		// Whoever broke the file does not read the server's log.
		err = errors.Join(err, heartbeat.MarkUnreadable(ctx, t.settings, t.tip, err))
	}
	return err
}

// attempt does the jobs. If that fails they stay, and their group waits.
func (t *task) attempt(ctx context.Context) {
	began := time.Now()
	err := guard(func() error { return t.do(t.server.slots.Share(ctx, t.label)) })
	if t.workspace != nil {
		if err != nil {
			t.workspace.checkedOut = "" // in case the workspace is what broke
		}
		t.workspace.busy.Store(false) // before the jobs end, so that the next ones find it free
	}
	log := t.log.With("task", t.jobs[0].group(), "jobs", len(t.jobs), "seconds", time.Since(began).Round(time.Millisecond).Seconds())
	switch pause, err := t.settle(err); {
	case err == nil && t.jobs[0].Kind == subjectJob: // it comes with every poll
	case err == nil:
		t.server.metrics.tasks.WithLabelValues(t.label, "done").Inc()
		log.Info("task done")
	case ctx.Err() != nil:
		log.Info("task interrupted; it continues at the next start")
	default:
		t.server.metrics.tasks.WithLabelValues(t.label, "failed").Inc()
		log.Error("task failed", "cause", t.server.options.Project.Masker.String(err.Error()), "retry_in", pause.String())
	}
	if trySend(t.wake, struct{}{}); t.server.tasks.Add(-1) == 0 {
		debug.FreeOSMemory() // the server is idle for most of its life
	}
}

// settle ends the jobs, or after an error says how long they wait. Only the first call does anything.
func (t *task) settle(err error) (pause time.Duration, _ error) {
	t.settled.Do(func() {
		group := t.jobs[0].group()
		for _, j := range t.jobs {
			if err == nil {
				err = t.queue.finish(j)
			}
		}
		if err == nil {
			t.scheduler.succeeded(group)
		} else {
			pause = t.scheduler.failed(group, time.Now())
		}
		t.scheduler.ended(group)
		trySend(t.wake, struct{}{})
	})
	return pause, err
}

// guard turns a panic into an error, so that one repository cannot end the others.
func guard(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in qabot: %v\n%s", cause, debug.Stack())
		}
	}()
	return do()
}
