// Package templates holds what qabot says to people, in each language.
//
// Text that came from a case, a commit or a person goes through text, code,
// cell or fence in every template, so that it can only ever be text.
package templates

import (
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"sync"
	"text/template"
	"time"
	"unicode"

	"qabot/internal/markdown"
	"qabot/internal/qa"
)

//go:embed en zh-TW
var files embed.FS

// TimeLayout is how Time shows a time, before the offset of its zone.
const TimeLayout = "2006-01-02 15:04 UTC"

// Links are the web addresses that text may point at. They are empty in local mode.
type Links struct {
	Code    string // the repository under test
	Branch  string // its default branch
	Tracker string // the repository with the issues
	// Zone is that of the times shown; nil is UTC.
	Zone *time.Location
}

// Text says things in one language.
type Text struct {
	set   func() *template.Template
	links Links
}

var unlinked sync.Map // of *Text, by language

// In is the text of a language, for what has no links. A language that this build lacks is English.
func In(language string) *Text {
	if text, ok := unlinked.Load(language); ok {
		return text.(*Text)
	}
	if _, err := fs.Stat(files, language); err != nil {
		return English()
	}
	t := &Text{}
	t.set = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Option("missingkey=error").Funcs(t.funcs()).ParseFS(files, language+"/*.tmpl"))
	})
	go t.set() // it takes 10 ms, and most callers have records to read first
	unlinked.Store(language, t)
	return t
}

// English is the text for a reader whose language is not known.
func English() *Text { return In("en") }

// New is the text of a language, with links.
func New(language string, links Links) *Text {
	t, parsed := &Text{links: links}, In(language)
	t.set = sync.OnceValue(func() *template.Template { return template.Must(parsed.set().Clone()).Funcs(t.funcs()) })
	return t
}

func (t *Text) funcs() template.FuncMap {
	return template.FuncMap{
		"text": asText(markdown.Text), "code": asText(markdown.Code), "fence": markdown.Fence,
		"cell": asText(markdown.Cell), "codecell": asText(markdown.CodeCell),
		"clip":   func(runes int, text string) string { return markdown.Clip(text, runes) },
		"commit": t.Commit, "issue": t.Issue, "case": asText(markdown.Cell), "word": func(key any) string { return t.Word(fmt.Sprint(key)) },
		"time":  t.Time,
		"quiet": t.quietIssue, "pull": t.PullURL, "error": t.Error, "say": t.Say,
		"span": t.span, "duration": t.duration, "wide": wide, "add": func(a, b int) int { return a + b },
	}
}

func asText(escape func(string) string) func(any) string {
	return func(value any) string { return escape(fmt.Sprint(value)) }
}

// Say fills in a named template. The templates are part of the program, so a fault in one panics.
func (t *Text) Say(name string, data any) string {
	var out strings.Builder
	if err := t.set().ExecuteTemplate(&out, name, data); err != nil {
		panic(err)
	}
	return strings.TrimSpace(out.String())
}

// Word translates a verdict, a class, a status or a reason. One that it does not know stays as it is.
func (t *Text) Word(key string) string {
	if t.set().Lookup("word."+key) == nil {
		return markdown.Text(key)
	}
	return t.Say("word."+key, nil)
}

// Commit is a commit's short hash, linked where there is a Gitea.
func (t *Text) Commit(commit qa.Commit) string {
	if t.links.Code == "" {
		return markdown.Code(commit.Short())
	}
	return fmt.Sprintf("[%s](%s/commit/%s)", markdown.Code(commit.Short()), t.links.Code, commit)
}

var commitLink = regexp.MustCompile("`" + `\]\(\S*/([\w.-]+/[\w.-]+)/commit/[0-9a-f]{40,}\)`)

// CommitRepo is the repository, as OWNER/NAME, of the first link that Commit made in a text. It is empty if there is none.
func CommitRepo(text string) string {
	if match := commitLink.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// Issue is an issue's number, linked where there is a Gitea.
func (t *Text) Issue(number qa.IssueNumber) string {
	if t.links.Tracker == "" {
		return fmt.Sprintf("#%d", number)
	}
	return fmt.Sprintf("[#%d](%s/issues/%d)", number, t.links.Tracker, number)
}

// Case is a case's id.
func (t *Text) Case(id qa.CaseID) string { return markdown.Cell(string(id)) }

// wide makes a table's heading one unbreakable line of at least so many letters' width, and so keeps its column from
// being squeezed. A browser breaks Chinese anywhere, and a word joiner would make Gitea warn of invisible characters.
func wide(width int, heading string) string {
	var out strings.Builder
	for i, r := range heading {
		if i > 0 && unicode.Is(unicode.Han, r) && heading[i-1] != ' ' {
			out.WriteByte(' ')
		}
		out.WriteRune(r)
	}
	margin := strings.Repeat(" ", max(0, width-markdown.Width(heading))) // a space is half as wide as a letter
	return strings.ReplaceAll(margin+out.String()+margin, " ", "&nbsp;")
}

// span is a length of time in its largest unit.
func (t *Text) span(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= 2*day:
		return t.Say("span.days", int(d/day))
	case d >= 2*time.Hour:
		return t.Say("span.hours", int(d/time.Hour))
	case d >= 2*time.Minute:
		return t.Say("span.minutes", int(d/time.Minute))
	}
	return t.Say("span.moment", nil)
}
