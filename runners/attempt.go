package runners

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"qabot/internal/atomicfile"
	"qabot/internal/process"
	"qabot/internal/qa"
	"qabot/internal/workspace"
)

// exitSkipped is the one exit code but 0 after which nothing is amiss.
const exitSkipped = 77

// attempt is one job on its way from the registry to its facts.
type attempt struct {
	Measurement
	local   *Local
	runner  *runnerState
	slot    *slot
	measure bool

	command command
	output  *capture
	ending  string     // of the command; empty if it never ran
	steps   []*step    // those worth a place in the log
	before  stamps     // of the files that the runner's globs found before it ran
	budget  production // for the files that it produces
	// usedOut and usedSideChannel say what a person needs to set to reproduce it.
	usedOut, usedSideChannel bool
}

func (l *Local) attempt(ctx context.Context, job qa.Job, binding workspace.Binding, measure bool) (Measurement, error) {
	if job.Only.IsZero() {
		job.Only = binding.Test
	}
	slot, err := l.scratch.takeSlot()
	if atomicfile.DiskFull(err) {
		return Measurement{Attempt: qa.Attempt{Job: job, Obstacle: environment(diskFull)}, NoCoverage: diskFull}, nil
	}
	if err != nil {
		return Measurement{}, fmt.Errorf("saving evidence: %w", err)
	}
	a := &attempt{local: l, runner: l.stateOf(binding.Runner), slot: slot, measure: measure, output: l.newCapture()}
	a.Job, a.before = job, stamps{}
	defer a.output.discard()
	defer func() { l.scratch.returnSlot(slot, a.usedOut || a.usedSideChannel || err != nil) }()
	if measure {
		a.NoCoverage = "the command did not run"
	}

	if err = a.run(ctx); err != nil {
		return Measurement{}, err
	}
	if a.Obstacle != nil {
		a.Obstacle = &qa.Obstacle{Class: a.Obstacle.Class, Reason: l.masker.String(a.Obstacle.Reason)}
	}
	if err = a.saveEvidence(); err != nil {
		return Measurement{}, fmt.Errorf("saving evidence: %w", err)
	}
	return a.Measurement, nil
}

// run takes the lock, and runs the runner's commands in their order.
func (a *attempt) run(ctx context.Context) error {
	if a.Obstacle = a.runner.unfit; a.Obstacle != nil {
		return nil
	}
	if a.runner.Lock != "" {
		unlock, err := a.local.lock(ctx, a.runner.Lock)
		if err != nil {
			a.Obstacle = environment("the lock %s could not be taken: %v", a.runner.Lock, err)
			return ctx.Err()
		}
		defer unlock()
	}
	if failed, err := a.ready(ctx); err != nil || a.unbuilt(failed) || a.blockedBy(failed) {
		return err
	}
	// Only now, as the setup may have built the script.
	if a.command, a.Obstacle = a.findCommand(); a.Obstacle != nil {
		return nil
	}
	if err := a.readSubject(ctx); err != nil || a.Obstacle != nil {
		return err
	}
	err := a.runCommand(ctx)
	if err == nil && a.Obstacle == nil && a.troubled() {
		a.Obstacle = a.missingDependency()
	}
	if err == nil && a.runner.Check != "" && a.Obstacle == nil && a.troubled() {
		var check *step
		check, err = a.recheck(ctx)
		a.blockedBy(check)
	}
	// Hardware is put in order even when the run is cancelled.
	return errors.Join(err, a.tearDown(context.WithoutCancel(ctx)))
}

// blockedBy makes a failed step the attempt's obstacle.
func (a *attempt) blockedBy(s *step) bool {
	if s.failed() {
		a.steps = append(a.steps, s)
		a.Obstacle = environment("the runner %s cannot test: its %s", a.runner.Name, s.complaint())
	}
	return s.failed()
}

func (a *attempt) readSubject(ctx context.Context) error {
	if a.runner.Subject == "" {
		return nil
	}
	subject, err := a.runStep(ctx, "subject", a.runner.Subject)
	if err != nil || a.blockedBy(subject) {
		return err
	}
	if a.Subject = subjectLine(subject.stdout); a.Subject == "" {
		a.Obstacle = harness("the runner %s cannot test: its subject printed nothing; make it print what is under test", a.runner.Name)
	}
	return nil
}

func (a *attempt) tearDown(ctx context.Context) error {
	if a.runner.Teardown == "" {
		return nil
	}
	teardown, err := a.runStep(ctx, "teardown", a.runner.Teardown)
	if err != nil {
		return err
	}
	a.steps = append(a.steps, teardown)
	if teardown.failed() {
		a.note(qa.FailedTeardown, "the "+teardown.complaint())
		a.runner.mu.Lock()
		defer a.runner.mu.Unlock()
		a.runner.check = nil // the next case must not take the test rig on trust
	}
	return nil
}

func (a *attempt) spec(argv []string) process.Spec {
	return process.Spec{
		Argv: argv, Dir: a.local.root, Env: slices.Concat(a.runner.env, a.variables()),
		Timeout: a.runner.Timeout, Grace: a.runner.Grace, Confine: a.local.policy,
	}
}

// runCommand runs the case itself, and reads its reports.
func (a *attempt) runCommand(ctx context.Context) error {
	a.rememberFiles()
	spec := a.spec(a.command.argv)
	stderr := a.local.masker.Writer(a.output)
	stdout := stderr
	spec.Stdout, spec.Stderr = stdout, stderr
	readers := a.readStdout()
	if len(readers) > 0 {
		stdout = a.local.masker.Writer(a.output)
		spec.Stdout = io.MultiWriter(append(readers.writers(), stdout)...)
	}
	exit, err := process.Run(ctx, spec)
	readers.wait()
	if unstarted, ok := errors.AsType[*process.StartError](err); ok {
		a.Obstacle, a.Report = harness("the case could not be started: %v", unstarted), nil
		return nil
	}
	if err = errors.Join(err, stdout.Close(), stderr.Close()); err != nil {
		return err
	}
	a.ExitCode, a.Signal, a.TimedOut, a.Duration = exit.Code, exit.Signal, exit.TimedOut, exit.Duration
	a.ending = ending(exit, spec)
	if len(exit.Leaked) > 0 {
		a.note(qa.LeakedProcess, "left running, and ended by qabot: "+strings.Join(exit.Leaked, ", "))
	}
	if stdout.Masked() || stderr.Masked() {
		a.note(qa.SecretInOutput, "the output held a secret, which was masked")
	}
	a.readReportFiles()
	return nil
}

// troubled reports whether the command's ending is anything but a clean pass or a skip.
func (a *attempt) troubled() bool {
	if a.TimedOut || (a.ExitCode != 0 && a.ExitCode != exitSkipped) {
		return true
	}
	return a.Report != nil && a.ExitCode == 0 && (a.Report.CutShort != "" ||
		slices.ContainsFunc(a.Report.Tests, func(t qa.Test) bool { return t.Verdict == qa.Fail || t.Verdict == qa.Flaky }))
}

// note adds an anomaly, once.
func (a *attempt) note(kind qa.AnomalyKind, text string) {
	const maxAnomalies = 50 // more would drown the status page
	anomaly := qa.Anomaly{Case: a.Case, Kind: kind, Text: oneLine(a.local.mask(text))}
	if anomaly.Text != "" && len(a.Anomalies) < maxAnomalies && !slices.Contains(a.Anomalies, anomaly) {
		a.Anomalies = append(a.Anomalies, anomaly)
	}
}

func (l *Local) mask(text string) string { return l.clean(l.masker.String(text)) }
