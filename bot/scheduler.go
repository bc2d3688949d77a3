package bot

import (
	"slices"
	"sync"
	"time"
)

// Waits, as parts or multiples of the time between polls, which is a minute.
const (
	// mirrorsAPoll bounds how often issue events alone make a commit in the records.
	mirrorsAPoll = 6
	// A short task is tried again after 5 seconds at first, and 15 minutes at most.
	retriesAPoll, longestRetry = 12, 15
	// A whole heartbeat may be hours of work, so it waits from a minute up to an hour.
	longestHeartbeatRetry = 60
)

// scheduler decides which jobs start next. It is safe for concurrent use.
type scheduler struct {
	poll time.Duration
	// sideBySide is how many tasks of one kind may run at once.
	sideBySide int

	mu       sync.Mutex
	running  map[group]kind
	setbacks map[group]setback
}

// setback is a group whose last try failed.
type setback struct {
	pause time.Duration
	until time.Time
}

func newScheduler(poll time.Duration, sideBySide int) *scheduler {
	return &scheduler{poll: poll, sideBySide: sideBySide, running: map[group]kind{}, setbacks: map[group]setback{}}
}

// startNext takes the jobs, oldest first, and calls start with the groups that may begin now, until it accepts
// one. That group runs until ended is called. The result is how long to wait before asking again.
func (a *scheduler) startNext(jobs []job, now time.Time, start func([]job) bool) (wait time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	wait = a.poll
	tried := map[group]bool{}
	for _, j := range jobs {
		g := j.group()
		if tried[g] || !a.hasRoom(j) {
			continue
		}
		left := a.setbacks[g].until.Sub(now)
		if j.Kind == mirrorJob && !j.Received.After(now) {
			left = max(left, j.Received.Add(a.poll/mirrorsAPoll).Sub(now))
		}
		if left > 0 {
			wait = min(wait, left)
		} else if tried[g] = true; start(slices.DeleteFunc(slices.Clone(jobs), func(other job) bool { return other.group() != g })) {
			a.running[g] = j.Kind
			return 0
		}
	}
	return wait
}

// hasRoom reports whether a job may start beside those that run.
func (a *scheduler) hasRoom(j job) bool {
	own, alike := j.group(), 0
	for g, k := range a.running {
		if g == own || (g.ofDefaultBranch() && own.ofDefaultBranch()) {
			return false
		}
		if k == j.Kind && !g.ofDefaultBranch() {
			alike++
		}
	}
	return alike < a.sideBySide
}

// ended lets a group start again.
func (a *scheduler) ended(g group) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.running, g)
}

// failed makes a group wait twice as long as it last did.
func (a *scheduler) failed(g group, now time.Time) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	shortest, longest := a.poll/retriesAPoll, a.poll*longestRetry
	if g == heartbeatGroup {
		shortest, longest = a.poll, a.poll*longestHeartbeatRetry
	}
	pause := min(max(2*a.setbacks[g].pause, shortest), longest)
	a.setbacks[g] = setback{pause, now.Add(pause)}
	return pause
}

func (a *scheduler) succeeded(g group) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.setbacks, g)
}

// hurry ends the wait of some groups, or of all, after news that may have fixed what failed.
func (a *scheduler) hurry(groups ...group) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for g, s := range a.setbacks {
		if len(groups) == 0 || slices.Contains(groups, g) {
			a.setbacks[g] = setback{pause: s.pause}
		}
	}
}

func (a *scheduler) troubled() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.setbacks) > 0
}
