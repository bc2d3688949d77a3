package source

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"qabot/internal/qa"
	"qabot/internal/tooltest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func runGit(t *testing.T, dir string, args ...string) string {
	t.Helper()
	return gitWith(t, dir, "", args...)
}

func gitWith(t *testing.T, dir, input string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), tooltest.Need(t, "git"),
		append([]string{"-C", dir, "-c", "user.name=maintainer", "-c", "user.email=maintainer@example.com"}, args...)...)
	var said strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &said
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %v: %v\n%s", args, err, &said)
	}
	return strings.TrimSpace(string(out))
}

// write makes files. Text that starts with "->" makes a link, and with "#!" a program.
func write(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		file := filepath.Join(dir, name)
		check(t, errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.RemoveAll(file)))
		switch {
		case strings.HasPrefix(text, "->"):
			check(t, os.Symlink(text[2:], file))
		case strings.HasPrefix(text, "#!"):
			check(t, os.WriteFile(file, []byte(text), 0o755))
		default:
			check(t, os.WriteFile(file, []byte(text), 0o644))
		}
	}
}

// contents reads a folder back in the form that write takes.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Type() == fs.ModeSymlink:
			files[name] = "->" + must(os.Readlink(filepath.Join(dir, name)))
		case !entry.IsDir():
			files[name] = string(must(os.ReadFile(filepath.Join(dir, name))))
		}
		return err
	}))
	return files
}

func commit(t *testing.T, dir string, files map[string]string) qa.Commit {
	t.Helper()
	write(t, dir, files)
	runGit(t, dir, "init", "-q", "-b", "main")
	runGit(t, dir, "add", "-A")
	runGit(t, dir, "commit", "-q", "--allow-empty", "-m", "Change things\n\nAnd say why.")
	return qa.Commit(runGit(t, dir, "rev-parse", "HEAD"))
}

func openRepo(t *testing.T, dir string, remote Remote) *Repo {
	t.Helper()
	repo := must(must(OpenCheckout(dir)).Repo(Options{Dir: t.TempDir(), Remote: remote}))
	t.Cleanup(repo.Close)
	return repo
}

func TestACommitIsAFileSystem(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	inside := commit(t, dir, map[string]string{"a/b.txt": "b", "a/up": "->../c", "c": "#!c"})
	outside := commit(t, dir, map[string]string{"out": "->../x", "loop": "->loop", "dir": "->a"})
	repo := openRepo(t, dir, Remote{})
	check(t, fstest.TestFS(must(repo.FS(t.Context(), inside)), "a/b.txt", "c"))
	files := must(repo.FS(t.Context(), outside))
	if got := string(must(fs.ReadFile(files, "dir/up"))); got != "#!c" {
		t.Errorf("read %q through two links", got)
	}
	for _, name := range []string{"out", "loop", "a", "c/d"} {
		if _, err := fs.ReadFile(files, name); err == nil {
			t.Errorf("%s was read", name)
		}
	}
}

func TestGitAppliesAPatch(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	long := strings.Repeat("line\n", 20)
	from := commit(t, dir, map[string]string{
		"long": "a\n" + long + "b\n" + long + "c", "gone": "x\n", "emptied": "x\n", "crlf": "a\r\nb\r\n", "mode": "x",
		"link": "text", "big5": "\xb4\xfa\n\xb8\xd5\n", "binary": "a\x00b", "gone empty": "",
	})
	runGit(t, dir, "rm", "-q", "gone", "gone empty")
	check(t, os.Chmod(filepath.Join(dir, "mode"), 0o755))
	to := commit(t, dir, map[string]string{
		"long": "A\nA\n" + long + long + "c\n", "emptied": "", "crlf": "a\r\nB\r\n", "link": "->long", "big5": "\xb4\xfa\n\xb8\xd6\n",
		"binary": "a\x00c", "測試 一/new file.sh": "#!/bin/sh", "empty one": "", "tab\t\"quote\"": "q\n",
	})
	repo := openRepo(t, dir, Remote{})
	runGit(t, dir, "checkout", "-q", string(from))
	gitWith(t, dir, string(must(repo.Patch(t.Context(), from, to))), "apply", "--index")
	if differs := runGit(t, dir, "diff", "--cached", "--name-only", string(to)); differs != "" {
		t.Errorf("after the patch these differ: %s", differs)
	}
	if diff := must(repo.Diff(t.Context(), from, to)); strings.Contains(diff, "\x00") || !strings.Contains(diff, "+B\r\n") {
		t.Errorf("the diff is %q", diff)
	}
	changes := must(repo.Changes(t.Context(), from, to))
	if i := slices.IndexFunc(changes, func(c Change) bool { return c.Path == "gone" }); len(changes) != 12 || !changes[i].Deleted {
		t.Errorf("the changes are %v", changes)
	}
}

