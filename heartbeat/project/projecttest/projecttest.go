// Package projecttest makes small workspaces in real git repositories, for tests that need no Gitea.
package projecttest

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"qabot/heartbeat/project"
	"qabot/internal/qa"
	"qabot/internal/tooltest"
	"qabot/internal/workspace"
)

// Files are texts by path.
type Files = map[string]string

// Repo is a git repository with a workspace at its top.
type Repo struct {
	Root string
	t    testing.TB
}

// New commits a workspace whose cases TC-1 and TC-2 each run product/ID.sh, and pass. files are added to it, or replace its own.
func New(t testing.TB, files Files) *Repo {
	t.Helper()
	tooltest.Need(t, "git")
	r := &Repo{Root: t.TempDir(), t: t}
	r.Git("init", "--initial-branch", "main")
	all := Files{
		workspace.InventoryFile: "| ID | Title |\n|---|---|\n| TC-1 | One |\n| TC-2 | Two |\n",
		workspace.RegistryFile:  "runners:\n  script: {script: product/$QA_CASE.sh, retries: 1}\ndefault: script\n",
		"product/TC-1.sh":       "echo fine\n", "product/TC-2.sh": "echo fine\n",
		workspace.CaseReadme("TC-1"): "# One\n", workspace.CaseReadme("TC-2"): "# Two\n",
	}
	maps.Copy(all, files)
	r.Commit(all)
	return r
}

// Git runs git in the repository, and returns what it printed.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	identity := []string{"-c", "user.name=maintainer", "-c", "user.email=maintainer@example.com"}
	git := exec.CommandContext(r.t.Context(), "git", append(identity, args...)...)
	git.Dir, git.Env = r.Root, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	out, err := git.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Write writes files, and leaves git alone.
func (r *Repo) Write(files Files) {
	r.t.Helper()
	for name, text := range files {
		name = filepath.Join(r.Root, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			r.t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			r.t.Fatal(err)
		}
	}
}

// Commit writes files, and commits all that has changed.
func (r *Repo) Commit(files Files) qa.Commit {
	r.t.Helper()
	r.Write(files)
	r.Git("add", "--all")
	r.Git("commit", "--allow-empty", "-m", "Change something")
	return qa.Commit(r.Git("rev-parse", "HEAD"))
}

// Settings are those of local mode.
func (r *Repo) Settings() project.Settings { return project.Settings{Root: r.Root} }

// Open opens the workspace in local mode, until the test ends.
func (r *Repo) Open() *project.Project {
	r.t.Helper()
	p := project.New(r.Settings())
	r.t.Cleanup(p.Close)
	if err := p.Open(); err != nil {
		r.t.Fatal(p.Notices.Explain(err))
	}
	return p
}

// WantText demands that a text holds all the parts.
func WantText(t testing.TB, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}
