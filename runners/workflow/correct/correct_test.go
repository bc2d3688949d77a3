package correct

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"qabot/internal/qa"
	"qabot/internal/tooltest"
	"qabot/internal/workspace"
	"qabot/runners/workflow"
	"qabot/runners/workflow/workflowtest"
)

func TestAHarnessFaultGoesFromRedToGreen(t *testing.T) {
	t.Parallel()
	tr := prepare(t, nil, mend()).start("tc-1").want(corrected, reviewer, allPass, "| `blocked` | 127 |", "-word=$(shh greet.sh)\n+word=$(sh greet.sh)")
	d := tr.details
	if !regexp.MustCompile(`^TC-1\|start\|harness\|[0-9a-f]{16}$`).MatchString(d.Key) || *d.Gates.Full.Cases != (qa.Counts{Passed: 3}) {
		t.Errorf("the key is %q, and the full gate %+v", d.Key, d.Gates.Full)
	}
	sums := workflowtest.Shell(t, tr.options.Workspace.Root, "sha256sum "+script+"; git init -q; git apply "+tr.Patch+"; sh "+script+"; sha256sum "+script)
	if want := d.Files[0].Before + "  " + script + "\n" + d.Files[0].After + "  " + script + "\n"; sums != want {
		t.Errorf("the hashes are\n%s, reported as\n%s", sums, want)
	}
}

func TestAKeyGetsOneCorrection(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	noisy := strings.Replace(badScript, "shh", "shh-$$", 1)
	first := prepare(t, files{script: noisy}, hands(files{script: "true\n" + noisy}), mend()).start("TC-1").want(notCorrected, maintainer, "pass fail - -")
	root := first.options.Workspace.Root

	workflowtest.Write(t, root, files{"unrelated.txt": "a later change"})
	second := first.start("TC-1").want(notCorrected, maintainer, noGate, "already tried to fix this failure", "the green gate failed")
	if _, goesOn := Unfinished(second.Result); second.details.Earlier.RunID != first.RunID || second.details.Attempted || goesOn {
		t.Errorf("got %+v", second.details)
	}
	second.wantCorrections(1)

	workflowtest.Write(t, root, files{workspace.CaseReadme("TC-1"): "It says hello, through sh.\n"})
	first.start("TC-1").want(corrected, reviewer, allPass)
	hinted := first.after(workflow.Start(t.Context(), first.options, &Workflow{Case: "TC-1", Hint: "look at line 2", Background: func([]qa.Failure) Background { return Background{Diff: "+shh"} }}))
	wantText(t, hinted.want(corrected, reviewer, allPass).wantCorrections(3)[2].Input, "look at line 2", `"culprit_diff": "+shh"`)
	workflowtest.Write(t, root, files{script: strings.Replace(badScript, "shh", "other", 1)})
	first.start("TC-1").want(corrected, reviewer, allPass)
}

func TestABlockedFullGateClaimsNoCountsAndResumesWithNoSecondCorrection(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	tr := prepare(t, files{script: "date +%N\n" + badScript}, mend())
	tr.setBoard(false)
	tr = tr.start("TC-1").want(blockedEnvironment, operator, "pass pass pass blocked",
		"TC-1 went from red to green, but the full gate is blocked", "| `blocked` | `not_run` | `not_run` |  |", "| `full` | `blocked` |\n")
	if full := tr.details.Gates.Full; full.Cases != nil || full.Commands[2].ExitCode != nil || full.Commands[2].Seconds != nil || tr.Patch == "" {
		t.Errorf("the full gate is %+v, and the patch %q", full, tr.Patch)
	}
	if id, goesOn := Unfinished(tr.start("TC-1").want(notCorrected, maintainer, noGate, "qabot workflow resume").Result); id != tr.RunID || !goesOn {
		t.Errorf("a second run gives way to %q, %t", id, goesOn)
	}
	tr.setBoard(true)
	tr.resume().want(corrected, reviewer, allPass).wantCorrections(1)
}

