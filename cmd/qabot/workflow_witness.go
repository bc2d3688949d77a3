package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"qabot/internal/markdown"
	"qabot/internal/qa"
	"qabot/runners/workflow"
	"qabot/runners/workflow/propagate"
	"qabot/templates"
)

func witnessCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "witness [SPEC.allium]",
		Short: "Check that no generated test was edited by hand",
		Long: `Hashes the tests that "workflow propagate" wrote, for one specification or for
all, and compares them with qabot's ledger. Editing the .allium-loop file to
match does not help. It needs no agent, and runs no test.

Exit code: 0 all are intact; 1 one is edited or missing; 3 there is none to check.`,
		Example: "  qabot workflow witness\n  qabot workflow witness specs/loan.allium",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			spec := ""
			if len(args) > 0 {
				spec = a.fromRoot(args[0])
			}
			testimony, err := runWitness(cmd.Context(), a, spec)
			if err != nil {
				return err
			}
			return printTestimony(a.terminal, workspaceText(a.dir), testimony)
		},
	}
}

func runWitness(ctx context.Context, a *app, spec string) (propagate.Testimony, error) {
	reader, err := a.reader()
	if err != nil {
		return propagate.Testimony{}, err
	}
	store, err := reader.Open(ctx)
	if err != nil {
		return propagate.Testimony{}, err
	}
	defer store.Close()
	return propagate.Witness(store, os.DirFS(a.dir), spec)
}

func printTestimony(t *terminal, text *templates.Text, testimony propagate.Testimony) error {
	terminal, reason := workflow.Completed, text.Say("witness.count", testimony)
	if testimony.Faults() > 0 {
		terminal = workflow.Failed
	}
	for _, run := range testimony.Unapplied {
		t.notef("%s\n", text.Say("witness.unapplied", run))
	}
	if t.json {
		err := t.printJSON(struct {
			Format   int               `json:"format"`
			Workflow string            `json:"workflow"`
			Terminal workflow.Terminal `json:"terminal"`
			Reason   string            `json:"reason"`
			Patch    string            `json:"patch"`
			propagate.Testimony
		}{qa.Format, "witness", terminal, reason, "", testimony})
		if err != nil {
			return err
		}
	} else {
		t.printf("%s\n", reason)
		for _, test := range testimony.Tests {
			if test.State != propagate.Intact {
				t.printf("%s\n", markdown.Plain(text.Say("witness.test", test)))
			}
		}
	}
	if terminal == workflow.Failed {
		t.notef("%s\n", text.Say("witness.remedy", nil))
		return exitFailed
	}
	return nil
}
