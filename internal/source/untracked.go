package source

import (
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Untracked lists, by their paths from Root, the files that git neither tracks nor ignores, in submodules too.
func (c *Checkout) Untracked() ([]string, error) {
	git, byProgram := c.reader.(programReader)
	if !byProgram {
		return nil, nil // only git knows all of its ignore rules
	}
	out, err := git.ask("ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, c.unreadable(err)
	}
	files := splitNul(out)
	if _, err := os.Stat(filepath.Join(c.Root, ".gitmodules")); err != nil {
		return files, nil
	}
	if out, err = git.ask("ls-files", "-z", "--stage"); err != nil {
		return nil, c.unreadable(err)
	}
	const submoduleMode = "160000 "
	for _, entry := range splitNul(out) {
		if !strings.HasPrefix(entry, submoduleMode) {
			continue
		}
		_, folder, _ := strings.Cut(entry, "\t")
		sub, err := Locate(filepath.Join(c.Root, folder))
		if err != nil || sub.Root == c.Root { // it is not checked out
			continue
		}
		inside, err := sub.Untracked()
		if err != nil {
			return nil, err
		}
		for _, name := range inside {
			files = append(files, path.Join(folder, name))
		}
	}
	return files, nil
}
