package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"qabot/internal/qa"
	"qabot/internal/triage"
	"qabot/templates"
)

func readChecks(output io.Reader) *qa.Report {
	checks := Checks{Case: "MB-05"}
	_, _ = io.Copy(&checks, output)
	return checks.Report(templates.English())
}

// checksIn writes each check as "+passed", "-failed" or "?skipped". A bare "-" is a failure of the whole script.
func checksIn(t *testing.T, output string) string {
	t.Helper()
	var got [2]string
	for i, from := range []io.Reader{strings.NewReader(output), iotest.OneByteReader(strings.NewReader(output))} {
		if report := readChecks(from); report != nil {
			for _, test := range report.Tests {
				got[i] += "|" + map[qa.Verdict]string{qa.Pass: "+", qa.Fail: "-", qa.Skipped: "?"}[test.Verdict] + test.Name
			}
		}
	}
	if got[0] != got[1] {
		t.Errorf("%q gives %q whole, and %q byte by byte", output, got[0], got[1])
	}
	return strings.TrimPrefix(got[0], "|")
}

func TestResultLines(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{"[PASS] boots\n[FAIL] fan 1: 608 rpm\n[SKIP] IPv6", "+boots|-fan 1|?IPv6"},
		{"FAIL: brakes do not engage\nFAILED - led\nFAIL horn\nOK: tyres", "-brakes do not engage|-led|-horn|+tyres"},
		{"ok 1 - a\nnot ok 2 - b\nnot ok 3 - c # TODO\nok 4 # SKIP\nnot ok 5", "+a|-b|?c|?4|-5"},
		{"【通過】開機\n[失敗] 風扇 1：轉速 608\n失敗：燈號錯誤\n記憶體測試：未通過\n略過：網路", "+開機|-風扇 1|-燈號錯誤|-記憶體測試|?網路"},
		{"\x1b[31m[FAIL]\x1b[0m led\r\n2026-01-02 03:04:05 [ERROR] FAIL: horn\r\n  ✗ FAIL: tyre\n[12:00:01] [fail] seat", "-led|-horn|-tyre|-seat"},
		{"10%\r90%\rFAIL: flash\n", "-flash"},
		{"boot ....... PASS\nlink ....... FAIL\nUSB [FAILED]\nMemory test: FAIL (bit 3)", "+boot|-link|-USB|-Memory test"},
		{"a.img: OK\n/dev/sdb: FAILED", "+a.img|-/dev/sdb"},
		{"[FAIL] MB-05: led: dark\n[PASS] MB-05: horn", "-MB-05: led|+MB-05: horn"},
		{"[psu1] FAIL: no output\n[psu2] PASS: no output", "-[psu1] no output|+[psu2] no output"},
		{"FAIL: sensor: too hot\nFAIL: sensor: no reading\nFAIL: sensor: too hot", "-sensor|-sensor: no reading"},
		{"FAIL: 0 fans found\nFAIL: expected 3, got 4\nFAIL: did not boot as expected", "-<n> fans found|-expected <n>, got <n>|-did not boot as expected"},
		{"[  FAILED  ] U.a (0 ms)\n[       OK ] U.b (1 ms)\n[  PASSED  ] 1 test.\n[  FAILED  ] 1 test, listed below:\n[  FAILED  ] U.a", "-U.a|+U.b|-"},
		{"a (m.T.a) ... FAIL\nb (m.T.b) ... ok\nERROR: c (m.T.c)\nFAIL: a (m.T.a)", "-a (m.T.a)|+b (m.T.b)|-c (m.T.c)"},
		{"FAIL: /dev/sda is gone\n[FAIL] rate limit\nFAIL: count is wrong\n[FAIL] OK button\n[FAIL] test", "-/dev/sda is gone|-rate limit|-count is wrong|-OK button|-test"},
		{"FAIL: it was not rejected as expected\n[FAIL] upload (retrying did not help)\nUART echo test ... FAIL", "-it was not rejected as expected|-upload (retrying did not help)|-UART echo test"},

		// The last line decides.
		{"[FAIL] link: no carrier\n[PASS] link", "+link"},
		{"[PASS] link\n[FAIL] link: dropped", "-link"},
		{"[FAIL] boot (attempt 1/3): no prompt\n[PASS] boot (attempt 2/3)", "+boot"},
		{"[FAIL] write 512 bytes\n[PASS] write 1024 bytes", "-write <n> bytes|+write <n> bytes"},
		{"not ok 1 - retry\nok 2 - retry", "-retry|+retry"},

		// These speak of the whole script.
		{"RESULT: FAIL", "-"}, {"FAIL", "-"}, {"*** TEST FAILED ***", "-"}, {"測試結果：失敗", "-"},
		{"PASS: 10, FAIL: 2\nPASS", "-"},
		{"FAIL\tshop\t0.01s\nok  \tcart\t0.01s", "-"},
		{"[FAIL] x (expected)\nXFAIL: y\nFAIL: z, as expected\n[失敗] w（預期失敗）", "?x|?y|?z|?w"},
	} {
		if got := checksIn(t, c[0]); got != c[1] {
			t.Errorf("%q\n got %q\nwant %q", c[0], got, c[1])
		}
	}
}

