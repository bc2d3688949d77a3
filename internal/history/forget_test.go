package history

import (
	"strings"
	"testing"

	"qabot/internal/qa"
)

func TestATestWhoseNameWasForgottenIsStillFollowed(t *testing.T) {
	t.Parallel()
	m := newMemory()
	apply(m, Run{Commit: "1"}, failed("a", "b", "c"))
	m.ForgetOutput([]qa.CaseID{"unit"})
	if stored, _ := m.Encode(); strings.Contains(string(stored), `"a"`) {
		t.Errorf("the memory still has the name: %s", stored)
	}
	apply(m, Run{Commit: "2"}, without(failed("a"), "c"))
	a, b, c := m.Faults[0].Symptoms[0], m.Faults[0].Symptoms[1], m.Faults[0].Symptoms[2]
	if m.Cases["unit"].New || a.Test.Name != "a" || !a.Active() || !b.Cleared || c.Dropped == nil {
		t.Errorf("want a known, b fixed and c removed; got\n%+v\n%+v\n%+v", a, b, c)
	}
}
