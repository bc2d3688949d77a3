package source

import (
	"bytes"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/index"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"qabot/internal/git"
	"qabot/internal/qa"
)

// libraryReader reads with go-git, for a machine that has no git.
type libraryReader struct{ *Checkout }

// storage is opened anew each time, as one that is kept fails after `git gc`.
func (c *Checkout) storage() *filesystem.Storage {
	files := dotgit.NewRepositoryFilesystem(osfs.New(c.gitDir), osfs.New(c.commonDir))
	return filesystem.NewStorageWithOptions(files, cache.NewObjectLRU(16*cache.MiByte),
		filesystem.Options{AlternatesFS: osfs.New(filepath.VolumeName(c.Root) + string(filepath.Separator))})
}

// storedObjects reads objects with go-git.
type storedObjects struct{ storage *filesystem.Storage }

func (s storedObjects) Read(hash git.Hash) (git.Object, error) {
	return git.Load(s.storage.EncodedObject(plumbing.AnyObject, hash))
}

func (r libraryReader) head() (qa.Commit, time.Time, error) {
	storage := r.storage()
	ref, err := storer.ResolveReference(storage, plumbing.HEAD)
	if errors.Is(err, plumbing.ErrReferenceNotFound) {
		_, err = storage.Reference(plumbing.HEAD) // there, but its branch has no commit yet
		return "", time.Time{}, err
	}
	if err != nil {
		return "", time.Time{}, err
	}
	commit, err := git.ReadCommit(storedObjects{storage}, ref.Hash())
	if err != nil {
		return "", time.Time{}, err
	}
	return qa.Commit(ref.Hash().String()), commit.Committer.When.UTC(), nil
}

func (r libraryReader) changed() ([]string, error) {
	storage := r.storage()
	root, err := git.Root(storedObjects{storage}, plumbing.NewHash(string(r.Head)))
	if err != nil {
		return nil, err
	}
	committed, err := git.Files(storedObjects{storage}, root)
	if err != nil {
		return nil, err
	}
	staged, err := storage.Index()
	if err != nil {
		return nil, err
	}
	var changed []string
	for _, entry := range staged.Entries {
		if committed[entry.Name] != (git.Node{Mode: entry.Mode, Hash: entry.Hash}) || !r.matches(entry) {
			changed = append(changed, entry.Name)
		}
		delete(committed, entry.Name)
	}
	for name := range committed {
		changed = append(changed, name)
	}
	slices.Sort(changed)
	return slices.Compact(changed), nil
}

// matches reports whether a file is as the index has it, line ends apart.
func (r libraryReader) matches(entry *index.Entry) bool {
	file := filepath.Join(r.Root, filepath.FromSlash(entry.Name))
	if entry.SkipWorktree || entry.Mode == filemode.Submodule {
		return true
	}
	if target, err := os.Readlink(file); err == nil {
		return git.BlobHash([]byte(filepath.ToSlash(target))) == entry.Hash
	}
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 2*int64(entry.Size)+maxCompared {
		return false // a pipe would never end, and a file grown so large has changed
	}
	data, err := os.ReadFile(file)
	return err == nil && (git.BlobHash(data) == entry.Hash ||
		git.BlobHash(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))) == entry.Hash)
}

func (r libraryReader) tracked(prefix string, names []string) ([]string, error) {
	staged, err := r.storage().Index()
	if err != nil {
		return nil, err
	}
	var files []string
	for _, name := range names {
		name = path.Join(prefix, name)
		for _, entry := range staged.Entries {
			if name == "." || entry.Name == name || strings.HasPrefix(entry.Name, name+"/") {
				files = append(files, entry.Name)
			}
		}
	}
	return files, nil
}

func (r libraryReader) origin() string {
	config, err := r.storage().Config()
	if err != nil || config.Remotes["origin"] == nil || len(config.Remotes["origin"].URLs) == 0 {
		return ""
	}
	return config.Remotes["origin"].URLs[0]
}

// maxCompared is the size beyond which a file is taken to differ, unread.
const maxCompared = 32 << 20
