//go:build unix

package runners

import (
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"qabot/internal/budget"
	"qabot/internal/qa"
	"qabot/internal/tooltest"
)

func numbered(count int) (ids []qa.CaseID) {
	for i := range count {
		ids = append(ids, qa.CaseID(fmt.Sprintf("TC-%d", i)))
	}
	return ids
}

func TestLongestFirstAndResultsInOrder(t *testing.T) {
	t.Parallel()
	b := newFixture(t, "runners: {a: {run: 'true'}}\ndefault: a", Options{})
	batch := b.batch(1, "short", "long", "new", "middle")
	batch.Durations = map[qa.Instance]time.Duration{"short": time.Second, "middle": time.Minute, "long": 5 * time.Minute}
	var done, returned []qa.CaseID
	batch.Done = func(result qa.Result) { done = append(done, result.Case) }
	for _, result := range b.run(batch) {
		returned = append(returned, result.Case)
	}
	b.equal("order", fmt.Sprint(done, returned), "[new long middle short] [short long new middle]")
}

func TestAllJobsOverlap(t *testing.T) {
	t.Parallel()
	// No case can end before all have begun.
	b := newFixture(t, `
runners: {meet: {run: 'echo >>here; until [ $(wc -l <here) = 40 ]; do sleep 0.2; done', timeout: 1m, retries: 0}}
default: meet`, Options{})
	for _, result := range b.run(b.batch(40, numbered(40)...)) {
		b.equal(string(result.Case), result.Verdict, qa.Pass)
	}
}

func TestCasesThatShareAReportFileTakeTurns(t *testing.T) {
	t.Parallel()
	b := newFixture(t, `
runners:
  suite:
    run: mkdir busy && printf '1..1\nok 1 - a\n' >out.tap && sleep 0.05 && rmdir busy
    report: {format: tap, path: out.tap}
    retries: 0
default: suite`, Options{})
	for _, result := range b.run(b.batch(4, numbered(4)...)) {
		b.equal(string(result.Case), result.Verdict, qa.Pass)
	}
}

func TestAnUndecidedFailureRunsPastItsRetries(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	for name, c := range map[string]struct {
		runner string
		budget time.Duration
		want   string
	}{
		"until it is decided":      {"run: 'false'", time.Hour, "fail after 7"},
		"until it passes":          {"run: '[ $QA_ATTEMPT = 5 ]'", time.Hour, "flaky after 5"},
		"never with retries: 0":    {"run: 'false', retries: 0", time.Hour, "fail after 1"},
		"not with no time left":    {"run: 'false'", time.Nanosecond, "fail after 3"},
		"until the time has ended": {"run: '[ $QA_ATTEMPT -lt 4 ] || sleep 600; false'", 300 * time.Millisecond, "fail after 3"},
	} {
		b := newFixture(t, "runners: {a: {"+c.runner+"}}\ndefault: a", Options{})
		batch := b.batch(1, "TC-1")
		batch.Budget, batch.Undecided = budget.New(c.budget), func(result qa.Result) bool { return result.Attempts < 7 }
		result := b.run(batch)[0]
		b.equal(name, fmt.Sprint(result.Verdict, " after ", result.Attempts), c.want)
	}
}

func TestManyCasesHoldLittleMemory(t *testing.T) {
	t.Parallel()
	b := newFixture(t, "runners: {a: {run: 'seq 1000'}}\ndefault: a", Options{})
	b.scratch.inMemory.Store(maxAllInMemory) // as after some thousands of cases
	result := b.expect("TC-1", qa.Pass, "1000")
	_, texts := b.evidence(result)
	if log := result.Evidence[0]; log.Data != nil || !strings.Contains(texts[log.Name], "\n999\n") {
		t.Errorf("the log is not whole and on disk: %+v", log)
	}
}

// BenchmarkOneLineScripts reports the time that 1,000 cases take, against a bare xargs.
func BenchmarkOneLineScripts(t *testing.B) {
	b, ids := newFixture(t, scripts, Options{}), numbered(1000)
	var list strings.Builder
	for _, id := range ids {
		b.write(fmt.Sprintf("TEST_CASE/%s/README.md", id), "Prints a line.\n")
		b.write(fmt.Sprintf("TEST_CASE/%s/test.sh", id), "echo $$ is fine\n")
		fmt.Fprintf(&list, "TEST_CASE/%s/test.sh\n", id)
	}
	confined, err := NewLocal(Options{Root: b.root, Registry: b.registry, Sandbox: &Sandbox{}})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = confined.Close() }()
	for name, b := range map[string]fixture{"trusted": b, "confined": {t, confined}} {
		t.Run(name, func(t *testing.B) {
			var ours, theirs time.Duration
			for t.Loop() {
				began := time.Now()
				b.run(b.batch(2, ids...))
				ours += time.Since(began)
				t.StopTimer()
				xargs := exec.Command("xargs", "-P2", "-n1", "sh")
				xargs.Dir, xargs.Stdin, began = b.root, strings.NewReader(list.String()), time.Now()
				b.equal("xargs", xargs.Run(), nil)
				theirs += time.Since(began)
				t.StartTimer()
			}
			t.ReportMetric(float64(ours)/float64(theirs), "×xargs")
		})
	}
}

// BenchmarkGigabyte reports the memory that a very loud case costs.
func BenchmarkGigabyte(t *testing.B) {
	b := newFixture(t, "runners: {a: {run: 'yes a line of the log | head -c 1000000000; false', retries: 0}}\ndefault: a", Options{})
	t.SetBytes(1e9)
	for t.Loop() {
		b.expect("TC-1", qa.Fail, "")
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	t.ReportMetric(float64(memory.Sys)/1e6, "MB")
}
