package issuesync

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"qabot/internal/command"
	"qabot/internal/qa"
)

var (
	fenceLine = regexp.MustCompile("^(?:`{3,}|~{3,})")
	hidden    = regexp.MustCompile("(?s)<!--.*?-->")
	codeSpan  = regexp.MustCompile("`+[^`\n]*`+")
	mention   = regexp.MustCompile(`(?:^|[^\w@./\\-])@(\w(?:[\w./-]*\w)?)`)
	// duplicate has groups for a denial, a repository in either form, and in each language the number and a question.
	duplicate = regexp.MustCompile(`(?i)(\bnot (?:an? |really an? )?|n['’]t (?:an? )?)?\bdup(?:e|licate)?(?: of|s|:)? +` +
		`(?:([\w.-]+/[\w.-]+)?#|https?://\S+?/([\w.-]+/[\w.-]+)/issues/)(\d{1,18})\b( *\?)?` +
		`|[與与和跟] *#(\d{1,18}) *重[複复]([嗎吗？?])?`)
)

// ownWords is a comment without its quotes, code blocks and hidden parts.
func ownWords(body string) string {
	var kept strings.Builder
	fence := ""
	for line := range strings.Lines(hidden.ReplaceAllString(body, "")) {
		start := strings.TrimSpace(line)
		switch {
		case fence != "":
			if strings.HasPrefix(start, fence) && strings.Trim(start, fence[:1]) == "" {
				fence = ""
			}
		case fenceLine.MatchString(start):
			fence = fenceLine.FindString(start)
		case !strings.HasPrefix(start, ">"):
			kept.WriteString(line)
		}
	}
	return kept.String()
}

func prose(body string) string { return codeSpan.ReplaceAllString(ownWords(body), " ") }

// duplicateOf is the issue of repo that a comment calls the original, or 0.
func duplicateOf(body, repo string) qa.IssueNumber {
	var original int64
	for _, match := range duplicate.FindAllStringSubmatch(prose(body), -1) {
		unsure, where := match[1]+match[5]+match[7] != "", match[2]+match[3]
		if !unsure && (where == "" || strings.EqualFold(where, repo)) {
			original, _ = strconv.ParseInt(match[4]+match[6], 10, 64)
		}
	}
	return qa.IssueNumber(original)
}

// mentions lists, sorted, who is @mentioned in the texts.
func mentions(texts []string) []string {
	var logins []string
	for _, text := range texts {
		for _, match := range mention.FindAllStringSubmatch(prose(text), -1) {
			logins = append(logins, match[1])
		}
	}
	slices.Sort(logins)
	return slices.Compact(logins)
}

// saysSomething reports whether a comment has more than quotes and commands, which say nothing about the fault.
func saysSomething(body string, bot qa.User) bool {
	for line := range strings.Lines(ownWords(body)) {
		if strings.TrimSpace(line) != "" && len(command.Parse(line, bot.Login)) == 0 {
			return true
		}
	}
	return false
}
