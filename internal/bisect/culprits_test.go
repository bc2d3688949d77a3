package bisect

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"qabot/internal/filing"
	"qabot/internal/history"
	"qabot/internal/qa"
)

func TestWhatPeopleAreTold(t *testing.T) {
	t.Parallel()
	fixed, all := []filing.Kind{filing.Fixed}, rand.New(rand.NewPCG(1, 1)).Perm(suiteSize)
	with := func(r *repository, change func(*repository)) *repository {
		change(r)
		return r
	}
	for name, c := range map[string]struct {
		repo  *repository
		beats []int
		want  []issue
	}{
		"three commits between two heartbeats": {
			line(30, bug{from: 5, tests: []int{0, 7}}, bug{from: 12, tests: []int{1}}, bug{from: 25, tests: []int{2, 3}}), []int{0, 30},
			[]issue{{opened: 30, suspects: []int{5}, tests: 2}, {opened: 30, suspects: []int{12}, tests: 1}, {opened: 30, suspects: []int{25}, tests: 2}},
		},
		"one commit breaks every test": {line(30, bug{from: 9, tests: all}), []int{0, 30}, []issue{{opened: 30, suspects: []int{9}, tests: suiteSize}}},
		"each closes with its own tests": {
			line(30, bug{from: 2, until: 14, tests: []int{0}}, bug{from: 4, tests: []int{1}}), []int{0, 10, 20},
			[]issue{{opened: 10, closed: 20, mend: 14, suspects: []int{2}, tests: 1, comments: fixed}, {opened: 10, suspects: []int{4}, tests: 1}},
		},
		"a compile break closes while a test in its package fails": {
			line(30, bug{from: 2, until: 14, tests: []int{0}, unbuilt: true}, bug{from: 17, tests: []int{1}}), []int{0, 10, 20},
			[]issue{{opened: 10, closed: 20, mend: 14, suspects: []int{2}, tests: 1, comments: fixed}, {opened: 20, suspects: []int{17}, tests: 1}},
		},
		"a compile break hides the culprit": {
			line(30, bug{from: 7, until: 10, tests: []int{0}, unbuilt: true}, bug{from: 8, tests: []int{1}}), []int{0, 30},
			[]issue{{opened: 30, suspects: []int{7, 8, 9, 10}, tests: 1}},
		},
		"a long compile break is passed by": {
			line(200, bug{from: 60, until: 141, tests: []int{0}, unbuilt: true}, bug{from: 58, tests: []int{1}}), []int{0, 200},
			[]issue{{opened: 200, suspects: []int{58}, tests: 1}},
		},
		"it broke behind the last heartbeat's compile break": {
			line(30, bug{from: 7, until: 12, tests: []int{0}, unbuilt: true}, bug{from: 3, tests: []int{1}}), []int{0, 10, 20},
			[]issue{{opened: 10, closed: 20, mend: 12, suspects: []int{7}, tests: 1, comments: fixed}, {opened: 20, suspects: []int{3}, tests: 1}},
		},
		"fixed and broken in another way between two heartbeats": {
			line(30, bug{from: 2, until: 13, tests: []int{0}}, bug{from: 17, tests: []int{0}}), []int{0, 10, 20},
			[]issue{{opened: 10, closed: 20, mend: 13, suspects: []int{2}, tests: 1, comments: fixed}, {opened: 20, suspects: []int{17}, tests: 1}},
		},
		"fixed, and broken in the same way later": {
			line(30, bug{from: 2, until: 13, tests: []int{0}, message: "boom"}, bug{from: 23, tests: []int{0}, message: "boom"}), []int{0, 10, 20, 29, 30},
			[]issue{{opened: 10, closed: 20, mend: 13, suspects: []int{2}, tests: 1, comments: fixed}, {opened: 29, suspects: []int{23}, tests: 1}},
		},
		"one of its tests is fixed, and broken anew": {
			line(30, bug{from: 2, until: 13, tests: []int{0}, message: "boom"}, bug{from: 2, tests: []int{1}}, bug{from: 23, tests: []int{0}, message: "boom"}), []int{0, 10, 20, 29, 30},
			[]issue{{opened: 10, suspects: []int{2}, tests: 2}, {opened: 29, suspects: []int{23}, tests: 1}},
		},
		"renamed before it is seen, and the rename is not blamed": {
			with(line(30, bug{from: 5, tests: []int{0}}), func(r *repository) { r.renames, r.isolates = map[int]int{0: 20}, true }), []int{0, 30},
			[]issue{{opened: 30, suspects: []int{5}, tests: 1}},
		},
		"renamed and then fixed between two heartbeats": {
			with(line(30, bug{from: 5, until: 25, tests: []int{0}}), func(r *repository) { r.renames = map[int]int{0: 20} }), []int{0, 10, 30},
			[]issue{{opened: 10, closed: 30, mend: 25, suspects: []int{5}, tests: 1, comments: fixed}},
		},
		"renamed by its fix": {
			with(line(30, bug{from: 5, until: 25, tests: []int{0}}), func(r *repository) { r.renames = map[int]int{0: 25} }), []int{0, 10, 30},
			[]issue{{opened: 10, closed: 30, mend: 25, suspects: []int{5}, tests: 1, comments: fixed}},
		},
		"deleted by the commit that fixes the code and renames another test": {
			with(line(30, bug{from: 5, until: 11, tests: []int{0}}), func(r *repository) { r.removals, r.renames = map[int]int{0: 11}, map[int]int{1: 11} }), []int{0, 10, 11},
			[]issue{{opened: 10, suspects: []int{5}, tests: 1, comments: []filing.Kind{filing.Dropped}}},
		},
		"one error hid that another fault broke the test too": {
			line(60, bug{from: 5, until: 40, tests: []int{7}}, bug{from: 9, tests: []int{0, 7}}), []int{0, 60},
			[]issue{{opened: 60, suspects: []int{9}, tests: 2}},
		},
		"another fault's culprit is in its range by chance": {
			line(30, bug{from: 7, until: 10, tests: []int{0}, unbuilt: true}, bug{from: 8, tests: []int{1}}, bug{from: 9, tests: []int{20}}), []int{0, 30},
			[]issue{{opened: 30, suspects: []int{7, 8, 9, 10}, tests: 1}, {opened: 30, suspects: []int{9}, tests: 1}},
		},
		"deleted while it fails": {
			with(line(30, bug{from: 5, until: 25, tests: []int{0}}), func(r *repository) { r.removals = map[int]int{0: 20} }), []int{0, 10, 30},
			[]issue{{opened: 10, suspects: []int{5}, tests: 1, comments: []filing.Kind{filing.Dropped}}},
		},
	} {
		w := newWorld(t, c.repo)
		if w.beat(c.beats...); !reflect.DeepEqual(w.issues, c.want) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, w.issues, c.want)
		}
	}
}

