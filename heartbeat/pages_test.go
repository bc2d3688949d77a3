package heartbeat

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"qabot/heartbeat/project/projecttest"
	"qabot/heartbeat/submit"
	"qabot/internal/tooltest"
	"qabot/internal/workspace"
	"qabot/wiki"
)

var markdownLink = regexp.MustCompile(`\]\(([^\s)#]+)`)

// followLinks reads a page, and all that it leads to. It returns their text.
func followLinks(t *testing.T, file string, seen map[string]bool) string {
	t.Helper()
	if seen[file] {
		return ""
	}
	seen[file] = true
	data, err := os.ReadFile(file)
	if err != nil {
		t.Error(err)
	}
	text := string(data)
	for _, link := range markdownLink.FindAllStringSubmatch(text, -1) {
		name, _ := url.PathUnescape(link[1])
		text += followLinks(t, filepath.Join(filepath.Dir(file), name), seen)
	}
	return text
}

func TestTheLocalPagesLinkFilesOnDisk(t *testing.T) {
	t.Parallel()
	repo := projecttest.New(t, projecttest.Files{
		"product/TC-1.sh":            "echo '<svg/>' > \"$QA_OUT/my screen.svg\"; echo 'FAIL: the widget is upside down'; exit 1\n",
		workspace.CaseReadme("TC-2"): "# Two\n\n## Method\n\nPress the button.\n",
	})
	for _, cases := range [][]string{nil, {"TC-2"}, {"TC-2"}} {
		if _, err := Run(t.Context(), repo.Settings(), Request{Cases: cases}); err != nil {
			t.Fatal(err)
		}
	}
	all := followLinks(t, filepath.Join(repo.Root, wiki.FileName(workspace.DefaultStatusPage)), map[string]bool{})
	projecttest.WantText(t, "the pages", all, "<small>Press the button.", "fail (earlier)", "[qabot: ", "<svg/>", "Blue, the decision")
	if runs, _ := os.ReadDir(filepath.Join(repo.Root, wiki.DiskDir)); len(runs) != 2 {
		t.Errorf("the work tree has the pages of %v, want those of the first and the last run", runs)
	}
	records := func(args ...string) string {
		return repo.Git(append([]string{"--git-dir", ".qa/records.git"}, args...)...)
	}
	projecttest.WantText(t, "the README", records("show", "qabot-records:README.md"), "Test records", "1 fail (earlier)")
	projecttest.WantText(t, "the titles", records("log", "--format=%s", "qabot-records"), "First run at", "No result changed", "Update the status page")
	if _, err := os.Stat(filepath.Join(repo.Root, "README.md")); err == nil || strings.TrimSpace(repo.Git("status", "--porcelain")) != "" {
		t.Error("the records' README, or a page, shows in the work tree")
	}
}

func TestOnDiskEachMarkAndASubmittedResultLeadToTheirRun(t *testing.T) {
	t.Parallel()
	repo := projecttest.New(t, projecttest.Files{
		workspace.InventoryFile: "| ID | Title | Status |\n|---|---|---|\n| TC-1 | One | active |\n| MAN-1 | By hand | manual |\n",
		"product/TC-1.sh":       "cat .git/log; [ ! -s .git/log ]\n",
	})
	var runs []string
	for _, log := range []string{"", "only in the second log\nFAIL: the fan is stuck\n", ""} {
		repo.Write(projecttest.Files{".git/log": log})
		summary, err := Run(t.Context(), repo.Settings(), Request{})
		if runs = append(runs, string(summary.RunID)); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := Submit(t.Context(), repo.Settings(), Submission{Request: submit.Request{Case: "MAN-1", Verdict: "pass", Note: "steady green"}}); err != nil {
		t.Fatal(err)
	}
	all := followLinks(t, filepath.Join(repo.Root, wiki.FileName(workspace.DefaultStatusPage)), map[string]bool{})
	projecttest.WantText(t, "the pages", all, "earlier-case-TC-1.md#"+runs[0], `id="`+runs[0]+`"`, "earlier-case-TC-1.md#"+runs[1], `id="`+runs[1]+`"`,
		"qabot evidence TC-1 --run "+runs[1], "the fan is stuck", "only in the second log", "# ✅ MAN-1: By hand")
}

func TestTheLocalPageShowsAnotherBranchsLatestResult(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	repo := projecttest.New(t, projecttest.Files{workspace.ConfigFile: "branches: [release]\ngaps: false\n"})
	repo.Git("switch", "-c", "release")
	repo.Commit(nil)
	for _, branch := range []string{"release", "main", "release"} {
		repo.Git("switch", branch)
		if _, err := Run(t.Context(), repo.Settings(), Request{}); err != nil {
			t.Fatal(err)
		}
		if branch == "main" {
			repo.Git("switch", "release")
			repo.Commit(projecttest.Files{"product/TC-1.sh": "echo 'the fan is stuck' >&2; exit 1\n"})
		}
	}
	page, _ := os.ReadFile(filepath.Join(repo.Root, wiki.FileName(workspace.DefaultStatusPage)))
	projecttest.WantText(t, "the default branch's page", string(page), "## ✅ 2 pass", "release.md) | ❌ 1 fail · ✅ 1 pass |")
}
