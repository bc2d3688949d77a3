package heartbeat

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"qabot/internal/filing"
	"qabot/internal/forge"
	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/redact"
	"qabot/internal/source"
	"qabot/internal/workspace"
	"qabot/runners"
	"qabot/templates"
	"qabot/wiki"
)

// cycle is one heartbeat under way. Its fields are grouped by the step that sets them.
type cycle struct {
	Options
	request Request
	id      qa.RunID
	began   time.Time
	closers []func()

	// Pre-flight.
	space    *workspace.Workspace
	checkout *source.Checkout
	repo     *source.Repo // see commits
	changed  []string     // tracked files that differ from the commit
	masker   *redact.Masker
	text     *templates.Text
	gitea    *gitea // nil when there is no talk with it
	workers  runners.Executor
	book     *book
	// publishing is set while the cycle may write to Gitea.
	publishing bool

	// Commands and selection.
	orders    []*order
	approved  []history.HoldKey
	rerun     []qa.Case
	toBisect  []qa.Signature
	additions []*addition
	steered   bool // a person has changed what filing depends on
	scope     []qa.Case
	runs      bool // the cycle makes a run, if only an empty one
	named     bool

	// Execution and triage.
	results []qa.Result
	run     history.Run // zero until the results are in the memory

	// Filing and publishing.
	plan       filing.Plan
	remotePage *wiki.Remote
	summary    Summary
}

// gitea is the cycle's repositories, and who it is there.
type gitea struct {
	me                    qa.User
	code, tracker         *forge.Repo
	codeInfo, trackerInfo forge.Info
	tip                   qa.Commit // of the code's default branch
}

func newCycle(options Options, request Request) *cycle {
	if options.Now == nil {
		options.Now = time.Now
	}
	began := options.Now().UTC()
	id := qa.RunID(began.Format("20060102-150405-") + strings.ToLower(rand.Text()[:4]))
	return &cycle{Options: options, request: request, id: id, began: began, masker: options.Masker}
}

func (c *cycle) close() {
	for _, closer := range slices.Backward(c.closers) {
		closer()
	}
}

// notef tells the operator something that stops nothing.
func (c *cycle) notef(format string, args ...any) {
	if note := c.masker.String(fmt.Sprintf(format, args...)); !slices.Contains(c.summary.Notes, note) {
		c.summary.Notes = append(c.summary.Notes, note)
	}
}

// progressf tells whoever is watching what takes the time.
func (c *cycle) progressf(format string, args ...any) {
	if c.Progress != nil {
		_, _ = fmt.Fprintf(c.Progress, format+"\n", args...)
	}
}

func (c *cycle) dirty() bool { return c.checkout.Head == "" || len(c.changed) > 0 }

func (c *cycle) runnerOf(id qa.CaseID) string {
	if binding, bound := c.space.Registry.Bind(id); bound {
		return binding.Runner.Name
	}
	return ""
}

func (g *gitea) links() templates.Links {
	if g == nil {
		return templates.Links{}
	}
	return templates.Links{Code: g.code.WebURL(), Branch: g.codeInfo.DefaultBranch, Tracker: g.tracker.WebURL()}
}
