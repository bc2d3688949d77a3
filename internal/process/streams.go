package process

import (
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// waitDelay is how long a pipe may stay open and silent once its command has
	// ended. Whoever still holds it is out of reach, and must not hold up the run.
	waitDelay = 500 * time.Millisecond
	// maxLate bounds the output taken after that end. It is the largest pipe buffer.
	maxLate = 1 << 20
)

var (
	devNull = sync.OnceValues(func() (*os.File, error) { return os.OpenFile(os.DevNull, os.O_RDWR, 0) })
	buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}
)

// streams connects a command's standard streams to its Spec's.
type streams struct {
	child   []*os.File // the command's ends
	outputs []*output
	stdin   io.Reader
	feed    *os.File
}

// output copies one pipe to a writer.
type output struct {
	pipe   *os.File
	to     io.Writer
	ended  atomic.Bool // the command has
	linger atomic.Bool
	done   chan error
}

func openStreams(spec Spec) (*streams, error) {
	null, err := devNull()
	if err != nil {
		return nil, err
	}
	s := &streams{child: []*os.File{null, null, null}, stdin: spec.Stdin}
	if spec.Stdin != nil {
		s.child[0], s.feed, err = os.Pipe()
	}
	if err == nil && spec.Stdout != nil {
		s.child[1], err = s.addOutput(spec.Stdout)
	}
	if sameWriter(spec.Stdout, spec.Stderr) {
		s.child[2] = s.child[1]
	} else if err == nil && spec.Stderr != nil {
		s.child[2], err = s.addOutput(spec.Stderr)
	}
	if err != nil {
		s.abandon()
	}
	return s, err
}

func sameWriter(a, b io.Writer) bool {
	defer func() { _ = recover() }() // some types cannot be compared
	return a == b
}

func (s *streams) addOutput(to io.Writer) (*os.File, error) {
	pipe, child, err := outputPipe()
	s.outputs = append(s.outputs, &output{pipe: pipe, to: to, done: make(chan error, 1)})
	return child, err
}

func (s *streams) closeChildEnds() {
	null, _ := devNull()
	for _, file := range s.child {
		if file != null {
			_ = file.Close()
		}
	}
}

// abandon closes the pipes of a command that never started.
func (s *streams) abandon() {
	s.closeChildEnds()
	_ = s.feed.Close()
	for _, o := range s.outputs {
		_ = o.pipe.Close()
	}
}

// copy starts moving data, once the command has started.
func (s *streams) copy() {
	s.closeChildEnds()
	for _, o := range s.outputs {
		go o.copy()
	}
	if s.feed != nil {
		go func() {
			_, _ = io.Copy(s.feed, s.stdin) // a command need not read its input
			_ = s.feed.Close()
		}()
	}
}

// finish waits for the last of the output. After it, the writers are not used again.
func (s *streams) finish(linger bool) (err error) {
	_ = s.feed.Close()
	for _, o := range s.outputs {
		o.linger.Store(linger)
		o.ended.Store(true)
		if errors.Is(o.pipe.SetReadDeadline(time.Now().Add(waitDelay)), os.ErrNoDeadline) {
			defer time.AfterFunc(waitDelay, func() { _ = o.pipe.Close() }).Stop() // Windows
		}
	}
	for _, o := range s.outputs {
		err = errors.Join(err, <-o.done)
	}
	return err
}

func (o *output) copy() {
	defer func() { _ = o.pipe.Close() }()
	o.done <- o.forward()
	if o.linger.Load() {
		// A closed pipe would kill the spared process at its next write.
		_ = o.pipe.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, o.pipe)
	}
}

// forward reads on after the writer has failed, so that the command is never stuck.
func (o *output) forward() (failed error) {
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	// What the command wrote is in the pipe when it ends, and needs no waiting for.
	// So only time spent waiting counts, and a slow writer loses nothing.
	for late, waited := 0, time.Duration(0); late <= maxLate && waited < waitDelay; {
		ended, began := o.ended.Load(), time.Now()
		if ended {
			_ = o.pipe.SetReadDeadline(began.Add(waitDelay))
		}
		n, err := o.pipe.Read(buffer[:])
		if ended {
			late, waited = late+n, waited+time.Since(began)
		}
		if n > 0 && failed == nil {
			_, failed = o.to.Write(buffer[:n])
		}
		if err != nil && (ended || !errors.Is(err, os.ErrDeadlineExceeded)) {
			break
		}
	}
	return failed
}
