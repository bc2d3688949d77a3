package checkout

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	"qabot/internal/filetree"
	"qabot/internal/qa"
)

// Overlay is laid over a commit: each path, from the workspace, becomes what Files has there, or is deleted.
type Overlay struct {
	Files fs.FS
	// Commit stands in for Files: the paths become what a checkout of that commit has.
	Commit qa.Commit
	Paths  []string
}

// has reports whether an overlay would change nothing, which git tells far sooner than a second plan would.
func (pl *plan) has(ctx context.Context, o Overlay) bool {
	if o.Commit == "" || len(pl.repositories) == 0 {
		return false
	}
	project := pl.repositories[0]
	args := []string{"diff-tree", "-r", "--quiet", string(project.commit), string(o.Commit), "--", ":(glob)**/.gitattributes", ".gitmodules", lfsSettingsFile}
	for _, name := range o.Paths {
		args = append(args, ":(literal)"+path.Join(pl.provider.options.Prefix, name))
	}
	for _, s := range project.submodules { // a path may lie in one
		args = append(args, ":(literal)"+s.path)
	}
	_, differs := gitCall{gitDir: project.gitDir}.run(ctx, args...)
	return differs == nil
}

// addFiles enters what an overlay has at its paths.
func (pl *plan) addFiles(o Overlay) error {
	var add func(name string) error
	add = func(name string) error {
		info, err := fs.Lstat(o.Files, name)
		var data []byte
		switch {
		case err != nil:
		case info.IsDir():
			entries, err := fs.ReadDir(o.Files, name)
			for i := 0; err == nil && i < len(entries); i++ {
				err = add(path.Join(name, entries[i].Name()))
			}
			return err
		case info.Mode().Type() == fs.ModeSymlink:
			var target string
			target, err = fs.ReadLink(o.Files, name)
			data = []byte(target)
		default:
			data, err = fs.ReadFile(o.Files, name)
		}
		if err == nil {
			pl.files[path.Join(pl.provider.options.Prefix, name)] = filetree.NewFile(data, info.Mode())
		}
		return err
	}
	for _, name := range o.Paths {
		if err := add(path.Clean(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// overlay makes paths, from the workspace, what another plan has there.
func (pl *plan) overlay(over *plan, paths []string) {
	paths = slices.Clone(paths)
	for i, name := range paths {
		paths[i] = path.Join(pl.provider.options.Prefix, name)
	}
	covered := func(name string) bool {
		return slices.ContainsFunc(paths, func(folder string) bool { return filetree.Within(name, folder) })
	}
	maps.DeleteFunc(pl.files, func(name string, _ filetree.File) bool { return covered(name) })
	maps.DeleteFunc(over.files, func(name string, _ filetree.File) bool { return !covered(name) })
	for folder := range over.files.Folders() {
		if !pl.files[folder].Mode.IsDir() {
			delete(pl.files, folder)
		}
	}
	maps.Copy(pl.files, over.files)
	pl.repositories = slices.DeleteFunc(pl.repositories, func(r *repository) bool { return r.path != "." && (covered(r.path) || !pl.files[r.path].Mode.IsDir()) })
	for _, r := range over.repositories {
		if r.fail = pl.fail; r.path != "." && covered(r.path) {
			pl.repositories = append(pl.repositories, r)
		}
	}
	if over.missing != nil {
		pl.fail(*over.missing)
	}
}
