package runners

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"qabot/internal/qa"
	"qabot/internal/triage"
	"qabot/internal/workspace"
)

// needs reports whether the setup must run. One that failed on the project's code is a failure like any other, and so is retried.
func (a *attempt) needs(setup *step) bool {
	return setup == nil || setup.replaced.Load() || setup.unbuiltAt > 0 && setup.unbuiltAt < a.Job.Attempt
}

// setUp runs a setup once for an environment, even if several runners have it: a second
// `npm ci` would pull the modules from under the first runner's cases.
func (a *attempt) setUp(ctx context.Context) (*step, error) {
	l, s := a.local, a.runner
	l.setupMu.Lock()
	defer l.setupMu.Unlock()
	environment, before := s.binding.Environment().Name, l.setups[s.setupKey]
	if before != nil && before.environment != environment {
		before.replaced.Store(true)
	}
	if !a.needs(before) {
		return before, nil
	}
	spec := a.spec(l.shellCommand(s.Setup))
	spec.Env = append(slices.Clip(s.env), varCommit+"="+string(a.Commit))
	spec.Timeout = max(spec.Timeout, workspace.DefaultTimeout) // a build is slower than a case
	ok := false
	if l.onSetup != nil {
		done := l.onSetup()
		defer func() { done(ok) }()
	}
	running := l.timeline.begin(qa.Job{})
	done, err := a.runSpec(ctx, "setup", spec)
	time.Sleep(clockLag) // so that what it wrote last is not taken for the first case's
	l.timeline.finish(running, nil)
	if err != nil {
		return nil, err
	}
	if ok = done.ok; !ok && !done.exit.TimedOut && triage.OwnCodeFailed(done.exit.Code, done.output, l.project()) {
		done.unbuiltAt = max(a.Job.Attempt, 1)
	}
	l.setups[s.setupKey], done.environment = done, environment
	return done, nil
}

// unbuilt makes a setup that failed on the project's own code the attempt's failure.
func (a *attempt) unbuilt(setup *step) bool {
	if setup == nil || setup.unbuiltAt == 0 {
		return false
	}
	a.ExitCode, a.Duration, a.ending = setup.exit.Code, setup.exit.Duration, "setup: "+setup.ending
	a.command = command{shell: a.runner.Setup, argv: a.local.shellCommand(a.runner.Setup)}
	_, _ = a.output.Write([]byte(setup.output)) // the capture remembers its own trouble
	return true
}

// missingDependency blocks a command that failed for want of a package, before any test could.
func (a *attempt) missingDependency() *qa.Obstacle {
	if said := triage.MissingDependency(a.Report, a.output.text(triageOutput), a.local.project()); said != "" {
		return a.environment("no_dependency", values{"Runner": a.runner.Name, "Said": oneLine(said)})
	}
	return nil
}

// project is the checkout as triage may ask about it.
func (l *Local) project() triage.Project {
	const maxManifest = 1 << 20
	return triage.Project{
		Roots: []string{filepath.ToSlash(l.root), filepath.ToSlash(cmp.Or(l.tracked.root, l.root))},
		Files: l.projectFiles,
		Read: func(name string) string {
			text, _ := readStart(l.checkout, name, maxManifest) // one that is gone declares nothing
			return string(text)
		},
	}
}

// projectFiles are the tracked files, or outside git all that lie near the top.
func (l *Local) projectFiles() []string {
	if l.tracked.names != nil {
		return slices.Clone(l.tracked.names())
	}
	var files []string
	for _, depth := range []string{"*", "*/*", "*/*/*"} {
		found, _ := fs.Glob(l.checkout.FS(), depth) // the patterns are sound
		files = append(files, found...)
	}
	return slices.DeleteFunc(files, func(name string) bool { return strings.HasPrefix(path.Dir(name), "node_modules") })
}
