package heartbeat

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"qabot/internal/bisect"
	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/source"
	"qabot/internal/workspace"
)

const (
	// bisectBudget is for all of a cycle's bisections together, since the issues wait for them.
	bisectBudget = 20 * time.Minute
	// maxSuspects is the most commits that "one of these" may mean, and maxCulpritFiles the most files that are kept.
	maxSuspects, maxCulpritFiles = 100, 1000
	// lookBack is how many commits /qa bisect goes back for a pass, when none is on record.
	lookBack = 1024
)

// obeyBisect asks for a bisection of the issue's failures. It takes place in triage.
func (c *cycle) obeyBisect(o *order) answer {
	var keys []qa.Signature
	for _, fault := range c.faultsOf(o.Issue) {
		if fault.Active() {
			keys = append(keys, fault.Key)
		}
	}
	if len(keys) == 0 {
		return c.say("reply.bisect_nothing", nil)
	}
	c.toBisect, c.steered = append(c.toBisect, keys...), true
	return func(context.Context) string {
		var parts []string
		for _, key := range keys {
			if fault := c.book.memory.Fault(key); fault != nil {
				parts = append(parts, c.text.Say("reply.bisect", fault))
			}
		}
		return strings.Join(parts, "\n\n")
	}
}

// bisect names the first bad commit of each fault that is due. Whatever goes wrong in it is only a note.
func (c *cycle) bisect(ctx context.Context) {
	faults := slices.DeleteFunc(slices.Clone(c.book.memory.Faults), func(f *history.Fault) bool { return !c.bisects(f) })
	if len(faults) == 0 {
		return
	}
	b, err := c.openBench(true)
	if err != nil {
		c.notef("Nothing could be bisected: %v", err)
		return
	}
	defer b.clear()
	ctx, cancel := context.WithTimeout(ctx, bisectBudget)
	defer cancel()
	slices.SortStableFunc(faults, func(x, y *history.Fault) int { return int(c.rowOf(x).Priority - c.rowOf(y).Priority) })
	for _, fault := range faults {
		c.progressf("Bisecting the failure of %s", fault.Lead().Case)
		culprit, err := b.trace(ctx, fault)
		if errors.Is(err, context.DeadlineExceeded) {
			c.notef("The time for bisections ran out at %s; /qa bisect on its issue tries again", fault.Lead().Case)
		} else if err != nil {
			c.notef("The bisection of %s stopped: %v", fault.Lead().Case, err)
		}
		c.editFault(fault, func(f *history.Fault) { f.Culprit = culprit })
	}
}

// bisects reports whether a fault is due. A person's word outweighs a storm and `retries: 0`.
func (c *cycle) bisects(fault *history.Fault) bool {
	if c.dirty() || !fault.Active() || fault.Flaky() || fault.SubjectChanged() {
		return false
	}
	binding, bound := c.space.Registry.Bind(fault.Steady().Case)
	return bound && (slices.Contains(c.toBisect, fault.Key) ||
		(fault.Since.Run == c.id && !fault.LastPass.IsZero() && fault.Doubt != history.Storm && binding.Runner.Retries > 0))
}

func (c *cycle) rowOf(fault *history.Fault) qa.Case {
	row, _ := c.space.Find(string(fault.Lead().Case))
	return row
}

// trace bisects one fault. It returns a culprit even with an error.
func (b *bench) trace(ctx context.Context, fault *history.Fault) (*history.Culprit, error) {
	if err := ctx.Err(); err != nil {
		return &history.Culprit{Why: history.Unfinished}, err
	}
	symptom := fault.Steady()
	binding, _ := b.space.Registry.Bind(symptom.Case)
	span := bisect.Range{Good: fault.LastPass.Commit, Isolable: binding.Runner.Only != "" && symptom.Test.Name != "" && !symptom.Unbuilt}
	probe := b.probe(ctx, fault)
	if span.Good == "" {
		var err error
		if span.Good, err = b.findGood(ctx, fault.Since.Commit, probe, bisect.Way{Alone: span.Isolable}); span.Good == "" {
			return &history.Culprit{Why: history.NoGoodCommit}, err
		}
	}
	log, err := b.history.Between(ctx, span.Good, fault.Since.Commit)
	if err == nil && !b.onWorker(symptom.Case) {
		span.CasesDiffer, err = b.casesDiffer(ctx, span.Good)
	}
	if err != nil || len(log) > bisect.MaxCommits {
		return &history.Culprit{Why: history.NoHistory}, err
	}
	for _, info := range log {
		span.Commits = append(span.Commits, bisect.Commit{ID: info.Commit, Parents: info.Parents})
	}
	found, err := bisect.Find(span, probe)
	// What was found is worth its description, even when time has run out.
	culprit, describeErr := b.describe(context.WithoutCancel(ctx), found, log)
	return culprit, errors.Join(err, describeErr)
}

func (b *bench) probe(ctx context.Context, fault *history.Fault) bisect.Probe {
	symptom := fault.Steady()
	return func(commit qa.Commit, way bisect.Way) (bisect.Outcome, error) {
		t := trial{id: symptom.Case}
		if way.Alone {
			t.only = symptom.Test
		}
		if !way.AsIs {
			t.overlay = b.checkout.Head
		}
		result, err := b.once(ctx, commit, t)
		if err != nil || result.Subject != fault.Since.Subject {
			return bisect.Skip, err
		}
		return bisect.Judge(result, symptom.Failure), nil
	}
}

// findGood goes back along first parents, twice as far each time, until a commit passes.
func (b *bench) findGood(ctx context.Context, commit qa.Commit, probe bisect.Probe, way bisect.Way) (qa.Commit, error) {
	info, err := b.history.Info(ctx, commit)
	for back, stop := 1, 1; err == nil && len(info.Parents) > 0 && back <= lookBack; back++ {
		if info, err = b.history.Info(ctx, info.Parents[0]); err != nil || (back < stop && len(info.Parents) > 0) {
			continue
		}
		stop *= 2
		if outcome, err := probe(info.Commit, way); err != nil {
			return "", err
		} else if outcome == bisect.Good {
			return info.Commit, nil
		}
	}
	return "", err
}

func (b *bench) casesDiffer(ctx context.Context, good qa.Commit) (bool, error) {
	changes, err := b.history.Changes(ctx, good, b.checkout.Head)
	return slices.ContainsFunc(changes, func(change source.Change) bool {
		return strings.HasPrefix(change.Path, b.inRepo(workspace.CaseDir)+"/")
	}), err
}

func (b *bench) describe(ctx context.Context, found bisect.Result, log []source.Info) (*history.Culprit, error) {
	culprit := &history.Culprit{Steps: found.Steps, Why: found.Why}
	if len(found.Suspects) > maxSuspects {
		culprit.Why = history.Unfinished
		return culprit, nil
	}
	log = slices.DeleteFunc(log, func(info source.Info) bool { return !slices.Contains(found.Suspects, info.Commit) })
	for _, info := range log {
		culprit.Suspects = append(culprit.Suspects, history.Suspect{Commit: info.Commit, Title: b.masker.String(info.Subject()), Time: info.Time})
	}
	if len(log) != 1 {
		return culprit, nil
	}
	changes, err := b.history.Changes(ctx, firstParent(log[0]), log[0].Commit)
	for _, change := range changes[:min(len(changes), maxCulpritFiles)] {
		culprit.Files = append(culprit.Files, b.masker.String(change.Path))
	}
	return culprit, err
}

func firstParent(info source.Info) qa.Commit {
	if len(info.Parents) == 0 {
		return ""
	}
	return info.Parents[0]
}
