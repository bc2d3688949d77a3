// Package pages gives the pages of package wiki what a run knows, and says where they are stored.
//
// A run that Gitea will have stores its pages with the records, and shows a copy with links for the disk
// in the work tree. Any other run has only that copy, which the records then carry.
package pages

import (
	"bytes"
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"sync"

	"qabot/heartbeat/project"
	"qabot/heartbeat/state"
	"qabot/internal/filetree"
	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/records"
	"qabot/internal/redact"
	"qabot/internal/testlog"
	"qabot/internal/workspace"
	"qabot/wiki"
)

// Pages are those of one run.
type Pages struct {
	project *project.Project
	session *state.Session
	results []qa.Result
	files   fs.FS        // of the workspace under test
	tests   *testlog.Log // nil until it is read
	// located is where the records put the results' output. It is nil until they have, and for a run that stays here.
	located records.Locations
	// recorded is what the outcome's pages were made from.
	recorded wiki.Details
}

// New takes the run's results. There are none if it only carried out commands.
func New(ctx context.Context, p *project.Project, s *state.Session, results []qa.Result) *Pages {
	r := &Pages{project: p, session: s, results: results, files: os.DirFS(p.Root)}
	if p.Target.Fetched {
		r.files, _ = p.FilesAt(ctx, p.Tree.Head) // without them, only some methods are left out
	}
	return r
}

func (r *Pages) onGitea() bool { return r.project.Gitea != nil && r.session.Shared() }

// AddToRun gives the entry with the results its title and its pages. They are thus pushed before any issue links them.
func (r *Pages) AddToRun(entry *state.Entry, tests *testlog.Log) {
	r.tests = tests
	page := r.page()
	entry.Message, r.located = page.Title(r.project.Text), nil
	if r.onGitea() {
		entry.Pages = func(located records.Locations) map[string][]byte {
			r.located = located
			return r.mask(r.details(page, located).Render(r.project.Text))
		}
	}
}

// Status is the status page for the wiki.
func (r *Pages) Status(overflow []*history.Fault) (string, error) {
	page, err := r.statusPage(overflow)
	if err != nil {
		return "", err
	}
	return r.project.Masker.String(page.Render(r.project.Text)), nil
}

// AddToOutcome gives the run's last entry the status page and the records' README, and brings the pages of
// the failures up to date. It returns the files that the work tree shows in place of the recorded ones.
func (r *Pages) AddToOutcome(entry *state.Entry, overflow []*history.Fault) (local map[string][]byte, err error) {
	page, err := r.statusPage(overflow)
	if err != nil {
		return nil, err
	}
	local, onDisk, outdated := r.onDisk(page)
	if r.onGitea() {
		if file := StatusFile(r.project); file != "" {
			entry.Files[file] = []byte(r.project.Masker.String(page.Render(r.project.Text)))
		}
		if archive, err := state.Archive(r.session); err == nil && r.located != nil {
			archive.MarkRefused(r.located)
			r.recorded = r.details(page, r.located)
			entry.Pages = r.Revised()
		}
	} else {
		maps.Copy(entry.Files, local)
		page, local = onDisk, map[string][]byte{}
	}
	r.updateOtherFiles(entry.Files, local)
	for _, name := range outdated {
		if entry.Files[name] = nil; r.onGitea() {
			local[name] = nil
		}
	}
	if r.session.Shared() && len(r.results) > 0 {
		entry.Files[records.ReadmeFile] = []byte(r.project.Masker.String(page.RecordsReadme(r.project.Text)))
	}
	return local, nil
}

// Revised makes those of the outcome's pages that tell of a fault. It is nil for a run that has no pages.
func (r *Pages) Revised() records.Pages {
	if r.located == nil {
		return nil
	}
	return func(records.Locations) map[string][]byte { return r.mask(r.recorded.Revised(r.project.Text)) }
}

// TakeRetrospectives gives the outcome's pages the retrospectives that the memory has now, and reports whether any differ.
// All else stays as it was, since the memory may have later runs.
func (r *Pages) TakeRetrospectives() (changed bool) {
	if r.located == nil {
		return false
	}
	for _, fault := range r.recorded.Memory.Faults {
		now := r.session.Memory().Fault(fault.Key)
		if now != nil && now.Since.Run == fault.Since.Run && !sameJSON(now.Retrospective, fault.Retrospective) {
			fault.Retrospective, changed = now.Retrospective, true
		}
	}
	return changed
}

// sameJSON compares as the records do, where an empty list is no list.
func sameJSON(a, b *history.Retrospective) bool {
	first, _ := json.Marshal(a)
	second, _ := json.Marshal(b)
	return bytes.Equal(first, second)
}

// OnDisk is the status page and the run's pages for the work tree, for a run that cannot record its outcome.
func (r *Pages) OnDisk(overflow []*history.Fault) (map[string][]byte, error) {
	page, err := r.statusPage(overflow)
	if err != nil {
		return map[string][]byte{}, err
	}
	files, _, _ := r.onDisk(page)
	return files, nil
}

