// Package git is a bare git repository that qabot alone writes, and the talk
// with its remote.
//
// It uses go-git's formats and transport but not its porcelain, which writes a
// loose file for each object, syncs nothing, and walks all history to push.
// Here a commit is one pack, on disk before any ref names it, and a push costs
// only what it adds. Writers must hold Lock; readers need nothing.
package git

import (
	"bytes"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/gofrs/flock"
)

// Hash names a git object. The zero value stands for none.
type Hash = plumbing.Hash

// Object is a git object's type and content.
type Object struct {
	Type plumbing.ObjectType
	Data []byte
}

// Hash is the object's name.
func (o Object) Hash() Hash {
	sum := sha1.New()
	_, _ = fmt.Fprintf(sum, "%s %d\x00", o.Type, len(o.Data))
	sum.Write(o.Data)
	return Hash(sum.Sum(nil))
}

// BlobHash is the name that git gives a file's content.
func BlobHash(data []byte) Hash { return Object{plumbing.BlobObject, data}.Hash() }

// Objects is anywhere that objects can be read from.
type Objects interface {
	Read(Hash) (Object, error)
}

// ErrMissing means that an object is not there.
var ErrMissing = plumbing.ErrObjectNotFound

// cacheSize holds the delta bases of a fetched pack without weighing on a heartbeat's memory.
const cacheSize = 8 * cache.MiByte

// DB is a bare repository. It is safe for concurrent use.
type DB struct {
	dir  string
	disk Disk

	mu    sync.Mutex
	packs map[string]*pack // nil until first read
	cache cache.Object
	// recent holds what the last batches were given, which the push and the view ask for next.
	recent     map[Hash]Object
	recentSize int
}

// Open returns the repository in dir, which need not exist until it is locked.
func Open(dir string, disk Disk) *DB {
	return &DB{dir: dir, disk: disk, cache: cache.NewObjectLRU(cacheSize)}
}

// Dir is the repository's folder.
func (db *DB) Dir() string { return db.dir }

func (db *DB) packDir() string { return filepath.Join(db.dir, "objects", "pack") }

// Close lets go of open files. The DB opens them again if it is used.
func (db *DB) Close() {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, p := range db.packs {
		p.close()
	}
	db.packs, db.recent, db.recentSize = nil, nil, 0
	db.cache.Clear()
}

const lockFile = "qabot.lock"

// Lock waits for the right to write, and makes the repository, with HEAD at head, if it is not there.
func (db *DB) Lock(ctx context.Context, head string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Join(db.dir, "refs"), 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(db.dir, lockFile))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, err
	}
	unlock = func() { _ = lock.Unlock() }
	db.mu.Lock()
	err = db.scan()
	db.mu.Unlock()
	if err == nil {
		err = db.create(head)
	}
	if err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// Config is the whole of the repository's configuration. It names no remote, so no token.
const Config = "[core]\n\trepositoryformatversion = 0\n\tbare = true\n[gc]\n\tauto = 0\n"

func (db *DB) create(head string) error {
	if _, err := os.Stat(filepath.Join(db.dir, "HEAD")); err == nil {
		return nil
	}
	if err := db.place(filepath.Join(db.dir, "config"), []byte(Config)); err != nil {
		return err
	}
	return db.WriteFile("HEAD", []byte("ref: "+head+"\n"))
}

// Read returns an object, having checked it against its name.
func (db *DB) Read(hash Hash) (Object, error) {
	if object, ok := db.recall(hash); ok {
		return object, nil
	}
	object, err := db.read(hash)
	if err == nil && object.Hash() != hash {
		err = errors.New("its content does not match its name")
	}
	if err != nil {
		return Object{}, fmt.Errorf("object %s: %w", hash, err)
	}
	return object, nil
}

// remember keeps a copy of an object while there is room.
func (db *DB) remember(hash Hash, object Object) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if _, known := db.recent[hash]; known || db.recentSize+len(object.Data) > int(cacheSize) {
		return
	}
	if db.recent == nil {
		db.recent = map[Hash]Object{}
	}
	db.recent[hash] = Object{object.Type, bytes.Clone(object.Data)}
	db.recentSize += len(object.Data)
}

// recall returns a remembered object, if its batch was saved.
func (db *DB) recall(hash Hash) (Object, bool) {
	db.mu.Lock()
	object, known := db.recent[hash]
	db.mu.Unlock()
	return Object{object.Type, bytes.Clone(object.Data)}, known && db.Has(hash)
}

func (db *DB) read(hash Hash) (Object, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if object, err := db.readPacked(hash); err == nil {
		return object, nil
	}
	// Another process may have added or merged packs.
	if err := db.scan(); err != nil {
		return Object{}, err
	}
	object, err := db.readPacked(hash)
	if !errors.Is(err, ErrMissing) {
		return object, err
	}
	if _, err := os.Stat(filepath.Join(db.dir, "objects", hash.String()[:2], hash.String()[2:])); err != nil {
		return Object{}, ErrMissing
	}
	return Load(db.storage().EncodedObject(plumbing.AnyObject, hash)) // git itself leaves loose objects
}

func (db *DB) readPacked(hash Hash) (Object, error) {
	err := ErrMissing
	for _, p := range db.packs {
		if p.has(hash) {
			var object Object
			if object, err = p.read(hash, db.cache); err == nil {
				return object, nil
			}
		}
	}
	return Object{}, err
}

// Load reads one of go-git's objects.
func Load(encoded plumbing.EncodedObject, err error) (Object, error) {
	if err != nil {
		return Object{}, err
	}
	reader, err := encoded.Reader()
	if err != nil {
		return Object{}, err
	}
	data := make([]byte, encoded.Size())
	_, err = io.ReadFull(reader, data)
	return Object{encoded.Type(), data}, errors.Join(err, reader.Close())
}

// Has reports whether a pack holds an object. It is exact only under Lock.
func (db *DB) Has(hash Hash) bool {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, p := range db.packs {
		if p.has(hash) {
			return true
		}
	}
	return false
}

// scan brings the list of packs up to date with the folder.
func (db *DB) scan() error {
	files, err := os.ReadDir(db.packDir())
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	packs := map[string]*pack{}
	for _, file := range files {
		name, ok := strings.CutSuffix(file.Name(), ".pack")
		if !ok {
			continue
		}
		if packs[name] = db.packs[name]; packs[name] == nil {
			packs[name] = openPack(filepath.Join(db.packDir(), name))
		}
		delete(db.packs, name)
	}
	for _, gone := range db.packs {
		gone.close()
	}
	db.packs = packs
	return nil
}

func (db *DB) storage() *filesystem.Storage {
	return filesystem.NewStorage(osfs.New(db.dir), cache.NewObjectLRU(cacheSize))
}
