// Package issuesync mirrors a repository's issues, and keeps the snapshot that decisions read.
//
// It touches no disk: a sync takes the last snapshot and returns the next, with
// the mirrors that changed, for the caller to keep on its machine. It only reads
// from Gitea. A stale snapshot makes duplicates, so a sync that cannot account
// for every open issue fails rather than return less.
package issuesync

import (
	"context"
	"fmt"
	"slices"
	"time"

	"qabot/internal/forge"
	"qabot/internal/qa"
	"qabot/internal/redact"
	"qabot/internal/workspace"
)

// fullPassEvery bounds how long a deletion, which no list of changes shows, goes unnoticed.
const fullPassEvery = 24 * time.Hour

// Options are what a sync must know of its caller.
type Options struct {
	Me qa.User // the bot; markers count only in what this user id posted
	// Former are the ids of the accounts that published before it, whose markers still count.
	Former []int64
	// RepoID, when set, makes a snapshot of another repository start afresh.
	RepoID int64
	Masker *redact.Masker
	Now    time.Time // default: the clock. It decides only when a full pass is due
	// Known are the issues that the caller's ledger and inventory name. One that
	// the snapshot lacks is asked for by number.
	Known []qa.IssueNumber
	// Failing are the issues whose cases still fail. They stay active though closed.
	Failing []qa.IssueNumber
	Full    bool // make a full pass, due or not
}

func (o Options) isBot(user qa.User) bool {
	return user.ID == o.Me.ID || slices.Contains(o.Former, user.ID)
}

// Update is the outcome of a sync.
type Update struct {
	Snapshot Snapshot
	// Mirrors has the files that changed, by slash-separated path; nil deletes one.
	Mirrors map[string][]byte
	// Changed is false when only cursors moved. The next sync is right from either snapshot.
	Changed bool
	// Full is set after a full pass. Keep that snapshot, or the next sync makes another.
	Full bool
}

// MirrorPath is where an issue's mirror lives in the workspace.
func MirrorPath(number qa.IssueNumber) string {
	return fmt.Sprintf("%s/%d.md", workspace.IssueDocsDir, number)
}

// pass is one sync under way.
type pass struct {
	repo    *forge.Repo
	options Options
	next    Snapshot
	mirrors map[string][]byte
	full    bool
	// issues holds what this pass has read, and missing the numbers that are no issue.
	issues  map[qa.IssueNumber]qa.Issue
	missing map[qa.IssueNumber]bool
}

func newPass(repo *forge.Repo, last Snapshot, options Options) *pass {
	if options.Now.IsZero() {
		options.Now = time.Now()
	}
	return &pass{
		repo: repo, options: options, next: last.clone(), mirrors: map[string][]byte{},
		issues: map[qa.IssueNumber]qa.Issue{}, missing: map[qa.IssueNumber]bool{},
	}
}

// Sync brings last up to date. When nothing has changed, that takes two requests.
func Sync(ctx context.Context, repo *forge.Repo, last Snapshot, options Options) (Update, error) {
	p := newPass(repo, last, options)
	p.begin()
	p.options.Known, p.next.unseen = union(options.Known, p.next.unseen), nil
	if err := p.readIssues(ctx); err != nil {
		return Update{}, err
	}
	if err := p.readComments(ctx, last.FirstSync.IsZero() || p.startedAfresh(last)); err != nil {
		return Update{}, err
	}
	return p.finish(last), nil
}

// Refresh reads some issues or pull requests again, after qabot's own writes or a webhook.
// It moves no cursor, so it cannot make Sync miss anything.
func Refresh(ctx context.Context, repo *forge.Repo, last Snapshot, options Options, numbers ...qa.IssueNumber) (Update, error) {
	p := newPass(repo, last, options)
	for _, number := range slices.Compact(slices.Sorted(slices.Values(numbers))) {
		if err := p.refresh(ctx, number); err != nil {
			return Update{}, err
		}
	}
	return p.finish(last), nil
}

func (p *pass) begin() {
	if p.startedAfresh(p.next) {
		for number := range p.next.Threads {
			p.mirrors[MirrorPath(number)] = nil
		}
		p.next = Snapshot{}.clone()
	}
	age := p.options.Now.Sub(p.next.Cursors.FullPass)
	p.full = p.options.Full || age >= fullPassEvery || age < -clockSlack || p.next.BotID != p.options.Me.ID
	p.next.BotID = p.options.Me.ID
	if p.options.RepoID != 0 {
		p.next.RepoID = p.options.RepoID
	}
}

func (p *pass) startedAfresh(last Snapshot) bool {
	return last.RepoID != 0 && p.options.RepoID != 0 && last.RepoID != p.options.RepoID
}

func (p *pass) finish(last Snapshot) Update {
	p.next.Active = slices.DeleteFunc(p.next.numbers(), func(number qa.IssueNumber) bool {
		return p.next.Threads[number].Closed && !slices.Contains(p.options.Failing, number)
	})
	return Update{Snapshot: p.next, Mirrors: p.mirrors, Changed: !sameFacts(last, p.next), Full: p.full}
}

func (p *pass) refresh(ctx context.Context, number qa.IssueNumber) error {
	issue, err := p.repo.Issue(ctx, number)
	var comments []qa.Comment
	if err == nil && (issue.Comments > 0 || issue.Pull) {
		comments, err = p.repo.Comments(ctx, number)
	}
	if forge.IsNotFound(err) {
		return p.confirmDeleted(ctx, number, err)
	}
	if err == nil {
		p.absorb(issue, comments)
	}
	return err
}

// confirmDeleted tells a deleted issue from lost access, which is "not found" too.
func (p *pass) confirmDeleted(ctx context.Context, number qa.IssueNumber, notFound error) error {
	info, err := p.repo.Info(ctx)
	if err != nil {
		return err
	}
	if !info.HasIssues {
		return notFound
	}
	p.forget(number)
	return nil
}

// absorb takes in an issue or a pull request with all its comments.
func (p *pass) absorb(issue qa.Issue, comments []qa.Comment) {
	p.dropRequests(issue.Number)
	p.observe(comments)
	if issue.Pull {
		return
	}
	text := words{p.options.Masker}
	thread := newThread(issue, comments, p.options, p.repo.Name(), text)
	mirror := renderMirror(issue, comments, thread, p.repo.Name(), text)
	now := version{UpdatedAt: issue.UpdatedAt, Issue: text.issueDigest(issue), Mirror: digestOf(mirror)}
	if now.Mirror != p.next.Versions[issue.Number].Mirror {
		p.mirrors[MirrorPath(issue.Number)] = mirror
	}
	p.next.Threads[issue.Number], p.next.Versions[issue.Number] = thread, now
}

// forget drops a deleted issue or pull request.
func (p *pass) forget(number qa.IssueNumber) {
	if _, known := p.next.Threads[number]; known {
		p.mirrors[MirrorPath(number)] = nil
	}
	delete(p.next.Threads, number)
	delete(p.next.Versions, number)
	delete(p.issues, number)
	p.dropRequests(number)
	p.missing[number] = true
}
