package remote

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"qabot/internal/qa"
	"qabot/internal/source"
	"qabot/internal/workspace"
	"qabot/runners"
)

// clone is a worker's copy of one repository.
type clone struct {
	service *service
	dir     string
	repo    *source.Repo

	mu        sync.Mutex
	checkouts []*checkout
}

// checkout is where one run's jobs on one commit are done.
type checkout struct {
	run      string
	commit   qa.Commit
	dir      string
	registry *workspace.Registry
	cases    map[qa.CaseID]bool // those that may run
	local    *runners.Local
	users    int
	lastUsed time.Time
}

func (c *clone) checkoutsDir() string { return filepath.Join(c.dir, "checkouts") }

// enter returns a run's checkout, making it if need be. The caller must leave it.
func (c *clone) enter(ctx context.Context, run string, commit qa.Commit) (*checkout, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, known := range c.checkouts {
		if known.run == run && known.commit == commit {
			known.users++
			return known, nil
		}
	}
	// What an earlier run's setup started may hold the ports that this one's needs.
	c.closeIdle(time.Now().Add(time.Hour))
	fresh := &checkout{run: run, commit: commit, dir: c.freeDir(), users: 1}
	if err := c.prepare(ctx, fresh); err != nil {
		_ = c.repo.RemoveWorktree(fresh.dir) // there may be none
		return nil, err
	}
	c.checkouts = append(c.checkouts, fresh)
	return fresh, nil
}

func (c *clone) leave(used *checkout) {
	c.mu.Lock()
	defer c.mu.Unlock()
	used.users, used.lastUsed = used.users-1, time.Now()
}

// freeDir reuses names, because build caches go by a source file's path.
func (c *clone) freeDir() string {
	for i := 1; ; i++ {
		dir := filepath.Join(c.checkoutsDir(), strconv.Itoa(i))
		if !slices.ContainsFunc(c.checkouts, func(known *checkout) bool { return known.dir == dir }) {
			return dir
		}
	}
}

// prepare decides for itself how far to trust a commit. Gitea serves a stranger's pull
// request like any other commit, so only those of the default branch bring their own registry.
func (c *clone) prepare(ctx context.Context, fresh *checkout) error {
	tip, err := c.repo.Fetch(ctx, "HEAD")
	if err != nil {
		return err
	}
	if err := c.repo.CheckOut(ctx, fresh.commit, fresh.dir); err != nil {
		return fmt.Errorf("it cannot get commit %s from Gitea (%w); push the commit", fresh.commit.Short(), err)
	}
	unmerged, err := c.repo.Log(ctx, tip, fresh.commit)
	if err != nil {
		return err
	}
	sandbox, policyFrom := c.service.Sandbox, fresh.commit
	sandbox.Read = append(slices.Clip(sandbox.Read), c.repo.Dir())
	sandbox.Hide = []string{c.service.Data}
	switch {
	case len(unmerged) == 0:
		sandbox.Cache = filepath.Join(c.dir, "cache")
	case sandbox.Unconfined:
		return errors.New("it cannot confine cases, and so runs only commits of the default branch")
	default:
		sandbox.Untrusted, policyFrom = true, tip
	}
	if err := c.readWorkspace(ctx, policyFrom, fresh); err != nil {
		return err
	}
	fresh.local, err = runners.NewLocal(runners.Options{Root: fresh.dir, Registry: fresh.registry, Masker: c.service.Masker, Sandbox: &sandbox})
	return err
}

func (c *clone) readWorkspace(ctx context.Context, commit qa.Commit, into *checkout) error {
	files, err := c.repo.FS(ctx, commit)
	if err != nil {
		return err
	}
	space, err := workspace.Read(files)
	if err != nil {
		return err
	}
	into.registry, into.cases = space.Registry, map[qa.CaseID]bool{}
	for _, listed := range space.Cases {
		into.cases[listed.ID] = listed.Status.Runnable()
	}
	return nil
}

// sweep removes the checkouts that have been idle since a time.
func (c *clone) sweep(since time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeIdle(since)
}

func (c *clone) closeIdle(since time.Time) {
	c.checkouts = slices.DeleteFunc(c.checkouts, func(known *checkout) bool {
		if known.users > 0 || known.lastUsed.After(since) {
			return false
		}
		if err := errors.Join(known.local.Close(), c.repo.RemoveWorktree(known.dir)); err != nil {
			c.service.Log.Warn("a checkout could not be removed", "why", err)
		}
		return true
	})
}
