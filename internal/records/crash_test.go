package records

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"qabot/internal/git"
	"qabot/internal/qa"
	"qabot/internal/tooltest"
)

// steppedDisk calls step before each change to the disk, which fails if step does.
// Nothing is really synced: the tests read the order of the steps instead.
type steppedDisk struct {
	git.OS
	step func(what, path string) error
}

func (d steppedDisk) CreateTemp(dir string) (git.File, error) {
	if err := d.step("create", dir); err != nil {
		return nil, err
	}
	file, err := d.OS.CreateTemp(dir)
	return steppedFile{file, d.step}, err
}

func (d steppedDisk) Rename(from, to string) error {
	if err := d.step("rename", to); err != nil {
		return err
	}
	return d.OS.Rename(from, to)
}

func (d steppedDisk) Remove(path string) error {
	if _, err := os.Stat(path); err == nil {
		_ = d.step("remove", path) // a full disk still removes
	}
	return d.OS.Remove(path)
}

func (d steppedDisk) SyncDir(dir string) error { return d.step("sync folder", dir) }

type steppedFile struct {
	git.File
	step func(what, path string) error
}

func (f steppedFile) Write(data []byte) (int, error) {
	half, _ := f.File.Write(data[:len(data)/2])
	if err := f.step("write", f.Name()); err != nil {
		return half, err
	}
	rest, err := f.File.Write(data[half:])
	return half + rest, err
}

func (f steppedFile) Sync() error { return f.step("sync", f.Name()) }

func onDisk(t *testing.T, root string, step func(what, path string) error) *Store {
	t.Helper()
	store := must(open(root, Options{}, steppedDisk{step: step}))
	t.Cleanup(store.Close)
	return store
}

func unsynced(t *testing.T, root string) *Store {
	t.Helper()
	return onDisk(t, root, func(string, string) error { return nil })
}

func copyOf(t *testing.T, root string) string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(root)))
	return dir
}

// scenes runs a change, and returns the workspace as a kill at each step would have left it.
// Of a row of removals it keeps the first few.
func scenes(t *testing.T, root string, change func(*Store)) (left []*Store) {
	t.Helper()
	removals := 0
	change(onDisk(t, root, func(what, _ string) error {
		if removals++; what != "remove" {
			removals = 0
		}
		if removals <= 4 {
			left = append(left, unsynced(t, copyOf(t, root)))
		}
		return nil
	}))
	t.Logf("%d crash points", len(left))
	return left
}

func TestAKillAtAnyStepOfACommitLosesNothing(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	for name, earlier := range map[string]int{"first": 0, "later": 2, "with a merge of packs": 40} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store := unsynced(t, t.TempDir())
			for range earlier {
				must(store.Shared().Append(Change{Kind: "sync"}))
			}
			heads := map[int]bool{}
			for _, left := range scenes(t, store.root, func(s *Store) { must(s.Shared().Append(run(1))) }) {
				sound(t, left)
				check(t, left.Shared().Check())
				heads[must(left.Shared().Head()).Seq-earlier] = true
				record(t, left.Shared(), 2)
				sound(t, left)
				if litter := must(filepath.Glob(left.inRepository("objects/pack/tmp_*"))); len(litter) > 0 {
					t.Errorf("%v is left", litter)
				}
			}
			if len(heads) != 2 || !heads[0] || !heads[1] {
				t.Errorf("the kills left %v new entries, want 0 and 1", heads)
			}
		})
	}
}

func TestAKillAtAnyStepOfAPruneLeavesItUndoneOrFinishable(t *testing.T) {
	t.Parallel()
	store := unsynced(t, t.TempDir())
	record(t, store.Shared(), 1, 2)
	for _, left := range scenes(t, store.root, func(s *Store) { must(s.Prune(t.Context(), Prune{Run: "run-1"})) }) {
		sound(t, left)
		pruned := must(left.Shared().Head()).Kind == KindPrune
		record(t, left.Shared(), 3)
		if sound(t, left); holds(t, left, "in run 1.") == pruned {
			t.Errorf("pruned is %v, and the packs say otherwise", pruned)
		}
	}
}

