package runners

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"qabot/internal/source"
)

// trackedFiles tells the files that git tracks, and so are no secret from the code's readers, from the rest.
type trackedFiles struct {
	root     string
	checkout *source.Checkout
	names    func() []string // sorted; nil outside a repository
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
	return &trackedFiles{root, checkout, sync.OnceValue(func() []string {
		files, _ := list([]string{"."}) // where git cannot tell, nothing is taken
		return slices.Compact(slices.Sorted(slices.Values(files)))
	})}, nil
}

// has judges a link by the file that it leads to. Outside a repository every file counts.
func (t *trackedFiles) has(name string) bool {
	if t.names == nil {
		return true
	}
	file := filepath.Join(t.root, name)
	if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() && t.lists(path.Clean(name)) {
		return true
	}
	target, err := filepath.EvalSymlinks(file)
	if err == nil {
		target, err = filepath.Rel(t.root, target)
	}
	return err == nil && t.lists(filepath.ToSlash(target))
}

func (t *trackedFiles) lists(name string) bool {
	_, found := slices.BinarySearch(t.names(), name)
	return found
}

// in returns the sorted names of the tracked files right in a folder. It is empty for a folder that is a link.
func (t *trackedFiles) in(folder string) (names []string) {
	if t.names == nil {
		return nil
	}
	first, _ := slices.BinarySearch(t.names(), folder+"/")
	for _, file := range t.names()[first:] {
		name, inside := strings.CutPrefix(file, folder+"/")
		if !inside {
			break
		}
		if !strings.Contains(name, "/") {
			names = append(names, name)
		}
	}
	return names
}
