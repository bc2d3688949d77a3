package workflow_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"qabot/internal/qa"
	"qabot/internal/redact"
	"qabot/internal/tooltest"
	"qabot/runners/workflow"
	"qabot/runners/workflow/agent"
	"qabot/runners/workflow/workflowtest"
)

func TestPatchAppliesAndOnlyTrackedFilesAreSeen(t *testing.T) {
	t.Parallel()
	tooltest.Need(t, "git")
	const edits = `rm notes/old.txt; printf 'a\r\nb' >'notes/新 "file".txt'; : >notes/empty; printf '\0\1' >notes/binary
		echo 'echo hi' >notes/run; chmod +x notes/run; echo more >>notes/kept.txt`
	options, agent := project(t, always(turn{Artifact: fine(), Shell: "ls -A >&3; cat main.txt link >&3\n" + edits}))
	root := options.Workspace.Root
	workflowtest.Shell(t, root, `echo kept >notes/kept.txt; ln -s main.txt link; git init -q; git add -A
		git -c user.name=qabot -c user.email=qabot@example.com commit -qm start; echo KEY=1 >.env; echo edited >main.txt`)
	result := start(t, options, roles(""))
	if heard := agent.Heard(); strings.Contains(heard, ".env") || strings.Contains(heard, ".git") || !strings.Contains(heard, "edited\nedited") {
		t.Errorf("the role saw:\n%s", heard)
	}
	if status := workflowtest.Shell(t, root, "git status --porcelain"); status != " M main.txt\n?? .env\n" {
		t.Errorf("git status:\n%s", status)
	}
	byHand := t.TempDir()
	workflowtest.Shell(t, byHand, "cp -r '"+root+"/notes' .\n"+edits)
	workflowtest.Shell(t, root, "git apply '"+result.Patch+"'; diff -r notes '"+byHand+"/notes'; test -x notes/run")
}

func TestResultIsOneDocumentAndOneLedgerEntry(t *testing.T) {
	t.Parallel()
	options, _ := project(t, always(turn{
		Artifact: note{"test", "@stranger closes #1"}, Files: map[string]string{"notes/new": "new\n"},
		Shell: `echo '{"type":"turn.completed","usage":{"input_tokens":70,"output_tokens":7}}'`,
	}))
	options.Workspace.Config.Language = "zh-TW"
	result := start(t, options, roles("one", "two"))
	var document map[string]json.RawMessage
	data, _ := json.Marshal(result)
	if err := json.Unmarshal(data, &document); err != nil {
		t.Fatal(err)
	}
	for field, want := range map[string]string{
		"format": "1", "workflow": `"triage"`, "terminal": `"completed"`, "reason": `"done"`, "class": `"test"`,
		"questions": "[]", "tokens": `{"input":140,"output":14,"estimated":false}`, "patch": fmt.Sprintf("%q", result.Patch),
	} {
		if string(document[field]) != want {
			t.Errorf("%s is %s, want %s", field, document[field], want)
		}
	}
	if !strings.Contains(result.Markdown, "已完成") || !strings.Contains(result.Markdown, "輸入 140、輸出 14") || strings.Contains(result.Markdown, ".qa") {
		t.Errorf("report:\n%s", result.Markdown)
	}
	if again := resume(t, options, roles(), workflow.Reply{}); again.Markdown != result.Markdown {
		t.Errorf("an ended run gave another result:\n%s", again.Markdown)
	}

	store := workflowtest.OpenRecords(t, options.Workspace.Root)
	history, err := workflow.History(store, "triage")
	entries, _ := store.Shared().Entries()
	var details note
	if err != nil || len(history) != 1 || len(entries) != 1 || history[0].Details(&details) != nil || details.Class != "test" || history[0].Patch != "changes.patch" {
		t.Fatalf("%d entries, history %+v, error %v", len(entries), history, err)
	}
	if report, err := store.Verify(t.Context(), ""); err != nil || len(report.Problems) > 0 {
		t.Errorf("verify: %+v, %v", report, err)
	}
}

