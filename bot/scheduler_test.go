package bot

import (
	"fmt"
	"testing"
	"time"

	"qabot/internal/workspace"
)

// start starts all that may start, and names the groups.
func start(a *scheduler, jobs []job, now time.Time) (groups []group) {
	for wait := time.Duration(0); wait == 0; {
		wait = a.startNext(jobs, now, func(task []job) bool { groups = append(groups, task[0].group()); return true })
	}
	return groups
}

func TestOnlyTheDefaultBranchsOwnWorkWaitsForAHeartbeat(t *testing.T) {
	t.Parallel()
	a, now := newScheduler(time.Minute, 2), time.Now()
	jobs := []job{
		{Kind: heartbeatJob}, {Kind: pushJob}, {Kind: pullJob, Issue: 3}, {Kind: pullJob, Issue: 4}, {Kind: pullJob, Issue: 5},
		{Kind: commandJob, Issue: 1, Comment: comment{ID: 1}}, {Kind: commandJob, Issue: 1, Comment: comment{ID: 2}}, {Kind: questionJob},
	}
	equal(t, "at once", fmt.Sprint(start(a, jobs, now)), "[heartbeat pull-3 pull-4 command-1 question]")
	a.ended(heartbeatGroup)
	a.ended("pull-3")
	equal(t, "next", fmt.Sprint(start(a, []job{jobs[1], jobs[4]}, now)), "[cycle pull-5]")
	a.ended(cycleGroup)
	equal(t, "a mirror's wait", a.startNext([]job{{Kind: mirrorJob, Received: now}}, now, nil), 10*time.Second)
}

func TestAFailedGroupWaitsLongerEachTime(t *testing.T) {
	t.Parallel()
	a, now := newScheduler(time.Minute, 2), time.Now()
	var short, long []time.Duration
	for range 9 {
		short, long = append(short, a.failed(cycleGroup, now)), append(long, a.failed(heartbeatGroup, now))
	}
	equal(t, "a cycle's pauses", fmt.Sprint(short), "[5s 10s 20s 40s 1m20s 2m40s 5m20s 10m40s 15m0s]")
	equal(t, "a heartbeat's pauses", fmt.Sprint(long[:2], long[8]), "[1m0s 2m0s] 1h0m0s")

	jobs := []job{{Kind: heartbeatJob}, {Kind: commandJob}}
	equal(t, "while both wait", len(start(a, jobs, now.Add(time.Minute))), 0)
	a.hurry(cycleGroup)
	equal(t, "after a new command", fmt.Sprint(start(a, jobs, now)), "[cycle]")
	a.ended(cycleGroup)
	equal(t, "after an hour", fmt.Sprint(start(a, jobs, now.Add(time.Hour))), "[heartbeat]")
}

func TestMissedHeartbeatsBecomeOne(t *testing.T) {
	t.Parallel()
	r := idle(t, idleOptions(t.TempDir())).repos[0]
	last := time.Date(2026, 3, 1, 12, 0, 5, 0, time.UTC)
	r.config.Store(&workspace.Config{Schedule: workspace.DefaultSchedule})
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
		equal(t, name, len(startable([]job{{Kind: pullJob, Issue: 3}, {Kind: heartbeatJob}}, test.state, nil)), test.want)
	}
	space := &workspace.Workspace{Registry: &workspace.Registry{}, Config: workspace.Config{Budget: time.Minute}}
	equal(t, "when the base may run", len(startable([]job{{Kind: pullJob, Issue: 3}}, state{}, space)), 1)
}
