package source

import (
	"bytes"
	"io/fs"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Version is a file's content and mode. With a zero Mode there is no such file.
type Version struct {
	Data []byte
	Mode fs.FileMode
}

// FilePatch is Patch for one file that need not be in any commit.
func FilePatch(path string, before, after Version) []byte {
	change := Change{Path: path, Added: before.Mode == 0, Deleted: after.Mode == 0}
	change.before.Mode, _ = filemode.NewFromOSFileMode(before.Mode)
	change.after.Mode, _ = filemode.NewFromOSFileMode(after.Mode)
	var out bytes.Buffer
	for _, step := range change.steps() {
		from, to := string(before.Data), string(after.Data)
		if step.Added {
			from = ""
		}
		if step.Deleted {
			to = ""
		}
		_ = step.write(&out, from, to, true) // it fails only on edits that are not its own
	}
	return out.Bytes()
}
