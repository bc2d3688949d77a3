//go:build !linux

package process

import (
	"errors"
	"os"
)

// Init does nothing here: the watchdog needs Linux.
func Init() {}

// Finish does nothing here.
func Finish() {}

// CanConfine says why commands cannot be confined.
func CanConfine() error { return errors.New("confinement needs Linux with Landlock") }

type compiled struct{}

// family is a command and its process group.
type family struct {
	lead *os.Process
	pid  int
}

func startFamily(path string, argv []string, attr *os.ProcAttr) (*family, error) {
	lead, err := os.StartProcess(path, argv, attr)
	if err != nil {
		return nil, err
	}
	return &family{lead: lead, pid: lead.Pid}, nil
}

func startConfined(*Policy, []string, *os.ProcAttr) (*family, error) { return nil, CanConfine() }

func prepare() error { return nil }

func (f *family) hasOrphans() bool { return len(f.names()) > 0 }
func (f *family) supervise()       {}
func (f *family) spare()           {}
func (f *family) release()         {}

var outputPipe = os.Pipe
