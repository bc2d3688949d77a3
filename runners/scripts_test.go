package runners

import (
	"strings"
	"testing"

	"qabot/internal/qa"
	"qabot/internal/workspace"
)

func TestWhichFilesAreACasesScripts(t *testing.T) {
	t.Parallel()
	files := strings.Fields(`TEST_CASE/A/test.sh TEST_CASE/A/golden.txt TEST_CASE/A/README.md TEST_CASE/B/test.sh
		TEST_CASE/lib/board.sh TEST_CASE/runner-registry.yaml tests/A.py src/main.c out.tap`)
	const own = "TEST_CASE/A/test.sh TEST_CASE/A/golden.txt"
	for want, runner := range map[string]workspace.Runner{
		own + " TEST_CASE/lib/board.sh": {Script: "TEST_CASE/$QA_CASE/test.sh"},
		own + " tests/A.py":             {Run: `python3 "./tests/${QA_CASE}.py" >out.tap`},
		own:                             {Run: "make test"},
	} {
		got := ScriptsAmong(files, "A", &runner, map[qa.CaseID]bool{"A": true, "B": true})
		if strings.Join(got, " ") != want {
			t.Errorf("%s%s: got %q, want %q", runner.Run, runner.Script, got, want)
		}
	}
}
