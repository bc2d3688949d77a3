package source

import (
	"context"
	"os"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"qabot/internal/git"
	"qabot/internal/qa"
)

// Touched lists the files of a commit that differ in dir, where CheckOut put it. It is Dirty for
// a folder that confined code has written to: git would obey the settings of a submodule planted there.
func (r *Repo) Touched(ctx context.Context, commit qa.Commit, dir string) (touched []string, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	e := exporter{objects: objects{r}, root: root}
	err = r.complete(ctx, func(hashes []git.Hash) error {
		top, err := r.root(hashes[0])
		if err != nil {
			return err
		}
		files, err := git.Files(e.objects, top)
		for name, node := range files {
			info, missing := root.Lstat(name)
			unread := node.Mode == filemode.Submodule || (missing == nil && info.Size() > maxCompared)
			if !unread && !e.holds(name, node) {
				touched = append(touched, name)
			}
		}
		return err
	}, commit)
	slices.Sort(touched)
	return touched, err
}
