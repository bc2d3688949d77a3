package main

import (
	"strings"

	"github.com/spf13/cobra"

	"qabot/heartbeat/query"
	"qabot/internal/markdown"
	"qabot/templates"
)

func (a *app) historyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "history [CASE]",
		Short: "List past runs, or one case's verdict in each",
		Long: `Lists the runs in the records, the latest first. With a case, it lists that
case's verdict in each run, and the tests within it that failed lately.
"qabot evidence CASE --run ID" writes out the evidence of any of them.`,
		Example: "  qabot history\n  qabot history TC-001",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			reader, err := a.reader()
			if err != nil {
				return err
			}
			past, err := reader.History(cmd.Context(), strings.Join(args, ""))
			if err != nil {
				return err
			}
			a.printNotes(past.Notes)
			if a.json {
				return a.printJSON(past)
			}
			a.printHistory(past)
			return nil
		},
	}
}

func (a *app) printHistory(past query.History) {
	if len(past.Runs) == 0 {
		a.printf("No run is on record; try \"qabot heartbeat\".\n")
		return
	}
	rows := [][]string{{"RUN", "TIME", "COMMIT", "STATE", "RESULT"}}
	for _, run := range past.Runs {
		state, result := string(run.State), run.Verdicts.String()
		if run.Local {
			state += " (local)"
		}
		if past.Case != "" {
			result = string(run.Verdict)
		}
		rows = append(rows, []string{string(run.RunID), run.Time.Format(templates.TimeLayout), revisionName(run.Commit, run.Dirty), state, result})
	}
	a.printColumns(rows)
	if len(past.Tests) == 0 {
		return
	}
	rows = [][]string{{"LAST 10", "SUITE", "TEST"}}
	for _, test := range past.Tests {
		name := markdown.Line(test.Name)
		if test.Quarantined {
			name += " (quarantined)"
		}
		rows = append(rows, []string{strip(test.Recent), markdown.Line(test.Suite), name})
	}
	a.printf("\n")
	a.printColumns(rows)
}
