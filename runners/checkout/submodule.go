package checkout

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"qabot/internal/atomicfile"
	"qabot/internal/qa"
	"qabot/internal/source"
)

type submodule struct {
	name, path, address string
	commit              qa.Commit
}

// submodulesOf pairs .gitmodules with the index. Like git, it passes over those marked "update = none".
func submodulesOf(settings []setting, entries []indexEntry, origin string) (submodules []submodule) {
	values, names := map[string]string{}, map[string]string{}
	for _, s := range settings {
		values[s.key] = s.value
		if name, ok := strings.CutSuffix(s.key, ".path"); ok && strings.HasPrefix(name, "submodule.") {
			names[strings.TrimRight(s.value, "/")] = name
		}
	}
	for _, entry := range entries {
		if name := names[entry.path]; entry.mode == modeSubmodule && name != "" && values[name+".update"] != "none" {
			submodules = append(submodules, submodule{
				name: strings.TrimPrefix(name, "submodule."), path: entry.path, commit: qa.Commit(entry.object),
				address: resolveAddress(origin, values[name+".url"]),
			})
		}
	}
	return submodules
}

// borrow brings a submodule's commit into a bare copy, from the user's own checkout of it in local if that has it.
// Each login has its own copy, so that what the token fetched is never given to a commit that may not use the token.
func (p *Provider) borrow(ctx context.Context, store store, from endpoint, commit qa.Commit, local string) (source.Loan, error) {
	dir := filepath.Join(store.dir, submodulesDir, from.key())
	for name, text := range map[string]string{"HEAD": "ref: refs/heads/main\n", "refs/.keep": "", "objects/.keep": "", "config": "[core]\n\tbare = true\n"} {
		if err := atomicfile.WriteView(filepath.Join(dir, name), []byte(text)); err != nil {
			return source.Loan{}, err
		}
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	if _, err := lock.TryLockContext(ctx, lockPause); err != nil {
		return source.Loan{}, err
	}
	defer func() { _ = lock.Close() }()
	_ = os.Chtimes(dir, time.Time{}, time.Now()) // for trimming
	if err := p.fetchSubmodule(ctx, dir, from, commit, local); err != nil {
		return source.Loan{}, err
	}
	listed, err := gitCall{gitDir: dir}.run(ctx, "for-each-ref", source.TagFormat, "refs/tags")
	return source.Loan{ObjectDirs: []string{filepath.Join(dir, "objects")}, Tags: source.ParseTags(listed)}, err
}

func (p *Provider) fetchSubmodule(ctx context.Context, dir string, from endpoint, commit qa.Commit, local string) error {
	// Git writes this ref only when the commit is whole.
	marker := "refs/qabot/" + string(commit)
	fetched := func() bool { return exists(filepath.Join(dir, filepath.FromSlash(marker))) }
	if fetched() {
		return nil
	}
	removeStaleLocks(dir)
	fetch := func(call gitCall, address string, refspecs ...string) error {
		_, err := call.run(ctx, append([]string{"fetch", "--quiet", "--force", "--no-tags", "--no-recurse-submodules", "--", address}, refspecs...)...)
		return err
	}
	const tags, branches = "refs/tags/*:refs/tags/*", "refs/heads/*:refs/heads/*"
	wanted := string(commit) + ":" + marker
	if local != "" && exists(filepath.Join(local, ".git")) && fetch(gitCall{gitDir: dir}, local, wanted, tags) == nil && fetched() {
		return nil
	}
	call := p.gitea().connect(gitCall{gitDir: dir}, from, p.operator(ctx))
	// Not every server lets a commit be asked for by its hash, and git does not ask for one that it has.
	if err := fetch(call, from.address, branches, tags); err != nil {
		return err
	}
	if err := fetch(call, from.address, wanted); err != nil || fetched() {
		return err
	}
	return errors.New("its history is cut short")
}

// removeStaleLocks clears what a killed git left. The caller holds qabot's own lock.
func removeStaleLocks(dir string) {
	_ = filepath.WalkDir(filepath.Join(dir, "refs"), func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".lock") {
			return os.Remove(name)
		}
		return err
	})
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}