func TestABlockBeforeTheCorrectionSpendsNothing(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	tr := prepare(t, files{script: "test ! -e DOWN || exit 99\n" + badScript},
		turn{Artifact: `{"blocked": "no shell"}`}, hands(files{script: "test ! -e DOWN || exit 99\n" + goodScript}))
	tr.setBoard(false)
	tr = tr.start("TC-1").want(blockedEnvironment, operator, noGate, "could not be reproduced")
	tr.wantCorrections(0)
	tr.setBoard(true)
	tr = tr.resume().want(blockedEnvironment, operator, noGate, "no shell")
	tr.start("TC-1").want(corrected, reviewer, allPass)
	tr.resume().want(notCorrected, maintainer, noGate, "already tried to fix this failure").wantCorrections(2)
}

func TestWhatIsNotCorrectedAtAll(t *testing.T) {
	t.Parallel()
	secret := strings.Replace(registry, "test.sh}", "test.sh, secrets: [BOARD_KEY]}", 1)
	prepare(t, files{script: goodScript}).start("TC-1").want(notCorrected, nobody, noGate, "is not failing").wantCorrections(0)
	prepare(t, files{"greet.sh": "echo go\n"}).start("TC-2").want(notCorrected, developer, noGate, "needs remediation: true").wantCorrections(0)
	prepare(t, files{workspace.RegistryFile: secret}).start("TC-1").want(blockedEnvironment, operator, noGate, "pull_requests: true").wantCorrections(0)
	prepare(t, nil, turn{Artifact: `{"diagnosis": "shh is gone", "files": [], "regression": {}, "beyond_scope": true}`}).
		start("TC-1").want(notCorrected, developer, noGate, "shh is gone")
}

func TestRedComesBeforeGreen(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	const added = "tests/new_test.sh"
	with := func(test string) turn { return hands(files{"greet.sh": greeter, added: test}, "regress", added) }
	broken := files{"greet.sh": "echo go\n", script: goodScript, workspace.ConfigFile: remediation}
	t.Run("a green test and a set-up error are refused", func(t *testing.T) {
		t.Parallel()
		tr := prepare(t, broken, with("check regress a a\n"), with(". ./gone.sh\ncheck regress a b\n"), with("check regress \"$(sh greet.sh)\" hello\n"))
		tr.start("TC-2").want(corrected, reviewer, allPass, "| `fail` | 1 |", "| 1, 2, 0 |", "| 3, 0, 0 |")
		tr.wantRefusals("attempt 1: regress was green already", "attempt 2: without the correction, regress did not run")
	})
	t.Run("three refusals spend the key", func(t *testing.T) {
		t.Parallel()
		tr := prepare(t, broken, hands(files{"greet.sh": greeter}, "exists")).start("TC-2").want(notCorrected, developer, noGate, "exists was green already")
		tr.start("TC-2").want(notCorrected, developer, noGate, "already tried to fix").wantCorrections(3)
	})
	t.Run("red must turn green", func(t *testing.T) {
		t.Parallel()
		prepare(t, broken, with("check regress a b\n")).start("TC-2").want(notCorrected, developer, "pass fail - -", "regress does not pass")
	})
}

func TestOnlyOwnedFilesChange(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	undeclared := hands(files{"tests/absent_test.sh": ""})
	undeclared.Files = files{script: goodScript}
	for name, tc := range map[string]struct {
		turn turn
		own  []string
		told []string
	}{
		"another folder": {hands(files{script: goodScript, "tests/run.sh": ":"}), nil, []string{"does not own it"}},
		"protected and product files": {hands(files{workspace.CaseReadme("TC-1"): "Anything goes.", workspace.RegistryFile: "", "greet.sh": ":"}), []string{"**"},
			[]string{"README.md is protected", "registry.yaml is protected", "greet.sh is product code"}},
		"an untrue list":    {undeclared, nil, []string{"test.sh changed but is not in", "absent_test.sh is in \"files\" but did not change"}},
		"nothing":           {hands(nil), nil, []string{"nothing changed"}},
		"too much":          {hands(files{script: goodScript + strings.Repeat(":\n", maxLines)}), nil, []string{"a minimal correction has at most"}},
		"a weaker test":     {hands(files{script: "set -e\nexit 0\n"}), nil, []string{"lets a test pass", "was removed"}},
		"an unnamable test": {hands(files{script: goodScript}, "greets", "greet.sh"), nil, []string{"reports no single tests", "is no test file"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			prepare(t, nil, tc.turn, mend()).start("TC-1", tc.own...).want(corrected, reviewer, allPass).wantRefusals(tc.told...)
		})
	}
}

