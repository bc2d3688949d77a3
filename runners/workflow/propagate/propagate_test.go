package propagate

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"qabot/internal/allium"
	"qabot/internal/qa"
	"qabot/internal/tooltest"
	"qabot/internal/workspace"
	"qabot/runners/workflow"
	"qabot/runners/workflow/propagate/internal/marker"
)

const (
	allCovered  = "3 obligations, 3 covered, 0 uncovered"
	noneCovered = "3 obligations, 0 covered, 3 uncovered"
)

func TestRealPlansAreCounted(t *testing.T) {
	t.Parallel()
	for name, total := range map[string]int{"insurance-claims": 96, "build-pipeline": 63} {
		dir := filepath.Join(tooltest.Corpus(t), "allium", name)
		tr := newTrial(t, files{"spec.allium": read(t, dir, "spec.allium")}, giveUp)
		tr.w.Task = Task{Spec: "spec.allium", Plan: &allium.Document{Text: read(t, dir, "plan.json")}, Model: &allium.Document{Text: read(t, dir, "model.json")}}
		o := tr.run(workflow.Failed, fmt.Sprintf("%d obligations, 0 covered, %[1]d uncovered", total))
		names := map[string]bool{}
		for _, u := range o.d.Uncovered {
			names[u.Obligation] = true
		}
		if calls := len(tr.agent.Calls("writer")); len(names) != total || calls != 2 {
			t.Errorf("%s: %d distinct names after %d calls, want one pass in two parts", name, len(names), calls)
		}
	}
}

func TestSkippedAndMissingTestsCoverNothing(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, nil, func(c call) turn {
		neverRun := strings.TrimSuffix(shellTest("old", passes, keyOf(c, provides)), "run test_old\n") // its namesake does run
		return claimAll(c, files{"tests/a_test.sh": shellTest("a", passes, "surface-actor.Desk") + shellTest("b", skips, keyOf(c, exposure)) + neverRun})
	})
	o := tr.run(workflow.Failed, "3 obligations, 1 covered, 2 uncovered")
	contains(t, o.gap(exposure), "infrastructure-gap: tests/a_test.sh:6: test_b is skipped")
	contains(t, o.gap(provides), "infrastructure-gap", marker.ErrMissing.Error())
	calls := tr.agent.Calls("writer")
	if len(calls) != 2 || len(tasksOf(calls[1])) != 2 {
		t.Fatalf("%d calls, want a second one for the two that are left", len(calls))
	}
	contains(t, tasksOf(calls[1])[0].LastAttempt, "is skipped")
}

func TestEachObligationGetsTwoAttempts(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, nil, func(c call) turn {
		name, next := fmt.Sprint("t", c.N), giveUp(c)
		next.Files = files{"tests/" + name + "_test.sh": shellTest(name, passes, tasksOf(c)[0].Key)}
		return next
	})
	o := tr.run(workflow.Completed, "3 obligations, 2 covered, 1 uncovered")
	if got := o.gap(provides); got != "unmappable-construct: it is deferred to another specification" {
		t.Errorf("got %q", got)
	}
}

func TestAPassWithNothingNewEndsTheLoop(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, nil, func(c call) turn { return claimAll(c, nil) })
	o := tr.run(workflow.Failed, noneCovered)
	contains(t, o.gap(actor), "no test has its marker")
	if calls := len(tr.agent.Calls("writer")); calls != 1 {
		t.Errorf("%d calls", calls)
	}
}

func TestExistingTestsCount(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, files{"tests/mine_test.sh": shellTest("mine", passes, actor, exposure, provides)}, nil)
	o := tr.run(workflow.Completed, allCovered)
	document, _ := json.Marshal(o.Result)
	contains(t, string(document), `"uncovered_obligations":[]`, `"generated_tests":[]`, `"obligations":{"total":3,"covered":3,"uncovered":0}`)
	if len(tr.agent.Calls("")) > 0 {
		t.Error("an agent was paid for nothing")
	}
}

