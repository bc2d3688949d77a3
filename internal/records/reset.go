package records

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"qabot/internal/git"
)

// Restart says what a reset did.
type Restart struct {
	Head   string `json:"ledger_head"`
	Pushed bool   `json:"records_pushed"`
	// Kept counts the carried files, such as the bot's memory, that still verified and were taken along.
	Kept int `json:"files_kept"`
	// Old is the folder that the old repository, with both of its chains, was moved to.
	Old string `json:"old_records"`
}

// Marks in the names of the repository that a reset is making, and of one that it has moved away.
const (
	successorMark = ".new"
	retiredMark   = ".before-reset-"
)

// Reset starts a new shared ledger, whose first entry gives the reason and names the
// ledgers that it ends, and replaces the remote's with it. Each amend may change the
// carried files that come along. The caller holds Lock.
func (s *Store) Reset(ctx context.Context, reason string, now time.Time, amend ...func(files map[string][]byte) error) (restart Restart, err error) {
	// The old repository may be damaged in any way, so the new one is made beside it.
	fresh := *s
	fresh.db = git.Open(s.sibling(successorMark), s.disk)
	defer fresh.Close()
	if err := os.RemoveAll(fresh.db.Dir()); err != nil {
		return restart, err
	}
	err = s.write(ctx, func() error {
		old, err := s.salvage(ctx)
		if err != nil {
			return err
		}
		for _, change := range amend {
			if err := change(old.files); err != nil {
				return err
			}
		}
		maps.DeleteFunc(old.files, func(name string, _ []byte) bool { return copied(name) })
		restart = Restart{Kept: len(old.files), Pushed: s.remote.URL != ""}
		return fresh.write(ctx, func() error {
			restart.Head, err = fresh.begin(ctx, old, reason, now)
			return err
		})
	})
	s.Close()
	fresh.Close()
	if err != nil {
		return restart, errors.Join(err, os.RemoveAll(fresh.db.Dir()))
	}
	restart.Old = s.sibling(retiredMark + now.UTC().Format("20060102T150405") + "-" + restart.Head[:MinHashDigits])
	if err := s.disk.Rename(s.db.Dir(), restart.Old); err != nil {
		return restart, err
	}
	return restart, s.finishReset()
}

func (s *Store) sibling(mark string) string {
	return strings.TrimSuffix(s.db.Dir(), ".git") + mark + ".git"
}

// finishReset puts the new repository in place once the old one has left it, as a crash may come between the two.
func (s *Store) finishReset() error {
	_, occupied := os.Stat(s.db.Dir())
	if _, waiting := os.Stat(s.sibling(successorMark)); waiting != nil || occupied == nil {
		return nil
	}
	if err := s.disk.Rename(s.sibling(successorMark), s.db.Dir()); err != nil {
		return err
	}
	return s.disk.SyncDir(filepath.Dir(s.db.Dir()))
}

func (s *Store) retired() (dirs []string) {
	parent, name := filepath.Split(strings.TrimSuffix(s.db.Dir(), ".git"))
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), name+retiredMark) {
			dirs = append(dirs, filepath.Join(parent, entry.Name()))
		}
	}
	return dirs
}

// remains is what a reset takes from the records that it ends.
type remains struct {
	remoteTip git.Hash
	ledgers   []string
	files     map[string][]byte
}

func (s *Store) salvage(ctx context.Context) (old remains, err error) {
	if s.remote.URL != "" {
		_, _ = s.fetch(ctx) // a sound remote may have newer memory; an unsound one is why we are here
		if old.remoteTip, err = s.remote.Tip(ctx, s.ref); err != nil {
			return old, err
		}
	}
	local, _ := s.atRef(sharedRef)
	verified, _ := s.atRef(s.verifiedRef())
	remote, err := s.at(old.remoteTip)
	if err != nil && s.db.Download(ctx, s.remote, old.remoteTip) == nil {
		remote, _ = s.at(old.remoteTip)
	}
	for i, snap := range []snapshot{local, verified, remote} {
		if first, err := snap.entry(1); err == nil && !first.IsZero() {
			old.ledgers = append(append(old.ledgers, first.Hash), first.Replaces...)
		}
		if len(old.files) > 0 || snap.head.Seq == 0 || (i == 2 && len(s.checkSignatures(snapshot{}, snap)) > 0) {
			continue
		}
		if old.files, err = snap.soundFiles(); err != nil {
			return old, err
		}
	}
	slices.Sort(old.ledgers)
	old.ledgers = slices.Compact(old.ledgers)
	return old, nil
}

// soundFiles returns the carried files that are as the ledger says. The error is a newer format.
func (s snapshot) soundFiles() (map[string][]byte, error) {
	found, err := audit(snapshot{}, s)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	nodes, _ := s.carriedFiles() // as many as can be listed
	for name, node := range nodes {
		blob, err := s.db.Read(node.Hash)
		if err == nil && !slices.ContainsFunc(found.problems, func(p Problem) bool { return p.Path == name }) {
			files[name] = blob.Data
		}
	}
	return files, nil
}

// begin writes the first entry of a new ledger into an empty repository, and pushes it.
func (s *Store) begin(ctx context.Context, old remains, reason string, now time.Time) (head string, err error) {
	note, err := json.Marshal(map[string]string{"reason": reason})
	if err != nil {
		return "", err
	}
	d := s.newDraft(snapshot{db: s.db})
	defer d.batch.Discard()
	if err := d.addFiles(old.files); err != nil {
		return "", err
	}
	entry, commit, err := d.commit(Entry{Kind: KindReset, Time: now, Replaces: old.ledgers, Note: note}, "Start the records again", git.Hash{})
	if err != nil {
		return "", err
	}
	if err := s.db.SetRef(sharedRef, commit); err != nil || s.remote.URL == "" {
		return entry.Hash, err
	}
	if err := s.db.Upload(ctx, s.remote, s.db, git.Update{Ref: s.ref, From: old.remoteTip, To: commit}); err != nil {
		return "", err
	}
	return entry.Hash, s.db.SetRef(s.verifiedRef(), commit)
}
