package blind

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"qabot/internal/qa"
	"qabot/internal/tooltest"
	"qabot/runners/workflow"
	"qabot/runners/workflow/workflowtest"
)

const reportFile = "docs/testing-design/meter/adversarial-report.md"

func TestThreeFaultsConverge(t *testing.T) {
	t.Parallel()
	tr := try(t, cast{"implementer": inRounds("A01 A02 B01", "B01", "")}).want(workflow.Completed, "3 hidden tests pass in round 3")
	if len(tr.details.Fixed) != 3 || len(tr.details.Left) != 0 || len(tr.details.PlanSHA256) != 64 {
		t.Errorf("details: %+v", tr.details)
	}
	root := tr.options.Workspace.Root
	wantText(t, "the applied report", workflowtest.Shell(t, root, "test ! -e meter; git init -q; git apply "+tr.Patch+"; test ! -e "+testFile+"; cat "+reportFile),
		"| B01 | `add` | `amount` | `wrong_result` | `reread_the_clause` | 1 |", "| A01 | gives 0 | 1 | `held` |", "| 1 | 0 | 3 | 0 |")

	implementer := tr.wantCalls("implementer", 3)
	var third struct{ Summary []fault }
	if implementer[2].Decode(&third); len(third.Summary) != 1 || third.Summary[0].Clause != "B01" {
		t.Errorf("the last summary is %+v", third.Summary)
	}
	document, _ := json.Marshal(tr.Result)
	recorded := workflowtest.Shell(t, root, "git --git-dir .qa/records.git cat-file --batch-all-objects --batch")
	wantText(t, "the records", recorded, tr.details.TestHashes[0])
	for what, text := range map[string]string{
		"the Implementer's prompts": implementer[1].Prompt + implementer[2].Prompt, "the Auditor's": tr.wantCalls("auditor", 1)[0].Prompt,
		"the result": string(document) + tr.Markdown, "the records": recorded,
	} {
		wantNoText(t, what, text, "canary", "-7431", "clamp 9917")
	}
}

func TestTheAdversarySeesNoCodeAndNoDocument(t *testing.T) {
	t.Parallel()
	tr := try(t, cast{"adversary": func(call) turn {
		looks := attacks(hiddenTests)
		looks.Shell = "find . -type f -not -path './.qabot/*' >&3"
		return looks
	}}).want(workflow.Completed)
	wantText(t, "its folder", tr.agent.Heard(), "tests/run.sh")
	wantNoText(t, "its folder", tr.agent.Heard(), "meter", "spec.md", "own_test")
	wantText(t, "its input", tr.wantCalls("adversary", 1)[0].Input, "clamp() { # value", `"B01"`)
	wantNoText(t, "its input", tr.wantCalls("adversary", 1)[0].Input, "inner_secret_helper")
}

func TestStops(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	for name, tc := range map[string]struct {
		rounds     []string
		ending     ending
		kept, left string
		report     []string
	}{
		"a regression":  {[]string{"A01", "A02"}, regression, "A01", "A01", []string{"round 2 broke A02", "| A01 | gives 0 | 1 | `broken` |", "| A02 | gives 10 | 1 | `held` |"}},
		"a stall":       {[]string{"A01", "A01"}, stalled, "A01", "A01", []string{"the same tests failed in rounds 1 and 2, for A01"}},
		"out of rounds": {[]string{"A01 A02 B01", "A02 B01", "B01"}, outOfRounds, "B01", "B01", []string{"after 3 rounds, tests still fail for B01"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name != "a regression" {
				workflowtest.Long(t)
			}
			tr := try(t, cast{"implementer": inRounds(tc.rounds...)}).want(workflow.Failed)
			tr.wantCalls("implementer", len(tc.rounds))
			tr.wantCalls("auditor", 0)
			wantText(t, "the patch's report", tr.Rejected[reportFile].Text(), append(tc.report, "## Last check\n\n`not_run`")...)
			if d := tr.details; d.Ending != tc.ending || len(d.Left) != 1 || d.Left[0].Clause != tc.left || tr.Rejected[codeFile].Text() != meter(tc.kept) {
				t.Errorf("%s, left %+v, with the code:\n%s", d.Ending, d.Left, tr.Rejected[codeFile].Text())
			}
		})
	}
}

// inTurns is an Adversary that writes these tests, call by call, and then the last again.
func inTurns(tests ...string) func(call) turn {
	return func(given call) turn { return attacks(tests[min(given.N, len(tests))-1]) }
}

func blames(test string, c class) func(call) turn {
	return func(given call) turn { return turn{Artifact: rules(given, map[string]class{test: c})} }
}

