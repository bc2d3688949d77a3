package git

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
)

const (
	// mergeAt small packs are merged into one: each costs a little at every start.
	mergeAt = 40
	// A pack of smallPack bytes is left alone, so that a merge never grows with history.
	smallPack = 4 << 20
)

// Tidy clears away what a crash left, and merges the small packs once there are many.
func (db *DB) Tidy() error {
	files, err := os.ReadDir(db.packDir())
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	packs, err := db.listPacks()
	if err != nil {
		return err
	}
	for _, file := range files {
		path := filepath.Join(db.packDir(), file.Name())
		base, isIndex := strings.CutSuffix(path, ".idx")
		orphan := isIndex && !slices.ContainsFunc(packs, func(p *pack) bool { return p.path == base })
		if orphan || strings.HasPrefix(file.Name(), tempPrefix) {
			if err := db.disk.Remove(path); err != nil {
				return err
			}
		}
	}
	if len(packs) < mergeAt {
		return nil
	}
	small := slices.DeleteFunc(packs, func(p *pack) bool {
		info, err := os.Stat(p.path + ".pack")
		return err != nil || p.damage != nil || info.Size() >= smallPack
	})
	if len(small) < mergeAt {
		return nil
	}
	return db.rewrite(small, nil)
}

// Purge removes from the disk every object that no ref leads to.
func (db *DB) Purge() error {
	names, err := db.RefNames("refs/")
	if err != nil {
		return err
	}
	keep := map[Hash]bool{}
	for _, name := range names {
		tip, err := db.Ref(name)
		if err != nil {
			return err
		}
		if err := walkNew(db, tip, Hash{}, keep); err != nil {
			return err
		}
	}
	packs, err := db.listPacks()
	if err != nil {
		return err
	}
	if packs, err = db.withGarbage(packs, keep); err != nil {
		return err
	}
	if err := db.rewrite(packs, keep); err != nil {
		return err
	}
	loose, _ := fs.Glob(os.DirFS(db.dir), "objects/[0-9a-f][0-9a-f]")
	// With them goes what `git gc` noted of commits that are now gone.
	for _, dir := range append(loose, "objects/info") {
		err = errors.Join(err, os.RemoveAll(filepath.Join(db.dir, dir)))
	}
	return errors.Join(err, db.Tidy())
}

// withGarbage returns the packs that hold anything beyond keep. What the others hold is taken out of keep, as it stays where it is.
func (db *DB) withGarbage(packs []*pack, keep map[Hash]bool) (mixed []*pack, err error) {
	var staying []*idxfile.Entry
	for _, p := range packs {
		entries, err := db.extents(p)
		if err != nil {
			return nil, err
		}
		entries = entries[:len(entries)-1]
		if slices.ContainsFunc(entries, func(entry *idxfile.Entry) bool { return !keep[entry.Hash] }) {
			mixed = append(mixed, p)
		} else {
			staying = append(staying, entries...)
		}
	}
	for _, entry := range staying {
		delete(keep, entry.Hash)
	}
	return mixed, nil
}

// PackedSize is how many bytes a commit and its history take in the packs.
func (db *DB) PackedSize(tip Hash) (size int64, err error) {
	uncounted := map[Hash]bool{}
	if err := walkNew(db, tip, Hash{}, uncounted); err != nil {
		return 0, err
	}
	packs, err := db.listPacks()
	for _, p := range packs {
		entries, err := db.extents(p)
		if err != nil {
			return 0, err
		}
		for i, entry := range entries[:len(entries)-1] {
			if uncounted[entry.Hash] {
				size += int64(entries[i+1].Offset - entry.Offset)
				delete(uncounted, entry.Hash)
			}
		}
	}
	return size, err
}

// rewrite replaces packs with one that holds the objects in keep, or all of theirs if keep is nil.
func (db *DB) rewrite(packs []*pack, keep map[Hash]bool) error {
	writer := db.newPackWriter()
	defer writer.discard()
	for _, p := range packs {
		if err := db.copyPack(writer, p, keep); err != nil {
			return err
		}
	}
	if err := copyObjects(writer, db, keep); err != nil { // any that were loose
		return err
	}
	path, err := writer.save()
	if err != nil {
		return err
	}
	db.Close()
	for _, p := range packs {
		if p.path == path {
			continue
		}
		for _, suffix := range []string{".pack", ".idx", ".bitmap", ".rev"} {
			if err := db.disk.Remove(p.path + suffix); err != nil {
				return err
			}
		}
	}
	_, err = db.listPacks()
	return errors.Join(err, db.disk.SyncDir(db.packDir()))
}

func copyObjects(writer *packWriter, from Objects, hashes map[Hash]bool) error {
	for hash := range hashes {
		if !writer.seen[hash] {
			object, err := from.Read(hash)
			if err != nil {
				return err
			}
			writer.add(hash, object)
		}
	}
	return nil
}

// copyPack copies objects as they are packed, with no new compression. A delta is
// made whole, as its base may be one that has to go.
func (db *DB) copyPack(writer *packWriter, p *pack, keep map[Hash]bool) error {
	entries, err := db.extents(p)
	if err != nil {
		return err
	}
	file, err := os.Open(p.path + ".pack")
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	for i, entry := range entries[:len(entries)-1] {
		if writer.seen[entry.Hash] || (keep != nil && !keep[entry.Hash]) {
			continue
		}
		packed := make([]byte, entries[i+1].Offset-entry.Offset)
		_, err := file.ReadAt(packed, int64(entry.Offset))
		if err != nil || len(packed) == 0 || crc32.ChecksumIEEE(packed) != entry.CRC32 {
			return fmt.Errorf("%s.pack: %w", p.path, errChecksum)
		}
		if !plumbing.ObjectType(packed[0] >> 4 & 7).IsDelta() {
			writer.addPacked(entry.Hash, packed)
		} else if err := copyObjects(writer, db, map[Hash]bool{entry.Hash: true}); err != nil {
			return err
		}
	}
	return nil
}

// extents lists a pack's objects by offset, with one more entry where the last one ends.
func (db *DB) extents(p *pack) ([]*idxfile.Entry, error) {
	if p.damage != nil {
		return nil, fmt.Errorf("%s.idx: %w", p.path, p.damage)
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	info, err := os.Stat(p.path + ".pack")
	if err != nil {
		return nil, err
	}
	end := max(info.Size()-int64(len(Hash{})), 0)
	iterator, err := p.index.EntriesByOffset()
	if err != nil {
		return nil, err
	}
	var entries []*idxfile.Entry
	for {
		entry, err := iterator.Next()
		switch {
		case errors.Is(err, io.EOF):
			return append(entries, &idxfile.Entry{Offset: uint64(end)}), nil
		case err != nil:
			return nil, err
		case entry.Offset >= uint64(end):
			return nil, fmt.Errorf("%s.pack is cut short", p.path)
		}
		entries = append(entries, entry)
	}
}