func TestLinesThatOnlyMentionFailure(t *testing.T) {
	t.Parallel()
	for _, output := range []string{
		"FAIL: 0", "# FAIL:  0", "PASS: 12  FAIL: 0  SKIP: 1", "FAIL: 0/12", "FAILED: 0 tests", "FAIL 0", "FAIL=0", "FAIL_COUNT=0", "失敗：0 項", "通過：3，失敗：0",
		"Total: 5, PASS: 5, FAIL: 0", "0 FAILED", "FAILED: none", "FAILED:", "FAILED TESTS:", "FAIL count: 0", "PASS FAIL SKIP", "PASS/FAIL criteria", "XFAIL: 2",
		"+ echo 'FAIL: x'", `echo "[FAIL] $1"`, `test -f x || echo "check: FAIL"`, "FAIL: $1", "[FAIL] %s", "-FAIL: old line", "# not ok 1 - nested", `  "status": "FAIL",`,
		"FAILOVER: done", "Failed to connect, trying the next", "FAIL: no link, retrying", "FAIL if the fan stops", "not okay", "testing the FAIL path",
		"Expected result: FAIL", "Last boot status: FAILED", "[PASS] rejects FAIL: input", "    a_test.go:3: check: FAIL", "--- FAIL: TestNested (0.00s)\nFAIL\nPASS",
		"[FAILED] Failed to start Load Kernel Modules.", "連線失敗，改用備援", "失敗次數：0", "FAIL: login is refused (expected)", "test failures: 0",
		"=== RUN   TestPrints\nFAIL: a log line\n--- PASS: TestPrints (0.00s)\nPASS\nok  \tshop\t0.1s",
		"=== test session starts ===\nt.py::outer === test session starts ===\nFAILED a.py::t\n=== 1 failed in 0.1s ===\n=== 3 passed in 0.4s ===",
		"running 1 test\n[FAIL] printed by a test\ntest result: ok. 1 passed; 0 failed",
	} {
		if got := checksIn(t, output); strings.HasPrefix(got, "-") || strings.Contains(got, "|-") {
			t.Errorf("%q gives %q", output, got)
		}
	}
	if got := checksIn(t, "FAIL: lint\n=== test session starts ===\n=== 3 passed in 0.4s ==="); got != "-lint" {
		t.Errorf("a failure before a passing suite gives %q", got)
	}
}

func TestChecksAreBoundedAndLoseNoFailure(t *testing.T) {
	t.Parallel()
	var output strings.Builder
	for i := range maxChecks + 10 {
		fmt.Fprintf(&output, "[PASS] c%c\n", 0x4e00+i)
	}
	report := readChecks(strings.NewReader(output.String() + strings.Repeat("x", 1<<20) + "\n[FAIL] last"))
	if got := qa.Count(report.Tests); got != (qa.Counts{Passed: maxChecks, Failed: 1}) {
		t.Errorf("got %+v", got)
	}
	if got := readChecks(strings.NewReader("1..3\nok 1\nok 2\n")).CutShort; got != "the plan is for 3 tests, but 2 ran" {
		t.Errorf("an unmet plan gives %q", got)
	}
}

func failuresOf(output string) []qa.Failure {
	a := qa.Attempt{Job: qa.Job{Case: "MB-05"}, ExitCode: 1, Output: output, Checks: readChecks(strings.NewReader(output))}
	return triage.Judge([]qa.Attempt{a}, triage.Policy{}).Failures
}

