package propagate

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"qabot/internal/qa"
	"qabot/internal/tooltest"
	"qabot/runners/workflow"
	"qabot/runners/workflow/workflowtest"
)

// witness demands each generated test's state and the number of runs that were passed over, or a finding.
func (tr *trial) witness(want string) {
	tr.t.Helper()
	testimony, err := Witness(workflowtest.OpenRecords(tr.t, tr.root), os.DirFS(tr.root), "")
	got := ""
	for _, test := range testimony.Tests {
		got += string(test.State) + " "
	}
	got += fmt.Sprint(len(testimony.Unapplied))
	if finding, ok := errors.AsType[*qa.Finding](err); ok {
		got = finding.Problem
	} else if err != nil {
		tr.t.Fatal(err)
	}
	if got != want {
		tr.t.Errorf("witness says %q, want %q", got, want)
	}
}

func TestWitness(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	const path, loop = "tests/desk1_test.sh", ".allium-loop/loan.json"
	tr := newTrial(t, nil, honest)
	tr.witness("the ledger has no generated test")
	first := tr.run(workflow.Completed, allCovered)
	tr.witness("none of the generated tests is in this tree")
	tr.apply(first)
	tr.witness("intact 0")

	text := read(t, tr.root, path)
	workflowtest.Write(t, tr.root, files{path: strings.ReplaceAll(text, "\n", "\r\n")})
	tr.witness("intact 0")
	tr.shell("rm " + path)
	tr.witness("missing 0")

	edited := workflow.Files{}.WithText(path, strings.Replace(text, passes, "true", 1))[path]
	workflowtest.Write(t, tr.root, files{path: edited.Text(), loop: strings.Replace(read(t, tr.root, loop), first.d.Generated[0].Hash, hashOf(edited), 1)})
	contains(t, read(t, tr.root, loop), hashOf(edited))
	tr.witness("edited 0")

	// Another run does not wash the edit clean, until a person says so.
	paused := tr.run(workflow.Blocked, noneCovered)
	contains(t, paused.Questions[0].Text, path)
	tr.witness("edited 0")
	if result, err := workflow.Resume(t.Context(), tr.options, "", workflow.Reply{Approve: true}, &Workflow{}); err != nil || result.Reason != allCovered {
		t.Fatalf("%v\n%s", err, result.Markdown)
	}
	tr.witness("intact 0")

	// A newer patch is not held against a tree that lacks it, and then takes the older tests along.
	tr.w.Mode = SpecMode
	second := tr.run(workflow.Completed, "19 obligations, 19 covered, 0 uncovered")
	tr.witness("intact 1")
	tr.apply(second)
	tr.witness("intact intact 0")
	tr.shell("echo >>" + path)
	tr.witness("edited intact 0")
}

func TestAFileThatTwoSpecificationsShare(t *testing.T) {
	t.Parallel()
	version := func(text string) workflow.Files { return workflow.Files{}.WithText("conftest.py", text) }
	hash := func(text string) string { return hashOf(version(text)["conftest.py"]) }
	other := func(from, to string) []entry {
		d := Details{Spec: "other.allium", Previous: map[string]string{"conftest.py": hash(from)}}
		d.Generated = []GeneratedTest{{"conftest.py", hash(to)}}
		return []entry{{Details: d}}
	}
	ours := GeneratedTest{"conftest.py", hash("ours")}
	if got := stateOf(ours, other("ours", "ours, theirs"), "loan.allium", version("ours, theirs")); got != Intact {
		t.Errorf("added to by the other's run: %s", got)
	}
	if got := stateOf(ours, other("edited", "edited, theirs"), "loan.allium", version("edited, theirs")); got != Edited {
		t.Errorf("edited before the other's run: %s", got)
	}
}
