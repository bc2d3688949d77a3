package query

import (
	"strings"
	"testing"

	"qabot/internal/qa"
)

func TestATestIsFoundByItsNameOrWithItsSuite(t *testing.T) {
	t.Parallel()
	tests := []qa.TestID{{Suite: "cart", Name: "total"}, {Suite: "tax", Name: "total"}, {Suite: "tax", Name: "rounds"}, {Suite: "tax", Name: "rounds"}}
	for name, want := range map[string]string{
		"rounds": "tax rounds", "cart::total": "cart total", "tax.total": "tax total",
		"total": `2 tests named "total"; put the suite first, as in "cart::total" or "tax::total"`,
		"round": `the nearest is "rounds"`,
	} {
		test, err := findTest("unit", tests, name)
		got := test.Suite + " " + test.Name
		if err != nil {
			got = err.Error()
		}
		if !strings.HasSuffix(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
