package heartbeat

import (
	"path/filepath"

	"qabot/internal/source"
)

// commits opens the history of the code under test, on first use.
func (c *cycle) commits() (*source.Repo, error) {
	if c.repo != nil {
		return c.repo, nil
	}
	options := source.Options{SigningKey: c.SigningKey}
	if c.RecordsDir != "" {
		options.Dir = filepath.Join(filepath.Dir(c.RecordsDir), "source.git")
	}
	if c.gitea != nil {
		options.Remote = source.Remote{URL: c.gitea.code.GitURL(), Token: c.Token}
	}
	repo, err := c.checkout.Repo(options)
	if err == nil {
		c.repo, c.closers = repo, append(c.closers, repo.Close)
	}
	return repo, err
}
