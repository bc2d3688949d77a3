package workflow

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"qabot/internal/qa"
	"qabot/internal/records"
	"qabot/internal/workspace"
)

const (
	// kindWorkflow is the ledger's name for our entries.
	kindWorkflow records.Kind = "workflow"
	// resultsDir holds each run's result in the records, where no pruning takes it.
	resultsDir = workspace.StateDir + "/workflow_results"
)

// Records is the ledger as a workflow uses it. The rules on who may publish, and when, are behind it.
type Records interface {
	// Read lends the store, freshly fetched.
	Read(ctx context.Context, read func(*records.Store) error) error
	// Record appends an entry and writes the view. Only the entry of a clean run may be shared.
	Record(ctx context.Context, change records.Change, clean bool) (warnings []string, err error)
}

// History returns the latest result of each run of a workflow that the records
// hold, oldest first. It does not fetch. Result.Details reads their own fields.
func History(store *records.Store, workflow string) ([]Result, error) {
	var results []Result
	for _, chain := range []*records.Chain{store.Shared(), store.Private()} {
		names, err := chain.List(path.Join(resultsDir, workflow))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			var result Result
			data, err := chain.Read(name)
			if err == nil {
				err = json.Unmarshal(data, &result)
			}
			if err != nil {
				return nil, fmt.Errorf("read %s in the records: %w", name, err)
			}
			results = append(results, result)
		}
	}
	slices.SortStableFunc(results, func(a, b Result) int { return a.Time.Compare(b.Time) })
	var latest []Result
	for i, result := range results {
		if !slices.ContainsFunc(results[i+1:], func(later Result) bool { return later.RunID == result.RunID }) {
			latest = append(latest, result)
		}
	}
	return latest, nil
}

// Earlier is the History of this run's workflow, freshly fetched and without
// this run. It is no step: wrap it in Once to decide by it only once.
func (r *Run) Earlier(ctx context.Context) ([]Result, error) {
	if r.options.Records == nil {
		return nil, nil
	}
	var results []Result
	err := r.options.Records.Read(ctx, func(store *records.Store) (err error) {
		results, err = History(store, r.journal.Workflow)
		return err
	})
	return slices.DeleteFunc(results, func(result Result) bool { return result.RunID == r.journal.ID }), err
}

// record enters a result in the ledger. Only a run that began at a clean tip shares it.
func (d delivery) record(ctx context.Context, result Result, patch []byte) (warnings []string, err error) {
	if d.run.options.Records == nil {
		return nil, nil
	}
	change, err := d.change(result, patch)
	if err != nil {
		return nil, err
	}
	clean := !d.run.journal.Dirty
	if d.run.options.Gitea != nil {
		clean = d.run.journal.Branch != ""
	}
	return d.run.options.Records.Record(ctx, change, clean)
}

func (d delivery) change(result Result, patch []byte) (records.Change, error) {
	evidence, err := d.evidence()
	if err != nil && result.Terminal == Completed { // a broken seal is on record as the reason
		return records.Change{}, err
	}
	evidence = append(evidence, qa.Evidence{Name: reportFile + ".txt", Data: []byte(result.Markdown)})
	if len(patch) > 0 {
		result.Patch = patchFile // the path on this machine is nobody else's business
		evidence = append(evidence, qa.Evidence{Name: patchFile, Data: d.run.masker.Bytes(patch)})
	}
	if result.RejectedPatch != "" {
		result.RejectedPatch = rejectedFile
		evidence = append(evidence, qa.Evidence{Name: rejectedFile, Data: d.run.masker.Bytes(d.patch(result.Rejected))})
	}
	document, err := encodeJSON(result)
	note := fmt.Sprintf(`{"workflow":%q,"terminal":%q}`, result.Workflow, result.Terminal)
	verdict := map[Terminal]qa.Verdict{Completed: qa.Pass, Failed: qa.Fail, Blocked: qa.Blocked}[result.Terminal]
	return records.Change{
		Kind: kindWorkflow, RunID: result.RunID, Time: result.Time, Note: json.RawMessage(note),
		Message:  d.run.Text().Say("commit.workflow", result),
		Files:    map[string][]byte{path.Join(resultsDir, result.Workflow, string(result.RunID)+".json"): document},
		Evidence: []records.CaseEvidence{{Case: qa.Instance("workflow-" + result.Workflow), Verdict: verdict, Files: evidence}},
	}, err
}

// evidence is each role's artifact and each test run's output, unless hidden.
func (d delivery) evidence() ([]qa.Evidence, error) {
	var evidence []qa.Evidence
	for i, s := range d.run.journal.Steps {
		if s.Hidden || s.Value == nil || s.Status == "" || s.Kind == factPhase {
			continue
		}
		file, err := d.run.journal.open(*s.Value)
		if err != nil {
			return evidence, err
		}
		piece := qa.Evidence{Name: fmt.Sprintf("%03d-%s.json", i+1, s.Name), Data: d.run.masker.Bytes(file.data)}
		if s.Kind == testPhase {
			var tested Tested
			_ = json.Unmarshal(file.data, &tested) // it is as we wrote it
			piece.Name = fmt.Sprintf("%03d-run.log", i+1)
			piece.Data = []byte(strings.Join([]string{s.title(d.run.Text()), tested.Command, string(tested.Verdict) + ": " + tested.Summary, "", tested.Output}, "\n"))
		}
		evidence = append(evidence, piece)
	}
	return evidence, nil
}
