package scaffold

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"qabot/internal/git"
	"qabot/internal/workspace"
)

// sumsFile says what init wrote, so that an update can tell it from what people wrote.
const sumsFile = toolDir + "/init.sum"

// sums holds a hash for each tool, by its path, and for each part of a runner, as "RUNNER PART".
// A tool's is git's own, so git can give its first text back for a merge.
type sums map[string]string

// part is a runner's keys that only work together, so that they are replaced or kept as one.
type part struct {
	name string
	copy func(to *workspace.Runner, from workspace.Runner)
}

var (
	commandPart = part{"run", func(to *workspace.Runner, from workspace.Runner) {
		to.Script, to.Run, to.Only, to.Report, to.Coverage = from.Script, from.Run, from.Only, from.Report, from.Coverage
	}}
	parts = []part{
		{"requires", func(to *workspace.Runner, from workspace.Runner) { to.Requires = from.Requires }},
		{"setup", func(to *workspace.Runner, from workspace.Runner) { to.Setup = from.Setup }},
		commandPart,
	}
)

func (p part) key(runner string) string { return runner + " " + p.name }

// text is the part as the registry spells it.
func (p part) text(r workspace.Runner) string {
	var alone workspace.Runner
	p.copy(&alone, r)
	_, keys, _ := strings.Cut(workspace.FormatRunner(alone), "\n")
	return keys
}

func (p part) sum(r workspace.Runner) string { return sum(p.text(r)) }

// sum ignores line ends, which git may have changed.
func sum(text string) string {
	return git.BlobHash([]byte(strings.ReplaceAll(text, "\r\n", "\n"))).String()
}

func sumsOf(checks []check, tools []file) sums {
	s := sums{}
	for _, c := range checks {
		for _, p := range parts {
			s[p.key(c.Name)] = p.sum(c.Runner)
		}
	}
	for _, tool := range tools {
		s[tool.name] = sum(string(tool.data))
	}
	return s
}

func (s sums) encode() []byte {
	text := []byte("# What \"qabot init\" wrote. By these hashes \"qabot init --update\" knows your edits, and keeps them.\n")
	for _, name := range slices.Sorted(maps.Keys(s)) {
		text = fmt.Appendf(text, "%s %s\n", s[name], name)
	}
	return text
}

func parseSums(text string) sums {
	s := sums{}
	for line := range strings.Lines(text) {
		if hash, name, ok := strings.Cut(strings.TrimSpace(line), " "); ok && hash != "#" {
			s[name] = hash
		}
	}
	return s
}
