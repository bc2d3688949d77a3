package records

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"qabot/internal/git"
	"qabot/internal/qa"
)

func (d *draft) addEvidence(cases []CaseEvidence) error {
	if len(cases) == 0 {
		return nil
	}
	listed := verdicts{Format: qa.Format, Cases: map[qa.Verdict][]qa.CaseID{}}
	seen := make(map[qa.CaseID]bool, len(cases))
	var pieces []piece
	for _, c := range cases {
		if !validCase(c.Case) || seen[c.Case] {
			return fmt.Errorf("the case id %q is given twice, or is not a folder's name", c.Case)
		}
		seen[c.Case] = true
		listed.Cases[c.Verdict] = append(listed.Cases[c.Verdict], c.Case)
		if len(c.Files) == 0 {
			listed.Bare = append(listed.Bare, c.Case)
		}
		var err error
		if pieces, err = d.addCase(c, pieces); err != nil {
			return err
		}
	}
	count := 0
	bundle(pieces, func(text []byte) {
		count++
		d.store(fmt.Sprintf("%s/%d.txt", bundleDir, count), text)
	})
	for _, ids := range listed.Cases {
		slices.Sort(ids)
	}
	slices.Sort(listed.Bare)
	text, err := json.Marshal(listed)
	d.store(verdictsFile, append(text, '\n'))
	return err
}

// addCase stores the files that a person may want to open, and adds the rest to pieces.
func (d *draft) addCase(c CaseEvidence, pieces []piece) ([]piece, error) {
	for i, name := range safeNames(c.Files) {
		data := c.Files[i].Data
		if c.Files[i].Path != "" {
			var err error
			if data, err = os.ReadFile(c.Files[i].Path); err != nil {
				return nil, fmt.Errorf("evidence of %s: %s", c.Case, err.Error())
			}
		}
		if (c.Verdict == qa.Pass || c.Verdict == qa.Skipped) && len(data) <= maxBundled {
			pieces = append(pieces, piece{c.Case, name, data})
		} else {
			d.store(plainDir+"/"+string(c.Case)+"/"+name, data)
		}
	}
	return pieces, nil
}

// safeNames gives each file a name of its own, as no file that a case makes may stop a run.
func safeNames(files []qa.Evidence) []string {
	names := make([]string, len(files))
	taken := make(map[string]bool, len(files)) // true for a file, false for a folder
	for i, file := range files {
		name := safePath(file.Name)
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if taken[dir] {
				name = safePath(strings.ReplaceAll(name, "/", "_"))
			}
		}
		for _, clash := taken[name]; clash; _, clash = taken[name] {
			name = safePath(name + "_")
		}
		names[i], taken[name] = name, true
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			taken[dir] = false
		}
	}
	return names
}

// storedFile is a file of evidence: out of a bundle, or a blob that is read when it is needed.
type storedFile struct {
	name string
	data []byte
	blob git.Hash
}

func (f storedFile) load(db *git.DB) ([]byte, error) {
	if f.blob.IsZero() {
		return f.data, nil
	}
	blob, err := db.Read(f.blob)
	return blob.Data, err
}

// evidence returns each case's files in an entry, in order.
func (s snapshot) evidence(seq int) (map[qa.CaseID][]storedFile, error) {
	folder, err := git.Lookup(s.db, s.root, entryDir(seq))
	if err != nil {
		return nil, err
	}
	nodes, err := git.Files(s.db, folder)
	if err != nil {
		return nil, err
	}
	cases := map[qa.CaseID][]storedFile{}
	for name, node := range nodes {
		switch dir, rest, _ := strings.Cut(name, "/"); dir {
		case plainDir:
			if id, file, _ := strings.Cut(rest, "/"); file != "" && rest == safePath(rest) {
				cases[qa.CaseID(id)] = append(cases[qa.CaseID(id)], storedFile{name: file, blob: node.Hash})
			}
		case bundleDir:
			pieces, err := s.pieces(node)
			if err != nil {
				return nil, fmt.Errorf("%s/%s: %w", entryDir(seq), name, err)
			}
			for _, p := range pieces {
				cases[p.id] = append(cases[p.id], storedFile{name: p.name, data: p.data})
			}
		}
	}
	for _, files := range cases {
		slices.SortFunc(files, func(a, b storedFile) int { return strings.Compare(a.name, b.name) })
	}
	return cases, nil
}

func (s snapshot) pieces(bundle git.Node) ([]piece, error) {
	blob, err := s.db.Read(bundle.Hash)
	if err != nil {
		return nil, err
	}
	return unbundle(blob.Data)
}

// ErrNoEvidence means that no such run has evidence of such a case.
var ErrNoEvidence = errors.New("no such evidence")

// Found is a case's evidence from one run.
type Found struct {
	CaseEvidence
	Entry Entry
	Chain string
}

// Evidence returns a case's evidence from a run, or its latest if run is empty.
// The case is found ignoring case. With ErrPruned, all but the files is still returned.
func (c *Chain) Evidence(run qa.RunID, id qa.CaseID) (Found, error) {
	snap, err := c.snapshot()
	if err != nil {
		return Found{}, err
	}
	found, err := snap.find(run, id)
	if err != nil || found.Entry.IsZero() {
		return Found{}, cmp.Or(damaged(err), ErrNoEvidence)
	}
	found.Chain = c.Name()
	if err := snap.checkEntry(found.Entry); err != nil {
		return Found{}, damaged(err)
	}
	cases, err := snap.evidence(found.Entry.Seq)
	if err != nil {
		return Found{}, damaged(err)
	}
	for _, file := range cases[found.Case] {
		data, err := file.load(snap.db)
		if err != nil {
			return Found{}, damaged(err)
		}
		found.Files = append(found.Files, qa.Evidence{Name: file.name, Data: data})
	}
	if len(found.Files) == 0 {
		return found, ErrPruned
	}
	return found, nil
}

func (s snapshot) find(run qa.RunID, id qa.CaseID) (found Found, err error) {
	entries, err := s.entries(1, s.head.Seq)
	if err != nil {
		return found, err
	}
	err = s.eachVerdicts(1, func(seq int, cases listedCases, _ bool) bool {
		if run != "" && entries[seq-1].RunID != run {
			return true
		}
		for listed, verdict := range cases.withEvidence {
			if strings.EqualFold(string(listed), string(id)) {
				found = Found{CaseEvidence: CaseEvidence{Case: listed, Verdict: verdict}, Entry: entries[seq-1]}
			}
		}
		return found.Entry.IsZero()
	})
	return found, err
}

// Evidence looks in both chains, and returns the newer of what they have.
func (s *Store) Evidence(run qa.RunID, id qa.CaseID) (Found, error) {
	shared, sharedErr := s.Shared().Evidence(run, id)
	private, privateErr := s.Private().Evidence(run, id)
	if errors.Is(sharedErr, ErrNoEvidence) || (!shared.Entry.IsZero() && private.Entry.Time.After(shared.Entry.Time)) {
		return private, privateErr
	}
	return shared, sharedErr
}
