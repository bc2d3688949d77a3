package project

import (
	"context"
	"slices"

	"qabot/internal/workspace"
	"qabot/templates"
)

// CheckReaders adds a finding for each repository in which qabot would show more people what they could not read before.
func (p *Project) CheckReaders(ctx context.Context) {
	g, config := p.Gitea, p.Workspace.Config
	records := g.Code
	if name := config.Records.Repo; name != "" {
		var err error
		if records, err = readRepo(ctx, p.Client.Repo(name)); err != nil {
			p.Notices.Add(err)
			return
		}
	}
	for _, finding := range disclosures(g.Code, g.Tracker, records, config.Disclose) {
		p.Notices.Add(finding)
	}
}

func disclosures(code, tracker, records Repo, accepted []workspace.Material) (findings []error) {
	for _, flow := range []struct {
		material workspace.Material
		from, to Repo
	}{
		{workspace.Code, code, tracker}, {workspace.Code, code, records},
		{workspace.Issues, tracker, records}, {workspace.Issues, tracker, code}, // the last by proposals
	} {
		if flow.to.Readers > flow.from.Readers && !slices.Contains(accepted, flow.material) {
			findings = append(findings, templates.Finding("wider_readers", templates.Values{
				"Material": flow.material, "From": flow.from.Name(), "To": flow.to.Name(), "Fewer": flow.from.Readers, "More": flow.to.Readers,
			}))
		}
	}
	return findings
}
