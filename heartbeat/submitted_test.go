package heartbeat

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"qabot/heartbeat/submit"
	"qabot/internal/giteatest"
	"qabot/internal/qa"
	"qabot/internal/workspace"
)

func (p *testProject) submit(id, verdict, note string, paths ...string) Receipt {
	p.t.Helper()
	submission := Submission{Request: submit.Request{Case: id, Verdict: verdict, Note: note}, Paths: paths}
	if verdict == "" {
		submission.Format = "junit"
	}
	receipt, err := Submit(p.t.Context(), p.options(), submission)
	if err != nil {
		p.t.Fatal(err)
	}
	return receipt
}

func TestSubmittedResultsAreFiledAndSignOffARelease(t *testing.T) {
	t.Parallel()
	p := newProject(t, 0, giteatest.Files{workspace.InventoryFile: "| ID | Status |\n|---|---|\n| TC-1 | |\n| MAN-1 | manual |\n| CI-1 | external |\n"})
	config, _ := os.ReadFile(filepath.Join(p.clone.Dir, workspace.ConfigFile))
	p.clone.Publish("Name the releases", giteatest.Files{workspace.ConfigFile: string(config) + "releases: v*\n"})
	p.Do("POST", "/tags", giteatest.Fields{"tag_name": "v1", "target": "main"}, nil)
	p.beat()

	// The publisher files at once, though the photo is an untracked file.
	photo := filepath.Join(p.clone.Dir, "photo.txt")
	if err := os.WriteFile(photo, []byte("amber, and "+p.Bot.Token), 0o644); err != nil {
		t.Fatal(err)
	}
	p.expect(Summary{Plan: p.submit("MAN-1", "fail", "the LED is amber", photo).Plan}, "open_failure 1")
	wantText(t, "the issue", p.Issues()[0].Body, "the LED is amber", "ubmitted by "+p.Bot.Login)
	if err := os.Remove(photo); err != nil {
		t.Fatal(err)
	}

	// Another account's report travels as a command, with its file.
	job, report := p.elsewhere(), filepath.Join(t.TempDir(), "report.xml")
	job.account = p.Maintainer
	xml := `<testsuite><testcase classname="fan" name="spins"><failure message="expected 3000 rpm, got 0 with ` + p.Maintainer.Token + `"/></testcase></testsuite>`
	if err := os.WriteFile(report, []byte(xml), 0o644); err != nil {
		t.Fatal(err)
	}
	if receipt := job.submit("CI-1", "", "", report); receipt.RunID != "" || !strings.Contains(receipt.Comment, "/issues/2#") {
		t.Fatalf("the receipt is %+v", receipt)
	}
	stranger, active := p.As(p.Stranger).Comment(1, "/qa pass"), p.Comment(1, "/qa pass TC-1")
	// A heartbeat dies after it has recorded the result, and before its reply.
	ctx, kill := context.WithCancel(t.Context())
	p.proxy.Break(giteatest.Rule{Method: "POST", Path: `/issues$`, Times: 1, Fault: giteatest.Before(func(giteatest.Request) { kill() })})
	if summary, err := Run(ctx, p.options(), Request{Scope: None}); err != nil || !summary.Stopped() {
		t.Fatalf("the killed heartbeat is %s: %v", summary.State, err)
	}
	if summary := p.commandsOnly("open_failure 3"); summary.ExecutedCount != 0 {
		t.Errorf("%d cases count as executed", summary.ExecutedCount)
	}
	p.wantReply(1, stranger, "Not done")
	p.wantReply(1, active, "qabot runs this one itself")
	p.wantReply(2, p.Comments(2)[0].ID, "Recorded: **CI-1** fail", p.Maintainer.Login)
	saved, _ := os.ReadFile(filepath.Join(p.clone.Dir, ".qa/evidence/CI-1/4-attempt-01/report.xml"))
	if ledger, _ := os.ReadFile(filepath.Join(p.clone.Dir, ".qa/ledger.jsonl")); strings.Count(string(ledger), `"case":"CI-1"`) != 1 {
		t.Errorf("want the result once in the ledger:\n%s", ledger)
	}
	wantText(t, "the report", string(saved), "3000 rpm")
	wantNoText(t, "the records and the issue", string(saved)+p.Issues()[2].Body, p.Maintainer.Token)

	settings := p.options()
	settings.Ref = qa.TagRef("v1")
	if summary, err := Run(t.Context(), settings, Request{Scope: All}); err != nil || summary.Stopped() {
		t.Fatalf("the tag's run is %+v: %v", summary, err)
	}
	wantText(t, "the release's page", p.Wiki()["Release v1"], "Not signed off", "MAN-1 fails: the LED is amber", "CI-1 fails in spins")

	p.Comment(1, "/qa pass: green after a new cable")
	p.Comment(3, "/qa quarantine: the rig has no fan")
	p.commandsOnly("fixed 1")
	wantText(t, "the release's page", p.Wiki()["Release v1"], "Signed off", "the rig has no fan", "green after a new cable", "/case-CI-1.md)")
	wantText(t, "the status page", p.page(), "submitted", "the rig has no fan")
	p.verify()
}
