package scaffold

import (
	_ "embed"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"

	"qabot/internal/workspace"
	"qabot/templates"
)

// Each section of testdata/detect.txt is a project. Above its files stand its runners, with * for one that has a
// report, then a + line for each text that its registry or notes must hold, and a ! line for each that they must not.
func TestDetection(t *testing.T) {
	t.Parallel()
	for _, section := range strings.Split(projects, "\n=== ")[1:] {
		name, section, _ := strings.Cut(section, "\n")
		t.Run(name, func(t *testing.T) {
			archive := txtar.Parse([]byte(section))
			want := strings.Split(strings.TrimSpace(string(archive.Comment)), "\n")
			for _, saved := range []func(string) string{strings.Clone, savedOnWindows} {
				fsys := fstest.MapFS{}
				for _, f := range archive.Files {
					fsys[f.Name] = &fstest.MapFile{Data: []byte(saved(string(f.Data)))}
				}
				runners, text := detected(t, fsys)
				if runners != want[0] {
					t.Errorf("got %s, want %s", runners, want[0])
				}
				for _, line := range want[1:] {
					if strings.Contains(text, line[2:]) != (line[0] == '+') {
						t.Errorf("%s, in:\n%s", line, text)
					}
				}
			}
		})
	}
}

//go:embed testdata/detect.txt
var projects string

func savedOnWindows(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }

func detected(t *testing.T, fsys fstest.MapFS) (runners, text string) {
	t.Helper()
	planned := plan(scan(fsys, []string{"ignored/"}, func(program string) bool { return program != "staticcheck" }))
	if planned.err != nil {
		t.Fatal(planned.err)
	}
	for _, f := range planned.files {
		fsys[f.name] = &fstest.MapFile{Data: f.data}
	}
	w, err := workspace.Read(fsys)
	if err != nil || len(w.Warnings) > 0 {
		t.Fatalf("%v, %v", err, w)
	}
	var names []string
	for _, listed := range w.Cases {
		binding, _ := w.Registry.Bind(listed.ID)
		name := binding.Runner.Name
		if binding.Runner.Report != nil {
			name += "*"
		}
		if !listed.Status.Runnable() {
			name = "(" + name + ")"
		}
		names = append(names, name)
	}
	text = string(fsys[workspace.RegistryFile].Data)
	for _, note := range planned.notes {
		text += templates.English().Say("init."+note.Name, note.Values) + "\n"
		templates.New("zh-TW", templates.Links{}).Say("init."+note.Name, note.Values)
	}
	return strings.Join(names, " "), text
}
