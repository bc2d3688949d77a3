package git

import (
	"bytes"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// pack is a pack file and its index.
type pack struct {
	path   string // without .pack or .idx
	index  *idxfile.MemoryIndex
	damage error // why there is no index
	file   *packfile.Packfile
	bytes  io.ReaderAt // of file
}

var errChecksum = errors.New("its content does not match its checksum")

func openPack(path string) *pack {
	p := &pack{path: path}
	p.index, p.damage = readIndex(path + ".idx")
	return p
}

func readIndex(path string) (*idxfile.MemoryIndex, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if _, err := checksum(bytes.NewReader(data), int64(len(data))); err != nil {
		return nil, err
	}
	index := idxfile.NewMemoryIndex()
	if err := idxfile.NewDecoder(bytes.NewReader(data)).Decode(index); err != nil {
		return nil, err
	}
	return index, nil
}

// checksum checks and returns the hash that ends a pack or an index.
func checksum(file io.Reader, size int64) (Hash, error) {
	sum := sha1.New()
	if _, err := io.CopyN(sum, file, size-sha1.Size); err != nil {
		return Hash{}, err
	}
	var stated Hash
	if _, err := io.ReadFull(file, stated[:]); err != nil || stated != Hash(sum.Sum(nil)) {
		return Hash{}, errChecksum
	}
	return stated, nil
}

func (p *pack) has(hash Hash) bool {
	if p.index == nil {
		return false
	}
	found, _ := p.index.Contains(hash)
	return found
}

func (p *pack) read(hash Hash, objects cache.Object) (Object, error) {
	if p.file == nil {
		file, err := osfs.New(filepath.Dir(p.path)).Open(filepath.Base(p.path) + ".pack")
		if err != nil {
			return Object{}, err
		}
		p.file, p.bytes = packfile.NewPackfileWithCache(p.index, nil, file, objects, 0), file
	}
	if object, large := p.readLarge(hash); large {
		return object, nil
	}
	object, err := Load(p.file.Get(hash))
	if err != nil {
		p.close() // a failed read leaves the scanner inside an object
		return Object{}, fmt.Errorf("%s.pack is damaged: %s", filepath.Base(p.path), err.Error())
	}
	return object, nil
}

func (p *pack) close() {
	if p.file != nil {
		_ = p.file.Close()
		p.file = nil
	}
}

// Damage returns what is wrong with each pack or index that is not as it was
// written, by its path in the repository.
func (db *DB) Damage() (map[string]error, error) {
	db.Close()
	packs, err := db.listPacks()
	damage := map[string]error{}
	for _, p := range packs {
		name := "objects/pack/" + filepath.Base(p.path)
		if p.damage != nil {
			damage[name+".idx"] = p.damage
		} else if err := p.check(); err != nil {
			damage[name+".pack"] = err
		}
	}
	return damage, err
}

func (p *pack) check() error {
	file, err := os.Open(p.path + ".pack")
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	sum, err := checksum(file, info.Size())
	if err == nil && sum != p.index.PackfileChecksum {
		return errors.New("it is not the pack that its index describes")
	}
	return err
}

func (db *DB) listPacks() ([]*pack, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	err := db.scan()
	packs := make([]*pack, 0, len(db.packs))
	for _, p := range db.packs {
		packs = append(packs, p)
	}
	return packs, err
}

// Connected returns an error unless every object that a commit leads to is here.
func (db *DB) Connected(tip Hash) error {
	reached := map[Hash]bool{}
	if err := walkNew(db, tip, Hash{}, reached); err != nil {
		return err
	}
	for hash := range reached {
		if !db.Has(hash) {
			if _, err := db.Read(hash); err != nil {
				return err
			}
		}
	}
	return nil
}
