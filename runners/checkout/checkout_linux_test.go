package checkout

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"qabot/internal/filetree"
	"qabot/internal/qa"
	"qabot/internal/source"
	"qabot/internal/tooltest"
)

// listing shows all that a case could tell two checkouts apart by.
const listing = `find . -name .git -prune -o ! -name . -printf '%p %y %l ' -type f -executable -printf 'x ' | tr ' ' '\n' | LC_ALL=C sort
	find . -name .git -prune -o -type f -exec cksum {} + | LC_ALL=C sort; git describe --dirty; git diff-index HEAD; git log --format=%H`

func TestEachCommitIsAsAFreshCloneHasIt(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	needLandlock(t)
	p := newProject(t)
	commits := []qa.Commit{
		p.commit(`mkdir dir; echo rem >run.bat; echo 1 >dir/a; echo x >tool; ln -s dir link; echo /out >.gitignore; git add -A; git commit -qm start; git tag -am v1 v1`),
		p.commit(`echo '*.bat eol=crlf' >.gitattributes; chmod +x tool; rm link; mkdir link; echo 2 >link/b`),
		p.commit(`rm -r dir .gitattributes; echo 3 >dir`),
	}
	const litter = `mkdir -p out/built; touch out/built/a stray; echo spoiled >run.bat; git tag -d v1 >/dev/null; chmod 500 out/built`
	for i, at := range []int{0, 1, 2, 0, 2, 1} {
		clone := t.TempDir()
		want := p.shell("git clone -q . " + clone + "; cd " + clone + "; git checkout -q " + string(commits[at]) + "; rm run.bat; git checkout -q .; " + listing)
		p.expect(Spec{Commit: commits[at], Trust: Trust(i % 3)}, listing+"; "+litter, strings.Join(strings.Fields(want), " "))
	}
}

func TestGitNeverObeysWhatACaseLeft(t *testing.T) {
	t.Parallel()
	needLandlock(t)
	p, proof := newProject(t), filepath.Join(t.TempDir(), "ran")
	first, second := p.commit("mkdir sub; echo 1 >sub/a"), p.commit("echo 2 >sub/a")
	env := p.prepare(Spec{Commit: first, Trust: Reviewed})
	planted := p.in(env, `set -e; git init -q sub; for repo in . sub; do
		git -C $repo config core.fsmonitor 'touch `+proof+`'; git -C $repo config filter.x.smudge 'touch `+proof+`'
		git -C $repo config filter.x.clean 'touch `+proof+`'; echo '* filter=x' >$repo/.gitattributes; done; echo 3 >sub/a`)
	if changed := must(env.Changed(t.Context())); planted.ExitCode != 0 || !slices.Equal(changed, []string{"sub/a"}) {
		t.Errorf("changed %q after: %s", changed, planted.Output)
	}
	_ = env.Close()
	p.expect(Spec{Commit: second, Trust: Reviewed}, "cat sub/a; ls -A sub; git config core.fsmonitor", "2 a")
	if exists(proof) {
		t.Error("git ran a command that the case had planted")
	}
}

func TestACommitMayNotHoldARepository(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.commit("echo '[core]' >config")
	bad := p.shell(`git commit-tree -m bad $(printf '040000 tree %s\t.GIT\n' $(git rev-parse HEAD^{tree}) | git mktree)`)
	if _, err := p.provider().Prepare(t.Context(), Spec{Commit: qa.Commit(bad)}); err == nil || !strings.Contains(err.Error(), "invalid path") {
		t.Errorf("got %v", err)
	}
}

func TestOverlays(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.options.Prefix, p.options.Root = "app", filepath.Join(p.dir, "app")
	old := p.commit("mkdir -p app/cases; echo old >app/cases/gone; echo old >app/code; ln -s .. app/new")
	tip := p.commit("git rm -q app/cases/gone app/new; mkdir -p app/cases; echo '*.bat eol=crlf' >.gitattributes; echo tip >app/cases/a.bat; echo tip >app/code")
	p.expect(Spec{Commit: old, Overlay: Overlay{Commit: tip, Paths: []string{"cases"}}}, "ls cases; wc -c <cases/a.bat; cat code", "a.bat 5 old")
	files := fstest.MapFS{"new/test": {Data: []byte("echo laid"), Mode: 0o755}}
	p.expect(Spec{Commit: old, Overlay: Overlay{Files: files, Paths: []string{"new/test", "code"}}}, "new/test; ls . ..", "laid .: cases new ..: app")
	p.expect(Spec{Commit: old}, "ls cases; cat code", "gone old")
	if _, err := p.provider().Prepare(t.Context(), Spec{Commit: old}); !errors.Is(err, ErrNoRegistry) {
		t.Errorf("with no registry: %v", err)
	}
}

func TestFilesThatAreNoCommitStillHaveAVersion(t *testing.T) {
	t.Parallel()
	needLandlock(t)
	p := newProject(t)
	commit := p.commit("echo hidden >hidden; git add -A; git commit -qm start; git tag v2")
	spec := Spec{Commit: commit, Files: filetree.Files{"a": filetree.NewFile([]byte("1"), 0)}, Trust: Unreviewed}
	p.expect(spec, "git describe --dirty; git ls-files; git cat-file --batch-all-objects --batch | grep -c hidden", "v2 a 0")
}

