package unit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"qabot/internal/qa"
	"qabot/internal/tooltest"
	"qabot/runners/workflow"
	"qabot/runners/workflow/workflowtest"
)

func (tr trial) expect(t *testing.T, terminal workflow.Terminal, want status, reason string) report {
	t.Helper()
	if tr.Terminal != terminal || len(tr.details.Targets) == 0 || tr.details.Targets[0].Status != want || !strings.Contains(tr.Reason, reason) {
		t.Fatalf("want %s, %s and %q; got:\n%s", terminal, want, reason, tr.Markdown)
	}
	return tr.details.Targets[0]
}

// played lists the calls in order, by their roles' initials.
func (tr trial) played() (initials string) {
	for _, c := range tr.agent.Calls("") {
		initials += c.Role[:1]
	}
	return initials
}

func (tr trial) patch(t *testing.T) string {
	t.Helper()
	patch, err := os.ReadFile(tr.Patch)
	if err != nil {
		t.Fatal(err)
	}
	return string(patch)
}

func TestHonestRun(t *testing.T) {
	t.Parallel()
	w := signWorkflow()
	w.Wishes.Constraints = []string{"no network"}
	files := shellProject(map[string]string{"a/SKILL.md": "---\ndescription: On tests\n---\nName tests well.", "b/SKILL.md": "# Deploy\nBy ship."})
	tr := try(t, files, w, analyzes(func(c *catalogue) { c.Skills = []string{"a/SKILL.md"} }).and("writer", func(call) turn {
		honest := writes(signTests, "minus", "zero", "plus")
		honest.Shell = "grep -rl secret-fault . >&3"
		return honest
	}))
	if calls := tr.agent.Calls(""); !strings.Contains(calls[0].Input, `"description": "On tests"`) ||
		!strings.Contains(calls[1].Input, "Name tests well.") || strings.Contains(calls[1].Input, "By ship") {
		t.Errorf("the skills were told as:\n%s\n%s", calls[0].Input, calls[1].Input)
	}
	got := tr.expect(t, workflow.Completed, passed, "3 tests pass for sign.sh")
	if tr.played() != "awr" || !tr.details.ReleaseEligible || got.StableRuns != 5 || got.Faults.Caught != 3 || got.Faults.Viable != 4 ||
		got.Scenarios[0].Text != wish || !strings.Contains(tr.Markdown, "`100% (3/3) ≥ 80%`, before the new tests `0% (0/3)`") || !strings.Contains(tr.patch(t), "+"+minusTest) ||
		!strings.Contains(tr.Markdown, "fault F1 | caught |") {
		t.Errorf("played %s:\n%s", tr.played(), tr.Markdown)
	}
	for _, c := range tr.agent.Calls("")[1:] {
		if strings.Contains(c.Prompt+tr.agent.Heard(), "secret-fault") || strings.Contains(c.Prompt, "echo less") || !strings.Contains(c.Input, "no network") {
			t.Errorf("the %s was told:\n%s", c.Role, c.Input)
		}
	}
}

func TestMendingAndOneRepair(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	agent := workflowtest.NewAgent(t, cast{
		"writer": func(c call) turn {
			if c.N == 1 {
				return writes("check minus \"$(sign -1)\" typo\n", "minus")
			}
			return writes(signTests, "minus", "zero", "plus")
		},
		"executor": func(c call) turn { return mends(c, minusTest) },
	}.play)
	tr := trial{agent: agent, options: workflowtest.Project(t, shellProject(map[string]string{"qabot.yaml": "language: zh-TW\n"}), agent)}
	result, err := workflow.Start(t.Context(), tr.options, signWorkflow())
	tr = tr.after(t, result, err)
	if got := tr.expect(t, workflow.Completed, passed, ""); tr.played() != "awerwr" || !got.Repaired || got.FixRounds != 1 || !strings.Contains(tr.Markdown, "另有一次補強") {
		t.Errorf("played %s:\n%s", tr.played(), tr.Markdown)
	}
	if !strings.Contains(tr.Markdown, "第 1 回合 | 已採用 |") {
		t.Errorf("the phases are not in Chinese:\n%s", tr.Markdown)
	}
	if told := agent.Calls("executor")[0].Input; !strings.Contains(told, "minus 失敗") || !strings.Contains(told, "got minus") {
		t.Errorf("the Executor was told:\n%s", told)
	}
	if told := agent.Calls("writer")[1].Prompt; !strings.Contains(told, `"sign.sh": "3-4"`) || !strings.Contains(told, "test zero and plus") || !strings.Contains(told, "Traditional Chinese") {
		t.Errorf("the Writer was told:\n%s", told)
	}
}

