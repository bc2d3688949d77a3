// Package scaffold makes a workspace that runs at once, from what a project already has.
//
// Detection only reads files, and never runs the project's code. The result is
// plain text that the user owns from then on: nothing is ever overwritten, and
// an update comes as a patch.
package scaffold

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"strings"

	"qabot/internal/workspace"
	"qabot/templates"
)

// toolDir holds the runners' scripts. No case's id can start with an underscore.
const toolDir = workspace.CaseDir + "/_tools"

// Result is what Init did.
type Result struct {
	Created []string `json:"created"`
	Kept    []string `json:"kept"` // there already, and left alone
	// Unbound are runners that were written for an inventory that was there already.
	Unbound []string `json:"unbound_runners,omitempty"`
	Notes   []Note   `json:"-"`
}

type file struct {
	name string
	data []byte
}

// Init writes what the workspace in a folder lacks.
func Init(ctx context.Context, dir string) (Result, error) {
	result := Result{Created: []string{}, Kept: []string{}}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return result, cannotWrite(dir, err)
	}
	defer func() { _ = root.Close() }()
	planned := plan(scanFolder(ctx, root))
	if planned.err != nil {
		return result, planned.err
	}
	result.Unbound, result.Notes = planned.unbound, planned.notes
	for _, f := range planned.files {
		switch err := create(root, f); {
		case errors.Is(err, fs.ErrExist) && isThere(root, f.name):
			result.Kept = append(result.Kept, f.name)
		case err != nil:
			return result, cannotWrite(f.name, err)
		default:
			result.Created = append(result.Created, f.name)
		}
	}
	return result, nil
}

func scanFolder(ctx context.Context, root *os.Root) project {
	ignored := askGit(ctx, root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	return scan(root.FS(), strings.Split(ignored, "\x00"), func(program string) bool {
		_, err := exec.LookPath(program)
		return err == nil
	})
}

// askGit returns what git prints. Outside a repository, or with no git, that is nothing.
func askGit(ctx context.Context, root *os.Root, args ...string) string {
	out, _ := exec.CommandContext(ctx, "git", append([]string{"-C", root.Name()}, args...)...).Output()
	return string(out)
}

func isThere(root *os.Root, name string) bool {
	_, err := root.Lstat(name)
	return err == nil
}

func cannotWrite(name string, err error) error {
	return templates.Finding("init_unwritable", templates.Values{"File": name, "Err": err})
}

func create(root *os.Root, f file) error {
	if err := root.MkdirAll(path.Dir(f.name), 0o777); err != nil {
		return err
	}
	mode := os.FileMode(0o666)
	if bytes.HasPrefix(f.data, []byte("#!")) {
		mode = 0o777
	}
	out, err := root.OpenFile(f.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = out.Write(f.data)
	if err = errors.Join(err, out.Close()); err != nil {
		_ = root.Remove(f.name) // the next run would keep half a file
	}
	return err
}
