package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"qabot/internal/markdown"
	"qabot/internal/progress"
	"qabot/internal/qa"
	"qabot/internal/redact"
	"qabot/internal/source"
	"qabot/internal/untracked"
	"qabot/internal/workspace"
	"qabot/runners"
	"qabot/runners/checkout"
)

func (a *app) runCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "run CASE...",
		Short: "Run cases in the work tree and show their output",
		Long: `Runs the named cases one after another on this machine, as a heartbeat
would, retries included. It records nothing and files nothing.

It exits 1 if a case failed, 3 if one was blocked or none ran, and else 0.
With --json the cases' output goes to standard error.`,
		Example: "  qabot run TC-001 TC-002",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := workspace.Load(a.dir)
			if err != nil {
				return err
			}
			cases, err := findCases(w, args)
			if err != nil {
				return err
			}
			results, err := a.runCases(cmd.Context(), w, cases)
			if err != nil {
				return err
			}
			return a.printRun(results)
		},
	}
}

// findCases returns the named cases, once each and in the inventory's order.
func findCases(w *workspace.Workspace, names []string) ([]qa.Case, error) {
	named := map[qa.CaseID]bool{}
	for _, name := range names {
		c, err := w.Find(name)
		if err != nil {
			return nil, err
		}
		named[c.ID] = true
	}
	return slices.DeleteFunc(slices.Clone(w.Cases), func(c qa.Case) bool { return !named[c.ID] }), nil
}

func (a *app) runCases(ctx context.Context, w *workspace.Workspace, cases []qa.Case) ([]qa.Result, error) {
	settings, err := a.settings()
	if err != nil {
		return nil, err
	}
	tree, err := source.OpenCheckout(a.dir)
	if err != nil {
		return nil, err
	}
	before, err := untracked.Read(tree)
	if err != nil {
		return nil, err
	}
	output := progress.NewOutput(a.stdout)
	if a.json {
		output = progress.NewOutput(a.stderr)
	}
	defer output.EndLine()
	env, err := checkout.InWorkTree(tree, runners.Options{
		Root: a.dir, Registry: w.Registry, Masker: redact.New(settings.secrets()...), Live: output,
	})
	if err != nil {
		return nil, err
	}
	batch := runners.Batch{Registry: w.Registry, Commit: tree.Head, Language: w.Config.Language, Jobs: 1, Started: func(job qa.Job) {
		output.EndLine()
		a.announce(job)
	}}
	var unrun []qa.Result
	for _, c := range cases {
		if c.Status.Runnable() {
			batch.Cases = append(batch.Cases, c)
		} else {
			unrun = append(unrun, qa.Result{Case: c.ID, Verdict: qa.NotRun,
				Summary: "its status is " + string(c.Status) + "; make it active in " + workspace.InventoryFile})
		}
	}
	results, err := runners.Run(ctx, env, batch)
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	_ = before.NoteRun(results) // or the next heartbeat names what the cases left, for a person to judge
	return append(results, unrun...), errors.Join(err, env.Close())
}

func (a *app) announce(job qa.Job) {
	a.notef("=== %s", job.Case)
	if job.Attempt > 1 {
		a.notef(", attempt %d", job.Attempt)
	}
	if !job.Only.IsZero() {
		a.notef(", only %s", markdown.Line(job.Only.String()))
	}
	a.notef("\n")
}

// ranCase is one case of "qabot run --json".
type ranCase struct {
	ID        qa.CaseID    `json:"id"`
	Verdict   qa.Verdict   `json:"verdict"`
	Class     qa.Class     `json:"class,omitempty"`
	Attempts  int          `json:"attempts"`
	Summary   string       `json:"summary,omitempty"`
	Subject   string       `json:"subject,omitempty"`
	Counts    qa.Counts    `json:"counts,omitzero"`
	Failures  []qa.Failure `json:"failures,omitempty"`
	Anomalies []qa.Anomaly `json:"anomalies,omitempty"`
}

func (a *app) printRun(results []qa.Result) error {
	var cases []ranCase
	for _, r := range results {
		cases = append(cases, ranCase{r.Case, r.Verdict, r.Class, r.Attempts, r.Summary, r.Subject, r.Counts, r.Failures, r.Anomalies})
		if !a.json {
			a.printVerdict(r)
		}
	}
	if a.json {
		if err := a.printJSON(map[string][]ranCase{"cases": cases}); err != nil {
			return err
		}
	}
	has := func(is func(qa.Verdict) bool) bool {
		return slices.ContainsFunc(results, func(r qa.Result) bool { return is(r.Verdict) })
	}
	switch {
	case has(func(v qa.Verdict) bool { return v == qa.Fail }):
		return exitFailed
	case has(func(v qa.Verdict) bool { return v == qa.Blocked }), !has(qa.Verdict.Executed):
		return exitStopped
	}
	return nil
}

func (a *app) printVerdict(result qa.Result) {
	const indent, shown = "        ", 10
	a.printf("%s\n", progress.Line(result))
	for _, failure := range result.Failures[:min(len(result.Failures), shown)] {
		if len(result.Failures) > 1 {
			a.printf(indent+"%s\n", markdown.Line(failure.Test.String()+": "+failure.Message))
		}
	}
	if len(result.Failures) > 0 {
		a.printf(indent+"reproduce: %s\n", strings.TrimSpace(markdown.Plain(result.Failures[0].Reproduce)))
	}
	for _, anomaly := range result.Anomalies {
		a.printf(indent+"anomaly: %s\n", anomaly.Text)
	}
}
