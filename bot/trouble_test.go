package bot

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"qabot/internal/forge"
	"qabot/internal/giteatest"
	"qabot/internal/qa"
	"qabot/internal/workspace"
	issuesync "qabot/sync"
)

// newHeldSite is a site whose TC-1 runs until the test lets it go. The two talk through /dev/shm, which confined cases may write.
func newHeldSite(t *testing.T) (s *site, awaitHeld func() (release func())) {
	t.Helper()
	dir, err := os.MkdirTemp("/dev/shm", "qabot-test-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	s = newSite(t, giteatest.Files{"product/TC-1.sh": "cd " + dir + "; touch started; until [ -f released ]; do sleep 0.05; done; echo fine\n"})
	return s, func() func() {
		t.Helper()
		giteatest.Eventually(t, "the case to start", func() bool { return os.Remove(filepath.Join(dir, "started")) == nil })
		return func() { must(t, os.WriteFile(filepath.Join(dir, "released"), nil, 0o644)) }
	}
}

func TestACommandIsSeenWhileNoSlotIsFreeAndOutlastsAShutdown(t *testing.T) {
	t.Parallel()
	s, awaitHeld := newHeldSite(t)
	s.options.Jobs = 1
	s.start()
	awaitHeld()
	issue := s.OpenIssue("A question", "")
	asked := s.Comment(issue, "/qa rerun TC-2")
	giteatest.Eventually(t, "the reaction", func() bool { return len(s.Reactions(asked)) == 1 })
	contains(t, reply(t, s.Repo, issue, s.As(s.Stranger).Comment(issue, "/qa status")), "Nothing has run")
	s.stop()
	equal(t, "replies at the shutdown", len(replies(s.Repo, issue, asked)), 0)

	s.start()
	awaitHeld()()
	contains(t, reply(t, s.Repo, issue, asked), "TC-2", "pass")
	equal(t, "the state", s.settle().served().known().Last.State, qa.RunDone)
}

func TestRerunsAndChecksDoNotWaitForTheHeartbeat(t *testing.T) {
	t.Parallel()
	s, awaitHeld := newHeldSite(t)
	s.options.Jobs = 2
	broken := s.push("TC-2", failing("expected 2, got 3"))
	s.start()
	release := awaitHeld()
	asking := s.OpenIssue("A question", "")
	contains(t, reply(t, s.Repo, asking, s.Comment(asking, "/qa rerun TC-2")), "expected 2, got 3")
	equal(t, "issues while the heartbeat runs", len(s.Issues()), 2)

	branch := s.Clone()
	branch.Git("checkout", "-b", "topic")
	head := branch.Publish("Be quick", giteatest.Files{"product/TC-1.sh": "echo fine"})
	s.OpenPull("topic", "Be quick", "")
	s.awaitCheck(head, "No new failures")
	equal(t, "the first status", s.checks(head)[0].Description, "Queued")

	// The heartbeat, in which TC-2 fails, must not reopen the issue after the fix has closed it.
	s.push("TC-2", "echo fixed")
	for range 2 {
		contains(t, reply(t, s.Repo, asking, s.Comment(asking, "/qa rerun TC-2")), "pass", "still testing the earlier commit")
	}
	release()
	giteatest.Eventually(t, "all tasks to end", func() bool { return s.settle().server.tasks.Load() == 0 })
	equal(t, "issues", len(s.Issues()), 2)
	equal(t, "the failure's issue is closed", s.Issue(asking+1).Closed, true)
	equal(t, "the heartbeat's status", s.Statuses(broken)[0].State, forge.Failure)
}

func TestPollingFindsWhatWasLostAndCostsTwoRequests(t *testing.T) {
	t.Parallel()
	s := newSite(t, giteatest.Files{
		workspace.ConfigFile: "maintainers: [maintainer]\n", "product/TC-1.sh": failing("expected 2, got 3"),
	}).start().settle()
	s.stop()
	whileDown := s.Comment(1, "/qa status")
	s.options.Poll = time.Second
	s.start().relayTo("")
	contains(t, reply(t, s.Repo, 1, whileDown), "TC-1")

	s.settle()
	lost, stranger := s.Comment(1, "/qa rerun TC-2"), s.As(s.Stranger).Comment(1, "/qa rerun TC-2")
	contains(t, reply(t, s.Repo, 1, lost), "TC-2")
	contains(t, reply(t, s.Repo, 1, stranger), "Not done")
	s.push("TC-1", "echo mended")
	giteatest.Eventually(t, "the issue to close", func() bool { return s.Issue(1).Closed })

	s.settle().stop()
	s.proxy.Reset()
	jobs := s.served().queue.depth()
	_, err := s.served().poll(t.Context(), time.Now().Add(-time.Hour))
	must(t, err)
	equal(t, fmt.Sprint("requests ", s.proxy.Requests()), len(s.proxy.Requests()), 2)
	equal(t, "jobs", s.served().queue.depth(), jobs)
}

func TestTroubleInOneRepositoryStopsNoOtherAndLosesNoJob(t *testing.T) {
	t.Parallel()
	s, sound := newSite(t, nil), newSite(t, nil)
	var panics atomic.Bool
	s.options.Repos = append(s.options.Repos, "nobody/missing", sound.Name)
	s.options.Project.Clock = func() time.Time {
		if panics.Load() {
			panic("a fault")
		}
		return time.Now()
	}
	s.start().settle()
	sound.relayTo(s.url())
	issue, soundIssue := s.OpenIssue("A question", ""), sound.OpenIssue("A question", "")

	panics.Store(true)
	asked := s.Comment(issue, "/qa rerun TC-1")
	giteatest.Eventually(t, "the panic", s.served().scheduler.troubled)
	broken := s.clone.Publish("Break the inventory", giteatest.Files{workspace.InventoryFile: "| ID |\n|---|\n| TC-1 |\n| TC-1 |\n"})
	giteatest.Eventually(t, "the push to be taken", func() bool { return strings.Count(inventoryIn(s), "TC-1") == 2 })
	panics.Store(false)
	giteatest.Eventually(t, "the commit's status", func() bool {
		return slices.ContainsFunc(s.Statuses(broken), func(status forge.Status) bool {
			return status.State == forge.Errored && strings.Contains(status.Description, "TEST_ITEMS.md:4")
		})
	})
	contains(t, reply(t, sound.Repo, soundIssue, sound.Comment(soundIssue, "/qa rerun TC-1")), "pass")
	contains(t, get(t, s.url()+"/healthz"), `"degraded"`, `"nobody/missing","ok":false`)

	equal(t, "replies while it is broken", len(replies(s.Repo, issue, asked)), 0)
	s.clone.Publish("Mend it", giteatest.Files{workspace.InventoryFile: "| ID |\n|---|\n| TC-1 |\n"})
	reply(t, s.Repo, issue, asked)
}

func inventoryIn(s *site) string {
	data, _ := os.ReadFile(filepath.Join(s.served().settingsFor(1).Root, workspace.InventoryFile))
	return string(data)
}

func TestABlockedHeartbeatIsTriedAgainOnceGiteaIsBack(t *testing.T) {
	t.Parallel()
	s, awaitHeld := newHeldSite(t)
	s.options.Poll = time.Second
	s.start()
	release := awaitHeld()
	s.proxy.Break(giteatest.Rule{Fault: giteatest.Status(http.StatusServiceUnavailable)})
	release()
	giteatest.Eventually(t, "a blocked heartbeat", func() bool { return s.served().known().Last.State == qa.RunBlocked })
	metrics := get(t, s.url()+"/metrics")
	contains(t, metrics, `state="blocked"} 1`, fmt.Sprintf(`qabot_repo_ok{repo=%q} 0`, s.Name))
	equal(t, "no errors were counted", strings.Contains(metrics, "qabot_gitea_errors_total 0"), false)

	s.proxy.Reset()
	awaitHeld()()
	giteatest.Eventually(t, "a green commit", func() bool {
		return slices.ContainsFunc(s.Statuses(s.clone.Head()), func(status forge.Status) bool { return status.State == forge.Success })
	})
}

func TestIssuesInAnotherRepositoryAndARenameOfTheCode(t *testing.T) {
	t.Parallel()
	tracker := giteatest.NewRepo(t)
	s := newSite(t, giteatest.Files{workspace.ConfigFile: "tracker_repo: " + tracker.Name + "\n"})
	s.options.Poll = 12 * time.Second
	tracker.AddHook(s.relay.URL, secret)
	s.start().settle()
	before := s.entries("sync")
	var issues []qa.IssueNumber
	for range 8 {
		issues = append(issues, tracker.OpenIssue("A question", ""))
	}
	mirrored := func(number qa.IssueNumber) bool {
		_, err := os.Stat(filepath.Join(s.served().settingsFor(1).Root, issuesync.MirrorPath(number)))
		return err == nil
	}
	giteatest.Eventually(t, "the mirrors", func() bool { return mirrored(issues[7]) })
	equal(t, "fewer commits than events", s.entries("sync")-before < len(issues), true)
	tracker.DeleteIssue(issues[7])
	giteatest.Eventually(t, "the mirror to go", func() bool { return !mirrored(issues[7]) })

	renamed := s.Rename()
	contains(t, reply(t, tracker, issues[0], tracker.Comment(issues[0], "/qa rerun TC-1")), renamed.Name)
	dir := s.settle().served().dir
	s.stop()
	s.options.Repos = []string{renamed.Name}
	equal(t, "the folder under the new name", idle(t, s.options).repos[0].dir, dir)
}
