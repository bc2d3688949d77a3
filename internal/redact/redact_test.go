package redact

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"
)

const password = `p@ss w/"rd<é>+'9`

// Token shapes are put together here so that secret scanners pass this file by.
var (
	githubToken = "ghp" + "_" + strings.Repeat("a1B", 12)
	keyLine     = strings.Repeat("MIIEow", 10)
	keyHeader   = "-----BEGIN RSA " + "PRIVATE KEY-----"
	key         = keyHeader + "\n" + keyLine + "\nAb==\n-----END RSA PRIVATE KEY-----"
)

func streamed(m *Masker, text string, size int) (string, bool) {
	var out strings.Builder
	w := m.Writer(&out)
	for ; len(text) > 0; text = text[min(size, len(text)):] {
		_, _ = io.WriteString(w, text[:min(size, len(text))])
	}
	_ = w.Close()
	return out.String(), w.Masked()
}

func TestMasksWholeOrInPieces(t *testing.T) {
	t.Parallel()
	hash := strings.Repeat("0123abcd", 5)
	inJSON, _ := json.Marshal(password)
	m := New(password, "", "abcdef", "defghi").With("first line\n{\nsecond line\n", "§")
	for text, want := range map[string]string{
		"":                                     "",
		"nothing here":                         "nothing here",
		"a " + password + " b " + password:     "a *** b ***",
		"?p=" + url.QueryEscape(password):      "?p=***",
		"/" + url.PathEscape(password):         "/***",
		string(inJSON):                         `"***"`,
		`p@ss w/\"rd<\u00e9>+'9`:               "***",
		"xabcdefghix abcde":                    "x***x abcde",
		"first line\n{\nsecond line\n":         "***\n",
		"> first line\n> {\n> second line":     "> ***\n> {\n> ***",
		"a\x1b[7mbc\x1b[27m\x1b[Kdef a\x1b[0m": "*** a\x1b[0m",
		"1§2":                                  "1***2",
		"commit " + hash:                       "commit " + hash,
		"t=" + githubToken + ";":               "t=***;",
		"ghp_short npm_config_cache":           "ghp_short npm_config_cache",
		"Authorization: token " + hash:         "Authorization: token ***",
		"https://bot:" + hash + "@host/x":      "https://bot:***@host/x",
		"http://abcdef:hunter2@host":           "http://***@host",
		"http://host:3000/a@b ssh://git@h":     "http://host:3000/a@b ssh://git@h",
		"eyJhbGciOiJ9.eyJzdWIifQ.c2ln done":    "*** done",
		"a\n" + key + "\nb":                    "a\n***\nb",
		keyHeader + "\n" + keyLine + "\nok":    "***\nok",
		"want " + keyHeader + " first":         "want " + keyHeader + " first",
		"-----BEGIN CERTIFICATE-----\nabc":     "-----BEGIN CERTIFICATE-----\nabc",
	} {
		if got := m.String(text); got != want {
			t.Errorf("String(%q) = %q, want %q", text, got, want)
		}
		if m.Finds(want) {
			t.Errorf("%q is masked already, but a secret is found in it", want)
		}
		for size := 1; size <= len(text); size++ {
			if got, masked := streamed(m, text, size); got != want || masked != (text != want) {
				t.Errorf("%q in writes of %d = %q, masked %v; want %q", text, size, got, masked, want)
			}
		}
	}
}

func TestBase64AtAnyAlignmentAndWrapped(t *testing.T) {
	t.Parallel()
	m := New(password)
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
		for _, before := range []string{"", "u", "u:", "us:"} {
			text := encoding.EncodeToString([]byte(before + password + "\n"))
			for cut := range text {
				got := m.String(text[:cut] + "\r\n" + text[cut:])
				// Only the characters that the neighbours share in may remain.
				if left := len(strings.NewReplacer(Mask, "", "\r\n", "", "=", "").Replace(got)); left > 7 {
					t.Errorf("%q broken at %d is masked as %q", text, cut, got)
				}
			}
		}
	}
}

func TestNilMaskerMasksShapes(t *testing.T) {
	t.Parallel()
	var m *Masker
	if got := m.String(githubToken) + m.With("hunter2").String(" hunter2"); got != "*** ***" {
		t.Errorf("got %q", got)
	}
}

func TestOrdinaryOutputIsNotHeldBack(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	_, _ = io.WriteString(New(password).Writer(&out), "step 1 of 3\n")
	if out.String() != "step 1 of 3\n" {
		t.Errorf("passed on %q", out.String())
	}
}

func TestReaderForMarkup(t *testing.T) {
	t.Parallel()
	masked := New("pass", password).ForMarkup().Reader(iotest.OneByteReader(strings.NewReader("<pass>" + password + " p@ss")))
	if err := iotest.TestReader(masked, []byte("<pass>*** p@ss")); err != nil {
		t.Error(err)
	}
}

func FuzzStream(f *testing.F) {
	f.Add("a hunter2 b", "hunter2", uint8(3))
	f.Add("aaaaa", "aa", uint8(0))
	f.Add("x://u:p@h://a:b@c "+key, "u:", uint8(1))
	f.Add("'correct-hors...attery-staple' correct-horse-b…", "correct-horse-battery-staple-2024", uint8(0))
	f.Fuzz(func(t *testing.T, text, secret string, size uint8) {
		m := New(secret)
		whole := m.String(text)
		if got, _ := streamed(m, text, int(size)+1); got != whole {
			t.Errorf("streamed %q, whole %q", got, whole)
		}
		if secret = strings.TrimSpace(secret); secret != "" && !strings.Contains(secret, "*") && strings.Contains(whole, secret) {
			t.Errorf("%q still holds %q", whole, secret)
		}
	})
}

func BenchmarkStream(b *testing.B) {
	chunk := bytes.Repeat([]byte("--- PASS: TestParse/zero_step (0.00s) parser_test.go:41: got 3 items\n"), 480)
	var longKey strings.Builder
	for range 50 {
		longKey.WriteString(base64.StdEncoding.EncodeToString([]byte(rand.Text()+rand.Text())) + "\n")
	}
	for name, m := range map[string]*Masker{"two secrets": New(password, githubToken), "a long key": New(longKey.String())} {
		b.Run(name, func(b *testing.B) {
			w := m.Writer(io.Discard)
			b.SetBytes(int64(len(chunk)))
			for b.Loop() {
				_, _ = w.Write(chunk)
			}
		})
	}
}
