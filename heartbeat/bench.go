package heartbeat

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"qabot/internal/qa"
	"qabot/internal/source"
	"qabot/internal/tempdir"
	"qabot/internal/triage"
	"qabot/internal/workspace"
	"qabot/runners"
)

// bench runs a case on other commits than the work tree's, each in a fresh checkout.
type bench struct {
	*cycle
	history *source.Repo
	temp    *tempdir.Dir
	dir     string // outside the repository, so that no tool walks up into it
	sandbox *runners.Sandbox
}

// trial is one case to run on the bench.
type trial struct {
	id   qa.CaseID
	only qa.TestID
	// overlay is the commit whose TEST_CASE folder, and files, are laid over the checkout. It may be empty.
	overlay qa.Commit
	files   []string
}

// openBench makes a bench. One for code that nobody has reviewed is always confined, and shares no cache.
func (c *cycle) openBench(reviewed bool) (*bench, error) {
	repo, err := c.commits()
	if err != nil {
		return nil, err
	}
	temp, err := tempdir.Make()
	if err != nil {
		return nil, err
	}
	b := &bench{cycle: c, history: repo, temp: temp, dir: temp.Path}
	if c.Sandbox == nil && reviewed {
		return b, nil
	}
	b.sandbox = &runners.Sandbox{}
	if c.Sandbox != nil {
		*b.sandbox = *c.Sandbox
	}
	if !reviewed {
		b.sandbox.Untrusted, b.sandbox.Unconfined, b.sandbox.Cache, b.sandbox.Write = true, false, "", nil
		b.sandbox.Hide = append(slices.Clone(b.sandbox.Hide), c.checkout.Root)
	}
	if b.sandbox.Cache == "" {
		b.sandbox.Cache = filepath.Join(b.dir, "cache")
	}
	b.sandbox.Read = slices.Concat(b.sandbox.Read, repo.ObjectDirs())
	return b, nil
}

func (b *bench) clear() { _, _ = b.history.RemoveWorktree(b.dir), b.temp.Remove() }

// inRepo turns a path in the workspace into one in the repository.
func (c *cycle) inRepo(name string) string { return path.Join(c.checkout.Prefix, name) }

// filesAt is the workspace as a commit has it.
func (c *cycle) filesAt(ctx context.Context, commit qa.Commit) (fs.FS, error) {
	repo, err := c.commits()
	if err != nil {
		return nil, err
	}
	files, err := repo.FS(ctx, commit)
	if err != nil {
		return nil, err
	}
	return fs.Sub(files, c.inRepo("."))
}

// onWorker reports whether another machine runs the case. It takes each commit as it is.
func (c *cycle) onWorker(id qa.CaseID) bool {
	binding, bound := c.space.Registry.Bind(id)
	return bound && binding.Runner.Worker != "" && c.workers != nil
}

// once runs a trial on a commit.
func (b *bench) once(ctx context.Context, commit qa.Commit, t trial) (result qa.Result, err error) {
	err = b.repeat(ctx, commit, t, func(latest qa.Result) bool {
		result = latest
		return false
	})
	return result, err
}

// repeat runs a trial in one checkout until again says no. Each run is judged alone.
func (b *bench) repeat(ctx context.Context, commit qa.Commit, t trial, again func(qa.Result) bool) error {
	executor, registry := b.workers, b.space.Registry
	if !b.onWorker(t.id) || (b.sandbox != nil && b.sandbox.Untrusted) {
		root, err := b.checkOut(ctx, commit, t)
		if err != nil {
			return err
		}
		if registry = readRegistry(root); registry == nil {
			again(qa.Result{Case: t.id, Verdict: qa.Blocked, Class: qa.ClassHarness, Summary: workspace.RegistryFile + " cannot be read"})
			return nil
		}
		local, err := runners.NewLocal(runners.Options{Root: root, Registry: registry, Masker: b.masker, Sandbox: b.sandbox})
		if err != nil {
			return err
		}
		defer func() { _ = local.Close() }()
		executor = local
	}
	if binding, _ := registry.Bind(t.id); t.only.IsZero() {
		t.only = binding.Test
	}
	for n := 1; ; n++ {
		attempt, err := executor.Execute(ctx, qa.Job{Case: t.id, Commit: commit, Attempt: n, Only: t.only})
		if err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
		if !again(triage.Judge([]qa.Attempt{attempt}, triage.Policy{Bound: t.only})) {
			return nil
		}
	}
}

// checkOut returns the workspace's folder. The path is the same for each commit, so that build caches help.
func (b *bench) checkOut(ctx context.Context, commit qa.Commit, t trial) (string, error) {
	tree := filepath.Join(b.dir, "tree", filepath.Base(b.checkout.Root))
	err := b.history.Borrow(ctx, commit, tree)
	if err == nil && t.overlay != "" {
		paths := []string{b.inRepo(workspace.CaseDir)}
		for _, name := range t.files {
			paths = append(paths, b.inRepo(name))
		}
		err = b.history.Export(ctx, t.overlay, tree, paths...)
	}
	return filepath.Join(tree, filepath.FromSlash(b.checkout.Prefix)), err
}

// readRegistry returns nil for a checkout with no registry that reads.
func readRegistry(root string) *workspace.Registry {
	file, err := os.OpenRoot(root)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	data, err := file.ReadFile(workspace.RegistryFile)
	if err != nil {
		return nil
	}
	registry, err := workspace.ParseRegistry(data)
	if err != nil {
		return nil
	}
	return registry
}