func TestAProductFailureKeepsItsTests(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	broken := files{"greet.sh": "echo go\n", workspace.ConfigFile: remediation}
	bent := hands(files{"tests/run.sh": strings.Replace(tapRun, "tests/*_test.sh", "tests/easy_test.sh", 1), "tests/easy_test.sh": "check easy a a\n"})
	tr := prepare(t, broken, bent, hands(files{"greet.sh": greeter})).start("TC-2").want(corrected, reviewer, allPass, "2 passed, 1 failed before too, 0 skipped `TC-1`")
	tr.wantRefusals("with the tests as they were, TC-2 still fails")
	prepare(t, broken, bent).start("TC-2", "tests").want(notCorrected, developer, "pass pass fail -", "greets ran before the change")
}

func TestLaterGatesEndTheCorrection(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	prepare(t, nil, hands(files{script: goodScript, "tests/more_test.sh": "check more a b\n"})).start("TC-1", "TEST_CASE/TC-1", "tests/*").
		want(notCorrected, maintainer, "pass pass pass fail", "the verdict of TC-2 is fail").wantCorrections(1)
	prepare(t, nil, hands(files{script: goodScript + "echo >>greet.sh\n"})).start("TC-1").
		want(notCorrected, maintainer, "pass pass fail -", "running the case changes greet.sh")
	tr := prepare(t, files{workspace.ConfigFile: "language: zh-TW\n"}, mend())
	*tr.verdict = "weakens_a_test"
	if tr = tr.start("TC-1").want(notCorrected, maintainer, "pass pass pass -", "代理程式的審查：`weakens_a_test`"); tr.Patch != "" || tr.RejectedPatch == "" {
		t.Errorf("the patch is %q, and the rejected one %q", tr.Patch, tr.RejectedPatch)
	}
}

func TestWindowsLineEndsAreAHarnessFault(t *testing.T) {
	t.Parallel()
	long := goodScript + strings.Repeat(":\n", maxLines)
	prepare(t, files{script: strings.ReplaceAll(long, "\n", "\r\n")}, hands(files{script: long})).start("TC-1").want(corrected, reviewer, allPass, "CRLF")
}

func TestBadInput(t *testing.T) {
	t.Parallel()
	tr := prepare(t, nil)
	for want, w := range map[string]Workflow{
		"TC-1":                 {Case: "TC-11"},
		"TC-4 is draft":        {Case: "TC-4"},
		`"../x" is not a path`: {Case: "TC-1", Own: []string{"../x"}},
		`"a[" is not a path`:   {Case: "TC-1", Own: []string{"a["}},
	} {
		_, err := workflow.Start(t.Context(), tr.options, &w)
		if _, bad := errors.AsType[*qa.InputError](err); !bad || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// A file that does not load is a fault of the test, and is a set-up error where it is claimed as one test's red.
func TestPytest(t *testing.T) {
	t.Parallel()
	tooltest.Need(t, "pytest")
	const (
		name  = "TEST_CASE/TC-1/test_sum.py"
		tests = "import math\n\ndef test_floor():\n    assert math.floor(1.5) == 1\n"
	)
	tr := prepare(t, files{
		name: strings.Replace(tests, "\n\n", "\nPI = maths.pi\n\n", 1), workspace.InventoryFile: "| ID |\n|---|\n| TC-1 |\n",
		workspace.RegistryFile: "runners:\n  py:\n    run: pytest -q TEST_CASE --junitxml=$QA_OUT/r.xml\n    report: {format: junit, path: $QA_OUT/r.xml}\ndefault: py\n",
	}, hands(files{name: tests}, "test_floor"), hands(files{name: tests}))
	tr.start("TC-1").want(corrected, reviewer, allPass, "TC-1|test|test|", "| 1, 0, 0 |").wantRefusals("set-up error is not red")
}
