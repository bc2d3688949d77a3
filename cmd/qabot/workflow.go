package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"qabot/internal/forge"
	"qabot/internal/markdown"
	"qabot/internal/qa"
	"qabot/internal/records"
	"qabot/internal/redact"
	"qabot/internal/source"
	"qabot/internal/workspace"
	"qabot/runners/workflow"
	"qabot/runners/workflow/agent"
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

func (a *app) workflowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "workflow",
		Short: "Have agents write tests or fixes, with every claim checked",
		Long: `In a workflow, agents play roles in folders of their own, and qabot checks all
that they hand in. It ends in a patch file, and in a pull request where Gitea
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
		a.unitCommand(),
		a.blindCommand(),
		a.correctCommand(),
		a.propagateCommand(),
		a.witnessCommand(),
		a.resumeCommand(),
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
	cmd.Flags().StringVar(&f.isolation, "isolation", "landlock", "keep roles apart by `landlock|staged`; staged gives each a folder, but enforces nothing")
	cmd.Flags().BoolVar(&f.yes, "yes", false, "accept every plan without asking")
	return f
}

func (a *app) resumeCommand() *cobra.Command {
	var reply workflow.Reply
	cmd := &cobra.Command{
		Use:   "resume [RUN]",
		Short: "Go on with a run that was paused, blocked or killed",
		Long: `Goes on from the last sealed step of RUN, or of the newest run that can go on.
No sealed role is played again, and what the surroundings blocked is tried afresh.`,
		Example: `  qabot workflow resume
  qabot workflow resume --answer yes
  qabot workflow resume --answer "Q1=An empty name is an error" --answer "Q2=UTC"`,
		Args: cobra.MaximumNArgs(1),
	}
	flags := addEngineFlags(cmd)
	cmd.Flags().StringArrayVar(&reply.Answers, "answer", nil, "answer the open question with `TEXT`, or one of several with ID=TEXT")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := a.workflowOptions(flags)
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
		return a.printWorkflow(result)
	}
	return cmd
}

// startWorkflow runs a workflow, prints its result and returns its exit code.
func (a *app) startWorkflow(cmd *cobra.Command, flags *engineFlags, w workflow.Workflow) error {
	options, err := a.workflowOptions(flags)
	if err != nil {
		return err
	}
	result, err := workflow.Start(cmd.Context(), options, w)
	if err != nil {
		return err
	}
	return a.printWorkflow(result)
}

func (a *app) workflowOptions(flags *engineFlags) (workflow.Options, error) {
	options := workflow.Options{Staged: flags.isolation == "staged", Yes: flags.yes, Progress: a.stderr, Records: a.lendRecords, Ask: a.asker()}
	if flags.isolation != "landlock" && !options.Staged {
		return options, &qa.InputError{File: "--isolation", Cause: fmt.Sprintf("%q is not known; write landlock or staged", flags.isolation)}
	}
	s, err := a.settings()
	if err != nil {
		return options, err
	}
	options.Masker, options.PassEnv = redact.New(s.secrets()...), s.passEnv
	if options.Agents, err = agent.ReadTeam(os.Environ(), flags.agents); err != nil {
		return options, err
	}
	if options.Workspace, err = workspace.Load(a.dir); err != nil || s.giteaURL == "" {
		return options, err
	}
	options.Gitea, err = a.workflowGitea(s, options.Workspace.Config.Repo)
	return options, err
}

func (a *app) workflowGitea(s settings, name string) (*workflow.Gitea, error) {
	if name == "" {
		checkout, err := source.OpenCheckout(a.dir)
		if err != nil {
			return nil, err
		}
		var found bool
		if name, found = forge.RepoFromRemote(checkout.Origin()); !found {
			return nil, &qa.Finding{Problem: "no origin remote says which Gitea repository this is",
				Mend: "write repo: OWNER/NAME in " + workspace.ConfigFile}
		}
	}
	client, err := forge.New(forge.Options{URL: s.giteaURL, Token: s.token})
	if err != nil {
		return nil, err
	}
	repo := client.Repo(name)
	return &workflow.Gitea{Repo: repo, Source: source.Options{
		Remote: source.Remote{URL: repo.GitURL(), Token: s.token}, SigningKey: s.signingKey,
	}}, nil
}

// lendRecords waits its turn behind a heartbeat: an agent's work is too dear to drop for that.
func (a *app) lendRecords(ctx context.Context) (*records.Store, func(), error) {
	unlock, err := records.Lock(a.dir)
	if errors.Is(err, records.ErrBusy) {
		a.notef("Waiting for another qabot in this workspace to finish.\n")
	}
	for errors.Is(err, records.ErrBusy) {
		select {
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		case <-time.After(time.Second):
			unlock, err = records.Lock(a.dir)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	store, err := a.openRecords(true)
	if err != nil {
		unlock()
		return nil, nil, err
	}
	return store, func() { store.Close(); unlock() }, nil
}

// asker puts questions to the person at the terminal, if there is one.
func (a *app) asker() func(context.Context, workflow.Question) string {
	if in, ok := a.stdin.(*os.File); !ok || !term.IsTerminal(int(in.Fd())) {
		return nil
	}
	lines := bufio.NewReader(a.stdin)
	return func(ctx context.Context, q workflow.Question) string {
		hint := "Your answer"
		if q.Plan {
			hint = "yes or no"
		}
		a.notef("\n%s\n\n%s (or just Enter to pause the run): ", markdown.Plain(q.Text), hint)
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
func (a *app) printWorkflow(result workflow.Result) error {
	if a.json {
		if err := a.printJSON(result); err != nil {
			return err
		}
	} else {
		a.printf("%s", result.Markdown)
	}
	return a.workflowExit(result)
}

// workflowExit says what to do next, and returns the exit code.
func (a *app) workflowExit(result workflow.Result) error {
	if result.Terminal != workflow.Completed {
		a.notef("qabot: %s: %s\n", result.Terminal, result.Reason)
	}
	if result.Patch != "" {
		a.notef("Patch, for git apply: %s\n", result.Patch)
	}
	if result.PullRequest != "" {
		a.notef("Pull request: %s\n", result.PullRequest)
	}
	switch {
	case len(result.Questions) > 0:
		a.notef("To answer: qabot workflow resume %s --answer Q1=TEXT\n", result.RunID)
	case result.Resumable:
		a.notef("To go on: qabot workflow resume %s\n", result.RunID)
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