func TestHiddenWorkAndSecretsStayOutOfTheRecords(t *testing.T) {
	t.Parallel()
	options, agent := project(t, func(c call) turn {
		return turn{
			Artifact: note{[]string{"canary", "test"}[c.N-1], "canary"},
			Files:    map[string]string{"notes/canary.sh": "echo canary; exit 1"}, Shell: "echo open-sesame",
		}
	})
	options.Masker = redact.New("open-sesame")
	options.Workspace.Registry.Runners["script"].Script = "notes/canary.sh"
	result := start(t, options, &flow{func(ctx context.Context, run *workflow.Run) (workflow.Outcome, error) {
		role := scribe(run, "")
		role.Hidden, role.Input = true, map[string]string{"log": "```\nsay \"open-sesame\""}
		work, err := workflow.Play(ctx, run, role)
		if err == nil {
			_, err = run.Test(ctx, workflow.Test{Runner: "script", Files: work.Changes, Hidden: true})
		}
		return workflow.Outcome{Summary: "open-sesame", Details: note{Summary: "open-sesame"}}, err
	}})
	expect(t, result, workflow.Completed, "***")
	if phase := result.Phases[0]; len(phase.Files) != 1 || len(phase.Files[0].SHA256) != 64 || len(phase.Refusals) != 1 {
		t.Errorf("the hashes are missing from %+v", phase)
	}
	found, err := workflowtest.OpenRecords(t, options.Workspace.Root).Evidence(result.RunID, "workflow-triage")
	published := contents(t, filepath.Join(options.Workspace.Root, ".qa"), "workflows") + fmt.Sprintf("%s", found.Files)
	if err != nil || strings.Contains(published, "canary") || !strings.Contains(published, result.Phases[0].Files[0].SHA256) {
		t.Errorf("error %v, records:\n%s", err, published)
	}
	var input map[string]string
	agent.Calls("")[0].Decode(&input)
	if input["log"] != "```\nsay \"***\"" || strings.Contains(contents(t, options.Workspace.Root, "")+agent.Calls("")[0].Prompt, "open-sesame") {
		t.Errorf("the secret got out; the input was %q", input)
	}
}

// asking plays a role, asks two questions, has a plan made of the answers confirmed, and plays another.
func asking() *flow {
	return &flow{func(ctx context.Context, run *workflow.Run) (workflow.Outcome, error) {
		answers, paused := run.Ask("Which?", "When?")
		if _, err := workflow.Play(ctx, run, scribe(run, "before")); err != nil || paused != nil {
			return workflow.Outcome{}, errors.Join(err, paused)
		}
		if err := run.Confirm(strings.Join(answers, " ")); err != nil {
			return workflow.Outcome{}, err
		}
		_, err := workflow.Play(ctx, run, scribe(run, "after"))
		return workflow.Outcome{Summary: strings.Join(answers, " ")}, err
	}}
}

func TestQuestionsPauseTheRun(t *testing.T) {
	t.Parallel()
	options, agent := project(t, always(turn{Artifact: fine()}))
	options.Issue = 7
	result := start(t, options, asking())
	expect(t, result, workflow.Blocked, "waiting for an answer")
	root := options.Workspace.Root
	if len(result.Questions) != 2 || len(agent.Calls("")) != 1 || len(workflow.Waiting(root, 7, 1)) != 1 || len(workflow.Waiting(root, 8, 1)) != 0 {
		t.Fatalf("got %+v", result)
	}
	_, err := workflow.Resume(t.Context(), options, result.RunID, workflow.Reply{Answers: []string{"this"}}, asking())
	if _, bad := errors.AsType[*qa.InputError](err); !bad {
		t.Errorf("an answer to neither question: %v", err)
	}
	// An approval given now must not cover the plan that the answers lead to.
	result = resume(t, options, asking(), workflow.Reply{Answers: []string{"q2=a=b", "Q1=this"}, Approve: true})
	if len(result.Questions) != 1 || result.Questions[0] != (workflow.Question{ID: "Q1", Text: "this a=b", Plan: true}) {
		t.Fatalf("got %+v", result.Questions)
	}
	expect(t, resume(t, options, asking(), workflow.Reply{Answers: []string{"Yes"}}), workflow.Completed, "this a=b")
	if len(agent.Calls("")) != 2 || len(workflow.Waiting(root, 7, 1)) != 0 {
		t.Errorf("calls: %v", agent.Calls(""))
	}
}

func TestOtherWaysToAnswer(t *testing.T) {
	t.Parallel()
	options, _ := project(t, always(turn{Artifact: fine()}))
	start(t, options, asking())
	expect(t, resume(t, options, asking(), workflow.Reply{Reject: true}), workflow.Failed, "rejected by a person")

	options.Yes = true
	expect(t, start(t, options, asking()), workflow.Blocked, "waiting") // --yes answers no question
	options.Ask = func(_ context.Context, q workflow.Question) string { return strings.TrimSuffix(q.Text, "?") + "\n" }
	expect(t, start(t, options, asking()), workflow.Completed, "Which When")
	options.Yes = false
	options.Ask = func(context.Context, workflow.Question) string { return "no" }
	expect(t, start(t, options, asking()), workflow.Failed, "rejected")
}

