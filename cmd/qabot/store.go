package main

import (
	"cmp"
	"context"
	"errors"

	"qabot/internal/forge"
	"qabot/internal/markdown"
	"qabot/internal/qa"
	"qabot/internal/records"
	"qabot/internal/source"
	"qabot/internal/workspace"
)

// recordsOptions are the records' options for a repository, whose name is not used in local mode.
func recordsOptions(s settings, config workspace.Config, repo string) records.Options {
	options := records.Options{Ref: config.Records.Ref, SigningKey: s.signingKey, TrustedKeys: s.trustedKeys}
	if s.giteaURL != "" {
		options.Remote = records.Remote{URL: s.giteaURL + "/" + cmp.Or(config.Records.Repo, repo) + ".git", Token: s.token}
	}
	return options
}

// openRecords opens the workspace's records as the settings and qabot.yaml say.
// Unless online is set, they know of no remote. Close them.
func (a *app) openRecords(online bool) (*records.Store, error) {
	s, err := a.settings()
	if err != nil {
		return nil, err
	}
	config, err := workspace.LoadConfig(a.dir)
	if err != nil {
		return nil, err
	}
	if !online {
		s.giteaURL = ""
	}
	repo := cmp.Or(config.Records.Repo, config.Repo)
	if s.giteaURL != "" && repo == "" {
		checkout, err := source.OpenCheckout(a.dir)
		if err != nil {
			return nil, err
		}
		var found bool
		if repo, found = forge.RepoFromRemote(checkout.Origin()); !found {
			return nil, &qa.Finding{Problem: "no origin remote says which Gitea repository this is",
				Mend: "write repo: OWNER/NAME in " + workspace.ConfigFile}
		}
	}
	return records.Open(a.dir, recordsOptions(s, config, repo))
}

// fetchRecords brings the shared chain and its view up to date, for a command that
// only reads. It does nothing in local mode, or under a heartbeat's feet.
func (a *app) fetchRecords(ctx context.Context) error {
	if s, err := a.settings(); err != nil || s.giteaURL == "" {
		return err
	}
	store, err := a.openRecords(true)
	if err != nil {
		return err
	}
	defer store.Close()
	unlock, err := records.LockToFetch(a.dir)
	if errors.Is(err, records.ErrBusy) {
		return nil
	} else if err != nil {
		return err
	}
	defer unlock()
	fetched, err := store.Fetch(ctx)
	if err != nil || !fetched.Moved {
		return err
	}
	a.notef("Fetched the records from Gitea.\n")
	if fetched.SetAside != "" {
		a.notef("Entries that were never pushed are kept at %s in .qa/records.git.\n", fetched.SetAside)
	}
	return a.warnOfView(store.Shared().WriteView(records.View{}))
}

func (a *app) warnOfView(warnings []string, err error) error {
	for _, warning := range warnings {
		a.notef("warning: %s\n", markdown.Plain(warning))
	}
	return err
}
