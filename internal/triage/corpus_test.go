package triage_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"qabot/internal/qa"
	"qabot/internal/triage"
	"qabot/runners/report"
	"qabot/templates"
)

var update = flag.Bool("update", false, "rewrite the log corpus's expected files")

// sameFault lists, model-labelled, the recordings that show one fault twice. All others are distinct.
var sameFault = map[string]string{
	"go-one-test TestDiscount/a_(b)_*c": "go TestDiscount/a_(b)_*c",
	"go-plain-build-error ":             "go shop/broken",
	"pytest-one-test test_total":        "pytest test_total",
}

// TestLogCorpus judges what real tools printed: no fault splits, and no two merge.
func TestLogCorpus(t *testing.T) {
	t.Parallel()
	dirs, _ := filepath.Glob("testdata/logs/recorded/*")
	signatureOf, faultOf, seen := map[string]qa.Signature{}, map[qa.Signature]string{}, map[string]int{}
	for _, dir := range dirs {
		runs, _ := filepath.Glob(filepath.Join(dir, "?.exit*"))
		for i, run := range runs {
			result := triage.Judge([]qa.Attempt{recorded(t, run)}, triage.Policy{})
			if i == 0 {
				checkExpected(t, filepath.Join(dir, "expected.txt"), result)
			}
			for _, failure := range result.Failures {
				fault, signature := filepath.Base(dir)+" "+failure.Test.String(), failure.Signatures[0]
				if seen[fault]++; sameFault[fault] != "" {
					fault = sameFault[fault]
				}
				if known, ok := signatureOf[fault]; ok && known != signature {
					t.Errorf("%s splits in %s: %s", fault, run, failure.Message)
				}
				if known, ok := faultOf[signature]; ok && known != fault {
					t.Errorf("%s merges with %s: %s", fault, known, failure.Message)
				}
				signatureOf[fault], faultOf[signature] = signature, fault
			}
		}
	}
	for fault, runs := range seen {
		if runs != 3 {
			t.Errorf("%s was found in %d runs, want 3", fault, runs)
		}
	}
	if t.Logf("%d faults", len(signatureOf)); len(signatureOf) < 30 {
		t.Errorf("the corpus has %d faults, want at least 30", len(signatureOf))
	}
}

// recorded reads RUN.exitCODE.FORMAT. All share one case id, which so cannot keep faults apart.
func recorded(t *testing.T, path string) qa.Attempt {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	parts := strings.Split(filepath.Base(path), ".")
	attempt := qa.Attempt{Job: qa.Job{Case: "TC-1", Attempt: 1}, Reproduce: "bash test.sh", Output: string(data)}
	if attempt.ExitCode, err = strconv.Atoi(strings.TrimPrefix(parts[1], "exit")); err != nil {
		t.Fatal(err)
	}
	if parts[2] != "output" {
		found, err := report.ReadTests(parts[2], strings.NewReader(attempt.Output), templates.English())
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		attempt.Report = &found
	} else {
		checks := report.Checks{Case: attempt.Case}
		_, _ = checks.Write(data)
		attempt.Checks = checks.Report(templates.English())
	}
	return attempt
}

func checkExpected(t *testing.T, path string, result qa.Result) {
	t.Helper()
	got := fmt.Sprintf("verdict: %s\n", result.Verdict)
	for _, f := range result.Failures {
		got += fmt.Sprintf("\ntest: %s\nsignature: %s\nclass: %s\nunbuilt: %t\nmessage: %s\nexpected: %q\nactual: %q\n| %s\n",
			f.Test, strings.Trim(fmt.Sprint(f.Signatures), "[]"), f.Class, f.Unbuilt, f.Message, f.Expected, f.Actual, strings.ReplaceAll(f.Excerpt, "\n", "\n| "))
	}
	got = strings.ReplaceAll(got, " \n", "\n")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
		t.Errorf("%s differs (%v); a signature that moves needs a new version (-want +got):\n%s", path, err, diff)
	}
}
