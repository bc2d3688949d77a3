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

// savedNotes is two lists, which gob reads and writes several times as fast as a map.
type savedNotes struct {
	Names []string
	Notes []note
}

// Open returns the tree in dir with the notes that Save left in a file, which must be out
// of reach of whatever runs in the folder. Without them, Update writes every file.
func Open(dir, notesFile string) *Tree {
	var saved savedNotes
	if data, err := os.ReadFile(notesFile); err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&saved) != nil || len(saved.Names) != len(saved.Notes) {
		saved = savedNotes{}
	}
	t := &Tree{Dir: dir, notesFile: notesFile, notes: make(map[string]note, len(saved.Names))}
	for i, name := range saved.Names {
		t.notes[name] = saved.Notes[i]
	}
	return t
}

// Save keeps the notes of a tree that came from Open.
func (t *Tree) Save() error {
	if t.notesFile == "" {
		return nil
	}
	saved := savedNotes{make([]string, 0, len(t.notes)), make([]note, 0, len(t.notes))}
	for name, noted := range t.notes {
		saved.Names, saved.Notes = append(saved.Names, name), append(saved.Notes, noted)
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(saved); err != nil {
		return err
	}
	return atomicfile.WriteView(t.notesFile, data.Bytes())
}
