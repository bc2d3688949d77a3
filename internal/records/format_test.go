package records

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"
)

var create = flag.Bool("create", false, "write the records of a new format into testdata")

// openFixture opens records that the first build with their format wrote. They are never written again.
func openFixture(t *testing.T, fixture string) *Store {
	t.Helper()
	root := t.TempDir()
	check(t, os.CopyFS(filepath.Join(root, repositoryDir), os.DirFS(fixture)))
	store := unsynced(t, root)
	sound(t, store)
	return store
}

func TestFormat1RecordsStillVerifyAndContinue(t *testing.T) {
	t.Parallel()
	store := openFixture(t, "testdata/format1")
	if files := must(store.Evidence("run-3", "TC-3")).Files; string(files[2].Data) != "output of TC-3 in run 3.\n" {
		t.Errorf("the evidence is %v", files)
	}
	if head := recordHeavy(t, store, 32); head.Seq != pageSize+4 {
		t.Errorf("the next entry is %d", head.Seq)
	}
	sound(t, store)
}

func TestFormat2RecordsStillVerifyAndContinue(t *testing.T) {
	t.Parallel()
	const fixture = "testdata/format2"
	if _, absent := os.Stat(fixture); *create && absent != nil {
		store := newStore(t, Options{KeepPassing: 36 * time.Hour})
		recordHeavy(t, store, 1, 2, 3)
		must(store.Prune(t.Context(), Prune{Run: "run-3", Case: "TC-1", Reason: "a leak", Time: run(4).Time}))
		check(t, os.CopyFS(fixture, os.DirFS(store.db.Dir())))
		check(t, os.Remove(filepath.Join(fixture, viewStateFile)))
	}
	store := openFixture(t, fixture)
	if got := images(store, 3); got != "1:TC-2 2:TC-1 2:TC-2 2:TC-3 3:TC-2 3:TC-3" || must(store.Evidence("run-1", "TC-1")).Fate != Expired {
		t.Errorf("the images are %s", got)
	}
	recordHeavy(t, store, 5)
	sound(t, store)
}
