// Package project opens a workspace: its files, its git checkout, and its
// repositories on Gitea. What it read stays as it was for the whole run, and it
// knows nothing of any run's results.
package project

import (
	"cmp"
	"errors"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"qabot/internal/qa"
	"qabot/internal/redact"
	"qabot/internal/source"
	"qabot/internal/untracked"
	"qabot/internal/workspace"
	"qabot/runners"
	"qabot/templates"
	"qabot/wiki"
)

// Project is an opened workspace. Close it.
type Project struct {
	// Settings.Masker has the registry's secrets too.
	Settings
	// Workspace and Tree are nil if they could not be read.
	Workspace *workspace.Workspace
	Tree      *source.Checkout
	// Target is the default branch until pre-flight has found another.
	Target  Target
	Default DefaultBranch
	// Changed lists the tracked files that differ from the commit.
	Changed []string
	// Untracked is the work tree's other files, and Forgotten those of them that count as changes.
	Untracked untracked.Files
	Forgotten []string

	// Gitea is nil when there is no talk with it, and Workers on one machine.
	Gitea   *Gitea
	Workers runners.Executor

	// Text speaks the workspace's language.
	Text    *templates.Text
	Notices *Notices

	source  *source.Repo
	closers []func()
}

// New returns a project that has read nothing yet. Read or Open comes next.
func New(settings Settings) *Project {
	p := &Project{Settings: settings}
	p.Notices = &Notices{project: p}
	return p
}

// Read reads the workspace, for a command that runs no case.
func (p *Project) Read() error { return load(p, func() error { return openTree(p) }) }

// Open is Read for a command that tests the work tree, so it also finds how that differs
// from its commit. The error is an unreadable input, or ErrBlocked.
func (p *Project) Open() error {
	if checkFiles(p); p.Notices.Blocked() {
		return ErrBlocked
	}
	served := p.Served() // asked first, as it copies the settings, which load changes
	err := load(p, func() error { return inspectTree(p, served) })
	if err == nil {
		p.Forgotten = p.Untracked.Forgotten(wiki.FileName(p.Workspace.Config.StatusPage))
	}
	if _, input := errors.AsType[*qa.InputError](err); input || err == nil {
		return err
	}
	p.Notices.Add(err)
	return ErrBlocked
}

// load reads the workspace while git is asked about the checkout, as both take a while.
func load(p *Project, askGit func() error) error {
	var git errgroup.Group
	git.Go(askGit)
	return cmp.Or(loadWorkspace(p), git.Wait())
}

func openTree(p *Project) (err error) {
	p.Tree, err = source.OpenCheckout(p.Root)
	return err
}

func inspectTree(p *Project, served bool) error {
	if err := openTree(p); err != nil {
		return err
	}
	var git errgroup.Group
	git.Go(func() (err error) {
		p.Changed, err = p.Tree.Dirty()
		return err
	})
	if !served { // a server's cases never see this tree
		git.Go(func() (err error) {
			p.Untracked, err = untracked.Read(p.Tree)
			return err
		})
	}
	return git.Wait()
}

func loadWorkspace(p *Project) error {
	space, err := LoadWorkspace(p.Root)
	if err == nil {
		setWorkspace(p, space)
	}
	return err
}

func setWorkspace(p *Project, space *workspace.Workspace) {
	p.Workspace = space
	// A secret that is too short to mask gets a finding, which must stay legible.
	p.Masker = p.Masker.With(slices.DeleteFunc(runners.Secrets(p.Workspace.Registry), func(secret string) bool {
		return !redact.CanHide(secret)
	})...)
	for i, row := range p.Workspace.Cases {
		p.Workspace.Cases[i].Title = p.Masker.String(row.Title) // before any cut, which could split a secret
	}
	dropForeignIssues(p)
	setText(p)
}

// setText follows the workspace's language, and links to the files of the branch under test.
func setText(p *Project) {
	config := p.Workspace.Config
	if p.Gitea == nil {
		p.Text = templates.InZone(config.Language, config.Zone())
		return
	}
	links := templates.Links{Code: p.Gitea.Code.WebURL(), Branch: p.Gitea.Code.DefaultBranch, Tracker: p.Gitea.Tracker.WebURL(), Zone: config.Zone()}
	if p.Target.Ref.IsBranch() {
		links.Branch = p.Target.Name
	}
	p.Text = templates.New(config.Language, links)
}

// OnClose has Close call a function. The latest one is called first.
func (p *Project) OnClose(closer func()) { p.closers = append(p.closers, closer) }

// Close lets go of the workspace, and of all that was opened for it.
func (p *Project) Close() {
	for _, closer := range slices.Backward(p.closers) {
		closer()
	}
}

// Dirty reports whether the work tree holds anything but its commit.
func (p *Project) Dirty() bool { return p.Tree.Head == "" || len(p.Changed)+len(p.Forgotten) > 0 }

// RevisionName names what is under test, for the message of a commit.
func (p *Project) RevisionName() string {
	on := ""
	if !p.Target.IsDefault() {
		on = p.Target.Name
	}
	return p.Text.Say("commit.revision", templates.Values{"Dirty": p.Dirty(), "Commit": p.Tree.Head.Short(), "On": on})
}

// InRepo turns a path in the workspace into one in the repository.
func (p *Project) InRepo(name string) string { return path.Join(p.Tree.Prefix, name) }
