package source

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"qabot/internal/qa"
)

// programReader asks git.
type programReader struct{ *Checkout }

// git prepares a command that only reads. It gets none of qabot's secrets, and
// none of the variables by which a hook would point it at another repository.
func (c *Checkout) git(args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{
		"--git-dir", c.gitDir, "--work-tree", c.Root, "--no-optional-locks", "--literal-pathspecs",
		"--no-replace-objects", "-c", "core.fsmonitor=false",
	}, args...)...)
	cmd.Dir = c.Root
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "QABOT_") ||
			(strings.HasPrefix(variable, "GIT_") && !strings.HasPrefix(variable, "GIT_CONFIG_"))
	}), "GIT_TERMINAL_PROMPT=0")
	return cmd
}

func (r programReader) ask(args ...string) (string, error) {
	out, err := r.git(args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		line, _, _ := bytes.Cut(bytes.TrimSpace(exit.Stderr), []byte("\n"))
		err = fmt.Errorf("git %s: %s", args[0], line)
	}
	return string(out), err
}

func (r programReader) head() (qa.Commit, time.Time, error) {
	out, err := r.ask("rev-list", "--timestamp", "--max-count=1", "HEAD", "--")
	if err != nil {
		if r.unborn() {
			err = nil
		}
		return "", time.Time{}, err
	}
	stamp, hash, _ := strings.Cut(strings.TrimSpace(out), " ")
	seconds, err := strconv.ParseInt(stamp, 10, 64)
	return qa.Commit(hash), time.Unix(seconds, 0).UTC(), err
}

// unborn reports whether HEAD names a branch that has no commit yet.
func (r programReader) unborn() bool {
	_, notBranch := r.ask("symbolic-ref", "--quiet", "HEAD")
	_, noCommit := r.ask("rev-parse", "--quiet", "--verify", "HEAD")
	return notBranch == nil && noCommit != nil
}

func (r programReader) changed() ([]string, error) {
	out, err := r.ask("status", "--porcelain", "-z", "--untracked-files=no", "--no-renames", "--ignore-submodules=untracked")
	files := splitNul(out)
	for i, line := range files {
		files[i] = line[len("XY "):]
	}
	return files, err
}

func (r programReader) tracked(prefix string, names []string) ([]string, error) {
	args := []string{"ls-files", "-z", "--"}
	for _, name := range names {
		args = append(args, path.Join(prefix, name))
	}
	out, err := r.ask(args...)
	return splitNul(out), err
}

func (r programReader) origin() string {
	out, _ := r.ask("remote", "get-url", "origin")
	return strings.TrimSpace(out)
}

func splitNul(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
}
