package workspace

import (
	"strings"
	"testing"
)

func TestSetRunnerChangesOnlyItsKeys(t *testing.T) {
	t.Parallel()
	runner := Runner{Name: "a", Requires: []string{"go"}, Setup: "make", Run: "new: x"}
	const written = "    requires: [go]\n    setup: make\n    run: \"new: x\""
	for before, want := range map[string]string{
		"runners:\n  a:\n    run: old # why\n    # More.\n    retries: 0\n":                        "runners:\n  a:\n" + written + " # why\n    # More.\n    retries: 0\n",
		"runners:\n  a:\n    requires:\n    - git\n    run: |\n      one\n\n      two\ndefault: a": "runners:\n  a:\n" + written + "\ndefault: a",
		"runners:\n  a:\n    run: old\n    report:\n      format: tap":                             "runners:\n  a:\n" + written + "\n",
		"runners:\n  b: {run: old}\n":                                                              "runners:\n  b: {run: old}\n  a:\n" + written + "\n",
		"runners:\n  a: {run: old}\n":                                                              "",
		"runners:\n  a: &a\n    run: old\n  b:\n    <<: *a\n":                                      "", // b would change too
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			got, err := SetRunner([]byte(strings.ReplaceAll(before, "\n", newline)), runner)
			if string(got) != strings.ReplaceAll(want, "\n", newline) || (err != nil) != (want == "") {
				t.Errorf("%q became %q, %v", before, got, err)
			}
		}
	}
}
