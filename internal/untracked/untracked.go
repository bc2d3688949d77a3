// Package untracked finds the files that a person forgot to add to git.
//
// With such a file the work tree can pass where its commit fails. The files that
// cases leave behind look the same to git, so each run lists those that it made.
package untracked

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"qabot/internal/atomicfile"
	"qabot/internal/qa"
	"qabot/internal/source"
	"qabot/internal/workspace"
)

// listFile holds the files that runs made here, each with its stamp. It is never in the records.
const listFile = workspace.StateDir + "/made_by_runs.json"

// stamp changes whenever a file is written.
type stamp string

// ownOutput is the stamp of a file that takes qabot's output, and so goes on growing after the run.
const ownOutput stamp = "output"

// Files is a work tree's untracked files at one moment.
type Files struct {
	tree *source.Checkout
	now  map[string]stamp // by path from the top of the repository
	made map[string]stamp
}

// Read lists the files that git neither tracks nor ignores.
func Read(tree *source.Checkout) (Files, error) {
	files := Files{tree: tree, now: map[string]stamp{}, made: map[string]stamp{}}
	if tree.Head == "" {
		return files, nil
	}
	names, err := tree.Untracked()
	if err != nil || len(names) == 0 {
		return files, err
	}
	if data, err := os.ReadFile(files.listPath()); err == nil {
		_ = json.Unmarshal(data, &files.made) // a damaged list excuses nothing
	}
	for _, name := range names {
		files.now[name] = stampOf(filepath.Join(tree.Root, name))
	}
	return files, nil
}

func (f Files) listPath() string { return filepath.Join(f.tree.Root, f.tree.Prefix, listFile) }

func stampOf(file string) stamp {
	info, err := os.Lstat(file)
	if err != nil {
		return ""
	}
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if output, err := stream.Stat(); err == nil && os.SameFile(info, output) {
			return ownOutput
		}
	}
	return stamp(fmt.Sprint(info.Size(), info.ModTime().UnixNano()))
}

// Forgotten lists the files that are neither as a run left them nor the workspace's own.
// page is the name of the status page's file.
func (f Files) Forgotten(page string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.now)), func(name string) bool {
		made, known := f.made[name]
		return (known && (made == f.now[name] || made == ownOutput)) || f.now[name] == ownOutput || f.isWorkspaces(name, page)
	})
}

func (f Files) isWorkspaces(name, page string) bool {
	if prefix := f.tree.Prefix; prefix != "" {
		var inside bool
		if name, inside = strings.CutPrefix(name, prefix+"/"); !inside {
			return false
		}
	}
	top, _, _ := strings.Cut(name, "/")
	return slices.Contains([]string{
		workspace.InventoryFile, workspace.ConfigFile, workspace.CaseDir, workspace.StateDir, workspace.IssueDocsDir, page,
	}, top)
}

// NoteRun remembers the files that have appeared since f was read as made by a run.
// A person's file stays theirs, even if the run wrote to it. One that may have turned a failure
// into a pass, such as a baseline, counts as a change too, or the next run would publish that pass.
func (f Files) NoteRun(results []qa.Result) error {
	after, err := Read(f.tree)
	if err != nil {
		return err
	}
	made := map[string]stamp{}
	for name, now := range after.now {
		before, existed := f.now[name]
		earlier, known := f.made[name]
		switch {
		case !existed, now == ownOutput, known && now != before:
			made[name] = now
		case known:
			made[name] = earlier
		}
	}
	for _, result := range results {
		for _, name := range result.Altered {
			delete(made, path.Join(f.tree.Prefix, name))
		}
	}
	if maps.Equal(made, after.made) {
		return nil
	}
	data, err := json.Marshal(made)
	if err != nil {
		return err
	}
	return atomicfile.WriteView(f.listPath(), data)
}
