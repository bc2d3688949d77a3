package scaffold_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"qabot/internal/qa"
	"qabot/internal/scaffold"
	"qabot/internal/tooltest"
	"qabot/internal/workspace"
)

// update takes the patch, after which there must be no other, and returns the names of the notes.
func update(t *testing.T, dir string) (notes []string) {
	t.Helper()
	shell(t, dir, commitAll)
	u, err := scaffold.WriteUpdate(t.Context(), dir)
	must(t, err)
	shell(t, dir, "git diff --exit-code; git apply '"+u.Patch+"'")
	again, err := scaffold.WriteUpdate(t.Context(), dir)
	must(t, err)
	if _, err := os.Stat(u.Patch); again.Patch != "" || err == nil {
		t.Errorf("a second update changes %v, or leaves the first patch", again.Changed)
	}
	for _, note := range u.Notes {
		notes = append(notes, note.Name)
	}
	return notes
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return string(data)
}

func replace(t *testing.T, dir, name string, pairs ...string) {
	t.Helper()
	text := read(t, dir, name)
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(text, pair[0]) {
			t.Fatalf("%s lacks %q", name, pair[0])
		}
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
}

func wantText(t *testing.T, dir, name string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if text := read(t, dir, name); !strings.Contains(text, want) {
			t.Errorf("%s lacks %q:\n%s", name, want, text)
		}
	}
}

const pytestTool = "TEST_CASE/_tools/run_pytest.py"

func TestAnUpdatedWorkspaceRunsEverySuite(t *testing.T) {
	t.Parallel()
	tooltest.Need(t, "pytest")
	tooltest.Need(t, "npm")
	dir := unpack(t, "released", "")
	if notes := update(t, dir); !slices.Equal(notes, []string{"dropped", "dropped"}) { // go vet and gofmt
		t.Errorf("the notes are %v", notes)
	}
	shell(t, dir, "test ! -e TEST_CASE/_tools/js-pattern.sh; grep -q js-test.sh TEST_CASE/TC-003/README.md")
	p := load(t, dir)
	var tests []string
	for _, c := range p.Cases {
		m := p.attempt(c.ID, qa.TestID{})
		if m.ExitCode != 0 {
			t.Errorf("%s: %s", c.ID, m.Output)
		}
		if c.Priority == qa.P0 {
			tests = append(tests, string(c.ID)+" "+m.Report.Tests[0].Suite)
		}
	}
	if got := strings.Join(tests, ", "); got != "TC-001 example.com/top, TC-002 test_a, TC-003 test, TC-006 example.com/sub" {
		t.Errorf("the suites are %s", got)
	}
}

func TestAnUpdateKeepsPeoplesEdits(t *testing.T) {
	t.Parallel()
	for name, newline := range map[string]string{"LF": "\n", "CRLF": "\r\n"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := unpack(t, "released", "")
			replace(t, dir, workspace.RegistryFile,
				"-json -coverprofile", "-json -race -coverprofile",
				"  pytest:\n", "  # The slow ones.\n  unit:\n    timeout: 1h # on the old board\n", ": pytest\n", ": unit\n",
				"test/a.js\n    report:", "test/a.js test/b.js\n    report:",
				"\n", newline)
			replace(t, dir, pytestTool, "def spelt(", "# Ours.\ndef spelt(")
			if notes := update(t, dir); !slices.Equal(notes, []string{"kept_keys", "dropped", "dropped"}) {
				t.Errorf("the notes are %v", notes)
			}
			wantText(t, dir, workspace.RegistryFile, "-json -race -coverprofile", "setup: go mod download"+newline, "test/a.js test/b.js",
				"# The slow ones.", "timeout: 1h # on the old board", "python_env.py install pytest")
			wantText(t, dir, pytestTool, "# Ours.", "--cov-branch")
			shell(t, dir, "test -e TEST_CASE/_tools/js-pattern.sh; ! grep '^  pytest:' "+workspace.RegistryFile)
		})
	}
}

func TestAnUpdateKeepsAToolThatItCannotMerge(t *testing.T) {
	t.Parallel()
	dir := unpack(t, "released", "")
	replace(t, dir, pytestTool, "--cov=.", "--cov=calc")
	own := read(t, dir, pytestTool)
	if notes := update(t, dir); !slices.Contains(notes, "kept_tool") || read(t, dir, pytestTool) != own {
		t.Errorf("the notes are %v, and the tool is:\n%s", notes, read(t, dir, pytestTool))
	}
	wantText(t, dir, pytestTool+".new", "--cov-branch")
}

func TestAnUpdateAddsANewSuiteAndNotOneThatWasRemoved(t *testing.T) {
	t.Parallel()
	top := unpack(t, "make", "mkdir app; touch app/a_test.sh app/b_test.sh")
	dir := filepath.Join(top, "app")
	_, err := scaffold.Init(t.Context(), dir)
	must(t, err)
	replace(t, dir, workspace.RegistryFile, "  b-test-sh:\n    script: b_test.sh\n", "", "  TC-002: b-test-sh\n", "")
	shell(t, dir, "touch c_test.sh")
	update(t, dir)
	wantText(t, dir, workspace.RegistryFile, "TC-003: c-test-sh")
	shell(t, dir, "! grep b_test "+workspace.RegistryFile)
}

func TestAnUpdateEndsASamplesGreen(t *testing.T) {
	t.Parallel()
	dir := unpack(t, "released-sample", "echo 'exit 1' >a_test.sh")
	update(t, dir)
	p := load(t, dir)
	if sample, found := p.attempt("TC-001", qa.TestID{}), p.attempt("TC-002", qa.TestID{}); sample.ExitCode != 77 || found.ExitCode != 1 {
		t.Errorf("the sample exits with %d, and the project's test with %d", sample.ExitCode, found.ExitCode)
	}
}
