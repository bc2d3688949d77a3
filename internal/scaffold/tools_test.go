package scaffold_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"qabot/internal/process"
	"qabot/internal/qa"
	"qabot/internal/scaffold"
	"qabot/internal/tooltest"
	"qabot/internal/workspace"
	"qabot/runners"
)

func TestMain(m *testing.M) {
	process.Init()
	// The runners look on PATH for what scripts/test has installed.
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache"))
	for _, program := range []string{"uv", "poetry", "pnpm", "yarn", "gradle"} {
		_ = os.Setenv("PATH", os.Getenv("PATH")+string(os.PathListSeparator)+filepath.Join(cache, "qabot", program, "bin"))
	}
	os.Exit(m.Run())
}

// project is a small real project after init, all committed. One of its tests fails while a file named "broken" exists.
type project struct {
	*testing.T
	*workspace.Workspace
	local *runners.Local
	last  qa.CaseID // of its tests
}

// unpack writes a project from testdata, and commits it after the shell command that prepares it.
func unpack(t *testing.T, name, prepare string) string {
	t.Helper()
	archive, err := txtar.ParseFile(filepath.Join("testdata", name+".txtar"))
	must(t, err)
	dir := filepath.Join(t.TempDir(), "my project")
	must(t, txtar.Write(archive, dir))
	shell(t, dir, "git init -q; "+cmp.Or(prepare, ":")+"; "+commitAll+"; git tag v1.2.3")
	return dir
}

const commitAll = "git add -A; git -c user.name=qa -c user.email=qa@example.com commit -q --allow-empty -m change"

func open(t *testing.T, name, prepare string) project {
	t.Helper()
	dir := unpack(t, name, prepare)
	_, err := scaffold.Init(t.Context(), dir)
	must(t, err)
	shell(t, dir, commitAll)
	return load(t, dir)
}

// load opens a workspace as a new heartbeat would, so that its setups run again.
func load(t *testing.T, dir string) project {
	t.Helper()
	w, err := workspace.Load(dir)
	must(t, err)
	local, err := runners.NewLocal(runners.Options{Root: dir, Registry: w.Registry})
	must(t, err)
	t.Cleanup(func() { must(t, local.Close()) })
	p := project{T: t, Workspace: w, local: local}
	for _, c := range w.Cases {
		if c.Priority == qa.P0 {
			p.last = c.ID
		}
	}
	return p
}

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (p project) attempt(id qa.CaseID, only qa.TestID) runners.Measurement {
	p.Helper()
	binding, _ := p.Registry.Bind(id)
	m, err := p.local.Measure(p.Context(), qa.Job{Case: id, Attempt: 1, Only: only}, binding)
	must(p.T, err)
	if m.Obstacle != nil {
		p.Fatalf("%s is blocked: %s", id, m.Obstacle.Reason)
	}
	return m
}

// run makes one attempt at the last case of tests, and demands a whole report with these counts.
func (p project) run(only qa.TestID, passed, failed int) runners.Measurement {
	p.Helper()
	m := p.attempt(p.last, only)
	if m.Report == nil || m.Report.CutShort != "" {
		p.Fatalf("no whole report: %+v\n%s", m.Report, m.Output)
	}
	if counts := qa.Count(m.Report.Tests); counts.Passed != passed || counts.Failed != failed || (m.ExitCode != 0) != (failed > 0) {
		p.Fatalf("only %v: exit code %d and %+v, want %d passed and %d failed\n%s", only, m.ExitCode, m.Report.Tests, passed, failed, m.Output)
	}
	return m
}

func (p project) write(name, text string) {
	must(p.T, os.WriteFile(filepath.Join(p.Root, name), []byte(text), 0o600))
}

// wantClean demands that runs have changed no file, and left none that git shows.
func (p project) wantClean() {
	p.Helper()
	if status := shell(p.T, p.Root, "git status --porcelain -- . :!broken"); status != "" {
		p.Errorf("the runs left:\n%s", status)
	}
}

