package query_test

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"qabot/heartbeat"
	"qabot/heartbeat/project/projecttest"
	"qabot/heartbeat/query"
	"qabot/internal/process"
	"qabot/internal/qa"
)

func TestMain(m *testing.M) {
	process.Init()
	os.Exit(m.Run())
}

func TestOneReaderAnswersForSharedAndPrivateRuns(t *testing.T) {
	t.Parallel()
	repo, ctx := projecttest.New(t, nil), t.Context()
	reader := query.Reader{Settings: repo.Settings()}
	if _, err := reader.Verify(ctx, ""); err == nil {
		t.Error("no records verify")
	}
	beat := func() heartbeat.Summary {
		t.Helper()
		summary, err := heartbeat.Run(ctx, repo.Settings(), heartbeat.Request{})
		if err != nil {
			t.Fatal(err)
		}
		return summary
	}
	first := beat()
	repo.Write(projecttest.Files{"product/TC-2.sh": "echo 'the fan is slow'; exit 1\n"})
	second := beat()

	status, err := reader.Status(ctx)
	if err != nil || status.RunID != second.RunID || !status.Dirty || status.Cases[0].ID != "TC-2" || status.ExecutedCount != 2 {
		t.Errorf("the status is %+v: %v", status, err)
	}
	past, err := reader.History(ctx, "tc-2")
	got := ""
	for _, run := range past.Runs {
		got += fmt.Sprintf("%s %s local=%t (%s); ", run.State, run.Verdict, run.Local, run.Verdicts)
	}
	if want := "done fail local=true (1 fail, 1 pass); done pass local=false (2 pass); "; err != nil || got != want {
		t.Errorf("the history is %q, want %q: %v", got, want, err)
	}
	for run, want := range map[qa.RunID]qa.Verdict{"": qa.Fail, first.RunID: qa.Pass} {
		if found, err := reader.Evidence(ctx, run, "TC-2"); err != nil || found.Verdict != want || len(found.Files) == 0 {
			t.Errorf("the evidence of run %q is %+v: %v", run, found, err)
		}
	}
	if report, err := reader.Verify(ctx, first.LedgerHead); err != nil || len(report.Problems) > 0 || len(report.Chains) != 2 {
		t.Errorf("verify says %+v: %v", report, err)
	}

	_, noHistory := reader.History(ctx, "TC-9")
	_, noEvidence := reader.Evidence(ctx, "no-such-run", "TC-2")
	for _, err := range []error{noHistory, noEvidence} {
		if _, input := errors.AsType[*qa.InputError](err); !input {
			t.Errorf("a wrong name gives %v", err)
		}
	}
}
