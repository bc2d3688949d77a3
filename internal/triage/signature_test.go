package triage

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"qabot/internal/qa"
)

func failureOf(id qa.CaseID, output string) qa.Failure {
	a := qa.Attempt{Job: qa.Job{Case: id}, ExitCode: 1, Output: output, Reproduce: "sh tests/" + strings.ToLower(string(id)) + "_test.sh"}
	return Judge([]qa.Attempt{a}, Policy{}).Failures[0]
}

func TestNoiseKeepsTheSignature(t *testing.T) {
	t.Parallel()
	for _, pair := range [][2]string{
		{"2026-01-02T03:04:05Z", "2027-11-12T13:14:15.123+08:00"},
		{"Fri Dec 25 16:41:04 UTC 2026", "Mon Jan  4 01:02:03 UTC 2027"},
		{"took 950ms", "took 1m2.5s"},
		{"10.0.0.1:8080", "[::1]:41234"},
		{"db.internal:5432", "db.internal:41234"},
		{"aa:bb:cc:00:11:22", "0f:1e:2d:3c:4b:5a"},
		{"0xc000123456", "0x7ffdeadbeef0"},
		{"/tmp/tmp.AbCdEfGhIj", "/var/folders/x1/T/tmp.k3J9xQ2mZp"},
		{"/tmp/run-AbCdEf.log", "/tmp/run-k3j9xq.log"},
		{"/home/ci/shop/data/a.json", `C:\agent\_work\1\s\data\a.json`},
		{"/app/data/a.json", "/tmp/qabot-1/data/a.json"},
		{"cart.py:12", "cart.py:140:7"},
		{"attempt 3 of 5", "attempt 12 of 50"},
		{"commit 9fceb02d0ae5", "commit 123456789012"},
		{"request_id=abcXYZ", "request_id=9"},
		{"job req-a1b2", "job req-77f0"},
		{`want "pear", got "xkq"`, `want "pear", got "b z"`},
		{"fan 2 at 608 rpm", "fan 2 at 12 rpm"},
		{"fan 60 rpm", "fan 0 rpm"},
		{"第３次", "第12次"},
	} {
		a, b := failureOf("TC-1", "error: sensor stalled, "+pair[0]), failureOf("TC-1", "error: sensor stalled, "+pair[1])
		if a.Signatures[0] != b.Signatures[0] {
			t.Errorf("%q and %q split: %q, %q", pair[0], pair[1], mask(a.Message), mask(b.Message))
		}
	}
}

func TestAnotherErrorIsAnotherSignature(t *testing.T) {
	t.Parallel()
	for _, pair := range [][2]string{
		{"FAIL: expected 3, got 4", "FAIL: expected 5, got 4"},
		{"FAIL: expected 3, got 4 for the fan", "FAIL: expected 3, got 4 for the pump"},
		{"Add(1, 2) is wrong", "Add(2, 2) is wrong"},
		{"error: fan 1 failed", "error: fan 2 failed"},
		{"error: no link on port 1", "error: no link on port 2"},
		{"錯誤：風扇1停轉", "錯誤：風扇2停轉"},
		{"error: status 500", "error: status 404"},
		{"error: eth0 is down", "error: eth1 is down"},
		{"GET /api/users failed", "GET /api/orders failed"},
		{"cannot open /dev/ttyUSB0", "cannot open /dev/ttyUSB1"},
		{"cannot open /srv/a/cart.json", "cannot open /srv/a/tax.json"},
		{"錯誤：風扇停轉", "錯誤：電壓過低"},
		{"ошибка: диск полон", "ошибка: сеть упала"},
		{"log: connection refused\nFAIL: guest can pay", "log: connection refused\nFAIL: admin cannot pay"},
	} {
		if a, b := failureOf("TC-1", pair[0]), failureOf("TC-1", pair[1]); a.Matches(b) {
			t.Errorf("%q and %q merge", pair[0], pair[1])
		}
	}
}

