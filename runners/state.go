package runners

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"qabot/internal/process"
	"qabot/internal/qa"
	"qabot/internal/workspace"
)

// maxFailedChecks is how often in a row a check may fail before the runner's other
// cases are blocked unasked. A dead board must not cost a time-out for each of them.
const maxFailedChecks = 3

// runnerState is one runner's state in one checkout.
type runnerState struct {
	*workspace.Runner
	env   []string
	unfit *qa.Obstacle // keeps all its cases from running

	mu           sync.Mutex
	setup        *step
	check        *step // the latest
	failedChecks int
}

func (l *Local) stateOf(runner *workspace.Runner, w wording) *runnerState {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.states[runner]; s != nil {
		return s
	}
	passed, unfit := l.sandbox.passed(runner, w)
	s := &runnerState{Runner: runner, env: process.SetEnv(l.env, passed...), unfit: unfit}
	if missing := Missing(l.root, runner); unfit == nil && len(missing) > 0 {
		s.unfit = w.environment("requires", values{"Runner": runner.Name, "Missing": strings.Join(missing, ", ")})
	}
	l.states[runner] = s
	return s
}

// Missing returns the programs that a runner requires and this machine lacks.
func Missing(root string, runner *workspace.Runner) []string {
	return slices.DeleteFunc(slices.Clone(runner.Requires), func(name string) bool {
		if filepath.IsAbs(name) {
			_, err := exec.LookPath(name)
			return err == nil
		}
		_, err := process.LookPath(name, root, os.Environ())
		return err == nil
	})
}

// ready runs the setup and the check where they are due, and returns the one that failed, if any.
func (a *attempt) ready(ctx context.Context) (*step, error) {
	s := a.runner
	if s.Setup == "" && s.Check == "" {
		return nil, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	if s.Setup != "" && a.needs(s.setup) {
		if s.setup, err = a.setUp(ctx); err != nil {
			return nil, err
		}
	}
	if s.setup.failed() {
		return s.setup, nil
	}
	if s.Check != "" && (s.check == nil || s.check.failed()) && s.failedChecks < maxFailedChecks {
		err = a.check(ctx)
	}
	if s.check.failed() {
		return s.check, err
	}
	return nil, err
}

// check asks whether the runner can test. The caller holds the runner's mutex.
func (a *attempt) check(ctx context.Context) error {
	s := a.runner
	done, err := a.runStep(ctx, "check", s.Check)
	if err != nil {
		return err
	}
	s.check = done
	if s.failedChecks++; !done.failed() {
		s.failedChecks = 0
	}
	return nil
}

// recheck tells a broken product from a broken test rig, after a failure.
func (a *attempt) recheck(ctx context.Context) (*step, error) {
	s := a.runner
	s.mu.Lock()
	defer s.mu.Unlock()
	err := a.check(ctx)
	return s.check, err
}
