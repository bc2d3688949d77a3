package heartbeat

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"qabot/internal/forge"
	"qabot/internal/giteatest"
	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/workspace"
)

func newGrowingProject(t *testing.T, cases int, files giteatest.Files) *testProject {
	t.Helper()
	p := newProject(t, cases, files)
	p.setPulls(true)
	return p
}

// pull is the one open pull request.
func (p *testProject) pull() forge.Pull {
	p.t.Helper()
	pulls := p.OpenPulls()
	if len(pulls) != 1 {
		p.t.Fatalf("the open pull requests are %+v, want one", pulls)
	}
	return pulls[0]
}

// offered is a file as the open pull request has it.
func (p *testProject) offered(name string) string {
	p.t.Helper()
	p.clone.Git("fetch", "origin", p.pull().Head)
	return p.clone.Git("show", "FETCH_HEAD:"+name)
}

func (p *testProject) merge(number qa.IssueNumber) {
	p.t.Helper()
	p.Merge(number)
	p.clone.Git("pull", "--ff-only", "origin", "main")
}

const calcTest = `package calc

import "testing"

func TestHalf(t *testing.T) {
	for name, c := range map[string][2]int{"even": {4, 2}, "odd (up)": {5, 3}} {
		t.Run(name, func(t *testing.T) {
			if got := Half(c[0]); got != c[1] {
				t.Errorf("Half(%d) = %d, want %d", c[0], got, c[1])
			}
		})
	}
}
`

func calc(body string) giteatest.Files {
	return giteatest.Files{"calc.go": "package calc\n\nfunc Half(n int) int { return " + body + " }\n"}
}

func TestAFailureBecomesAProvenCase(t *testing.T) {
	t.Parallel()
	p := newGrowingProject(t, 0, giteatest.Files{
		"go.mod": "module calc\n\ngo 1.22\n", "calc_test.go": calcTest, "calc.go": calc("(n + 1) / 2")["calc.go"],
		workspace.ConfigFile:    "window: 1h\n",
		workspace.InventoryFile: inventory(0) + "| TC-1 | Unit tests | P1 | active | |\n",
		workspace.RegistryFile: `runners:
  unit: # the whole module
    run: go test -count=1 -vet=off -json ./...
    only: go test -count=1 -vet=off -json -run "$QA_TEST_PATTERN" "$QA_SUITE"
    report: {format: gotest}
    retries: 1
default: unit
`})
	good := p.clone.Head()
	p.beat()
	p.clone.Commit("Start on a change", calc("n +"))
	p.clone.Commit("Take it back", calc("(1 + n) / 2"))
	culprit := p.clone.Commit("Simplify", calc("n / 2"))
	bad := p.clone.Publish("Write a note", giteatest.Files{"NOTES": "soon\n"})

	summary := p.beat("open_failure 1")
	if c := summary.Cases[0]; c.FirstBadCommit != culprit || c.Decision != history.AddCase || summary.Proposed != 1 {
		t.Fatalf("the summary is %+v", summary)
	}
	wantText(t, "the issue", p.Issue(1).Body, "First bad commit", string(culprit), "Simplify", "`calc.go`")
	pull := p.pull()
	wantText(t, "the pull request", pull.Body, "Add TC-2", "add_new_tc", "**Catches** the failure of `TestHalf/odd_(up)`",
		"Proven. It failed 3 of 3 times at [`"+bad.Short(), "passed 3 of 3 times at [`"+good.Short())
	wantText(t, "the page", p.page(), "Awaiting review: **1**", "/pulls/2")
	wantText(t, "the registry", p.offered(workspace.RegistryFile), "# the whole module", "TestHalf/odd_(up)")

	p.merge(pull.Number)
	summary = p.beat()
	if c := summary.Cases[1]; c.ID != "TC-2" || c.Verdict != qa.Fail || c.Issue != 1 || summary.Proposed != 0 {
		t.Fatalf("after the merge the summary is %+v", summary)
	}
	if events := p.Events(1); slices.ContainsFunc(events, func(event string) bool { return event != "label" && event != "assignees" }) {
		t.Errorf("the pull request left %q on the issue", events)
	}

	p.clone.Publish("Round up again", calc("(n + 1) / 2"))
	if c := p.beat("fixed 1").Cases[1]; c.Verdict != qa.Pass || !p.Issue(1).Closed || len(p.OpenPulls()) != 0 {
		t.Errorf("after the fix the case is %+v", c)
	}
	wantText(t, "the page", p.page(), "Tests added: **1**", "| TC-2: TestHalf/odd", "| added | Proven.")
	p.verify()
}

