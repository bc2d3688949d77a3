package workspace

import (
	"slices"
	"testing"
)

func TestOwnersAreAccounts(t *testing.T) {
	t.Parallel()
	for cell, want := range map[string][]string{
		"alice": {"alice"}, "@alice @bob_2": {"alice", "bob_2"}, "**alice**、`bob`": {"alice", "bob"}, "王小明（ming.w）": {"ming.w"},
		"[Alice Lee](https://git.example.com/alee)": {"alee"}, "Alice Lee": nil, "alice@example.com": nil, "N/A": nil, "-": nil, "TBD": nil, "": nil,
	} {
		cases, err := ParseInventory([]byte("| ID | 負責人 | Owner |\n|---|---|---|\n| TC-1 | " + cell + " | other |\n"))
		if err != nil || !slices.Equal(cases[0].Owners, want) {
			t.Errorf("%q gives %+v, want %q: %v", cell, cases, want, err)
		}
	}
}
