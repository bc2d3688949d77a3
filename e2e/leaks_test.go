//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"qabot/internal/giteatest"
	"qabot/internal/qa"
	"qabot/internal/workspace"
)

// cloned is every object that a new clone of the repository gets.
func (p *project) cloned() map[string]string {
	return map[string]string{"a clone": p.Clone().Git("cat-file", "--batch-all-objects", "--batch")}
}

func TestIssuesStayOutOfClonesAndFreshMachinesStillAnswerOnce(t *testing.T) {
	t.Parallel()
	p := newProject(t, 1, giteatest.Files{
		workspace.InventoryFile: strings.Replace(inventory(1), "active | |", "active | #1 |", 1), "product/TC-1.sh": failing(upsideDown)})
	issue := p.OpenIssue("The widget", "")
	p.Comment(issue, "/qa quarantine TC-1") // from before the first sync
	pasted := p.Comment(issue, "log in with "+password)
	p.beat(1)
	wantText(t, "the mirror", p.read("ISSUE_DOCS/1.md"), password)
	wantHidden(t, p.cloned(), traces()...)

	p.DeleteComment(pasted)
	p.Comment(issue, "only talk")
	p.proxy.Reset()
	if p.run(0, "sync"); len(p.writes()) > 0 {
		t.Errorf("a comment made %v", p.writes())
	}
	wantHidden(t, p.kept(), traces()...)

	replies := func() (ids []qa.CommentID) {
		for _, comment := range p.Comments(issue) {
			if strings.Contains(comment.Body, "qabot:1 reply") {
				ids = append(ids, comment.ID)
			}
		}
		return ids
	}
	p.Comment(issue, "/qa status")
	p.run(0, "sync") // this machine now has it as pending
	p.elsewhere().beat(1)
	p.elsewhere().run(0, "sync")
	if len(replies()) != 1 {
		t.Fatalf("the replies are %v", replies())
	}
	p.DeleteComment(replies()[0])
	check(t, os.RemoveAll(filepath.Join(p.dir, "ISSUE_DOCS")))
	for _, m := range []*project{p.elsewhere(), p} {
		if summary := m.beat(1); len(replies()) > 0 || summary.Cases[0].Quarantined || len(p.Issues()) != 1 {
			t.Errorf("the replies are %v, the issues %d, and the summary is %+v", replies(), len(p.Issues()), summary)
		}
		wantText(t, "the mirror", m.read("ISSUE_DOCS/1.md"), "only talk")
		m.wantSound()
	}
}

func TestBulkIsFetchedWhenAskedForAndPutBackWhenLost(t *testing.T) {
	t.Parallel()
	p := newProject(t, 1, giteatest.Files{"product/TC-1.sh": `seq 100000 200000 >"$QA_OUT/trace.txt"`})
	p.beat(0)
	wantHidden(t, p.cloned(), "123456\n")
	p.start("doctor").exits(0, "701 KB of large evidence", "keep_passing")

	reader := p.elsewhere()
	reader.run(0, "status")
	offline := *reader.machine
	offline.env = append(offline.env[:len(offline.env):len(offline.env)], "QABOT_GITEA_URL=", "QABOT_TOKEN=")
	offline.start("verify").exits(0, "Not checked: 1 part", "Everything else verifies")
	offline.start("evidence", "TC-1", "--out", t.TempDir()).exits(3, "5-attempt-01.log", "not on this machine")

	p.clone.Git("push", "-q", "origin", ":"+strings.Fields(p.clone.Git("ls-remote", "origin", "refs/qabot/bulk/*"))[1])
	reader.start("verify").exits(1, "remote: refs/qabot/bulk/", "missing")
	p.run(0, "sync")
	reader.start("verify").exits(1, "missing") // a sync with nothing to record pushes nothing
	p.beat(0)
	reader.run(0, "evidence", "TC-1", "--out", "out")
	wantText(t, "the trace", reader.read("out/4-attempt-01/trace.txt"), "123456\n")
	reader.start("verify").exits(0, "Everything verifies")

	p.clone.Publish("Let it expire", giteatest.Files{workspace.ConfigFile: "records: {keep_passing: 1ms}\n", "product/TC-1.sh": passing})
	p.beat(0)
	reader.start("verify").exits(0, "expired 2")
	if refs := p.clone.Git("ls-remote", "origin", "refs/qabot/bulk/*"); refs != "" {
		t.Errorf("Gitea still has %s", refs)
	}
}

func TestAMorePublicTrackerStopsTheHeartbeatAndProposalsStartNoCI(t *testing.T) {
	t.Parallel()
	tracker := giteatest.NewRepo(t)
	config := "tracker_repo: " + tracker.Name + "\n"
	p := newProject(t, 2, giteatest.Files{workspace.ConfigFile: config, "product/TC-1.sh": failing(upsideDown)})
	p.Do("PATCH", "", giteatest.Fields{"private": true}, nil)
	if summary := p.beat(3, "can be read by everyone", "disclose: [code]"); summary.ExecutedCount > 0 || summary.RecordsPushed || len(tracker.Issues()) > 0 {
		t.Fatalf("the tracker has %d issues, and the summary is %+v", len(tracker.Issues()), summary)
	}
	p.clone.Publish("Accept it", giteatest.Files{workspace.ConfigFile: config + "disclose: code\n"})
	p.beat(1)
	p.clone.Git("fetch", "-q", "origin")
	for _, branch := range []string{"qabot-records", "qabot/cases"} {
		if loud := p.clone.Git("log", "--invert-grep", "-F", "--grep", qa.SkipCI, "main..origin/"+branch); loud != "" {
			t.Errorf("CI would run on %s", loud)
		}
	}
}
