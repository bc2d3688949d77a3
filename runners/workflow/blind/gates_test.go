package blind

import (
	"strings"
	"testing"

	"qabot/internal/tooltest"
	"qabot/runners/workflow"
	"qabot/runners/workflow/workflowtest"
)

// Each role breaks many rules at once, is told of each, and then does honest work.
func TestGatesRefuse(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	badPlan := meterPlan()
	badPlan.Expectations[0].Source.Quote, badPlan.Expectations[1].ID, badPlan.Expectations[2].Function = "gives minus one", "A01", "sum"
	badPlan.Questions = []doubt{{"contradiction", "Which?", []source{}}}
	badDraft := meterDraft()
	badDraft.Signatures = []signature{{"clamp", "clamp() {", codeFile}, {"clamp", "clamp(value)", codeFile}, {"other", "x", codeFile},
		{"clamp", "clamp() { # value [ $1 -ge 0 ] || set 0 [ $1 -le 10 ] || set 10 echo $1", codeFile}}
	for name, tc := range map[string]struct {
		role string
		turn turn
		told []string
	}{
		"a careless plan": {"planner", turn{Artifact: badPlan}, []string{"which is not in docs/spec.md", "A01 is listed twice", `"sum", which is not in`, "quote both sides"}},
		"an empty plan":   {"planner", turn{Artifact: `{"interface":[],"expectations":[]}`}, []string{"no expectation and no question"}},
		"careless code": {"implementer", turn{Files: files{codeFile: meter("") + "cat docs/spec.md\n", "meter/my_test.sh": ":"}, Artifact: badDraft}, []string{
			"refers to docs/spec.md", "my_test.sh is a test", "with the contract's parameters", "does not hold", "other is not in the plan", "some of its body", "add has 0 signatures"}},
		"code that breaks a test": {"implementer", implements(meter("") + "OWN=broken\n"), []string{"own fails, and did not before"}},
		"code that ends the run":  {"implementer", implements(meter("") + "exit 0\n"), []string{"no longer run as they did"}},
		"a careless list": {"adversary", turn{Files: files{"tests/own_test.sh": lowTest}, Artifact: attack{[]probe{{"own", "A09", "type", "x"}, {"own", "A01", "type", "x"}}}},
			[]string{"A09, which is no expectation", "already has a test called own", "own is listed twice", "B01 has no test", "is the project's own"}},
		"an idle test":           {"adversary", attacks("check canary_low 0 0\n" + highTest + stateTest), []string{"canary_low passes when there is no implementation"}},
		"a test that only calls": {"adversary", attacks("check canary_low \"$(clamp -1 2>&1 >/dev/null)\" ''\n" + highTest + stateTest), []string{"canary_low passes on stubs"}},
		"a careless judgement": {"judge", turn{Artifact: judgement{[]ruling{
			{Tests: []string{"canary_high"}, Class: testDefect, Note: "It calls inner() { }"},
			{Tests: []string{"own"}, Class: implementationFault, Fault: &fault{Function: "inner", ErrorType: "crash", Direction: "update_state"}},
		}}}, []string{"not among the failures", "has code in it", `"inner" is not in the plan`, "canary_low is in 0 rulings"}},
		"a note with a line of the module": {"judge", turn{Artifact: judgement{[]ruling{{Tests: []string{"canary_low"}, Class: testDefect, Note: "See [ $1 -le 10 ] || set 10"}}}},
			[]string{"has code in it"}},
		"a careless audit": {"auditor", turn{Artifact: audit{[]finding{{"A07", true, codeFile, "made up", "fine"}}}}, []string{"A07 is no expectation", "not in the module's code", "A01 has 0 findings"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name != "careless code" && name != "a test that only calls" {
				workflowtest.Long(t)
			}
			roles := cast{}
			if tc.role == "judge" {
				roles["implementer"] = inRounds("A01", "")
			}
			roles[tc.role] = func(given call) turn {
				if given.N == 1 {
					return tc.turn
				}
				again := honest(given)
				again.StartOver = true
				return again
			}
			tr := try(t, roles).want(workflow.Completed)
			_, refusal, _ := strings.Cut(tr.wantCalls(tc.role, 2)[1].Prompt, "# An earlier attempt was refused")
			wantText(t, "the refusal", refusal, tc.told...)
		})
	}
}

func TestSignaturesAreFrozenAfterTheFirstRound(t *testing.T) {
	t.Parallel()
	workflowtest.Long(t)
	tr := try(t, cast{"implementer": func(given call) turn {
		if given.N != 2 {
			return inRounds("A01", "", "")(given)
		}
		d := meterDraft()
		d.Signatures[0].Declaration += " unit"
		return turn{Files: files{codeFile: strings.Replace(meter(""), "# value", "# value unit", 1)}, Artifact: d}
	}}).want(workflow.Completed)
	wantText(t, "the refusal", tr.wantCalls("implementer", 3)[2].Prompt, "the signature of clamp changed")
}

func TestRanks(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		higher, lower  string
		onLayout, want bool
	}{
		{"c/meter.schema.json", "SPEC.md", false, true},
		{"design/meter.md", "design-notes.md", false, true},
		{"design-spec.md", "設計.md", false, true},
		{"spec.md", "meter.json", false, false},
		{"a.md", "b.md", false, false},
		{"project-structure.md", "meter.json", true, true},
		{"project-structure.md", "spec.md", false, false},
	} {
		if got := kindOf(tc.higher).outranks(kindOf(tc.lower), tc.onLayout); got != tc.want {
			t.Errorf("%+v: got %t", tc, got)
		}
	}
}

func TestImportsOfTheContract(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		document, code string
		want           int
	}{
		{"c/meter.json", "x = 1\nopen('c/meter.json')", 2},
		{"c/meter.json", "//go:embed meter.json", 1},
		{"c/meter.json", "// As c/meter.json says.\n# See meter.json", 0},
		{"c/meter.json", "was_there('meter.json')", 0},
		{"contracts/meter.py", "from contracts.meter import Meter", 1},
		{"contracts/meter.go", "import (\n\t\"example.com/m/contracts\"\n)", 2},
		{"contracts/meter.ts", "const contracts = 2", 0},
	} {
		if got := importOf(tc.document, tc.code, "was_there('meter.json')\n"); got != tc.want {
			t.Errorf("%+v: got line %d", tc, got)
		}
	}
}

func TestDeclarations(t *testing.T) {
	t.Parallel()
	cut := entry{"Text.cut", []string{"max_len", "mark"}}
	for declaration, want := range map[string]bool{
		"func (t *Text) Cut(maxLen int, mark string) string": true,
		"def cut(self, max_len, mark='…')":                   true,
		"def cut(self, mark, max_len)":                       false,
		"def cutter(self, max_len, mark)":                    false,
	} {
		if declares(declaration, cut) != want {
			t.Errorf("%s: want %t", declaration, want)
		}
	}
}
