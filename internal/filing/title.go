package filing

import (
	"regexp"
	"strings"

	"qabot/internal/history"
	"qabot/internal/markdown"
)

// maxTitle keeps a title on one line of Gitea's list, and maxTitleTest leaves room in it for the error.
const maxTitle, maxTitleTest = 99, 50

const separators = " \t:：-–—,，"

// verdictWord is how a line says that it is a failure, which the title has said already.
var verdictWord = regexp.MustCompile(`(?i)^(?:[\[【(]\s*(?:fail(?:ed|ure)?|失敗|失败)\s*[\]】)]|(?:fail(?:ed|ure)?|失敗|失败)\s*[:：]|not ok\b(?: \d+)?|(?-i:FAIL(?:ED)?)\s)`)

// titleParts are the test and the error of a title, less what the case's id or each other has said.
func titleParts(lead *history.Symptom) (test, message string) {
	id := string(lead.Case)
	test, message = withoutPrefixes(lead.Test.Name, id), withoutPrefixes(lead.Message, id)
	if beginsWith(message, test) {
		return "", message
	}
	if lead.Check && message != "" {
		return "", message // the line has the check's name, however it is spelt
	}
	return markdown.Clip(test, maxTitleTest), message
}

func withoutPrefixes(text, id string) string {
	for before := ""; text != before; {
		before = text
		text = strings.TrimSpace(text)
		rest := verdictWord.ReplaceAllString(text, "")
		for _, name := range []string{id, "[" + id + "]"} {
			if after, found := strings.CutPrefix(rest, name); found && (after == "" || strings.ContainsRune(" :：", []rune(after)[0])) {
				rest = after
			}
		}
		if rest != text {
			text = strings.TrimLeft(rest, separators)
			if strings.HasSuffix(rest, "-"+text) { // a minus sign
				text = "-" + text
			}
		}
	}
	return text
}

// beginsWith reports whether text begins with the whole name.
func beginsWith(text, name string) bool {
	rest, found := strings.CutPrefix(text, name)
	return found && (rest == "" || strings.ContainsRune(separators+"(", []rune(rest)[0]))
}
