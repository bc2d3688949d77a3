package bench

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// pairs is how many interleaved pairs a timing is the median of.
const pairs = 7

// row prints a line of the table.
func row(work, format string, args ...any) {
	fmt.Printf("\n| %s | %s |\n", work, fmt.Sprintf(format, args...))
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// cost is what one command took.
type cost struct {
	time   time.Duration
	peakMB float64
	cpu    time.Duration // its descendants' too
}

func measure(b *testing.B, cmd *exec.Cmd) cost {
	b.Helper()
	log, err := os.CreateTemp("", "qabot-bench-")
	check(b, err)
	defer func() { _, _ = log.Close(), os.Remove(log.Name()) }()
	cmd.Stdout, cmd.Stderr = log, log
	start := time.Now()
	if err := cmd.Run(); err != nil {
		said, _ := os.ReadFile(log.Name())
		b.Fatalf("%s: %v\n%s", cmd, err, said[max(0, len(said)-2000):])
	}
	return cost{time.Since(start), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6,
		cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
}

// comparison is the medians of two things that were timed in turn, and the most memory that the first took.
type comparison struct {
	first, second time.Duration
	ratio, peakMB float64
}

func compare(first, second func() cost) comparison { return comparePairs(pairs, first, second) }

func comparePairs(pairs int, first, second func() cost) comparison {
	var firsts, seconds []time.Duration
	var ratios []float64
	var peak float64
	for range pairs {
		a, b := first(), second()
		firsts, seconds, ratios = append(firsts, a.time), append(seconds, b.time), append(ratios, float64(a.time)/float64(b.time))
		peak = max(peak, a.peakMB)
	}
	return comparison{median(firsts), median(seconds), median(ratios), peak}
}

func median[T time.Duration | float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func (c comparison) String() string {
	return fmt.Sprintf("%.2f× (%.2f s against %.2f s)", c.ratio, c.first.Seconds(), c.second.Seconds())
}

// project is a committed workspace whose cases all run the same one-line script, each from its own folder.
type project struct {
	b       *testing.B
	dir     string
	scripts []string
	env     []string
}

func newProject(b *testing.B, cases int, script string) *project {
	p := &project{b: b, dir: b.TempDir()}
	var inventory strings.Builder
	inventory.WriteString("| ID | Title | Priority |\n|---|---|---|\n")
	for i := range cases {
		id := fmt.Sprintf("TC-%05d", i+1)
		fmt.Fprintf(&inventory, "| %s | One line of shell, number %d | P0 |\n", id, i+1)
		p.scripts = append(p.scripts, "TEST_CASE/"+id+"/test.sh")
		p.write(p.scripts[i], "#!/bin/sh\n"+script+"\n")
		p.write("TEST_CASE/"+id+"/README.md", "# "+id+"\n\nPrints a line, and passes.\n")
	}
	p.write("TEST_ITEMS.md", inventory.String())
	p.write("TEST_CASE/runner-registry.yaml", "runners:\n  script:\n    script: TEST_CASE/$QA_CASE/test.sh\ndefault: script\n")
	p.git("init", "-q", "-b", "main")
	p.git("add", "-A")
	p.git("-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0", "commit", "-q", "-m", "Start")
	// Git reads every file that is as new as its index; a second later it trusts their times, as in a real checkout.
	time.Sleep(time.Second)
	p.git("status", "--short")
	syscall.Sync()
	return p
}

func (p *project) write(name, text string) {
	path := filepath.Join(p.dir, name)
	check(p.b, os.MkdirAll(filepath.Dir(path), 0o755))
	check(p.b, os.WriteFile(path, []byte(text), 0o755))
}

func (p *project) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.b.Context(), name, args...)
	cmd.Dir, cmd.Env = p.dir, append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")}, p.env...)
	return cmd
}

func (p *project) git(args ...string) { measure(p.b, p.command("git", args...)) }

func (p *project) binary() string {
	binary := os.Getenv("QABOT_BENCH_BINARY")
	if binary == "" {
		p.b.Fatal("run scripts/bench, which builds the binary")
	}
	return binary
}

func (p *project) qabot(args ...string) cost { return measure(p.b, p.command(p.binary(), args...)) }

func (p *project) heartbeat() cost { return p.qabot("heartbeat", "--jobs", "2") }

func (p *project) xargs() cost {
	cmd := p.command("xargs", "-P2", "-n1", "sh")
	cmd.Stdin = bytes.NewBufferString(strings.Join(p.scripts, "\n"))
	return measure(p.b, cmd)
}

// recordsMB is the disk that the records take, in whole blocks.
func (p *project) recordsMB() float64 {
	var blocks int64
	check(p.b, filepath.WalkDir(filepath.Join(p.dir, ".qa", "records.git"), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			blocks += info.Sys().(*syscall.Stat_t).Blocks
		}
		return err
	}))
	return float64(blocks) * 512 / 1e6
}