func TestNumbersInANameCountAndMeasuredValuesDoNot(t *testing.T) {
	t.Parallel()
	for form, same := range map[string]bool{
		"FAIL: fan N failed": false, "[FAIL] DIMM N: ECC error": false, "FAIL: heater N is cold": false, "[FAIL] port N": false, "失敗：風扇N停轉": false,
		"[FAIL] NV rail: low": false, "not ok 1 - adds N and 1": false, "[FAIL] baud N600": false, "[失敗] 第 N 顆風扇：停轉": false,

		"[FAIL] fan 1: N08 rpm": true, "FAIL: fan 1 at N0 rpm": true, "[FAIL] temperature N1 C": true, "FAIL: N packets lost": true, "FAIL: lost N frames": true,
		"FAIL: queue depth N": true, "[FAIL] boot took N.5 s": true, "not ok N - link": true, "失敗：溫度 N1 度過高": true, "FAIL: speed: expected 3000, got N": true,
		"FAIL: cannot read /tmp/tmp.aNb3c4d5e/x": true, "0N:04:05 FAIL: no link": true, "[FAIL] boot (attempt N/9)": true,
	} {
		a, b := failuresOf(strings.Replace(form, "N", "2", 1))[0], failuresOf(strings.Replace(form, "N", "5", 1))[0]
		if (a.Test == b.Test) != same || a.Matches(b) != same {
			t.Errorf("%q gives %q %s and %q %s", form, a.Test, a.Signatures, b.Test, b.Signatures)
		}
	}
}

func TestACheckKeepsItsSignatureWhateverElseFails(t *testing.T) {
	t.Parallel()
	alone, second := failuresOf("FAIL: fan 2 failed"), failuresOf("FAIL: fan 1 failed\nFAIL: fan 2 failed\nRESULT: FAIL")
	if len(second) != 2 || alone[0].Matches(second[0]) || !alone[0].Matches(second[1]) {
		t.Errorf("alone %+v\nsecond %+v", alone, second)
	}
}

// The signatures are those that the first release gave.
func TestFirstReleasesSignaturesStillMatch(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		format, output string
		v1             qa.Signature
	}{
		{"", "FAIL: fan 2 failed\n", "v1-54ecb3d764e2d941"},
		{"", "[PASS] a\n風扇測試：失敗\nerror: giving up on the bench\n", "v1-785ec2525cb2585a"},
		{"", "[ RUN      ] U.a\nu.cc:6: Failure\nValue of: up\n  Actual: false\nExpected: true\n[  FAILED  ] U.a (0 ms)\n", "v1-5d4af490fcebd4b5"},
		{"junit", junit(`<testcase name="a"><failure message="u.cc:8&#10;Failed&#10;no echo">u.cc:8&#10;Failed&#10;no echo</failure></testcase>`), "v1-e444d04ddb530bf0"},
		{"tap", "1..2\n# selftests: a\nnot ok 1 a # exit=1\n# selftests: b\n# error: no route\nok 2 b\n", "v1-3d5509654a0fa560"},
	} {
		failures := failuresOf(c.output)
		if c.format != "" {
			report, _ := ReadTests(c.format, strings.NewReader(c.output), templates.English())
			failures = triage.Judge([]qa.Attempt{{Job: qa.Job{Case: "MB-05"}, ExitCode: 1, Report: &report}}, triage.Policy{}).Failures
		}
		if !slices.ContainsFunc(failures, qa.Failure{Signatures: []qa.Signature{c.v1}}.Matches) {
			t.Errorf("%q: no %s in %+v", c.output, c.v1, failures)
		}
	}
}

func BenchmarkChecks(b *testing.B) {
	for _, line := range []string{"an ordinary line of a log\n", "[PASS] boots\n", "[PASS] fan 1: 3012 rpm\n", "[PASS] MB-05 boot took 12 s\n"} {
		b.Run(strings.TrimSpace(line), func(b *testing.B) {
			for b.Loop() {
				var checks Checks
				_, _ = checks.Write([]byte(line))
				checks.Report(templates.English())
			}
		})
	}
}

func FuzzChecks(f *testing.F) {
	for _, seed := range []string{"[FAIL] a: b\n[PASS] a", "not ok\n1..1", "[ RUN      ] a\nx.cc:1: Failure\n[  FAILED  ] a", "失敗：\xff 1\r\x1b[", "a ... FAIL ("} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, output string) {
		if failures := failuresOf(output); len(failures) == 0 || failures[0].Message == "" {
			t.Fatalf("exit code 1 gives %+v", failures)
		}
	})
}
