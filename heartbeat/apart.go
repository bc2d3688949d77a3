package heartbeat

import (
	"cmp"
	"context"
	"path/filepath"

	"qabot/internal/forge"
	"qabot/internal/markdown"
	"qabot/internal/qa"
	"qabot/internal/source"
	"qabot/internal/workspace"
)

// ownClone opens the clone that checkouts apart from the workspace are made from. The caller closes it.
func (c *cycle) ownClone() (*source.Repo, error) {
	options := source.Options{Dir: cmp.Or(c.CloneDir, filepath.Join(c.Root, workspace.StateDir, "clone.git"))}
	if c.gitea != nil {
		options.Remote = source.Remote{URL: c.gitea.code.GitURL(), Token: c.Token}
	}
	return source.OpenClone(options)
}

// caseRoot readies the folder in which the cases run.
func (c *cycle) caseRoot(ctx context.Context) (string, error) {
	if c.CaseRoot == "" {
		return c.Root, nil
	}
	clone, err := c.ownClone()
	if err != nil {
		return "", err
	}
	defer clone.Close()
	return c.CaseRoot, clone.CheckOut(ctx, c.checkout.Head, c.CaseRoot)
}

// touched lists the tracked files that differ from the commit where the cases ran.
func (c *cycle) touched(ctx context.Context) ([]string, error) {
	if c.CaseRoot == "" {
		return c.checkout.Dirty()
	}
	clone, err := c.ownClone()
	if err != nil {
		return nil, err
	}
	defer clone.Close()
	return clone.Touched(ctx, c.checkout.Head, c.CaseRoot)
}

// MarkUnreadable shows on a commit why Run could not read its workspace, for a caller with no terminal.
func MarkUnreadable(ctx context.Context, options Options, commit qa.Commit, cause error) error {
	return options.Gitea.Repo(options.Repo).EnsureStatus(ctx, commit, forge.Status{
		Context: statusContext, State: forge.Errored, Description: statusLine("Stopped: " + options.Masker.String(cause.Error())),
	})
}

// statusLine is text as a commit status can show it.
func statusLine(text string) string {
	const most = 250
	return markdown.Clip(markdown.Line(text), most)
}
