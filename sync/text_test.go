package issuesync

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"qabot/internal/qa"
	"qabot/internal/redact"
)

func TestDuplicateOf(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]qa.IssueNumber{
		"Duplicate of #12":                                       12,
		"Closing as a dup of #12.\r\nThanks":                     12,
		"duplicates #12":                                         12,
		"Duplicate: #12":                                         12,
		"duplicate of #3, no: dupe of #12":                       12,
		"Duplicate of Acme/QA#12":                                12,
		"與 #12 重複":                                               12,
		"```\nlog\n```\nDuplicate of #12":                        12,
		"Duplicate of https://example.com/git/acme/qa/issues/12": 12,
		"Duplicate of https://example.com/acme/other/issues/12":  0,
		"Duplicate of acme/other#12":                             0,
		"This is not a duplicate of #12":                         0,
		"It isn't a duplicate of #12":                            0,
		"Is this a duplicate of #12?":                            0,
		"> Duplicate of #12":                                     0,
		"`duplicate of #12`":                                     0,
		"````\n```\nDuplicate of #12\n````":                      0,
		"<!-- Duplicate of #12 -->":                              0,
		"Duplicate of #99999999999999999999":                     0,
	} {
		if got := duplicateOf(body, "acme/qa"); got != want {
			t.Errorf("duplicateOf(%q) = %d, want %d", body, got, want)
		}
	}
}

func TestMentions(t *testing.T) {
	t.Parallel()
	got := mentions([]string{"@maintainer, (@acme/qa) a@example.com `@code` \\@escaped", "請@stranger. @maintainer\n```\n@fenced\n```"})
	if want := []string{"acme/qa", "maintainer", "stranger"}; !slices.Equal(got, want) {
		t.Errorf("mentions %q, want %q", got, want)
	}
}

func TestTheCommenterIsWhoLastSaidSomething(t *testing.T) {
	t.Parallel()
	bot, person := qa.User{ID: 1, Login: "qabot"}, qa.User{ID: 2, Login: "maintainer"}
	thread := newThread(qa.Issue{}, []qa.Comment{
		{Author: person, Body: "> quoted\n\nOnly on\nboard 2.\n/qa rerun"},
		{Author: qa.User{ID: 3, Login: "lead"}, Body: "> quoted\n\n@qabot status"},
		{Author: bot, Body: "It passes."},
	}, Options{Me: bot}, "acme/qa", words{})
	if thread.Commenter != person.Login {
		t.Errorf("the commenter is %q", thread.Commenter)
	}
}

func TestHugeTextIsMaskedAndThenCut(t *testing.T) {
	t.Parallel()
	issue := qa.Issue{Body: strings.Repeat(".", maxText-8) + "hunter2-secret" + strings.Repeat(".", maxText)}
	page := string(renderMirror(issue, nil, qa.Thread{}, "acme/qa", words{redact.New("hunter2-secret")}))
	if len(page) > maxText+1000 || strings.Contains(page, "hunter") || !strings.Contains(page, "Gitea has the rest") {
		t.Errorf("the mirror has %d bytes, and ends %q", len(page), page[len(page)-200:])
	}
}

func TestUnreadableSnapshotIsRefusedByLine(t *testing.T) {
	t.Parallel()
	for data, want := range map[string]string{
		`{"format": 2, "threads": []}`: ":1: format 2 is newer",
		"{\n\"format\": 1,\n]":         ":3: invalid character",
	} {
		_, err := ParseSnapshot([]byte(data))
		if _, ok := errors.AsType[*qa.InputError](err); !ok || !strings.HasPrefix(err.Error(), SnapshotFile+want) {
			t.Errorf("ParseSnapshot(%q): got %v, want %q", data, err, want)
		}
	}
}

func FuzzComment(f *testing.F) {
	f.Add("Duplicate of #12 @maintainer\n```\n\x1b[31m\x00\xff")
	f.Add("~~~\n> <!-- hunter2\x1b[0m-secret -->\n/qa rerun")
	text := words{redact.New("hunter2-secret")}
	f.Fuzz(func(t *testing.T, body string) {
		issue, comments := qa.Issue{Title: body, Body: body, Closed: true}, []qa.Comment{{Author: qa.User{ID: 2}, Body: body}}
		thread := newThread(issue, comments, Options{Me: qa.User{ID: 1, Login: "qabot"}}, "acme/qa", text)
		all := string(renderMirror(issue, comments, thread, "acme/qa", text))
		if !utf8.ValidString(all) || strings.ContainsAny(all, "\x00\x1b\r") || strings.Contains(all, "hunter2-secret") {
			t.Errorf("unfit to store: %q", all)
		}
	})
}
