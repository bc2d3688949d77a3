// Package query answers every question about past runs. It appends nothing, and works while a heartbeat runs.
package query

import (
	"context"
	"errors"

	"qabot/heartbeat/project"
	"qabot/heartbeat/state"
	"qabot/internal/records"
	"qabot/internal/workspace"
)

// Reader reads one workspace's records. Evidence and verification need no sound inventory.
type Reader struct {
	Settings project.Settings
	// OnFetch, if set, is told when Evidence, Verify or Open brought new records, with any warnings about their view.
	OnFetch func(fetched records.Fetched, warnings []string)
}

// Open returns the records, after fetching them if there is a Gitea. Close them.
func (r Reader) Open(ctx context.Context) (*records.Store, error) {
	store, config, err := r.openLocal()
	if err != nil {
		return nil, err
	}
	if err := r.update(ctx, config); err != nil {
		store.Close()
		return nil, err
	}
	return store, nil
}

func (r Reader) openLocal() (*records.Store, workspace.Config, error) {
	config, err := workspace.LoadConfig(r.Settings.Root)
	if err != nil {
		return nil, config, err
	}
	store, err := r.openStore(config)
	return store, config, err
}

// openStore opens the records as this machine has them.
func (r Reader) openStore(config workspace.Config) (*records.Store, error) {
	r.Settings.Offline = true
	return state.OpenStore(r.Settings, config)
}

// update fetches the records, and writes their view if they moved.
func (r Reader) update(ctx context.Context, config workspace.Config) error {
	return r.fetch(ctx, config, func(store *records.Store, fetched records.Fetched) error {
		warnings, err := store.Shared().WriteView(records.View{})
		if r.OnFetch != nil {
			r.OnFetch(fetched, warnings)
		}
		return err
	})
}

// fetch calls onMove, if that is set, when Gitea had something new. It leaves the
// records alone while a heartbeat has them, since that has just fetched them.
func (r Reader) fetch(ctx context.Context, config workspace.Config, onMove func(*records.Store, records.Fetched) error) error {
	if !r.Settings.Online() {
		return nil
	}
	store, err := state.OpenStore(r.Settings, config)
	if err != nil {
		return err
	}
	defer store.Close()
	unlock, err := records.LockToFetch(r.Settings.Root)
	if errors.Is(err, records.ErrBusy) {
		return nil
	} else if err != nil {
		return err
	}
	defer unlock()
	fetched, err := store.Fetch(ctx)
	if err != nil || !fetched.Moved || onMove == nil {
		return err
	}
	return onMove(store, fetched)
}
