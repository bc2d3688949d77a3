package testlog

import (
	"slices"
	"strconv"
	"strings"

	"qabot/internal/qa"
)

// verdicts is a letter for each test, with repeats counted: "120PF3P" is 120 passes, a failure and 3 passes.
// Tests past its end are absent.
type verdicts string

const (
	absent   = '-'
	alphabet = "PFKSBN"
)

var lettered = [len(alphabet)]qa.Verdict{qa.Pass, qa.Fail, qa.Flaky, qa.Skipped, qa.Blocked, qa.NotRun}

func letterOf(verdict qa.Verdict) byte {
	if i := slices.Index(lettered[:], verdict); i >= 0 {
		return alphabet[i]
	}
	return absent
}

func verdictOf(letter byte) qa.Verdict {
	if i := strings.IndexByte(alphabet, letter); i >= 0 {
		return lettered[i]
	}
	return qa.NotRun
}

func compress(all []byte) verdicts {
	var text []byte
	for rest := strings.TrimRight(string(all), string(absent)); rest != ""; {
		after := strings.TrimLeft(rest, rest[:1])
		if count := len(rest) - len(after); count > 1 {
			text = strconv.AppendInt(text, int64(count), 10)
		}
		text, rest = append(text, rest[0]), after
	}
	return verdicts(text)
}

// stretches yields each letter with its count.
func (v verdicts) stretches(yield func(letter byte, count int) bool) {
	for rest := string(v); ; {
		after := strings.TrimLeft(rest, "0123456789")
		if after == "" {
			return
		}
		count, _ := strconv.Atoi(rest[:len(rest)-len(after)]) // no digits are one
		if !yield(after[0], max(count, 1)) {
			return
		}
		rest = after[1:]
	}
}

// expand is the letters of at most the first n tests.
func (v verdicts) expand(n int) []byte {
	all := make([]byte, 0, n)
	for letter, count := range v.stretches {
		all = append(all, slices.Repeat([]byte{letter}, min(count, n-len(all)))...)
	}
	return all
}

// at is the letter of the test with this index.
func (v verdicts) at(index int) byte {
	for letter, count := range v.stretches {
		if index -= count; index < 0 {
			return letter
		}
	}
	return absent
}
