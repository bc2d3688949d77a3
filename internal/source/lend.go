package source

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"qabot/internal/git"
	"qabot/internal/qa"
)

// Loan is what another repository needs in order to borrow this one's objects.
type Loan struct {
	ObjectDirs []string
	Tags       map[string]string // each one's object, by its ref's full name
	Shallow    []string          // the commits whose parents are not here
}

// Lend makes sure that all of a commit's files are here, and says how git can read them.
func (r *Repo) Lend(ctx context.Context, commit qa.Commit) (loan Loan, err error) {
	if err := r.complete(ctx, func(hashes []git.Hash) error { return r.readAll(hashes[0]) }, commit); err != nil {
		return loan, err
	}
	if loan.Tags, err = r.tags(ctx); err != nil {
		return loan, err
	}
	loan.ObjectDirs, loan.Shallow = r.objectDirs(), r.shallow()
	return loan, nil
}

// Origin is where the repository comes from: Gitea, or else the checkout's remote, or else the checkout itself.
func (r *Repo) Origin() (address string, remote Remote) {
	if r.remote.URL != "" || r.checkout == nil {
		return r.remote.URL, r.remote
	}
	return cmp.Or(r.checkout.checkout.Origin(), r.checkout.checkout.Root), Remote{}
}

// readAll reads as much of a commit as it takes to know that it is whole.
func (r *Repo) readAll(commit git.Hash) error {
	root, err := r.root(commit)
	if err != nil || r.checkout == nil || !r.checkout.checkout.partial() {
		return err
	}
	files, err := git.Files(objects{r}, root)
	for _, node := range files {
		if err == nil && node.Mode.IsFile() {
			_, err = objects{r}.Read(node.Hash)
		}
	}
	return err
}

func (r *Repo) shallow() (commits []string) {
	if r.checkout == nil {
		return nil
	}
	listed, _ := os.ReadFile(filepath.Join(r.checkout.checkout.commonDir, "shallow")) // most have none
	for hash := range strings.FieldsSeq(string(listed)) {
		if !r.db.Has(plumbing.NewHash(hash)) { // what qabot fetched came with its history
			commits = append(commits, hash)
		}
	}
	return commits
}

// tags are the remote's, as far as their commits are here. Where there is no remote, or it is silent, they are the checkout's.
func (r *Repo) tags(ctx context.Context) (map[string]string, error) {
	if r.remote.URL != "" {
		if tags, err := r.fetchTags(ctx); err == nil || r.checkout == nil {
			return tags, err
		}
	}
	if r.checkout == nil {
		return nil, nil
	}
	out, err := programReader{r.checkout.checkout}.ask("for-each-ref", TagFormat, "refs/tags")
	return ParseTags(out), err
}

// TagFormat has `git for-each-ref` list tags for ParseTags.
const TagFormat = "--format=%(objectname) %(refname)"

// ParseTags returns tags as a Loan has them.
func ParseTags(listed string) map[string]string {
	tags := map[string]string{}
	for line := range strings.Lines(listed) {
		hash, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		tags[name] = hash
	}
	return tags
}

// NearestTag is the latest tag in a commit's history, in the checkout that dir is in, or "".
func NearestTag(dir string, commit qa.Commit) string {
	c, err := Locate(dir)
	if err != nil || c.Root == "" {
		return ""
	}
	out, _ := programReader{c}.ask("describe", "--tags", "--abbrev=0", string(commit)) // it fails where there is none
	return strings.TrimSpace(out)
}

func (r *Repo) fetchTags(ctx context.Context) (map[string]string, error) {
	advertised, err := r.remote.Tags(ctx)
	if err != nil {
		return nil, err
	}
	here := func(hash git.Hash) bool {
		_, err := objects{r}.Read(hash)
		return err == nil
	}
	tags := map[string]string{}
	var want, have []git.Hash
	for _, tag := range advertised {
		if !here(tag.Target) {
			continue
		}
		if tags[tag.Ref] = tag.Object.String(); tag.Object != tag.Target && !here(tag.Object) {
			want, have = append(want, tag.Object), append(have, tag.Target)
		}
	}
	if len(want) == 0 {
		return tags, nil
	}
	return tags, r.write(ctx, func() error { return r.db.DownloadAll(ctx, r.remote, want, have) })
}

// objectDirs lists the folders that git reads in a borrowed checkout.
func (r *Repo) objectDirs() []string {
	var dirs []string
	homes := []string{r.db.Dir()}
	if r.checkout != nil {
		homes = append(homes, r.checkout.checkout.commonDir)
	}
	for _, home := range homes {
		if dir := filepath.Join(home, "objects"); isFolder(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