func TestCasesShareOnlyASpecificError(t *testing.T) {
	t.Parallel()
	const cases = 30
	for output, want := range map[string]int{
		"ID: cannot connect to database db1: connection refused":  1,
		"tests/SCRIPT: line 7: licence server rejected the lease": 1,
		"FAIL: SCRIPT needs the licence server":                   1,
		"starting ID\nlicence server is gone\nFAIL: ID":           1,
		"ID 失敗：授權伺服器沒有回應":                                         1,
		"":                         cases,
		"FAIL: ID":                 cases,
		"Error: assertion failed":  cases,
		"expected 3, got 4":        cases,
		"測試失敗":                     cases,
		"starting the shop server": cases,
	} {
		signatures := map[qa.Signature]bool{}
		for i := range cases {
			id := fmt.Sprintf("TC-%c%c", 'A'+i/26, 'A'+i%26)
			text := strings.NewReplacer("ID", id, "SCRIPT", strings.ToLower(id)+"_test.sh").Replace(output)
			signatures[failureOf(qa.CaseID(id), text).Signatures[0]] = true
		}
		if len(signatures) != want {
			t.Errorf("%q gives %d signatures, want %d", output, len(signatures), want)
		}
	}
}

func TestTestsShareOnlyAnOutage(t *testing.T) {
	t.Parallel()
	for output, same := range map[string]bool{
		"    NAME_test.go:9: dial tcp 127.0.0.1:5432: connect: connection refused": true,
		`    cart_test.go:9: got "ok", want "connection refused"`:                  false,
		"    cart_test.go:9: cart is not empty":                                    false,
	} {
		a := suite(1, "-a", "-b")
		for i, test := range a.Report.Tests {
			a.Report.Tests[i].Output = strings.ReplaceAll(output, "NAME", test.Name)
		}
		if f := Judge([]qa.Attempt{a}, Policy{}).Failures; (f[0].Signatures[0] == f[1].Signatures[0]) != same {
			t.Errorf("%q: shared should be %v", output, same)
		}
	}
}

func TestBoundCaseAndSuiteAgree(t *testing.T) {
	t.Parallel()
	whole, bound := suite(1, "+U", "-T", "-T/a"), suite(1, "-T", "-T/a")
	whole.Case, bound.Case = "TC-1", "TC-2"
	a := Judge([]qa.Attempt{whole}, Policy{}).Failures[0]
	b := Judge([]qa.Attempt{bound}, Policy{Bound: qa.TestID{Suite: "./shop", Name: "T/a"}}).Failures[0]
	if a.Signatures[0] != b.Signatures[0] {
		t.Errorf("the suite has %s and the bound case %s", a.Signatures[0], b.Signatures[0])
	}
}

func FuzzJudge(f *testing.F) {
	for _, seed := range []string{
		"FAIL: expected 3, got 4", "panic: x\n\ngoroutine 1 [running]:\nmain.f()", "E   assert 1 == 2\nE", "\x1b[31m\xff\x00錯誤：",
		"Traceback (most recent call last):\n    x\nKeyError", "java.lang.Error: x\n\tat a.b(C.java:1)", "  ● t\n\n x\n  at y",
		"thread 'a' panicked at a.rs:1:1:\nx\n left: 1\n right: 2", "error: could not compile `x`", "  Error Trace: a\n  Error: b:",
	} {
		f.Add(seed, "")
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, output, message string) {
		reported := suite(1, "-a")
		reported.Report.Tests[0].Output, reported.Report.Tests[0].Message = output, message
		for _, a := range []qa.Attempt{exit(1, output), reported} {
			result := Judge([]qa.Attempt{a}, Policy{})
			if result.Verdict != qa.Fail || result.Class == qa.ClassEnvironment || result.Class == qa.ClassHarness {
				t.Fatalf("text made it %s, %s", result.Verdict, result.Class)
			}
			got := result.Failures[0]
			if all := got.Message + got.Excerpt; got.Message == "" || strings.Contains(got.Message, "\n") || !utf8.ValidString(all) || strings.ContainsAny(all, "\x00\x1b") {
				t.Fatalf("message %q, excerpt %q", got.Message, got.Excerpt)
			}
		}
	})
}
