package redact

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/klauspost/compress/zstd"
)

func pack(open func(io.Writer) (io.Writer, io.Closer)) func(string) string {
	return func(text string) string {
		var out bytes.Buffer
		content, archive := open(&out)
		_, _ = io.WriteString(content, text)
		_ = archive.Close()
		return out.String()
	}
}

var (
	inGzip = pack(func(out io.Writer) (io.Writer, io.Closer) { w := gzip.NewWriter(out); return w, w })
	inZstd = pack(func(out io.Writer) (io.Writer, io.Closer) { w, _ := zstd.NewWriter(out); return w, w })
	inZip  = pack(func(out io.Writer) (io.Writer, io.Closer) {
		w := zip.NewWriter(out)
		_, _ = w.Create("empty")
		content, _ := w.Create("log")
		return content, w
	})
)

func inTar(text string) string {
	return pack(func(out io.Writer) (io.Writer, io.Closer) {
		w := tar.NewWriter(out)
		_ = w.WriteHeader(&tar.Header{Name: "log", Size: int64(len(text))})
		return w, w
	})(text)
}

func inUTF16(order binary.ByteOrder, text string) string {
	data, _ := binary.Append(nil, order, utf16.Encode([]rune(text)))
	return string(data)
}

func inspect(i *Inspector, file string) error {
	return i.Inspect(io.NewSectionReader(strings.NewReader(file), 0, int64(len(file))))
}

func TestInspectLooksInside(t *testing.T) {
	t.Parallel()
	const secret = "pässwörd-密碼-123"
	m, filler := New(secret), strings.Repeat("an ordinary line\n", 500)
	for name, wrap := range map[string]func(string) string{
		"gzip": inGzip, "zstd": inZstd, "zip": inZip, "tar": inTar,
		"gzip of two members": func(s string) string { return inGzip(filler) + inGzip(s) },
		"gzip cut short":      func(s string) string { whole := inGzip(s + filler); return whole[:len(whole)-9] },
		"nested":              func(s string) string { return inGzip(inTar(inZip(inGzip(s)))) },
		"UTF-16LE":            func(s string) string { return inUTF16(binary.LittleEndian, "\ufeff"+s) },
		"UTF-16BE in a zip":   func(s string) string { return inZip(inUTF16(binary.BigEndian, "\ufeff"+s)) },
	} {
		for text, want := range map[string]error{filler: nil, filler + secret: ErrHiddenSecret, githubToken + "\n": ErrHiddenSecret} {
			if err := inspect(m.Inspector(), wrap(text)); !errors.Is(err, want) {
				t.Errorf("%s ending in %q: %v, want %v", name, text[len(text)-10:], err, want)
			}
		}
	}

	bzipped, _ := hex.DecodeString("425a6839314159265359406bd3d900000319dd0002380004005880010014008104080002802000314d323131310a3464193d4da8152f8cb0ef280c9b1f483f177245385090406bd3d9")
	deep := "text"
	for range maxNesting + 1 {
		deep = inGzip(deep)
	}
	for name, c := range map[string]struct {
		file string
		want error
	}{
		"plain text, which is masked": {"pw=" + secret, nil},
		"UTF-16 amid other data":      {"MDMP\x01" + inUTF16(binary.LittleEndian, secret), ErrHiddenSecret},
		"a program's strings":         {"\x7fELF\x00http://\x00user:\x00name@\x00", nil},
		"bzip2":                       {string(bzipped), ErrHiddenSecret},
		"xz":                          {"\xfd7zXZ\x00 and so on", ErrOpaque},
		"a zip with no directory":     {inZip(filler)[:80], ErrOpaque},
		"too deep":                    {deep, ErrOpaque},
	} {
		if err := inspect(m.Inspector(), c.file); !errors.Is(err, c.want) {
			t.Errorf("%s: %v, want %v", name, err, c.want)
		}
	}

	poor := &Inspector{m, int64(len(filler))}
	if err := inspect(poor, inGzip(filler+filler)); !errors.Is(err, ErrOpaque) {
		t.Errorf("over the limit: %v", err)
	}
}

func TestUTF16OutputIsMaskedAndStaysAligned(t *testing.T) {
	t.Parallel()
	got := New("hunter2").String(inUTF16(binary.LittleEndian, "a hunter2 b"))
	if want := "a\x00 \x00***\x00 \x00b\x00"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
