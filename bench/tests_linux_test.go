package bench

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
)

// BenchmarkTestHistory makes a year of one suite, whose names share as little as real ones do.
func BenchmarkTestHistory(b *testing.B) {
	const tests = 10000
	p, name := newProject(b, 1, "cat results.tap"), ""
	var report strings.Builder
	fmt.Fprintf(&report, "1..%d\n", tests)
	for i := range tests {
		name = fmt.Sprintf("test_module_%03d_handles_%s_when_%s", i/25, word(i), word(i+tests))
		fmt.Fprintf(&report, "ok %d - %s\n", i+1, name)
	}
	p.write("results.tap", report.String())
	p.write("TEST_CASE/runner-registry.yaml", "runners:\n  suite: {run: cat results.tap, report: {format: tap}}\ndefault: suite\n")
	p.git("add", "-A")
	p.git("-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit", "-q", "-m", "Add the suite")
	for range *year {
		p.heartbeat()
	}

	// Every version of the pages and of their folder, as they lie on the disk.
	sizes, err := p.command("sh", "-c", `export GIT_DIR=.qa/records.git
		git rev-list --all --objects | awk '$2 ~ /^.qa.tests/ {print $1}' | git cat-file --batch-check='%(objectsize:disk)'`).Output()
	check(b, err)
	total := 0
	for size := range strings.FieldsSeq(string(sizes)) {
		n, err := strconv.Atoi(size)
		check(b, err)
		total += n
	}
	row(fmt.Sprintf("The history of 10,000 steady tests after %d runs", *year), "%.1f MB, of %.1f MB of records", float64(total)/1e6, p.recordsMB())

	var times []time.Duration
	for range pairs {
		times = append(times, p.qabot("history", "TC-00001", "--test", name).time)
	}
	row("`qabot history --test` for one of them", "%.2f s", median(times).Seconds())
}

// word is some letters that no compressor can guess.
func word(seed int) string { return strconv.FormatUint(uint64(seed+1)*0x9e3779b97f4a7c15>>24, 36) }
