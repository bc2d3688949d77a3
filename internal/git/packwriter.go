package git

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"hash/adler32"
	"hash/crc32"
	"io"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/klauspost/compress/zlib"
)

const (
	packHeaderSize = 12
	// queueLimit bounds the memory of objects that wait to be compressed side by side.
	queueLimit = 4 << 20
	// Below storeBelow bytes, compressing costs more to set up than it saves.
	storeBelow = 128
	// compressors is all that a heartbeat's few files can keep busy.
	compressors = 4
)

// packWriter streams objects into a temporary pack. Its first error sticks.
type packWriter struct {
	db     *DB
	file   File
	out    *bufio.Writer
	offset uint64
	index  idxfile.Writer
	seen   map[Hash]bool
	queue  []queued
	queued int
	err    error
}

type queued struct {
	hash   Hash
	object Object
	packed []byte
}

func (db *DB) newPackWriter() *packWriter { return &packWriter{db: db, seen: map[Hash]bool{}} }

func (w *packWriter) add(hash Hash, object Object) {
	if w.seen[hash] {
		return
	}
	w.seen[hash] = true
	w.queue = append(w.queue, queued{hash: hash, object: object})
	if w.queued += len(object.Data); w.queued >= queueLimit {
		w.drain()
	}
}

func (w *packWriter) drain() {
	var next atomic.Int64
	var group sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), compressors, len(w.queue)) {
		group.Go(func() {
			var compressor *zlib.Writer
			for i := int(next.Add(1)) - 1; i < len(w.queue); i = int(next.Add(1)) - 1 {
				w.queue[i].packed = encode(w.queue[i].object, &compressor)
			}
		})
	}
	group.Wait()
	for _, item := range w.queue {
		w.addPacked(item.hash, item.packed)
	}
	drained := w.queued
	w.queue, w.queued = nil, 0
	reclaim(drained / 2) // a full queue of small files is no reason
}

// encode returns an object as a pack holds it.
func encode(object Object, compressor **zlib.Writer) []byte {
	size := len(object.Data)
	packed := []byte{byte(object.Type)<<4 | byte(size&0x0f)}
	if rest := size >> 4; rest > 0 {
		packed[0] |= 0x80
		packed = binary.AppendUvarint(packed, uint64(rest))
	}
	if size < storeBelow { // a zlib stream of one stored block
		packed = append(packed, 0x78, 0x01, 0x01, byte(size), 0, ^byte(size), 0xff)
		return binary.BigEndian.AppendUint32(append(packed, object.Data...), adler32.Checksum(object.Data))
	}
	buffer := bytes.NewBuffer(packed)
	if *compressor == nil {
		*compressor = zlib.NewWriter(buffer)
	} else {
		(*compressor).Reset(buffer)
	}
	_, _ = (*compressor).Write(object.Data) // a buffer takes everything
	_ = (*compressor).Close()
	return buffer.Bytes()
}

// addPacked adds an object that is already encoded.
func (w *packWriter) addPacked(hash Hash, packed []byte) {
	if w.start(); w.err != nil {
		return
	}
	w.seen[hash] = true
	w.index.Add(hash, w.offset, crc32.ChecksumIEEE(packed))
	w.offset += uint64(len(packed))
	_, w.err = w.out.Write(packed)
}

func (w *packWriter) start() {
	if w.file != nil || w.err != nil {
		return
	}
	if w.file, w.err = w.db.disk.CreateTemp(w.db.packDir()); w.err == nil {
		w.out = bufio.NewWriterSize(w.file, 256<<10)
		w.offset = packHeaderSize
		_, w.err = w.out.Write(make([]byte, packHeaderSize))
	}
}

// finish fills in the header, now that the count is known, and adds the checksum.
func (w *packWriter) finish() (Hash, error) {
	w.drain()
	if w.start(); w.err != nil {
		return Hash{}, w.err
	}
	if err := w.out.Flush(); err != nil {
		return Hash{}, err
	}
	if _, err := w.file.Seek(0, io.SeekStart); err != nil {
		return Hash{}, err
	}
	sum := sha1.New()
	header := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(w.seen)))
	if _, err := io.MultiWriter(w.file, sum).Write(header); err != nil {
		return Hash{}, err
	}
	if _, err := io.Copy(sum, w.file); err != nil {
		return Hash{}, err
	}
	_, err := w.file.Write(sum.Sum(nil))
	return Hash(sum.Sum(nil)), err
}

// save finishes the pack and makes it part of the repository. It returns the pack's path.
func (w *packWriter) save() (string, error) {
	defer w.discard()
	if len(w.seen) == 0 {
		return "", w.err
	}
	sum, err := w.finish()
	if err != nil {
		return "", err
	}
	if err := w.index.OnFooter(sum); err != nil {
		return "", err
	}
	return w.install(sum)
}

// receive makes a pack from elsewhere part of the repository.
func (w *packWriter) receive(stream io.Reader) error {
	defer w.discard()
	if w.file, w.err = w.db.disk.CreateTemp(w.db.packDir()); w.err != nil {
		return w.err
	}
	if _, err := io.Copy(w.file, stream); err != nil {
		return err
	}
	if _, err := w.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	parser, err := packfile.NewParser(packfile.NewScanner(w.file), &w.index)
	if err != nil {
		return err
	}
	sum, err := parser.Parse()
	if err == nil {
		_, err = w.install(sum)
	}
	return err
}

// install places the index first: an index alone is ignored, a pack alone is damage.
func (w *packWriter) install(sum Hash) (string, error) {
	index, err := w.index.Index()
	if err != nil {
		return "", err
	}
	var encoded bytes.Buffer
	if _, err := idxfile.NewEncoder(&encoded).Encode(index); err != nil {
		return "", err
	}
	if err := errors.Join(w.file.Sync(), w.file.Close()); err != nil {
		return "", err
	}
	path := filepath.Join(w.db.packDir(), "pack-"+sum.String())
	if err := w.db.place(path+".idx", encoded.Bytes()); err != nil {
		return "", err
	}
	if err := w.db.disk.Rename(w.file.Name(), path+".pack"); err != nil {
		return "", err
	}
	w.file = nil
	if err := w.db.disk.SyncDir(w.db.packDir()); err != nil {
		return "", err
	}
	_, err = w.db.listPacks()
	return path, err
}

func (w *packWriter) discard() {
	if w.file != nil {
		_ = w.file.Close()
		_ = w.db.disk.Remove(w.file.Name())
		w.file = nil
	}
}
