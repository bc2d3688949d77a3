package records

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"qabot/internal/atomicfile"
	"qabot/internal/git"
	"qabot/internal/qa"
	"qabot/internal/tooltest"
)

func put(t *testing.T, s *Store, name, text string) {
	t.Helper()
	check(t, atomicfile.WriteView(s.workTree().path(name), []byte(text)))
}

func shownEvidence(s *Store) map[string]string {
	files := map[string]string{}
	for _, name := range s.workTree().files() {
		files[name] = shown(s, name)
	}
	return files
}

// Whatever the two chains are given, and however seldom it is written, the view has each case's last evidence.
func TestTheViewShowsTheLatestEvidence(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	script := rapid.SliceOfN(rapid.MapOf(
		rapid.SampledFrom([]qa.Instance{"A", "B", "C"}),
		rapid.MapOfN(rapid.SampledFrom([]string{"1-doc", "4-out/x", "4-out/y/z", "5-log"}), rapid.SampledFrom([]string{"", "a", "longer"}), 0, 4),
	), 12, 12)
	for seed := range 8 {
		store, want := unsynced(t, t.TempDir()), map[qa.Instance]map[string]string{}
		for step, cases := range script.Example(seed) {
			chain, change := store.Shared(), Change{Kind: KindRun}
			if step/3%2 == 1 {
				chain = store.Private()
			}
			for id, files := range cases {
				evidence := CaseEvidence{Case: id, Verdict: []qa.Verdict{qa.Pass, qa.Fail}[(seed+step/2)%2]}
				for name, text := range files {
					evidence.Files, want[id] = append(evidence.Files, qa.Evidence{Name: name, Data: []byte(text)}), files
				}
				change.Evidence = append(change.Evidence, evidence)
			}
			if must(chain.Append(change)); step%3 == 1 {
				continue
			}
			must(chain.WriteView(View{}))
			flat := map[string]string{}
			for id, files := range want {
				for name, text := range files {
					flat[evidenceView+"/"+string(id)+"/"+name] = text
				}
			}
			if diff := cmp.Diff(flat, shownEvidence(store)); diff != "" {
				t.Fatalf("seed %d, step %d: %s", seed, step, diff)
			}
			sound(t, store)
		}
	}
}

func TestTheViewFollowsTheChainWrittenLast(t *testing.T) {
	t.Parallel()
	store := unsynced(t, t.TempDir())
	write := func(chain *Chain, files, local map[string][]byte, want string) {
		t.Helper()
		must(chain.Append(Change{Kind: "sync", Files: files}))
		must(chain.WriteView(View{Local: local}))
		if got := shown(store, ".qa/one") + " " + shown(store, latestFile) + " " + shown(store, ".qa/mine"); got != want {
			t.Errorf("the view shows %q, want %q", got, want)
		}
		sound(t, store)
	}
	pushed := map[string][]byte{latestFile: []byte("pushed")}
	write(store.Shared(), map[string][]byte{".qa/one": []byte("one"), latestFile: []byte("shared")}, pushed, "one pushed absent")
	write(store.Shared(), nil, nil, "one pushed absent")
	write(store.Private(), map[string][]byte{latestFile: []byte("private"), ".qa/mine": []byte("mine")}, nil, "one private mine")
	write(store.Shared(), map[string][]byte{".qa/one": nil}, nil, "absent shared absent")
}

func TestCopiesOfTheTrackerAreInViewAndInNoChain(t *testing.T) {
	t.Parallel()
	const one, two = "ISSUE_DOCS/1.md", "ISSUE_DOCS/2.md"
	store := unsynced(t, t.TempDir())
	must(store.Shared().WriteView(View{Local: map[string][]byte{snapshotFile: []byte("both"), one: []byte("one"), two: []byte("two")}}))
	sound(t, store)
	record(t, store.Private(), 1)
	record(t, store.Shared(), 2)
	must(store.RebuildView())
	sound(t, store)
	if copies := store.Copies(); string(copies.Read(snapshotFile)) != "both" || !copies.Has(one) || len(copies.Mirrors()) != 2 || must(store.Shared().HasMirrors()) {
		t.Fatalf("the copies are %+v", copies)
	}

	put(t, store, one, "One")
	put(t, store, snapshotFile, "Both")
	names(t, store, "work tree: "+one+": changed")
	if store.Copies().Read(snapshotFile) != nil {
		t.Error("a changed snapshot is handed out")
	}
	must(store.RebuildView())
	if sound(t, store); store.Copies().Has(one) || shown(store, one)+" "+shown(store, two) != "absent two" {
		t.Errorf("a rebuild leaves %v", shownEvidence(store))
	}
	must(store.Shared().WriteView(View{Local: map[string][]byte{two: nil}}))
	if sound(t, store); shown(store, two) != "absent" {
		t.Error("a deleted mirror stays")
	}
}