// onDisk returns the files, the page with their links, and the files of earlier runs that it no longer links.
func (r *Pages) onDisk(page wiki.Page) (files map[string][]byte, linked wiki.Page, outdated []string) {
	disk, text := wiki.NewDisk(os.DirFS(r.project.Root)), r.project.Text
	onGitea := page.Site
	files, page.Site, page.BranchPage = map[string][]byte{}, wiki.Site{Archive: disk}, r.diskAddress
	var pages, logs map[string][]byte
	var writer sync.WaitGroup // the run's pages take about as long as the status page
	if len(r.results) > 0 {
		details := r.details(page, nil)
		details.Gitea = onGitea
		details.Files, logs = disk.Locate(r.session.ID, r.results)
		writer.Go(func() { pages = r.mask(details.Render(text)) })
		page.Site = details.Linked()
	}
	if file := StatusFile(r.project); file != "" {
		files[file] = []byte(r.project.Masker.String(page.Render(text)))
	}
	writer.Wait()
	addFolder(files, disk.Dir(r.session.ID), pages, logs)
	return files, page, disk.Outdated(page.Memory, page.Tests)
}

func addFolder(files map[string][]byte, dir string, contents ...map[string][]byte) {
	for _, content := range contents {
		for name, data := range content {
			files[dir+"/"+name] = data
		}
	}
}

// StatusFile is the workspace's status page. It is empty for a tag, which has a release report instead.
func StatusFile(p *project.Project) string {
	if p.Target.Ref.IsTag() {
		return ""
	}
	return state.PageFileOf(p.Workspace.Config, p.Target.Ref)
}

func (r *Pages) details(page wiki.Page, located records.Locations) wiki.Details {
	return wiki.Details{Page: page, Run: page.Memory.LastRun(), Results: r.results, Files: located}
}

// page has what all pages need, with the links for Gitea.
func (r *Pages) page() wiki.Page {
	p, s := r.project, r.session
	page := wiki.NewPage(p.Workspace, s.Memory().On(p.Target.Ref))
	page.Tests, page.Threads, page.Site = r.tests, s.Snapshot().Threads, Site(p, s)
	return page
}

func (r *Pages) statusPage(overflow []*history.Fault) (page wiki.Page, err error) {
	if r.tests == nil {
		if r.tests, err = state.Tests(r.session); err != nil {
			return page, err
		}
	}
	p, page := r.project, r.page()
	if p.Gitea != nil {
		page.BranchPage = r.wikiAddress
	}
	wiki.DescribeMethods(page.Rows, Readmes(r.files, p.Masker, r.results))
	page.Overflow = overflow
	page.Anomalies, err = r.session.Draft.Anomalies()
	return page, err
}

func (r *Pages) mask(files map[string][]byte) map[string][]byte {
	for name, data := range files {
		files[name] = r.project.Masker.Bytes(data)
	}
	return files
}

// Readmes returns a way to read each case's README, masked. A result's evidence saves opening the file.
func Readmes(files fs.FS, masker *redact.Masker, results []qa.Result) func(qa.CaseID) []byte {
	known := make(map[qa.CaseID][]byte, len(results))
	for i := range results {
		if readme := results[i].Readme(); readme != nil || results[i].Verdict == qa.Pass {
			known[results[i].Case] = readme
		}
	}
	return func(id qa.CaseID) []byte {
		if readme, ran := known[id]; ran || files == nil {
			return readme
		}
		const largest = 1 << 20
		return masker.Bytes(filetree.ReadSmall(files, workspace.CaseReadme(id), largest))
	}
}

// OfSubmission makes the detail page of a submitted result, for Gitea if that will have it, and for the work tree.
// The records carry the second, since the machine that takes a result is seldom the one that writes the status page.
func OfSubmission(p *project.Project, s *state.Session, ref qa.Ref, result qa.Result, tests *testlog.Log) (records.Pages, map[string][]byte) {
	r, by, files := &Pages{project: p, session: s}, result.Submitted, map[string][]byte{}
	details := wiki.Details{
		Page: wiki.Page{Workspace: p.Workspace, Site: Site(p, s)}, Run: history.Run{ID: by.Run, Time: by.At, Commit: by.Commit}, Results: []qa.Result{result},
	}
	memory := s.Memory().On(ref)
	if past := memory.Cases[result.Instance()]; past != nil && memory.RunOf(past).ID == by.Run { // a result for an old commit has no history, and no row
		details.Memory, details.Tests = memory, tests
		local, disk := details, wiki.NewDisk(os.DirFS(p.Root))
		located, logs := disk.Locate(by.Run, details.Results)
		local.Site, local.Gitea, local.Files = wiki.Site{Archive: disk}, details.Site, located
		addFolder(files, disk.Dir(by.Run), r.mask(local.Render(p.Text)), logs)
	}
	if !r.onGitea() {
		return nil, files
	}
	return func(located records.Locations) map[string][]byte {
		details.Files = located
		return r.mask(details.Render(p.Text))
	}, files
}