func TestThreeFixRoundsAtMost(t *testing.T) {
	t.Parallel()
	workflowtest.Long(t)
	wrong := func(n int) string { return "check minus \"$(sign -1)\" " + strings.Repeat("x", n+1) + "\n" }
	tr := try(t, shellProject(nil), signWorkflow(), cast{
		"writer":   func(call) turn { return writes(wrong(0), "minus") },
		"executor": func(c call) turn { return mends(c, wrong(c.N)) },
		"reviewer": func(call) turn { return verdictOf(reviewFail, reviewFail) },
	})
	if tr.expect(t, workflow.Failed, failedTarget, "minus failed"); tr.played() != "aweeer" || tr.Patch != "" {
		t.Errorf("played %s, patch %q", tr.played(), tr.Patch)
	}
}

func TestUnsteadyTestsDoNotPass(t *testing.T) {
	t.Parallel()
	workflowtest.Long(t)
	// Shared memory is all that lasts from run to run. The third run of the target as it is fails.
	counter, err := os.CreateTemp("/dev/shm", "runs-")
	if err != nil {
		t.Skip(err)
	}
	defer func() { _, _ = counter.Close(), os.Remove(counter.Name()) }()
	unsteady := fmt.Sprintf("[ $(wc -c <sign.sh) != %d ] || ! grep -q -e -lt sign.sh || echo >>%s\ncheck luck \"$(wc -l <%[2]s | tr -d 3 | wc -w)\" 1\n", len(signSource), counter.Name())
	tr := try(t, shellProject(nil), signWorkflow(), cast{"writer": func(call) turn { return writes(signTests+unsteady, "minus", "luck") }})
	if got := tr.expect(t, workflow.Failed, failedTarget, "unsteady: on run 3 of 5, luck failed"); got.StableRuns != 2 || tr.Patch != "" {
		t.Errorf("got:\n%s", tr.Markdown)
	}
}

func TestBestEffort(t *testing.T) {
	t.Parallel()
	tr := try(t, shellProject(nil), signWorkflow(), cast{
		"writer":   func(call) turn { return writes(minusTest, "minus") },
		"reviewer": func(c call) turn { return verdictOf(reviewPass, reviewBestEffort, c.N > 1) },
	})
	got := tr.expect(t, workflow.Completed, bestEffort, "but coverage is below a threshold")
	if tr.played() != "awrr" || tr.details.ReleaseEligible || got.Coverage.Line.String() != "33.3% (1/3) < 80%" || tr.Patch == "" {
		t.Errorf("played %s:\n%s", tr.played(), tr.Markdown)
	}
}

func TestOnlyTheTargetsOwnCoverageCounts(t *testing.T) {
	t.Parallel()
	workflowtest.Long(t)
	untested := "other() {\n" + strings.Repeat("\t: ; at other.sh 0\n", 20) + "}\n"
	failing := "check old 1 2\n"
	tr := try(t, shellProject(map[string]string{"other.sh": untested, "tests/old_test.sh": failing}), signWorkflow(), nil)
	if got := tr.expect(t, workflow.Completed, passed, ""); got.Coverage.Line.Total != 3 || !slices.Equal(got.AlreadyFailing, []string{"old"}) {
		t.Errorf("got:\n%s", tr.Markdown)
	}
}

