package remote

import (
	"context"
	"slices"
	"sync"
	"time"

	"qabot/internal/qa"
	"qabot/internal/source"
	"qabot/internal/workspace"
	"qabot/runners/checkout"
	"qabot/templates"
)

// clone is a worker's copy of one repository.
type clone struct {
	service *service
	dir     string
	repo    *source.Repo

	mu        sync.Mutex
	checkouts []*runTree
}

// runTree is where one run's jobs on one commit are done.
type runTree struct {
	run      string
	commit   qa.Commit
	registry *workspace.Registry
	cases    map[qa.CaseID]bool // those that may run
	env      *checkout.Env
	users    int
	lastUsed time.Time
}

// enter returns a run's checkout, making it if need be. The caller must leave it.
func (c *clone) enter(ctx context.Context, run string, commit qa.Commit) (*runTree, error) {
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
	fresh := &runTree{run: run, commit: commit, users: 1}
	if err := c.prepare(ctx, fresh); err != nil {
		return nil, err
	}
	c.checkouts = append(c.checkouts, fresh)
	return fresh, nil
}

func (c *clone) leave(used *runTree) {
	c.mu.Lock()
	defer c.mu.Unlock()
	used.users, used.lastUsed = used.users-1, time.Now()
}

// prepare decides for itself how far to trust a commit. Gitea serves a stranger's pull
// request like any other commit, so only those of the default branch bring their own registry.
func (c *clone) prepare(ctx context.Context, fresh *runTree) error {
	tip, err := c.repo.Fetch(ctx, "HEAD")
	if err != nil {
		return err
	}
	unmerged, err := c.repo.Log(ctx, tip, fresh.commit)
	if err != nil {
		return trouble{"unpushed", templates.Values{"Commit": fresh.commit.Short(), "Err": err.Error()}}
	}
	s, trust, policyFrom := c.service, checkout.Reviewed, fresh.commit
	if len(unmerged) > 0 {
		if s.Sandbox.Unconfined {
			return trouble{name: "unconfined"}
		}
		trust, policyFrom = checkout.Unreviewed, tip
	}
	if err := c.readWorkspace(ctx, policyFrom, fresh); err != nil {
		return err
	}
	fresh.env, err = checkout.New(checkout.Options{
		Dir: c.dir, Limit: s.CacheLimit, Source: c.repo, Default: tip, NoWarmUp: true, Masker: s.Masker,
		PassEnv: s.Sandbox.PassEnv, Read: s.Sandbox.Read, Write: s.Sandbox.Write, Hide: []string{s.Data},
	}).Prepare(ctx, checkout.Spec{Commit: fresh.commit, Trust: trust, Registry: fresh.registry})
	return err
}

func (c *clone) readWorkspace(ctx context.Context, commit qa.Commit, into *runTree) error {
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

// sweep closes the checkouts that have been idle since a time.
func (c *clone) sweep(since time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeIdle(since)
}

func (c *clone) closeIdle(since time.Time) {
	c.checkouts = slices.DeleteFunc(c.checkouts, func(known *runTree) bool {
		if known.users > 0 || known.lastUsed.After(since) {
			return false
		}
		if err := known.env.Close(); err != nil {
			c.service.Log.Warn("a checkout could not be closed", "why", err)
		}
		return true
	})
}
