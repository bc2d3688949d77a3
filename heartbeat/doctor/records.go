package doctor

import (
	"qabot/heartbeat/project"
	"qabot/heartbeat/state"
	"qabot/internal/records"
	"qabot/templates"
)

// checkRecords says what the shared records weigh, if there are any.
func checkRecords(p *project.Project, s *state.Session) records.Size {
	size, mirrors, err := s.Weigh()
	if p.Notices.Add(err); mirrors {
		p.Notices.Add(templates.Warning("old_mirrors", nil))
	}
	if size.Branch > 0 {
		p.Notices.Note("records_size", templates.Values{
			"Branch": templates.Size(size.Branch), "Bulk": templates.Size(size.Bulk), "Passing": templates.Size(size.PassingBulk),
			"CanExpire": size.PassingBulk > 0 && p.Workspace.Config.Records.KeepPassing == 0,
		})
	}
	return size
}
