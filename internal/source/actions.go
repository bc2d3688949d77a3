package source

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"

	"qabot/internal/qa"
)

// UnskippableWorkflow names a Gitea Actions workflow that would run a commit once it is on a new
// branch with a pull request, even with qa.SkipCI in its message. It returns "" if there is none.
func (r *Repo) UnskippableWorkflow(ctx context.Context, commit qa.Commit) (string, error) {
	files, err := r.FS(ctx, commit)
	if err != nil {
		return "", err
	}
	return unskippableWorkflow(files)
}

func unskippableWorkflow(files fs.FS) (found string, err error) {
	folder := ".gitea/workflows"
	if _, err := fs.Stat(files, folder); errors.Is(err, fs.ErrNotExist) {
		folder = ".github/workflows" // Gitea reads one or the other
	}
	err = fs.WalkDir(files, folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || (path.Ext(name) != ".yml" && path.Ext(name) != ".yaml") {
			return err
		}
		text, err := fs.ReadFile(files, name)
		var workflow struct{ On any }
		if err == nil && yaml.Unmarshal(text, &workflow) == nil && ignoresSkip(workflow.On) { // Gitea runs none that it cannot read
			found = name
			return fs.SkipAll
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return found, err
}

// ignoresSkip looks in a workflow's "on" for the two events that need no person and that Gitea
// never skips: a new branch, and the request for a review that CODEOWNERS makes.
func ignoresSkip(on any) bool {
	events, _ := on.(map[string]any)
	requested := func(event string) bool {
		filters, _ := events[event].(map[string]any)
		return names(filters["types"], "review_requested")
	}
	return names(on, "create") || requested("pull_request") || requested("pull_request_target")
}

// names reports whether a YAML value is a word, lists it, or has it as a key.
func names(value any, word string) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return names(item, word) })
	case map[string]any:
		_, has := value[word]
		return has
	}
	return value == word
}
