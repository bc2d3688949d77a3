package checkout

import (
	_ "embed"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"qabot/internal/atomicfile"
	"qabot/internal/filetree"
	"qabot/internal/process"
)

//go:embed sitecustomize.py
var siteCustomize string

// redirect returns what keeps a checkout's commands from the code in the user's work tree, which
// the user's variables and editable installs lead to. It may put a Python module into pythonDir.
func redirect(workTree, tree, pythonDir string, files filetree.Files) (func(env []string) []string, error) {
	if resolved, err := filepath.EvalSymlinks(workTree); err == nil && workTree != "" {
		workTree = resolved
	}
	set := []string{
		"POETRY_VIRTUALENVS_IN_PROJECT=true",
		"__CARGO_TEST_ROOT=" + tree, // or Cargo walks up to the real ~/.cargo, and fails where it may not read that
	}
	python := workTree != "" && len(checkoutFiles{tracked: files}.matching(pythonProject)) > 0
	if python {
		set = append(set, "QA_WORK_TREE="+workTree, "QA_CHECKOUT="+tree)
		if err := atomicfile.WriteView(filepath.Join(pythonDir, "sitecustomize.py"), []byte(siteCustomize)); err != nil {
			return nil, err
		}
	}
	return func(env []string) []string {
		var kept, pythonPath []string
		for _, entry := range env {
			switch name, value, _ := strings.Cut(entry, "="); name {
			case "CARGO_TARGET_DIR", "VIRTUAL_ENV": // a setup would build into what the work tree uses
			case "PYTHONPATH":
				pythonPath = redirectList(value, workTree, tree)
			case "PATH", "NODE_PATH", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "CMAKE_PREFIX_PATH":
				kept = append(kept, name+"="+strings.Join(redirectList(value, workTree, tree), string(os.PathListSeparator)))
			default:
				kept = append(kept, entry)
			}
		}
		if python {
			pythonPath = slices.Insert(pythonPath, 0, pythonDir)
		}
		if len(pythonPath) > 0 {
			kept = append(kept, "PYTHONPATH="+strings.Join(pythonPath, string(os.PathListSeparator)))
		}
		return process.SetEnv(kept, set...)
	}, nil
}

// redirectList moves the folders of a search path from the work tree to the checkout.
// One that holds installed tools stays too, behind the checkout's own.
func redirectList(list, workTree, tree string) (folders []string) {
	for _, folder := range filepath.SplitList(list) {
		resolved := folder
		if target, err := filepath.EvalSymlinks(folder); err == nil && filepath.IsAbs(folder) {
			resolved = target
		}
		if workTree == "" || !filetree.Within(filepath.ToSlash(resolved), filepath.ToSlash(workTree)) {
			folders = append(folders, folder)
			continue
		}
		folders = append(folders, tree+resolved[len(workTree):])
		if above := filepath.Dir(resolved); filepath.Base(above) == "node_modules" || exists(filepath.Join(above, "pyvenv.cfg")) || exists(filepath.Join(above, "conda-meta")) {
			folders = append(folders, folder)
		}
	}
	return folders
}