// wantShown pastes a command into a fresh clone of the broken project.
func (p project) wantShown(reproduce string) {
	p.Helper()
	clone := filepath.Join(p.TempDir(), "clone")
	if out := shell(p.T, p.Root, "git clone -q . '"+clone+"'; cd '"+clone+"'; touch broken; ! { "+reproduce+"\n}"); !strings.Contains(out, "the sum is 5") {
		p.Errorf("%s does not show the failure:\n%s", reproduce, out)
	}
}

func TestEachRunnerPassesNamesAFailureAndRerunsItAlone(t *testing.T) {
	t.Parallel()
	const script = "test/calc.test.js"
	for name, c := range map[string]struct {
		program  string
		failing  qa.TestID
		tests    int
		failures int // a Go subtest fails its parent too
		coverage bool
	}{
		"go":       {"go", qa.TestID{Suite: "example.com/calc/calc", Name: "TestAdd/a_(b)_*c"}, 3, 2, true},
		"pytest":   {"pytest", qa.TestID{Suite: "tests.test_calc.TestAdd", Name: "test_sum[a (b) *c::d/e.py]"}, 3, 1, true},
		"unittest": {"pytest", qa.TestID{Suite: "test_calc.TestAdd", Name: "test_sum"}, 2, 1, true},
		"node":     {"npm", qa.TestID{Suite: "test", Name: `a (b) *c/"d"`}, 2, 1, true},
		"jest":     {"npm", qa.TestID{Suite: script, Name: `add a (b) *c/"d"`}, 2, 1, true},
		"vitest":   {"npm", qa.TestID{Suite: script, Name: `add > a (b) *c/"d"`}, 2, 1, true},
		"mocha":    {"npm", qa.TestID{Suite: "add", Name: `a (b) *c/"d"`}, 2, 1, false},
		"cargo":    {"cargo", qa.TestID{Suite: "calc:src/lib.rs", Name: "tests::sum"}, 3, 1, false},
		"maven":    {"mvn", qa.TestID{Suite: "calc.CalcTest", Name: "sum(String)[1]"}, 3, 1, true},
		"cmake":    {"cmake", qa.TestID{Suite: "sum(2+3)", Name: "sum(2+3)"}, 2, 1, false},
		"bats":     {"bats", qa.TestID{Name: "a (b) *c/d"}, 2, 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tooltest.Need(t, c.program)
			if c.program == "pytest" { // scripts/test provides the plugin; a bare "go test" may lack it
				c.coverage = exec.CommandContext(t.Context(), "python3", "-c", "import pytest_cov").Run() == nil
			}
			p := open(t, name, "")
			if m := p.run(qa.TestID{}, c.tests, 0); c.coverage && (m.Coverage == nil || m.Coverage.LinesCovered == 0) {
				t.Errorf("no coverage: %s", m.NoCoverage)
			}
			p.write("broken", "")
			failure := find(t, p.run(qa.TestID{}, c.tests-c.failures, c.failures), c.failing)
			if !strings.Contains(failure.Message+failure.Output, "the sum is 5") {
				t.Errorf("the report does not say why: %+v", failure)
			}
			alone := p.run(failure.TestID, 0, c.failures)
			find(t, alone, c.failing)
			p.wantClean()
			if !slices.Contains([]string{"jest", "vitest", "maven"}, name) { // slow, and no different from the others
				p.wantShown(alone.Reproduce)
			}
			if more := afterwards[name]; more != nil {
				more(p)
			}
		})
	}
}

// afterwards holds the checks that need a project whose dependencies are installed.
var afterwards = map[string]func(project){
	"jest": func(p project) {
		p.wantStrict(`jest.retryTimes(1); it("wobbles", wobble); it("renders", () => expect(1).toMatchSnapshot());`)
	},
	"vitest": func(p project) {
		p.wantStrict(`it("wobbles", { retry: 1 }, wobble); it("renders", () => expect(1).toMatchSnapshot());`)
	},
	"mocha": func(p project) {
		p.wantStrict(`it("wobbles", wobble).retries(1); it("renders", () => { throw new Error("Mocha has no snapshots") });`)
		p.write("unready", "")
		p.run(qa.TestID{}, 0, 1) // the script failed before Mocha started
	},
}

