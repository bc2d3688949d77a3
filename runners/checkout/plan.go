package checkout

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"qabot/internal/filetree"
	"qabot/internal/process"
	"qabot/internal/qa"
	"qabot/templates"
)

const (
	lfsSettingsFile = ".lfsconfig"
	// maxRepositories ends submodules that multiply at each level.
	maxRepositories = 1000
)

// plan is what a checkout is to hold.
type plan struct {
	provider *Provider
	store    store
	gitDirs  string // where git keeps each repository's index
	// listed says whether the default branch names an address, and where the submodule then is.
	listed func(address string) (path string, ok bool)

	files        filetree.Files
	repositories []*repository // the project first
	addresses    map[string]string
	missing      *missing // the first thing that could not be had
}

// missing is a submodule or LFS content that could not be had.
type missing struct {
	reason string // the template block.REASON words it
	path   string
	from   endpoint
	err    error
}

// plan lists a checkout's files. Git's own are kept in gitDirs, which one checkout alone may use.
func (p *Provider) plan(ctx context.Context, store store, gitDirs string, spec Spec) (*plan, error) {
	listed := func(address string) (string, bool) {
		path, ok := p.defaultAddresses(ctx, store, gitDirs+"-default")[address]
		return path, ok
	}
	whole := p.newPlan(store, gitDirs, listed)
	if spec.Files != nil {
		maps.Copy(whole.files, spec.Files)
	} else if err := whole.addProject(ctx, spec.Commit); err != nil {
		return nil, err
	}
	for name, file := range whole.files {
		// uv rebuilds a project only when its manifest has a new time, as it always has in a fresh clone.
		if base := path.Base(name); base == "pyproject.toml" || base == "setup.py" {
			file.Fresh = true
			whole.files[name] = file
		}
	}
	over := p.newPlan(store, gitDirs+"-overlay", listed)
	var err error
	switch {
	case len(spec.Overlay.Paths) == 0 || whole.has(ctx, spec.Overlay):
		return whole, nil
	case spec.Overlay.Commit != "":
		err = over.addProject(ctx, spec.Overlay.Commit)
	default:
		err = over.addFiles(spec.Overlay)
	}
	whole.overlay(over, spec.Overlay.Paths)
	return whole, err
}

func (p *Provider) newPlan(store store, gitDirs string, listed func(string) (string, bool)) *plan {
	return &plan{provider: p, store: store, gitDirs: gitDirs, listed: listed, files: filetree.Files{}, addresses: map[string]string{}}
}

// defaultAddresses returns those of the default branch's submodules, theirs in turn, and their LFS servers.
func (p *Provider) defaultAddresses(ctx context.Context, store store, gitDirs string) map[string]string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.addresses != nil || p.options.Default == "" {
		return p.addresses
	}
	reviewed := p.newPlan(store, gitDirs, nil)
	reviewed.listed = func(address string) (string, bool) { return reviewed.addresses[address], true }
	if reviewed.addProject(ctx, p.options.Default) == nil && reviewed.missing == nil {
		p.addresses = reviewed.addresses
	}
	return reviewed.addresses
}

func (pl *plan) addProject(ctx context.Context, commit qa.Commit) error {
	if _, err := process.LookPath("git", "", os.Environ()); err != nil {
		return templates.Finding("no_git", nil)
	}
	history := pl.provider.options.Source
	loan, err := history.Lend(ctx, commit)
	if err != nil {
		return err
	}
	origin, _ := pl.provider.origin()
	return pl.add(ctx, &repository{path: ".", commit: commit, origin: origin, loan: loan},
		pl.provider.gitea().endpointOf(origin, func(string) bool { return true }))
}

// add enters a repository that came from an endpoint, and its submodules.
func (pl *plan) add(ctx context.Context, r *repository, from endpoint) error {
	r.gitDir, r.fail = filepath.Join(pl.gitDirs, digest(r.path)), pl.fail
	entries, err := r.read(ctx)
	if err != nil {
		return err
	}
	pl.repositories = append(pl.repositories, r)
	if len(pl.files) == 0 {
		pl.files = make(filetree.Files, len(entries))
	}
	r.addTo(pl.files, entries)
	has := func(name string) bool { _, ok := pl.files[path.Join(r.path, name)]; return ok }
	pl.findLFS(ctx, r, from, has(lfsSettingsFile))
	if !has(".gitmodules") {
		return nil
	}
	settings, err := r.settingsIn(ctx, ".gitmodules")
	if err != nil {
		pl.fail(missing{"no_submodule", path.Join(r.path, ".gitmodules"), from, err})
	}
	r.submodules = submodulesOf(settings, entries, r.origin)
	for _, s := range r.submodules {
		if s.path = path.Join(r.path, s.path); len(pl.repositories) > maxRepositories {
			return fmt.Errorf("the commit has more than %d submodules", maxRepositories)
		}
		pl.addSubmodule(ctx, s)
	}
	return ctx.Err()
}

