package records

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"qabot/internal/git"
	"qabot/internal/qa"
	"qabot/internal/tooltest"
)

const latestFile = ".qa/heartbeat_runs/heartbeat_latest.json"

// problems verifies as a new process would, and returns a line for each problem.
func problems(t testing.TB, s *Store) string {
	t.Helper()
	s.Close()
	report, err := s.Verify(t.Context(), "")
	if err != nil {
		return err.Error()
	}
	var lines string
	for _, problem := range report.Problems {
		lines += problem.Where + ": " + problem.String() + "\n"
	}
	return lines
}

func sound(t testing.TB, s *Store) {
	t.Helper()
	if found := problems(t, s); found != "" {
		t.Fatalf("the records do not verify:\n%s", found)
	}
}

func names(t testing.TB, s *Store, want string) {
	t.Helper()
	if found := problems(t, s); !strings.Contains(found, want) {
		t.Errorf("verify does not say %q, but:\n%s", want, found)
	}
}

// forge commits edits to the shared chain as anyone with git could, and returns how to undo that.
// The commit takes the head's place, or with onTop follows it.
func forge(t testing.TB, s *Store, edits map[string][]byte, onTop bool) (undo func()) {
	t.Helper()
	snap := must(s.Shared().snapshot())
	batch := s.db.NewBatch(s.db)
	nodes := map[string]git.Node{}
	for path, data := range edits {
		if nodes[path] = (git.Node{}); data != nil {
			nodes[path] = batch.File(data)
		}
	}
	old := must(git.ReadCommit(s.db, snap.commit))
	forged := git.NewCommit{Tree: must(batch.Edit(snap.root, nodes)), Parent: snap.parent, Name: "stranger", Message: old.Message}
	if onTop {
		forged.Parent = snap.commit
	}
	commit := must(batch.Commit(forged))
	check(t, errors.Join(batch.Save(), s.db.SetRef(sharedRef, commit)))
	return func() { check(t, s.db.SetRef(sharedRef, snap.commit)) }
}

func flip(data []byte, at int) []byte {
	data = bytes.Clone(data)
	data[at] ^= 1
	return data
}

func TestVerifyNamesEachFileOnDiskWithAFlippedBit(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	store := unsynced(t, t.TempDir())
	record(t, store.Private(), 1)
	record(t, store.Shared(), 2)
	must(store.Shared().Append(heavy(3)))
	must(store.Shared().WriteView(View{Local: map[string][]byte{latestFile: []byte("pushed"), snapshotFile: []byte("{}"), "ISSUE_DOCS/1.md": []byte("one")}}))
	sound(t, store)
	flipped := 0
	check(t, fs.WalkDir(os.DirFS(store.root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == ".git" { // which only keeps git clean away
			return err
		}
		file := store.workTree().path(name)
		data := must(os.ReadFile(file))
		for at := 0; at < len(data); at += max(1, (len(data)-1)/4) {
			check(t, os.WriteFile(file, flip(data, at), 0o644))
			names(t, store, name+": ")
			flipped++
		}
		return os.WriteFile(file, data, 0o644)
	}))
	if sound(t, store); flipped < 100 {
		t.Errorf("only %d bits were flipped", flipped)
	}
}

func TestVerifyNoticesEachPackOrRefThatIsGone(t *testing.T) {
	t.Parallel()
	store := unsynced(t, t.TempDir())
	record(t, store.Shared(), 1, 2)
	recordHeavy(t, store, 3)
	bulkRefs := must(filepath.Glob(store.inRepository(bulkPrefix + "*")))
	for _, file := range slices.Concat(must(filepath.Glob(store.inRepository("objects/pack/*"))), bulkRefs, []string{store.inRepository(sharedRef)}) {
		check(t, os.Rename(file, store.workTree().path("away")))
		if problems(t, store) == "" {
			t.Errorf("%s was not missed", file)
		}
		check(t, os.Rename(store.workTree().path("away"), file))
	}
	sound(t, store)
}

func TestVerifyNamesEachForgedFileInTheRecords(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	store := unsynced(t, t.TempDir())
	last := record(t, store.Shared(), 1, 2)
	snap := must(store.Shared().snapshot())
	for _, path := range slices.Sorted(maps.Keys(must(git.Files(store.db, snap.root)))) {
		data := must(snap.read(path))
		for fault, edit := range map[string]map[string][]byte{
			path + ": ":          {path: flip(data, len(data)/2)},
			path + ": missing":   {path: nil},
			path + ".txt: extra": {path + ".txt": data},
		} {
			undo := forge(t, store, edit, false)
			names(t, store, "shared: "+fault)
			if err := store.Shared().Check(); !errors.Is(err, ErrDamaged) {
				t.Errorf("after %q the quick check gave %v", fault, err)
			}
			undo()
		}
	}
	forge(t, store, map[string][]byte{evidencePath(last, "TC-2") + "/4-heartbeat.log": []byte("fine")}, false)
	if _, err := store.Evidence("", "TC-2"); !errors.Is(err, ErrDamaged) {
		t.Errorf("forged evidence was handed out: %v", err)
	}
}