func TestAFileThatGainsOnlyMarkersStaysTheProjects(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, nil, func(c call) turn {
		return claimAll(c, files{"tests/old_test.sh": shellTest("old", passes, actor, exposure, provides)})
	})
	if o := tr.run(workflow.Completed, allCovered); len(o.d.Generated) > 0 || !o.Changes.Has("tests/old_test.sh") {
		t.Errorf("generated %v, changed %v", o.d.Generated, o.Changed)
	}
}

func TestAFailingTestCountsOnlyInASpecFirstProject(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	script := func(c call) turn {
		return claimAll(c, files{"tests/a_test.sh": shellTest("a", passes, actor) + shellTest("b", fails, actor, exposure, provides)})
	}
	tr := newTrial(t, nil, script)
	contains(t, tr.run(workflow.Failed, noneCovered).gap(actor), "unmappable-construct", "test_b fails")
	tr.w.SpecFirst = true
	contains(t, tr.run(workflow.Completed, allCovered).Markdown, "spec-first", "**fails**")

	// Allium's loop says so too, in a file that git ignores.
	tr = newTrial(t, files{".gitignore": ".allium-loop\n", ".allium-loop/loan.json": `{"goal": "lend", "mode": "spec-first", "tick": 4}` + "\n"}, script)
	tr.shell("git init -q && git add -A && git -c user.name=maintainer -c user.email=maintainer@example.com commit -qm start")
	o := tr.run(workflow.Completed, allCovered)
	tr.apply(o)
	contains(t, read(t, tr.root, ".allium-loop/loan.json"), `"goal": "lend"`, `"tick": 4`, `"reconciliation": "`+allCovered, `"tests/a_test.sh": "`+o.d.Generated[0].Hash)
}

func TestTheGateRefuses(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	with := func(name, text string) func(*turn) { return func(next *turn) { next.Files[name] = text } }
	rows := func(change func([]row) []row) func(*turn) {
		return func(next *turn) { next.Artifact = draft{change(next.Artifact.(draft).Rows)} }
	}
	for want, spoil := range map[string]func(*turn){
		"does not own it":            with("desk.sh", "desk() { echo closed; }\n"),
		"runs the tests":             with("tests/run.sh", tapRunner+"true\n"),
		"change or remove none":      with("tests/old_test.sh", shellTest("old", "true", actor)),
		"existing tests must stay":   func(next *turn) { next.Shell = "rm tests/old_test.sh" },
		"test_old passed before":     with("tests/a_test.sh", "desk() { :; }\n"),
		"was covered and no longer":  with("tests/old_test.sh", shellTest("old", passes)),
		"sleeps":                     with("tests/a_test.sh", shellTest("a", "sleep 1")),
		"run to their end":           with("tests/z_test.sh", "exit 0\n"),
		"running the tests changed":  with("tests/z_test.sh", "echo >>desk.sh\n"),
		"has no obligation rule.Nix": with("tests/a_test.sh", shellTest("a", passes, "rule.Nix")),
		"has 0 rows":                 rows(func(r []row) []row { return r[1:] }),
		"with no reason":             rows(func(r []row) []row { r[0].Kind, r[0].Gap = "", infrastructureGap; return r }),
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			tr := newTrial(t, files{"tests/old_test.sh": shellTest("old", passes, actor)}, func(c call) turn {
				if c.N > 1 {
					again := giveUp(c)
					again.StartOver = true
					return again
				}
				next := honest(c)
				spoil(&next)
				return next
			})
			tr.options.Records = nil
			tr.run(workflow.Completed, "3 obligations, 1 covered, 2 uncovered")
			_, refusal, _ := strings.Cut(tr.agent.Calls("writer")[1].Prompt, "# An earlier attempt was refused")
			contains(t, refusal, want)
		})
	}
}

