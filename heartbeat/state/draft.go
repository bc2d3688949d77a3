package state

import (
	"cmp"
	"maps"

	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/records"
	"qabot/internal/workspace"
	issuesync "qabot/sync"
)

// Draft is what one chain of the records holds, with the changes that are not yet in it.
// Changes to the memory are kept as functions, so that after a lost race they can be
// applied again to what the other machine pushed.
type Draft struct {
	store  *records.Store
	shared bool
	chain  *records.Chain // to append to
	base   *records.Chain // that the memory was read from

	memory   *history.Memory
	lastRun  qa.RunID // in the memory before any edit
	snapshot issuesync.Snapshot

	edits     []func(*history.Memory)
	synced    bool // the snapshot differs from the stored one
	files     map[string][]byte
	anomalies []qa.Anomaly
}

// ReadLatest reads the newest memory that this machine has, private runs included.
func ReadLatest(store *records.Store) (*history.Memory, error) {
	d := &Draft{store: store}
	err := d.readPrivate()
	return d.memory, err
}

func (d *Draft) readShared() error  { return d.read(true) }
func (d *Draft) readPrivate() error { return d.read(false) }

// read loads a chain, and applies the edits that are not yet stored there.
func (d *Draft) read(shared bool) error {
	d.shared, d.chain, d.base = shared, d.store.Shared(), d.store.Shared()
	d.files, d.synced = map[string][]byte{}, false
	head, err := d.chain.Head()
	if err != nil {
		return err
	}
	if !shared {
		if err := d.usePrivateChain(head); err != nil {
			return err
		}
	}
	if d.memory, err = readMemory(d.base); err != nil {
		return err
	}
	if !shared {
		d.memory.Base = head.Hash
	}
	if len(d.edits) == 0 {
		d.lastRun = d.memory.LastRun().ID
	}
	for _, edit := range d.edits {
		edit(d.memory)
	}
	data, err := readFile(d.base, issuesync.SnapshotFile)
	if err == nil {
		d.snapshot, err = issuesync.ParseSnapshot(data)
	}
	return err
}

// usePrivateChain goes on from the last private run. If the shared chain has moved since, it starts again from that.
func (d *Draft) usePrivateChain(sharedHead records.Entry) error {
	d.chain = d.store.Private()
	if err := d.chain.Check(); err != nil {
		return err
	}
	last, err := readMemory(d.chain)
	if err != nil {
		return err
	}
	if last.Base == sharedHead.Hash && len(last.Runs) > 0 {
		d.base = d.chain
		return nil
	}
	stale, err := d.chain.List(workspace.IssueDocsDir)
	for _, path := range stale {
		d.files[path] = nil
	}
	for _, path := range []string{issuesync.SnapshotFile, anomaliesFile} {
		var readErr error
		d.files[path], readErr = readFile(d.base, path)
		err = cmp.Or(err, readErr)
	}
	return err
}

func readMemory(chain *records.Chain) (*history.Memory, error) {
	data, err := readFile(chain, history.File)
	if err != nil {
		return nil, err
	}
	return history.Decode(data)
}

// Shared reports whether the draft is of the shared chain.
func (d *Draft) Shared() bool { return d.shared }

// Memory is the memory with all edits. Change it only through Edit, and ask again after a Commit.
func (d *Draft) Memory() *history.Memory { return d.memory }

// Snapshot is the issues as the last sync saw them.
func (d *Draft) Snapshot() issuesync.Snapshot { return d.snapshot }

// Edit changes the memory. The function may run again on another memory, so it must hold no pointer into this one.
func (d *Draft) Edit(change func(*history.Memory)) {
	change(d.memory)
	d.edits = append(d.edits, change)
}

// EditFault is Edit for one fault. It does nothing to a memory in which that fault began in another run.
func (d *Draft) EditFault(fault *history.Fault, change func(*history.Fault)) {
	key, since := fault.Key, fault.Since.Run
	d.Edit(func(m *history.Memory) {
		if fault := m.Fault(key); fault != nil && fault.Since.Run == since {
			change(fault)
		}
	})
}

// Dismiss marks a comment as one that needs no reply.
func (d *Draft) Dismiss(id qa.CommentID) { d.snapshot, d.synced = d.snapshot.Dismiss(id), true }

// Changed reports whether the memory or the snapshot has changes that no entry holds yet.
func (d *Draft) Changed() bool { return d.synced || len(d.edits) > 0 }

// Evidence is the files of a case's latest run on the shared chain.
func (d *Draft) Evidence(id qa.CaseID) ([]qa.Evidence, error) {
	found, err := d.store.Shared().Evidence("", id)
	return found.Files, err
}

// unsavedFiles is what the next entry must carry.
func (d *Draft) unsavedFiles() (files map[string][]byte, err error) {
	files = maps.Clone(d.files)
	if len(d.edits) > 0 || d.base != d.chain {
		if files[history.File], err = d.memory.Encode(); err != nil {
			return nil, err
		}
	}
	if d.synced {
		if files[issuesync.SnapshotFile], err = d.snapshot.Marshal(); err != nil {
			return nil, err
		}
	}
	if len(d.anomalies) > 0 {
		files[anomaliesFile], err = d.encodeAnomalies()
	}
	return files, err
}

// markSaved forgets the changes that the last entry holds, once no race can undo it.
func (d *Draft) markSaved() {
	d.files, d.edits, d.anomalies, d.synced, d.base = map[string][]byte{}, nil, nil, false, d.chain
}
