package process

import (
	"os"

	"golang.org/x/sys/unix"
)

// outputPipe is os.Pipe, except that Go does not poll the child's end. That would wake a thread for each command.
func outputPipe() (ours, childs *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe2", err)
	}
	_, _ = unix.FcntlInt(uintptr(ends[0]), unix.F_SETFL, unix.O_NONBLOCK) // cannot fail on a new pipe
	return os.NewFile(uintptr(ends[0]), "|0"), os.NewFile(uintptr(ends[1]), "|1"), nil
}
