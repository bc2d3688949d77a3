package scope

import (
	"slices"
	"testing"
	"time"

	"qabot/internal/history"
	"qabot/internal/qa"
)

// schedule runs heartbeats in memory. Every case takes a minute unless minutes says otherwise.
type schedule struct {
	inventory []qa.Case
	minutes   map[qa.CaseID]int
	failing   qa.CaseID
	threads   map[qa.IssueNumber]qa.Thread
	memory    *history.Memory
}

func newSchedule(inventory ...qa.Case) *schedule {
	memory, _ := history.Decode(nil)
	for i := range inventory {
		if inventory[i].Status == "" {
			inventory[i].Status = qa.Active
		}
	}
	return &schedule{inventory: inventory, memory: memory, minutes: map[qa.CaseID]int{}}
}

func (s *schedule) want(t *testing.T, window time.Duration, want ...qa.CaseID) {
	t.Helper()
	news := history.News{Inventory: s.inventory, Threads: s.threads}
	var got []qa.CaseID
	for _, row := range Due(s.inventory, s.memory, s.threads, window) {
		result := qa.Result{Case: row.ID, Verdict: qa.Pass, Duration: time.Duration(max(1, s.minutes[row.ID])) * time.Minute}
		if row.ID == s.failing {
			result.Verdict = qa.Fail
		}
		got, news.Results = append(got, row.ID), append(news.Results, result)
	}
	s.memory.Apply(history.Run{ID: "run"}, news)
	if !slices.Equal(got, want) {
		t.Fatalf("the scope is %v, want %v", got, want)
	}
}

func TestP0AlwaysRunsAndTheRestRotate(t *testing.T) {
	t.Parallel()
	s := newSchedule(qa.Case{ID: "zero"}, qa.Case{ID: "a", Priority: qa.P1}, qa.Case{ID: "b", Priority: qa.P1},
		qa.Case{ID: "low", Priority: qa.P3}, qa.Case{ID: "hand", Status: qa.Manual}, qa.Case{ID: "idea", Status: qa.Draft})
	s.minutes["zero"], s.minutes["low"] = 60, 30
	s.want(t, time.Minute, "zero", "a", "b", "low") // no duration is known yet
	for range 2 {
		s.want(t, time.Minute, "zero", "a")
		s.want(t, time.Minute, "zero", "b")
	}
	s.want(t, time.Minute, "zero", "low") // longer than the window, but it must not starve
	s.want(t, 0, "zero", "a", "b", "low")
}

func TestRetestFailureAndIssueChangesGoFirst(t *testing.T) {
	t.Parallel()
	s := newSchedule(qa.Case{ID: "high", Priority: qa.P1}, qa.Case{ID: "low", Priority: qa.P4, Issues: []qa.IssueNumber{7}})
	s.want(t, time.Minute, "high", "low")

	s.inventory[1].Status, s.failing = qa.Retest, "low"
	s.want(t, time.Minute, "low")
	s.failing = ""
	s.want(t, time.Minute, "low")
	s.want(t, time.Minute, "high") // the retest has passed

	s.threads = map[qa.IssueNumber]qa.Thread{7: {Number: 7, Closed: true}}
	s.want(t, time.Minute, "low")
	s.want(t, time.Minute, "high")
}
