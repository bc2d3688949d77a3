package source

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"qabot/internal/qa"
	"qabot/internal/tooltest"
)

// withoutGit opens a checkout as on a machine that has no git.
func withoutGit(dir string) (*Checkout, error) {
	c := must(Locate(dir))
	c.reader = libraryReader{c}
	var err error
	if c.Head, c.Time, err = c.reader.head(); err != nil {
		return nil, c.unreadable(err)
	}
	return c, nil
}

func TestCheckoutsAsPeopleHaveThem(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	origin := t.TempDir()
	commit(t, origin, map[string]string{"qa/a.txt": "old\n", "other/b.txt": "b\n", "link": "->qa"})
	head := commit(t, origin, map[string]string{"qa/a.txt": "one\ntwo\n"})
	runGit(t, origin, "config", "uploadpack.allowFilter", "true")
	// Each is git's commands; URL is the origin, and they end in a folder named W.
	for name, commands := range map[string]string{
		"plain":           "clone URL W",
		"shallow":         "clone --depth=1 URL W",
		"partial":         "clone --filter=blob:none URL W",
		"sparse":          "clone --sparse URL W; -C W sparse-checkout set qa",
		"sparse index":    "clone --sparse URL W; -C W sparse-checkout set --sparse-index qa",
		"detached":        "clone URL W; -C W checkout --detach",
		"after gc":        "clone URL W; -C W gc --aggressive --prune=now",
		"autocrlf":        "clone -c core.autocrlf=true URL W",
		"index version 4": "clone -c feature.manyFiles=true URL W",
		"borrowed":        "clone --reference " + origin + " URL W",
		"linked worktree": "clone URL main; -C main worktree add ../W",
		"separate .git":   "clone --separate-git-dir=elsewhere URL W",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			top := filepath.Join(t.TempDir(), "測試 機")
			check(t, os.Mkdir(top, 0o755))
			for command := range strings.SplitSeq(commands, ";") {
				runGit(t, top, strings.Fields(strings.ReplaceAll(command, "URL", "file://"+origin))...)
			}
			dir := filepath.Join(top, "W", "qa")
			write(t, dir, map[string]string{"untracked": "x"})
			readers := []*Checkout{must(OpenCheckout(dir)), must(withoutGit(dir))}
			if _, err := readers[1].Dirty(); name == "sparse index" {
				if finding, ok := errors.AsType[*qa.Finding](err); !ok || !strings.Contains(finding.Remedy, "install git") {
					t.Errorf("without git: %v", err)
				}
				readers = readers[:1]
			}
			before := contents(t, top)
			for _, c := range readers {
				if c.Head != head || c.Time.IsZero() || c.Prefix != "qa" || c.Origin() != "file://"+origin || len(must(c.Dirty())) > 0 {
					t.Errorf("%T reads %+v, with %v changed", c.reader, c, must(c.Dirty()))
				}
				if got := must(c.reader.tracked("qa", []string{"a.txt", "untracked"})); !slices.Equal(got, []string{"qa/a.txt"}) {
					t.Errorf("%T finds %v tracked", c.reader, got)
				}
				repo := must(c.Repo(Options{Dir: t.TempDir()}))
				if got := string(must(fs.ReadFile(must(repo.FS(t.Context(), head)), "qa/a.txt"))); got != "one\ntwo\n" {
					t.Errorf("%T reads %q", c.reader, got)
				}
				repo.Close()
			}
			if diff := cmp.Diff(before, contents(t, top)); diff != "" && name != "sparse index" { // git status stores a tree there
				t.Errorf("reading changed the checkout: %s", diff)
			}

			check(t, must(Locate(dir)).Exclude(nil, []string{"untracked"}))
			if status := runGit(t, dir, "status", "--porcelain"); status != "" {
				t.Errorf("git still shows %q", status)
			}
			write(t, dir, map[string]string{"a.txt": "edited", "新 file": "staged"})
			runGit(t, dir, "add", "新 file")
			check(t, os.Remove(filepath.Join(top, "W", "link")))
			for _, c := range readers {
				if got := must(c.Dirty()); !slices.Equal(got, []string{"link", "qa/a.txt", "qa/新 file"}) {
					t.Errorf("%T finds %q changed", c.reader, got)
				}
			}
		})
	}
}

func TestAFolderWithNoHistory(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	empty := func(c *Checkout) {
		t.Helper()
		if _, err := c.Repo(Options{}); c.Head != "" || c.Origin() != "" || len(must(c.Dirty())) > 0 || err == nil {
			t.Errorf("got %+v and %v", c, err)
		}
	}
	empty(must(OpenCheckout(dir)))
	check(t, must(Locate(dir)).Exclude([]string{".qa/"}, nil))
	runGit(t, dir, "init", "-q")
	empty(must(OpenCheckout(dir)))
	empty(must(withoutGit(dir)))
}

func TestABrokenCheckoutIsNeverClean(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	commit(t, dir, map[string]string{"a": "a"})
	write(t, dir, map[string]string{".git/index": "nonsense"})
	for _, c := range []*Checkout{must(OpenCheckout(dir)), must(withoutGit(dir))} {
		if _, err := c.Dirty(); err == nil {
			t.Errorf("%T read a broken index", c.reader)
		}
	}
	write(t, dir, map[string]string{".git/refs/heads/main": strings.Repeat("1", 40) + "\n"})
	for _, open := range []func(string) (*Checkout, error){OpenCheckout, withoutGit} {
		if _, err := open(dir); err == nil {
			t.Error("a head that is missing was read")
		}
	}
}

func TestAShallowCloneWithNoRemoteSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	origin, dir := t.TempDir(), t.TempDir()
	good := commit(t, origin, map[string]string{"a": "1"})
	bad := commit(t, origin, map[string]string{"a": "2"})
	runGit(t, dir, "clone", "-q", "--depth=1", "file://"+origin, ".")
	if _, err := openRepo(t, dir, Remote{}).Between(t.Context(), good, bad); !errors.Is(err, ErrMissing) {
		t.Errorf("got %v", err)
	}
}
