package git

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"qabot/internal/atomicfile"
)

// Disk is every step by which a DB changes its folder.
type Disk interface {
	CreateTemp(dir string) (File, error)
	Rename(from, to string) error
	Remove(path string) error
	SyncDir(dir string) error
}

// File is a file being written.
type File interface {
	io.ReadWriteSeeker
	io.Closer
	Name() string
	Sync() error
}

// tempPrefix is the one that git itself knows as garbage.
const tempPrefix = "tmp_"

// OS is the real disk.
type OS struct{}

// CreateTemp makes a new file in dir, and dir if need be.
func (OS) CreateTemp(dir string) (File, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, tempPrefix+"*")
	if err != nil {
		return nil, err
	}
	_ = file.Chmod(0o644) // some file systems have no modes
	return file, nil
}

// Rename moves a file, making the folder that it goes to.
func (OS) Rename(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	return os.Rename(from, to)
}

// Remove deletes a file, if it is there.
func (OS) Remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// SyncDir makes the renames in a folder durable.
func (OS) SyncDir(dir string) error { return atomicfile.SyncDir(dir) }

// place puts a file at path, whole or not at all. The caller syncs the folder.
func (db *DB) place(path string, data []byte) error {
	temp, err := db.disk.CreateTemp(db.packDir())
	if err != nil {
		return err
	}
	if _, err = temp.Write(data); err == nil {
		err = temp.Sync()
	}
	if err = errors.Join(err, temp.Close()); err == nil {
		err = db.disk.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = db.disk.Remove(temp.Name())
	}
	return err
}

// WriteFile durably replaces a file of the repository.
func (db *DB) WriteFile(name string, data []byte) error {
	path := filepath.Join(db.dir, filepath.FromSlash(name))
	if err := db.place(path, data); err != nil {
		return err
	}
	return db.disk.SyncDir(filepath.Dir(path))
}
