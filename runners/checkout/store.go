package checkout

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"qabot/internal/atomicfile"
	"qabot/internal/filetree"
	"qabot/internal/tempdir"
)

// What a provider keeps in its Dir. Cases can write only in a tree, and in the cache.
const (
	treesDir      = "trees"
	cacheDir      = "cache"
	submodulesDir = "submodules"
	lfsDir        = "lfs"
	lockFile      = "lock"
	trimmedFile   = "trimmed" // names the workspace, and its time is that of the last trim
)

const (
	// DefaultLimit is the size, in bytes, that one repository's trees and caches are trimmed to.
	DefaultLimit = 10 << 30
	// trimInterval keeps the cost of measuring away from the steps of a bisection.
	trimInterval = 10 * time.Minute
	// maxIdle is how long anything is kept unused.
	maxIdle   = 30 * 24 * time.Hour
	lockPause = 20 * time.Millisecond
)

// store is a provider's Dir while it is in use. Its users share a lock, and trimming needs that alone.
type store struct {
	dir   string
	close func() error
}

func (p *Provider) openStore(ctx context.Context) (store, error) {
	dir, err := filepath.Abs(p.options.Dir)
	if p.options.Dir == "" {
		dir, err = p.defaultDir()
	}
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil && p.options.Dir == "" { // as in a container with no home: all is only slower
		temp, err := tempdir.Make()
		if err != nil {
			return store{}, err
		}
		dir, err = filepath.EvalSymlinks(temp.Path)
		return store{dir, temp.Remove}, err
	}
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return store{}, err
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	if _, err := lock.TryRLockContext(ctx, lockPause); err != nil {
		return store{}, err
	}
	return store{dir, func() error { return errors.Join(lock.Close(), p.trim(dir)) }}, nil
}

// DefaultPlace holds the Dir of each provider that was given none. It is "" if there is no such place.
func DefaultPlace() string {
	home, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, "qabot", "checkouts")
}

func (p *Provider) defaultDir() (string, error) {
	place, top := DefaultPlace(), p.workTree()
	if place == "" || top != "" && filetree.Within(filepath.ToSlash(place), filepath.ToSlash(top)) {
		return "", errors.New("there is no cache folder outside the repository")
	}
	return filepath.Join(place, digest(p.options.Root)), nil
}

// trim brings the store down to its limit, unless it is in use or was trimmed just now.
func (p *Provider) trim(dir string) error {
	note := filepath.Join(dir, trimmedFile)
	if info, err := os.Stat(note); err == nil && time.Since(info.ModTime()).Abs() < trimInterval {
		return nil
	}
	return whileUnused(dir, func() error {
		if p.options.Dir == "" {
			removeAbandoned(filepath.Dir(dir))
		}
		err := errors.Join(atomicfile.WriteView(note, []byte(p.options.Root)), os.Chtimes(note, time.Time{}, time.Now()))
		for _, name := range excess(partsOf(dir), cmp.Or(p.options.Limit, DefaultLimit), time.Now()) {
			err = errors.Join(err, discard(dir, name))
		}
		return err
	})
}

func whileUnused(dir string, change func() error) error {
	lock := flock.New(filepath.Join(dir, lockFile))
	if locked, err := lock.TryLock(); !locked {
		return err
	}
	return errors.Join(change(), lock.Close())
}

// discard renames before it deletes, since a kill must not leave a tool half of its cache.
func discard(dir, name string) error {
	trash := filepath.Join(dir, "trash")
	if err := tempdir.RemoveAll(trash); err != nil {
		return err
	}
	_ = os.Mkdir(trash, 0o700) // Rename tells
	if info, err := os.Lstat(name); err == nil && info.IsDir() {
		_ = os.Chmod(name, 0o700) // moving a folder writes to it
	}
	return errors.Join(os.Rename(name, filepath.Join(trash, "part")), tempdir.RemoveAll(trash))
}

// removeAbandoned removes the stores of workspaces that are gone or idle.
func removeAbandoned(stores string) {
	entries, _ := os.ReadDir(stores) // what cannot be removed now may be next time
	for _, entry := range entries {
		dir := filepath.Join(stores, entry.Name())
		root, unread := os.ReadFile(filepath.Join(dir, trimmedFile))
		used, err := os.Stat(filepath.Join(dir, trimmedFile))
		if unread != nil {
			used, err = entry.Info()
		}
		if unread == nil && !exists(string(root)) || err == nil && time.Since(used.ModTime()) > maxIdle {
			_ = whileUnused(dir, func() error { return tempdir.RemoveAll(dir) })
		}
	}
}

// part is what is kept or removed as a whole: a tool's cache is damaged by the loss of single files.
type part struct {
	path string
	size int64
	// lastUsed is set for a submodule's history, which goes by age and not by size, as checkouts borrow from it.
	lastUsed time.Time
}

func partsOf(dir string) (parts []part) {
	for _, kind := range []string{treesDir, cacheDir, lfsDir, submodulesDir} {
		entries, _ := os.ReadDir(filepath.Join(dir, kind)) // there may be none
		for _, entry := range entries {
			found := part{path: filepath.Join(dir, kind, entry.Name())}
			if info, err := entry.Info(); err == nil && kind == submodulesDir {
				found.lastUsed = info.ModTime()
			} else {
				found.size = sizeOf(found.path)
			}
			parts = append(parts, found)
		}
	}
	return parts
}

func sizeOf(dir string) (size int64) {
	const block = 4096
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			size += (info.Size() + block - 1) / block * block
			if info.IsDir() && info.Mode().Perm()&0o500 != 0o500 {
				_ = os.Chmod(name, 0o700) // or it would hide what it holds
			}
		}
		return nil
	})
	return size
}

// excess chooses the parts to remove: those long unused, and the largest until the rest fit.
func excess(parts []part, limit int64, now time.Time) (paths []string) {
	var total int64
	for _, p := range slices.SortedFunc(slices.Values(parts), func(a, b part) int { return cmp.Compare(a.size, b.size) }) {
		if total += p.size; total > limit || !p.lastUsed.IsZero() && now.Sub(p.lastUsed) > maxIdle {
			paths = append(paths, p.path)
		}
	}
	return paths
}

// takeFolder locks the first folder that is free. It is nearly always the same one, and so the tools' caches stay warm.
func (s store) takeFolder() (dir string, release func() error, err error) {
	for n := 1; ; n++ {
		dir = filepath.Join(s.dir, treesDir, strconv.Itoa(n))
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return "", nil, err
		}
		lock := flock.New(filepath.Join(dir, lockFile))
		if locked, err := lock.TryLock(); locked || err != nil {
			return dir, lock.Close, err
		}
	}
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}