func (pl *plan) addSubmodule(ctx context.Context, s submodule) {
	from, local := pl.endpoint(s.address, s.path)
	loan, err := pl.provider.borrow(ctx, pl.store, from, s.commit, local)
	if err == nil {
		err = pl.add(ctx, &repository{path: s.path, commit: s.commit, origin: from.address, loan: loan}, from)
	}
	if err != nil {
		pl.fail(missing{"no_submodule", s.path, from, err})
	}
}

// endpoint judges an address that a commit names. local is where the user's own checkout may have that repository.
func (pl *plan) endpoint(address, at string) (from endpoint, local string) {
	from = pl.provider.gitea().endpointOf(address, func(address string) bool {
		if pl.addresses[address] == "" {
			pl.addresses[address] = at
		}
		path, ok := pl.listed(address)
		if top := pl.provider.workTree(); path != "" && top != "" {
			local = filepath.Join(top, filepath.FromSlash(path))
		}
		return ok
	})
	return from, local
}

// findLFS settles where a repository's large files come from, so that git-lfs never takes a commit's word for it.
func (pl *plan) findLFS(ctx context.Context, r *repository, from endpoint, hasSettings bool) {
	p, server := pl.provider, ""
	if hasSettings {
		settings, _ := r.settingsIn(ctx, lfsSettingsFile) // git-lfs says what is wrong with it, if it is needed
		for _, s := range settings {
			if s.key == "lfs.url" || s.key == "remote.origin.lfsurl" && server == "" {
				server = s.value
			}
		}
	}
	if own, _ := p.gitea().repository(server); server != "" && own != from.address {
		from, _ = pl.endpoint(server, "")
	}
	if own, ok := p.gitea().repository(from.address); ok {
		server = own + "/info/lfs"
	}
	settings := []setting{
		{"filter.lfs.process", "git-lfs filter-process"}, {"filter.lfs.required", "true"}, {"lfs.skipdownloaderrors", "false"},
		{"lfs.transfer.maxretries", "2"}, {"lfs.storage", filepath.Join(pl.store.dir, lfsDir, from.key())}, {"remote.origin.url", from.address},
	}
	if from.login == anonymous && !strings.HasPrefix(from.address, "http://") && !strings.HasPrefix(from.address, "https://") {
		settings[0].value = "echo 'error: the default branch does not list this LFS server' >&2; false" // git-lfs would read a folder, or use SSH keys
	} else if server != "" {
		settings = append(settings, setting{"lfs.url", server})
	}
	r.lfs = from
	r.connectLFS = func(ctx context.Context, call gitCall) gitCall {
		call.settings = slices.Concat(call.settings, settings)
		return p.gitea().connect(call, from, p.operator(ctx))
	}
}

func (e endpoint) key() string { return digest(e.address, fmt.Sprint(e.login)) }

func (pl *plan) fail(m missing) {
	if pl.missing == nil {
		pl.missing = &m
	}
}

// write makes a tree hold the plan's files, and gives each repository its .git.
func (pl *plan) write(ctx context.Context, tree *filetree.Tree, keep []string) error {
	if err := tree.Update(ctx, pl.files, keep...); err != nil {
		return err
	}
	root, err := os.OpenRoot(tree.Dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, r := range pl.repositories {
		if err := r.install(root); err != nil {
			return err
		}
	}
	if pl.missing != nil {
		return nil // with no notes of them, pointers that stand for large files are written again
	}
	return tree.Save()
}

// objectDirs are what git reads when a case runs it.
func (pl *plan) objectDirs() (dirs []string) {
	for _, r := range pl.repositories {
		dirs = append(dirs, r.loan.ObjectDirs...)
	}
	return dirs
}

// inWorkspace lists the files by their paths from the workspace.
func (pl *plan) inWorkspace() []string {
	prefix := pl.provider.options.Prefix
	names := make([]string, 0, len(pl.files))
	for name, file := range pl.files {
		if rest, ok := strings.CutPrefix(name, prefix+"/"); (ok || prefix == "") && !file.Mode.IsDir() {
			names = append(names, rest)
		}
	}
	return names
}
