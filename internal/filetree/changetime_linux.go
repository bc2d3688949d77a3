package filetree

import (
	"io/fs"
	"syscall"
	"time"
)

// ChangeTime is when a file's content or attributes last changed. No program can set it back.
func ChangeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}