func TestBuildingACommitLeavesTheUsersRepositoryAlone(t *testing.T) {
	t.Parallel()
	dir, out := t.TempDir(), t.TempDir()
	base := commit(t, dir, map[string]string{"run.sh": "#!old", "a/gone": "x", "link": "->run.sh"})
	before := contents(t, dir)
	repo := openRepo(t, dir, Remote{})
	wanted := NewCommit{
		Base: base, Author: Person{"qabot", "qabot@example.com"}, Time: time.Unix(1e9, 0), Message: "Add a case",
		Files: map[string][]byte{"run.sh": []byte("new"), "a/gone": nil, "b/test.sh": []byte("#!new")},
	}
	built := must(repo.Commit(t.Context(), wanted))
	check(t, os.CopyFS(out, must(repo.FS(t.Context(), built))))
	if diff := cmp.Diff(map[string]string{"run.sh": "new", "b/test.sh": "#!new", "link": "->run.sh"}, contents(t, out)); diff != "" {
		t.Error(diff)
	}
	if must(os.Stat(filepath.Join(out, "run.sh"))).Mode()&0o100 == 0 || must(repo.Commit(t.Context(), wanted)) != built {
		t.Error("the run bit was lost, or the same description gave another commit")
	}
	if got := must(repo.Info(t.Context(), built)).Author; got != wanted.Author {
		t.Errorf("the author is %v", got)
	}
	for _, name := range []string{"../x", ".git/config", "a", "run.sh/x", "link", "/x"} {
		if _, err := repo.Commit(t.Context(), NewCommit{Base: base, Files: map[string][]byte{name: {}}}); err == nil {
			t.Errorf("%s was committed", name)
		}
	}
	if diff := cmp.Diff(before, contents(t, dir)); diff != "" {
		t.Error(diff)
	}
}

// The history has merges, equal dates and wrong clocks, and its ancestry is worked out the slow way.
func TestLogListsWhatOnlyTheTipHas(t *testing.T) {
	t.Parallel()
	const count = 40
	random := rand.New(rand.NewPCG(1, 2))
	var script strings.Builder
	ancestors := make([]map[int]bool, count)
	for i := range count {
		ancestors[i] = map[int]bool{i: true}
		fmt.Fprintf(&script, "commit refs/heads/b%02d\nmark :%d\ncommitter m <m@example.com> %d +0000\ndata 2\n%02d\n", i, i+1, 1000+i/3-random.IntN(4), i)
		for _, verb := range []string{"from", "merge"}[:min(i, 1+random.IntN(2))] {
			parent := max(0, i-1-random.IntN(5))
			fmt.Fprintf(&script, "%s :%d\n", verb, parent+1)
			for a := range ancestors[parent] {
				ancestors[i][a] = true
			}
		}
	}
	dir := t.TempDir()
	runGit(t, dir, "init", "-q", "-b", "b00")
	gitWith(t, dir, script.String(), "fast-import", "--quiet")
	hashes := strings.Fields(runGit(t, dir, "for-each-ref", "--format=%(objectname)"))
	repo := openRepo(t, dir, Remote{})
	for range 60 {
		base, tip := random.IntN(count), random.IntN(count)
		listed := map[qa.Commit]bool{}
		log := must(repo.Log(t.Context(), qa.Commit(hashes[base]), qa.Commit(hashes[tip])))
		for _, info := range slices.Backward(log) {
			if listed[info.Commit] = true; slices.ContainsFunc(info.Parents, func(p qa.Commit) bool { return listed[p] }) {
				t.Errorf("%d..%d lists a child before its parent", base, tip)
			}
		}
		for i, hash := range hashes {
			if listed[qa.Commit(hash)] != (ancestors[tip][i] && !ancestors[base][i]) {
				t.Errorf("%d..%d is wrong about %d", base, tip, i)
			}
		}
		if _, err := repo.Between(t.Context(), qa.Commit(hashes[base]), qa.Commit(hashes[tip])); errors.Is(err, ErrNotAncestor) == ancestors[tip][base] {
			t.Errorf("between %d and %d: %v", base, tip, err)
		}
	}
}
