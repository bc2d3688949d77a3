package filetree

import (
	"bytes"
	"encoding/gob"
	"io/fs"
	"os"

	"qabot/internal/atomicfile"
)

// stamp is what the system knows of a file without reading it.
type stamp struct {
	Size, Modified, Changed int64
	Mode                    fs.FileMode
}

func stampOf(info fs.FileInfo) stamp {
	return stamp{Size: info.Size(), Modified: info.ModTime().UnixNano(), Changed: ChangeTime(info).UnixNano(), Mode: info.Mode()}
}

// Open returns the tree in dir with the notes that Save left in a file, which must be out of reach of
// whatever runs in the folder. Without them, Update writes every file.
func Open(dir, notesFile string) *Tree {
	t := &Tree{Dir: dir, notesFile: notesFile}
	if data, err := os.ReadFile(notesFile); err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&t.notes) != nil {
		t.notes = nil
	}
	return t
}

// Save keeps the notes of a tree that came from Open.
func (t *Tree) Save() error {
	if t.notesFile == "" {
		return nil
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(t.notes); err != nil {
		return err
	}
	return atomicfile.WriteView(t.notesFile, data.Bytes())
}