// tapSuite has one P1 suite of twelve tests. Those that the file "broken" lists fail.
func tapSuite() giteatest.Files {
	return giteatest.Files{
		"broken": "", workspace.ConfigFile: "window: 1h\n", workspace.InventoryFile: inventory(0) + "| TC-1 | The suite | P1 | active | |\n",
		workspace.RegistryFile: "runners:\n  suite:\n    run: sh suite.sh\n    only: sh suite.sh \"$QA_TEST\"\n    report: {format: tap}\ndefault: suite\n",
		"suite.sh": `[ $# = 0 ] && set -- ant bee cat dog eel fox gnu hen ibis jay kite lark
echo "1..$#"; n=0; status=0; broken=" $(cat broken) "
for name; do
  n=$((n+1))
  case $broken in
    *" $name "*) echo "not ok $n - $name"; echo "# the $name has escaped, fixes #1 @stranger"; status=1;;
    *) echo "ok $n - $name";;
  esac
done
exit $status
`,
	}
}

func TestTenFailuresRollIntoOnePullRequest(t *testing.T) {
	t.Parallel()
	names := strings.Fields("ant bee cat dog eel fox gnu hen ibis jay")
	files, rows := tapSuite(), inventory(0)
	for i, name := range names {
		rows += fmt.Sprintf("| TC-%d | Pen of the %s | P1 | active | |\n", i+1, name)
		files[fmt.Sprintf("TEST_CASE/TC-%d/name", i+1)] = name
	}
	files[workspace.InventoryFile] = rows
	files[workspace.ConfigFile] = "window: 1h\nbudget: 1ms\n" // a search would find one fault behind each round
	files[workspace.RegistryFile] = strings.Replace(files[workspace.RegistryFile], "run: sh suite.sh", "run: sh suite.sh $(cat TEST_CASE/$QA_CASE/name)", 1)
	p := newGrowingProject(t, 0, files)

	for round, broken := range []int{3, 6, 10} {
		change := giteatest.Files{"broken": strings.Join(names[:broken], " ")}
		if round == 1 { // a person takes an id that the pull request has
			change[workspace.InventoryFile] = rows + "| TC-11 | By hand | P2 | manual | |\n"
		}
		p.clone.Publish("Open more pens", change)
		if summary := p.run(Request{}); summary.Proposed != broken {
			t.Fatalf("%d are proposed, want %d; notes %q", summary.Proposed, broken, summary.Notes)
		}
	}
	pull := p.pull()
	if cases, err := workspace.ParseInventory([]byte(p.offered(workspace.InventoryFile))); err != nil || len(cases) != 21 {
		t.Fatalf("the offered inventory has %d cases, want 21: %v", len(cases), err)
	}
	wantText(t, "the pull request", pull.Title+pull.Body, "10 new tests", "No good commit is known yet", "Proven.")

	p.proxy.Reset()
	p.beat()
	writes := fmt.Sprint(p.proxy.Writes())
	// The two pushes are the run and its outcome.
	if p.pull() != pull || strings.Count(writes, "git-receive-pack") != 2 || strings.Contains(writes, fmt.Sprintf("/issues/%d", pull.Number)) {
		t.Errorf("an unchanged heartbeat wrote %s", writes)
	}

	// A squash makes a commit message of the text, which quotes "fixes #1".
	giteatest.Eventually(t, "the check for conflicts", func() bool {
		var state struct{ Mergeable bool }
		p.Do("GET", fmt.Sprintf("/pulls/%d", pull.Number), nil, &state)
		return state.Mergeable
	})
	p.Do("POST", fmt.Sprintf("/pulls/%d/merge", pull.Number), giteatest.Fields{"Do": "squash", "MergeMessageField": pull.Body}, nil)
	p.clone.Git("pull", "--ff-only", "origin", "main")
	p.clone.Publish("Catch the ant", giteatest.Files{"broken": strings.Join(names[1:], " ")})
	if summary := p.beat("fixed 1"); summary.Proposed != 0 || len(p.openIssues()) != 9 {
		t.Errorf("after the merge the summary is %+v", summary)
	}
	if page := p.page(); strings.Count(page, "| added | Proven.") != 8 || strings.Count(page, "| added | Half proven.") != 2 {
		t.Errorf("the fix did not complete just its own proof:\n%s", page)
	}
}

