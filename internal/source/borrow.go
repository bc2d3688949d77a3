package source

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"qabot/internal/atomicfile"
	"qabot/internal/qa"
)

// Borrow is Export, with a .git of the folder's own, for cases that ask git
// where they are. It borrows its objects, so nothing done there reaches the
// repositories that hold them. It has no branches or tags.
func (r *Repo) Borrow(ctx context.Context, commit qa.Commit, dir string) error {
	if err := r.Export(ctx, commit, dir); err != nil {
		return err
	}
	staged, err := r.index(commit, dir)
	if err != nil {
		return err
	}
	files := map[string][]byte{
		"HEAD": []byte(commit + "\n"), "index": staged, "refs/.keep": {},
		"objects/info/alternates": []byte(strings.Join(r.ObjectDirs(), "\n") + "\n"),
	}
	for name, data := range files {
		if err := atomicfile.WriteView(filepath.Join(dir, ".git", filepath.FromSlash(name)), data); err != nil {
			return err
		}
	}
	return nil
}

// ObjectDirs lists the folders that git reads in a borrowed checkout.
func (r *Repo) ObjectDirs() []string {
	var dirs []string
	homes := []string{r.db.Dir()}
	if r.checkout != nil {
		homes = append(homes, r.checkout.checkout.commonDir)
	}
	for _, home := range homes {
		if dir := filepath.Join(home, "objects"); isFolder(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
