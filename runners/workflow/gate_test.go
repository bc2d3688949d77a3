package workflow_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"qabot/internal/redact"
	"qabot/internal/tooltest"
	"qabot/runners/workflow"
	"qabot/runners/workflow/workflowtest"
)

func TestBadAgentsEndInAClearTerminal(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	const failed, blocked = workflow.Failed, workflow.Blocked
	for name, tc := range map[string]struct {
		turn     turn
		terminal workflow.Terminal
		reason   string
		calls    int
	}{
		"writes nothing":        {turn{}, failed, "wrote no artifact", 3},
		"crashes":               {turn{Shell: "kill -SEGV $$"}, failed, "crashed with signal SIGSEGV", 1},
		"exits 124":             {turn{Shell: "echo last words >&2; exit 124"}, failed, "code 124 and wrote no artifact (last words)", 1},
		"prints without end":    {turn{Shell: "cat /dev/zero"}, failed, "printed more than 64 MiB", 1},
		"is not installed":      {turn{Shell: "no-such-agent"}, blocked, "could not start", 1},
		"loses its model":       {turn{Shell: `echo '{"type":"turn.failed","error":{"message":"gone"}}'`}, blocked, "runtime failed: gone", 2},
		"is denied":             {turn{Shell: "echo 'Permission denied' >&2; exit 1"}, blocked, "Permission denied", 1},
		"says it is blocked":    {turn{Artifact: `{"blocked": "no compiler"}`, Shell: "echo rate limit >&2; exit 1"}, blocked, "no compiler", 1},
		"writes prose":          {turn{Artifact: "Done!"}, failed, "not JSON", 3},
		"ignores the schema":    {turn{Artifact: note{Class: "mine", Summary: "x"}}, failed, "at '/class'", 3},
		"links its artifact":    {turn{Shell: `ln -s "$QA_INPUT" "$QA_ARTIFACT"`}, failed, "is a link or a device", 3},
		"makes it a pipe":       {turn{Shell: `mkfifo "$QA_ARTIFACT"`}, failed, "is a link or a device", 3},
		"makes it huge":         {turn{Shell: `truncate -s 9M "$QA_ARTIFACT"`}, failed, "larger than 8 MiB", 3},
		"returns a link":        {turn{Artifact: fine(), Shell: `ln -s "$HOME" notes/home`}, failed, `"notes/home" is a link`, 3},
		"links a folder out":    {turn{Artifact: fine(), Shell: `mv notes "$HOME"; ln -s "$HOME/notes" notes`}, failed, `"notes" is a link`, 3},
		"edits what it may not": {turn{Artifact: fine(), Shell: "echo tcudorp >main.txt"}, failed, `"main.txt" was created, changed or deleted`, 3},
		"deletes it":            {turn{Artifact: fine(), Shell: "rm main.txt"}, failed, "does not own it", 3},
		"changes its mode":      {turn{Artifact: fine(), Shell: "chmod +x main.txt"}, failed, "does not own it", 3},
		"adds beside it":        {turn{Artifact: fine(), Shell: "touch other.sh"}, failed, "does not own it", 3},
		"edits its input":       {turn{Artifact: fine(), Shell: `echo >>"$QA_INPUT"`}, failed, "is sealed", 3},
		"names a file oddly":    {turn{Artifact: fine(), Shell: "touch 'notes/a\nb'"}, failed, "cannot go into a patch", 3},
		"leaves too many files": {turn{Artifact: fine(), Shell: "touch notes/{1..501}"}, failed, "more than 500 files", 3},
		"copies a secret":       {turn{Artifact: fine(), Files: map[string]string{"notes/key": "open-sesame"}}, failed, "holds a secret", 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options, agent := project(t, always(tc.turn))
			options.Masker = redact.New("open-sesame")
			before := contents(t, options.Workspace.Root, ".qa")
			result := start(t, options, roles(""))
			expect(t, result, tc.terminal, tc.reason)
			if calls := len(agent.Calls("")); calls != tc.calls || result.Patch != "" {
				t.Errorf("%d calls and the patch %q; want %d and none", calls, result.Patch, tc.calls)
			}
			if contents(t, options.Workspace.Root, ".qa") != before {
				t.Error("the user's tree changed")
			}
		})
	}
}

