package source

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"qabot/internal/git"
	"qabot/internal/qa"
)

// Change is a file that differs between two commits.
type Change struct {
	Path           string
	Added, Deleted bool

	before, after git.Node
}

// Changes lists the files that differ between two commits. An empty from stands for no files.
func (r *Repo) Changes(ctx context.Context, from, to qa.Commit) (changes []Change, err error) {
	err = r.complete(ctx, func(hashes []git.Hash) error {
		changes, err = r.changes(hashes[0], hashes[1])
		return err
	}, from, to)
	return changes, err
}

func (r *Repo) changes(from, to git.Hash) (changes []Change, err error) {
	before, err := git.Root(objects{r}, from)
	if err != nil {
		return nil, err
	}
	after, err := git.Root(objects{r}, to)
	if err != nil {
		return nil, err
	}
	err = git.Diff(objects{r}, before, after, func(path string, before, after git.Node) error {
		if before, after = asFile(before), asFile(after); before != after {
			changes = append(changes, Change{path, before.IsZero(), after.IsZero(), before, after})
		}
		return nil
	})
	return changes, err
}

func asFile(node git.Node) git.Node {
	if node.IsDir() {
		return git.Node{}
	}
	return node
}

// Diff is the difference between two commits for a person or a model to read. A binary file is only named.
func (r *Repo) Diff(ctx context.Context, from, to qa.Commit) (string, error) {
	patch, err := r.patch(ctx, from, to, false)
	return string(patch), err
}

// Patch is the difference between two commits, which `git apply` takes at the top of the repository.
func (r *Repo) Patch(ctx context.Context, from, to qa.Commit) ([]byte, error) {
	return r.patch(ctx, from, to, true)
}

func (r *Repo) patch(ctx context.Context, from, to qa.Commit, binary bool) ([]byte, error) {
	var out bytes.Buffer
	err := r.complete(ctx, func(hashes []git.Hash) error {
		out.Reset()
		changes, err := r.changes(hashes[0], hashes[1])
		for _, change := range changes {
			for _, step := range change.steps() {
				if err := r.writeChange(&out, step, binary); err != nil {
					return err
				}
			}
		}
		return err
	}, from, to)
	return out.Bytes(), err
}

// steps splits a file's turning into a link, or back, which a patch can only say as a deletion and an addition.
func (c Change) steps() []Change {
	if c.Added || c.Deleted || c.before.Mode == c.after.Mode || (isFile(c.before) && isFile(c.after)) {
		return []Change{c}
	}
	return []Change{{Path: c.Path, Deleted: true, before: c.before}, {Path: c.Path, Added: true, after: c.after}}
}

func isFile(node git.Node) bool { return node.Mode.IsFile() && node.Mode != filemode.Symlink }

func (r *Repo) writeChange(out *bytes.Buffer, c Change, binary bool) error {
	before, err := r.content(c.before)
	if err != nil {
		return err
	}
	after, err := r.content(c.after)
	if err != nil {
		return err
	}
	return c.write(out, before, after, binary)
}

func (c Change) write(out *bytes.Buffer, before, after string, binary bool) error {
	from, to := quotePath("a/"+c.Path), quotePath("b/"+c.Path)
	fmt.Fprintf(out, "diff --git %s %s\n", from, to)
	switch {
	case c.Added:
		from = "/dev/null"
		fmt.Fprintf(out, "new file mode %o\n", uint32(c.after.Mode))
	case c.Deleted:
		to = "/dev/null"
		fmt.Fprintf(out, "deleted file mode %o\n", uint32(c.before.Mode))
	case c.before.Mode != c.after.Mode:
		fmt.Fprintf(out, "old mode %o\nnew mode %o\n", uint32(c.before.Mode), uint32(c.after.Mode))
	}
	if !binary && before != after && (strings.Contains(before, "\x00") || strings.Contains(after, "\x00")) {
		fmt.Fprintf(out, "Binary files %s and %s differ\n", from, to)
		return nil
	}
	hunks, err := udiff.ToUnified(endLabel(from), endLabel(to), before, udiff.Lines(before, after), udiff.DefaultContextLines)
	out.WriteString(hunks)
	return err
}

func (r *Repo) content(node git.Node) (string, error) {
	if node.IsZero() {
		return "", nil
	}
	if node.Mode == filemode.Submodule {
		return "Subproject commit " + node.Hash.String() + "\n", nil
	}
	blob, err := objects{r}.Read(node.Hash)
	return string(blob.Data), err
}

// quotePath quotes, in C's way, a path that git would otherwise misread.
func quotePath(path string) string {
	var quoted []byte
	for _, b := range []byte(path) {
		if b < ' ' || b == '"' || b == '\\' {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	if len(quoted) == len(path) {
		return path
	}
	return `"` + string(quoted) + `"`
}

// endLabel ends a name that has spaces with a tab, as git does.
func endLabel(name string) string {
	if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}
