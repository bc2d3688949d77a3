package triage

import (
	"strings"
	"testing"

	"qabot/internal/qa"
)

// These are forms that the log corpus does not hold.
func TestMessageAndValues(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ stated, output, want string }{
		{
			"Assert.Equal() Failure\nExpected: 3\nActual:   2", "Assert.Equal() Failure\nExpected: 3\nActual:   2\n   at Shop.Total() in Cart.cs:line 9",
			"Assert.Equal() Failure: expected 3, got 2|3|2",
		},
		{"expected [1.2] but found [1.1]", "", "expected [1.2] but found [1.1]|1.2|1.1"},
		{"", "AssertionError: expected 4 to be 5 // Object.is equality\n ❯ a.test.ts:3:4", "AssertionError: expected 4 to be 5 // Object.is equality|5|4"},
		{"expected [ 1 ] to have a length of 5 but got 1", "", "expected [ 1 ] to have a length of 5 but got 1||"},
		{"Expected values to be equal: + actual - expected {", "", "Expected values to be equal: + actual - expected {||"},
		{"", "java.lang.AssertionError\n\tat org.junit.Assert.fail(Assert.java:8)\n\tat shop.Cart.total(Cart.java:3)", "AssertionError in shop.Cart.total||"},
		{"", "E   assert 'select f...  bar' == 'select f... bar'", "assert 'select f... bar' == 'select f... bar'||"},
		// GoogleTest 1.12
		{"u.cc:4\nExpected equality", "u.cc:4\nExpected equality of these values:\n  baud\n    Which is: 9600\n  115200", "baud: expected 115200, got 9600|115200|9600"},
		{"u.cc:5", "u.cc:5\nExpected equality of these values:\n  115200\n  baud\n    Which is: 9600\nafter reset", "baud: expected 115200, got 9600|115200|9600"},
		{"u.cc:6", "u.cc:6\nValue of: up\n  Actual: false\nExpected: true", "Value of: up: expected true, got false|true|false"},
		{"u.cc:7", "u.cc:7\nExpected: (t) < (85), actual: 91 vs 85", "Expected: (t) < (85), actual: 91 vs 85|(t) < (85)|91 vs 85"},
		{"u.cc:8", "u.cc:8\nFailed\nno echo", "no echo||"},
		{"unknown file", "unknown file\nC++ exception with description \"boom\" thrown", "C++ exception with description \"boom\" thrown||"},
		// Mocha 11
		{
			"", "Expected values to be strictly equal:\n+ actual - expected\n\n+ 'pie'\n- 'tart'\n\n      + expected - actual\n\n      -pie\n      +tart\n      \n" +
				"AssertionError: Expected values to be strictly equal:\n+ actual - expected\n    at Context.<anonymous> (t.js:2:20)",
			"AssertionError: Expected values to be strictly equal: expected tart, got pie|tart|pie",
		},
		{
			"", "Expected values to be strictly equal:\n\n4 !== 5\n\n\n      + expected - actual\n\n      -4\n      +5\n      \n" +
				"AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:\n\n4 !== 5\n\n    at Context.<anonymous> (t.js:2:20)",
			"AssertionError [ERR_ASSERTION]: Expected values to be strictly equal: 4 !== 5|5|4",
		},
		{
			"", "expected { …(3) } to deeply equal { …(3) }\n\n      + expected - actual\n\n       {\n         \"b\": 0\n      -  \"c\": 1\n      +  \"c\": 2\n       }\n      \n" +
				"AssertionError: expected { …(3) } to deeply equal { …(3) }\n    at Context.<anonymous> (t.js:3:9)",
			`AssertionError: expected { …(3) } to deeply equal { …(3) }|"c": 2|"c": 1`,
		},
		{"Failed", "fan 2 does not spin\ncleaning up", "fan 2 does not spin||"},
		{"", "  Failed test 'adds'\n         got: '4'\n    expected: '3'", "Failed test 'adds': expected '3', got '4'|'3'|'4'"},
		{"", "轉速錯誤：預期 3000，實際 12", "轉速錯誤：預期 3000，實際 12|3000|12"},
		{"", "    a_test.go:3: cart is not empty: missing reset\n    a_test.go:9: stopping the server", "a_test.go:3: cart is not empty: missing reset||"},
	} {
		a := suite(1, "-a")
		a.Report.Tests[0].Message, a.Report.Tests[0].Output = c.stated, c.output
		f := Judge([]qa.Attempt{a}, Policy{}).Failures[0]
		if got := f.Message + "|" + f.Expected + "|" + f.Actual; got != c.want {
			t.Errorf("\n got %q\nwant %q", got, c.want)
		}
	}
}

func TestExcerptSurroundsTheError(t *testing.T) {
	t.Parallel()
	got := failureOf("TC-1", strings.Repeat("before\n", 100)+"FAIL: fan is stuck\n"+strings.Repeat("after\n", 100)).Excerpt
	if want := strings.Repeat("before\n", 10) + "FAIL: fan is stuck" + strings.Repeat("\nafter", 19); got != want {
		t.Errorf("got %q", got)
	}
}

func TestParentWithItsOwnErrorIsAFailure(t *testing.T) {
	t.Parallel()
	for output, want := range map[string]int{"    a_test.go:3: listening on a port": 1, "    a_test.go:3: got 1, want 2": 2} {
		a := suite(1, "-T", "-T/a")
		a.Report.Tests[0].Output = output
		if got := Judge([]qa.Attempt{a}, Policy{}).Failures; len(got) != want {
			t.Errorf("%q: %d failures, want %d", output, len(got), want)
		}
	}
}