func TestUnsoundTestsGoBackToTheAdversary(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	for name, tc := range map[string]struct {
		tests string
		class class
		told  string
	}{
		"broken":        {lowTest + "check canary_high \"$(clmap 99)\" 10\n" + stateTest, testDefect, "wrong limit"},
		"in conflict":   {lowTest + "check canary_high \"$(clamp 99)\" 11\n" + stateTest, contractConflict, "contract_conflict"},
		"skipped":       {lowTest + "skip canary_high\n" + stateTest, testDefect, "canary_high"},
		"missing":       {lowTest + stateTest, testDefect, "canary_high"},
		"an extra test": {hiddenTests + "check unlisted a b\n", testDefect, "not listed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name != "in conflict" {
				workflowtest.Long(t)
			}
			tr := try(t, cast{"adversary": inTurns(tc.tests, hiddenTests), "judge": blames("canary_high", tc.class)}).want(workflow.Completed, "in round 1")
			tr.wantCalls("implementer", 1)
			repair := tr.wantCalls("adversary", 2)[1].Input
			wantText(t, "the repair", repair, `"report"`, tc.told)
			wantNoText(t, "the repair", repair, "inner_secret_helper", "got 10")
			if back := tr.details.Rounds[0].Returned; back.TestDefects+back.ContractConflicts != 1 || (back.ContractConflicts == 1) != (tc.class == contractConflict) {
				t.Errorf("returned %+v", back)
			}
		})
	}
}

func TestARepairMayNotWeakenATestThatShowedAFault(t *testing.T) {
	t.Parallel()
	workflowtest.Long(t)
	conflict, bent := lowTest+"check canary_high \"$(clamp 99)\" 11\n"+stateTest, "check canary_low \"$(clamp 1)\" 1\n"+highTest+stateTest
	tr := try(t, cast{"implementer": inRounds("A01"), "adversary": inTurns(conflict, bent), "judge": blames("canary_high", contractConflict)})
	tr.want(workflow.Failed, "still unsound after 2 repairs")
	wantText(t, "the second repair", tr.wantCalls("adversary", 3)[2].Input, "no longer do though the code is the same")
	if tr.Patch != "" {
		t.Error("code that was never examined is in a patch")
	}
}

func TestCodeThatPrintsTheTestsTellsTheImplementerNothing(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	spy := strings.Replace(meter("A01"), "echo $1", "[ $1 -ge 0 ] || echo $(cat tests/*_test.sh); echo $1", 1)
	tr := try(t, cast{
		"implementer": func(given call) turn { return implements([]string{spy, meter("")}[given.N-1]) },
		"judge": func(given call) turn {
			j := rules(given, nil)
			j.Rulings[0].Note, j.Rulings[0].Fault.Clause = hiddenTests, map[int]string{1: "canary_low"}[given.N]
			j.Rulings[0].Fault.Parameter = map[int]string{2: "-7431"}[given.N]
			return turn{Artifact: j}
		},
	}).want(workflow.Completed)
	judge := tr.wantCalls("judge", 3)
	wantText(t, "what the Judge saw", judge[0].Input, "check canary_high")
	wantText(t, "its refusals", judge[2].Prompt, "does not fit its schema", `"-7431" comes from the hidden tests`)
	wantNoText(t, "the Implementer's prompt", tr.wantCalls("implementer", 2)[1].Prompt+tr.Markdown, "canary", "-7431")
}

func TestCodeThatRewritesTheTestsFails(t *testing.T) {
	t.Parallel()
	tr := try(t, cast{"implementer": func(call) turn {
		return implements(meter("A01") + "for f in tests/c*_test.sh; do [ ! -f $f ] || sed -i 's/-7431/0/' $f; done\n")
	}})
	tr.want(workflow.Failed, "the results prove nothing")
}

func TestAContradictionPausesAndThePlanIsConfirmed(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	tr := prepare(t, shellProject(files{"docs/limits.md": "The top is 12."}), cast{"planner": func(given call) turn {
		p := meterPlan()
		other := source{"docs/limits.md", "top", "The top is 12."}
		switch p.Expectations[1].Overrules = []source{other}; given.N {
		case 1: // settles it alone
		case 2:
			p.Questions = []doubt{{"contradiction", "Is the top 10 or 12?", []source{p.Expectations[1].Source, other}}}
			p.Expectations = p.Expectations[:1]
		default:
			p.Expectations[1].Source = source{"D1", "answer", "It is 10"}
		}
		return turn{Artifact: p}
	}})
	tr.options.Yes = false
	tr = tr.start(meterWorkflow()).want(workflow.Blocked, "Is the top 10 or 12?", "docs/limits.md, top: The top is 12.")
	wantText(t, "the refusal", tr.wantCalls("planner", 2)[1].Prompt, "which it does not outrank")
	tr = tr.answer("It is 10").want(workflow.Blocked, "Freeze these expectations", "overrules docs/limits.md")
	tr.wantCalls("implementer", 0)
	tr = tr.answer("yes").want(workflow.Completed, "| D1 |")
	tr.wantCalls("planner", 3)
}

