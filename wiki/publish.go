package wiki

import (
	"context"
	"regexp"
	"strings"
	"time"

	"qabot/internal/forge"
	"qabot/internal/qa"
	"qabot/templates"
)

// refreshAfter is the age at which an unchanged page is written all the same, so that a dead bot shows.
const refreshAfter = 24 * time.Hour

// FileName is the local file of the page with this title.
func FileName(title string) string { return title + ".md" }

// Remote is the wiki's page as it was last read.
type Remote struct {
	repo  *forge.Repo
	title string
	text  string
}

// Fetch reads the wiki's page. It need not exist.
func Fetch(ctx context.Context, repo *forge.Repo, title string) (*Remote, error) {
	text, _, err := repo.WikiPage(ctx, title)
	return &Remote{repo: repo, title: title, text: text}, err
}

// Text is empty if there is no such page.
func (r *Remote) Text() string { return r.text }

// Foreign reports whether somebody other than qabot wrote the page.
func (r *Remote) Foreign() bool {
	return strings.TrimSpace(r.text) != "" && qa.FindMarker(r.text) != pageMarker()
}

// Tested is the repository, as OWNER/NAME, whose results the page shows. It is empty if this is no status page.
func (r *Remote) Tested() string {
	if r.Foreign() {
		return ""
	}
	return templates.CommitRepo(r.text)
}

// Publish replaces the page where that would tell a reader something.
func (r *Remote) Publish(ctx context.Context, page, message string) error {
	if !due(r.text, page) {
		return nil
	}
	err := r.repo.PutWikiPage(ctx, r.title, page, message)
	if err == nil {
		r.text = page
	}
	return err
}

var (
	shownTime = regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d UTC`)
	// passing is what every run changes: times, the runs that links lead to, strips, and all else in a span.
	passing = regexp.MustCompile(shownTime.String() + `|\n- <span>.*|\n|\[?<span[^>]*>[^<]*</span>(?:\]\([^)]*\))?|\]\([^)]*/(?:runs|ledger|commit/\w+)/[^)]*\)`)
	// trend changes with every run too.
	trend = regexp.MustCompile(`(?s)<!-- trend -->.*<!-- /trend -->`)
)

// due compares two pages. The first time on a page is that of its run.
func due(old, page string) bool {
	then, _ := time.Parse(templates.TimeLayout, shownTime.FindString(old))
	now, _ := time.Parse(templates.TimeLayout, shownTime.FindString(page))
	// An hour's grace, or a run that starts a minute early would wait for the next.
	return now.Sub(then).Abs() > refreshAfter-time.Hour || news(old) != news(page)
}

func news(page string) string { return passing.ReplaceAllString(trend.ReplaceAllString(page, ""), "") }
