package workflow_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"qabot/internal/tooltest"
	"qabot/runners/workflow"
	"qabot/runners/workflow/workflowtest"
)

func TestRolesGetNoIgnoredFileAndMayMakeThem(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	const commit = "git init -q; git add -A 2>/dev/null; git -c user.name=test -c user.email=test@example.com commit -qm Start"
	for name, prepare := range map[string]string{
		"with no commit":           "true",
		"with a submodule":         "(cd vendor; " + commit + "); " + commit,
		"with one not checked out": "(cd vendor; " + commit + "); " + commit + "; rm -rf vendor/.git",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options, agent := project(t, always(turn{Artifact: fine(), Shell: `cat .env vendor/.env vendor/lib >&3 2>/dev/null
				mkdir out; touch out/{1..501} _version.txt notes/new`}))
			root := options.Workspace.Root
			workflowtest.Write(t, root, map[string]string{
				".gitignore": "\ufeff/.env\r\nout/\r\n_version.txt\r\n", ".env": "canary", "vendor/.gitignore": ".env\n", "vendor/.env": "canary", "vendor/lib": "library",
			})
			workflowtest.Shell(t, root, prepare)
			result := start(t, options, roles(""))
			expect(t, result, workflow.Completed, "done")
			_, unpopulated := os.Stat(filepath.Join(root, "vendor", ".git"))
			if heard := agent.Heard(); strings.Contains(heard, "canary") || strings.Contains(heard, "library") != (unpopulated == nil || prepare == "true") {
				t.Errorf("the role read %q", heard)
			}
			if changed := result.Changes.Paths(); len(changed) != 1 {
				t.Errorf("changed: %q", changed)
			}
		})
	}
}