// wantStrict demands that a pass on a retry is flaky, and that a missing snapshot and .only fail.
func (p project) wantStrict(tests string) {
	p.write("test/calc.test.js", `let tries = 0; const wobble = () => { if (!tries++) throw new Error("cold") };`+tests)
	m := p.attempt(p.last, qa.TestID{})
	if got := m.Report.Tests; len(got) != 2 || got[0].Verdict != qa.Flaky || got[1].Verdict != qa.Fail {
		p.Errorf("want a flake and a failure: %+v\n%s", got, m.Output)
	}
	p.write("test/calc.test.js", "it.only('a', () => {});\nit('b', () => { throw new Error('dropped') });")
	if m := p.attempt(p.last, qa.TestID{}); m.ExitCode == 0 || qa.Count(m.Report.Tests).Failed == 0 || !strings.Contains(m.Output, ".only") {
		p.Errorf(".only is allowed: %+v\n%s", m.Report, m.Output)
	}
}

func TestANodeTestThatExitsHalfwayIsNoPass(t *testing.T) {
	t.Parallel()
	tooltest.Need(t, "npm")
	p := open(t, "node", "")
	for code, source := range []string{
		"test('a', () => {}); after(() => process.exit(0));",
		"test('a', async () => { await 0; process.exit(0) }); test('b', () => { throw new Error('unseen') });",
	} {
		p.write("test/calc.test.js", "const { test, after } = require('node:test');"+source)
		if a, err := p.local.Execute(t.Context(), qa.Job{Case: p.last, Attempt: 1}); err != nil || a.Obstacle != nil || a.ExitCode != code {
			t.Errorf("%s: %v, exit code %d\n%s", source, err, a.ExitCode, a.Output)
		}
	}
}

func TestEachModuleHasACaseWithItsOwnTests(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ program, prepare, want string }{
		"gowork":          {"go", "", "TestTop:pass TestSum:fail TestUnlisted:pass"},
		"cargo-workspace": {"cargo", "", "works:pass sum:fail"},
		"npm-workspace":   {"npm", "", "works:pass sum:fail"},
		"pnpm-workspace":  {"pnpm", "pnpm install --lockfile-only", "works:pass sum:fail"},
		"yarn-workspace":  {"yarn", "yarn install; rm -r node_modules", "works:pass sum:fail"},
		"maven-modules":   {"mvn", "", "works:pass sum:fail"},
		"gradle":          {"gradle", "", "works:pass sum:fail"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tooltest.Need(t, c.program)
			p := open(t, name, c.prepare)
			p.write("broken", "")
			var got []string
			for _, listed := range p.Cases {
				m := p.attempt(listed.ID, qa.TestID{})
				if len(m.Report.Tests) != 1 || (m.ExitCode != 0) != strings.Contains(m.Output, "the sum is 5") {
					t.Fatalf("%s: exit code %d and %+v\n%s", listed.Title, m.ExitCode, m.Report, m.Output)
				}
				got = append(got, m.Report.Tests[0].Name+":"+string(m.Report.Tests[0].Verdict))
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %v, want %s", got, c.want)
			}
			p.wantClean()
		})
	}
}

