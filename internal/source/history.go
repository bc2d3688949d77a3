package source

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"qabot/internal/git"
	"qabot/internal/qa"
)

// Person is who git says made a commit. Anyone can write any name there.
type Person struct{ Name, Email string }

// Info describes a commit.
type Info struct {
	Commit            qa.Commit
	Parents           []qa.Commit
	Author, Committer Person
	Time              time.Time // when it was committed
	Message           string
}

// Subject is the first line of the message.
func (i Info) Subject() string {
	line, _, _ := strings.Cut(strings.TrimSpace(i.Message), "\n")
	return strings.TrimSpace(line)
}

func (r *Repo) info(hash git.Hash) (Info, error) {
	commit, err := git.ReadCommit(objects{r}, hash)
	if err != nil {
		return Info{}, err
	}
	info := Info{
		Commit: commitOf(hash), Time: commit.Committer.When.UTC(), Message: commit.Message,
		Author:    Person{commit.Author.Name, commit.Author.Email},
		Committer: Person{commit.Committer.Name, commit.Committer.Email},
	}
	for _, parent := range commit.ParentHashes {
		info.Parents = append(info.Parents, commitOf(parent))
	}
	return info, nil
}

// Info describes a commit.
func (r *Repo) Info(ctx context.Context, commit qa.Commit) (info Info, err error) {
	err = r.complete(ctx, func(hashes []git.Hash) error {
		info, err = r.info(hashes[0])
		return err
	}, commit)
	return info, err
}

// Log returns the commits that tip has and base lacks, as `git log base..tip` does, but parents first.
func (r *Repo) Log(ctx context.Context, base, tip qa.Commit) (log []Info, err error) {
	err = r.complete(ctx, func([]git.Hash) error {
		w := walk{repo: r, seen: map[qa.Commit]*visited{}}
		log, err = w.run(ctx, base, tip)
		return err
	}, base, tip)
	return log, err
}

// ErrNotAncestor means that a good commit is not in a bad one's history, as after a force-push.
var ErrNotAncestor = errors.New("the earlier commit is not an ancestor of the later one")

// Between is Log for a bisection: good must be an ancestor of bad. The last one is bad.
func (r *Repo) Between(ctx context.Context, good, bad qa.Commit) ([]Info, error) {
	log, err := r.Log(ctx, good, bad)
	if err == nil && good != bad && !slices.ContainsFunc(log, func(i Info) bool { return slices.Contains(i.Parents, good) }) {
		return nil, ErrNotAncestor
	}
	return log, err
}

// skewAllowance is how many commits the walk reads past the point where their
// dates say that it may stop, since clocks are sometimes wrong.
const skewAllowance = 100

// walk goes down from both commits at once, newest first, so it reads little more than what lies between.
type walk struct {
	repo  *Repo
	seen  map[qa.Commit]*visited
	queue []*visited // oldest first
}

type visited struct {
	Info
	inBase, listed bool
}

func (w *walk) run(ctx context.Context, base, tip qa.Commit) ([]Info, error) {
	if err := errors.Join(w.reach(base, true), w.reach(tip, false)); err != nil || tip == "" {
		return nil, err
	}
	oldest := w.seen[tip].Time
	for spare := skewAllowance; len(w.queue) > 0 && spare > 0; {
		next := w.queue[len(w.queue)-1]
		if !next.Time.Before(oldest) || slices.ContainsFunc(w.queue, func(v *visited) bool { return !v.inBase }) {
			spare = skewAllowance
		}
		spare--
		w.queue = w.queue[:len(w.queue)-1]
		if !next.inBase && next.Time.Before(oldest) {
			oldest = next.Time
		}
		for _, parent := range next.Parents {
			// Where a shallow clone ends below base, there is nothing to list.
			if err := w.reach(parent, next.inBase); err != nil && (!next.inBase || !errors.Is(err, ErrMissing)) {
				return nil, err
			}
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return w.list(nil, tip), nil
}

// reach queues a commit when it is first met, and again when it turns out to be in base.
func (w *walk) reach(commit qa.Commit, inBase bool) error {
	v := w.seen[commit]
	if commit == "" || (v != nil && (v.inBase || !inBase)) {
		return nil
	}
	if v == nil {
		hash, _ := parse(commit)
		info, err := w.repo.info(hash)
		if err != nil {
			return err
		}
		v = &visited{Info: info}
		w.seen[commit] = v
	}
	v.inBase = inBase
	at, _ := slices.BinarySearchFunc(w.queue, v, func(a, b *visited) int { return a.Time.Compare(b.Time) })
	w.queue = slices.Insert(w.queue, at, v)
	return nil
}

func (w *walk) list(log []Info, commit qa.Commit) []Info {
	v := w.seen[commit]
	if v == nil || v.inBase || v.listed {
		return log
	}
	v.listed = true
	for _, parent := range v.Parents {
		log = w.list(log, parent)
	}
	return append(log, v.Info)
}
