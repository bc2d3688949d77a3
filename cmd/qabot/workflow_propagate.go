package main

import (
	"os"

	"github.com/spf13/cobra"

	"qabot/internal/allium"
	"qabot/internal/markdown"
	"qabot/internal/qa"
	"qabot/runners/workflow"
	"qabot/runners/workflow/propagate"
	"qabot/templates"
)

func propagateCommand(a *app) *cobra.Command {
	var (
		w           propagate.Workflow
		plan, model string
		alliumJSON  bool
	)
	cmd := &cobra.Command{
		Use:   "propagate SPEC.allium",
		Short: "Write tests for an Allium specification",
		Long: `Has agents write a test for each obligation of an Allium specification. One is
covered only if qabot finds its "obligation: ID" comment on a test that the
runner's report shows has run.

The obligations come from --plan, else from the allium program on PATH, else
from an agent. The runner must have report: in the registry.

It exits 0 if some obligations are covered and the rest are declared gaps, each
with its reason. To require them all, read obligations.uncovered in the JSON.`,
		Example: `  qabot workflow propagate specs/loan.allium --runner pytest
  qabot workflow propagate specs/loan.allium --plan plan.json --model model.json --mode surface`,
		Args: cobra.ExactArgs(1),
	}
	engine, flags := addEngineFlags(cmd), cmd.Flags()
	flags.StringVar(&w.Runner, "runner", "", "run the tests with runner `NAME` (default: the only one with a report)")
	flags.StringVar(&plan, "plan", "", "a `FILE` with the output of \"allium plan\"")
	flags.StringVar(&model, "model", "", "a `FILE` with the output of \"allium model\"")
	flags.StringVar((*string)(&w.Mode), "mode", string(propagate.SpecMode), "cover the `spec|surface`: every obligation, or those of surfaces and contracts")
	flags.BoolVar(&w.SpecFirst, "spec-first", false, "the code is yet to be written, so a failing test counts")
	flags.BoolVar(&alliumJSON, "allium-json", false, "print only the JSON that Allium's own loop reads")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		w.Spec, w.CLI = a.fromRoot(args[0]), propagate.InstalledCLI()
		if w.Plan, err = readAllium(a, plan); err != nil {
			return err
		}
		if w.Model, err = readAllium(a, model); err != nil {
			return err
		}
		options, err := workflowOptions(a, engine)
		if err != nil {
			return err
		}
		result, err := workflow.Start(cmd.Context(), options, &w)
		if err != nil {
			return err
		}
		return printPropagated(a, result, alliumJSON)
	}
	return cmd
}

func readAllium(a *app, name string) (*allium.Document, error) {
	if name == "" {
		return nil, nil
	}
	file, err := os.Open(a.path(name))
	if err != nil {
		return nil, qa.BadInput(name, 0, templates.Message("allium.unopened", nil))
	}
	defer func() { _ = file.Close() }()
	document, err := allium.Load(name, file)
	return &document, err
}

func printPropagated(a *app, result workflow.Result, alliumJSON bool) error {
	var details propagate.Details
	err := result.Details(&details)
	for _, warning := range details.Warnings() {
		a.notef("warning: %s\n", markdown.Plain(workspaceText(a.dir).Error(warning)))
	}
	switch {
	case err != nil:
	case a.json && !alliumJSON:
		err = a.printJSON(result)
	case details.Summary == "": // it stopped before the obligations were known, and no count would be true
	case alliumJSON:
		err = a.printJSON(struct {
			Phase string `json:"phase"`
			propagate.Reconciliation
		}{result.Workflow, details.Reconciliation})
	default:
		a.printf("%s\n", details.Summary)
		for _, gap := range details.Uncovered {
			a.printf("%s: %s: %s\n", gap.Obligation, gap.Classification, gap.Reason)
		}
	}
	if err != nil {
		return err
	}
	for _, question := range result.Questions {
		a.notef("%s: %s\n", question.ID, markdown.Plain(question.Text))
	}
	return workflowExit(a, result)
}
