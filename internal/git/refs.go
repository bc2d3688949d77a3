package git

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// Ref returns where a ref points, or the zero Hash if there is no such ref.
// One that is damaged is an error, so that it never passes for a fresh start.
func (db *DB) Ref(name string) (Hash, error) {
	text, err := os.ReadFile(filepath.Join(db.dir, filepath.FromSlash(name)))
	if errors.Is(err, fs.ErrNotExist) {
		packed, err := db.packedRefs()
		return packed[name], err
	}
	if err != nil {
		return Hash{}, err
	}
	hash := plumbing.NewHash(strings.TrimSpace(string(text)))
	if hash.IsZero() || string(text) != hash.String()+"\n" {
		return Hash{}, fmt.Errorf("%s does not hold a commit's hash", name)
	}
	return hash, nil
}

// packedRefs are the refs that someone's `git gc` has moved into one file.
func (db *DB) packedRefs() (map[string]Hash, error) {
	refs := map[string]Hash{}
	text, err := os.ReadFile(filepath.Join(db.dir, "packed-refs"))
	if errors.Is(err, fs.ErrNotExist) {
		return refs, nil
	}
	for line := range strings.Lines(string(text)) {
		if hash, name, _ := strings.Cut(strings.TrimSpace(line), " "); plumbing.IsHash(hash) {
			refs[name] = plumbing.NewHash(hash)
		}
	}
	return refs, err
}

// RefNames lists the refs under a prefix such as "refs/heads/".
func (db *DB) RefNames(prefix string) ([]string, error) {
	packed, err := db.packedRefs()
	if err != nil {
		return nil, err
	}
	var names []string
	for name := range packed {
		if strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	err = fs.WalkDir(os.DirFS(db.dir), strings.TrimSuffix(prefix, "/"), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// SetRef durably points a ref at a commit.
func (db *DB) SetRef(name string, hash Hash) error {
	return db.WriteFile(name, []byte(hash.String()+"\n"))
}

// DeleteRef removes a ref.
func (db *DB) DeleteRef(name string) error {
	return db.storage().RemoveReference(plumbing.ReferenceName(name))
}
