package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"qabot/heartbeat/query"
	"qabot/internal/markdown"
	"qabot/internal/qa"
	"qabot/templates"
	"qabot/wiki"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show the status table",
		Long: `Shows each case's latest verdict from the records, failures first, and runs nothing.
LAST 10 is oldest first: . pass, F fail, ~ flaky, B blocked, s skipped.`,
		Example: "  qabot status\n  qabot status --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			reader, err := a.reader()
			if err != nil {
				return err
			}
			status, err := reader.Status(cmd.Context())
			if err != nil {
				return err
			}
			a.printNotes(status.Notes)
			if a.json {
				return a.printJSON(status)
			}
			a.printStatus(status)
			return nil
		},
	}
}

func (a *app) printStatus(status query.Status) {
	if status.RunID == "" {
		a.printf("Nothing has run yet; try \"qabot heartbeat\".\n\n")
	} else {
		a.printf("Tested %s at %s: inventory %d, scope %d, executed %d\n\n", revisionName(status.Commit, status.Dirty),
			status.Time.Format(templates.TimeLayout), status.InventoryTotal, status.RunScope, status.ExecutedCount)
	}
	rows := [][]string{{"CASE", "PRIORITY", "METHOD", "VERDICT", "LAST 10", "ISSUE", "SUMMARY"}}
	for _, row := range status.Cases {
		verdict := string(row.Shown())
		if row.Quarantined {
			verdict += " (quarantined)"
		}
		rows = append(rows, []string{
			string(row.ID), row.Priority.String(), row.Method, verdict, strip(row.Recent), issueLinks(row.Issues), rowSummary(row),
		})
	}
	a.printColumns(rows)
	a.printHeld(status.Held)
}

func rowSummary(row wiki.Row) string {
	if row.Shown() == qa.NotRun {
		return cmp.Or(map[string]string{
			"window": "did not fit the window", "unnamed": "not among the cases asked for", "unseen": "not run yet",
		}[row.LeftOut], row.LeftOut)
	}
	return markdown.Clip(markdown.Line(row.Summary), 80)
}

func revisionName(commit qa.Commit, dirty bool) string {
	switch {
	case commit == "":
		return "the work tree"
	case dirty:
		return commit.Short() + "+changes"
	}
	return commit.Short()
}

func strip(verdicts []qa.Verdict) string {
	marks := map[qa.Verdict]string{qa.Pass: ".", qa.Fail: "F", qa.Flaky: "~", qa.Blocked: "B", qa.Skipped: "s"}
	var out strings.Builder
	for _, verdict := range verdicts {
		out.WriteString(marks[verdict])
	}
	return out.String()
}
