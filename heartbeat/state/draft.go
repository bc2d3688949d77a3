package state

import (
	"cmp"
	"maps"

	"golang.org/x/sync/errgroup"

	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/records"
	issuesync "qabot/sync"
)

// Draft is what one chain of the records holds, with the changes that are not yet in it.
// Changes to the memory are kept as functions, so that after a lost race they can be
// applied again to what the other machine pushed.
type Draft struct {
	store  *records.Store
	ref    qa.Ref // the branch or the tag that the memory is switched to
	shared bool
	chain  *records.Chain // to append to
	base   *records.Chain // that the memory was read from
	head   string         // the hash of the shared chain's last entry, when it was read or appended to

	memory  *history.Memory
	lastRun qa.RunID // in the memory before any edit
	issues  issues

	edits     []func(*history.Memory)
	files     map[string][]byte
	anomalies []qa.Anomaly
}

// ReadLatest reads the newest memory that this machine has, private runs included.
func ReadLatest(store *records.Store) (*history.Memory, error) {
	d := &Draft{store: store}
	err := d.readPrivate()
	return d.memory, err
}

// ReadShared reads the shared chain, for a caller that appends nothing.
func ReadShared(store *records.Store) (*Draft, error) {
	d := &Draft{store: store}
	return d, d.readShared()
}

func (d *Draft) readShared() error  { return d.read(true) }
func (d *Draft) readPrivate() error { return d.read(false) }

// read loads a chain, and applies the edits that are not yet stored there.
func (d *Draft) read(shared bool) error {
	d.shared, d.chain, d.base = shared, d.store.Shared(), d.store.Shared()
	d.files = map[string][]byte{}
	head, err := d.chain.Head()
	if err != nil {
		return err
	}
	if d.head = head.Hash; !shared {
		if err := d.usePrivateChain(head); err != nil {
			return err
		}
	}
	if d.memory, err = readMemory(d.base); err != nil {
		return err
	}
	if d.memory.Switch(d.ref); !shared {
		d.memory.Base = head.Hash
	}
	if len(d.edits) == 0 {
		d.lastRun = d.memory.LastRun().ID
	}
	for _, edit := range d.edits {
		edit(d.memory)
	}
	dropped, err := dropMirrors(d.chain)
	if maps.Copy(d.files, dropped); err != nil {
		return err
	}
	return d.issues.read(d.store)
}

// usePrivateChain goes on from the last private run. If the shared chain has moved since, it starts again from that.
func (d *Draft) usePrivateChain(sharedHead records.Entry) error {
	d.chain = d.store.Private()
	var check errgroup.Group // both read much of the last run
	check.Go(d.chain.Check)
	last, err := readMemory(d.chain)
	if err = cmp.Or(check.Wait(), err); err != nil {
		return err
	}
	if last.Base == sharedHead.Hash && len(last.Runs)+len(last.Others) > 0 {
		d.base = d.chain
		return nil
	}
	d.files[anomaliesFile], err = readFile(d.base, anomaliesFile)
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
func (d *Draft) Snapshot() issuesync.Snapshot { return d.issues.snapshot }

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
func (d *Draft) Dismiss(id qa.CommentID) {
	d.issues.take(issuesync.Update{Snapshot: d.issues.snapshot.Dismiss(id), Changed: true})
}

// Changed reports whether the draft has changes that need an entry.
func (d *Draft) Changed() bool { return len(d.edits) > 0 || (d.shared && d.issues.unshared()) }

// Evidence is the files of a case's latest run on the shared chain.
func (d *Draft) Evidence(id qa.Instance) ([]qa.Evidence, error) {
	found, err := d.store.Shared().Evidence(d.memory.LatestRunOf(id), id)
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
	if d.shared && d.issues.unshared() {
		if files[issuesync.SharedFile], err = d.issues.snapshot.Shared().Marshal(); err != nil {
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
	d.files, d.edits, d.anomalies, d.base = map[string][]byte{}, nil, nil, d.chain
	if d.shared && d.issues.unshared() {
		d.issues.recorded = d.issues.snapshot.Shared()
	}
}
