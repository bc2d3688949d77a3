// Package filetree makes a folder hold given files and nothing else, and finds
// out later which of them have changed.
//
// The folder may have been written by code that is not trusted. So nothing in it
// is believed but what the kernel says: a file stays only while its change time,
// which no program can set, is the one that was noted when it was written.
package filetree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"qabot/internal/tempdir"
)

// File is what should be at a path.
type File struct {
	// ID is equal for two files only if their content is.
	ID string
	// Mode is permissions, fs.ModeSymlink, or fs.ModeDir for a folder that may be empty.
	Mode fs.FileMode
	// Data is the content or a link's target, unless there is a Writer.
	Data   []byte
	Writer Writer
	// Fresh has the file written each time, for a tool that goes by its time.
	Fresh bool
}

// NewFile returns a plain file, a program or a link, as git would keep it.
func NewFile(data []byte, mode fs.FileMode) File {
	file := File{ID: fmt.Sprintf("%x", sha256.Sum256(data)), Mode: 0o644, Data: data}
	if mode.Type() == fs.ModeSymlink {
		file.Mode = fs.ModeSymlink
	} else if mode&0o100 != 0 {
		file.Mode = 0o755
	}
	return file
}

// Writer writes files whose content is not at hand. The folder then holds nothing foreign but what was kept.
type Writer interface {
	Write(ctx context.Context, dir string, names []string) error
}

// Files is a whole tree, by slash-separated path.
type Files map[string]File

// Folders returns each folder that the files need, the top one as ".".
func (f Files) Folders() map[string]bool {
	folders := map[string]bool{".": true}
	for name, file := range f {
		if !file.Mode.IsDir() {
			name = cmp.Or(name[:max(0, strings.LastIndexByte(name, '/'))], ".")
		}
		for ; !folders[name] && name != "/"; name = path.Dir(name) {
			folders[name] = true
		}
	}
	return folders
}

// Within reports whether name is folder or lies beneath it.
func Within(name, folder string) bool {
	rest, ok := strings.CutPrefix(name, folder)
	return folder == "." || ok && (rest == "" || rest[0] == '/')
}

// Tree is a folder, and the notes on what was written there.
type Tree struct {
	Dir       string
	notesFile string
	notes     map[string]note
	folders   map[string]bool
}

type note struct {
	ID    string
	Mode  fs.FileMode // as it was asked for
	Stamp stamp
	Sum   string
}