func TestWhatWasDeclinedStaysAwayAndAPersonsCommitStays(t *testing.T) {
	t.Parallel()
	p := newGrowingProject(t, 4, giteatest.Files{"product/TC-1.sh": failing("the door is stuck")})
	p.beat("open_failure 1")
	wantText(t, "the inventory", p.offered(workspace.InventoryFile), "| TC-1 | Case number 1 | P0 | active | #1")
	wantText(t, "the README", p.offered("TEST_CASE/TC-1/README.md"), "## Failure modes", "Issue #1: `the door is stuck`")

	reviewer := p.Clone("--branch", "qabot/cases")
	theirs := reviewer.Publish("Say more", giteatest.Files{"TEST_CASE/TC-1/related-docs.md": "- The door's manual\n"})
	p.push("TC-2", failing("the window is open"))
	p.beat("open_failure 3")
	wantText(t, "the inventory", p.offered(workspace.InventoryFile), "#1", "#3")
	p.clone.Git("merge-base", "--is-ancestor", string(theirs), "FETCH_HEAD")
	kept := p.pull().HeadCommit

	p.Close(2)
	p.push("TC-3", failing("the roof is leaking"))
	if summary := p.beat("open_failure 4"); summary.Proposed != 0 || len(p.OpenPulls()) != 0 {
		t.Errorf("a note alone opened a second pull request in one month: %+v", summary)
	}
	settings := p.elsewhere().options()
	settings.Clock = func() time.Time { return time.Now().AddDate(0, 0, 32) }
	if summary, _ := Run(t.Context(), settings, Request{}); summary.Proposed != 1 {
		t.Errorf("%d are proposed; notes %q", summary.Proposed, summary.Notes)
	}
	wantNoText(t, "the inventory", p.offered(workspace.InventoryFile), "#1", "#3")
	if tip, err := p.Forge(p.URL).Tip(t.Context(), "qabot/cases"); err != nil || tip != kept {
		t.Errorf("the branch with a person's commit moved to %s: %v", tip, err)
	}

	// A person makes the change, so nothing is left to propose.
	p.clone.Git("merge", "--ff-only", "FETCH_HEAD")
	p.clone.Git("commit", "--amend", "--reset-author", "-m", "Link the roof")
	p.clone.Push()
	if summary := p.beat(); summary.Proposed != 0 || len(p.OpenPulls()) != 0 {
		t.Errorf("the summary is %+v", summary)
	}
}

func TestTheNextHeartbeatFinishesACrashedPullRequest(t *testing.T) {
	t.Parallel()
	p := newGrowingProject(t, 1, giteatest.Files{"product/TC-1.sh": failing("the door is stuck")})
	// The branch is pushed, and then the pull request is opened; neither is recorded.
	for _, fault := range []func(func(giteatest.Request)) giteatest.Fault{giteatest.Before, giteatest.After} {
		ctx, kill := context.WithCancel(t.Context())
		p.proxy.Break(giteatest.Rule{Method: "POST", Path: `/pulls$`, Fault: fault(func(giteatest.Request) { kill() })})
		if summary, err := Run(ctx, p.options(), Request{}); err != nil || summary.State != qa.RunAborted {
			t.Fatalf("the cycle is %+v: %v", summary, err)
		}
		p.proxy.Reset()
	}
	p.Close(p.pull().Number)
	if summary := p.beat(); summary.Proposed != 0 || len(p.OpenPulls()) != 0 {
		t.Errorf("what was declined came back: %+v", summary)
	}
}

