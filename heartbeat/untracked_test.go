package heartbeat

import (
	"strings"
	"testing"

	"qabot/internal/giteatest"
)

func TestAForgottenFileKeepsARunFromPublishing(t *testing.T) {
	t.Parallel()
	p := newProject(t, 1, giteatest.Files{"product/TC-1.sh": "date +%N >report.txt; . ./lib.sh\n"})
	p.clone.Write(giteatest.Files{"lib.sh": passing})
	summary := p.run(Request{})
	if summary.RecordsPushed || summary.Failed(false) || !summary.Incomplete() || len(p.Statuses(summary.Commit)) > 0 {
		t.Fatalf("the summary is %+v", summary)
	}
	wantText(t, "the notes", strings.Join(summary.Notes, "\n"), "untracked files: lib.sh;")

	// What the run left behind, and a case that is being written, hold nothing back.
	p.clone.Git("add", "lib.sh")
	p.clone.Git("commit", "-m", "Add the library")
	p.clone.Push()
	p.clone.Write(giteatest.Files{"TEST_CASE/TC-1/README.md": "# One\n"})
	for range 2 {
		if summary := p.beat(); !summary.RecordsPushed || summary.Incomplete() {
			t.Fatalf("the summary is %+v", summary)
		}
	}
}

func TestABaselineThatACaseWroteDoesNotMakeItsCommitPass(t *testing.T) {
	t.Parallel()
	f := newFolder(t, giteatest.Files{"product.sh": "[ -f fan.golden ] || { echo 3000 >fan.golden; echo 'no baseline yet'; exit 1; }\n"})
	if !f.beat().Failed(false) {
		t.Fatal("the first heartbeat passed")
	}
	wantText(t, "the second one's notes", strings.Join(f.beat().Notes, "\n"), "stays on this machine", "fan.golden")
}
