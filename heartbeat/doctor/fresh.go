package doctor

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"qabot/heartbeat/project"
	"qabot/internal/process"
	"qabot/internal/workspace"
	"qabot/templates"
)

// checkFreshCheckout warns of what a runner uses here that git does not have. Under serve, and in
// pull requests, bisections and proofs, the runner would go without it.
func checkFreshCheckout(p *project.Project, runner *workspace.Runner, n needs) {
	if p.Tree.Head == "" {
		return
	}
	files := slices.Clone(n.files)
	for _, program := range n.programs { // as from a virtual environment that is active
		if found, err := process.LookPath(program, p.Root, os.Environ()); err == nil {
			if inside, err := filepath.Rel(filepath.Join(p.Tree.Root, p.Tree.Prefix), found); err == nil {
				files = append(files, filepath.ToSlash(inside))
			}
		}
	}
	slices.Sort(files)
	files = slices.DeleteFunc(slices.Compact(files), func(name string) bool { return !fs.ValidPath(name) || !exists(p.Root, name) })
	if len(files) == 0 {
		return
	}
	tracked, err := p.Tree.Tracked([]string{"."})
	if err != nil {
		p.Notices.Add(err)
		return
	}
	if lacking := untrackedAmong(files, tracked); len(lacking) > 0 {
		values := named(lacking)
		values["Runner"] = runner.Name
		p.Notices.Add(templates.Warning("not_in_fresh_checkout", values))
	}
}

// untrackedAmong leaves out the files and folders that git has, and what lies in a submodule or behind a tracked link.
func untrackedAmong(names, tracked []string) []string {
	inGit, holdsTracked := map[string]bool{}, map[string]bool{}
	for _, file := range tracked {
		inGit[file] = true
		for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
			holdsTracked[dir] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		for part := name; part != "."; part = path.Dir(part) {
			if inGit[part] {
				return true
			}
		}
		return holdsTracked[name]
	})
}
