package query

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"qabot/heartbeat/state"
	"qabot/internal/records"
	"qabot/internal/workspace"
	"qabot/templates"
)

// Verification is a report, with the reason why Gitea could not be asked for the bulk, if it could not.
type Verification struct {
	records.Report
	Unreached string `json:"unreached,omitempty"`
}

// Verify checks the records and their view against the ledger, and asks Gitea for the bulk if there is any.
func (r Reader) Verify(ctx context.Context, expectHead string) (Verification, error) {
	report, err := r.verifyHere(ctx, expectHead)
	if err != nil || !r.Settings.Online() || report.Bulk.Checked+report.Bulk.Unchecked == 0 {
		return Verification{Report: report}, err
	}
	var verification Verification
	lost, moved, unreached := r.fetchBulk(ctx)
	if unreached != nil {
		verification.Unreached = unreached.Error()
	}
	if moved || report.Bulk.Unchecked+report.Bulk.LeftBehind > 0 {
		report, err = r.verifyHere(ctx, expectHead)
	}
	report.Problems = append(report.Problems, lost...)
	verification.Report = report
	return verification, cmp.Or(err, ctx.Err())
}

// fetchBulk calls nothing lost before it has fetched the newest entries, which may excuse it.
func (r Reader) fetchBulk(ctx context.Context) (lost []records.Problem, moved bool, err error) {
	config, err := workspace.LoadConfig(r.Settings.Root)
	if err != nil {
		return nil, false, err
	}
	store, err := state.OpenStore(r.Settings, config)
	if err != nil {
		return nil, false, err
	}
	defer store.Close()
	if lost, err = store.FetchBulk(ctx); err != nil || len(lost) == 0 {
		return lost, false, err
	}
	if err := r.update(ctx, config); err != nil {
		return lost, false, err
	}
	lost, err = store.FetchBulk(ctx)
	return lost, true, err
}

// verifyHere works offline. Only a clone that has no records fetches them first.
func (r Reader) verifyHere(ctx context.Context, expectHead string) (records.Report, error) {
	store, config, err := r.openLocal()
	if err != nil {
		return records.Report{}, err
	}
	defer store.Close()
	report, err := store.Verify(ctx, expectHead)
	unreadable := slices.ContainsFunc(report.Problems, func(p records.Problem) bool { return p.Fault == records.Unreadable })
	if err == nil && len(report.Chains) == 0 && !unreadable {
		if err = r.update(ctx, config); errors.Is(err, records.ErrRewritten) {
			report.Problems = append(report.Problems, records.Problem{Where: records.OnRemote, Path: "ledger", Fault: records.Untrusted, Detail: err.Error()})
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
