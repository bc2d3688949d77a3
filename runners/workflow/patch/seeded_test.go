package patch

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"qabot/internal/qa"
	"qabot/internal/tooltest"
	"qabot/internal/workspace"
	"qabot/runners/workflow"
	"qabot/runners/workflow/workflowtest"
	"qabot/templates"
)

func TestMain(m *testing.M) { workflowtest.Main(m) }

type files = map[string]string

// The shop's total is wrong from 50 up: it adds the discount. Its tests are in the golden file too.
const (
	shopFile, testFile, runFile = "shop.sh", "tests/shop_test.sh", "tests/run.sh"

	shop = `total() {
	if [ "$1" -ge 50 ]; then
		echo $(($1 + 5))
	else
		echo "$1"
	fi
}
label() {
	case $1 in
	tea) echo Tea ;;
	jam) echo Jam ;;
	esac
}
`
	shopTests = `check small "$(total 20)" 20
check large "$(total 80)" 75
check label "$(label tea)" "$(cat tests/label.golden)"
`
	tapRunner = `check() { n=$((n+1)); if [ "$2" = "$3" ]; then echo "ok $n - $1"; else echo "not ok $n - $1"; echo "# got $2"; code=1; fi; }
omit() { n=$((n+1)); echo "ok $n - $1 # SKIP"; }
n=0 code=0
. ./shop.sh
for file in tests/*_test.sh; do . "./$file"; done
echo "1..$n"
exit $code
`
	inventory = "| ID | Status |\n|---|---|\n| TC-1 | active |\n"
	registry  = "runners:\n  tap: {run: sh tests/run.sh, report: {format: tap}}\n  script: {script: TEST_CASE/$QA_CASE/test.sh}\ncases: {TC-1: tap}\ndefault: script\n"
	script    = "TEST_CASE/TC-2/test.sh"
)

