package heartbeat

import (
	"path/filepath"
	"testing"

	"qabot/heartbeat/project/projecttest"
	"qabot/internal/forge"
	"qabot/internal/giteatest"
	"qabot/internal/qa"
	"qabot/internal/tooltest"
	"qabot/internal/workspace"
)

func TestAFlakeThatFailsEveryTimeIsRerunUntilItIsNew(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	repo := projecttest.New(t, projecttest.Files{
		"product/TC-1.sh": "[ $QA_ATTEMPT != 1 ] && [ ! -f broken ] || { " + failing("login refused") + "}",
	})
	beat := func() Summary {
		t.Helper()
		summary, err := Run(t.Context(), repo.Settings(), Request{})
		if err != nil {
			t.Fatal(err)
		}
		return summary
	}
	beat()
	repo.Commit(projecttest.Files{"broken": "", workspace.ConfigFile: "budget: 1ns\n"})
	if s := beat(); s.Cases[0].Attempts != 2 || !s.Failed(false) || s.Failed(true) || len(s.Notes) == 0 {
		t.Errorf("with no time the case is %+v and the notes %q; want it failing, not new, and noted", s.Cases[0], s.Notes)
	}
	repo.Commit(projecttest.Files{workspace.ConfigFile: ""})
	if s := beat(); s.Cases[0].Attempts != 5 || !s.Failed(true) {
		t.Errorf("the case is %+v, want it new after 5 more failures", s.Cases[0])
	}
}

func TestADeletedFailureIsNotGreenUntilItsIssueIsClosed(t *testing.T) {
	t.Parallel()
	p := newProject(t, 1, giteatest.Files{
		workspace.RegistryFile: "runners:\n  tap: {run: cat results.tap, report: {format: tap}}\ndefault: tap\n",
		"results.tap":          "1..2\nok 1 - total\nnot ok 2 - pay\n",
	})
	p.beat("open_failure 1")
	deleted := p.clone.Publish("Tidy the tests", giteatest.Files{"results.tap": "1..1\nok 1 - total\n"})
	p.clone.Publish("Take notes", giteatest.Files{"notes": ""})
	p.beat("dropped 1")
	wantText(t, "the comment", p.lastComment(1), "Not seen fixed", "`pay`", deleted.Short(), "Tidy the tests")
	p.wantStatus(p.clone.Head(), forge.Errored)

	p.Do("PATCH", "/issues/1", giteatest.Fields{"state": "closed"}, nil)
	p.beat()
	p.wantStatus(p.clone.Head(), forge.Success)
}

func TestASecondWorkspaceIsRefusedUntilTheFirstIsGone(t *testing.T) {
	t.Parallel()
	p := newProject(t, 1, giteatest.Files{
		"product/TC-1.sh":                failing("brakes do not engage"),
		"app/" + workspace.InventoryFile: "| ID |\n|---|\n| APP-1 |\n",
		"app/" + workspace.RegistryFile:  "runners:\n  all: {run: echo fine}\ndefault: all\n",
	})
	second := func() Summary {
		t.Helper()
		settings := p.options()
		settings.Root = filepath.Join(settings.Root, "app")
		summary, err := Run(t.Context(), settings, Request{})
		if err != nil {
			t.Fatal(err)
		}
		return summary
	}
	for _, config := range []string{"records: {ref: refs/qabot/app}\n", ""} {
		p.clone.Publish("Set up the app", giteatest.Files{"app/" + workspace.ConfigFile: config})
		p.run(Request{})
		summary := second()
		if summary.State != qa.RunBlocked || len(p.openIssues()) != 1 {
			t.Fatalf("with %q the second workspace is %s, and %v are open", config, summary.State, p.openIssues())
		}
		wantText(t, "the finding", summary.Findings[len(summary.Findings)-1].Problem, "already has a workspace, at its top")
		p.wantStatus(p.clone.Head(), forge.Failure)
	}
	p.clone.Git("rm", "-q", workspace.InventoryFile)
	p.clone.Publish("Give up the first workspace", nil)
	p.expect(second(), "retired 1")
}
