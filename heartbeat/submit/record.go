package submit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"qabot/heartbeat/pages"
	"qabot/heartbeat/project"
	"qabot/heartbeat/state"
	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/records"
	"qabot/internal/testlog"
)

// Record adds a result to the ledger and to the memory. The next heartbeat that publishes files or closes its issue.
func Record(ctx context.Context, p *project.Project, s *state.Session, c Checked) error {
	if !c.Late {
		news := history.News{Inventory: c.place.inventory, Threads: s.Snapshot().Threads, HasPassed: s.Draft.HasPassed()}
		s.Edit(func(m *history.Memory) { m.Submit(c.place.ref, c.Result, c.place.Time, news) })
	}
	return state.CommitSubmitted(ctx, s, c.place.ref, c.Result, func(tests *testlog.Log) (records.Pages, map[string][]byte) {
		return pages.OfSubmission(p, s, c.place.ref, c.Result, tests)
	})
}

// Command is a request that came in a comment. One comment may have several.
type Command struct {
	Request
	Comment qa.Comment
	Index   int
}

// run names the command's entry, the same at each reading of its comment.
func (c Command) run() qa.RunID {
	return qa.RunID(fmt.Sprintf("%s-c%d-%d", c.Comment.CreatedAt.UTC().Format("20060102-150405"), c.Comment.ID, c.Index+1))
}

// Outcome is what came of a command: the result that is in the records, or the reason why there is none.
type Outcome struct {
	Checked
	Refused error
}

// RecordCommands records the commands in order. One that a killed heartbeat had already recorded is not recorded again.
func RecordCommands(ctx context.Context, p *project.Project, s *state.Session, commands []Command) ([]Outcome, error) {
	log, err := s.Draft.TestLog()
	if err != nil {
		return nil, err
	}
	outcomes, runs := make([]Outcome, len(commands)), log.Runs()
	for i, c := range commands {
		recorded := slices.IndexFunc(runs, func(run testlog.Run) bool { return run.ID == c.run() })
		if recorded >= 0 {
			c.Revision = string(runs[recorded].Commit)
		}
		if c.Archive != nil {
			err = c.fetchArchive(ctx, p, c.Comment.Issue)
		}
		if err == nil {
			outcomes[i].Checked, err = Check(ctx, p, s.Memory(), c.Request, Origin{Run: c.run(), By: c.Comment.Author.Login, At: c.Comment.CreatedAt})
		}
		if _, refused := errors.AsType[*qa.InputError](err); refused {
			outcomes[i].Refused, err = err, nil
		} else if err == nil && recorded < 0 {
			if err = Record(ctx, p, s, outcomes[i].Checked); err == nil {
				err = s.WriteView(nil) // the local status page links only what is on disk
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return outcomes, nil
}
