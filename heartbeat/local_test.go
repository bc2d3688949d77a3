package heartbeat

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"qabot/heartbeat/project"
	"qabot/heartbeat/query"
	"qabot/heartbeat/state"
	"qabot/internal/giteatest"
	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/tooltest"
	"qabot/internal/workspace"
)

// folder is a git repository in local mode. Its case TC-1 runs product.sh, and counts its runs in outside.
type folder struct {
	t       *testing.T
	options project.Settings
	outside string
}

func newFolder(t *testing.T, files giteatest.Files) *folder {
	t.Helper()
	tooltest.Need(t, "git")
	f := &folder{t: t, options: project.Settings{Root: t.TempDir()}, outside: t.TempDir()}
	f.git("", "init", "--initial-branch", "main")
	all := giteatest.Files{
		workspace.InventoryFile: inventory(1), "product.sh": passing,
		workspace.RegistryFile:   "runners:\n  script:\n    script: TEST_CASE/$QA_CASE/test.sh\n    retries: 1\ndefault: script\n",
		"TEST_CASE/TC-1/test.sh": fmt.Sprintf("echo $QA_COMMIT >>'%[1]s/runs'\n[ -f '%[1]s/world' ] && . '%[1]s/world'\n. ./product.sh\n", f.outside),
	}
	maps.Copy(all, files)
	f.commit(all)
	return f
}

func (f *folder) git(input string, args ...string) string {
	f.t.Helper()
	git := exec.CommandContext(f.t.Context(), "git", append([]string{"-c", "user.name=maintainer", "-c", "user.email=maintainer@example.com"}, args...)...)
	git.Dir, git.Stdin, git.Env = f.options.Root, strings.NewReader(input), append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	out, err := git.CombinedOutput()
	if err != nil {
		f.t.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (f *folder) write(dir string, files giteatest.Files) {
	f.t.Helper()
	for name, text := range files {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			f.t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			f.t.Fatal(err)
		}
	}
}

// read returns no text for a missing file.
func (f *folder) read(dir, name string) string {
	data, _ := os.ReadFile(filepath.Join(dir, name))
	return string(data)
}

func (f *folder) commit(files giteatest.Files) qa.Commit {
	f.t.Helper()
	f.write(f.options.Root, files)
	f.git("", "add", "--all")
	f.git("", "commit", "--allow-empty", "-m", "Change something")
	return qa.Commit(f.git("", "rev-parse", "HEAD"))
}

func (f *folder) beat() Summary {
	f.t.Helper()
	summary, err := Run(f.t.Context(), f.options, Request{})
	if err != nil || summary.Stopped() {
		f.t.Fatalf("the cycle is %+v: %v", summary, err)
	}
	return summary
}

// fault is the latest one in the records.
func (f *folder) fault() *history.Fault {
	f.t.Helper()
	memory, err := query.Reader{Settings: f.options}.Memory(f.t.Context())
	if err != nil || len(memory.Faults) == 0 {
		f.t.Fatalf("there is no fault: %v", err)
	}
	return memory.Faults[len(memory.Faults)-1]
}

func (f *folder) runs() int { return strings.Count(f.read(f.outside, "runs"), "\n") }

func TestLocalModeProposesAPatchThatGitApplies(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	files := tapSuite()
	files[workspace.ConfigFile] = "language: zh-TW\nwindow: 1h\n"
	files[workspace.InventoryFile] = "# 清單\r\n\r\n| 編號 | 標題 | 優先級 |\r\n|---|---|---|\r\n| QA-007 | 整套 | P2 |\r\n"
	f := newFolder(t, files)
	f.beat()
	f.commit(giteatest.Files{"broken": "cat"})
	if summary := f.beat(); summary.Patch != state.PatchFile || summary.Cases[0].Decision != history.AddCase {
		t.Fatalf("the summary is %+v", summary)
	}
	patch := f.read(f.options.Root, state.PatchFile)
	wantText(t, "the patch", patch, "已驗證。", "新增 QA-008")
	if f.beat(); f.read(f.options.Root, state.PatchFile) != patch {
		t.Error("an unchanged heartbeat changed the patch")
	}

	f.git("", "apply", state.PatchFile)
	if got, want := f.read(f.options.Root, workspace.InventoryFile), files[workspace.InventoryFile]+"| QA-008 | cat | P0 |\r\n"; got != want {
		t.Errorf("the inventory is %q, want %q", got, want)
	}
	f.commit(nil)
	summary := f.beat()
	if len(summary.Cases) != 2 || summary.Cases[1].Verdict != qa.Fail || summary.Patch != "" || f.read(f.options.Root, state.PatchFile) != "" {
		t.Errorf("after the patch the summary is %+v", summary)
	}
	wantText(t, "the page", f.read(f.options.Root, summary.PageFile), "已新增的測試: **1**")
}

func TestATestThatCannotBeProvenUpdatesItsSuiteInstead(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	files := tapSuite()
	files[workspace.RegistryFile] = strings.Replace(files[workspace.RegistryFile], `"$QA_TEST"`, "ant", 1)
	f := newFolder(t, files)
	f.beat()
	culprit := f.commit(giteatest.Files{"broken": "cat"})
	if c := f.beat().Cases[0]; c.Decision != history.UpdateCase || c.FirstBadCommit != culprit {
		t.Errorf("the case is %+v", c)
	}
	wantText(t, "Blue", f.fault().Retrospective.Blue, "`cat` gets no case of its own: it does not build or does not run")
	wantText(t, "the patch", f.read(f.options.Root, state.PatchFile), "+## Failure modes")
}

func TestWithNoWindowATestGetsNoCaseOfItsOwn(t *testing.T) {
	t.Parallel()
	files := tapSuite()
	files["broken"], files[workspace.ConfigFile] = "cat", ""
	if c := newFolder(t, files).beat().Cases[0]; c.Decision != history.UpdateCase {
		t.Errorf("the case is %+v", c)
	}
}

func TestAWorkspaceBelowTheTopOfItsRepository(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	files := giteatest.Files{}
	for name, text := range tapSuite() {
		files["qa/"+name] = text
	}
	f := newFolder(t, files)
	top := f.options.Root
	f.options.Root = filepath.Join(top, "qa")
	f.beat()
	culprit := f.commit(giteatest.Files{"broken": "cat"})
	if c := f.beat().Cases[0]; c.FirstBadCommit != culprit || c.Decision != history.AddCase {
		t.Fatalf("the case is %+v", c)
	}
	f.git("", "-C", top, "apply", "qa/"+state.PatchFile)
	wantText(t, "the README", f.read(top, "qa/TEST_CASE/TC-2/README.md"), "runs the test `cat` alone")
}

func TestHeldFailuresProposeNothing(t *testing.T) {
	t.Parallel()
	f := newFolder(t, giteatest.Files{"product.sh": "exit 1\n"})
	if summary := f.beat(); summary.State != qa.RunEscalated || summary.Proposed != 0 {
		t.Errorf("the summary is %+v", summary)
	}
}