func TestAKillAtAnyStepLosesNoBulkThatTheLedgerKeeps(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	for name, test := range map[string]struct {
		change func(*Store)
		gone   qa.Instance // of run 1, once the change is in the ledger
	}{
		"an append and an expiry": {func(s *Store) { s.keepPassing = time.Hour; must(s.Shared().Append(heavy(2))) }, "TC-3"},
		"a prune within a part":   {func(s *Store) { must(s.Prune(t.Context(), Prune{Case: "TC-1"})) }, "TC-1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store := unsynced(t, t.TempDir())
			recordHeavy(t, store, 1)
			for _, left := range scenes(t, store.root, test.change) {
				sound(t, left)
				done := must(left.Shared().Head()).Seq == 2
				record(t, left.Shared(), 3)
				sound(t, left)
				if hasImage(left, 1, test.gone) == done || !hasImage(left, 1, "TC-2") || left.db.Has(git.BlobHash(image(1, test.gone))) == done {
					t.Errorf("done is %v, and the bulk says otherwise", done)
				}
			}
		})
	}
}

func TestBulkThatTheDiskHasNoRoomForIsLeftBehind(t *testing.T) {
	t.Parallel()
	store := onDisk(t, t.TempDir(), func(what, path string) error {
		if info, err := os.Stat(path); what == "write" && err == nil && info.Size() > imageSize/2 {
			return &fs.PathError{Op: what, Path: path, Err: syscall.ENOSPC}
		}
		return nil
	})
	warnings := collectWarnings(store)
	recordHeavy(t, store, 1)
	sound(t, store)
	found := must(store.Evidence("", "TC-2"))
	if !found.Partial || found.Fate != LeftBehind || len(found.Files) != 3 || !strings.Contains(*warnings, "TC-2, TC-1, TC-3 was not saved") {
		t.Errorf("the evidence is %+v, and the warnings %q", found, *warnings)
	}
}

func TestAKillAtAnyStepOfAResetLeavesRecordsThatVerify(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	store := unsynced(t, t.TempDir())
	record(t, store.Shared(), 1)
	for _, left := range scenes(t, store.root, func(s *Store) { must(s.Reset(t.Context(), "why", run(2).Time)) }) {
		left = unsynced(t, left.root)
		if got := string(must(left.Shared().Read(stateFile))); got != "state 1" {
			t.Errorf("the memory is %q", got)
		}
		record(t, left.Shared(), 3)
		sound(t, left)
	}
}

func TestThePackIsOnDiskBeforeTheRefMoves(t *testing.T) {
	t.Parallel()
	store := unsynced(t, t.TempDir())
	record(t, store.Shared(), 1)
	var steps []string
	must(onDisk(t, store.root, func(what, path string) error {
		if what == "rename" {
			what += " " + filepath.Ext(path)
		}
		steps = append(steps, what)
		return nil
	}).Shared().Append(run(2)))
	got := strings.Join(slices.Compact(steps), ", ")
	if want := "create, write, sync, create, write, sync, rename .idx, rename .pack, sync folder, create, write, sync, rename , sync folder"; got != want {
		t.Errorf("the steps are %s", got)
	}
}

func TestAFullDiskAtAnyStepIsToldAndHarmless(t *testing.T) {
	t.Parallel()
	start := unsynced(t, t.TempDir())
	record(t, start.Shared(), 1)
	for room := 0; ; room++ {
		steps := 0
		store := onDisk(t, copyOf(t, start.root), func(what, path string) error {
			if steps++; steps > room {
				return &fs.PathError{Op: what, Path: path, Err: syscall.ENOSPC}
			}
			return nil
		})
		_, err := store.Shared().Append(run(2))
		if steps <= room {
			check(t, err)
			return
		}
		if finding, ok := errors.AsType[*qa.Finding](err); !ok || !strings.Contains(finding.Remedy, "free some space") {
			t.Errorf("at step %d: %v", room, err)
		}
		if litter := must(filepath.Glob(store.inRepository("objects/pack/tmp_*"))); len(litter) > 0 {
			t.Errorf("at step %d, %v is left", room, litter)
		}
		store = unsynced(t, store.root)
		record(t, store.Shared(), 3)
		sound(t, store)
	}
}
