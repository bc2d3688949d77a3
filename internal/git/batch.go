package git

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Batch gathers new objects into one pack. Those that the repository has are not stored again.
type Batch struct {
	db     *DB
	base   Objects
	writer *packWriter
}

// NewBatch starts a batch that edits trees read from base. Call Save or Discard.
func (db *DB) NewBatch(base Objects) *Batch { return &Batch{db, base, db.newPackWriter()} }

func (b *Batch) add(object Object) Hash {
	hash := object.Hash()
	b.db.remember(hash, object)
	if !b.db.Has(hash) {
		b.writer.add(hash, object)
	}
	return hash
}

// File adds a file's content, which must not change until the batch ends.
func (b *Batch) File(data []byte) Node {
	return Node{filemode.Regular, b.add(Object{plumbing.BlobObject, data})}
}

// Edit returns a tree with each path set to its node. The zero Node removes a
// file or a folder, and a folder left empty goes too.
func (b *Batch) Edit(folder Node, edits map[string]Node) (Node, error) {
	nodes, err := ReadTree(b.base, folder)
	if err != nil {
		return Node{}, err
	}
	below := map[string]map[string]Node{}
	for path, node := range edits {
		name, rest, deep := strings.Cut(path, "/")
		switch {
		case !deep:
			nodes[name] = node
		case below[name] == nil:
			below[name] = map[string]Node{rest: node}
		default:
			below[name][rest] = node
		}
	}
	for name, edits := range below {
		edited, err := b.Edit(nodes[name], edits)
		if err != nil {
			return Node{}, err
		}
		if !edited.IsZero() || nodes[name].IsDir() {
			nodes[name] = edited
		}
	}
	maps.DeleteFunc(nodes, func(_ string, node Node) bool { return node.IsZero() })
	if len(nodes) == 0 {
		return Node{}, nil
	}
	return Folder(b.add(Object{plumbing.TreeObject, encodeTree(nodes)})), nil
}

func encodeTree(nodes map[string]Node) []byte {
	keys := make([]string, 0, len(nodes))
	for name, node := range nodes {
		if node.IsDir() {
			name += "/" // git sorts a folder so
		}
		keys = append(keys, name)
	}
	slices.Sort(keys)
	var data []byte
	for _, key := range keys {
		name := strings.TrimSuffix(key, "/")
		node := nodes[name]
		data = append(fmt.Appendf(data, "%o %s\x00", uint32(node.Mode), name), node.Hash[:]...)
	}
	return data
}

// NewCommit describes a commit to make.
type NewCommit struct {
	Tree        Node
	Parent      Hash // zero for none
	Name, Email string
	Time        time.Time
	Message     string
	Signer      *Signer // nil leaves it unsigned
}

// Commit adds a commit.
func (b *Batch) Commit(c NewCommit) (Hash, error) {
	if c.Tree.IsZero() {
		c.Tree = Folder(b.add(Object{Type: plumbing.TreeObject}))
	}
	header := fmt.Appendf(nil, "tree %s\n", c.Tree.Hash)
	if !c.Parent.IsZero() {
		header = fmt.Appendf(header, "parent %s\n", c.Parent)
	}
	plain := strings.NewReplacer("<", "", ">", "", "\n", " ", "\x00", "")
	who := fmt.Sprintf("%s <%s> %d +0000", plain.Replace(c.Name), plain.Replace(c.Email), max(c.Time.Unix(), 0))
	header = fmt.Appendf(header, "author %s\ncommitter %s\n", who, who)
	body := []byte("\n" + strings.TrimSpace(strings.ReplaceAll(c.Message, "\x00", "")) + "\n")
	if c.Signer != nil {
		signature, err := c.Signer.sign(slices.Concat(header, body))
		if err != nil {
			return Hash{}, err
		}
		header = fmt.Appendf(header, "gpgsig %s\n", bytes.ReplaceAll(bytes.TrimSpace(signature), []byte("\n"), []byte("\n ")))
	}
	return b.add(Object{plumbing.CommitObject, slices.Concat(header, body)}), nil
}

// Save returns once the batch is on disk.
func (b *Batch) Save() error {
	_, err := b.writer.save()
	return err
}

// Discard drops a batch that was not saved.
func (b *Batch) Discard() { b.writer.discard() }
