package prove_test

import (
	"errors"
	"maps"
	"os"
	"strings"
	"testing"

	"qabot/heartbeat/project"
	"qabot/heartbeat/project/projecttest"
	"qabot/heartbeat/prove"
	"qabot/internal/process"
	"qabot/internal/proof"
	"qabot/internal/qa"
	"qabot/internal/tooltest"
	"qabot/internal/workspace"
)

func TestMain(m *testing.M) {
	process.Init()
	os.Exit(m.Run())
}

type files = projecttest.Files

const (
	buggy = "# Prices.\n\nshipping() {\n  if [ \"$1\" -gt 5000 ]; then echo 0; else echo 495; fi\n}\n\n\ntax() { echo 5; }\n"
	small = "test_small() { [ $(shipping 1) = 495 ]; }\n"
	limit = "test_limit() { [ $(shipping 5000) = 0 ]; }\n"
)

var fixed = strings.Replace(buggy, "-gt", "-ge", 1)

// shop has a bug at 5000, and a suite that does not notice it.
func shop(t *testing.T, more files) *projecttest.Repo {
	t.Helper()
	all := projecttest.ShellSuite()
	all["src/prices.sh"], all["src/small_test.sh"] = buggy, small
	maps.Copy(all, more)
	return projecttest.NewConfined(t, all)
}

func open(t *testing.T, repo *projecttest.Repo) *project.Project {
	p := repo.Open()
	p.ServerDir = t.TempDir() // for the checkouts
	return p
}

func TestANewTestInTheWorkTree(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	repo := shop(t, nil)
	repo.Commit(files{"src/prices.sh": fixed})
	repo.Write(files{"src/new_test.sh": limit + `test_idle() { true; }
test_wrong() { [ $(shipping 1) = 0 ]; }
test_greps() { grep -q -e '-ge 5000' src/prices.sh; }
test_bans() { ! grep -q -e '-gt 5000' src/prices.sh; }
test_flaky() { [ $(shipping 5000) = 0 ] || ! mkdir seen; }
`})
	for _, c := range []struct {
		request prove.Request
		want    proof.Flaw
	}{
		{prove.Request{Name: "limit", Revert: "HEAD"}, ""},
		{prove.Request{Name: "limit", Bad: "HEAD~"}, ""},
		{prove.Request{Name: "limit", Mutant: "./src/prices.sh:4"}, ""},
		{prove.Request{Name: "limit", Mutant: "src/prices.sh:8", From: "5", To: "6"}, proof.PassesOnBad},
		{prove.Request{Name: "idle", Revert: "HEAD"}, proof.PassesOnBad}, // though its neighbour fails
		{prove.Request{Name: "wrong", Revert: "HEAD"}, proof.FailsOnGood},
		{prove.Request{Name: "greps", Mutant: "src/prices.sh:4"}, proof.PassesOnBad},
		{prove.Request{Name: "bans", Mutant: "src/prices.sh:4"}, proof.ReadsSource},
		{prove.Request{Name: "flaky", Revert: "HEAD"}, proof.Unsteady},
	} {
		report, err := prove.Test(t.Context(), open(t, repo), c.request)
		if err != nil || report.Flaw != c.want || report.Proven != (c.want == "") || report.Case != "TC-1" {
			t.Errorf("%+v: %+v, want %q: %v", c.request, report, c.want, err)
		}
	}
	if changed := repo.Git("status", "--porcelain", "src"); changed != "?? src/new_test.sh" {
		t.Errorf("the work tree has changed: %s", changed)
	}
}

func TestBadArgumentsSayWhatToDo(t *testing.T) {
	t.Parallel()
	registry := projecttest.ShellSuite()[workspace.RegistryFile]
	repo := shop(t, files{
		workspace.InventoryFile: "| ID | Title |\n|---|---|\n| TC-1 | Suite |\n| TC-2 | Rig |\n",
		workspace.RegistryFile:  strings.Replace(registry, "default:", "  rig: {run: 'true', lock: rig}\ncases: {TC-2: rig}\ndefault:", 1),
	})
	repo.Commit(files{"README.md": "Hello\n"})
	for want, request := range map[string]prove.Request{
		"exactly one way":        {Name: "small", Bad: "HEAD", Revert: "HEAD"},
		"no such commit":         {Name: "small", Bad: "nowhere"},
		"changes no source code": {Name: "small", Revert: "HEAD"},
		"FILE:LINE":              {Name: "small", Mutant: "src/prices.sh"},
		"not a source file":      {Name: "small", Mutant: "src/small_test.sh:1"},
		"no mutant for this":     {Name: "small", Mutant: "src/prices.sh:1"},
		"must be text on this":   {Name: "small", Mutant: "src/prices.sh:99", From: "5000"},
		`did you mean "small"`:   {Name: "smal", Mutant: "src/prices.sh:4"},
		"real equipment":         {Name: "tc-2", Mutant: "src/prices.sh:4"},
	} {
		_, err := prove.Test(t.Context(), open(t, repo), request)
		if _, input := errors.AsType[*qa.InputError](err); !input || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %q", request, err, want)
		}
	}
}