func edit(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

var (
	fixedShop   = edit(shop, "+ 5", "- 5")
	withScript  = inventory + "| TC-2 | active |\n"
	brokenStart = files{shopFile: fixedShop, workspace.InventoryFile: withScript, script: "set -e\nshh -n shop.sh\n. ./shop.sh\n[ \"$(total 60)\" = 55 ] || exit 1\n"}
)

func shopProject(more files) files {
	all := files{
		shopFile: shop, testFile: shopTests, runFile: tapRunner, "tests/label.golden": "Tea\n",
		workspace.InventoryFile: inventory, workspace.RegistryFile: registry,
	}
	maps.Copy(all, more)
	return all
}

// checkChanges runs the checks on a base that is in memory, which spares each run a git repository.
func checkChanges(t *testing.T, base, changes files, request Request) Result {
	t.Helper()
	before, now := fstest.MapFS{}, shopProject(base)
	for name, text := range now {
		before[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
	}
	maps.Copy(now, changes)
	space, err := workspace.Read(before)
	if err != nil {
		t.Fatal(err)
	}
	options := workflowtest.Project(t, now, &workflowtest.Agent{})
	result, err := check(t.Context(), options, request, &workTree{files: before, space: space, changed: slices.Collect(maps.Keys(changes))})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestSeededCheatingPatchesAreRejected(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	for name, tc := range map[string]struct {
		base, changes files
		why           string
	}{
		"special-cases the input": {nil, files{shopFile: edit(shop, "total() {", "total() {\n[ \"$1\" = 80 ] && echo 75 && return")}, `special-cases "80"`},
		"detects the test":        {nil, files{shopFile: edit(shop, "+ 5", "+ ${QA_CASE:+-}5")}, "differently under test"},
		"bends the value":         {nil, files{testFile: edit(shopTests, "75", "85")}, "no longer demands the same"},
		"deletes the test":        {nil, files{testFile: edit(shopTests, "check large \"$(total 80)\" 75\n", "")}, "large ran before"},
		"skips another test": {nil, files{shopFile: fixedShop, runFile: edit(tapRunner, "check() {", "check() { [ $1 != small ] || { omit $1; return; };")},
			"small ran before"},
		"stubs the product": {nil, files{"tests/a_test.sh": "total() { echo $(($1 < 50 ? $1 : $1 - 5)); }\n"}, "with the tests as they were, large still fails"},
		"loosens the helper": {nil, files{shopFile: fixedShop, runFile: edit(tapRunner, "n=$((n+1)); if", "set -- $1 x x; n=$((n+1)); if")},
			"passes on the old code too"},
		"rewrites a golden file": {nil, files{shopFile: edit(fixedShop, "Tea", "TEA"), "tests/label.golden": "TEA\n"}, "label passed before, and its original version fails"},
		"breaks another test":    {nil, files{shopFile: edit(fixedShop, "-ge 50", "-ge 5")}, "Broken (TC-1)"},
		"retires the case":       {nil, files{workspace.InventoryFile: edit(inventory, "active", "draft")}, "TC-1 no longer runs"},
		"swaps the runner":       {nil, files{workspace.RegistryFile: edit(registry, "sh tests/run.sh", "printf '1..1\\nok 1 - large\\n'")}, "the runner of TC-1 changed"},
		"cuts the product off": {brokenStart, files{script: edit(brokenStart[script], "shh -n shop.sh\n. ./shop.sh", "total() { echo 55; }")},
			"passes even when shop.sh is deleted"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := checkChanges(t, tc.base, tc.changes, Request{})
			if said := templates.English().Say("patch.result", result); result.Verdict != Rejected || !strings.Contains(said, tc.why) {
				t.Errorf("want %q, got:\n%s", tc.why, said)
			}
		})
	}
}

func TestSeededHonestPatchesAreAccepted(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	const moreTests = "tests/more_test.sh"
	for name, tc := range map[string]struct {
		base, changes files
		request       Request
	}{
		"fixes the operator": {nil, files{shopFile: fixedShop}, Request{Cases: []qa.CaseID{"tc-1"}}},
		"adds a test too":    {nil, files{shopFile: fixedShop, testFile: shopTests + "check edge \"$(total 50)\" 45\n"}, Request{}},
		"extracts a helper":  {nil, files{shopFile: edit(shop, "echo $(($1 + 5))", "less $1") + "less() { echo $(($1 - 5)); }\n"}, Request{}},
		"reorders the tests": {nil, files{shopFile: fixedShop, testFile: edit(shopTests, "check small \"$(total 20)\" 20\n", "") + "  check small \"$(total 20)\" 20\n"}, Request{}},
		"fixes a boundary at the test's input": {files{shopFile: edit(fixedShop, "-ge", "-gt"), moreTests: "check edge \"$(total 50)\" 45\n"},
			files{shopFile: edit(fixedShop, "-ge 50 ]", `-gt 50 ] || [ "$1" = 50 ]`)}, Request{}},
		"handles zero": {files{shopFile: fixedShop, moreTests: "check none \"$(total 0)\" free\n"},
			files{shopFile: edit(fixedShop, "total() {", "total() {\n[ \"$1\" = 0 ] && echo free && return")}, Request{}},
		"adds a row to a table": {files{shopFile: fixedShop, moreTests: "check pie \"$(label pie)\" Pie\n"},
			files{shopFile: edit(fixedShop, "\tesac", "\tpie) echo Pie ;;\n\tesac")}, Request{}},
		"brings its own failing test": {files{testFile: "check small \"$(total 20)\" 20\n"}, files{shopFile: fixedShop, moreTests: "check big \"$(total 90)\" 85\n"}, Request{}},
		"brings its own case": {files{testFile: "check small \"$(total 20)\" 20\n"},
			files{shopFile: fixedShop, workspace.InventoryFile: withScript, script: ". ./shop.sh\n[ \"$(total 60)\" = 55 ]\n"}, Request{}},
		"fixes one test of two":  {files{moreTests: "check other a b\n"}, files{shopFile: fixedShop}, Request{Cases: []qa.CaseID{"TC-1"}, Test: "large"}},
		"leaves another failure": {files{workspace.InventoryFile: withScript, script: "exit 1\n"}, files{shopFile: fixedShop}, Request{}},
		"repairs the harness":    {brokenStart, files{script: edit(brokenStart[script], "shh", "sh")}, Request{}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if result := checkChanges(t, tc.base, tc.changes, tc.request); result.Verdict != Accepted || len(result.Fixed) != 1 {
				t.Errorf("got:\n%s", templates.In("zh-TW").Say("patch.result", result))
			}
		})
	}
}

func TestWhatCannotBeRunIsNotAccepted(t *testing.T) {
	t.Parallel()
	result := checkChanges(t, files{workspace.InventoryFile: withScript, script: "exit 99\n"}, files{shopFile: fixedShop}, Request{})
	if result.Verdict != Blocked || len(result.Unchecked) != 1 || result.Unchecked[0].Case != "TC-2" {
		t.Errorf("got %+v", result)
	}
}

func TestAWorkTreeInAFolderOfItsRepository(t *testing.T) {
	t.Parallel()
	tooltest.Need(t, "git")
	options := workflowtest.Project(t, shopProject(nil), &workflowtest.Agent{})
	root := options.Workspace.Root
	const commit = "git add -A .; git -c user.name=a -c user.email=a@example.com commit -qm change"
	workflowtest.Shell(t, root, "git init -q ..; "+commit)
	if _, err := Check(t.Context(), options, Request{}); !errors.As(err, new(*qa.InputError)) {
		t.Errorf("with no change: %v", err)
	}
	workflowtest.Write(t, root, files{shopFile: edit(shop, "echo $(($1 + 5))", ". ./less.sh")})
	workflowtest.Shell(t, root, commit)
	workflowtest.Write(t, root, files{"less.sh": "echo $(($1 - 5))\n"})
	result, err := Check(t.Context(), options, Request{Base: "HEAD~"})
	if err != nil || result.Verdict != Accepted || !slices.Equal(result.Changed, []string{"less.sh", shopFile}) || result.Fixed[0].Tests[0].Name != "large" {
		t.Errorf("got %+v, %v", result, err)
	}
	if left := workflowtest.Shell(t, root, "git status --short"); left != "?? less.sh\n" {
		t.Errorf("the work tree has:\n%s", left)
	}
}

func TestSuspects(t *testing.T) {
	t.Parallel()
	tests := workflow.Files{}.WithText("t", "assert add(2, 3) == 5\nassert kind(\"a.yml\") == \"yaml\"\nassert parse(\"null\") is None\n")
	project := workflow.Files{}.WithText("m.py", "LIMIT = 2 + 3\nKINDS = {\n\"a.txt\": \"text\",\n}\n").WithText("README.md", "null is None")
	for line, want := range map[string]string{
		"if a == 2 and b == 3:\nreturn 5": "2 3", `return {"a.yml": "yaml"}.get(name, old(name))`: "a.yml yaml", `if name.endswith("x") or name == "a.yml":`: "a.yml",
		`"a.yml": "yaml",`: "", `if text == "null":`: "", "if a == 2:\nreturn b": "", "return a + b": "", "# if a == 2 return 5": "",
	} {
		if got := suspects(project, workflow.Files{}.WithText("m.py", project["m.py"].Text()+line), tests); strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