// spoil gives each way to spoil one line of a ledger, by what verify must then say.
func spoil(lines [][]byte, i, seq int) map[string][]byte {
	with := func(replacement ...[]byte) []byte {
		return bytes.Join(slices.Concat(lines[:i], replacement, lines[i+1:]), nil)
	}
	ways := map[string][]byte{
		fmt.Sprintf("entry %d is missing", seq): with(),
		fmt.Sprintf("entry %d is extra", seq):   with(lines[i], lines[i]),
		fmt.Sprintf("entry %d is changed", seq): with(bytes.Replace(lines[i], []byte(`"n":`), []byte(`"m":`), 1)),
		fmt.Sprintf("entry %d is ", seq):        with(lines[i][:40], []byte("\n")),
	}
	if i+1 < len(lines) {
		ways[fmt.Sprintf("entry %d is out of order", seq)] = bytes.Join(slices.Concat(lines[:i], [][]byte{lines[i+1], lines[i]}, lines[i+2:]), nil)
	}
	return ways
}

func TestVerifyNamesEachSpoiledEntry(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	store := unsynced(t, t.TempDir())
	for range pageSize + 1 {
		must(store.Shared().Append(Change{Kind: "sync", Note: []byte(`{"n":1}`)}))
	}
	must(store.Shared().WriteView(View{}))
	view := must(os.ReadFile(store.workTree().path(ledgerView)))
	for seq := 1; seq <= pageSize+1; seq++ {
		for want, text := range spoil(slices.Collect(bytes.Lines(view)), seq-1, seq) {
			check(t, os.WriteFile(store.workTree().path(ledgerView), text, 0o644))
			names(t, store, ledgerView+": "+want)
		}
	}
	check(t, os.WriteFile(store.workTree().path(ledgerView), view, 0o644))
	snap := must(store.Shared().snapshot())
	for seq := 1; seq <= pageSize+1; seq++ {
		lines := slices.Collect(bytes.Lines(must(snap.read(pagePath(seq)))))
		for want, text := range spoil(lines, seq-max(1, seq-seq%pageSize), seq) {
			undo := forge(t, store, map[string][]byte{pagePath(seq): text}, false)
			if found := fmt.Sprint(must(audit(snapshot{}, must(store.Shared().snapshot()))).problems); !strings.Contains(found, pagePath(seq)+": "+want) {
				t.Errorf("the audit does not say %q, but %s", want, found)
			}
			undo()
		}
		check(t, store.db.Tidy())
	}
	sound(t, store)
}

func TestAnExpectedHeadMustBeInTheChain(t *testing.T) {
	t.Parallel()
	store := unsynced(t, t.TempDir())
	first := record(t, store.Shared(), 1)
	before := must(store.db.Ref(sharedRef))
	second := record(t, store.Shared(), 2)
	check(t, store.db.SetRef(sharedRef, before))
	must(store.RebuildView())
	sound(t, store) // which is why the head is kept elsewhere too
	for hash, want := range map[string]int{strings.ToUpper(first.Hash[:MinHashDigits]): 0, second.Hash: 1} {
		if got := must(store.Verify(t.Context(), hash)).Problems; len(got) != want {
			t.Errorf("expecting %s gave %v", hash, got)
		}
	}
}

// appendLine chains a line as another build of qabot might have written it.
func appendLine(t *testing.T, s *Store, format int, fields string) {
	t.Helper()
	snap := must(s.Shared().snapshot())
	listing, seq := []byte(`{"format":1,"later":[]}`), snap.head.Seq+1
	line := fmt.Sprintf(`{"format":%d,"seq":%d,"prev":%q,"manifest":%q,%s}`, format, seq, snap.head.Hash, sum(listing), fields)
	batch := s.db.NewBatch(s.db)
	tree := must(batch.Edit(snap.root, map[string]git.Node{
		pagePath(seq):                      batch.File(append(must(snap.read(pagePath(seq))), line+"\n"...)),
		entryDir(seq) + "/" + manifestFile: batch.File(listing),
	}))
	commit := must(batch.Commit(git.NewCommit{Tree: tree, Parent: snap.commit, Message: fmt.Sprintf(headTrailer, seq, sum([]byte(line)))}))
	check(t, errors.Join(batch.Save(), s.db.SetRef(sharedRef, commit)))
}

func TestUnknownFieldsAreKeptAndANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	store := unsynced(t, t.TempDir())
	record(t, store.Shared(), 1)
	const later = `"kind":"audit", "witness": {"a":1}`
	appendLine(t, store, 1, later)
	record(t, store.Shared(), 2)
	if sound(t, store); !strings.Contains(shown(store, ledgerView), later) {
		t.Errorf("the ledger is %s", shown(store, ledgerView))
	}
	appendLine(t, store, ledgerFormat+1, `"kind":{"new":"shape"}`)
	_, appendErr := store.Shared().Append(run(3))
	_, verifyErr := store.Verify(t.Context(), "")
	for _, err := range []error{appendErr, verifyErr, store.Shared().Check()} {
		if refused, ok := errors.AsType[*qa.InputError](err); !ok || !strings.Contains(refused.Cause, "format 3") {
			t.Errorf("got %v", err)
		}
	}
}