func TestTheViewMendsItself(t *testing.T) {
	t.Parallel()
	store := unsynced(t, t.TempDir())
	record(t, store.Shared(), 1)
	want := shownEvidence(store)
	for _, name := range []string{evidenceView + "/TC-1", statusPage, ledgerView} {
		check(t, os.RemoveAll(store.workTree().path(name)))
	}
	must(store.Shared().WriteView(View{}))
	sound(t, store)

	put(t, store, evidenceView+"/TC-1/1-README.md", "half")
	put(t, store, evidenceView+"/TC-9/log", "stray")
	put(t, store, "ISSUE_DOCS/7.md", "stray")
	names(t, store, "work tree: .qa/evidence/TC-9/log: extra")
	names(t, store, "work tree: ISSUE_DOCS/7.md: extra")
	put(t, store, repositoryDir+"/"+viewFlag, "")
	names(t, store, "stopped while it wrote")
	must(store.Shared().WriteView(View{}))
	if sound(t, store); !cmp.Equal(want, shownEvidence(store)) {
		t.Errorf("the view is %v", shownEvidence(store))
	}
}

func TestTheViewLeavesTrackedFilesAndGitStatusAlone(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	runGit(t, top, "init", "-q")
	check(t, os.Mkdir(filepath.Join(top, "測試 [qa]"), 0o755))
	store := unsynced(t, filepath.Join(top, "測試 [qa]"))
	tracked := []string{statusPage, evidenceView + "/TC-1/4-heartbeat.log", "ISSUE_DOCS/README.md"}
	for _, name := range tracked {
		put(t, store, name, "mine")
	}
	runGit(t, top, "add", "-A")
	runGit(t, top, "commit", "-qm", "Start")
	change := run(1)
	change.Files["ISSUE_DOCS/12.md"], change.Files["Other [page].md"] = []byte("x"), []byte("x")
	must(store.Shared().Append(change))
	if warnings := must(store.Shared().WriteView(View{})); len(warnings) != 2 {
		t.Errorf("the warnings are %q", warnings)
	}
	must(store.RebuildView())
	sound(t, store)
	if status := runGit(t, top, "status", "--porcelain"); status != "" || shown(store, "ISSUE_DOCS/12.md") != "x" {
		t.Errorf("git says %q", status)
	}
	if list := string(must(os.ReadFile(filepath.Join(top, ".git/info/exclude")))); strings.Count(list, ".qa/") != 1 {
		t.Errorf("the list is %s", list)
	}
}

func TestTheViewFollowsNoLink(t *testing.T) {
	t.Parallel()
	for _, link := range []string{statusPage, ledgerView, "ISSUE_DOCS", evidenceView, evidenceView + "/TC-1", evidenceView + "/TC-1/4-heartbeat.log"} {
		store := unsynced(t, t.TempDir())
		record(t, store.Shared(), 1)
		put(t, store, "src/4-heartbeat.log", "mine")
		target := store.workTree().path("src")
		if filepath.Ext(link) != "" {
			target = store.workTree().path("src/4-heartbeat.log")
		}
		check(t, os.RemoveAll(store.workTree().path(link)))
		check(t, os.Symlink(must(filepath.Rel(filepath.Dir(store.workTree().path(link)), target)), store.workTree().path(link)))
		change := run(2)
		change.Files["ISSUE_DOCS/1.md"] = []byte("x")
		must(store.Shared().Append(change))
		must(store.Shared().WriteView(View{}))
		if files := must(os.ReadDir(store.workTree().path("src"))); len(files) != 1 || shown(store, "src/4-heartbeat.log") != "mine" {
			t.Errorf("a link at %s was followed", link)
		}
	}
	root := t.TempDir()
	check(t, os.Symlink(t.TempDir(), filepath.Join(root, stateDir)))
	if _, err := Open(root, Options{}); err == nil {
		t.Error("records were opened through a link")
	}
}

func TestOnlyQabotsOwnPathsAreCarried(t *testing.T) {
	t.Parallel()
	chain := unsynced(t, t.TempDir()).Shared()
	for _, name := range []string{
		"main.go", "../x.md", ".git/hooks/x.md", "docs/x.md", ".qa", ".qa/records.git/config", ".qa/Records.GIT/config", ".qa/source.git/config",
		".qa/evidence/A/x", ledgerView, ".qa/../x", "ledger/x.md", "ISSUE_DOCS/a/b.md", `.qa/a\..\..\x`,
	} {
		if _, err := chain.Append(Change{Kind: "sync", Files: map[string][]byte{name: {}}}); err == nil {
			t.Errorf("%s was carried", name)
		}
	}
	must(chain.Append(Change{Kind: "workflow", Files: map[string][]byte{".qa/workflows/1/a.json": {}, ".qa/workflows/b": {}, "測試\u200c狀態.md": {}}}))
	if got := must(chain.List(".qa/workflows")); !slices.Equal(got, []string{".qa/workflows/1/a.json", ".qa/workflows/b"}) {
		t.Errorf("the list is %v", got)
	}
}

