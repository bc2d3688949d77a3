//go:build unix

package filetree

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func plain(texts map[string]string) Files {
	files := Files{}
	for name, text := range texts {
		files[name] = NewFile([]byte(text), 0)
	}
	return files
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func read(t *testing.T, dir string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			data, _ := os.ReadFile(filepath.Join(dir, name))
			texts[name] = string(data)
		}
		return err
	}))
	return texts
}

func TestUpdateUndoesWhateverACaseDid(t *testing.T) {
	t.Parallel()
	texts := map[string]string{"a": "one", "dir/b": "two", "dir/deep/c": "three", "same": "four"}
	for script, changed := range map[string]string{
		`cp -p a "$0.time"; sleep 0.02; printf eno >a; touch -r "$0.time" a; rm "$0.time"`: "a",
		`touch a; chmod g+w dir/b`:                                     "",
		`chmod +x a; rm dir/b; mkfifo dir/b`:                           "a dir/b",
		`rm -r dir; ln -s ../outside dir`:                              "dir/b dir/deep/c",
		`rm a; mkdir -p a/b new/x; touch new/x/y; chmod 500 new/x dir`: "a",
	} {
		top := t.TempDir()
		shell(t, top, "mkdir outside; echo mine >outside/b")
		dir, notes := filepath.Join(top, "tree"), filepath.Join(top, "notes")
		tree := Open(dir, notes)
		check(t, tree.Update(t.Context(), plain(texts)))
		check(t, tree.Save())
		same, err := os.Stat(filepath.Join(dir, "same"))
		check(t, err)

		shell(t, dir, script)
		if got := strings.Join(tree.Changed(), " "); got != changed {
			t.Errorf("after %s: changed %q, want %q", script, got, changed)
		}
		check(t, Open(dir, notes).Update(t.Context(), plain(texts)))
		if got := read(t, dir); !maps.Equal(got, texts) || read(t, top)["outside/b"] != "mine\n" {
			t.Errorf("after %s: %v", script, read(t, top))
		}
		if now, err := os.Stat(filepath.Join(dir, "same")); err != nil || stampOf(now) != stampOf(same) {
			t.Errorf("after %s: a file that was right was written again", script)
		}
	}
}

func TestUpdateKeepsOnlyTheNamedFolders(t *testing.T) {
	t.Parallel()
	tree := &Tree{Dir: t.TempDir()}
	check(t, tree.Update(t.Context(), plain(map[string]string{"old": "", "docs/own": ""})))
	shell(t, tree.Dir, "mkdir -p .qa/venv .qa/build other/empty; touch .qa/venv/a .qa/build/b docs/view; ln -s docs link")
	if got := tree.Added(); !slices.Equal(got, []string{".qa", "docs/view", "link", "other"}) {
		t.Errorf("added: %q", got)
	}
	check(t, tree.Update(t.Context(), plain(map[string]string{"docs/own": ""}), ".qa/venv", "docs", "link", "other/gone"))
	if got := slices.Sorted(maps.Keys(read(t, tree.Dir))); !slices.Equal(got, []string{".qa/venv/a", "docs/own", "docs/view"}) {
		t.Errorf("left: %q", got)
	}
	if got := tree.Added(); !slices.Equal(got, []string{".qa", "docs/view"}) {
		t.Errorf("added: %q", got)
	}
}

func TestUpdateRefusesFilesThatLeadOutside(t *testing.T) {
	t.Parallel()
	link := NewFile([]byte(".."), fs.ModeSymlink)
	for _, files := range []Files{{"../a": link}, {"/a": link}, {"a": link, "a/b": NewFile(nil, 0)}} {
		top := t.TempDir()
		if err := (&Tree{Dir: filepath.Join(top, "tree")}).Update(t.Context(), files); err == nil || len(read(t, top)) > 0 {
			t.Errorf("%v was written", slices.Collect(maps.Keys(files)))
		}
	}
}

func TestCopyKeepsTimesAndFollowsNoLink(t *testing.T) {
	t.Parallel()
	from, to := t.TempDir(), t.TempDir()
	shell(t, from, "mkdir -p a/b/c; echo 1 >a/b/c/linked; echo 2 >a/b/copied; touch -t 200101010000 a/b/copied; ln -s /etc/passwd a/b/out; mkfifo a/b/pipe")
	check(t, Copy(from, to, "a/b", func(name string, _ fs.DirEntry) bool { return name == "a/b/c/linked" }))
	shell(t, to, `cd a/b; [ "$(readlink out)" = /etc/passwd ]; [ "$(readlink c/linked)" = "`+from+`/a/b/c/linked" ]; [ ! -L copied ]; [ ! -e pipe ]
		[ "$(cat copied)" = 2 ]; [ "$(date -r copied +%Y)" = 2001 ]`)
}
