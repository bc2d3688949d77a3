package filetree

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// Copy copies a folder from beneath one root to the same place beneath another, with its times. It follows
// no link. A file or folder that link chooses becomes a link to the original instead; link may be nil.
func Copy(from, to, folder string, link func(name string, entry fs.DirEntry) bool) error {
	source, err := os.OpenRoot(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	target, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer func() { _ = target.Close() }()
	if err := target.MkdirAll(path.Dir(folder), 0o755); err != nil {
		return err
	}
	return copier(link).copyFolder(source, target, folder, folder)
}

type copier func(name string, entry fs.DirEntry) bool

// copyFolder opens each folder as a root of its own, so that a file costs the same at any depth.
func (c copier) copyFolder(sourceParent, targetParent *os.Root, base, name string) error {
	source, err := sourceParent.OpenRoot(base)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	if err := targetParent.MkdirAll(base, 0o755); err != nil {
		return err
	}
	target, err := targetParent.OpenRoot(base)
	if err != nil {
		return err
	}
	defer func() { _ = target.Close() }()
	entries, err := fs.ReadDir(source.FS(), ".")
	for _, entry := range entries {
		if failed := c.copyEntry(source, target, entry, path.Join(name, entry.Name())); err == nil {
			err = failed // and the rest is still copied
		}
	}
	return err
}

func (c copier) copyEntry(source, target *os.Root, entry fs.DirEntry, name string) error {
	base := entry.Name()
	switch {
	case entry.Type() == fs.ModeSymlink:
		to, err := source.Readlink(base)
		if err != nil {
			return err
		}
		return target.Symlink(to, base)
	case c != nil && c(name, entry):
		return target.Symlink(filepath.Join(source.Name(), base), base)
	case entry.IsDir():
		return c.copyFolder(source, target, base, name)
	case entry.Type().IsRegular():
		return copyFile(source, target, base)
	}
	return nil
}

func copyFile(source, target *os.Root, name string) error {
	from, err := source.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	info, err := from.Stat()
	if err != nil {
		return err
	}
	to, err := target.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close(), target.Chtimes(name, info.ModTime(), info.ModTime()))
}