func TestNoRolePlaysIfNoTestsCouldPass(t *testing.T) {
	t.Parallel()
	const registry = "TEST_CASE/runner-registry.yaml"
	for want, files := range map[string]map[string]string{
		"the coverage report is missing": {"tests/run.sh": strings.Replace(shellRunner, "lcov.info", "elsewhere", 1)},
		"branch coverage is unavailable": {"tests/run.sh": strings.Replace(shellRunner, `; print "BRDA:" FNR ",0,0," ran`, "", 1)},
		"do not run to their end":        {"tests/z_test.sh": "exit 1\n"},
		"cause-42":                       {registry: strings.Replace(shellRegistry, "    run:", "    setup: echo cause-$((6*7)); echo notice; exit 1\n    run:", 1)},
	} {
		files[oldFile] = oldTest
		if tr := try(t, shellProject(files), signWorkflow(), nil); tr.Terminal != workflow.Blocked || tr.played() != "" || !strings.Contains(tr.Markdown, want) {
			t.Errorf("want %q; played %s:\n%s", want, tr.played(), tr.Markdown)
		}
	}
}

func TestMissingCoverageFailsClosed(t *testing.T) {
	t.Parallel()
	workflowtest.Long(t)
	runner := strings.Replace(shellRunner, `"SF:" FILENAME }`, `"SF:other_" FILENAME }`, 1)
	try(t, shellProject(map[string]string{"tests/run.sh": runner}), signWorkflow(), nil).expect(t, workflow.Failed, failedTarget, "has no line of sign.sh")
}

func suspects(c call, test string) turn {
	d := seen(c)
	d.SuspectedBugs = []bug{{Test: test, Expected: "zero", Actual: "plus", Why: "zero has no sign"}}
	return turn{Artifact: d}
}

func buggyProject() map[string]string {
	return shellProject(map[string]string{"sign.sh": strings.Replace(signSource, "echo zero", "echo plus", 1)})
}

func TestSuspectedBugIsReportedAndKept(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	tr := try(t, buggyProject(), signWorkflow(), cast{"executor": func(c call) turn { return suspects(c, "zero") }})
	got := tr.expect(t, workflow.Failed, suspectedBug, "zero fails because the product looks wrong")
	if got.Counts != (qa.Counts{Passed: 2, Failed: 1}) || !strings.Contains(tr.patch(t), `+check zero "$(sign 0)" zero`) || !strings.Contains(tr.Markdown, "Suspected bugs") {
		t.Errorf("got:\n%s", tr.Markdown)
	}
}

func TestBlockedPaths(t *testing.T) {
	t.Parallel()
	blocked := func(call) turn { return turn{Artifact: `{"blocked": "no room"}`} }
	noRows := func(seam string) func(call) turn {
		return func(call) turn {
			return turn{Artifact: draft{Files: []string{}, Seam: seam, Rows: []row{{"USR-1", "blocked", []string{}, "no clock"}, {"GEN-1", "blocked", []string{}, "no clock"}}}}
		}
	}
	for name, tc := range map[string]struct {
		roles          cast
		status         status
		reason, played string
	}{
		"analyzer":      {cast{"analyzer": blocked}, blockedTarget, "no room", "a"},
		"writer":        {cast{"writer": blocked}, blockedTarget, "no room", "awer"},
		"every row":     {cast{"writer": noRows("")}, blockedTarget, "no clock", "awer"},
		"needs a seam ": {cast{"writer": noRows("inject the clock")}, needsApproval, "requires_user_approval", "awer"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name != "writer" {
				workflowtest.Long(t)
			}
			tr := try(t, shellProject(nil), signWorkflow(), tc.roles)
			got := tr.expect(t, workflow.Blocked, tc.status, tc.reason)
			if tr.played() != tc.played || got.Execution != qa.NotRun || got.Coverage.Line.Status != notRun || tr.Patch != "" {
				t.Errorf("played %s:\n%s", tr.played(), tr.Markdown)
			}
		})
	}
}

// The runner's setup is part of what each role is told.
func TestResumingWithAnotherSetupReplaysOnlyWhatNoLongerHolds(t *testing.T) {
	t.Parallel()
	workflowtest.Long(t)
	tr := try(t, shellProject(nil), signWorkflow(), cast{"writer": func(c call) turn {
		if c.N == 1 {
			return turn{Artifact: `{"blocked": "no packages"}`}
		}
		return writes(signTests, "minus", "zero", "plus")
	}})
	tr.expect(t, workflow.Blocked, blockedTarget, "no packages")
	tr.options.Workspace.Registry.Runners["shell"].Setup = "true"
	result, err := workflow.Resume(t.Context(), tr.options, "", workflow.Reply{}, &Workflow{})
	if tr = tr.after(t, result, err); tr.played() != "awerwr" || strings.Count(tr.Markdown, "| analyzer: ") != 1 {
		t.Errorf("played %s:\n%s", tr.played(), tr.Markdown)
	}
	tr.expect(t, workflow.Completed, passed, "")
}

