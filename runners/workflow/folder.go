package workflow

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"qabot/internal/filetree"
	"qabot/internal/source"
	"qabot/internal/workspace"
)

// tree is the files as a folder is to hold them.
func (f Files) tree() filetree.Files {
	tree := make(filetree.Files, len(f))
	for name, file := range f {
		if !file.Deleted() {
			tree[name] = filetree.File{ID: file.hash, Mode: file.mode, Data: file.data}
		}
	}
	return tree
}

// ignorer tells what the .gitignore files among these have git ignore.
func (f Files) ignorer() func(name string, isDir bool) bool {
	texts := map[string]string{}
	for name, file := range f {
		if path.Base(name) == source.IgnoreFile {
			texts[name] = file.Text()
		}
	}
	return source.Ignorer(texts)
}

var (
	errNotPlain = errors.New("is a link or a device; write a plain file")
	errTooMany  = fmt.Errorf("has more than %d files that are new or changed; keep build output and scratch files in TMPDIR", maxRoleFiles)
	errTooLarge = fmt.Errorf("is larger than %d MiB", maxRoleFile>>20)
)

// readPlain reads a file that a role wrote. It follows no link out of the
// folder, and does not open a pipe, which would wait for ever.
func readPlain(root *os.Root, name string) (File, error) {
	info, err := root.Lstat(name)
	if err != nil {
		return File{}, err
	}
	if !info.Mode().IsRegular() {
		return File{}, errNotPlain
	}
	file, err := root.Open(name)
	if err != nil {
		return File{}, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxRoleFile+1))
	if err == nil && len(data) > maxRoleFile {
		err = errTooLarge
	}
	return newFile(data, info.Mode()), err
}

// isLitterFolder names what toolchains and agents leave behind. A role should
// be free to run the tests, so these are dropped and not held against it.
func isLitterFolder(name string) bool {
	return strings.HasSuffix(name, ".egg-info") || slices.Contains([]string{
		"__pycache__", ".pytest_cache", ".hypothesis", ".mypy_cache", ".ruff_cache", ".tox", ".venv", "venv",
		"htmlcov", "node_modules", ".nyc_output", "coverage", "target", "build", "dist", "bin", "obj",
		"TestResults", ".gradle", ".git", ".codex", ".claude", ".hermes", ".agents", workspace.StateDir,
	}, name)
}

func isLitterFile(name string) bool {
	return Matches(path.Base(name), ".coverage", ".coverage.*", "coverage.*", "*.pyc", "*.out", "*.log", "*.test",
		"lcov.info", ".DS_Store", "Cargo.lock", "package-lock.json")
}

// added lists what is in dir but not among the files, litter apart. What git ignores is litter too, unless the role owns it.
func (f Files) added(dir string, owns []string, ignored func(name string, isDir bool) bool) ([]string, error) {
	known := map[string]bool{}
	for _, name := range slices.Concat(f.Paths(), owns) {
		for folder := name; folder != "." && folder != "/" && !known[folder]; folder = path.Dir(folder) {
			known[folder] = true
		}
	}
	var added []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && !known[name] && (isLitterFolder(entry.Name()) || ignored(name, true) && !Matches(name, owns...)):
			return fs.SkipDir
		case entry.IsDir() || f.Has(name):
		case !known[name] && isLitterFolder(entry.Name()): // a link to one
		case Matches(name, owns...) || !isLitterFile(name) && !ignored(name, false):
			added = append(added, name)
		}
		if len(added) > maxRoleFiles {
			return errTooMany
		}
		return nil
	})
	return added, err
}
