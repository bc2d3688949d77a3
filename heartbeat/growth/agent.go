package growth

import (
	"context"
	"errors"
	"slices"

	"qabot/heartbeat/roles"
	"qabot/internal/history"
	"qabot/internal/retro"
	"qabot/templates"
)

// maxAnalyzed is how many of a run's faults an agent looks at, since each costs minutes and money.
const maxAnalyzed = 3

// askAgent has the agent, if there is one, look at the faults that this run has concluded. Its trouble is only a note.
func (g *grower) askAgent(ctx context.Context, faults []*history.Fault) {
	if _, set := g.project.Agents.For(roles.Retrospector); !set {
		return
	}
	faults = slices.DeleteFunc(slices.Clone(faults), func(f *history.Fault) bool { return !g.worthAnalysis(f) })
	g.project.SortByPriority(faults)
	for _, fault := range faults[:min(len(faults), maxAnalyzed)] {
		if err := g.analyzeFault(ctx, fault); err != nil {
			g.project.Notices.Note("agent_added_nothing", templates.Values{"Case": fault.Lead().Case, "Err": err})
		}
	}
}

func (g *grower) worthAnalysis(f *history.Fault) bool {
	binding, bound := g.project.Workspace.Registry.Bind(f.Lead().Case)
	provable := f.Active() && !f.Flaky() && !f.Lead().Unbuilt && bound && binding.Runner.Retries > 0
	declined := slices.ContainsFunc(g.growth.In(history.Declined), func(p *history.Proposal) bool { return p.Fault == f.Key })
	// A fault that a grown case shows has been learned from already.
	return f.Retrospective.Done && provable && !declined && g.growth.Origin(g.project.RowOf(f)) == 0
}

// analyzeFault adds the agent's words to the hats, and proposes those of its cases that can be proven.
func (g *grower) analyzeFault(ctx context.Context, fault *history.Fault) error {
	text, masker := g.project.Text, g.project.Masker
	work, err := roles.AnalyzeFault(ctx, g.project, g.session, fault)
	if err != nil {
		return err
	}
	insight, retrospective := work.Artifact, *fault.Retrospective
	h := &insight.Hats
	for _, words := range []*string{&h.White, &h.Red, &h.Black, &h.Yellow, &h.Green} {
		*words = masker.String(*words)
	}
	for _, p := range g.growth.In(history.Proposed) {
		if p.Fault == fault.Key && p.Code.SHA256 == "" {
			p.Hats = insight.Deepen(text, p.Hats)
		}
	}
	retrospective.Hats = insight.Deepen(text, retrospective.Hats)
	var harvest retro.Harvest
	for _, candidate := range insight.Cases {
		candidate.Title = masker.String(candidate.Title)
		code := []byte(work.Changes[candidate.File].Text())
		p := candidate.Propose(text, fault, retrospective.Hats, code)
		if g.growth.Find(p.Key) != nil || !g.hasRoom() {
			continue
		}
		g.branch.code[p.Key] = code
		err := g.admit(ctx, p, fault)
		if objection, _ := errors.AsType[*retro.Objection](err); err != nil {
			harvest.Dropped = append(harvest.Dropped, retro.Dropped{Title: p.Title, Objection: objection, Reason: masker.String(text.Error(err))})
			continue
		}
		harvest.Proven, retrospective.Decision = append(harvest.Proven, p.Case), history.AddCase
	}
	if len(insight.Cases) > 0 {
		retrospective.Blue += " " + text.Say("hat.harvest", harvest)
	}
	g.setRetrospective(fault, retrospective)
	return nil
}