func TestTestsThatBrokeTogetherShareTheirRuns(t *testing.T) {
	t.Parallel()
	r := line(200, bug{from: 77, tests: []int{0, 1, 2, 3, 4, 5, 6, 7}}, bug{from: 150, tests: []int{20}})
	w := newWorld(t, r)
	if w.beat(0, 200); len(w.issues) != 2 || r.runs > 30 {
		t.Errorf("%d runs gave %+v", r.runs, w.issues)
	}
	if got := w.memory.Faults[1].Lead().Excerpt; got != "the output" {
		t.Errorf("the test that was split off has the output %q", got)
	}
}

func TestASearchGoesOnAtTheNextHeartbeat(t *testing.T) {
	t.Parallel()
	bugs := []bug{{from: 77, tests: []int{0}}, {from: 150, tests: []int{1}}}
	whole, r := line(200, bugs...), line(200, bugs...)
	newWorld(t, whole).beat(0, 200)
	w := newWorld(t, r)
	r.limit = 5
	w.beat(0, 200)
	if told := w.issues; len(told) != 1 || !slices.Contains(told[0].suspects, 77) || w.memory.Faults[0].Culprit.FirstBad() != "" {
		t.Fatalf("after 5 runs the issues are %+v, want one with a range", told)
	}
	for r.limit < 60 {
		r.limit += 4
		w.beat(200)
	}
	if told := w.issues; len(told) != 2 || !slices.Equal(told[0].suspects, []int{77}) || !slices.Equal(told[1].suspects, []int{150}) || len(told[0].comments) != 1 {
		t.Errorf("in the end the issues are %+v", told)
	}
	if r.runs > whole.runs+2 || len(w.memory.Faults[0].Searches) > 0 {
		t.Errorf("it took %d runs, and %d in one go", r.runs, whole.runs)
	}
}

func TestAFaultThatComesAndGoesIsTracedPastItsLastPass(t *testing.T) {
	t.Parallel()
	random, forced := rand.New(rand.NewPCG(1, 2)), []bool{false, false, true, true}
	shows := func() bool {
		if len(forced) == 0 {
			return random.IntN(4) > 0
		}
		defer func() { forced = forced[1:] }()
		return forced[0]
	}
	w := newWorld(t, line(60, bug{from: 20, tests: []int{0, 1}, shows: shows}))
	w.beat(0, 40, 60) // it hides at 40
	if fault := w.memory.Faults[0]; len(w.issues) != 1 || fault.Culprit.FirstBad() != id(20) || !fault.Flaky() || fault.Lead().Flake.Runs < 5 {
		t.Errorf("the issues are %+v, and the culprit %+v", w.issues, fault.Culprit)
	}
}