func TestSeamWaitsForAPerson(t *testing.T) {
	t.Parallel()
	workflowtest.Long(t)
	tr := try(t, shellProject(nil), signWorkflow(), cast{"writer": func(call) turn {
		return turn{Files: map[string]string{signTestFile: signTests}, Artifact: draft{
			Files: []string{signTestFile}, Seam: "inject the clock",
			Rows: []row{{"USR-1", "implemented", []string{"minus", "zero"}, ""}, {"GEN-1", "blocked", []string{}, "no clock"}},
		}}
	}})
	if tr.expect(t, workflow.Blocked, needsApproval, "requires_user_approval"); len(tr.Questions) != 1 {
		t.Fatalf("got:\n%s", tr.Markdown)
	}
	result, err := workflow.Resume(t.Context(), tr.options, "", workflow.Reply{Approve: true}, &Workflow{})
	if tr = tr.after(t, result, err); tr.played() != "awr" {
		t.Errorf("played %s", tr.played())
	}
	tr.expect(t, workflow.Completed, passed, "")
}

// Three targets: one is blocked, and the other two write the same file.
func TestSeveralTargets(t *testing.T) {
	t.Parallel()
	workflowtest.Long(t)
	w := signWorkflow()
	w.Targets = []string{"./sign.sh", "hard.sh", "twice.sh", "sign.sh"}
	about := func(c call, target string) bool { return strings.Contains(c.Input, `"target": "`+target) }
	tr := try(t, shellProject(map[string]string{"hard.sh": ":\n", "twice.sh": "twice() { at twice.sh 1; echo $(($1 * 2)); }\n"}), w, cast{
		"analyzer": func(c call) turn {
			listed := signCatalogue()
			if about(c, "hard.sh") {
				return turn{Artifact: `{"blocked": "too hard"}`}
			} else if about(c, "twice.sh") {
				listed.Faults = []fault{{"F1", "adds", "twice.sh", "* 2", "+ 2", ""}}
			}
			return turn{Artifact: listed}
		},
		"writer": func(c call) turn {
			if about(c, "sign.sh") {
				return writes(signTests, "minus", "zero", "plus")
			}
			earlier, _ := os.ReadFile(filepath.Join(c.Dir, signTestFile))
			return writes(string(earlier)+"check twice \"$(twice 3)\" 6\n", "twice")
		},
	})
	tr.expect(t, workflow.Blocked, passed, "hard.sh: blocked: analyzer (hard.sh): too hard")
	if patch := tr.patch(t); len(tr.details.Targets) != 3 || tr.details.Targets[2].Status != passed || len(tr.agent.Calls("analyzer")) != 3 ||
		!strings.Contains(patch, "check twice") || !strings.Contains(patch, "check zero") {
		t.Errorf("patch:\n%s\n%s", patch, tr.Markdown)
	}
}

func TestBadParametersCostNothing(t *testing.T) {
	t.Parallel()
	agent := workflowtest.NewAgent(t, nil)
	options := workflowtest.Project(t, shellProject(nil), agent)
	for want, w := range map[string]Workflow{
		"gone.sh: git tracks no":    {Targets: []string{"gone.sh"}},
		"not inside the workspace":  {Targets: []string{"../sign.sh"}},
		"this is test code":         {Targets: []string{"tests"}},
		`there is no runner "unit"`: {Targets: []string{"sign.sh"}, Runner: "unit"},
		"--line: 101 is not":        {Targets: []string{"sign.sh"}, Line: 101},
		"name from 1 to 50":         {},
	} {
		_, err := workflow.Start(t.Context(), options, &w)
		if _, bad := errors.AsType[*qa.InputError](err); !bad || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(options.Workspace.Root, ".qa", "workflows", "2*")); len(left)+len(agent.Calls("")) > 0 {
		t.Errorf("left %v", left)
	}
}
