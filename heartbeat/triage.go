package heartbeat

import (
	"context"
	"regexp"
	"slices"
	"strconv"

	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/source"
)

// triage folds the results into the memory, which sorts the failures into faults.
func (c *cycle) triage(ctx context.Context) error {
	if c.publishing {
		me := c.gitea.me
		c.book.edit(func(m *history.Memory) {
			if m.Publisher.ID == 0 || m.Publisher.ID == me.ID {
				m.Publisher = me
			}
		})
	}
	if !c.runs {
		c.bisect(ctx)
		return nil
	}
	run := history.Run{
		ID: c.id, Time: c.began, Commit: c.checkout.Head, CommitTime: c.checkout.Time.UTC(),
		Mentions: c.mentions(ctx), Dirty: c.dirty(), Named: c.named,
	}
	news := history.News{
		Inventory: c.space.Cases, Results: c.results, Threads: c.book.snapshot.Threads, RunnerOf: c.runnerOf,
		Untold: c.book.shared && c.book.interrupted(),
	}
	c.book.edit(func(m *history.Memory) {
		m.Apply(run, news)
		c.run = m.LastRun()
	})
	c.bisect(ctx)
	c.guess(ctx)
	c.reflect()
	return nil
}

var issueReference = regexp.MustCompile(`#(\d{1,9})\b`)

// mentions lists the issues that the commit's message refers to. Only a closed issue's fate depends on them.
func (c *cycle) mentions(ctx context.Context) []qa.IssueNumber {
	closed := func(f *history.Fault) bool { return f.Active() && c.book.snapshot.Threads[f.Issue].Closed }
	if !c.publishing || !slices.ContainsFunc(c.book.memory.Faults, closed) {
		return nil
	}
	var info source.Info
	repo, err := c.commits()
	if err == nil {
		info, err = repo.Info(ctx, c.checkout.Head)
	}
	if err != nil {
		c.notef("The commit's message cannot be read: %v", err)
	}
	const most = 20
	var numbers []qa.IssueNumber
	for _, match := range issueReference.FindAllStringSubmatch(info.Message, most) {
		number, _ := strconv.Atoi(match[1])
		numbers = append(numbers, qa.IssueNumber(number))
	}
	return numbers
}

// newFaults lists the faults that began, or came back, in this run.
func (c *cycle) newFaults() []*history.Fault {
	return slices.DeleteFunc(slices.Clone(c.book.memory.Faults), func(f *history.Fault) bool {
		return f.Since.Run != c.id || !f.Active()
	})
}

// editFault changes a fault, if the memory that it is applied to still has this episode of it.
func (c *cycle) editFault(fault *history.Fault, change func(*history.Fault)) {
	key, since := fault.Key, fault.Since.Run
	c.book.edit(func(m *history.Memory) {
		if fault := m.Fault(key); fault != nil && fault.Since.Run == since {
			change(fault)
		}
	})
}

// verdictOf is a result's verdict in the light of the past, which can show a pass to be flaky.
func (c *cycle) verdictOf(result qa.Result) qa.Verdict {
	if c.run.Seq == 0 {
		return result.Verdict
	}
	return c.book.memory.Cases[result.Case].Verdict()
}

func (c *cycle) verdicts() map[qa.Verdict]int {
	counts := map[qa.Verdict]int{}
	for _, result := range c.results {
		counts[c.verdictOf(result)]++
	}
	return counts
}