func TestAModuleThatIsAddedLaterIsTestedByTheFirstCase(t *testing.T) {
	t.Parallel()
	const addModule = `mkdir "new one"; cd "new one"; go mod init example.com/added; go mod edit -go=1.22; sed s/sub/added/ ../sub/sub_test.go >a_test.go; cd ..; go work edit -use "./new one"`
	const addPackages = `cp -r packages/b "packages/new one"; sed -i s,@calc/b,@calc/c, "packages/new one/package.json"; mkdir packages/untested
		echo '{"name": "untested", "version": "1.0.0", "scripts": {"test": "echo no tests && exit 1"}}' >packages/untested/package.json`
	for name, c := range map[string]struct{ program, prepare, add string }{
		"gowork":         {"go", "", addModule},
		"npm-workspace":  {"npm", "", addPackages},
		"pnpm-workspace": {"pnpm", "", addPackages},
		"yarn-workspace": {"yarn", "yarn install", addPackages + "; yarn install"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tooltest.Need(t, c.program)
			p := open(t, name, c.prepare)
			p.last = p.Cases[0].ID
			shell(t, p.Root, c.add)
			p.run(qa.TestID{}, 2, 0)
			p.write("broken", "")
			for _, test := range p.run(qa.TestID{}, 1, 1).Report.Tests {
				if test.Verdict != qa.Fail {
					continue
				}
				if alone := p.attempt(p.last, test.TestID); alone.ExitCode == 0 || !strings.Contains(alone.Output, "the sum is 5") {
					t.Errorf("alone, %v gives exit code %d:\n%s", test.TestID, alone.ExitCode, alone.Output)
				}
			}
		})
	}
}

func TestMakeRunsTheProjectsOwnTarget(t *testing.T) {
	t.Parallel()
	for name, program := range map[string]string{"make": "make", "automake": "autoreconf"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tooltest.Need(t, program)
			p := open(t, name, "")
			for _, fails := range []bool{false, true} {
				if m := p.attempt(p.last, qa.TestID{}); (m.ExitCode != 0) != fails || strings.Contains(m.Output, "the sum is 5") != fails {
					t.Errorf("exit code %d:\n%s", m.ExitCode, m.Output)
				}
				p.write("broken", "")
			}
		})
	}
}

func TestPythonSetupInstallsWhatIsDeclaredOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ program, prepare string }{
		"pip":    {"pytest", ""},
		"uv":     {"uv", "uv lock"},
		"poetry": {"poetry", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tooltest.Need(t, c.program)
			p := open(t, name, c.prepare)
			if m := p.run(qa.TestID{}, 1, 0); m.Coverage == nil {
				t.Errorf("no coverage: %s", m.NoCoverage)
			}
			p.wantClean()
			// As in the next checkout, where only the environment is left.
			shell(t, p.Root, "rm -f calc/_version.py; touch broken .qa/venv/kept")
			p = load(t, p.Root)
			find(t, p.run(qa.TestID{}, 0, 1), qa.TestID{Suite: "tests.test_calc", Name: "test_sum"})
			shell(t, p.Root, "test -e .qa/venv/kept")
			if name == "uv" {
				p.wantLintToFail(1, "bad.py", "import os\n")
			}
		})
	}
}

func TestPythonSetupFollowsTheRequirementsAndLeavesTheUsersVenvAlone(t *testing.T) {
	t.Parallel()
	tooltest.Need(t, "pytest")
	p := open(t, "requirements", "echo .venv >.gitignore; "+venvWith+" pip")
	const list = "find .venv | sort"
	before := shell(t, p.Root, list)
	p.write("tests/test_calc.py", "import six\ndef test_version():\n    assert six.__version__ in open('requirements.txt').read()\n")
	for _, version := range []string{"1.15.0", "1.16.0"} {
		p.write("requirements.txt", "six=="+version)
		load(t, p.Root).run(qa.TestID{}, 1, 0)
	}
	if shell(t, p.Root, list) != before {
		t.Error(".venv has changed")
	}
}

func TestJavaScriptSetupFollowsTheManifestAndKeepsTheUsersModules(t *testing.T) {
	t.Parallel()
	tooltest.Need(t, "npm")
	p := open(t, "npm-workspace", "echo node_modules >.gitignore; npm install --offline; mkdir node_modules/.cache")
	p.run(qa.TestID{}, 1, 0)
	shell(t, p.Root, `mkdir packages/c; echo '{"name": "c", "version": "1.0.0"}' >packages/c/package.json`)
	load(t, p.Root).run(qa.TestID{}, 1, 0)
	shell(t, p.Root, `test -e node_modules/c; test -e node_modules/.cache; git diff --exit-code
		mkdir bin; echo 'exit 1' >bin/npm; chmod +x bin/npm; PATH=$PWD/bin:$PATH sh TEST_CASE/_tools/js-install.sh`)
}