// Each letter is a commit, from the base: it Passes, Fails, or is Skipped.
func TestAnswers(t *testing.T) {
	t.Parallel()
	for letters, want := range map[string]step{
		"PPSSFF":  {suspects: []qa.Commit{"2", "3", "4"}},
		"PPSSPFF": {suspects: []qa.Commit{"5"}},
		"SPPF":    {suspects: []qa.Commit{"3"}},
		"PF":      {suspects: []qa.Commit{"1"}},
		"FFFF":    {why: history.OutsideGit},
		"PPPP":    {why: history.Unreproduced},
		"PPPS":    {why: history.Unreproduced},
		"SSF":     {why: history.NoGoodCommit},
	} {
		got, runs := conclude(ask(line(len(letters)-1).graph(), false, nil), func(commit, _ int) qa.Verdict {
			return map[byte]qa.Verdict{'P': qa.Pass, 'F': qa.Fail, 'S': qa.Skipped}[letters[commit]]
		})
		if !slices.Equal(got.suspects, want.suspects) || got.why != want.why || runs > 20 {
			t.Errorf("%s: %+v after %d runs, want %+v", letters, got, runs, want)
		}
	}
}

func TestAFlakeThatTurnsSteadyIsTraced(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 3))
	var s score
	for range 30 {
		planted := 1 + random.IntN(50)
		answer, runs := conclude(ask(line(50).graph(), false, nil), func(commit, _ int) qa.Verdict { return failsIf(commit >= planted || random.IntN(5) == 0) })
		s.add(answer, runs, planted)
	}
	if s.right < 28 || s.named > s.right+1 {
		t.Errorf("of 30, %d were named and %d right", s.named, s.right)
	}
}

func TestAcrossMergesTheCulpritIsNeverLost(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 100 {
		size := 2 + random.IntN(40)
		r, planted, broken := line(0), 1+random.IntN(size), map[int]bool{}
		for n := 1; n <= size; n++ {
			r.parents = append(r.parents, []int{random.IntN(n), max(0, n-1-random.IntN(3))})
			broken[n] = round%2 == 1 && random.IntN(4) == 0
		}
		r.parents = append(r.parents, random.Perm(size+1))
		got, _ := conclude(ask(r.graph(), false, nil), func(commit, _ int) qa.Verdict {
			if broken[commit] {
				return qa.Skipped
			}
			return failsIf(r.has(commit, planted))
		})
		if !slices.Contains(got.suspects, id(planted)) || (round%2 == 0 && len(got.suspects) != 1) {
			t.Fatalf("round %d: planted at %d, got %+v", round, planted, got)
		}
	}
}

func TestATestThatBrokeAgainBetweenTwoHeartbeatsNamesTheLaterCommit(t *testing.T) {
	t.Parallel()
	for from := 1; from < 28; from += 2 {
		for _, again := range []int{from + 2, 30} {
			for _, limit := range []int{0, 1} {
				repo := line(30, bug{from: from, until: again - 1, tests: []int{0}, message: "boom"}, bug{from: again, tests: []int{0}, message: "boom"})
				w := newWorld(t, repo)
				w.beat(0)
				for range 1 + 40*limit { // with a limit, each heartbeat makes only so many runs
					repo.runs, repo.limit = 0, limit
					w.beat(30)
				}
				if len(w.issues) != 1 || !slices.Equal(w.issues[0].suspects, []int{again}) {
					t.Errorf("broken at %d and %d, with a limit of %d: %+v", from, again, limit, w.issues)
				}
			}
		}
	}
}

func TestARevertThatWasMergedLaterCountsFromItsMerge(t *testing.T) {
	t.Parallel()
	for from := 1; from <= 10; from++ {
		for _, isolates := range []bool{false, true} {
			repo := line(30, bug{from: from, until: 11, tests: []int{0}, message: "boom"}, bug{from: 27, tests: []int{0}, message: "boom"})
			repo.isolates, repo.parents[12], repo.parents[24] = isolates, []int{10}, []int{23, 11}
			w := newWorld(t, repo)
			if w.beat(0, 30); len(w.issues) != 1 || !slices.Equal(w.issues[0].suspects, []int{27}) {
				t.Errorf("first broken at %d: %+v", from, w.issues)
			}
		}
	}
}
