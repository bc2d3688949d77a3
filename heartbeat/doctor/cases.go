package doctor

import (
	"maps"
	"slices"
	"strings"

	"qabot/heartbeat/project"
	"qabot/internal/qa"
	"qabot/runners"
	"qabot/templates"
)

func checkCases(p *project.Project) (blocked []qa.CaseID) {
	for _, name := range slices.Sorted(maps.Keys(p.Workspace.Registry.Runners)) {
		runner := p.Workspace.Registry.Runners[name]
		if missing := runners.Missing(p.Root, runner); len(missing) > 0 && (runner.Worker == "" || p.DialWorkers == nil) {
			p.Notices.Add(templates.Warning("missing_programs", templates.Values{"Runner": name, "Programs": strings.Join(missing, ", ")}))
		}
	}
	return nil
}
