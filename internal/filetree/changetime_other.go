//go:build !linux

package filetree

import (
	"io/fs"
	"time"
)

// ChangeTime is when a file was last written. That is enough where no code is confined, and so all is trusted.
func ChangeTime(info fs.FileInfo) time.Time { return info.ModTime() }