func TestWhetherAFixIsGuarded(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	for name, c := range map[string]struct {
		before, fix, later files
		want               prove.Outcome
	}{
		"with no test":               {fix: files{"src/prices.sh": fixed}, want: prove.Unguarded},
		"with its test":              {fix: files{"src/prices.sh": fixed, "src/small_test.sh": small + limit}, want: prove.Guarded},
		"with a later test":          {fix: files{"src/prices.sh": fixed}, later: files{"src/new_test.sh": limit}, want: prove.Guarded},
		"beside a test that fails":   {before: files{"src/old_test.sh": "test_old() { false; }\n"}, fix: files{"src/prices.sh": fixed}, want: prove.Unguarded},
		"only in a document":         {fix: files{"docs/prices.txt": "Free from 50.\n"}, want: prove.NoSource},
		"on a line that has changed": {fix: files{"src/prices.sh": fixed}, later: files{"src/prices.sh": strings.Replace(fixed, "495", "395", 1)}, want: prove.Conflict},
		"in files that have changed elsewhere": {
			fix:   files{"src/prices.sh": fixed, "CHANGELOG.md": "Fix\n"},
			later: files{"src/prices.sh": strings.Replace(fixed, "echo 5", "echo 7", 1), "CHANGELOG.md": "More\n"}, want: prove.Unguarded,
		},
		"with its test in the runner's own script": {
			before: files{workspace.RegistryFile: "runners:\n  s: {script: product/$QA_CASE.sh}\ndefault: s\n"},
			fix:    files{"src/prices.sh": fixed, "product/TC-1.sh": ". src/prices.sh\n" + limit + "test_limit\n"}, want: prove.Guarded,
		},
		"when the suite cannot run": {fix: files{"src/prices.sh": fixed}, later: files{"suite.sh": "exit 127\n"}, want: prove.Unclear},
		"when only a rig could tell": {
			before: files{workspace.RegistryFile: "runners:\n  rig: {run: 'true', env: [RIG]}\ndefault: rig\n"},
			fix:    files{"src/prices.sh": fixed}, want: prove.Unclear,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := shop(t, c.before)
			fix := repo.Commit(c.fix)
			repo.Commit(c.later)
			p := open(t, repo)
			if guard, err := prove.Fix(t.Context(), p, prove.Change{To: fix}, p.Workspace.Cases); err != nil || guard.Outcome != c.want {
				t.Errorf("got %+v, want %s: %v", guard, c.want, err)
			}
		})
	}
}

func TestAFixWhoseTestsDoNotBuildWithoutIt(t *testing.T) {
	tooltest.Need(t, "cc")
	t.Parallel()
	const (
		before = "int shipping(int cents) {\n  return cents > 5000 ? 0 : 495;\n}\n"
		after  = "#define FREE 5000\nint shipping(int cents) {\n  return cents >= FREE ? 0 : 495;\n}\n"
	)
	for cents, want := range map[string]prove.Outcome{"FREE": prove.Guarded, "FREE + 1": prove.Unbuilt} {
		repo := shop(t, files{"prices.c": before, workspace.RegistryFile: "runners:\n  c: {run: cc -o t prices_test.c && ./t}\ndefault: c\n"})
		fix := repo.Commit(files{"prices.c": after, "prices_test.c": "#include \"prices.c\"\nint main(void) { return shipping(" + cents + ") != 0; }\n"})
		p := open(t, repo)
		if guard, err := prove.Fix(t.Context(), p, prove.Change{To: fix}, p.Workspace.Cases); err != nil || guard.Outcome != want {
			t.Errorf("a test of %s: got %+v, want %s: %v", cents, guard, want, err)
		}
		if report, err := prove.Test(t.Context(), p, prove.Request{Name: "TC-1", Revert: "HEAD"}); err != nil || report.Proven != (want == prove.Guarded) {
			t.Errorf("the proof of a test of %s: %+v: %v", cents, report, err)
		}
	}
}