func TestHungAgentGetsOneRetryAndCanBeResumed(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	options, agent := project(t, always(turn{Artifact: fine()}))
	hung := options
	hung.Agents = workflowtest.NewAgent(t, always(turn{Shell: "sleep 600"})).Team()
	hung.Agents.Timeout = 100 * time.Millisecond
	result := start(t, hung, roles(""))
	if expect(t, result, workflow.Blocked, "ran out of time"); result.Phases[0].Calls != 2 {
		t.Errorf("%d calls", result.Phases[0].Calls)
	}
	if expect(t, resume(t, options, roles(""), workflow.Reply{}), workflow.Completed, "done"); len(agent.Calls("")) != 1 {
		t.Errorf("calls: %v", agent.Calls(""))
	}
}

func TestRefusalGoesBackWithItsReasonsAndItsWork(t *testing.T) {
	t.Parallel()
	options, agent := project(t, func(c call) turn {
		if c.N == 1 {
			return turn{Artifact: note{"test", "first try"}, Shell: `echo new >notes/draft; echo edited >notes/old.txt; touch "$HOME/memory" "$TMPDIR/memory"`}
		}
		return turn{Artifact: fine(), Shell: `ls "$HOME" "$TMPDIR" >&3; cat .qabot/refused-artifact.json >&3; cp .qabot/original/notes/old.txt.orig notes/old.txt; cmp - .qabot/prompt.md >&3 2>&3
			mkdir __pycache__; touch __pycache__/litter cover.out`}
	})
	result := start(t, options, &flow{func(ctx context.Context, run *workflow.Run) (workflow.Outcome, error) {
		role := scribe(run, "")
		role.Check = func(work workflow.Work[note]) ([]error, error) {
			if work.Artifact.Class == "test" {
				return []error{errors.New("blame nobody")}, nil
			}
			return nil, nil
		}
		work, err := workflow.Play(ctx, run, role)
		return workflow.Outcome{Patch: work.Changes}, err
	}})
	expect(t, result, workflow.Completed, "")
	if heard := agent.Heard(); !strings.Contains(heard, "first try") || strings.Contains(heard, "memory") || strings.Contains(heard, "cmp") ||
		len(result.Changes) != 1 || result.Changes["notes/draft"].Text() != "new\n" {
		t.Errorf("the second attempt saw:\n%s\nand changed %q", heard, result.Changes.Paths())
	}
	if prompt := agent.Calls("")[1].Prompt; !strings.Contains(prompt, "attempt 1: blame nobody") {
		t.Errorf("the reasons are not in:\n%s", prompt)
	}
	kept, err := os.ReadFile(filepath.Join(runDir(options, result), "refused", result.Phases[0].Refusals[0].SHA256+".json"))
	if err != nil || !strings.Contains(string(kept), "first try") {
		t.Errorf("the refused artifact is %q: %v", kept, err)
	}
}

func TestARefusalIsEnglishForTheRoleAndChineseForPeople(t *testing.T) {
	t.Parallel()
	options, agent := project(t, always(turn{Artifact: fine(), Shell: "echo >>main.txt"}))
	options.Workspace.Config.Language = "zh-TW"
	expect(t, start(t, options, roles("round 2")), workflow.Failed, `"main.txt" 被新增、修改或刪除`)
	if prompt := agent.Calls("")[1].Prompt; !strings.Contains(prompt, "does not own it") {
		t.Errorf("the role was told:\n%s", prompt)
	}
}

