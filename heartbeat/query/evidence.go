package query

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"qabot/internal/qa"
	"qabot/internal/records"
	"qabot/templates"
)

// Evidence finds a case's files in a run; with no run, in its latest. What is not here is looked for on Gitea.
func (r Reader) Evidence(ctx context.Context, run qa.RunID, id qa.CaseID) (records.Found, error) {
	store, config, err := r.openLocal()
	if err != nil {
		return records.Found{}, err
	}
	defer store.Close()
	found, err := store.Evidence(run, id)
	if errors.Is(err, records.ErrNoEvidence) {
		if err := r.update(ctx, config); err != nil {
			return found, err
		}
		found, err = store.Evidence(run, id)
	}
	switch {
	case errors.Is(err, records.ErrPruned):
		err = &qa.InputError{Cause: fmt.Sprintf("the evidence of %s in run %q was pruned; .qa/ledger.jsonl says why", found.Case, found.Entry.RunID)}
	case errors.Is(err, records.ErrNoEvidence) && run != "":
		err = &qa.InputError{Cause: fmt.Sprintf(`no run %q has evidence of %q; "qabot history %s" lists its runs`, run, id, id)}
	case errors.Is(err, records.ErrNoEvidence):
		err = &qa.InputError{Cause: fmt.Sprintf(`no heartbeat has recorded evidence of %q; "qabot list" shows the cases`, id)}
	}
	return found, err
}

// Verify checks the records and their view against the ledger. Only a clone that has no records fetches them first.
func (r Reader) Verify(ctx context.Context, expectHead string) (records.Report, error) {
	store, config, err := r.openLocal()
	if err != nil {
		return records.Report{}, err
	}
	defer store.Close()
	report, err := store.Verify(ctx, expectHead)
	unreadable := slices.ContainsFunc(report.Problems, func(p records.Problem) bool { return p.Fault == records.Unreadable })
	if err == nil && len(report.Chains) == 0 && !unreadable {
		if err = r.update(ctx, config); errors.Is(err, records.ErrRewritten) {
			report.Problems = append(report.Problems, records.Problem{Where: "remote", Path: "ledger", Fault: records.Untrusted, Detail: err.Error()})
			return report, nil
		} else if err == nil {
			report, err = store.Verify(ctx, expectHead)
		}
	}
	if err == nil && len(report.Chains) == 0 && len(report.Problems) == 0 {
		err = templates.Finding("no_records", nil)
	}
	return report, err
}
