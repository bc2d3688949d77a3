package process

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"qabot/internal/tempdir"
)

// watchVariable tells a copy of this program to be the watchdog, and of which instance.
const watchVariable = "QABOT_INTERNAL_WATCHDOG"

// vigil is the watchdog while all is well: a shell that waits for a line. Only if
// the pipe closes without one does it start this large program, from descriptor 3.
const vigil = "read -r _ || exec /proc/self/fd/3"

// watched says that Init was called, and so that this program can be its own watchdog.
var watched atomic.Bool

// Init must come first in main, and in TestMain. It hides this process's memory and
// environment from its children, and is the watchdog's entry, where it never returns.
// Without it commands still run, but may outlive a kill -9 of this process.
func Init() {
	if instance, err := strconv.ParseUint(os.Getenv(watchVariable), 10, 32); err == nil {
		watch(tag(instance))
		tempdir.Sweep() // they may hold a copy of the source
		os.Exit(0)
	}
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // cannot fail with these arguments
	watched.Store(true)
}

// Finish comes last in main. It dismisses the watchdog if there is nothing left to kill.
func Finish() {
	s := theSupervisor()
	s.mu.Lock()
	defer s.mu.Unlock()
	children, whole := s.children()
	if s.lifeline != nil && s.idle() && whole && !slices.ContainsFunc(children, s.instance.marks) {
		_, _ = s.lifeline.WriteString("\n") // if this fails, it finds that out for itself
	}
}

// marks reports whether a process descends from a command of this instance.
func (t tag) marks(pid int) bool {
	theirs, ok := tagOf(pid)
	return ok && theirs.instance() == t
}

func (s *supervisor) startWatchdog() error {
	null, err := devNull()
	if err != nil {
		return err
	}
	program, err := os.Open("/proc/self/exe") // the file may be replaced or gone by the time it is needed
	if err != nil {
		return fmt.Errorf("starting the watchdog: %w", err)
	}
	defer func() { _ = program.Close() }()
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = theirs.Close() }()
	temp, _ := filepath.Abs(os.TempDir()) // without it, the next run sweeps
	watchdog, err := os.StartProcess("/bin/sh", []string{"sh", "-c", vigil, "qabot-watchdog"}, &os.ProcAttr{
		Dir:   "/",
		Env:   []string{fmt.Sprintf("%s=%d", watchVariable, s.instance), "TMPDIR=" + temp},
		Files: []*os.File{theirs, null, null, program},
		Sys:   ownSession(),
	})
	if err != nil {
		_ = ours.Close()
		return fmt.Errorf("starting the watchdog: %w", err)
	}
	s.lifeline = ours
	go func() {
		_, _ = watchdog.Wait()
		s.mu.Lock()
		defer s.mu.Unlock()
		_ = ours.Close()
		s.lifeline = nil // somebody killed it; the next command gets a new one
	}()
	return nil
}

// watch kills all that an instance has left running.
func watch(instance tag) {
	isOurs := func(m member) bool { return instance.marks(m.pid) }
	for deadline := time.Now().Add(killTime); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		living := slices.DeleteFunc(descendants(isOurs), func(m member) bool { return m.zombie })
		if len(living) == 0 {
			return
		}
		signal(living, unix.SIGKILL)
	}
}
