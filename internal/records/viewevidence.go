package records

import (
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"

	"qabot/internal/atomicfile"
	"qabot/internal/qa"
)

// viewWriters is as many as a file system takes without their waiting on each other.
const viewWriters = 4

// writeEvidence shows each case's latest evidence. All of it goes through a root
// of its own, so that no link that a case leaves there can lead anywhere else.
func (w *viewWriter) writeEvidence(layers []layer) error {
	if err := refuseLinks(w.store.root, evidenceView); err != nil {
		w.warnings = append(w.warnings, "no evidence was written to the work tree: "+err.Error())
		clear(w.state.Cases)
		return nil
	}
	if err := w.root.MkdirAll(evidenceView, 0o755); err != nil {
		return err
	}
	folder, err := w.root.OpenRoot(evidenceView)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	due, err := w.dueCases(folder, layers)
	if err != nil {
		return err
	}
	reader := w.store.newViewReader()
	for _, from := range groupCases(due) {
		if err := w.writeCases(folder, reader, from); err != nil {
			return err
		}
	}
	return nil
}

// dueCases says which entry each case must now be shown from: the cases with new
// evidence, and those whose folders have gone. A rebuild first clears the view.
func (w *viewWriter) dueCases(folder *os.Root, layers []layer) (map[qa.Instance]shownCase, error) {
	present, err := os.ReadDir(folder.Name()) // through the root, each entry would cost a system call
	if err != nil {
		return nil, err
	}
	due := maps.Clone(w.state.Cases)
	for _, entry := range present {
		if entry.IsDir() {
			delete(due, qa.Instance(entry.Name()))
		}
		if w.rebuild && !w.tracked.has(evidenceView+"/"+entry.Name()) {
			if err := folder.RemoveAll(entry.Name()); err != nil {
				return nil, err
			}
		}
	}
	from := w.state.Shown[w.name].Seq + 1
	if w.rebuild {
		from = 1
		clear(due)
	}
	maps.DeleteFunc(w.state.Cases, func(id qa.Instance, _ shownCase) bool { return w.rebuild || due[id].Seq > 0 })
	for _, l := range layers {
		latest, err := l.latestEvidence(from)
		if err != nil {
			return nil, damaged(err)
		}
		for id, seq := range latest {
			due[id] = shownCase{Chain: l.name, Seq: seq}
		}
	}
	return due, nil
}

// latestEvidence finds the newest entry, of those from a seq on, that has evidence of each case.
func (s snapshot) latestEvidence(from int) (map[qa.Instance]int, error) {
	latest := map[qa.Instance]int{}
	err := s.eachVerdicts(from, func(seq int, cases listedCases, repeated bool) bool {
		if repeated {
			return true
		}
		for id := range cases.withEvidence {
			if latest[id] == 0 && validCase(id) {
				latest[id] = seq
			}
		}
		return true
	})
	return latest, err
}

// caseGroup is the cases that are shown from one entry.
type caseGroup struct {
	chain chainName
	seq   int
	ids   []qa.Instance
}

func groupCases(cases map[qa.Instance]shownCase) []*caseGroup {
	type key struct {
		chain chainName
		seq   int
	}
	var groups []*caseGroup
	byEntry := map[key]*caseGroup{}
	for _, id := range slices.Sorted(maps.Keys(cases)) {
		from := key{cases[id].Chain, cases[id].Seq}
		if byEntry[from] == nil {
			byEntry[from] = &caseGroup{chain: from.chain, seq: from.seq}
			groups = append(groups, byEntry[from])
		}
		byEntry[from].ids = append(byEntry[from].ids, id)
	}
	return groups
}

// viewReader reads the evidence of many entries, and each chain's ledger once.
type viewReader struct {
	store *Store
	parts map[chainName][]part
}

func (s *Store) newViewReader() viewReader { return viewReader{s, map[chainName][]part{}} }

