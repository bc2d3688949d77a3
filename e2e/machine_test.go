//go:build linux

package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"qabot/heartbeat"
	"qabot/heartbeat/query"
	"qabot/internal/giteatest"
	"qabot/internal/process"
	"qabot/internal/tempdir"
)

var exhaustive = flag.Bool("exhaustive", false, "try every crash point by itself, and the long forms of other tests")

var (
	binaryDir = sync.OnceValues(tempdir.Make)
	// binary has no race detector, which would spoil the limits on memory.
	binary = sync.OnceValues(func() (string, error) {
		if built := os.Getenv("QABOT_BIN"); built != "" {
			return built, nil
		}
		dir, err := binaryDir()
		if err != nil {
			return "", err
		}
		path := filepath.Join(dir.Path, "qabot")
		if out, err := exec.Command("go", "build", "-race=false", "-ldflags=-s -w", "-o", path, "qabot/cmd/qabot").CombinedOutput(); err != nil {
			return "", fmt.Errorf("building qabot: %w\n%s", err, out)
		}
		return path, nil
	})
)

func TestMain(m *testing.M) {
	process.Init()
	code := m.Run()
	if dir, err := binaryDir(); err == nil {
		_ = dir.Remove()
	}
	os.Exit(code)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// machine runs qabot in one workspace, with a TMPDIR of its own.
type machine struct {
	t        *testing.T
	dir, tmp string
	env      []string
	through  []string // a command that qabot's is appended to
}

func newMachine(t *testing.T, dir string, env ...string) *machine {
	t.Helper()
	if testing.Short() {
		t.Skip("builds qabot, which -short leaves out")
	}
	tmp := t.TempDir()
	return &machine{t: t, dir: dir, tmp: tmp, env: append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "TMPDIR=" + tmp}, env...)}
}

// newLocal is a machine in local mode, whose workspace has these files in a commit.
func newLocal(t *testing.T, files giteatest.Files) *machine {
	t.Helper()
	m := newMachine(t, t.TempDir())
	m.git("init", "-q", "-b", "main")
	m.commit(files)
	return m
}

func (m *machine) git(args ...string) string {
	m.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=maintainer", "-c", "user.email=maintainer@example.com"}, args...)...)
	cmd.Dir, cmd.Env = m.dir, m.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		m.t.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (m *machine) write(files giteatest.Files) {
	m.t.Helper()
	for name, text := range files {
		path := filepath.Join(m.dir, name)
		check(m.t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(m.t, os.WriteFile(path, []byte(text), 0o644))
	}
}

func (m *machine) commit(files giteatest.Files) {
	m.t.Helper()
	m.write(files)
	m.git("add", "-A")
	m.git("commit", "-q", "-m", "Change the product")
}

func (m *machine) read(name string) string {
	m.t.Helper()
	data, err := os.ReadFile(filepath.Join(m.dir, name))
	check(m.t, err)
	return string(data)
}

func (m *machine) command(args ...string) *exec.Cmd {
	m.t.Helper()
	path, err := binary()
	check(m.t, err)
	argv := slices.Concat(m.through, []string{path, "-C", m.dir}, args)
	cmd := exec.CommandContext(m.t.Context(), argv[0], argv[1:]...)
	cmd.Env = m.env
	return cmd
}

// running is a qabot that has been started.
type running struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	ended          chan struct{}
}

// killed is the exit code of a qabot that a signal ended.
const killed = -1

func (m *machine) start(args ...string) *running {
	m.t.Helper()
	r := &running{t: m.t, cmd: m.command(args...), ended: make(chan struct{})}
	r.cmd.Stdout, r.cmd.Stderr = &r.stdout, &r.stderr
	check(m.t, r.cmd.Start())
	go func() {
		defer close(r.ended)
		_ = r.cmd.Wait() // the exit code tells
	}()
	return r
}

func (r *running) kill() {
	_ = r.cmd.Process.Kill() // it may have ended
	<-r.ended
}

func (r *running) code() int {
	<-r.ended
	return r.cmd.ProcessState.ExitCode()
}

// output is all that it printed.
func (r *running) output() string {
	<-r.ended
	return r.stdout.String() + r.stderr.String()
}

// exits demands an exit code, and some words in the output.
func (r *running) exits(code int, words ...string) *running {
	r.t.Helper()
	if r.code() != code {
		r.t.Fatalf("qabot %q exits with %d, want %d:\n%.5000s", r.cmd.Args[1:], r.code(), code, r.output())
	}
	wantText(r.t, "the output", r.output(), words...)
	return r
}

func decode[T any](r *running) (document T) {
	r.t.Helper()
	<-r.ended
	check(r.t, json.Unmarshal(r.stdout.Bytes(), &document))
	return document
}

// run runs qabot to its end, and demands an exit code.
func (m *machine) run(code int, args ...string) *running {
	m.t.Helper()
	return m.start(args...).exits(code)
}

// beat runs a heartbeat, and demands an exit code and some words in its output.
func (m *machine) beat(code int, words ...string) heartbeat.Summary {
	m.t.Helper()
	return decode[heartbeat.Summary](m.start("heartbeat", "--json").exits(code, words...))
}

// wantRuns demands the states of the runs on record, oldest first.
func (m *machine) wantRuns(want ...string) []query.PastRun {
	m.t.Helper()
	runs := decode[query.History](m.run(0, "history", "--json")).Runs
	slices.Reverse(runs)
	var states []string
	for _, run := range runs {
		if states = append(states, string(run.State)); run.Local {
			states[len(states)-1] += " here"
		}
	}
	if !slices.Equal(states, want) {
		m.t.Fatalf("the runs are %q, want %q", states, want)
	}
	return runs
}

// wantSound demands records that verify, a tree that git calls clean, and no folder left in TMPDIR.
func (m *machine) wantSound() {
	m.t.Helper()
	m.run(0, "verify")
	if status := m.git("status", "--porcelain"); status != "" {
		m.t.Errorf("git status shows\n%s", status)
	}
	left, err := os.ReadDir(m.tmp)
	check(m.t, err)
	if slices.ContainsFunc(left, os.DirEntry.IsDir) {
		m.t.Errorf("TMPDIR holds %v", left)
	}
}

func wantText(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%.5000s", what, part, text)
		}
	}
}
