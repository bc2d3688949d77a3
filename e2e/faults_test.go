//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"qabot/internal/forge"
	"qabot/internal/giteatest"
	"qabot/internal/qa"
	"qabot/internal/workspace"
)

const issues = "/issues$"

// The first try of every write meets a fault. They take turns, so that each kind of write meets each in the long form.
func TestAFaultAtEveryWriteChangesNothing(t *testing.T) {
	t.Parallel()
	faults := []giteatest.Fault{
		giteatest.DropReply(), giteatest.StatusAfterLanding(http.StatusInternalServerError),
		giteatest.RateLimit(1), giteatest.Status(http.StatusInternalServerError),
	}
	for _, a := range acts() {
		for shift := range faults {
			if shift > 0 && !*exhaustive {
				break
			}
			t.Run(fmt.Sprintf("%s/%d", a.name, shift), func(t *testing.T) {
				t.Parallel()
				p := a.stage(t)
				var mu sync.Mutex
				broken := map[string]bool{}
				p.proxy.Break(giteatest.Rule{Writes: true, Fault: func(e *giteatest.Exchange) {
					name := fmt.Sprint(e.Request, string(e.Body))
					mu.Lock()
					fault, again := faults[(shift+len(broken))%len(faults)], broken[name]
					broken[name] = true
					mu.Unlock()
					if again {
						e.Reply(e.Forward())
					} else {
						fault(e)
					}
				}})
				if summary := p.beat(1); !summary.RecordsPushed || !summary.WikiSynced {
					t.Errorf("the summary is %+v", summary)
				}
				p.wantEnding(a)
			})
		}
	}
}

func TestACreateThatTimesOutAndLandsLateLeavesOneOpenIssue(t *testing.T) {
	t.Parallel()
	p := failingProject(t)
	late := make(chan *giteatest.Exchange, 2)
	p.proxy.Break(giteatest.Rule{Writes: true, Path: issues, Times: 1, Fault: func(e *giteatest.Exchange) {
		late <- e
		giteatest.Status(http.StatusGatewayTimeout)(e)
	}})
	if summary := p.beatBy(time.Now); summary.State != qa.RunAborted {
		t.Fatalf("the summary is %+v", summary)
	}
	p.wantIssues()
	p.beat(1)
	(<-late).Forward() // later than anybody could wait
	p.wantIssues("TC-1 fails/open/0", "TC-1 fails/open/0")
	p.beat(1)
	p.wantIssues("TC-1 fails/open/0", "TC-1 fails/closed/1")
}

func TestAGiteaThatKeepsFailingGetsFiveTriesAndNoGreenStatus(t *testing.T) {
	t.Parallel()
	p := failingProject(t)
	p.proxy.Break(giteatest.Rule{Writes: true, Path: issues, Fault: giteatest.Status(http.StatusInternalServerError)})
	if summary := p.beatBy(time.Now); summary.State != qa.RunAborted {
		t.Errorf("the summary is %+v", summary)
	}
	if tries := strings.Count(fmt.Sprint(p.proxy.Writes()), "/issues "); tries != 5 {
		t.Errorf("%d tries among %v", tries, p.proxy.Writes())
	}
	if statuses := p.Statuses(p.clone.Head()); len(statuses) != 1 || statuses[0].State != forge.Errored {
		t.Errorf("the statuses are %v", statuses)
	}
}

func TestAnEmptyListOfIssuesCreatesNothing(t *testing.T) {
	t.Parallel()
	p := failingProject(t)
	p.killAt(3, after) // the run, the label, the issue: only its marker knows of it
	p.wantIssues("TC-1 fails/open/0")
	p.proxy.Break(giteatest.Rule{Method: http.MethodGet, Path: issues + "|/comments$", Fault: giteatest.EmptyList()})
	for range 2 {
		p.beat(1)
		p.wantIssues("TC-1 fails/open/0")
	}
}

// Each mishap comes while the cases run, stands through the next pre-flight, and is then mended as qabot says.
func TestLosingTheRepositoryMidRunIsToldAndMadeUpFor(t *testing.T) {
	t.Parallel()
	for name, mishap := range map[string]func(*project) (strike func() (told string), mend func()){
		"a revoked token": func(p *project) (func() string, func()) {
			account := p.WithScopes(p.Bot, "write:issue", "write:repository", "read:user")
			p.actAs(account)
			return func() string { p.RevokeToken(account); return "QABOT_TOKEN" }, func() { p.actAs(p.Bot) }
		},
		"an archived repository": func(p *project) (func() string, func()) {
			return func() string { p.SetArchived(true); return "archived" }, func() { p.SetArchived(false) }
		},
		"a renamed repository": func(p *project) (func() string, func()) {
			return func() string { p.Repo = p.Rename(); return p.Name }, func() { p.git("remote", "set-url", "origin", p.GitURL()) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := failingProject(t)
			strike, mend := mishap(p)
			run, release := p.startHeld()
			told := strike()
			release()
			if run.code() == 0 {
				t.Errorf("the heartbeat is green:\n%s", run.output())
			}
			wantText(t, "the output", run.output(), told)
			wantText(t, "the evidence", p.read(".qa/evidence/TC-1/5-attempt-01.log"), upsideDown)
			if summary := p.beat(3, told); summary.State != qa.RunBlocked {
				t.Errorf("the summary is %+v", summary)
			}
			mend()
			p.beat(1)
			p.wantIssues("TC-1 fails/open/0")
			p.wantResults(2)
			p.wantSound()
		})
	}
}

func TestAClockThatJumpsLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	const year = 365 * 24 * time.Hour
	p := failingProject(t)
	p.beatBy(ahead(year))
	p.Comment(p.issue("TC-1"), "/qa status")
	p.beatBy(ahead(-year))
	p.wantIssues("TC-1 fails/open/2")

	p.push("TC-1", passing)
	p.beat(0)
	p.wantIssues("TC-1 fails/closed/3")

	// By this clock the issue was closed a year ago, but it is Gitea that dated the closing.
	// With no search, no other commit is known to have broken it, so it is reopened.
	p.clone.Commit("Spend nothing", giteatest.Files{workspace.ConfigFile: "budget: 1ms\n"})
	p.push("TC-1", failing(upsideDown))
	p.beatBy(ahead(year))
	p.wantIssues("TC-1 fails/open/4")
	p.wantResults(4)
	p.wantSound()
}