func TestAMaintainersScriptBecomesACase(t *testing.T) {
	t.Parallel()
	p := newGrowingProject(t, 1, giteatest.Files{"product/TC-1.sh": passing})
	p.beat()
	p.push("TC-1", failing("the door is stuck"))
	p.beat("open_failure 1")

	add := func(script string) string { return "/qa add The door opens\r\n```sh\r\n" + script + "\r\n```" }
	stranger := p.As(p.Stranger).Comment(1, add("sh product/TC-1.sh"))
	green, always, missing := p.Comment(1, add("true")), p.Comment(1, add("false")), p.Comment(1, add("no-such-program"))
	bare, regretted := p.Comment(1, "/qa add"), p.Comment(1, add("sh product/TC-1.sh # again"))
	good := p.Comment(1, add("touch '"+p.outside+"/escaped' 2>/dev/null\r\nsh product/TC-1.sh 2>/dev/null"))
	p.commandsOnly()
	p.wantReply(1, stranger, "Not done")
	p.wantReply(1, green, "Not added: it passes with the fault")
	p.wantReply(1, always, "Not added: it also fails")
	p.wantReply(1, missing, "Not added: it does not build or does not run")
	p.wantReply(1, bare, "fenced script")
	p.wantReply(1, good, "Proposed as TC-3", "/pulls/2", "Proven.")
	if _, err := os.Stat(filepath.Join(p.outside, "escaped")); err == nil {
		t.Error("the script ran unconfined")
	}

	p.EditComment(regretted, add("echo something else; false"))
	if summary := p.elsewhere().beat(); summary.Proposed != 2 {
		t.Errorf("%d are proposed; notes %q", summary.Proposed, summary.Notes)
	}
	wantNoText(t, "the inventory", p.offered(workspace.InventoryFile), "TC-2")
	wantText(t, "the script", p.offered("TEST_CASE/TC-3/test.sh"), "#!/bin/sh\ntouch", "\nsh product/TC-1.sh")

	// It fails in silence, which would be held if its issue were not known.
	p.merge(2)
	if c := p.beat("failing 1").Cases[1]; c.ID != "TC-3" || c.Verdict != qa.Fail || c.Issue != 1 || c.Decision != history.NoChange {
		t.Errorf("the new case is %+v", c)
	}
}

func TestABugReportsTranscriptRunsOnlyOnceAMaintainerAgrees(t *testing.T) {
	t.Parallel()
	p := newGrowingProject(t, 1, giteatest.Files{"product/lamp": "off\n"})
	p.beat()
	p.Label(p.OpenIssue("The lamp is ugly", "It costs $ 5."), "Kind/Bug")
	bug := p.As(p.Stranger).OpenIssue("The lamp | stays off, closes #1 @maintainer", "```console\r\n$ cat product/lamp\r\noff\r\n```\r\nExpected: `on`")
	early := p.Comment(bug, "/qa add")
	p.beat()
	p.wantReply(bug, early, "fenced script")
	p.beat()
	stranger := p.As(p.Stranger).Comment(bug, "/qa add")
	p.commandsOnly()
	p.wantReply(bug, stranger, "Not done")
	if offers := p.botSaid(bug, "It has not been run"); len(offers) != 1 || len(p.Comments(1))+len(p.OpenPulls()) > 0 {
		t.Fatalf("the offers are %q, and the pull requests %+v", offers, p.OpenPulls())
	}

	add := p.Comment(bug, "/qa add")
	p.commandsOnly()
	p.wantReply(bug, add, "Proposed as TC-2", "No good commit is known yet")
	fix := p.clone.Publish("Switch the lamp on", giteatest.Files{"product/lamp": "on\n"})
	p.elsewhere().beat()
	wantText(t, "the pull request", p.pull().Body, "FAIL: expected on", "passed 3 of 3 times at [`"+fix.Short())
	wantText(t, "the script", p.offered("TEST_CASE/TC-2/test.sh"), "run 'cat product/lamp'\nexpect 'on'")
}

// botSaid lists the comments on an issue that have a text.
func (p *testProject) botSaid(issue qa.IssueNumber, text string) (bodies []string) {
	for _, comment := range p.Comments(issue) {
		if strings.Contains(comment.Body, text) {
			bodies = append(bodies, comment.Body)
		}
	}
	return bodies
}