func TestOpenCheckoutsHaveFoldersOfTheirOwn(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	first, second := p.commit("echo 1 >a"), p.commit("echo 2 >a")
	open := p.prepare(Spec{Commit: first})
	path := p.in(open, "pwd").Output
	p.expect(Spec{Commit: second}, "cat a", "2")
	if got := p.in(open, "cat a").Output; got != "1\n" {
		t.Errorf("the open checkout now has %q", got)
	}
	_ = open.Close()
	p.expect(Spec{Commit: second}, "pwd", strings.TrimSpace(path))
}

func TestUnreviewedCodeReadsTheCacheAndNeverWritesIt(t *testing.T) {
	t.Parallel()
	needLandlock(t)
	p := newProject(t)
	commit := p.commit("echo 1 >a; echo private >untracked; echo untracked >.gitignore")
	reviewed, unreviewed := Spec{Commit: commit, Trust: Reviewed}, Spec{Commit: commit, Trust: Unreviewed}
	const look = `cd "$XDG_CACHE_HOME"; cat pip/* cargo/credentials.toml ../parked/*/a "$REPO/untracked" 2>/dev/null`
	p.run(reviewed, `cd "$XDG_CACHE_HOME"; mkdir pip cargo; echo wheel >pip/a; echo login >cargo/credentials.toml; ln -s '`+p.dir+`' maven`)
	p.expect(unreviewed, `echo 2 >a; REPO='`+p.dir+`'; `+look+`
		{ echo poison >pip/a; echo poison >"$(readlink pip/a)2"; echo poison >pip/b; cat maven/untracked; } 2>/dev/null; cat pip/b`, "wheel poison")
	p.expect(unreviewed, "cat a; "+look, "1 wheel")

	// As if killed: the folder is left as it is.
	killed := p.prepare(unreviewed)
	p.in(killed, `echo poison >a; echo poison >"$XDG_CACHE_HOME/pip/b"`)
	p.shell("cp -a ../checkouts ../killed")
	_ = killed.Close()
	p.shell("rm -r ../checkouts; mv ../killed ../checkouts")
	p.expect(reviewed, "cat a; "+look, "1 wheel login")
}

func TestWhatMavenInstalledReachesNoOtherCheckout(t *testing.T) {
	t.Parallel()
	needLandlock(t)
	p := newProject(t)
	commit := p.commit("touch pom.xml")
	p.run(Spec{Commit: commit, Trust: Reviewed}, `cd "$XDG_CACHE_HOME"; mkdir -p maven/org/own/1 maven/org/dep/1; cd maven/org
		touch own/1/own-1.pom own/maven-metadata-local.xml dep/1/dep-1.pom maven-metadata-local.xml`)
	for _, trust := range []Trust{Unreviewed, Reviewed} {
		p.expect(Spec{Commit: commit, Trust: trust}, `cd "$XDG_CACHE_HOME"/maven/org; echo */*/*`, "dep/1/dep-1.pom")
	}
}

func TestWriteToIsCleanAndKeepsQabotsOwnFolders(t *testing.T) {
	t.Parallel()
	p, dir := newProject(t), t.TempDir()
	first, second := p.commit(`printf '1\r\n' >a; echo 1 >b`), qa.Commit(p.shell(
		"echo 'a text' >.gitattributes; git add .gitattributes; git rm -q b; git commit -qm 'Never normalised'; git rev-parse HEAD"))
	for _, commit := range []qa.Commit{first, second} {
		if err := p.provider().WriteTo(t.Context(), commit, dir, ".qa"); err != nil {
			t.Fatal(err)
		}
		p.shell("cd " + dir + "; mkdir -p .qa; echo run >>.qa/state")
	}
	written := must(source.OpenCheckout(dir))
	if got := p.shell("cd " + dir + "; echo * $(cat .qa/state)"); got != "a run run" || written.Head != second || len(must(written.Dirty())) > 0 {
		t.Errorf("got %q at %s", got, written.Head)
	}
}

func TestCachesAreTrimmedOnceUnused(t *testing.T) {
	t.Parallel()
	needLandlock(t)
	p := newProject(t)
	p.options.Limit = 1 << 20
	spec := Spec{Commit: p.commit("echo 1 >a"), Trust: Reviewed}
	open := p.prepare(spec)
	p.run(spec, `cd "$XDG_CACHE_HOME"; mkdir small large; echo 1 >small/a; head -c 2000000 /dev/zero >large/a; chmod 500 large`)
	if got := p.in(open, `ls "$XDG_CACHE_HOME/"`).Output; got != "large\nsmall\n" {
		t.Errorf("a cache in use holds %q", got)
	}
	_ = open.Close()
	p.expect(spec, `ls "$XDG_CACHE_HOME/"`, "small")
}

func TestExcess(t *testing.T) {
	t.Parallel()
	now := time.Now()
	parts := []part{{"a", 6, time.Time{}}, {"b", 9, time.Time{}}, {"c", 3, time.Time{}}, {"used", 0, now}, {"idle", 0, now.Add(-2 * maxIdle)}}
	for limit, want := range map[int64]string{18: "idle", 17: "idle b", 8: "idle a b"} {
		if got := strings.Join(excess(parts, limit, now), " "); got != want {
			t.Errorf("within %d: %q, want %q", limit, got, want)
		}
	}
}

func TestTheDefaultPlaceForgetsWorkspacesThatAreGone(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", cache)
	for range 2 {
		p := newProject(t)
		p.options.Dir = ""
		p.expect(Spec{Commit: p.commit("echo 1 >a")}, "cat a", "1")
		if stores := must(os.ReadDir(filepath.Join(cache, "qabot", "checkouts"))); len(stores) != 1 {
			t.Errorf("there are %d stores", len(stores))
		}
		_ = os.RemoveAll(p.dir)
	}
}
