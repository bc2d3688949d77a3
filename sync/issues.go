package issuesync

import (
	"context"
	"slices"
	"time"

	"qabot/internal/forge"
	"qabot/internal/qa"
	"qabot/templates"
)

const (
	// overlap covers a write that took its time stamp before a list was read, and committed after.
	overlap = 2 * time.Second
	// clockSlack is how far a clock may seem to run backwards, through a slow reply, before it counts as set back.
	clockSlack = time.Minute
	// maxGap is how many deleted numbers in a row a search for unlisted issues steps over.
	maxGap = 10
	// maxSearch keeps that search from reading a large repository one number at a time.
	maxSearch = 200
)

// readIssues fills p.issues with at least every issue that changed, and forgets the deleted ones that it meets.
func (p *pass) readIssues(ctx context.Context) error {
	since := p.issuesSince()
	list, err := p.repo.Issues(ctx, since)
	if err != nil {
		return err
	}
	if !p.full && list.AsOf.Before(p.next.Cursors.Issues.Add(-clockSlack)) {
		p.full = true // Gitea's clock was set back, so changes may lie before the cursors
		return p.readIssues(ctx)
	}
	for _, issue := range list.Items {
		p.issues[issue.Number] = issue
	}
	if p.next.FirstSync.IsZero() {
		p.next.FirstSync = list.AsOf.Add(-overlap)
	}
	doubt, err := p.confirmOmitted(ctx, since)
	if err == nil && (doubt || len(list.Items) == 0) {
		doubt, err = p.accountForOpen(ctx, doubt)
	}
	if err != nil {
		return err
	}
	if doubt {
		p.next.Cursors.FullPass = time.Time{} // what the list hid is unknown, so the next sync reads everything
		return nil
	}
	p.next.Cursors.Issues = list.AsOf.Add(-overlap)
	if p.full {
		p.next.Cursors.FullPass = p.options.Now.UTC().Truncate(time.Second)
	}
	return nil
}

// issuesSince reaches back to the latest change that is known already. So an
// honest list is never empty, and an empty one shows itself for what it is.
func (p *pass) issuesSince() time.Time {
	var latest time.Time
	if p.full || len(p.next.Threads) < forge.PageSize {
		return latest // one page holds them all, and shows deletions for free
	}
	for _, version := range p.next.Versions {
		if version.UpdatedAt.After(latest) {
			latest = version.UpdatedAt
		}
	}
	if latest.After(p.next.Cursors.Issues) {
		return p.next.Cursors.Issues
	}
	return latest
}

// confirmOmitted asks by number for the issues that the list should have held, and reports whether one exists.
func (p *pass) confirmOmitted(ctx context.Context, since time.Time) (doubt bool, err error) {
	known := slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.options.Known, p.options.Failing))))
	expected := slices.DeleteFunc(slices.Clone(known), func(number qa.IssueNumber) bool {
		_, mirrored := p.next.Threads[number]
		return mirrored || (!p.full && slices.Contains(p.next.Cursors.Absent, number))
	})
	for _, number := range p.next.numbers() {
		if !p.next.Versions[number].UpdatedAt.Before(since) {
			expected = append(expected, number)
		}
	}
	for _, number := range expected {
		if doubt && !p.tracked(number) {
			continue
		}
		found, err := p.confirm(ctx, number)
		if err != nil {
			return false, err
		}
		doubt = doubt || found
	}
	p.next.Cursors.Absent = slices.DeleteFunc(known, func(number qa.IssueNumber) bool {
		_, mirrored := p.next.Threads[number]
		issue, read := p.issues[number]
		return mirrored || (read && !issue.Pull)
	})
	return doubt, nil
}

func (p *pass) tracked(number qa.IssueNumber) bool {
	_, active := slices.BinarySearch(p.next.Active, number)
	return active || slices.Contains(p.options.Known, number) || slices.Contains(p.options.Failing, number)
}

// confirm reads a number that this pass has not met, and reports whether it is an issue.
func (p *pass) confirm(ctx context.Context, number qa.IssueNumber) (bool, error) {
	if _, read := p.issues[number]; read || p.missing[number] {
		return false, nil
	}
	issue, err := p.repo.Issue(ctx, number)
	switch {
	case forge.IsNotFound(err):
		p.forget(number)
		return false, nil
	case err != nil:
		return false, err
	}
	p.issues[number] = issue
	return !issue.Pull, nil
}

// accountForOpen does without the list: it reads the tracked issues by number,
// then higher numbers, until it has as many open issues as Gitea counts.
func (p *pass) accountForOpen(ctx context.Context, doubt bool) (bool, error) {
	highest := qa.IssueNumber(0)
	for _, number := range p.next.numbers() {
		highest = number
		if !p.tracked(number) {
			continue
		}
		if _, err := p.confirm(ctx, number); err != nil {
			return false, err
		}
	}
	info, err := p.repo.Info(ctx)
	if err != nil {
		return false, err
	}
	for number, gap := highest+1, 0; p.openIssues() < info.OpenIssues; number++ {
		if gap == maxGap || number > highest+maxSearch {
			return false, templates.Finding("hidden_issues", templates.Values{"Repo": p.repo.Name(), "Counted": info.OpenIssues, "Shown": p.openIssues()})
		}
		doubt = true
		if _, err := p.confirm(ctx, number); err != nil {
			return false, err
		}
		if gap++; !p.missing[number] {
			gap = 0
		}
	}
	return doubt, nil
}

// openIssues counts by what this pass has read, and else by the snapshot.
func (p *pass) openIssues() int {
	open := 0
	for _, issue := range p.issues {
		if !issue.Closed && !issue.Pull {
			open++
		}
	}
	for number, thread := range p.next.Threads {
		if _, read := p.issues[number]; !read && !thread.Closed {
			open++
		}
	}
	return open
}
