package workflowtest

import (
	"context"
	"testing"

	"qabot/internal/records"
)

// Records is the records of the workspace in a folder, in local mode.
type Records string

// Read implements workflow.Records.
func (root Records) Read(_ context.Context, read func(*records.Store) error) error {
	store, err := records.Open(string(root), records.Options{})
	if err != nil {
		return err
	}
	defer store.Close()
	return read(store)
}

// Record implements workflow.Records.
func (root Records) Record(ctx context.Context, change records.Change, clean bool) (warnings []string, err error) {
	err = root.Read(ctx, func(store *records.Store) error {
		chain := store.Private()
		if clean {
			chain = store.Shared()
		}
		if _, err := chain.Append(change); err != nil {
			return err
		}
		warnings, err = chain.WriteView(records.View{})
		return err
	})
	return warnings, err
}

// OpenRecords opens a workspace's records until the test ends.
func OpenRecords(t testing.TB, root string) *records.Store {
	t.Helper()
	store, err := records.Open(root, records.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(store.Close)
	return store
}
