package source

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
)

// IgnoreFile holds the patterns of what git ignores in its folder.
const IgnoreFile = ".gitignore"

// Ignorer returns whether git ignores a path, given the text of each .gitignore by its own path.
func Ignorer(files map[string]string) func(name string, isDir bool) bool {
	var patterns []gitignore.Pattern
	depth := func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") }
	for _, name := range slices.SortedFunc(maps.Keys(files), depth) { // the nearest has the last word
		var folder []string
		if dir := path.Dir(name); dir != "." {
			folder = strings.Split(dir, "/")
		}
		for line := range strings.Lines(strings.TrimPrefix(files[name], "\ufeff")) {
			if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
				patterns = append(patterns, gitignore.ParsePattern(line, folder))
			}
		}
	}
	matcher := gitignore.NewMatcher(patterns)
	return func(name string, isDir bool) bool { return matcher.Match(strings.Split(name, "/"), isDir) }
}
