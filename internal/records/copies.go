package records

import (
	"maps"
	"os"
	"slices"

	"qabot/internal/git"
)

// Copies is the view's copy of the issue tracker.
type Copies struct {
	// Snapshot is nil if it is absent, or not as it was written.
	Snapshot []byte
	store    *Store
	files    map[string]shownFile
}

// Copies reads what the last sync on this machine left in view.
func (s *Store) Copies() Copies {
	state, err := s.loadViewState()
	if err != nil {
		return Copies{store: s}
	}
	copies := Copies{store: s, files: state.Files}
	if !copies.Has(snapshotFile) {
		return copies
	}
	if data, err := os.ReadFile(s.inWorkTree(snapshotFile)); err == nil && git.BlobHash(data).String() == state.Files[snapshotFile].Blob {
		copies.Snapshot = data
	}
	return copies
}

// Has reports whether a file is there, and of the size that it was written with.
func (c Copies) Has(name string) bool {
	shown, known := c.files[name]
	info, err := os.Lstat(c.store.inWorkTree(name))
	return known && err == nil && info.Mode().IsRegular() && info.Size() == shown.Size
}

// Mirrors lists the mirrors that were written, whether or not they are still there.
func (c Copies) Mirrors() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.files)), func(name string) bool { return !copied(name) || name == snapshotFile })
}