// Update makes the folder hold the files. Those that are right already keep their times. All else
// is deleted, but for what is in the folders that keep names.
func (t *Tree) Update(ctx context.Context, files Files, keep ...string) error {
	t.folders = files.Folders()
	for name, file := range files {
		if !filepath.IsLocal(filepath.FromSlash(name)) || t.folders[name] != file.Mode.IsDir() {
			return fmt.Errorf("%q leaves its folder, or is both a file and a folder", name)
		}
	}
	if err := os.MkdirAll(t.Dir, 0o755); err != nil {
		return err
	}
	if err := os.Chmod(t.Dir, 0o755); err != nil {
		return err
	}
	c := cleaner{tree: t, files: files, keep: keep, right: make(map[string]note, len(files)), absent: maps.Clone(t.folders)}
	if err := c.clean("."); err != nil {
		return err
	}
	t.notes = c.right
	root, err := os.OpenRoot(t.Dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, name := range slices.Sorted(maps.Keys(c.absent)) {
		if err := root.MkdirAll(name, 0o755); err != nil {
			return err
		}
	}
	return t.fill(ctx, root, files)
}

// cleaner deletes what is not right, and finds out what is.
type cleaner struct {
	tree   *Tree
	files  Files
	keep   []string
	right  map[string]note
	absent map[string]bool // folders
}

func (c *cleaner) clean(folder string) error {
	delete(c.absent, folder)
	entries, err := List(c.tree.path(folder))
	for i := 0; err == nil && i < len(entries); i++ {
		err = c.cleanEntry(join(folder, entries[i].Name()), entries[i])
	}
	return err
}

func (c *cleaner) cleanEntry(name string, info fs.FileInfo) error {
	file, wanted := c.files[name]
	noted, known := c.tree.notes[name]
	switch {
	case info.IsDir() && c.tree.folders[name]:
		if info.Mode().Perm()&0o700 != 0o700 {
			if err := os.Chmod(c.tree.path(name), 0o755); err != nil {
				return err
			}
		}
		return c.clean(name)
	case wanted && known && !file.Fresh && noted.ID == file.ID && noted.Mode == file.Mode && noted.Stamp == stampOf(info):
		c.right[name] = noted
		return nil
	case !wanted && !c.tree.folders[name] && slices.ContainsFunc(c.keep, func(kept string) bool {
		return name == kept && info.IsDir() || name != kept && Within(name, kept)
	}):
		return nil
	case !wanted && info.IsDir() && slices.ContainsFunc(c.keep, func(kept string) bool { return Within(kept, name) }):
		_ = os.Chmod(c.tree.path(name), 0o755) // clean tells, if that was needed
		if err := c.clean(name); err != nil {
			return err
		}
		_ = os.Remove(c.tree.path(name)) // only if nothing was kept in it
		return nil
	}
	return tempdir.RemoveAll(c.tree.path(name))
}

// fill writes the files that are missing.
func (t *Tree) fill(ctx context.Context, root *os.Root, files Files) error {
	missing := map[Writer][]string{}
	for name, file := range files {
		if _, right := t.notes[name]; !right && !file.Mode.IsDir() {
			missing[file.Writer] = append(missing[file.Writer], name)
		}
	}
	for writer, names := range missing {
		slices.Sort(names)
		if writer != nil {
			if err := writer.Write(ctx, t.Dir, names); err != nil {
				return err
			}
		}
	}
	if err := files.write(ctx, root, missing[nil]); err != nil {
		return err
	}
	for _, name := range slices.Concat(slices.Collect(maps.Values(missing))...) {
		info, err := os.Lstat(t.path(name))
		if err != nil {
			return err
		}
		t.notes[name] = note{ID: files[name].ID, Mode: files[name].Mode, Stamp: stampOf(info), Sum: t.sum(name, info, files[name].Data)}
	}
	return nil
}

// write writes some of the files, side by side. Sorted names keep the writers in different folders.
func (f Files) write(ctx context.Context, root *os.Root, names []string) error {
	const parts = 4
	var writers errgroup.Group
	for part := range slices.Chunk(names, len(names)/parts+1) {
		writers.Go(func() (err error) {
			for i := 0; i < len(part) && err == nil; i++ {
				err = errors.Join(ctx.Err(), f[part[i]].write(root, part[i]))
			}
			return err
		})
	}
	return writers.Wait()
}

func (f File) write(root *os.Root, name string) error {
	if f.Mode.Type() == fs.ModeSymlink {
		return root.Symlink(string(f.Data), name)
	}
	return root.WriteFile(name, f.Data, f.Mode)
}

// maxSummed is the size beyond which a file's time stands for its content.
const maxSummed = 32 << 20

// sum covers what git would call a change: the kind, the run bit and the content. That is read if data is nil.
func (t *Tree) sum(name string, info fs.FileInfo, data []byte) string {
	sum := sha256.New()
	_, _ = fmt.Fprintln(sum, info.Mode()&(fs.ModeType|0o100))
	switch {
	case info.Mode().Type() == fs.ModeSymlink:
		target, _ := os.Readlink(t.path(name))
		_, _ = io.WriteString(sum, target)
	case info.Size() > maxSummed:
		_, _ = fmt.Fprintln(sum, info.Size(), info.ModTime().UnixNano())
	case info.Mode().IsRegular():
		if data == nil {
			data, _ = os.ReadFile(t.path(name)) // one that cannot be read counts as changed
		}
		sum.Write(data)
	}
	return string(sum.Sum(nil))
}

// Changed lists, in order, the files that are no longer as Update wrote them.
func (t *Tree) Changed() []string {
	var changed []string
	for name, noted := range t.notes {
		info, err := os.Lstat(t.path(name))
		if err != nil || stampOf(info) != noted.Stamp && (info.Size() != noted.Stamp.Size || t.sum(name, info, nil) != noted.Sum) {
			changed = append(changed, name)
		}
	}
	slices.Sort(changed)
	return changed
}

// Added lists, in order, what Update did not write. A new folder is named, and not what is in it.
func (t *Tree) Added() []string {
	var added []string
	for folder := range t.folders {
		entries, _ := os.ReadDir(t.path(folder)) // a folder that is gone holds nothing
		for _, entry := range entries {
			name := join(folder, entry.Name())
			if _, written := t.notes[name]; !written && !t.folders[name] {
				added = append(added, name)
			}
		}
	}
	slices.Sort(added)
	return added
}

func (t *Tree) path(name string) string {
	return t.Dir + string(filepath.Separator) + filepath.FromSlash(name)
}

func join(folder, name string) string {
	if folder == "." {
		return name
	}
	return folder + "/" + name
}

// List returns what is in a folder, in no order. It is quicker than asking for each entry's Info.
func List(dir string) ([]fs.FileInfo, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = folder.Close() }()
	return folder.Readdir(0)
}
