// Package checkout is the one way to get a tree in which cases run: a commit's
// files, the caches that go with them, and an executor that is confined as far
// as the code deserves.
package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"qabot/internal/process"
	"qabot/internal/qa"
	"qabot/internal/redact"
	"qabot/internal/source"
	"qabot/internal/tempdir"
	"qabot/internal/workspace"
	"qabot/runners"
)

// Trust is how far the code in a checkout is trusted. The sandbox and the rights to the cache follow from it.
type Trust int

const (
	// Operator is unconfined, as the user's own run is.
	Operator Trust = iota
	// Reviewed is confined wherever the kernel can do that, and writes the cache.
	Reviewed
	// Unreviewed is always confined, gets no env, secrets or locks, and only reads the cache.
	Unreviewed
)

// Options configure a Provider.
type Options struct {
	// Dir holds the provider's trees and caches. Empty means a place outside the repository that is the same in each run.
	Dir string
	// Root is the workspace that the provider serves. It is hidden from unreviewed code.
	Root string
	// Source is the history. It may hold commits that qabot built and never pushed.
	Source *source.Repo
	// Prefix leads from the top of the repository to the workspace.
	Prefix string
	// Default is the default branch's commit, which says which submodule and LFS addresses get the token.
	Default qa.Commit
	Masker  *redact.Masker
	// PassEnv, Read, Write and Hide are as in runners.Sandbox. Unreviewed code does not get Write.
	PassEnv           []string
	Read, Write, Hide []string
}

// Overlay is laid over a commit: each path, from the workspace, becomes what Files has there, or is deleted.
type Overlay struct {
	Files fs.FS
	// Commit stands in for Files: the paths become what a checkout of that commit has.
	Commit qa.Commit
	Paths  []string
}

// Spec says what to check out.
type Spec struct {
	Commit   qa.Commit
	Overlay  Overlay
	Trust    Trust
	Registry *workspace.Registry // nil reads it from the tree
}

// ErrNoRegistry means that a tree has no registry that can be read.
var ErrNoRegistry = errors.New(workspace.RegistryFile + " cannot be read")

// Provider prepares checkouts. Several may share one Dir, also across processes.
type Provider struct{ options Options }

// New returns a provider, and touches nothing yet.
func New(options Options) *Provider { return &Provider{options} }

// Prepare checks a commit out. The caller closes the Env.
func (p *Provider) Prepare(ctx context.Context, spec Spec) (_ *Env, err error) {
	temp, err := tempdir.Make()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = temp.Remove()
		}
	}()
	top := filepath.Join(temp.Path, "tree")
	if err := p.options.Source.Borrow(ctx, spec.Commit, top); err != nil {
		return nil, err
	}
	if from := spec.Overlay.Commit; from != "" {
		if spec.Overlay.Files, err = p.options.Source.FS(ctx, from); err == nil {
			spec.Overlay.Files, err = fs.Sub(spec.Overlay.Files, path.Join(p.options.Prefix, "."))
		}
		if err != nil {
			return nil, err
		}
	}
	if err := spec.Overlay.apply(top, p.options.Prefix); err != nil {
		return nil, err
	}
	root := filepath.Join(top, filepath.FromSlash(p.options.Prefix))
	if spec.Registry == nil {
		if spec.Registry, err = readRegistry(root); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrNoRegistry, err)
		}
	}
	local, err := runners.NewLocal(runners.Options{Root: root, Registry: spec.Registry, Masker: p.options.Masker, Sandbox: p.sandbox(spec.Trust, top)})
	if err != nil {
		return nil, err
	}
	changed := func(ctx context.Context) ([]string, error) { return p.options.Source.Touched(ctx, spec.Commit, top) }
	return &Env{local: local, registry: spec.Registry, changed: changed, release: temp.Remove}, nil
}

func (p *Provider) sandbox(trust Trust, top string) *runners.Sandbox {
	o := p.options
	sandbox := &runners.Sandbox{PassEnv: o.PassEnv, Read: slices.Concat(o.Read, o.Source.ObjectDirs()), Write: []string{top}, Hide: o.Hide}
	switch trust {
	case Operator:
		return nil
	case Reviewed:
		sandbox.Write, sandbox.Unconfined = append(sandbox.Write, o.Write...), process.CanConfine() != nil
		if o.Dir != "" {
			sandbox.Cache = filepath.Join(o.Dir, "cache")
		}
	default:
		sandbox.Untrusted, sandbox.Hide = true, append(slices.Clone(o.Hide), o.Root)
	}
	return sandbox
}

func readRegistry(dir string) (*workspace.Registry, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	data, err := root.ReadFile(workspace.RegistryFile)
	if err != nil {
		return nil, err
	}
	return workspace.ParseRegistry(data)
}

func (o Overlay) apply(top, prefix string) error {
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, name := range o.Paths {
		if err := root.RemoveAll(path.Join(prefix, name)); err != nil {
			return err
		}
		if _, err := fs.Lstat(o.Files, name); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		err := fs.WalkDir(o.Files, name, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			return copyFile(o.Files, name, root, path.Join(prefix, name))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func copyFile(from fs.FS, name string, to *os.Root, target string) error {
	info, err := fs.Lstat(from, name)
	if err != nil {
		return err
	}
	if err := to.MkdirAll(path.Dir(target), 0o755); err != nil {
		return err
	}
	if info.Mode().Type() == fs.ModeSymlink {
		link, err := fs.ReadLink(from, name)
		if err != nil {
			return err
		}
		return to.Symlink(link, target)
	}
	data, err := fs.ReadFile(from, name)
	if err != nil {
		return err
	}
	return to.WriteFile(target, data, 0o644|info.Mode()&0o111)
}
