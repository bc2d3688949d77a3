package git

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
	"runtime"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/klauspost/compress/zlib"
)

const (
	// largeBlob is the size from which a file, such as a long log, sets the peak of memory.
	largeBlob = 4 << 20
	// largestBlob is above any evidence. A size beyond it may be damage, and is not taken on trust.
	largestBlob = 128 << 20
)

// reclaim frees the large files that have been dealt with. Left to itself, the collector lets several pile up.
func reclaim(size int) {
	if size >= largeBlob {
		runtime.GC()
	}
}

// readLarge inflates a large file straight into its place, where go-git would hold it three
// times over. It leaves anything else to go-git: a small object, a delta, or damage.
func (p *pack) readLarge(hash Hash) (Object, bool) {
	offset, err := p.index.FindOffset(hash)
	var header [1 + binary.MaxVarintLen64]byte
	if err == nil {
		_, err = p.bytes.ReadAt(header[:], offset)
	}
	const more, sizeBits = 0x80, 0x0f
	if err != nil || header[0]&^sizeBits != more|byte(plumbing.BlobObject)<<4 {
		return Object{}, false
	}
	rest, length := binary.Uvarint(header[1:])
	if length <= 0 || rest < largeBlob>>4 || rest > largestBlob>>4 {
		return Object{}, false
	}
	size, start := int(rest<<4)|int(header[0]&sizeBits), offset+1+int64(length)
	inflater, err := zlib.NewReader(bufio.NewReader(io.NewSectionReader(p.bytes, start, math.MaxInt64-start)))
	if err != nil {
		return Object{}, false
	}
	reclaim(size)
	data := make([]byte, size)
	_, err = io.ReadFull(inflater, data)
	return Object{plumbing.BlobObject, data}, err == nil
}