func TestResumingRepeatsOnlyTheChecksOfWorkThatWasHandedIn(t *testing.T) {
	t.Parallel()
	options, agent := project(t, always(turn{Artifact: fine(), Shell: "echo new >>notes/new"}))
	interrupted, interrupt := context.WithCancel(t.Context())
	checks := 0
	w := &flow{func(ctx context.Context, run *workflow.Run) (workflow.Outcome, error) {
		role := scribe(run, "")
		role.Input = checks > 1 // as when a runner is fixed
		role.Check = func(workflow.Work[note]) ([]error, error) {
			switch checks++; checks {
			case 1:
				interrupt()
				return nil, ctx.Err()
			case 2:
				return nil, workflow.Block("the board is off")
			case 3:
				return []error{errors.New("say it twice")}, nil
			}
			return nil, nil
		}
		work, err := workflow.Play(ctx, run, role)
		return workflow.Outcome{Patch: work.Changes}, err
	}}
	if _, err := workflow.Start(interrupted, options, w); err != nil {
		t.Fatal(err)
	}
	expect(t, resume(t, options, w, workflow.Reply{}), workflow.Blocked, "the board is off")
	result := resume(t, options, w, workflow.Reply{})
	expect(t, result, workflow.Completed, "")
	if calls := agent.Calls(""); len(calls) != 2 || !strings.Contains(calls[1].Prompt, "say it twice") || result.Changes["notes/new"].Text() != "new\nnew\n" {
		t.Errorf("%d calls left %q", len(calls), result.Changes["notes/new"].Text())
	}
}

func runDir(options workflow.Options, result workflow.Result) string {
	return filepath.Join(options.Workspace.Root, ".qa", "workflows", string(result.RunID))
}

func TestEditedSealFailsTheRun(t *testing.T) {
	t.Parallel()
	var options workflow.Options
	options, agent := project(t, func(c call) turn {
		if c.N == 1 {
			return turn{Artifact: fine()}
		}
		return turn{Artifact: fine(), Shell: "sed -i s/fine/FINE/ '" + options.Workspace.Root + "'/.qa/workflows/*/sealed/*"}
	})
	options.Staged = true // or the kernel would have stopped it first
	result := start(t, options, roles("one", "two", "three"))
	expect(t, result, workflow.Failed, "from an agent was changed")
	if len(agent.Calls("")) != 2 || result.Resumable || result.Isolation != "staged" || !strings.Contains(result.Markdown, "Isolation was not enforced") {
		t.Errorf("%d calls, and:\n%s", len(agent.Calls("")), result.Markdown)
	}
}

func TestTeamsOwnPromptAndSchema(t *testing.T) {
	t.Parallel()
	options, agent := project(t, func(c call) turn {
		return turn{Artifact: []string{`{"class":"test","summary":"s"}`, `{"class":"other","ticket":1}`, `{"class":"test","summary":"s","ticket":1}`}[c.N-1]}
	})
	root := options.Workspace.Root
	workflowtest.Write(t, root, map[string]string{
		"qabot-roles/triage/triager.md":          "\ufeffOur own brief {{.Role}}\r\n",
		"qabot-roles/triage/triager.schema.json": "\ufeff{\"required\": [\"ticket\"]}\r\n",
	})
	expect(t, start(t, options, roles("")), workflow.Completed, "")
	if calls := agent.Calls(""); len(calls) != 3 || !strings.HasPrefix(calls[0].Prompt, "Our own brief {{.Role}}\n") || !strings.Contains(calls[0].Prompt, "ticket") {
		t.Errorf("both schemas must hold; got %v", calls)
	}
	for schema, want := range map[string]string{"{\n\n,}": "triager.schema.json:3: not a JSON Schema", `{"$ref": "file://` + root + `/main.txt"}`: "not a JSON Schema"} {
		workflowtest.Write(t, root, map[string]string{"qabot-roles/triage/triager.schema.json": schema})
		if _, err := workflow.Start(t.Context(), options, roles("")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", schema, err)
		}
	}
}