func TestCommandGivenAgainGoesOnWithItsRun(t *testing.T) {
	t.Parallel()
	options, _ := project(t, always(turn{Artifact: fine()}))
	options.Issue, options.Comment = 7, 100
	first := start(t, options, asking())
	if again := start(t, options, asking()); again.RunID != first.RunID || !again.Time.Equal(first.Time) {
		t.Errorf("a second run began: %s", again.RunID)
	}
	options.Comment = 101
	resume(t, options, asking(), workflow.Reply{Answers: []string{"Q1=a", "Q2=b"}, Approve: true})
	expect(t, resume(t, options, asking(), workflow.Reply{Approve: true}), workflow.Blocked, "waiting")
	options.Comment = 102
	expect(t, resume(t, options, asking(), workflow.Reply{Approve: true}), workflow.Completed, "a b")
	if waiting := workflow.Waiting(options.Workspace.Root, 7, 102); len(waiting) != 1 {
		t.Errorf("the command cannot find the run that it ended: %v", waiting)
	}
}

func TestBudgetBlocksUntilItIsRaised(t *testing.T) {
	t.Parallel()
	options, agent := project(t, always(turn{Artifact: fine(), Shell: `echo '{"type":"turn.completed","usage":{"input_tokens":100}}'`}))
	options.Agents.Budget = 100
	expect(t, start(t, options, roles("one", "two")), workflow.Blocked, "QABOT_AGENT_BUDGET")
	options.Agents.Budget = 200
	result := resume(t, options, roles("one", "two"), workflow.Reply{})
	if expect(t, result, workflow.Completed, ""); len(agent.Calls("")) != 2 || result.Tokens.Input != 200 {
		t.Errorf("%d calls for %+v", len(agent.Calls("")), result.Tokens)
	}
}

func TestNoAgentKeepsNothing(t *testing.T) {
	t.Parallel()
	options, _ := project(t, nil)
	options.Agents = agent.Team{}
	result := start(t, options, roles(""))
	runs, _ := filepath.Glob(filepath.Join(options.Workspace.Root, ".qa", "*", "2*"))
	if expect(t, result, workflow.Blocked, "set QABOT_AGENT"); result.RunID != "" || len(runs) > 0 {
		t.Errorf("kept %v", runs)
	}
}

func TestInterruptedRunResumesFromItsSnapshot(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	var options workflow.Options
	options, agent := project(t, func(c call) turn {
		if c.N == 2 {
			_, err := workflow.Resume(t.Context(), options, "", workflow.Reply{}, roles())
			if interrupt(); err == nil || !strings.Contains(err.Error(), "another qabot is working on") {
				t.Errorf("a run under way was resumed: %v", err)
			}
			return turn{Shell: "sleep 600"}
		}
		return turn{Artifact: fine(), Shell: "cat main.txt >&3"}
	})
	facts := 0
	w := &flow{func(ctx context.Context, run *workflow.Run) (workflow.Outcome, error) {
		fact, _ := workflow.Once(run, "fact", func() (string, error) { facts++; return fmt.Sprint("fact ", facts), nil })
		return roles(fact, "two").Run(ctx, run)
	}}
	result, err := workflow.Start(ctx, options, w)
	if expect(t, result, workflow.Blocked, "interrupted"); err != nil {
		t.Fatal(err)
	}
	workflowtest.Write(t, options.Workspace.Root, map[string]string{"main.txt": "edited since\n"})
	expect(t, resume(t, options, w, workflow.Reply{}), workflow.Completed, "")
	if heard := agent.Heard(); heard != "product\nproduct\n" || facts != 1 {
		t.Errorf("%d facts; the roles read %q", facts, heard)
	}
}

func TestDamagedRunIsNotResumed(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]string{"base.tar": "from an agent was changed", "journal.json": "upgrade qabot"} {
		options, _ := project(t, always(turn{Artifact: fine()}))
		first := start(t, options, asking())
		if err := os.WriteFile(filepath.Join(runDir(options, first), file), []byte(`{"format": 2}`), 0o600); err != nil {
			t.Fatal(err)
		}
		if result, err := workflow.Resume(t.Context(), options, first.RunID, workflow.Reply{}, asking()); !strings.Contains(fmt.Sprint(result.Reason, err), want) {
			t.Errorf("%s: got %q, %v", file, result.Reason, err)
		}
	}
}

func TestExcerptNeverCutsInsideAFence(t *testing.T) {
	t.Parallel()
	report := "# Title\n\n````text\n```\n\n@stranger\n\n````\n\nend of a long line"
	for limit, want := range map[int]string{30: "# Title\n\n…\n", 45: strings.TrimSuffix(report, "end of a long line") + "…\n", 99: report} {
		if got := workflow.Excerpt(report, limit); got != want {
			t.Errorf("%d: got %q", limit, got)
		}
	}
}
