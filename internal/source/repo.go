package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"qabot/internal/git"
	"qabot/internal/qa"
	"qabot/templates"
)

// Remote is the repository on Gitea.
type Remote = git.Remote

// ErrLostRace means that a branch was not where a push expected it.
var ErrLostRace = git.ErrLostRace

// ErrMissing means that a commit, or a part of it, is neither here nor to be fetched.
var ErrMissing = git.ErrMissing

// Options configure a Repo.
type Options struct {
	// Dir is qabot's own bare repository. For a checkout it defaults to .qa/source.git in the workspace.
	Dir string
	// Remote is asked for whatever is not here. It is zero in local mode.
	Remote Remote
	// SigningKey signs new commits: a key's text, its path, or empty.
	SigningKey string
}

// Repo is the history of the code under test. Paths are from the top of the
// repository, with slashes; see Checkout.Prefix. It is safe for concurrent use.
type Repo struct {
	db       *git.DB
	checkout *checkoutObjects // nil for a clone of qabot's own
	remote   Remote
	signer   *git.Signer
}

// OpenClone returns a clone of qabot's own in options.Dir, which Fetch makes and fills.
func OpenClone(options Options) (*Repo, error) {
	signer, err := git.ParseSigner(options.SigningKey)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(options.Dir)
	return &Repo{db: git.Open(dir, git.OS{}), remote: options.Remote, signer: signer}, err
}

// Repo returns the checkout's history. Close it.
func (c *Checkout) Repo(options Options) (*Repo, error) {
	if c.Head == "" {
		return nil, templates.Finding("no_history", nil)
	}
	if _, err := parse(c.Head); err != nil {
		return nil, err
	}
	if options.Dir == "" {
		options.Dir = filepath.Join(c.Root, filepath.FromSlash(c.Prefix), ".qa", "source.git")
	}
	r, err := OpenClone(options)
	if err == nil {
		r.checkout = &checkoutObjects{checkout: c, mayFetch: options.Remote.URL == ""}
	}
	return r, err
}

// Close lets go of open files and of git.
func (r *Repo) Close() {
	r.db.Close()
	if r.checkout != nil {
		r.checkout.close()
	}
}

// objects reads from the checkout, then from qabot's own repository.
type objects struct{ *Repo }

func (o objects) Read(hash git.Hash) (git.Object, error) {
	if o.checkout == nil || o.db.Has(hash) {
		return o.db.Read(hash)
	}
	if object, err := o.checkout.Read(hash); !errors.Is(err, ErrMissing) {
		return object, err
	}
	return o.db.Read(hash)
}

func parse(commit qa.Commit) (git.Hash, error) {
	const sha256Digits = 64
	switch {
	case len(commit) == sha256Digits:
		return git.Hash{}, templates.Finding("sha256", nil)
	case commit != "" && !plumbing.IsHash(string(commit)):
		return git.Hash{}, fmt.Errorf("%q is not a commit's full hash", commit)
	}
	return plumbing.NewHash(string(commit)), nil
}

func commitOf(hash git.Hash) qa.Commit {
	if hash.IsZero() {
		return ""
	}
	return qa.Commit(hash.String())
}

// complete runs read. If that lacks an object, as in a shallow or a partial
// clone, it fetches the commits with their history and runs it again.
func (r *Repo) complete(ctx context.Context, read func(hashes []git.Hash) error, commits ...qa.Commit) error {
	hashes := make([]git.Hash, len(commits))
	for i, commit := range commits {
		var err error
		if hashes[i], err = parse(commit); err != nil {
			return err
		}
	}
	err := read(hashes)
	for i := len(hashes) - 1; i >= 0 && errors.Is(err, ErrMissing) && r.remote.URL != ""; i-- {
		if fetchErr := r.download(ctx, fetchedPrefix+"latest", r.firstFetchable(hashes[i])); fetchErr != nil {
			return fmt.Errorf("%w; fetching %s failed: %w", err, commits[i].Short(), fetchErr)
		}
		err = read(hashes)
	}
	return err
}

// firstFetchable passes over the commits that qabot built, which the remote may not have.
func (r *Repo) firstFetchable(hash git.Hash) git.Hash {
	for r.db.Has(hash) {
		commit, err := git.ReadCommit(r.db, hash)
		if err != nil {
			break
		}
		hash = git.Parent(commit)
	}
	return hash
}

// fetchedPrefix holds the refs whose whole history is here.
const fetchedPrefix = "refs/remotes/origin/"

func (r *Repo) write(ctx context.Context, change func() error) error {
	unlock, err := r.db.Lock(ctx, "refs/heads/main")
	if err != nil {
		return err
	}
	defer unlock()
	if err := r.db.Tidy(); err != nil {
		return err
	}
	return change()
}

// download fetches a commit unless it is here. The ref then names it, for later fetches to build on.
func (r *Repo) download(ctx context.Context, ref string, want git.Hash) error {
	return r.write(ctx, func() error {
		if want.IsZero() || r.db.Has(want) {
			return nil
		}
		names, err := r.db.RefNames(fetchedPrefix)
		if err != nil {
			return err
		}
		var have []git.Hash
		for _, name := range names {
			hash, _ := r.db.Ref(name) // one that is damaged only makes the fetch larger
			have = append(have, hash)
		}
		if r.checkout != nil && r.checkout.checkout.whole() {
			have = append(have, plumbing.NewHash(string(r.checkout.checkout.Head)))
		}
		if err := r.db.Download(ctx, r.remote, want, have...); err != nil {
			return err
		}
		return r.db.SetRef(ref, want)
	})
}

// whole reports whether the checkout has all of its history: it is neither shallow nor partial.
func (c *Checkout) whole() bool {
	_, deep := os.Stat(filepath.Join(c.commonDir, "shallow"))
	return deep != nil && !c.partial()
}

// partial reports whether the checkout may lack the files of commits that it has.
func (c *Checkout) partial() bool {
	promised, err := fs.Glob(os.DirFS(c.commonDir), "objects/pack/*.promisor")
	return err != nil || len(promised) > 0
}

// Tip returns where a ref of the remote points, or "" if it has none. A ref is
// "HEAD", or written in full, such as refs/heads/main or refs/pull/7/head.
func (r *Repo) Tip(ctx context.Context, ref string) (qa.Commit, error) {
	hash, err := r.remote.Tip(ctx, ref)
	return commitOf(hash), err
}

// Fetch is Tip, and also brings that commit here.
func (r *Repo) Fetch(ctx context.Context, ref string) (qa.Commit, error) {
	hash, err := r.remote.Tip(ctx, ref)
	if err != nil {
		return "", err
	}
	if r.checkout != nil {
		if _, err := r.checkout.Read(hash); err == nil {
			return commitOf(hash), nil
		}
	}
	// These refs only tell the next fetch what is here, so two are enough.
	name := "branch"
	if strings.HasPrefix(ref, "refs/pull/") {
		name = "latest"
	}
	return commitOf(hash), r.download(ctx, fetchedPrefix+name, hash)
}

func (r *Repo) root(commit git.Hash) (git.Node, error) {
	if commit.IsZero() {
		return git.Node{}, errors.New("no commit was named")
	}
	return git.Root(objects{r}, commit)
}