func TestKindsOfTest(t *testing.T) {
	t.Parallel()
	library, chained := mapping{PropertyLibrary: "hypothesis"}, json.RawMessage(`{"trigger_emissions": ["Notify"]}`)
	for _, each := range []struct {
		mapping mapping
		o       allium.Obligation
		want    string
	}{
		{library, allium.Obligation{Category: "invariant"}, property},
		{mapping{}, allium.Obligation{Category: "invariant"}, assertion},
		{mapping{}, allium.Obligation{Category: "transition_edge"}, stateMachine},
		{library, allium.Obligation{Category: "rule_success", Dependencies: chained}, integration},
		{library, allium.Obligation{Category: "config_default"}, assertion},
	} {
		kinds := (&job{mapping: each.mapping}).kindsFor(each.o)
		problems := checkRows([]row{{Obligation: "k", Kind: assertion}}, []task{{Key: "k", Kinds: kinds}})
		if kinds[0] != each.want || (len(problems) == 0) != (each.want == assertion) {
			t.Errorf("%s: %v, %v", each.o.Category, kinds, problems)
		}
	}
}

func TestSleeps(t *testing.T) {
	t.Parallel()
	for _, line := range []string{"time.Sleep(d)", "await asyncio.sleep(1)", "Thread.sleep(5);", "thread::sleep(d);", "  sleep(1)", "x; sleep 0.1", "await new Promise((r) => setTimeout(r, 9))"} {
		if !sleep.MatchString(line) {
			t.Errorf("%q passes", line)
		}
	}
	for _, line := range []string{"clock.sleep(5)", "def sleep(self, n):", `patch("time.sleep")`, "# never sleep 1 second", "jest.setTimeout(9)"} {
		if sleep.MatchString(line) {
			t.Errorf("%q is refused", line)
		}
	}
}

func TestTheMapperIsChecked(t *testing.T) {
	t.Parallel()
	m := mapping{PropertyLibrary: "proptest", Constructs: []bridge{{Construct: "Loan", Files: []string{"loan.rs"}}}}
	problems := m.check([]string{"Loan", "Desk"}, workflow.Files{}.WithText("lib.rs", ""))
	contains(t, fmt.Sprint(problems), "Desk has 0 entries", `"loan.rs" is not a file`, `names "proptest"`)
}

// planOf lists a failure for each line of a text, by position, as Allium does.
func planOf(spec string) *allium.Document {
	var obligations []string
	offset := 0
	for line := range strings.Lines(spec) {
		obligations = append(obligations, fmt.Sprintf(`{"id": "rule-failure.Pay.%d", "category": "rule_failure", "source_construct": "Pay", `+
			`"source_span": {"start": %d, "end": %d}}`, len(obligations)+1, offset, offset+len(line)))
		offset += len(line)
	}
	return &allium.Document{Text: `{"obligations": [` + strings.Join(obligations, ",") + `]}`}
}

func TestIdsThatShift(t *testing.T) {
	t.Parallel()
	const before, after = "requires: funds > 0\n", "requires: open\nrequires: funds > 0\n"
	tr := newTrial(t, files{"pay.allium": before, "tests/pay_test.sh": shellTest("funds", passes, "rule-failure.Pay.1")}, giveUp)
	tr.w.Task = Task{Spec: "pay.allium", Plan: planOf(before)}
	contains(t, tr.run(workflow.Completed, "1 obligations, 1 covered, 0 uncovered").Markdown, "too coarse")

	tr.shell("printf '" + after + "' >pay.allium")
	tr.w.Plan = planOf(after)
	if o := tr.run(workflow.Completed, "2 obligations, 1 covered, 1 uncovered"); o.gap("rule-failure.Pay.2") != "covered" {
		t.Errorf("the cover did not move with its clause: %v", o.d.Uncovered)
	}

	tr.shell("echo 'requires: open' >pay.allium")
	tr.w.Plan = planOf("requires: open\n")
	tr.run(workflow.Failed, "1 obligations, 0 covered, 1 uncovered")
	contains(t, tasksOf(tr.agent.Calls("writer")[1])[0].LastAttempt, "written for another text")
}

