package main

import (
	"bufio"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"qabot/heartbeat/project"
	"qabot/heartbeat/state"
	"qabot/internal/markdown"
	"qabot/internal/qa"
	"qabot/runners/workflow"
	"qabot/runners/workflow/blind"
	"qabot/runners/workflow/correct"
	"qabot/runners/workflow/propagate"
	"qabot/runners/workflow/unit"
)

// workflows returns an empty value of each workflow that can be resumed.
func workflows() []workflow.Workflow {
	return []workflow.Workflow{
		&unit.Workflow{},
		&propagate.Workflow{},
		&blind.Workflow{},
		&correct.Workflow{},
	}
}

func workflowCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "workflow",
		Short: "Have agents write tests or fixes, with every claim checked",
		Long: `In a workflow, each agent works in its own folder, and qabot checks everything
that it produces. The result is a patch file, and also a pull request if Gitea
is set. Your own files are never changed.

Name the agent with --agent or QABOT_AGENT: hermes, codex, claude or exec:COMMAND.

Exit code: 0 completed; 1 failed; 2 bad input; 3 blocked, or waiting for an answer.`,
		Example: `  qabot workflow unit parser/lexer.go --agent codex
  qabot workflow resume`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return &qa.InputError{Cause: `qabot: name a workflow; "qabot workflow --help" lists them`}
		},
	}
	cmd.AddCommand(
		unitCommand(a),
		blindCommand(a),
		correctCommand(a),
		propagateCommand(a),
		witnessCommand(a),
		resumeCommand(a),
	)
	return cmd
}

// engineFlags are the flags of every command that runs on the engine.
type engineFlags struct {
	agents    []string
	isolation string
	yes       bool
}

func addEngineFlags(cmd *cobra.Command) *engineFlags {
	f := &engineFlags{}
	cmd.Flags().StringArrayVar(&f.agents, "agent", nil, "the `AGENT` for every role, or ROLE=AGENT for one (default: QABOT_AGENT)")
	addIsolationFlag(cmd, &f.isolation)
	cmd.Flags().BoolVar(&f.yes, "yes", false, "accept every plan without asking")
	return f
}

func addIsolationFlag(cmd *cobra.Command, value *string) {
	cmd.Flags().StringVar(value, "isolation", "landlock", "confine agents and tests by `landlock|staged`; staged gives each a folder, but enforces nothing")
}

func isStaged(isolation string) (bool, error) {
	if isolation != "landlock" && isolation != "staged" {
		return false, &qa.InputError{File: "--isolation", Cause: fmt.Sprintf("%q is not known; write landlock or staged", isolation)}
	}
	return isolation == "staged", nil
}

func resumeCommand(a *app) *cobra.Command {
	var reply workflow.Reply
	cmd := &cobra.Command{
		Use:   "resume [RUN]",
		Short: "Continue a run that was paused, blocked or killed",
		Long: `Continues from the last finished step of RUN, or of the newest unfinished run.
Accepted work is reused, and whatever was blocked is tried again.`,
		Example: `  qabot workflow resume
  qabot workflow resume --answer yes
  qabot workflow resume --answer "Q1=An empty name is an error" --answer "Q2=UTC"`,
		Args: cobra.MaximumNArgs(1),
	}
	flags := addEngineFlags(cmd)
	cmd.Flags().StringArrayVar(&reply.Answers, "answer", nil, "answer the open question with `TEXT`, or one of several with ID=TEXT")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := workflowOptions(a, flags)
		if err != nil {
			return err
		}
		var id qa.RunID
		if len(args) > 0 {
			id = qa.RunID(args[0])
		}
		result, err := workflow.Resume(cmd.Context(), options, id, reply, workflows()...)
		if err != nil {
			return err
		}
		return printWorkflow(a, result)
	}
	return cmd
}

// startWorkflow runs a workflow, prints its result and returns its exit code.
func startWorkflow(a *app, cmd *cobra.Command, flags *engineFlags, w workflow.Workflow) error {
	options, err := workflowOptions(a, flags)
	if err != nil {
		return err
	}
	result, err := workflow.Start(cmd.Context(), options, w)
	if err != nil {
		return err
	}
	return printWorkflow(a, result)
}

func workflowOptions(a *app, flags *engineFlags) (workflow.Options, error) {
	staged, err := isStaged(flags.isolation)
	if err != nil {
		return workflow.Options{}, err
	}
	settings, err := a.settingsWithAgents(flags.agents...)
	if err != nil {
		return workflow.Options{}, err
	}
	settings.Progress = a.stderr
	p := project.New(settings)
	defer p.Close()
	if err := p.Read(); err != nil {
		return workflow.Options{}, err
	}
	options := p.WorkflowOptions()
	options.Staged, options.Yes, options.Ask, options.Records = staged, flags.yes, asker(a), state.WorkflowRecords(settings)
	if !p.Online() {
		return options, nil
	}
	name := p.RepoName(p.Workspace.Config)
	if name == "" {
		return options, project.ErrNoRepo
	}
	options.Gitea = p.WorkflowGitea(p.Client.Repo(name))
	options.Gitea.Tracker = p.WorkflowTracker
	return options, nil
}

// asker puts questions to the person at the terminal, if there is one.
func asker(a *app) func(context.Context, workflow.Question) string {
	if in, ok := a.stdin.(*os.File); !ok || !term.IsTerminal(int(in.Fd())) {
		return nil
	}
	lines := bufio.NewReader(a.stdin)
	return func(ctx context.Context, q workflow.Question) string {
		a.notef("\n%s\n\n%s ", markdown.Plain(q.Text), workspaceText(a.dir).Say("workflow.prompt", q.Plan))
		answer := make(chan string, 1)
		go func() { line, _ := lines.ReadString('\n'); answer <- line }()
		select {
		case line := <-answer:
			return line
		case <-ctx.Done():
			return ""
		}
	}
}

// printWorkflow prints a result, and returns its exit code.
func printWorkflow(a *app, result workflow.Result) error {
	if a.json {
		if err := a.printJSON(result); err != nil {
			return err
		}
	} else {
		a.printf("%s", result.Markdown)
	}
	return workflowExit(a, result)
}

// workflowExit says what to do next, and returns the exit code.
func workflowExit(a *app, result workflow.Result) error {
	if result.Terminal != workflow.Completed {
		a.notef("qabot: %s: %s\n", result.Terminal, result.Reason)
	}
	if next := workspaceText(a.dir).Say("workflow.next", result); next != "" {
		a.notef("%s\n", next)
	}
	switch result.Terminal {
	case workflow.Completed:
		return nil
	case workflow.Failed:
		return exitFailed
	default:
		return exitStopped
	}
}
