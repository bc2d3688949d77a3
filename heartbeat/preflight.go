package heartbeat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"qabot/internal/qa"
	"qabot/internal/records"
	"qabot/internal/redact"
	"qabot/internal/source"
	"qabot/internal/workspace"
	"qabot/runners"
	"qabot/templates"
)

// errPreflight means that the summary has findings, and nothing may run.
var errPreflight = errors.New("stopped by the pre-flight gate")

// preflight is the first gate. It gathers every finding that it can before it stops.
func (c *cycle) preflight(ctx context.Context) error {
	if err := c.readWorkspace(); err != nil {
		return err
	}
	c.checkWritable()
	c.found(runners.CheckSecrets(c.space.Registry))
	if c.Gitea != nil && !c.request.Offline {
		c.connect(ctx)
		c.checkAccess(ctx)
	}
	if c.Workers != nil {
		c.dialWorkers(ctx)
	}
	if c.blocked() {
		return errPreflight
	}
	if err := c.openRecords(ctx); err != nil {
		return err
	}
	return c.takeStand()
}

func (c *cycle) found(err error) {
	if err == nil {
		return
	}
	finding, explained := errors.AsType[*qa.Finding](err)
	if !explained {
		finding = &qa.Finding{Problem: err.Error(), Mend: `mend that and run again; "qabot doctor" checks the set-up`}
	}
	masked := qa.Finding{Problem: c.masker.String(finding.Problem), Mend: c.masker.String(finding.Mend), Warning: finding.Warning}
	if !slices.Contains(c.summary.Findings, masked) {
		c.summary.Findings = append(c.summary.Findings, masked)
	}
}

func (c *cycle) blocked() bool {
	return slices.ContainsFunc(c.summary.Findings, func(f qa.Finding) bool { return !f.Warning })
}

func (c *cycle) readWorkspace() error {
	for _, name := range []string{workspace.InventoryFile, workspace.RegistryFile} {
		if _, err := os.Lstat(filepath.Join(c.Root, name)); errors.Is(err, fs.ErrNotExist) {
			c.found(&qa.Finding{Problem: name + " is missing", Mend: `run "qabot init" here, or give -C the workspace's folder`})
		}
	}
	if c.blocked() {
		return errPreflight
	}
	err := c.load(c.inspectCheckout)
	if _, input := errors.AsType[*qa.InputError](err); input || err == nil {
		return err
	}
	c.found(err)
	return errPreflight
}

// load reads the workspace while git is asked about the checkout, as both take a while.
func (c *cycle) load(askGit func() error) error {
	var git errgroup.Group
	git.Go(askGit)
	return cmp.Or(c.loadWorkspace(), git.Wait())
}

func (c *cycle) openCheckout() (err error) {
	c.checkout, err = source.OpenCheckout(c.Root)
	return err
}

func (c *cycle) inspectCheckout() (err error) {
	if err = c.openCheckout(); err == nil {
		c.changed, err = c.checkout.Dirty()
	}
	return err
}

func (c *cycle) loadWorkspace() (err error) {
	if c.space, err = workspace.Load(c.Root); err != nil {
		return err
	}
	c.masker = c.masker.With(slices.DeleteFunc(runners.Secrets(c.space.Registry), func(secret string) bool {
		return !redact.CanHide(secret) // the gate's finding must be legible
	})...)
	for i, row := range c.space.Cases {
		c.space.Cases[i].Title = c.masker.String(row.Title) // now, as a title that is cut short may end in half a secret
	}
	for _, warning := range c.space.Warnings {
		c.notef("%s", warning)
	}
	if _, err = c.namedCases(c.request.Cases); err != nil {
		return err
	}
	c.text = templates.New(c.space.Config.Language, templates.Links{})
	return nil
}

// checkWritable tries the folder that will hold the evidence, and takes the workspace.
func (c *cycle) checkWritable() {
	for _, dir := range []string{workspace.StateDir, workspace.StateDir + "/evidence"} {
		path := filepath.Join(c.Root, dir)
		err := os.MkdirAll(path, 0o755)
		if err == nil {
			err = tryWriting(path)
		}
		if err != nil {
			c.found(&qa.Finding{
				Problem: fmt.Sprintf("evidence cannot be saved in %s: %v", dir, err),
				Mend:    "make it a folder that this user may write, on a disk with room",
			})
			return
		}
	}
	unlock, err := records.Lock(c.Root)
	c.summary.Busy = errors.Is(err, records.ErrBusy)
	if c.found(err); err == nil {
		c.closers = append(c.closers, unlock)
	}
}

// tryWriting always uses one name, so that it also clears the file that a kill left.
func tryWriting(dir string) error {
	name := filepath.Join(dir, ".try")
	_ = os.Remove(name)
	defer func() { _ = os.Remove(name) }()
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil // another qabot is making the same try, and the lock will tell
	} else if err != nil {
		return err
	}
	_, err = file.WriteString("qabot")
	return errors.Join(err, file.Close())
}
