package checkout

import (
	"context"
	"strings"

	"qabot/internal/filetree"
	"qabot/internal/qa"
	"qabot/internal/source"
)

// commitSnapshot makes files that are no commit a repository of one, with the tag that the real one has, for a version
// made from git. It holds nothing but those files. Where git cannot, the tree goes without.
func (p *Provider) commitSnapshot(ctx context.Context, dir string, files filetree.Files, commit qa.Commit) {
	call := gitCall{gitDir: dir + "/.git", workTree: dir, settings: []setting{
		{"user.name", "qabot"}, {"user.email", "qabot@localhost"}, {"core.bigFileThreshold", "1"}, {"core.compression", "0"}, {"core.fsync", "none"},
	}}
	steps := [][]string{{"init", "--quiet", "--template="}, {"update-index", "--add", "-z", "--stdin"}, {"commit", "--quiet", "--allow-empty", "--message", string(commit)}}
	if tag := source.NearestTag(p.options.Root, commit); tag != "" {
		steps = append(steps, []string{"tag", "--annotate", "--message", tag, "--", tag})
	}
	call.stdin = strings.Join(sortedKeys(files), "\x00")
	for _, args := range steps {
		if _, err := call.run(ctx, args...); err != nil {
			return
		}
	}
}
