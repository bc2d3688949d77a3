package scaffold

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"text/template"

	"qabot/internal/markdown"
	"qabot/internal/qa"
	"qabot/internal/workspace"
	templates "qabot/templates/scaffold"
)

// layout is a new workspace. It keeps the first error.
type layout struct {
	files   []file
	unbound []string
	notes   []Note
	err     error
}

// plan lists a workspace's files. Cases are made only when both the inventory
// and the registry are new, since either may already use the same ids.
func plan(p project) *layout {
	l := &layout{}
	var runners, cases []check
	if !p.has(workspace.RegistryFile, workspace.CaseDir+"/runner-registry.yml") {
		found := detect(p)
		runners, l.notes = found.checks, found.notes
		if p.has(workspace.InventoryFile) {
			for _, runner := range runners {
				l.unbound = append(l.unbound, runner.Name)
			}
		} else {
			cases = l.addCases(found)
		}
		tools := toolsOf(runners)
		l.files = append(l.files, tools...)
		if len(runners) > 0 {
			l.files = append(l.files, file{sumsFile, sumsOf(runners, tools).encode()})
		}
	}
	l.render(workspace.IssueDocsDir+"/README.md", "issue-docs.md.tmpl", nil)
	if !p.has("qabot.yml") {
		l.render(workspace.ConfigFile, "config.yaml.tmpl", nil)
	}
	l.render(workspace.RegistryFile, "registry.yaml.tmpl", map[string][]check{"Runners": runners, "Cases": cases})
	l.render(workspace.InventoryFile, "inventory.md.tmpl", map[string]string{"Table": inventoryTable(cases)})
	return l
}

func (l *layout) addCases(found *detection) []check {
	cases := slices.Clone(found.checks)
	if !found.hasTests() {
		// Lint alone must not turn a project green whose tests never ran.
		cases = slices.Insert(cases, 0, check{
			Runner: workspace.Runner{Name: "script", Script: workspace.CaseScript("TC-001")},
			Title:  "Example: replace it with your own test", Expected: exitsZero,
		})
		for i := range cases {
			cases[i].Status = qa.Draft
		}
		l.render(cases[0].Script, "sample.sh.tmpl", nil)
		l.notes = append(l.notes, Note{"no_tests", map[string]any{"Script": cases[0].Script}})
	}
	for i := range cases {
		cases[i].ID = qa.CaseID(fmt.Sprintf("TC-%03d", i+1))
		l.render(workspace.CaseReadme(cases[i].ID), "case.md.tmpl", cases[i])
	}
	return cases
}

func (l *layout) render(name, source string, data any) {
	text, err := render(source, data)
	l.files, l.err = append(l.files, file{name, text}), errors.Join(l.err, err)
}

func render(source string, data any) ([]byte, error) {
	parsed, err := template.New(source).Funcs(template.FuncMap{
		"text": markdown.Text, "code": markdown.Code,
		"fence":  func(command string) string { return markdown.FenceAs("sh", command) },
		"runner": workspace.FormatRunner,
	}).ParseFS(templates.Files, source)
	var out bytes.Buffer
	if err == nil {
		err = parsed.Execute(&out, data)
	}
	return out.Bytes(), err
}

// toolsOf returns the scripts that the checks call, and those that these call.
func toolsOf(checks []check) []file {
	var callers []string
	for _, c := range checks {
		callers = append(callers, c.Setup, c.Run, c.Only)
	}
	entries, _ := fs.ReadDir(templates.Files, "tools") // they are part of the program
	var tools []file
	for i := 0; i < len(callers); i++ {
		entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
			if !calls(callers[i], entry.Name()) {
				return false
			}
			data, _ := templates.Files.ReadFile("tools/" + entry.Name())
			tools, callers = append(tools, file{toolDir + "/" + entry.Name(), data}), append(callers, string(data))
			return true
		})
	}
	slices.SortFunc(tools, func(a, b file) int { return strings.Compare(a.name, b.name) })
	return tools
}

// calls reports whether a text names a tool, as a file or as a Python module.
func calls(text, tool string) bool { return strings.Contains(text, strings.TrimSuffix(tool, ".py")) }

// inventoryTable is padded as Markdown formatters pad, so that it passes a project's format check.
func inventoryTable(cases []check) string {
	rows := [][]string{{"ID", "Title", "Priority", "Status", "Issues"}, {"---", "", "", "", ""}}
	for _, c := range cases {
		rows = append(rows, []string{string(c.ID), markdown.Cell(c.Title), c.Priority.String(), string(c.Status), ""})
	}
	for column := range rows[0] {
		widest := 0
		for _, row := range rows {
			widest = max(widest, markdown.Width(row[column]))
		}
		rows[1][column] = strings.Repeat("-", widest)
		for _, row := range rows {
			row[column] += strings.Repeat(" ", widest-markdown.Width(row[column]))
		}
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = "| " + strings.Join(row, " | ") + " |"
	}
	return strings.Join(lines, "\n")
}
