package bot

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"qabot/internal/forge"
	"qabot/internal/giteatest"
	"qabot/internal/workspace"
)

func TestANewTagIsTestedAndItsPageFollowsTheResults(t *testing.T) {
	t.Parallel()
	s := newSite(t, giteatest.Files{
		workspace.ConfigFile: "releases: \"v*\"\n", workspace.InventoryFile: "| ID | Status |\n|---|---|\n| TC-1 | |\n| MAN-1 | manual |\n",
	})
	s.clone.Git("tag", "v1")
	s.clone.Git("push", "--tags")
	tip := s.clone.Publish("Quieten the fan", giteatest.Files{"notes": "none\n"})
	issue := s.OpenIssue("Release 2", "")
	s.delivered("refs/tags/v1") // or it could reach the server, as the push of a new tag
	s.start()
	s.awaitStatus(tip, "qabot/heartbeat")

	s.clone.Git("tag", "nightly")
	s.clone.Git("tag", "-a", "-m", "Release", "v2")
	s.clone.Git("push", "--tags")
	equal(t, "the tag's status", s.awaitStatus(tip, "qabot/heartbeat (v2)").State, forge.Success)
	contains(t, s.Wiki()["Release v2"], "Not signed off", "MAN-1 was not tested", "Changes since v1", "Quieten the fan")

	contains(t, reply(t, s.Repo, issue, s.Comment(issue, "/qa pass MAN-1 --commit v2")), "Recorded")
	runs := s.settle().runs()
	must(t, s.served().pollTags(t.Context()))
	equal(t, "runs, after another look at the tags", s.settle().runs(), runs)
	pages := s.Wiki()
	equal(t, "signed off", strings.Contains(pages["Release v2"], "**Signed off**"), true)
	equal(t, "pages, with none for the old tag or the nightly", strings.Join(slices.Sorted(maps.Keys(pages)), ", "), "Release v2, Test status (Siri)")
}
