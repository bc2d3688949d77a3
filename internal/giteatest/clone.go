package giteatest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"qabot/internal/qa"
)

// Files maps slash-separated paths to their text. Text that starts with "#!" is made executable.
type Files map[string]string

// Clone is a person's working copy, driven by real git. Its config holds no credentials.
type Clone struct {
	Dir  string
	repo *Repo
}

// Clone clones the repository, empty or not, as the acting account. flags go to git clone.
func (r *Repo) Clone(flags ...string) *Clone {
	r.tb.Helper()
	c := &Clone{Dir: r.tb.TempDir(), repo: r}
	c.Git(append(append([]string{"clone", "-q"}, flags...), r.GitURL(), ".")...)
	return c
}

// Git runs git in the clone, and returns its trimmed output.
func (c *Clone) Git(args ...string) string {
	tb, actor := c.repo.tb, c.repo.actor
	tb.Helper()
	cmd := exec.CommandContext(tb.Context(), "git", append([]string{
		"-c", "user.name=" + actor.Login, "-c", "user.email=" + actor.Login + "@example.com",
		"-c", "init.defaultBranch=main", "-c", "http.extraHeader=Authorization: " + actor.BasicAuth(), "-c", "maintenance.auto=false",
	}, args...)...)
	cmd.Dir = c.Dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0"}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		tb.Fatalf("git %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// Write writes files without committing them.
func (c *Clone) Write(files Files) {
	c.repo.tb.Helper()
	for name, text := range files {
		path, mode := filepath.Join(c.Dir, filepath.FromSlash(name)), os.FileMode(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		must(c.repo.tb, os.MkdirAll(filepath.Dir(path), 0o755))
		must(c.repo.tb, os.WriteFile(path, []byte(text), mode))
	}
}

// Read returns a file's text.
func (c *Clone) Read(name string) string {
	c.repo.tb.Helper()
	data, err := os.ReadFile(filepath.Join(c.Dir, filepath.FromSlash(name)))
	must(c.repo.tb, err)
	return string(data)
}

// Commit writes files, which may be nil, and commits everything.
func (c *Clone) Commit(message string, files Files) qa.Commit {
	c.repo.tb.Helper()
	c.Write(files)
	c.Git("add", "-A")
	c.Git("commit", "-q", "--allow-empty", "-m", message)
	return c.Head()
}

// Head is the commit that is checked out.
func (c *Clone) Head() qa.Commit {
	c.repo.tb.Helper()
	return qa.Commit(c.Git("rev-parse", "HEAD"))
}

// Push pushes the current branch, and waits until the API knows of it.
func (c *Clone) Push() {
	tb := c.repo.tb
	tb.Helper()
	c.Git("push", "-q", "-u", "origin", "HEAD")
	Eventually(tb, "Gitea to notice the push", func() bool {
		info, err := c.repo.reader().Info(tb.Context())
		must(tb, err)
		return !info.Empty
	})
}

// Publish commits and pushes.
func (c *Clone) Publish(message string, files Files) qa.Commit {
	c.repo.tb.Helper()
	commit := c.Commit(message, files)
	c.Push()
	return commit
}
