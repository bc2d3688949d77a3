package heartbeat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"qabot/heartbeat/roles"
	"qabot/heartbeat/state"
	"qabot/internal/giteatest"
	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/retro"
	"qabot/internal/workspace"
	"qabot/runners/workflow/workflowtest"
)

// shellSuite runs each function test_NAME in door/*_test.sh, and reports in TAP.
func shellSuite() giteatest.Files {
	return giteatest.Files{
		"door/door.sh": "width() { echo $(($1 + 1)); }\n", "door/door_test.sh": "test_wide() { [ $(width 9) = 10 ]; }\n",
		workspace.RegistryFile: "runners:\n  suite:\n    run: sh suite.sh\n    only: sh suite.sh \"$QA_TEST\"\n    report: {format: tap}\ndefault: suite\n",
		"suite.sh": `for file in door/*.sh; do . ./$file; done
n=0; status=0
for name in $(sed -n "s/^test_\(${1:-[a-z]*}\)().*/\1/p" door/*_test.sh); do
  n=$((n+1))
  if test_$name; then echo "ok $n - $name"; else echo "not ok $n - $name"; status=1; fi
done
echo "1..$n"; exit $status
`,
	}
}

func TestOnlyTheAgentsProvenCasesGetIn(t *testing.T) {
	t.Parallel()
	f := newFolder(t, shellSuite())
	agent := workflowtest.NewAgent(t, func(call workflowtest.Call) workflowtest.Turn {
		diff, _ := os.ReadFile(filepath.Join(call.Dir, ".retrospective", "first-bad.diff"))
		evidence, _ := os.ReadDir(filepath.Join(call.Dir, ".retrospective", "evidence"))
		if !strings.Contains(string(diff), "+width() { echo $1; }") || len(evidence) == 0 {
			t.Errorf("the role has the diff %q and the evidence %v", diff, evidence)
		}
		turn := workflowtest.Turn{
			Files: map[string]string{
				"door/zero_test.sh": "test_zero() { [ $(width 0) = 1 ]; }\n", "door/idle_test.sh": "test_idle() { true; }\n",
				"door/zz_test.sh":                  "test_hide() { [ $(width 1) = 2 ]; }\ntest_wide() { true; }\n",
				".retrospective/scripts/narrow.sh": "#!/bin/sh\n. door/door.sh; [ $(width 5) != 5 ]\n",
			},
			Artifact: retro.Insight{Hats: history.Hats{White: "width lost its + 1.\n@maintainer fixes #1"}, Cases: []retro.Candidate{
				{Kind: "boundary", Title: "Zero", File: "door/zero_test.sh", Test: "zero"},
				{Kind: "positive", Title: "Idle", File: "door/idle_test.sh", Test: "idle"},
				{Kind: "error", Title: "Hide", File: "door/zz_test.sh", Test: "hide"},
				{Kind: "negative", Title: "Narrow", File: ".retrospective/scripts/narrow.sh"},
			}},
		}
		if call.N == 1 {
			turn.Files["door/door_test.sh"] = ""
		}
		return turn
	})
	f.options.Agents = agent.Team()
	f.beat()
	f.commit(giteatest.Files{"door/door.sh": "width() { echo $1; }\n"})
	summary := f.beat()
	if calls := agent.Calls(roles.Retrospector); len(calls) != 2 || !strings.Contains(calls[1].Prompt, "door/door_test.sh: only a case's own new file") {
		t.Fatalf("emptying a test was not refused: %d calls; notes %q", len(calls), summary.Notes)
	}
	hats := f.fault().Retrospective
	wantText(t, "the hats", hats.White+hats.Blue, "An agent adds:* width lost", "TC-2, TC-3",
		"“Idle” is dropped: it passes where", "“Hide” is dropped: with its file")
	wantNoText(t, "the hats", hats.White, "\n", "@maintainer", "#1")

	// The next heartbeat has the files only from what was offered.
	patch := f.read(f.options.Root, state.PatchFile)
	if f.beat(); f.read(f.options.Root, state.PatchFile) != patch || len(agent.Calls("")) != 2 {
		t.Errorf("an unchanged heartbeat changed the patch, or asked again")
	}
	wantNoText(t, "the patch", patch, "idle_test.sh", "zz_test.sh")
	f.git("", "apply", state.PatchFile)
	f.commit(giteatest.Files{"door/door.sh": shellSuite()["door/door.sh"]})
	if summary := f.beat(); summary.Tally().String() != "3 pass" {
		t.Errorf("after the fix the summary is %+v", summary)
	}
}

func TestAFailingAgentOnlyLeavesANote(t *testing.T) {
	t.Parallel()
	f := newFolder(t, giteatest.Files{"product.sh": stuck})
	f.options.Agents = workflowtest.NewAgent(t, func(workflowtest.Call) workflowtest.Turn { return workflowtest.Turn{Shell: "exit 3"} }).Team()
	summary := f.beat()
	wantText(t, "the notes", strings.Join(summary.Notes, "\n"), "The agent added nothing")
	if summary.State != qa.RunDone || summary.Cases[0].Verdict != qa.Fail || summary.Proposed != 1 {
		t.Errorf("the summary is %+v", summary)
	}
}