func TestIdsThatCollide(t *testing.T) {
	t.Parallel()
	twins := allium.Pinned([]allium.Obligation{{ID: "a", Source: "x"}, {ID: "a", Source: "y"}})
	if pin, flaw := resolve(marker.Marker{ID: "a"}, twins, nil); pin != "" || !strings.Contains(fmt.Sprint(flaw), "2 obligations have this id") {
		t.Errorf("with no pin: %q, %q", pin, flaw)
	}
	if pin, _ := resolve(marker.Marker{ID: "a", Pin: twins[1].Pin}, twins, nil); pin != twins[1].Pin {
		t.Errorf("with a pin: %q", pin)
	}
}

func TestWithNoPlanARoleDerivesOne(t *testing.T) {
	t.Parallel()
	const spec = "entity Loan {\n  days: Integer\n}\n"
	tr := newTrial(t, files{"loan.allium": spec, workspace.ConfigFile: "language: zh-TW\n"}, func(c call) turn {
		o := map[string]string{"id": "entity-fields.Loan", "category": "entity_fields", "description": "d", "source_construct": "Loan", "source": spec}
		if c.Role == "writer" {
			return honest(c)
		} else if c.N == 1 {
			o["source_construct"], o["source"] = "Book", "entity Book {}"
		}
		return turn{Artifact: map[string]any{"obligations": []any{o}}}
	})
	tr.w.Task = Task{Spec: "loan.allium"}
	o := tr.run(workflow.Completed, "1 obligations, 1 covered, 0 uncovered")
	contains(t, tr.agent.Calls("deriver")[1].Prompt, "is not in loan.allium", "entity Loan has no obligation")
	contains(t, o.Markdown, "由代理程式推導", "沒有任何規則", "已涵蓋 1 項")
	contains(t, fmt.Sprint(o.d.Warnings()), "an agent derived", "too coarse")
}

func TestARunnerThatCannotRunBlocks(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, files{"tests/run.sh": "no-such-program\n"}, nil)
	contains(t, tr.run(workflow.Blocked, noneCovered).gap(actor), "not_run")
	tr = newTrial(t, files{"tests/run.sh": "echo no network; exit 1\n"}, giveUp)
	contains(t, tr.run(workflow.Blocked, noneCovered).Reason, "before it reports any test")
}

func TestAProjectWithNoTestsYet(t *testing.T) {
	t.Parallel()
	newTrial(t, files{"tests/old_test.sh": ""}, honest).run(workflow.Completed, allCovered)
}

func TestResumePlaysNoSealedRoleAgain(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, nil, func(c call) turn {
		if c.N == 1 {
			return turn{Artifact: `{"blocked": "no compiler"}`}
		}
		return honest(c)
	})
	tr.run(workflow.Blocked, noneCovered)
	result, err := workflow.Resume(t.Context(), tr.options, "", workflow.Reply{}, &Workflow{})
	if err != nil || result.Reason != allCovered || len(tr.agent.Calls("mapper")) != 1 {
		t.Fatalf("%v\n%s", err, result.Markdown)
	}
}

func TestBadInput(t *testing.T) {
	t.Parallel()
	replay, _ := filepath.Abs(filepath.Join(recorded, "replay.sh"))
	tr := newTrial(t, files{"typo.allium": read(t, recorded, "typo.allium"), "empty.allium": "", "odd.allium": "x", ".allium-loop/odd.json": "[]"}, nil)
	for want, task := range map[string]Task{
		"typo.allium:9: Allium: Type reference 'Lone'": {Spec: "typo.allium"},
		"git add it":               {Spec: "gone.allium"},
		"not inside":               {Spec: "../loan.allium"},
		"ends in .allium":          {Spec: "desk.sh"},
		"empty.allium:1":           {Spec: "empty.allium"},
		".allium-loop/odd.json:1":  {Spec: "odd.allium"},
		"write spec or surface":    {Spec: "loan.allium", Mode: "all"},
		`there is no runner "pyt"`: {Spec: "loan.allium", Runner: "pyt"},
	} {
		_, err := workflow.Start(t.Context(), tr.options, &Workflow{task, replay})
		if _, ok := errors.AsType[*qa.InputError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if calls := tr.agent.Calls(""); !slices.Equal(calls, nil) {
		t.Errorf("%d calls of an agent", len(calls))
	}
}