// evidenceOf returns an entry's evidence, as far as it is on this machine.
func (r viewReader) evidenceOf(group *caseGroup) (caseFiles, error) {
	snap, err := (&Chain{r.store, group.chain}).snapshot()
	if err != nil {
		return nil, err
	}
	if _, read := r.parts[group.chain]; !read {
		if r.parts[group.chain], err = snap.parts(); err != nil {
			return nil, err
		}
	}
	cases, err := snap.evidence(group.seq)
	for _, p := range r.parts[group.chain] {
		if err == nil && p.Of == group.seq && !p.deleted() && r.store.bulk().holds(p) {
			err = snap.addBulk(cases, p)
		}
	}
	return cases, err
}

func isBulk(file storedFile) bool { return file.bulk }

func (w *viewWriter) writeCases(folder *os.Root, reader viewReader, group *caseGroup) error {
	evidence, err := reader.evidenceOf(group)
	if err != nil {
		return damaged(err)
	}
	ids := slices.DeleteFunc(group.ids, func(id qa.Instance) bool {
		name := evidenceView + "/" + string(id)
		return w.tracked.has(name) && !w.mayWrite(name)
	})
	shown := make([]shownCase, len(ids))
	workers := min(runtime.GOMAXPROCS(0), viewWriters)
	var writers errgroup.Group
	for worker := range workers {
		writers.Go(func() (err error) {
			for i := worker * len(ids) / workers; i < (worker+1)*len(ids)/workers && err == nil; i++ {
				shown[i], err = w.showCase(folder, ids[i], evidence[ids[i]])
			}
			return err
		})
	}
	err = writers.Wait()
	for i, id := range ids {
		shown[i].Chain, shown[i].Seq = group.chain, group.seq
		if w.state.Cases[id] = shown[i]; shown[i].Prints == nil {
			delete(w.state.Cases, id)
		}
	}
	return err
}

// showCase leaves out the bulk if there is no room for it. A case with no file to show has no folder, and no prints.
func (w *viewWriter) showCase(folder *os.Root, id qa.Instance, files []storedFile) (shownCase, error) {
	if len(files) == 0 {
		return shownCase{}, folder.RemoveAll(string(id))
	}
	shown := shownCase{Prints: fingerprint(files), Bulk: slices.ContainsFunc(files, isBulk)}
	err := w.writeCase(folder, id, files, shown.Prints)
	if shown.Bulk && atomicfile.DiskFull(err) && folder.RemoveAll(string(id)) == nil {
		return w.showCase(folder, id, slices.DeleteFunc(files, isBulk))
	}
	return shown, err
}

// writeCase writes what differs from the case's last evidence; as a rule that is its log alone.
func (w *viewWriter) writeCase(folder *os.Root, id qa.Instance, files []storedFile, prints []uint64) error {
	old := w.state.Cases[id].Prints
	patched := len(old) == len(prints) && old[0] == prints[0]
	for i := 0; patched && i < len(files); i++ {
		if i == len(files)-1 || old[i+1] != prints[i+1] {
			patched = w.writeStored(folder, id, files[i], 0) == nil
		}
	}
	if patched {
		return nil
	}
	if folder.Mkdir(string(id), 0o755) != nil {
		if err := folder.RemoveAll(string(id)); err != nil {
			return err
		}
		if err := folder.Mkdir(string(id), 0o755); err != nil {
			return err
		}
	}
	for _, file := range files {
		if dir := path.Dir(file.name); dir != "." {
			if err := folder.MkdirAll(string(id)+"/"+dir, 0o755); err != nil {
				return err
			}
		}
		if err := w.writeStored(folder, id, file, os.O_CREATE); err != nil {
			return err
		}
	}
	return nil
}

func (w *viewWriter) writeStored(folder *os.Root, id qa.Instance, stored storedFile, flag int) error {
	data, err := stored.load(w.snap.db)
	if err != nil {
		return damaged(err)
	}
	// Not blocking keeps a pipe that a case left here from hanging qabot, and saves four system calls.
	file, err := folder.OpenFile(string(id)+"/"+stored.name, os.O_WRONLY|syscall.O_NONBLOCK|flag, 0o644)
	if err != nil {
		return err
	}
	return overwrite(file, data)
}
