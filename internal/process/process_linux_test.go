package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"qabot/internal/tooltest"
)

const patience = 30 * time.Second

func TestMain(m *testing.M) {
	Init()
	if script := os.Getenv("TEST_AS_QABOT"); script != "" {
		spec := shell(".", script)
		spec.Stdout, spec.Stderr = os.Stdout, os.Stdout
		if os.Getenv("TEST_CONFINED") != "" {
			spec.Confine = &Policy{Read: SystemPaths(), Write: []string{"."}}
		}
		spec.Linger = true
		if _, err := Run(context.Background(), spec); err != nil {
			panic(err)
		}
		Finish()
		return
	}
	m.Run()
}

func shell(dir, script string) Spec {
	return Spec{Argv: []string{"sh", "-c", script}, Dir: dir, Env: InheritedEnv(), Grace: 100 * time.Millisecond}
}

func run(t *testing.T, spec Spec) (Exit, string) {
	t.Helper()
	var out strings.Builder
	spec.Stdout, spec.Stderr = &out, &out
	exit, err := Run(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	return exit, out.String()
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

// escapee starts a grandchild that ignores TERM, leaves the session, clears its
// environment, loses its parent and holds standard output. Its pid goes to a file.
const escapee = `(setsid env -i sh -c 'trap "" TERM; echo $$ >pid; exec sleep 600' &)
	until [ -s pid ]; do sleep 0.01; done; `

func escapeePID(t *testing.T, dir string) (pid string) {
	t.Helper()
	await(t, "the grandchild", func() bool {
		data, _ := os.ReadFile(filepath.Join(dir, "pid"))
		pid = strings.TrimSpace(string(data))
		return pid != ""
	})
	return pid
}

func alive(pid string) bool {
	m, ok := readMember(pid)
	return ok && !m.zombie
}

func TestExitAndStreams(t *testing.T) {
	t.Parallel()
	spec := shell("", "cat; echo two >&2; echo three; exit 7")
	spec.Stdin = strings.NewReader("one\n")
	if exit, out := run(t, spec); exit.Code != 7 || exit.OK() || exit.Leaked != nil || out != "one\ntwo\nthree\n" {
		t.Errorf("got %+v, %q", exit, out)
	}
	if exit, _ := run(t, shell("", "cat; kill -SEGV $$")); exit.Signal != "SIGSEGV" || exit.OK() {
		t.Errorf("got %+v", exit)
	}
	if _, out := run(t, Spec{Argv: []string{"env"}}); out != "" {
		t.Errorf("with no Env, the command inherited %q", out)
	}
	_, err := Run(t.Context(), Spec{Argv: []string{"no-such-program"}})
	if _, ok := errors.AsType[*StartError](err); !ok {
		t.Errorf("got %v, want a StartError", err)
	}
}

func TestTimeOutEndsEveryDescendant(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	dir := t.TempDir()
	spec := shell(dir, `trap 'echo asked; exit 0' TERM; echo before; `+escapee+"sleep 600 & wait")
	spec.Timeout, spec.Grace = 3*time.Second, time.Second
	exit, out := run(t, spec)
	if !exit.TimedOut || exit.OK() || out != "before\nasked\n" {
		t.Errorf("got %+v, %q", exit, out)
	}
	if _, there := readMember(escapeePID(t, dir)); there {
		t.Error("the grandchild is still there")
	}
}

func TestLeaksAreEndedButNotThoseOfOthers(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	otherDir, dir := t.TempDir(), t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := Run(ctx, shell(otherDir, escapee+"sleep 600"))
		ended <- err
	}()
	other := escapeePID(t, otherDir)

	exit, _ := run(t, shell(dir, escapee))
	if !exit.OK() || !slices.Equal(exit.Leaked, []string{"sleep"}) || alive(escapeePID(t, dir)) {
		t.Errorf("got %+v; want the leak named and ended", exit)
	}
	if !alive(other) {
		t.Error("another command's grandchild was killed")
	}
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) || alive(other) {
		t.Errorf("after cancelling: error %v, grandchild alive %v", err, alive(other))
	}
}

func TestOrphansAreReapedWhileTheCommandRuns(t *testing.T) {
	t.Parallel()
	spec := shell(t.TempDir(), escapee+`kill -9 $(cat pid); while kill -0 $(cat pid); do sleep 0.02; done`)
	spec.Timeout = patience
	if exit, _ := run(t, spec); !exit.OK() || exit.Leaked != nil {
		t.Errorf("got %+v", exit)
	}
}

func TestLingerSparesUntilStop(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	dir := t.TempDir()
	spec := shell(dir, `(while echo chatter; do [ -e ask ] && touch answer; sleep 0.02; done) & echo $! >pid`)
	spec.Linger = true
	exit, _ := run(t, spec)
	run(t, shell(dir, "sleep 0.1; touch ask"))
	await(t, "the spared process", func() bool { return exists(filepath.Join(dir, "answer")) })
	exit.Stop()
	if alive(escapeePID(t, dir)) {
		t.Error("it outlived Stop")
	}
}

func TestAStrangerThatGetsAnEndedCommandsPidIsLeftAlone(t *testing.T) {
	t.Parallel()
	stranger := exec.CommandContext(t.Context(), "sleep", "600")
	stranger.SysProcAttr = ownSession()
	if err := stranger.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = stranger.Wait() })
	for name, look := range map[string]func(*family){"spared": (*family).spare, "seen to be gone": (*family).terminate} {
		f := &family{pid: math.MaxInt32, tag: 1}
		look(f)
		f.pid = stranger.Process.Pid // as when the kernel's numbers have come round
		if f.kill(); len(f.names()) > 0 || !alive(fmt.Sprint(stranger.Process.Pid)) {
			t.Errorf("a family that was %s took a stranger for its own", name)
		}
	}
}

type slowWriter struct{ written int }

func (w *slowWriter) Write(data []byte) (int, error) {
	time.Sleep(waitDelay + 100*time.Millisecond)
	w.written += len(data)
	return len(data), nil
}

func TestWriters(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	spec, slow := shell("", "head -c 65000 /dev/zero"), &slowWriter{}
	spec.Stdout = slow
	if _, err := Run(t.Context(), spec); err != nil || slow.written != 65000 {
		t.Errorf("a slow writer got %d bytes, error %v", slow.written, err)
	}
	reader, broken := io.Pipe()
	_ = reader.Close()
	spec = shell("", "head -c 1000000 /dev/zero")
	spec.Stdout = broken
	if _, err := Run(t.Context(), spec); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v, want the writer's error", err)
	}
}

func asQabot(dir, script string, env ...string) *exec.Cmd {
	program, _ := os.Executable()
	cmd := exec.Command(program)
	cmd.Dir, cmd.Env = dir, slices.Concat(InheritedEnv(), env, []string{"TEST_AS_QABOT=" + script})
	return cmd
}

func TestNothingOutlivesAnExit(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	dir := t.TempDir()
	if err := asQabot(dir, escapee).Run(); err != nil {
		t.Fatal(err)
	}
	await(t, "the watchdog", func() bool { return !alive(escapeePID(t, dir)) })
}

func TestNothingOutlivesAKill(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	qabot := asQabot(dir, escapee+"sleep 600")
	if err := qabot.Start(); err != nil {
		t.Fatal(err)
	}
	pid := escapeePID(t, dir)
	_ = qabot.Process.Kill()
	_ = qabot.Wait()
	await(t, "the watchdog", func() bool { return !alive(pid) })
}
