package atomicfile

import (
	"errors"
	"syscall"
)

// DiskFull reports whether a write failed for want of room: on the disk, in a quota, or in one file.
func DiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}
