//go:build linux

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"qabot/internal/giteatest"
	"qabot/internal/workspace"
)

// capped makes the kernel end a qabot that takes more than 512 MiB or 20 seconds of CPU, however loaded the machine is.
func (m *machine) capped() *machine {
	m.through = []string{"sh", "-c", `ulimit -d 524288 && ulimit -t 20 && exec "$@"`, "sh"}
	return m
}

func TestInputPastALimitIsRefusedWithinACap(t *testing.T) {
	t.Parallel()
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	for name, input := range map[string]struct{ file, text, told string }{
		"one case too many":  {workspace.InventoryFile, inventory(100_001), "TEST_ITEMS.md:100003: "},
		"a huge inventory":   {workspace.InventoryFile, strings.Repeat("word ", 7<<20), "32 MiB"},
		"a long row":         {workspace.InventoryFile, inventory(1) + "| TC-2 | " + strings.Repeat("[a](", 1<<20) + " |\n", "TEST_ITEMS.md:4: "},
		"deep quotes":        {workspace.InventoryFile, inventory(1) + "\n" + strings.Repeat("> ", 30_000), "TEST_ITEMS.md:5: "},
		"a huge registry":    {workspace.RegistryFile, strings.Repeat("# remark\n", 1<<20), "8 MiB"},
		"deep lists":         {workspace.RegistryFile, "runners: " + strings.Repeat("[", 4<<20), "runner-registry.yaml:1: "},
		"deep block lists":   {workspace.RegistryFile, "runners:\n" + strings.Repeat("- ", 2<<20) + "x\n", "runner-registry.yaml:"},
		"a long list":        {workspace.RegistryFile, "runners: [" + strings.Repeat("a,", 3<<20) + "]\n", "runner-registry.yaml:"},
		"aliases of aliases": {workspace.RegistryFile, bomb, "runner-registry.yaml:"},
		"deep settings":      {workspace.ConfigFile, "repo: " + strings.Repeat("{a: ", 60_000), "qabot.yaml:1: "},
		"huge settings":      {workspace.ConfigFile, strings.Repeat("# remark\n", 1<<15), "256 KiB"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, t.TempDir()).capped()
			m.write(workspaceOf(1, giteatest.Files{input.file: input.text}))
			if run := m.start("heartbeat").exits(2, input.told); len(run.output()) > 5000 {
				t.Errorf("the refusal has %d bytes", len(run.output()))
			}
		})
	}
}

func TestTheLargestInventoryIsWorkedWithinACap(t *testing.T) {
	t.Parallel()
	m := newLocal(t, workspaceOf(100_000, nil)).capped()
	m.start("heartbeat", "TC-100000").exits(0, "1 pass")
}

func TestWhatACaseMakesPastALimitIsToldWithinACap(t *testing.T) {
	t.Parallel()
	m := newLocal(t, workspaceOf(4, giteatest.Files{
		workspace.RegistryFile: `runners:
  script: {script: TEST_CASE/test.sh, artifacts: ["../*", "out/*"]}
  suite: {script: TEST_CASE/test.sh, report: {format: junit, path: $QA_OUT/report.xml}, retries: 0}
cases: {TC-1: suite, TC-2: suite}
default: script
`,
		"product/TC-1.sh": `yes '<testsuite>' | head -n 1000000 >$QA_OUT/report.xml`,
		"product/TC-2.sh": `truncate -s 8G $QA_OUT/report.xml`,
		"product/TC-3.sh": `truncate -s 8G $QA_OUT/core; mkdir -p out; ln -s /proc/version out/link; mkfifo out/pipe`,
		"product/TC-4.sh": `cd $QA_OUT; seq 2000 | xargs touch; seq 1000000 >$QA_SIDE_CHANNEL`,
	})).capped()
	if summary := m.beat(3); summary.Tally().String() != "2 blocked, 2 pass" {
		t.Errorf("the summary is %+v", summary)
	}
	wantText(t, "the anomalies", m.read(".qa/side_channel_issues.jsonl"), "32 MiB", "out/link is not in the evidence", "outside the checkout")
	m.run(0, "verify")
}

func TestAGigabyteOfOutputKeepsQabotUnder100MB(t *testing.T) {
	t.Parallel()
	m := newProject(t, 1, giteatest.Files{
		workspace.RegistryFile: "runners:\n  script: {script: TEST_CASE/test.sh, secrets: [PASSWORD]}\ndefault: script\n",
		"product/TC-1.sh": `size=11M; [ $QA_ATTEMPT -gt 1 ] || size=1G
echo first words; yes "a line of the log of attempt $QA_ATTEMPT" | head -c $size; echo; ` + failing("Error: last words"),
	})
	m.env = append(m.env, "PASSWORD="+password)
	run := m.start("heartbeat")
	peak := run.peakMemory()
	if t.Logf("the peak is %d MB", peak/1e6); peak == 0 || peak > 100e6 {
		t.Errorf("the peak is %d bytes", peak)
	}
	run.exits(1, "last words")
	wantText(t, "the log", m.read(".qa/evidence/TC-1/5-attempt-01.log"), "first words", "last words")
}

// peakMemory watches the process to its end. The figure that wait gives would include its parent's.
func (r *running) peakMemory() (peak int) {
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.cmd.Process.Pid)) // gone when it ends
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		kib := 0
		_, _ = fmt.Sscan(rest, &kib)
		peak = max(peak, kib<<10)
		select {
		case <-r.ended:
			return peak
		case <-time.After(5 * time.Millisecond):
		}
	}
}
