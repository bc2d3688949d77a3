package bisect

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"qabot/internal/tooltest"
)

var histories = flag.Int("histories", 60, "generated histories in the calibration")

// generate makes 200 commits with merged branches, up to 5 overlapping faults, renames and compile breaks.
// It also returns the commits of the main line at which heartbeats run.
func generate(random *rand.Rand) (*repository, []int) {
	r, main := &repository{parents: [][]int{nil}}, []int{0}
	add := func(parents ...int) int {
		r.parents = append(r.parents, parents)
		return len(r.parents) - 1
	}
	for len(r.parents) <= 200 {
		parents := []int{main[len(main)-1]}
		if random.IntN(8) == 0 {
			side := main[max(0, len(main)-1-random.IntN(6))]
			for range 1 + random.IntN(4) {
				side = add(side)
			}
			parents = append(parents, side)
		}
		main = append(main, add(parents...))
	}
	// after is a commit of the main line that has the given one, at most so many further on; 0 past the end.
	after := func(commit, most int) int {
		at := slices.IndexFunc(main, func(c int) bool { return c != commit && r.has(c, commit) })
		if at < 0 || at+most >= len(main) {
			return 0
		}
		return main[at+random.IntN(most)]
	}
	tests, commits := random.Perm(suiteSize), random.Perm(120)
	for i := range 1 + random.IntN(5) {
		b := bug{from: 1 + commits[i], tests: slices.Clone(tests[4*i : 4*i+1+random.IntN(4)])}
		if i > 0 && random.IntN(4) == 0 {
			b.tests = append(b.tests, tests[4*i-3]) // which another may break too
		}
		if random.IntN(2) == 0 {
			b.message = fmt.Sprint("one error in all its tests, from bug", i)
		}
		b.until = after(b.from, 60)
		r.bugs = append(r.bugs, b)
	}
	for i := range random.IntN(3) {
		from := 1 + commits[10+i]
		r.bugs = append(r.bugs, bug{from: from, until: after(from, 4), unbuilt: true, tests: []int{random.IntN(suiteSize)}})
	}
	r.renames = map[int]int{}
	for range random.IntN(4) {
		r.renames[r.bugs[random.IntN(len(r.bugs))].tests[0]] = 1 + random.IntN(200)
	}
	beats := []int{0}
	for at := 0; at < len(main)-1; {
		at = min(at+5+random.IntN(30), len(main)-1)
		beats = append(beats, main[at])
	}
	return r, beats
}

// replay runs the heartbeats, and says what is wrong with the issues of each bug that one of them could see.
func replay(t *testing.T, r *repository, beats []int) (seen, ranges int, wrong []string) {
	w := newWorld(t, r)
	opens, closes := map[int]int{}, map[int]int{} // by bug, the heartbeat that should
	for _, commit := range beats {
		w.beat(commit)
		for i, b := range r.bugs {
			runs := b.unbuilt || !slices.ContainsFunc(b.tests, func(test int) bool { return r.unbuilt(commit, test) >= 0 })
			switch {
			case opens[i] == 0 && r.shows(commit, i):
				opens[i] = commit
			case opens[i] != 0 && closes[i] == 0 && !r.present(commit, b) && runs:
				closes[i] = commit
			}
		}
	}
	for i, b := range r.bugs {
		if opens[i] == 0 {
			continue
		}
		seen++
		at := slices.IndexFunc(w.issues, func(issue issue) bool { return slices.Contains(issue.suspects, b.from) && issue.opened == opens[i] })
		switch {
		case at < 0:
			wrong = append(wrong, fmt.Sprintf("no issue names %+v at %d", b, opens[i]))
		case w.issues[at].closed != closes[i]:
			wrong = append(wrong, fmt.Sprintf("the issue of %+v closed at %d, want %d", b, w.issues[at].closed, closes[i]))
		case w.issues[at].mend != 0 && w.issues[at].mend != b.until:
			wrong = append(wrong, fmt.Sprintf("%+v is said to be mended by %d", b, w.issues[at].mend))
		case len(w.issues[at].suspects) > 1:
			// A range is right only where a compile break hides the culprit or its parent.
			if ranges++; r.unbuilt(b.from, b.tests[0]) < 0 && r.unbuilt(r.parents[b.from][0], b.tests[0]) < 0 {
				wrong = append(wrong, fmt.Sprintf("%+v has only the range %v", b, w.issues[at].suspects))
			}
		}
	}
	if len(w.issues) != seen {
		wrong = append(wrong, fmt.Sprintf("%d issues for %d bugs", len(w.issues), seen))
	}
	if len(wrong) > 0 {
		wrong = append(wrong, fmt.Sprintf("bugs %+v, renames %v, heartbeats %v, issues %+v", r.bugs, r.renames, beats, w.issues))
	}
	return seen, ranges, wrong
}

// The manual's figures are those of `go test -v -run Calibration ./internal/bisect -searches 1000 -histories 1000`.
func TestCalibrationOnGeneratedHistories(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	right, bugs, ranges := 0, 0, 0
	for seed := range *histories {
		r, beats := generate(rand.New(rand.NewPCG(17, uint64(seed))))
		seen, ranged, wrong := replay(t, r, beats)
		if bugs, ranges = bugs+seen, ranges+ranged; len(wrong) == 0 {
			right++
		} else {
			t.Logf("history %d: %q", seed, wrong)
		}
	}
	if t.Logf("%d of %d histories are all right; they have %d faults, %d of them with a range", right, *histories, bugs, ranges); percent(right, *histories) < 98 {
		t.Error("want 98%")
	}
}
