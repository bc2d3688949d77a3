package git

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Node is what a tree holds under one name. The zero value stands for nothing.
type Node struct {
	Mode filemode.FileMode
	Hash Hash
}

// Folder is the node of a tree; the zero Hash gives the zero Node.
func Folder(tree Hash) Node {
	if tree.IsZero() {
		return Node{}
	}
	return Node{filemode.Dir, tree}
}

// IsZero reports whether the node stands for nothing.
func (n Node) IsZero() bool { return n == Node{} }

// IsDir reports whether the node is a tree.
func (n Node) IsDir() bool { return n.Mode == filemode.Dir }

// IsLeaf reports whether the node is a file, a link or a submodule.
func (n Node) IsLeaf() bool { return !n.IsZero() && !n.IsDir() }

// ReadTree returns what a folder holds. Anything else holds nothing.
func ReadTree(objects Objects, folder Node) (map[string]Node, error) {
	nodes := map[string]Node{}
	if !folder.IsDir() {
		return nodes, nil
	}
	tree, err := objects.Read(folder.Hash)
	if err != nil {
		return nil, err
	}
	for data := tree.Data; len(data) > 0; data = data[len(Hash{}):] {
		var label []byte
		label, data, _ = bytes.Cut(data, []byte{0})
		mode, name, _ := strings.Cut(string(label), " ")
		parsed, err := filemode.New(mode)
		_, twice := nodes[name]
		if err != nil || twice || tree.Type != plumbing.TreeObject || len(data) < len(Hash{}) ||
			name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
			return nil, fmt.Errorf("object %s is not a well-formed tree", folder.Hash)
		}
		nodes[name] = Node{parsed, Hash(data)}
	}
	return nodes, nil
}

// Lookup returns the node at a path, or the zero Node.
func Lookup(objects Objects, node Node, path string) (Node, error) {
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." {
			continue
		}
		nodes, err := ReadTree(objects, node)
		if err != nil {
			return Node{}, err
		}
		node = nodes[name]
	}
	return node, nil
}

// ReadFile returns a file's content, or an error that is fs.ErrNotExist.
func ReadFile(objects Objects, root Node, path string) ([]byte, error) {
	node, err := Lookup(objects, root, path)
	if err != nil {
		return nil, err
	}
	if node.IsZero() || node.IsDir() {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	}
	blob, err := objects.Read(node.Hash)
	return blob.Data, err
}

// Visitor is told of a path that differs. It may return fs.SkipDir for a folder.
type Visitor func(path string, before, after Node) error

// maxDepth is deeper than any file system goes; it ends the walk of a tree made to exhaust the stack.
const maxDepth = 2048

// Diff visits, in order, every file and folder that differs between two trees.
func Diff(objects Objects, before, after Node, visit Visitor) error {
	return diff(objects, "", 0, before, after, visit)
}

func diff(objects Objects, prefix string, depth int, before, after Node, visit Visitor) error {
	if before == after || (!before.IsDir() && !after.IsDir()) {
		return nil
	}
	if depth > maxDepth {
		return fmt.Errorf("folders are nested more than %d deep", maxDepth)
	}
	old, err := ReadTree(objects, before)
	if err != nil {
		return &fs.PathError{Op: "read", Path: prefix, Err: err}
	}
	now, err := ReadTree(objects, after)
	if err != nil {
		return &fs.PathError{Op: "read", Path: prefix, Err: err}
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(now))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if old[name] == now[name] {
			continue
		}
		err := visit(prefix+name, old[name], now[name])
		if err == nil {
			err = diff(objects, prefix+name+"/", depth+1, old[name], now[name], visit)
		}
		if err != nil && err != fs.SkipDir { //nolint:errorlint // a signal, never wrapped
			return err
		}
	}
	return nil
}

// Files returns every file under a folder, by its path from there.
func Files(objects Objects, folder Node) (map[string]Node, error) {
	files := map[string]Node{}
	err := Diff(objects, Node{}, folder, func(path string, _, node Node) error {
		if !node.IsDir() {
			files[path] = node
		}
		return nil
	})
	return files, err
}

// Commit is a commit's fields. Its methods that read other objects do not work.
type Commit = object.Commit

// ReadCommit returns a commit.
func ReadCommit(objects Objects, hash Hash) (*Commit, error) {
	raw, err := objects.Read(hash)
	if err != nil {
		return nil, err
	}
	var encoded plumbing.MemoryObject
	encoded.SetType(raw.Type)
	_, _ = encoded.Write(raw.Data)
	var commit Commit
	if err := commit.Decode(&encoded); err != nil {
		return nil, fmt.Errorf("object %s is not a commit: %w", hash, err)
	}
	return &commit, nil
}

// Root returns a commit's tree; the zero Hash gives the zero Node.
func Root(objects Objects, hash Hash) (Node, error) {
	if hash.IsZero() {
		return Node{}, nil
	}
	commit, err := ReadCommit(objects, hash)
	if err != nil {
		return Node{}, err
	}
	return Folder(commit.TreeHash), nil
}

// Parent is a commit's first parent, or the zero Hash.
func Parent(commit *Commit) Hash {
	if len(commit.ParentHashes) == 0 {
		return Hash{}
	}
	return commit.ParentHashes[0]
}

// walkNew adds to found what the line of commits from tip back to base brings that base lacks.
func walkNew(objects Objects, tip, base Hash, found map[Hash]bool) error {
	for !tip.IsZero() && tip != base && !found[tip] {
		commit, err := ReadCommit(objects, tip)
		if err != nil {
			return err
		}
		found[tip], found[commit.TreeHash] = true, true
		tip = Parent(commit)
		before, err := Root(objects, tip)
		if err != nil {
			return err
		}
		err = Diff(objects, before, Folder(commit.TreeHash), func(_ string, _, node Node) error {
			if node.IsZero() || node.Mode == filemode.Submodule {
				return fs.SkipDir
			}
			found[node.Hash] = true
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// ParseHash reads a hash in hex. Anything else gives the zero Hash.
func ParseHash(text string) Hash {
	if !plumbing.IsHash(text) {
		return Hash{}
	}
	return plumbing.NewHash(text)
}
