// Package tooltest finds the outside programs that tests need.
//
// A missing program fails its test, so that a green run means that everything
// ran. The exceptions are -short, and the programs that scripts/test has said
// it leaves out, which it names in QABOT_TEST_WITHOUT.
package tooltest

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Need returns the path of a program, from a variable such as TEMPORAL_BIN,
// from PATH, or from where scripts/test puts it.
func Need(tb testing.TB, program string) string {
	tb.Helper()
	if testing.Short() && program != "git" { // qabot itself needs git
		tb.Skipf("needs %s, which -short leaves out", program)
	}
	if os.Getenv("CI") != "true" && slices.Contains(strings.Fields(os.Getenv("QABOT_TEST_WITHOUT")), program) {
		tb.Skipf("needs %s, which is not installed", program)
	}
	home, _ := os.UserHomeDir() // without one, the search just fails
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
	for _, name := range []string{os.Getenv(strings.ToUpper(program) + "_BIN"), program, filepath.Join(cache, "qabot", program, "bin", program)} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	tb.Fatalf("%s is not installed; install it, run scripts/test, or pass -short", program)
	return ""
}

// Slow leaves a test that takes more than a moment out of -short, which must end within a minute.
func Slow(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("too slow for -short")
	}
}

// Corpus returns the folder of public test files, and skips the test when QABOT_TEST_CORPUS names none.
func Corpus(tb testing.TB) string {
	tb.Helper()
	dir := os.Getenv("QABOT_TEST_CORPUS")
	if dir == "" {
		tb.Skip("QABOT_TEST_CORPUS is unset")
	}
	return dir
}