// find returns the failed test that the report spells so. Newer Nodes no longer escape quotes twice.
func find(t *testing.T, m runners.Measurement, id qa.TestID) qa.Test {
	t.Helper()
	for _, test := range m.Report.Tests {
		if test.Verdict == qa.Fail && test.Suite == id.Suite && strings.ReplaceAll(test.Name, "&quot;", `"`) == id.Name {
			return test
		}
	}
	t.Fatalf("%v did not fail in %+v", id, m.Report.Tests)
	return qa.Test{}
}

// venvWith makes a .venv with this machine's pytest and the packages that follow, and without pytest-cov.
const venvWith = `python3 -c '
import importlib.metadata, os, sys, sysconfig, venv
venv.create(".venv", symlinks=True)
packages = sysconfig.get_path("purelib", vars={"base": ".venv"}, scheme="posix_prefix")
for name in ["pytest", "pluggy", "iniconfig", "packaging", "pygments", "exceptiongroup", "tomli", "typing_extensions"] + sys.argv[1:]:
    for found in list(importlib.metadata.distributions(name=name))[:1]:
        for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
            os.symlink(found.locate_file(top), os.path.join(packages, top))'`

func TestPytestNeedsNoCoveragePluginAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	tooltest.Need(t, "pytest")
	p := open(t, "pytest", "echo .venv >.gitignore; "+venvWith)
	before, _ := filepath.Glob(filepath.Join(p.Root, "*"))
	if m := p.run(qa.TestID{}, 3, 0); m.Coverage != nil {
		t.Errorf("coverage without pytest-cov: %+v", m.Coverage)
	}
	p.write("tests/test_other.py", "import missing\n")
	p.run(qa.TestID{Suite: "./tests/test_calc.py", Name: "TestAdd::test_sum"}, 2, 0)
	if after, _ := filepath.Glob(filepath.Join(p.Root, "*")); len(after) != len(before) {
		t.Errorf("the run left files: %v", after)
	}
}

func TestPytestTestsTheCodeInSrcAndNotAnInstalledCopy(t *testing.T) {
	tooltest.Need(t, "pytest")
	installed := t.TempDir()
	must(t, os.WriteFile(filepath.Join(installed, "calc.py"), []byte("def add(a, b):\n    return 0\n"), 0o600))
	t.Setenv("PYTHONPATH", installed)
	open(t, "pytest", "mkdir src && mv calc.py src").run(qa.TestID{}, 3, 0)
}

func TestCargoRerunsADocTestAndReportsACrash(t *testing.T) {
	t.Parallel()
	tooltest.Need(t, "cargo")
	p := open(t, "cargo", "")
	p.run(qa.TestID{Suite: "doc:calc", Name: "src/lib.rs - add"}, 1, 0)
	p.write("src/lib.rs", "#[test]\nfn dies() { std::process::abort() }\n")
	find(t, p.run(qa.TestID{}, 0, 1), qa.TestID{Suite: "calc:src/lib.rs"})
}

func TestGoLintChecksCanFail(t *testing.T) {
	t.Parallel()
	tooltest.Need(t, "go")
	open(t, "go", "").wantLintToFail(2, "calc/bad.go", "package calc\nfunc bad(a int) { a=a }\n")
}

// wantLintToFail demands that each of so many lint cases passes, and fails with a bad file.
func (p project) wantLintToFail(cases int, name, text string) {
	p.Helper()
	if len(p.Cases) != 1+cases {
		p.Fatalf("the cases are %+v", p.Cases)
	}
	for _, fails := range []bool{false, true} {
		for _, c := range p.Cases[1:] {
			if m := p.attempt(c.ID, qa.TestID{}); (m.ExitCode != 0) != fails || strings.Contains(m.Output, name) != fails {
				p.Errorf("%s: exit code %d\n%s", c.Title, m.ExitCode, m.Output)
			}
		}
		p.write(name, text)
	}
}
