package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"qabot/internal/atomicfile"
	"qabot/internal/filetree"
	"qabot/internal/process"
	"qabot/internal/qa"
	"qabot/internal/source"
)

// repository is the project, or one of its submodules, at a commit. Git works on it in a
// folder that no case can write, and the checkout gets a copy of that to do with as it likes.
type repository struct {
	path   string // in the checkout; "." for the project
	commit qa.Commit
	origin string
	loan   source.Loan
	gitDir string
	// settings are added to git's own when it writes files.
	settings []setting

	submodules []submodule
	// connectLFS lets a call fetch the large files. fail is told if that did not work.
	connectLFS func(context.Context, gitCall) gitCall
	lfs        endpoint
	fail       func(missing)
}

// indexEntry is a line of git's index.
type indexEntry struct{ mode, object, path string }

const modeSubmodule = "160000"

// read makes the commit the index, and lists it. Git refuses a path that no checkout may hold.
func (r *repository) read(ctx context.Context) ([]indexEntry, error) {
	for name, text := range r.gitFiles(false) {
		if err := atomicfile.WriteView(filepath.Join(r.gitDir, name), []byte(text)); err != nil {
			return nil, err
		}
	}
	call, index := gitCall{gitDir: r.gitDir}, filepath.Join(r.gitDir, "index")
	_ = os.Remove(index + ".lock") // a kill may have left it
	if _, err := call.run(ctx, "read-tree", "--reset", "-i", string(r.commit)); err != nil {
		_ = os.Remove(index) // the old one only saves time
		if _, err := call.run(ctx, "read-tree", string(r.commit)); err != nil {
			return nil, err
		}
	}
	listed, err := call.run(ctx, "ls-files", "--stage", "-z")
	entries := make([]indexEntry, 0, strings.Count(listed, "\x00"))
	for line := range strings.SplitSeq(listed, "\x00") {
		if about, name, ok := strings.Cut(line, "\t"); ok {
			mode, rest, _ := strings.Cut(about, " ")
			object, _, _ := strings.Cut(rest, " ")
			entries = append(entries, indexEntry{mode, object, name})
		}
	}
	return entries, err
}

// addTo enters the repository's files. What git makes of one depends on the attributes, and so they are part of its ID.
func (r *repository) addTo(files filetree.Files, entries []indexEntry) {
	var rules []string
	for _, entry := range entries {
		if path.Base(entry.path) == ".gitattributes" || entry.path == lfsSettingsFile {
			rules = append(rules, entry.path, entry.object)
		}
	}
	conversion := ""
	if len(rules) > 0 {
		conversion = digest(rules...)
	}
	modes := map[string]fs.FileMode{"100644": 0o644, "100755": 0o755, "120000": fs.ModeSymlink, modeSubmodule: fs.ModeDir}
	folder := strings.TrimPrefix(r.path+"/", "./")
	for _, entry := range entries {
		files[folder+entry.path] = filetree.File{ID: entry.object + conversion, Mode: modes[entry.mode], Writer: r}
	}
}

// Write has git write files, with their attributes and LFS content.
func (r *repository) Write(ctx context.Context, top string, names []string) error {
	call := gitCall{gitDir: r.gitDir, settings: r.settings, workTree: filepath.Join(top, filepath.FromSlash(r.path))}
	if err := withoutLinks(top, r.path); err != nil {
		return err
	}
	var list strings.Builder
	for _, name := range names {
		list.WriteString(strings.TrimPrefix(name, r.path+"/") + "\x00")
	}
	call.stdin = list.String()
	args := []string{"checkout-index", "--force", "--index", "-z", "--stdin"}
	_, trouble := r.connectLFS(ctx, call).run(ctx, args...)
	if trouble == nil {
		return nil
	}
	if _, err := call.run(ctx, args...); err != nil { // with pointers for the large files
		return err
	}
	r.fail(missing{"no_lfs", r.path, r.lfs, trouble})
	return nil
}

// withoutLinks makes sure that each step of a path is a real folder.
func withoutLinks(top, name string) error {
	for ; name != "."; name = path.Dir(name) {
		if info, err := os.Lstat(filepath.Join(top, filepath.FromSlash(name))); err != nil || !info.IsDir() {
			return errors.Join(fmt.Errorf("%s is not a folder", name), err)
		}
	}
	return nil
}

// gitFiles is a git folder that borrows all its objects. Only the checkout's copy has names that a commit chose.
func (r *repository) gitFiles(forCheckout bool) map[string]string {
	files := map[string]string{
		"HEAD": string(r.commit) + "\n", "refs/.keep": "", "config": "[core]\n\trepositoryformatversion = 0\n\tbare = false\n",
		"objects/info/alternates": filepath.ToSlash(strings.Join(r.loan.ObjectDirs, "\n")) + "\n",
	}
	if !forCheckout {
		return files
	}
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", "", "\r", "").Replace
	files["config"] += "[filter \"lfs\"]\n\tprocess = git-lfs filter-process\n"
	files["config"] += "[remote \"origin\"]\n\turl = \"" + quoted(process.WithoutCredentials(r.origin)) + "\"\n"
	for _, s := range r.submodules {
		files["config"] += fmt.Sprintf("[submodule \"%s\"]\n\tactive = true\n\turl = \"%s\"\n", quoted(s.name), quoted(process.WithoutCredentials(s.address)))
	}
	var refs strings.Builder
	for _, name := range slices.Sorted(maps.Keys(r.loan.Tags)) {
		refs.WriteString(r.loan.Tags[name] + " " + name + "\n")
	}
	files["packed-refs"] = refs.String()
	if len(r.loan.Shallow) > 0 {
		files["shallow"] = strings.Join(r.loan.Shallow, "\n") + "\n"
	}
	return files
}

// install gives the checkout its .git, for cases that ask git where they are.
func (r *repository) install(root *os.Root) error {
	index, err := os.ReadFile(filepath.Join(r.gitDir, "index"))
	if err != nil {
		return err
	}
	files := r.gitFiles(true)
	files["index"] = string(index)
	for name, text := range files {
		name = path.Join(r.path, ".git", name)
		if err := errors.Join(root.MkdirAll(path.Dir(name), 0o755), root.WriteFile(name, []byte(text), 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// settingsIn reads a file of the commit that has the form of git's configuration.
func (r *repository) settingsIn(ctx context.Context, name string) ([]setting, error) {
	listed, err := gitCall{gitDir: r.gitDir}.run(ctx, "config", "--no-includes", "--blob", string(r.commit)+":"+name, "-z", "--list")
	return parseSettings(listed), err
}
