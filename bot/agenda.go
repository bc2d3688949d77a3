package bot

import (
	"slices"
	"sync"
	"time"
)

// group names jobs that are done together, and that fail and wait together.
type group string

const (
	// cycleGroup is commands, pushes and mirrors, which one short cycle serves.
	cycleGroup     group = "cycle"
	heartbeatGroup       = group(heartbeatJob)
)

func (j job) group() group {
	if j.Kind == heartbeatJob || j.Kind == pullJob {
		return group(j.key())
	}
	return cycleGroup
}

// Waits, as parts or multiples of the time between polls, which is a minute.
const (
	// mirrorsAPoll bounds how often issue events alone make a commit in the records.
	mirrorsAPoll = 6
	// A short task is tried again after 5 seconds at first, and 15 minutes at most.
	retriesAPoll, longestRetry = 12, 15
	// A whole heartbeat may be hours of work, so it waits from a minute up to an hour.
	longestHeartbeatRetry = 60
)

// agenda decides which jobs come next. It is safe for concurrent use.
type agenda struct {
	poll time.Duration

	mu       sync.Mutex
	last     group
	setbacks map[group]setback
}

// setback is a group whose last try failed.
type setback struct {
	pause time.Duration
	until time.Time
}

// next takes the jobs, oldest first, and returns those to do now. If there are
// none, it says how long to wait. Commands go first, but never twice in a row
// while other work waits.
func (a *agenda) next(jobs []job, now time.Time) (task []job, wait time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	wait = a.poll
	var ready []group
	for _, j := range jobs {
		left := a.setbacks[j.group()].until.Sub(now)
		if j.Kind == mirrorJob && !j.Received.After(now) {
			left = max(left, j.Received.Add(a.poll/mirrorsAPoll).Sub(now))
		}
		if left > 0 {
			wait = min(wait, left)
		} else {
			ready = append(ready, j.group())
		}
	}
	if len(ready) == 0 {
		return nil, wait
	}
	other := slices.IndexFunc(ready, func(g group) bool { return g != cycleGroup })
	if slices.Contains(ready, cycleGroup) && (other < 0 || a.last != cycleGroup) {
		a.last = cycleGroup
	} else {
		a.last = ready[other]
	}
	return slices.DeleteFunc(slices.Clone(jobs), func(j job) bool { return j.group() != a.last }), 0
}

// failed makes a group wait twice as long as it last did.
func (a *agenda) failed(g group, now time.Time) time.Duration {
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

func (a *agenda) succeeded(g group) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.setbacks, g)
}

// hurry ends the wait of some groups, or of all, after news that may have mended what failed.
func (a *agenda) hurry(groups ...group) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for g, s := range a.setbacks {
		if len(groups) == 0 || slices.Contains(groups, g) {
			a.setbacks[g] = setback{pause: s.pause}
		}
	}
}

func (a *agenda) troubled() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.setbacks) > 0
}
