package runners

import (
	"os"
	"path"
	"path/filepath"
	"sync"

	"qabot/internal/source"
)

// trackedFiles tells the files that git tracks, and so are no secret from the code's readers, from the rest.
type trackedFiles struct {
	root     string
	checkout *source.Checkout
	names    func() map[string]bool // nil outside a repository
}

// newTrackedFiles finds the repository now, before a case can put another in its place, and reads it when asked.
func newTrackedFiles(root string, known []string) (*trackedFiles, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, err
	}
	checkout, list := &source.Checkout{}, func([]string) ([]string, error) { return known, nil }
	if known == nil {
		if checkout, err = source.Locate(root); err != nil || checkout.Root == "" {
			return &trackedFiles{checkout: checkout}, err
		}
		list = checkout.Tracked
	}
	return &trackedFiles{root, checkout, sync.OnceValue(func() map[string]bool {
		files, _ := list([]string{"."}) // where git cannot tell, nothing is taken
		names := make(map[string]bool, len(files))
		for _, file := range files {
			names[file] = true
		}
		return names
	})}, nil
}

// has judges a link by the file that it leads to. Outside a repository every file counts.
func (t *trackedFiles) has(name string) bool {
	if t.names == nil {
		return true
	}
	file := filepath.Join(t.root, name)
	if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() && t.names()[path.Clean(name)] {
		return true
	}
	target, err := filepath.EvalSymlinks(file)
	if err == nil {
		target, err = filepath.Rel(t.root, target)
	}
	return err == nil && t.names()[filepath.ToSlash(target)]
}
