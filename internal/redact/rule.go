package redact

import "strings"

// rule recognises one spelling of a secret, or one shape of token.
type rule struct {
	prefix string
	// filler is the bytes that may fall inside the prefix.
	filler string
	// rest judges what follows the prefix. Without it, the prefix is the secret.
	rest func(data []byte, final bool) match
	// keepPrefix leaves the prefix readable, as it only introduces the secret.
	keepPrefix bool
}

// match is the span to mask. The zero value is no match.
type match struct {
	from, to  int
	undecided bool // only more data can tell
}

const (
	// lineBreaks are what base64 tools wrap their lines with.
	lineBreaks = "\r\n"
	// markup is what comes between characters: Markdown's and a shell's backslash, a word joiner, and UTF-16's NUL.
	markup = "\\\u2060\x00"
)

const (
	escape = 0x1b
	// maxColours in one secret, of maxColour bytes each, bound the output that they hold back.
	maxColours, maxColour = 256, 40
)

// colourCode matches a terminal's colour code, with which a diff marks a part of a value.
func colourCode(data []byte, final bool) match {
	length, undecided := run(data[1:], func(b byte) bool { return b == '[' || b == ';' || '0' <= b && b <= '9' }, maxColour, final)
	if end := 1 + length; length > 0 && end < len(data) && (data[end] == 'm' || data[end] == 'K') {
		return match{to: end + 1}
	}
	return match{undecided: undecided}
}

func (r *rule) fills(b byte) bool { return strings.IndexByte(r.filler, b) >= 0 }

func (r *rule) opensWith(second byte) bool {
	return len(r.prefix) == 1 || r.prefix[1] == second || r.fills(second) || second == escape
}

func (r *rule) match(data []byte, final bool) match {
	at, filled, colours := 0, 0, 0
	for matched := 0; matched < len(r.prefix); at++ {
		switch {
		case at == len(data):
			return match{undecided: !final}
		case data[at] == r.prefix[matched]:
			matched, filled = matched+1, 0
		case filled < len(r.filler) && r.fills(data[at]):
			filled++
		case data[at] == escape && r.rest == nil && colours < maxColours:
			code := colourCode(data[at:], final)
			if code.to == 0 {
				return code
			}
			at, colours = at+code.to-1, colours+1
		default:
			return match{}
		}
	}
	if r.rest == nil {
		return match{to: at}
	}
	rest := r.rest(data[at:], final)
	switch {
	case rest.to == 0:
		return rest
	case r.keepPrefix:
		return match{from: at + rest.from, to: at + rest.to}
	}
	return match{to: at + rest.to}
}