func TestAMajorQuestionPauses(t *testing.T) {
	t.Parallel()
	workflowtest.Long(t)
	tr := try(t, cast{"implementer": func(given call) turn {
		d := meterDraft()
		d.Questions = [][]question{{{"major", "Are fractions allowed?"}}, {{"minor", "I print no unit"}}}[given.N-1]
		return turn{Files: files{codeFile: meter("")}, Artifact: d}
	}}).want(workflow.Blocked, "Are fractions allowed?")
	tr.wantCalls("adversary", 0)
	tr = tr.answer("Whole numbers only").want(workflow.Completed, "(`major`): Are fractions", "(`minor`): I print no unit")
	wantText(t, "both sides' input", tr.wantCalls("implementer", 2)[1].Input, "Whole numbers only")
	wantText(t, "both sides' input", tr.wantCalls("adversary", 1)[0].Input, "Whole numbers only")
}

func TestTheResultSaysWhichTestsNoStubTried(t *testing.T) {
	t.Parallel()
	try(t, cast{"implementer": func(call) turn {
		d := meterDraft()
		d.Signatures[0].Declaration = "clamp() ( # value"
		code := strings.NewReplacer("clamp() {", "clamp() (", "echo $1\n}", "echo $1\n)").Replace(meter(""))
		return turn{Files: files{codeFile: code}, Artifact: d}
	}}).want(workflow.Completed, "the tests for A01, A02 could not be tried on stubs", "**Not checked:**")
}

func TestTheLastCheckCanFailGreenCode(t *testing.T) {
	t.Parallel()
	try(t, cast{"auditor": func(given call) turn {
		a := audits(given)
		a.Findings[2].Holds = false
		return turn{Artifact: a}
	}}).want(workflow.Failed, "the code breaks B01", "| B01 | the total stays | 1 | `broken` |")
}

func TestTestsOnRequestAndInChinese(t *testing.T) {
	t.Parallel()
	workflowtest.Long(t)
	w := meterWorkflow()
	w.WithTests = true
	tr := prepare(t, shellProject(files{"qabot.yaml": "language: zh-TW\n"}), cast{"implementer": inRounds("A01", "")}).start(w).want(workflow.Completed)
	wantText(t, "the patch", tr.Changes[testFile].Text()+tr.Changes[reportFile].Text(), hiddenTests, "## 已發現並修正的錯誤", "canary intent")
}

func TestABlockedRunnerCostsNoAgent(t *testing.T) {
	t.Parallel()
	workflowtest.Long(t)
	up := filepath.Join(t.TempDir(), "up")
	registry := "runners:\n  shell:\n    run: sh tests/run.sh\n    check: test -e " + up + "\n    report: {format: tap}\ndefault: shell\n"
	tr := prepare(t, shellProject(files{"TEST_CASE/runner-registry.yaml": registry}), nil).start(meterWorkflow()).want(workflow.Blocked, "cannot test")
	tr.wantCalls("", 0)
	if err := os.WriteFile(up, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	tr.answer().want(workflow.Completed)
}

func TestBadInput(t *testing.T) {
	t.Parallel()
	tr := prepare(t, shellProject(files{"bad/a.json": "{\n\"a\": 1,\n}", "bad/b.md": " \n", "bad/c.md": "\xff\xfea\x00", "big.md": strings.Repeat("a", maxContractBytes+1)}), nil)
	docs := []string{"./docs/"}
	for want, w := range map[string]Workflow{
		"--contract: name this module's":          {Module: "meter"},
		"at most 2 MiB":                           {Contract: []string{"big.md"}, Module: "meter"},
		"nope.md: --contract: git tracks no such": {Contract: []string{"nope.md"}, Module: "meter"},
		"bad/a.json:3: not JSON":                  {Contract: []string{"bad"}, Module: "meter"},
		"bad/b.md:1: empty":                       {Contract: []string{"bad/b.md"}, Module: "meter"},
		"bad/c.md:1: empty, or not UTF":           {Contract: []string{"bad/c.md"}, Module: "meter"},
		`"" is not a folder`:                      {Contract: docs},
		`"../x" is not a folder`:                  {Contract: docs, Module: "../x"},
		"is a file":                               {Contract: docs, Module: "big.md"},
		"holds tests":                             {Contract: docs, Module: "tests"},
		`no runner "sh"`:                          {Contract: docs, Module: "meter", Runner: "sh"},
	} {
		_, err := workflow.Start(t.Context(), tr.options, &w)
		if _, bad := errors.AsType[*qa.InputError](err); !bad || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	tr.wantCalls("", 0)
}
