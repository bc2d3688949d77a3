// Package workspace reads and edits the files that people write: the
// inventory, the runner registry and qabot.yaml.
//
// People save these files in many ways, and a row that goes missing closes its
// issue. So a file either reads as its author meant, or is refused as
// FILE:LINE: cause and remedy. Edits take bytes and return bytes, touch nothing
// but the change, and are read back before they are handed over.
package workspace

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"qabot/internal/qa"
	"qabot/internal/spelling"
	"qabot/templates"
)

// The paths of a workspace, slash-separated and relative to its root.
const (
	InventoryFile = "TEST_ITEMS.md"
	RegistryFile  = CaseDir + "/runner-registry.yaml"
	ConfigFile    = "qabot.yaml"
	CaseDir       = "TEST_CASE"
	IssueDocsDir  = "ISSUE_DOCS"
	StateDir      = ".qa"
)

// CaseReadme is the path of a case's method, preconditions and expected result.
func CaseReadme(id qa.CaseID) string { return CaseDir + "/" + string(id) + "/README.md" }

// CaseScript is the path of a case's own script, which AddScriptRunner's runner runs.
func CaseScript(id qa.CaseID) string { return CaseDir + "/" + string(id) + "/test.sh" }

// RelatedDocs is the path of a case's optional links.
func RelatedDocs(id qa.CaseID) string { return CaseDir + "/" + string(id) + "/related-docs.md" }

// Workspace is what people wrote, checked. Every runnable case has a runner.
type Workspace struct {
	Root     string // empty when read from a git tree
	Config   Config
	Cases    []qa.Case // in the inventory's order
	Registry *Registry
	Warnings []string // in the language of Config
}

// Load reads the workspace in a folder, following no link out of it. Errors
// are *qa.InputError, joined if there are several.
func Load(root string) (*Workspace, error) {
	dir, err := openRoot(root)
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	w, err := Read(quickStat{dir.FS(), os.DirFS(root)})
	if err != nil {
		return nil, err
	}
	w.Root = root
	return w, nil
}

// quickStat looks for files with far fewer system calls than a root takes. It may follow a link out, but reads no file there.
type quickStat struct {
	fs.FS
	plain fs.FS
}

func (q quickStat) Stat(name string) (fs.FileInfo, error) { return fs.Stat(q.plain, name) }

func (q quickStat) ReadDir(name string) ([]fs.DirEntry, error) { return fs.ReadDir(q.plain, name) }

// Read is Load for any file tree, such as a commit's.
func Read(fsys fs.FS) (*Workspace, error) {
	config, err := ReadConfig(fsys)
	return readWith(fsys, config, err)
}

// readWith reports the settings' error together with those of the other files.
func readWith(fsys fs.FS, config Config, configErr error) (*Workspace, error) {
	items, inventoryErr := readInventory(fsys)
	if errors.Is(inventoryErr, errNoInventory) {
		return nil, inventoryErr
	}
	registry, registryErr := readRegistry(fsys)
	if err := errors.Join(inventoryErr, registryErr, configErr); err != nil {
		return nil, err
	}
	if err := checkBound(items, registry); err != nil {
		return nil, err
	}
	setEnvironments(items.cases, registry)
	registry.listCases(items.cases)
	var warnings []string
	for _, warning := range slices.Concat(items.warnings, strayBindings(items, registry), missingReadmes(fsys, items.cases)) {
		warnings = append(warnings, templates.In(config.Language).Error(warning))
	}
	return &Workspace{Config: config, Cases: items.cases, Registry: registry, Warnings: warnings}, nil
}

// Find returns the case with this id, ignoring letter case.
func (w *Workspace) Find(id string) (qa.Case, error) {
	for _, c := range w.Cases {
		if strings.EqualFold(string(c.ID), id) {
			return c, nil
		}
	}
	ids := make([]qa.CaseID, len(w.Cases))
	for i, c := range w.Cases {
		ids[i] = c.ID
	}
	nearest, _ := spelling.Nearest(id, ids)
	return qa.Case{}, refuse(InventoryFile, 0, "workspace.unknown_case", values{"ID": quote(id), "Nearest": nearest})
}

func openRoot(root string) (*os.Root, error) {
	dir, err := os.OpenRoot(root)
	if err != nil {
		return nil, refuse(root, 0, "workspace.no_folder", values{"Cause": qa.WithoutPath(err), "File": InventoryFile})
	}
	return dir, nil
}

func checkBound(items *inventory, registry *Registry) error {
	found := problems{file: InventoryFile}
	for i, c := range items.cases {
		if _, bound := registry.Bind(c.ID); !bound && c.Status.Runnable() {
			found.add(items.rows[i].number, "workspace.unbound", values{"ID": c.ID, "File": RegistryFile})
		}
	}
	return found.err()
}

func strayBindings(items *inventory, registry *Registry) []error {
	stray := problems{file: RegistryFile}
	for _, named := range registry.named {
		if _, listed := items.index[foldID(named.id)]; !listed {
			stray.add(named.line, "workspace.stray", values{"ID": quote(named.id), "File": InventoryFile})
		}
	}
	return stray.all()
}

// missingReadmes is one warning however many cases lack a README.
func missingReadmes(fsys fs.FS, cases []qa.Case) []error {
	const named = 3
	entries, _ := fs.ReadDir(fsys, CaseDir) // no folder, no READMEs
	folders := make(map[string]bool, len(entries))
	for _, entry := range entries {
		folders[foldID(entry.Name())] = true
	}
	var missing []string
	for _, c := range cases {
		if c.Status == qa.Retired || c.Status == qa.Draft {
			continue
		}
		if !folders[foldID(string(c.ID))] || !exists(fsys, CaseReadme(c.ID)) {
			missing = append(missing, string(c.ID))
		}
	}
	switch len(missing) {
	case 0:
		return nil
	case 1:
		return []error{templates.Message("workspace.no_readme", values{"File": CaseReadme(qa.CaseID(missing[0]))})}
	}
	shown := missing[:min(named, len(missing))]
	return []error{templates.Message("workspace.no_readmes", values{
		"Count": len(missing), "File": CaseReadme("<ID>"), "Cases": strings.Join(shown, ", "), "More": len(missing) - len(shown),
	})}
}
