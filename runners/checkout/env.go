package checkout

import (
	"context"
	"errors"

	"qabot/internal/qa"
	"qabot/internal/source"
	"qabot/internal/workspace"
	"qabot/runners"
)

// Env is a tree, and the executor that runs cases in it. It is safe for concurrent use.
type Env struct {
	local    *runners.Local
	registry *workspace.Registry
	changed  func(context.Context) ([]string, error)
	release  func() error
}

// InWorkTree runs cases in the user's own work tree, as it is.
func InWorkTree(tree *source.Checkout, options runners.Options) (*Env, error) {
	local, err := runners.NewLocal(options)
	if err != nil {
		return nil, err
	}
	return &Env{
		local: local, registry: options.Registry,
		changed: func(context.Context) ([]string, error) { return tree.Dirty() },
		release: func() error { return nil },
	}, nil
}

// Execute makes one attempt at a case. Evidence on disk lasts until Close.
func (e *Env) Execute(ctx context.Context, job qa.Job) (qa.Attempt, error) {
	return e.local.Execute(ctx, job)
}

// Registry is the one that the cases run by.
func (e *Env) Registry() *workspace.Registry { return e.registry }

// Changed lists the tracked files that differ now, by their paths from the top of the repository.
func (e *Env) Changed(ctx context.Context) ([]string, error) { return e.changed(ctx) }

// Close ends what the cases left running, and gives the tree back.
func (e *Env) Close() error { return errors.Join(e.local.Close(), e.release()) }
