package bot

import (
	"fmt"
	"testing"
	"time"

	"qabot/internal/workspace"
)

func newAgenda() *agenda { return &agenda{poll: time.Minute, setbacks: map[group]setback{}} }

func TestCommandsGoFirstButStarveNothing(t *testing.T) {
	t.Parallel()
	a, now := newAgenda(), time.Now()
	jobs := []job{{Kind: heartbeatJob}, {Kind: pullJob, Issue: 3}, {Kind: commandJob}, {Kind: mirrorJob, Received: now}}
	var order []string
	for range 4 {
		task, _ := a.next(jobs, now)
		if order = append(order, fmt.Sprint(task[0].group(), len(task))); task[0].group() != cycleGroup {
			jobs = jobs[1:]
		}
	}
	equal(t, "the order", fmt.Sprint(order), "[cycle2 heartbeat1 cycle2 pull-31]")
	task, wait := a.next(jobs[1:], now)
	equal(t, "a mirror alone", fmt.Sprint(len(task), wait), "0 10s")
}

func TestAFailedGroupWaitsLongerEachTime(t *testing.T) {
	t.Parallel()
	a, now := newAgenda(), time.Now()
	var short, long []time.Duration
	for range 9 {
		short, long = append(short, a.failed(cycleGroup, now)), append(long, a.failed(heartbeatGroup, now))
	}
	equal(t, "a cycle's pauses", fmt.Sprint(short), "[5s 10s 20s 40s 1m20s 2m40s 5m20s 10m40s 15m0s]")
	equal(t, "a heartbeat's pauses", fmt.Sprint(long[:2], long[8]), "[1m0s 2m0s] 1h0m0s")

	jobs := []job{{Kind: heartbeatJob}, {Kind: commandJob}}
	task, _ := a.next(jobs, now.Add(time.Minute))
	equal(t, "jobs while both wait", len(task), 0)
	a.hurry(cycleGroup)
	for range 2 {
		task, _ = a.next(jobs, now)
		equal(t, "after a new command", task[0].Kind, commandJob)
	}
	task, _ = a.next(jobs, now.Add(time.Hour))
	equal(t, "after an hour", task[0].Kind, heartbeatJob)
}

func TestMissedHeartbeatsBecomeOne(t *testing.T) {
	t.Parallel()
	r := idle(t, idleOptions(t.TempDir())).repos[0]
	last := time.Date(2026, 3, 1, 12, 0, 5, 0, time.UTC)
	r.config = &workspace.Config{Schedule: workspace.DefaultSchedule}
	r.keepSchedule(last)
	equal(t, "due before the records are read", r.queue.depth(), 0)

	r.state.Scheduled = &last
	equal(t, "the wait", r.keepSchedule(last.Add(time.Hour)), 11*time.Hour-5*time.Second)
	equal(t, "due early", r.queue.depth(), 0)
	r.keepSchedule(last.AddDate(0, 0, 9))
	due := r.queue.list()[0]
	r.keepSchedule(last.AddDate(0, 0, 10))
	equal(t, "the job", due.Kind, heartbeatJob)
	must(t, r.queue.finish(due))
	equal(t, "a second heartbeat", r.queue.has(due), false)
}

func TestPullRequestsWaitForTheFirstHeartbeat(t *testing.T) {
	t.Parallel()
	now := time.Now()
	for name, test := range map[string]struct {
		state state
		want  int
	}{
		"the records are unread":     {state{}, 1},
		"nothing has run":            {state{Scheduled: &time.Time{}}, 1},
		"another machine has tested": {state{Scheduled: &now}, 2},
		"the heartbeat was stopped":  {state{Last: outcome{Time: now}}, 2},
	} {
		equal(t, name, len(startable([]job{{Kind: pullJob, Issue: 3}, {Kind: heartbeatJob}}, test.state)), test.want)
	}
}
