package source

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing/format/index"

	"qabot/internal/atomicfile"
	"qabot/internal/git"
	"qabot/internal/qa"
)

// Dir is qabot's own bare repository. Cases that run git in a worktree must be able to read it, and never to write it.
func (r *Repo) Dir() string { return r.db.Dir() }

// CheckOut makes dir a clean, detached worktree of a clone of qabot's own, at a commit,
// which it fetches if need be. Files that are already right keep their times.
// Everything untracked is deleted, but for the paths in keep, such as ".qa".
func (r *Repo) CheckOut(ctx context.Context, commit qa.Commit, dir string, keep ...string) error {
	if r.checkout != nil {
		return fmt.Errorf("%s is a user's repository, and qabot checks nothing out of one", r.checkout.checkout.Root)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	// This deletes the .git that is there, which a case may have replaced.
	if err := r.export(ctx, commit, dir, []string{"."}, keep); err != nil {
		return err
	}
	staged, err := r.index(commit, dir)
	if err != nil {
		return err
	}
	own := r.worktreeDir(dir)
	for name, data := range map[string][]byte{
		"HEAD": []byte(commit + "\n"), "index": staged, "commondir": []byte("../..\n"), "gitdir": []byte(filepath.Join(dir, ".git") + "\n"),
	} {
		if err := atomicfile.WriteView(filepath.Join(own, name), data); err != nil {
			return err
		}
	}
	return atomicfile.WriteView(filepath.Join(dir, ".git"), []byte("gitdir: "+filepath.ToSlash(own)+"\n"))
}

// RemoveWorktree deletes what CheckOut made.
func (r *Repo) RemoveWorktree(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer func() { _ = parent.Close() }()
	if err := (exporter{root: parent}).remove(filepath.Base(dir)); err != nil {
		return err
	}
	return os.RemoveAll(r.worktreeDir(dir))
}

func (r *Repo) worktreeDir(dir string) string {
	name := sha256.Sum256([]byte(dir))
	return filepath.Join(r.db.Dir(), "worktrees", fmt.Sprintf("%x", name[:8]))
}

func (r *Repo) index(commit qa.Commit, dir string) ([]byte, error) {
	hash, err := parse(commit)
	if err != nil {
		return nil, err
	}
	root, err := r.root(hash)
	if err != nil {
		return nil, err
	}
	files, err := git.Files(objects{r}, root)
	if err != nil {
		return nil, err
	}
	staged := &index.Index{Version: 2}
	for name, node := range files {
		info, err := os.Lstat(filepath.Join(dir, filepath.FromSlash(name)))
		if err != nil {
			return nil, err
		}
		staged.Entries = append(staged.Entries, &index.Entry{
			Name: name, Hash: node.Hash, Mode: node.Mode, ModifiedAt: info.ModTime(),
			Size: uint32(info.Size()),
		})
	}
	var encoded bytes.Buffer
	err = index.NewEncoder(&encoded).Encode(staged)
	return encoded.Bytes(), err
}
