//go:build linux

package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"qabot/heartbeat"
	qaproject "qabot/heartbeat/project"
	"qabot/heartbeat/query"
	"qabot/internal/giteatest"
	"qabot/internal/qa"
	"qabot/internal/workspace"
)

const (
	pageTitle  = workspace.DefaultStatusPage
	pageFile   = pageTitle + ".md"
	upsideDown = "the widget is upside down"
	passing    = "echo fine\n"
)

func failing(message string) string { return "echo '" + message + "' >&2; exit 1\n" }

func inventory(cases int) string {
	var table strings.Builder
	table.WriteString("| ID | Title | Priority | Status | Issues |\n|---|---|---|---|---|\n")
	for i := 1; i <= cases; i++ {
		fmt.Fprintf(&table, "| TC-%d | Case number %d | P0 | active | |\n", i, i)
	}
	return table.String()
}

// workspaceOf has the cases TC-1 and up. Each runs product/ID.sh, and passes if there is none.
// While the file .git/hold is there, cases wait. files are added, or replace its own.
func workspaceOf(cases int, files giteatest.Files) giteatest.Files {
	all := giteatest.Files{
		workspace.InventoryFile: inventory(cases),
		workspace.RegistryFile:  "runners:\n  script:\n    script: TEST_CASE/test.sh\ndefault: script\n",
		"TEST_CASE/test.sh": `#!/bin/sh
while [ -f .git/hold ]; do touch .git/held; sleep 0.1; done
if [ -f product/$QA_CASE.sh ]; then . product/$QA_CASE.sh; else echo fine; fi
`,
	}
	maps.Copy(all, files)
	return all
}

// hold makes the cases of a heartbeat wait. It returns when one does.
func (m *machine) hold(start func()) (release func()) {
	m.t.Helper()
	check(m.t, os.RemoveAll(filepath.Join(m.dir, ".git/held")))
	m.write(giteatest.Files{".git/hold": ""})
	start()
	m.await(".git/held")
	return func() { _ = os.Remove(filepath.Join(m.dir, ".git/hold")) }
}

// startHeld starts a heartbeat, and returns when it is past pre-flight and its cases wait.
func (m *machine) startHeld() (r *running, release func()) {
	m.t.Helper()
	release = m.hold(func() { r = m.start("heartbeat", "--json") })
	return r, release
}

func (m *machine) await(name string) {
	m.t.Helper()
	giteatest.Eventually(m.t, name, func() bool {
		_, err := os.Stat(filepath.Join(m.dir, name))
		return err == nil
	})
}

// project is a repository on Gitea, and a machine with a clone of it that reaches Gitea through a proxy.
type project struct {
	*giteatest.Repo
	*machine
	clone *giteatest.Clone
	proxy *giteatest.Proxy
}

func newProject(t *testing.T, cases int, files giteatest.Files) *project {
	t.Helper()
	p := newSite(t, giteatest.NewRepo(t))
	p.begin(cases, files)
	return p
}

// begin pushes the first commit.
func (p *project) begin(cases int, files giteatest.Files) {
	p.t.Helper()
	all := workspaceOf(cases, files)
	all[workspace.ConfigFile] += "maintainers: [" + p.Maintainer.Login + "]\n"
	p.clone.Publish("Start", all)
}

// failingProject has three cases, of which TC-1 fails.
func failingProject(t *testing.T) *project {
	t.Helper()
	return newProject(t, 3, giteatest.Files{"product/TC-1.sh": failing(upsideDown)})
}

func newSite(t *testing.T, repo *giteatest.Repo, cloneFlags ...string) *project {
	t.Helper()
	p := &project{Repo: repo, clone: repo.Clone(cloneFlags...), proxy: repo.Proxy()}
	p.machine = newMachine(t, p.clone.Dir, repo.Env(p.proxy.URL)...)
	return p
}

// elsewhere is the same repository on another machine.
func (p *project) elsewhere(cloneFlags ...string) *project {
	p.t.Helper()
	return newSite(p.t, p.Repo, cloneFlags...)
}

func (p *project) actAs(account giteatest.Account) {
	p.env = append(p.env, "QABOT_TOKEN="+account.Token)
}

// push changes what a case does.
func (p *project) push(id, script string) qa.Commit {
	p.t.Helper()
	return p.clone.Publish("Change what "+id+" tests", giteatest.Files{"product/" + id + ".sh": script})
}

// beatBy runs a heartbeat in this process, by another clock.
func (p *project) beatBy(clock func() time.Time) heartbeat.Summary {
	p.t.Helper()
	summary, err := heartbeat.Run(p.t.Context(), qaproject.Settings{
		Root: p.dir, Client: giteatest.Client(p.t, p.proxy.URL, p.Bot), Token: p.Bot.Token, Clock: clock,
	}, heartbeat.Request{})
	if err != nil {
		p.t.Error(err)
	}
	return summary
}

func ahead(by time.Duration) func() time.Time {
	return func() time.Time { return time.Now().Add(by) }
}

// issue is the number of the first issue whose title starts so. Pull requests take numbers too.
func (p *project) issue(title string) qa.IssueNumber {
	p.t.Helper()
	for _, issue := range p.Issues() {
		if strings.HasPrefix(issue.Title, title) {
			return issue.Number
		}
	}
	p.t.Fatalf("no issue's title starts with %q", title)
	return 0
}

// wantIssues demands all the issues, each as "TC-1 fails/open/0": the title up to its colon, the state, the comments.
func (p *project) wantIssues(want ...string) {
	p.t.Helper()
	var got []string
	for _, issue := range p.Issues() {
		title, _, _ := strings.Cut(issue.Title, ":")
		got = append(got, fmt.Sprintf("%s/%s/%d", title, stateOf(issue), issue.Comments))
	}
	if !slices.Equal(got, want) {
		p.t.Fatalf("the issues are %q, want %q", got, want)
	}
}

func stateOf(issue qa.Issue) string {
	if issue.Closed {
		return "closed"
	}
	return "open"
}

// wantResults demands how many results qabot remembers of TC-1, which shows a run that was lost or counted twice.
func (p *project) wantResults(count int) {
	p.t.Helper()
	for _, row := range decode[query.Status](p.run(0, "status", "--json")).Cases {
		if row.ID == "TC-1" && len(row.Recent) == count {
			return
		}
	}
	p.t.Errorf("TC-1 has not %d results:\n%s", count, p.run(0, "status").output())
}
