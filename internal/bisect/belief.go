package bisect

import (
	"cmp"
	"math"
	"slices"

	"qabot/internal/history"
	"qabot/internal/qa"
)

// The priors. Each node stands for "the fault came here": the commits that
// contain it fail at one unknown rate, and the others at another.
const (
	// noCulprit is the chance that no commit of the range is to blame.
	noCulprit = 0.2
	// alwaysAfter is the chance that a fault which failed every retry fails every run.
	alwaysAfter = 0.5
	// neverBefore is the chance that the commits before the culprit never fail in this way.
	neverBefore = 0.9
	// rareBefore shapes the other rates before the culprit, as Beta(1, rareBefore): they are mostly low.
	rareBefore = 4
)

// tally counts the trials of a commit, or of several.
type tally struct{ fails, passes int }

func (t tally) runs() int { return t.fails + t.passes }

func (t tally) plus(other tally) tally { return tally{t.fails + other.fails, t.passes + other.passes} }

// evidence is the trials, summed by commit.
type evidence struct {
	tallies map[qa.Commit]tally
	// skipped counts each commit's latest trials in a row that told nothing.
	skipped map[qa.Commit]int
	total   tally
	skips   int
}

func sum(trials []history.Trial) evidence {
	e := evidence{tallies: map[qa.Commit]tally{}, skipped: map[qa.Commit]int{}}
	for _, trial := range trials {
		t := e.tallies[trial.Commit]
		switch trial.Verdict {
		case qa.Fail:
			t.fails, e.total.fails = t.fails+1, e.total.fails+1
		case qa.Pass:
			t.passes, e.total.passes = t.passes+1, e.total.passes+1
		default:
			e.skipped[trial.Commit]++
			e.skips++
			continue
		}
		e.tallies[trial.Commit], e.skipped[trial.Commit] = t, 0
	}
	return e
}

// untestable reports whether a commit is not worth another run. One that has told something before gets three chances.
func (e evidence) untestable(commit qa.Commit) bool {
	return e.skipped[commit] >= 3 || (e.skipped[commit] > 0 && e.tallies[commit].runs() == 0)
}

// belief is what the evidence says of each node.
type belief struct {
	with   []tally   // of the commits that contain it
	chance []float64 // that the fault came with it
	// after and before are the chances that a run fails with it and without it, if so.
	after, before []float64
}

// weigh applies Bayes' rule. The rates are integrated out, so nothing needs to be known of them.
func weigh(g *graph, e evidence, prior []float64, flaky bool) belief {
	n := len(g.commits)
	with := g.talliesWith(e.tallies)
	// What the heartbeat saw counts towards the rate. A flake may yet be steady in a fresh checkout.
	always, seen := alwaysAfter, tally{fails: 3}
	if flaky {
		always, seen = 0.05, tally{fails: 2, passes: 1}
	}
	b := belief{with: with, chance: make([]float64, n), after: make([]float64, n), before: make([]float64, n)}
	var likelihood, after, before, total float64
	for node, t := range with {
		if node == 0 || t != with[node-1] { // neighbours mostly have the same evidence
			var other float64
			likelihood, after = fitAfter(t, seen, always)
			other, before = fitBefore(tally{e.total.fails - t.fails, e.total.passes - t.passes})
			likelihood *= other
		}
		b.chance[node], b.after[node], b.before[node] = prior[node]*likelihood, after, before
		total += b.chance[node]
	}
	for node := range b.chance {
		b.chance[node] /= total
	}
	return b
}

// fitAfter is how likely a tally is for commits that have the fault, and the chance that their next run fails.
func fitAfter(t, seen tally, always float64) (likelihood, next float64) {
	all := t.plus(seen)
	sometimes := (1 - always) * beta(all.fails+1, all.passes+1) / beta(seen.fails+1, seen.passes+1)
	if t.passes > 0 {
		always = 0
	}
	likelihood = always + sometimes
	return likelihood, (always + sometimes*float64(all.fails+1)/float64(all.runs()+2)) / likelihood
}

// fitBefore is the same for commits that lack it.
func fitBefore(t tally) (likelihood, next float64) {
	sometimes := (1 - neverBefore) * beta(t.fails+1, t.passes+rareBefore) / beta(1, rareBefore)
	if likelihood = sometimes; t.fails == 0 {
		likelihood += neverBefore
	}
	return likelihood, sometimes * float64(t.fails+1) / float64(t.runs()+1+rareBefore) / likelihood
}

func beta(a, b int) float64 {
	logGamma := func(n int) float64 {
		value, _ := math.Lgamma(float64(n))
		return value
	}
	return math.Exp(logGamma(a) + logGamma(b) - logGamma(a+b))
}

// gains is how much a run of each node is expected to tell about the culprit: their mutual information.
func (b belief) gains(g *graph) []float64 {
	var fails, noise float64 // for a commit that contains no node at all
	moreFails, moreNoise := make([]float64, len(b.chance)), make([]float64, len(b.chance))
	var noiseAfter, noiseBefore float64
	for node, chance := range b.chance {
		if node == 0 || b.with[node] != b.with[node-1] {
			noiseAfter, noiseBefore = entropy(b.after[node]), entropy(b.before[node])
		}
		fails, noise = fails+chance*b.before[node], noise+chance*noiseBefore
		moreFails[node], moreNoise[node] = chance*(b.after[node]-b.before[node]), chance*(noiseAfter-noiseBefore)
	}
	moreFails, moreNoise = g.sums(moreFails), g.sums(moreNoise)
	gains := make([]float64, len(b.chance))
	for node := range gains {
		gains[node] = entropy(fails+moreFails[node]) - (noise + moreNoise[node])
	}
	return gains
}

func entropy(p float64) float64 {
	if p <= 0 || p >= 1 {
		return 0
	}
	return -p*math.Log(p) - (1-p)*math.Log(1-p)
}

// likeliest is the fewest nodes that together hold this much of the belief, parents first.
func (b belief) likeliest(share float64) []int {
	var nodes []int
	negligible := (1 - share) / float64(len(b.chance))
	for node, chance := range b.chance {
		if chance >= negligible {
			nodes = append(nodes, node)
		}
	}
	slices.SortStableFunc(nodes, func(x, y int) int { return cmp.Compare(b.chance[y], b.chance[x]) })
	n := 0
	for held := 0.0; held < share && n < len(nodes); n++ {
		held += b.chance[nodes[n]]
	}
	// Nodes that the evidence cannot tell apart stay together.
	for n < len(nodes) && b.chance[nodes[n]] == b.chance[nodes[n-1]] {
		n++
	}
	return slices.Sorted(slices.Values(nodes[:n]))
}
