package release

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"qabot/heartbeat/pages"
	"qabot/heartbeat/project"
	"qabot/heartbeat/state"
	"qabot/internal/history"
	"qabot/internal/markdown"
	"qabot/internal/qa"
	"qabot/internal/testlog"
	"qabot/internal/workspace"
	"qabot/templates"
	"qabot/wiki"
)

// Publish brings the wiki page of each tested release in line with the records, and keeps its evidence for good.
// It looks only at those for which a result or an acceptance has changed. Trouble with one page keeps back no other.
func Publish(ctx context.Context, p *project.Project, s *state.Session) error {
	tags := slices.DeleteFunc(s.Memory().Refs(), func(ref qa.Ref) bool {
		return !ref.IsTag() || !p.Workspace.Config.Watches(ref) || len(s.Memory().On(ref).Runs) == 0
	})
	if len(tags) == 0 {
		return nil
	}
	log, err := s.Draft.TestLog()
	if err != nil {
		return err
	}
	for _, tag := range tags {
		inputs := inputsOf(s.Memory().On(tag), log)
		if !s.Publishing() || inputs == s.Memory().Reports[tag] {
			continue
		}
		release, changed, err := publish(ctx, p, s, tag)
		if _, input := errors.AsType[*qa.InputError](err); err != nil {
			if p.Notices.Note("release_unpublished", templates.Values{"Tag": tag.Name(), "Err": p.Text.Error(err)}); !input {
				inputs = "" // the next heartbeat tries again
				p.Notices.MarkUnwritten()
			}
		}
		s.Edit(func(m *history.Memory) { m.SetReported(tag, inputs) })
		if changed {
			if err := state.CommitRelease(ctx, s, release); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// inputsOf is a hash of what can change a tag's report once it has been tested.
func inputsOf(memory *history.Memory, log *testlog.Log) string {
	hash, commit := sha256.New(), memory.LastRun().Commit
	encoder := json.NewEncoder(hash)
	_ = encoder.Encode(memory.Quarantine) // a hash takes every write
	for _, run := range log.Runs() {
		if run.Commit == commit {
			_ = encoder.Encode(run.ID)
		}
	}
	for _, fault := range memory.AllFaults() {
		for _, symptom := range fault.Dropped() {
			_ = encoder.Encode(symptom.Dropped.Accepted)
		}
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

// publish writes one tag's page. changed is set if the ledger does not yet have its decision, or does not keep all its runs.
func publish(ctx context.Context, p *project.Project, s *state.Session, tag qa.Ref) (release state.Release, changed bool, err error) {
	b, err := newBuilder(ctx, p, state.SharedChain(s), s.Memory())
	if err != nil {
		return release, false, err
	}
	report, err := b.build(ctx, tag.Name(), "")
	if err != nil {
		return release, false, err
	}
	release, changed = b.entry(report, ""), true
	for _, entry := range b.entries {
		if note := state.DetailsOf(entry); entry.Kind == state.KindRelease && note.Ref == tag {
			changed = note.Commit != release.Commit || note.Granted != release.Granted || len(release.Keeps) > 0
		}
	}
	return release, changed, writePage(ctx, p, pages.Site(p, s), report)
}

func writePage(ctx context.Context, p *project.Project, site wiki.Site, report Report) error {
	tracker, marker := p.Gitea.Tracker, qa.Marker{Kind: "release", Key: "page"}
	if !tracker.HasWiki {
		return nil // the heartbeat has said so
	}
	title := workspace.ReleaseTitle(report.Tag)
	old, _, err := tracker.API.WikiPage(ctx, title)
	switch {
	case err != nil:
		return err
	case strings.TrimSpace(old) != "" && qa.FindMarker(old) != marker:
		return templates.Finding("release_page_taken", templates.Values{"Title": title})
	}
	page := renderPage(p.Text, report, func(run qa.RunID, instance qa.Instance) string {
		if address := site.Detail(run, instance); address != "" {
			return "[" + p.Text.Say("release.details", nil) + "](" + address + ")"
		}
		return markdown.Code(string(run)) // a run from before there were pages
	})
	return tracker.API.PutWikiPage(ctx, title, marker.Sign(p.Masker.String(page)), p.Text.Say("commit.release_report", nil))
}
