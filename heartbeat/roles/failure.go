// Package roles has an agent look at a heartbeat's failures. What it says is shown as its opinion, and decides nothing.
package roles

import (
	"context"
	"errors"

	"qabot/heartbeat/project"
	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/workspace"
	"qabot/runners/workflow"
)

// failure is what an agent is told of a fault.
type failure struct {
	Case      qa.CaseID `json:"case"`
	Title     string    `json:"title"`
	Readme    string    `json:"readme"`
	Test      string    `json:"test,omitempty"`
	Reproduce string    `json:"command"`
	Message   string    `json:"message"`
	Output    string    `json:"output"`
}

func describeFailure(space *workspace.Workspace, symptom *history.Symptom) failure {
	row, _ := space.Find(string(symptom.Case))
	return failure{
		Case: symptom.Case, Title: row.Title, Readme: workspace.CaseReadme(symptom.Case), Test: symptom.Test.String(),
		Reproduce: symptom.Reproduce, Message: symptom.Message, Output: symptom.Excerpt,
	}
}

// play runs a workflow that keeps nothing on disk. Any ending but Completed is an error.
func play(ctx context.Context, p *project.Project, w workflow.Workflow) error {
	options := p.WorkflowOptions()
	options.Throwaway = true
	result, err := workflow.Start(ctx, options, w)
	if err == nil && result.Terminal != workflow.Completed {
		return errors.New(result.Reason)
	}
	return err
}
