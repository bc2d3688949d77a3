package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"qabot/internal/git"
	"qabot/internal/qa"
)

// Export makes dir hold a commit's files and nothing else: whatever else is there
// is deleted. Given paths, it does that for those files or folders alone, which
// lays one commit over another. There is no .git; submodules are empty folders,
// and no filter (LFS, line ends) is applied.
func (r *Repo) Export(ctx context.Context, commit qa.Commit, dir string, paths ...string) error {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	return r.export(ctx, commit, dir, paths, nil)
}

func (r *Repo) export(ctx context.Context, commit qa.Commit, dir string, paths, keep []string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	e := exporter{objects{r}, root, keep}
	return r.complete(ctx, func(hashes []git.Hash) error {
		top, err := r.root(hashes[0])
		if err != nil {
			return err
		}
		for _, name := range paths {
			if err := e.placeBelow(ctx, top, path.Clean(name)); err != nil {
				return err
			}
		}
		return nil
	}, commit)
}

func (r *Repo) root(commit git.Hash) (git.Node, error) {
	if commit.IsZero() {
		return git.Node{}, errors.New("no commit was named")
	}
	return git.Root(objects{r}, commit)
}

type exporter struct {
	objects objects
	root    *os.Root
	keep    []string // paths that stay though the commit lacks them
}

func (e exporter) placeBelow(ctx context.Context, top git.Node, name string) error {
	node, err := git.Lookup(e.objects, top, name)
	if err != nil {
		return err
	}
	parts := strings.Split(name, "/")
	for i := 1; i < len(parts); i++ {
		if err := e.makeFolder(path.Join(parts[:i]...)); err != nil {
			return err
		}
	}
	return e.place(ctx, name, node)
}

// place makes a path what a node says, and leaves alone a file that already is.
func (e exporter) place(ctx context.Context, name string, node git.Node) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case node.IsZero() && e.kept(name):
		return nil
	case node.IsZero():
		return e.remove(name)
	case !writable(name):
		return fmt.Errorf("the commit holds %q, which no checkout may", name)
	case node.IsDir() || node.Mode == filemode.Submodule:
		return e.placeFolder(ctx, name, node)
	case e.holds(name, node):
		return nil
	}
	blob, err := e.objects.Read(node.Hash)
	if err != nil {
		return err
	}
	if err := e.remove(name); err != nil {
		return err
	}
	if node.Mode == filemode.Symlink && runtime.GOOS != "windows" {
		return e.root.Symlink(string(blob.Data), name)
	}
	perm := fs.FileMode(0o644)
	if node.Mode == filemode.Executable {
		perm = 0o755
	}
	return e.root.WriteFile(name, blob.Data, perm)
}

func (e exporter) kept(name string) bool {
	return slices.ContainsFunc(e.keep, func(keep string) bool { return name == keep || strings.HasPrefix(name, keep+"/") })
}

func (e exporter) placeFolder(ctx context.Context, name string, folder git.Node) error {
	nodes, err := git.ReadTree(e.objects, folder)
	if err != nil {
		return err
	}
	if err := e.makeFolder(name); err != nil {
		return err
	}
	present, err := fs.ReadDir(e.root.FS(), name)
	if err != nil {
		return err
	}
	for _, entry := range present { // first, for file systems that ignore case
		if nodes[entry.Name()].IsZero() {
			if err := e.place(ctx, path.Join(name, entry.Name()), git.Node{}); err != nil {
				return err
			}
		}
	}
	for _, child := range slices.Sorted(maps.Keys(nodes)) {
		if err := e.place(ctx, path.Join(name, child), nodes[child]); err != nil {
			return err
		}
	}
	return nil
}

// makeFolder replaces anything but a real folder, so that no link is ever written through.
func (e exporter) makeFolder(name string) error {
	info, err := e.root.Lstat(name)
	if err == nil && info.IsDir() {
		if info.Mode().Perm()&0o700 == 0o700 {
			return nil
		}
		return e.root.Chmod(name, 0o755)
	}
	if err := e.remove(name); err != nil {
		return err
	}
	return e.root.Mkdir(name, 0o755)
}

// remove deletes a path, even where a case has left folders that forbid it, as Go's module cache does.
func (e exporter) remove(name string) error {
	if e.root.RemoveAll(name) == nil {
		return nil
	}
	_ = fs.WalkDir(e.root.FS(), name, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = e.root.Chmod(name, 0o700)
		}
		return nil
	})
	return e.root.RemoveAll(name)
}

// holds compares content, as a case can set a file's time and size to anything.
func (e exporter) holds(name string, node git.Node) bool {
	info, err := e.root.Lstat(name)
	if err != nil {
		return false
	}
	if node.Mode == filemode.Symlink {
		target, err := e.root.Readlink(name)
		return err == nil && git.BlobHash([]byte(filepath.ToSlash(target))) == node.Hash
	}
	if !info.Mode().IsRegular() || info.Size() > maxCompared || (info.Mode()&0o100 != 0) != (node.Mode == filemode.Executable) {
		return false
	}
	data, err := e.root.ReadFile(name)
	return err == nil && git.BlobHash(data) == node.Hash
}

// A file over maxCompared bytes is written again unread: a case may have made it any size.
const maxCompared = 32 << 20

// writable refuses a path that some file system would take for a repository's own folder.
func writable(name string) bool {
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '/' || r == '\\' }) {
		part, _, _ = strings.Cut(strings.ToLower(part), ":")
		if part = strings.TrimRight(part, ". "); part == ".git" || part == "git~1" {
			return false
		}
	}
	return !strings.Contains(name, "\x00")
}
