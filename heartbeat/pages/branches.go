package pages

import (
	"context"
	"io/fs"
	"os"
	"slices"

	"qabot/heartbeat/project"
	"qabot/heartbeat/state"
	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/templates"
	"qabot/wiki"
)

// Every status page has a line for each branch. So a run updates the other branches' pages too, or they would show its old result.

func (r *Pages) otherBranches() []qa.Ref {
	return slices.DeleteFunc(r.session.Memory().Refs(), func(ref qa.Ref) bool {
		return ref.IsTag() || r.project.Target.Ref.IsTag() || ref == r.project.Target.Ref
	})
}

func (r *Pages) wikiAddress(ref qa.Ref) string { return wikiAddress(r.project, ref) }

func (r *Pages) diskAddress(ref qa.Ref) string {
	return wiki.FileAddress(state.PageFileOf(r.project.Workspace.Config, ref))
}

// PublishOtherBranches updates their pages on the wiki. Trouble with one is only a note, and the next run tries again.
func (r *Pages) PublishOtherBranches(ctx context.Context, overflow []*history.Fault) {
	p := r.project
	if !r.session.Publishing() || !p.Gitea.Tracker.HasWiki {
		return
	}
	for _, ref := range r.otherBranches() {
		if err := r.publishBranch(ctx, ref, overflow); err != nil {
			p.Notices.Note("wiki_unwritable", templates.Values{"File": state.PageFileOf(p.Workspace.Config, ref), "Err": err})
			p.Notices.MarkUnwritten()
		}
	}
}

func (r *Pages) publishBranch(ctx context.Context, ref qa.Ref, overflow []*history.Fault) error {
	p := r.project
	remote, err := wiki.Fetch(ctx, p.Gitea.Tracker.API, p.Workspace.Config.PageTitle(ref))
	if err != nil || remote.Foreign() {
		return err
	}
	page, outdated := wiki.Page{Memory: r.session.Memory().On(ref), BranchPage: r.wikiAddress}.UpdateBranches(p.Text, remote.Text())
	if outdated {
		whole, err := r.statusOf(ctx, ref, overflow)
		if p.Notices.NoteError(err); err == nil { // otherwise at least its line among the branches is right
			page = whole
		}
	}
	return remote.Publish(ctx, page, p.Text.Say("commit.branches", nil))
}

// statusOf renders another branch's whole page, which takes that branch's inventory.
func (r *Pages) statusOf(ctx context.Context, ref qa.Ref, overflow []*history.Fault) (string, error) {
	names, err := project.ReadRevisions(ctx, r.project)
	if err != nil {
		return "", err
	}
	space, err := project.WorkspaceAt(ctx, r.project, names.Refs[ref])
	if err != nil {
		return "", err
	}
	other := *r.project
	other.Workspace, other.Target = space, project.Target{Ref: ref, Name: ref.Name()}
	space.Config = r.project.Workspace.Config // the default branch's settings hold on all
	files, _ := other.FilesAt(ctx, names.Refs[ref])
	return (&Pages{project: &other, session: r.session, files: files, tests: r.tests}).Status(overflow)
}

// updateOtherFiles adds the other branches' pages to the files that an entry records, and to those that only the work tree shows.
func (r *Pages) updateOtherFiles(recorded, local map[string][]byte) {
	p := r.project
	for _, ref := range r.otherBranches() {
		name := state.PageFileOf(p.Workspace.Config, ref)
		update := func(files map[string][]byte, old []byte, address func(qa.Ref) string) {
			if page, _ := (wiki.Page{Memory: r.session.Memory().On(ref), BranchPage: address}).UpdateBranches(p.Text, string(old)); page != string(old) {
				files[name] = []byte(page)
			}
		}
		var shown []byte
		if info, err := fs.Lstat(os.DirFS(p.Root), name); err == nil && info.Mode().IsRegular() {
			shown, _ = fs.ReadFile(os.DirFS(p.Root), name)
		}
		if !r.onGitea() {
			update(recorded, shown, r.diskAddress)
			continue
		}
		old, _ := state.SharedChain(r.session).Read(name) // a branch may have no page yet
		if update(recorded, old, r.wikiAddress); recorded[name] != nil && shown != nil {
			local[name] = shown // or the recorded page would replace it
		}
		update(local, shown, r.diskAddress)
	}
}
