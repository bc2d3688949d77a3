package runners

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"qabot/internal/atomicfile"
)

// How much output is kept, half from its head and half from its tail.
const (
	maxOutput    = 10 << 20  // as evidence of anything but a pass
	triageOutput = 256 << 10 // in memory, to find the error in
	passOutput   = 16 << 10  // as evidence of a pass, which is seldom read and stored every run
)

// capture keeps the head and the tail of masked output, in a buffer whose second half is
// a ring. A small buffer is in memory. A larger one is a file, unless the disk is full.
type capture struct {
	scratch *scratch
	live    io.Writer

	mu       sync.Mutex
	total    int64
	memory   []byte
	file     *os.File
	diskFull bool
	err      error // the first trouble with the file
}

func (l *Local) newCapture() *capture { return &capture{scratch: l.scratch, live: l.live} }

func (c *capture) Write(data []byte) (int, error) {
	if c.live != nil {
		_, _ = c.live.Write(data)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for rest := data; len(rest) > 0 && c.err == nil; {
		at := ringOffset(c.total)
		n := min(int64(len(rest)), maxOutput-at)
		if c.err = c.store(rest[:n], at); atomicfile.DiskFull(c.err) {
			c.err = c.leaveDisk()
			continue
		}
		c.total, rest = c.total+n, rest[n:]
	}
	if c.err != nil {
		return 0, fmt.Errorf("saving evidence: %w", c.err)
	}
	return len(data), nil
}

func (c *capture) store(data []byte, at int64) (err error) {
	if c.file == nil && (c.diskFull || at+int64(len(data)) <= triageOutput) {
		c.memory = append(c.memory, data[copy(c.memory[at:], data):]...)
		return nil
	}
	if c.file == nil {
		if c.file, err = c.scratch.createFile(); err == nil {
			_, err = c.file.Write(c.memory)
		}
		if err != nil {
			return err
		}
		c.memory = nil
	}
	_, err = c.file.WriteAt(data, at)
	return err
}

// leaveDisk moves the buffer into memory for good.
func (c *capture) leaveDisk() (err error) {
	if c.file != nil && c.memory == nil {
		c.memory = make([]byte, min(c.total, maxOutput))
		_, err = c.file.ReadAt(c.memory, 0)
	}
	c.discard()
	c.file, c.diskFull = nil, true
	return err
}

// ringOffset is where in the file a position in the output is kept.
func ringOffset(position int64) int64 {
	const half = maxOutput / 2
	if position < half {
		return position
	}
	return half + position%half
}

// writeTo writes all of the output if it fits the limit, and else its head and tail.
func (c *capture) writeTo(w io.Writer, limit int64) {
	if c.total <= limit {
		c.writeSpan(w, 0, c.total)
		return
	}
	c.writeSpan(w, 0, limit/2)
	_, _ = fmt.Fprintf(w, "\n[qabot: %d bytes left out]\n", c.total-limit)
	c.writeSpan(w, c.total-limit/2, c.total)
}

// writeSpan leaves it to w to remember a failure to write.
func (c *capture) writeSpan(w io.Writer, from, to int64) {
	for from < to && c.err == nil {
		at := ringOffset(from)
		n := min(to-from, maxOutput-at)
		if from += n; c.file == nil {
			_, _ = w.Write(c.memory[at : at+n])
		} else if _, err := io.CopyN(w, io.NewSectionReader(c.file, at, n), n); !atomicfile.DiskFull(err) {
			c.err = err
		}
	}
}

func (c *capture) text(limit int64) string {
	var text strings.Builder
	c.writeTo(&text, limit)
	return text.String()
}

func (c *capture) discard() {
	if c.file != nil {
		_, _ = c.file.Close(), os.Remove(c.file.Name())
	}
}