func TestNoNameOfACasesFileStopsARun(t *testing.T) {
	t.Parallel()
	store := unsynced(t, t.TempDir())
	large := filepath.Join(t.TempDir(), "large")
	check(t, os.WriteFile(large, make([]byte, maxBundled+1), 0o600))
	files := []qa.Evidence{{Name: "large", Path: large}}
	for _, name := range []string{
		"", "a", "a", "a/b", "c/d", "c", "../../up", "/root", ".git/config", ".gitmodules", "GIT~1", ".g\u200cit", "new\nline", "\xff", `back\slash`,
		"== 3 x", strings.Repeat("長", 100), strings.Repeat("長", 101),
	} {
		files = append(files, qa.Evidence{Name: name, Data: []byte("== 1 A/b\n" + name)})
	}
	must(store.Shared().Append(Change{Kind: KindRun, Evidence: []CaseEvidence{{"A", qa.Pass, files}, {"B", qa.Fail, files}}}))
	must(store.Shared().WriteView(View{}))
	sound(t, store)
	if len(must(store.Evidence("", "A")).Files) != len(files) || len(store.workTree().files()) != 2*len(files) {
		t.Errorf("the view has %q", store.workTree().files())
	}
	runGit(t, store.db.Dir(), "fsck", "--strict")
}

func TestUnchangedDocumentsAreNotStoredAgain(t *testing.T) {
	t.Parallel()
	store := unsynced(t, t.TempDir())
	bundles := func(n, cases int) map[git.Node]bool {
		change := Change{Kind: KindRun}
		for i := range cases {
			change.Evidence = append(change.Evidence, evidenceOf(qa.Instance(fmt.Sprint("TC-", i)), qa.Pass, fmt.Sprint(n)))
		}
		entry, nodes := must(store.Shared().Append(change)), map[git.Node]bool{}
		for _, node := range must(must(store.Shared().snapshot()).folder(entryDir(entry.Seq) + "/" + bundleDir)) {
			nodes[node] = true
		}
		return nodes
	}
	first, second, reused := bundles(1, 1000), bundles(2, 1001), 0
	for node := range second {
		if first[node] {
			reused++
		}
	}
	// Of the three sections the logs all changed, and the new case changed one bundle of each other.
	if want := len(second)/3*2 - 2; reused != want || want < 2 {
		t.Errorf("%d of %d bundles were reused, want %d", reused, len(second), want)
	}
}

func TestTwoWritersTakeTurns(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	unlock := must(Lock(root))
	if _, err := Lock(root); !errors.Is(err, ErrBusy) {
		t.Errorf("a second lock gave %v", err)
	}
	unlock()
	must(Lock(root))()
	var writers sync.WaitGroup
	for range 2 {
		chain := unsynced(t, root).Shared()
		writers.Go(func() {
			for n := range 25 { // past a merge of packs, under the other's reads
				must(chain.Append(run(n + 1)))
				must(chain.Evidence("run-1", "TC-1"))
			}
		})
	}
	writers.Wait()
	store := unsynced(t, root)
	if sound(t, store); must(store.Shared().Head()).Seq != 50 {
		t.Error("an entry was lost")
	}
}

func TestRecordsSurviveGitGC(t *testing.T) {
	t.Parallel()
	store := unsynced(t, t.TempDir())
	record(t, store.Shared(), 1, 2, 3)
	runGit(t, store.db.Dir(), "gc", "-q", "--aggressive", "--prune=now")
	record(t, store.Shared(), 4)
	must(store.Prune(t.Context(), Prune{Run: "run-2"}))
	must(store.RebuildView())
	if sound(t, store); holds(t, store, "in run 2.") {
		t.Error("the pruned run is still there")
	}
	runGit(t, store.db.Dir(), "fsck", "--strict", "--full")
}

func FuzzBundle(f *testing.F) {
	f.Add([]byte("== 2 TC-1/a b\nhi\n== 0 TC-2/x/y\n\n"), "a/../b")
	f.Add([]byte("== 99999999999999999999 a/b\n"), ".git/x")
	f.Add([]byte("== -1 a/../b\n"), "/")
	f.Fuzz(func(t *testing.T, text []byte, name string) {
		pieces, _ := unbundle(text)
		for _, p := range pieces {
			if !fs.ValidPath(string(p.id) + "/" + p.name) {
				t.Errorf("%q and %q make no safe path", p.id, p.name)
			}
		}
		name = safePath(name)
		back := must(unbundle(piece{"A", name, text}.appendTo(nil)))
		if len(back) != 1 || back[0].name != name || string(back[0].data) != string(text) || !fs.ValidPath(name) {
			t.Errorf("%q came back as %v", name, back)
		}
	})
}

func FuzzLedger(f *testing.F) {
	const line = `{"format":1,"seq":1,"kind":"run"}`
	f.Add([]byte(line + "\n"))
	f.Add([]byte(line + "\n" + line + "\n{\"seq\":-1}\nnull"))
	f.Fuzz(func(t *testing.T, text []byte) {
		_ = newAuditor(snapshot{}).readPage(text, 1, 3)
		if found := compareLedger(text, []Entry{must(parseEntry([]byte(line)))}); (len(found) == 0) != (string(text) == line+"\n") {
			t.Errorf("%q gave %v", text, found)
		}
	})
}
