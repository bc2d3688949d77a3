package heartbeat

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"qabot/internal/giteatest"
	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/tooltest"
	"qabot/internal/workspace"
	"qabot/runners"
	"qabot/templates/scaffold"
)

const stuck = "echo 'the door is stuck' >&2; exit 1\n"

// plant adds commits 1 to n in one go, each with its own product, and returns them from 0.
func (f *folder) plant(n int, product func(int) string) []string {
	f.t.Helper()
	var stream strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter maintainer <maintainer@example.com> %d +0000\ndata <<END\nStep %d\nEND\n", 1_900_000_000+i, i)
		if i == 1 {
			stream.WriteString("from refs/heads/main^0\n")
		}
		fmt.Fprintf(&stream, "M 644 inline product.sh\ndata <<END\n%sEND\n", product(i))
	}
	f.git(stream.String(), "fast-import", "--quiet")
	f.git("", "reset", "--hard")
	return strings.Fields(f.git("", "rev-list", "--reverse", "main"))
}

func TestAFaultAmong200CommitsIsFoundAndConfirmedIn16Runs(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	f := newFolder(t, nil)
	f.beat()
	// The case asks git where it is, as many do.
	const here = "[ \"$(git rev-parse HEAD)\" = $QA_COMMIT ] && git cat-file -e HEAD:product.sh || exit 99\n"
	commits := f.plant(200, func(i int) string { return here + map[bool]string{false: passing, true: stuck}[i >= 137] })
	before := f.runs()
	if c := f.beat().Cases[0]; c.FirstBadCommit != qa.Commit(commits[137]) {
		t.Errorf("the case is %+v, want the commit %s", c, commits[137])
	}
	culprit := f.fault().Culprit
	if steps := f.runs() - before - 2; steps > 16 || culprit.Confidence < 0.99 || steps != culprit.Steps || !slices.Equal(culprit.Files, []string{"product.sh"}) {
		t.Errorf("%d runs found %+v", steps, culprit)
	}
	if f.beat(); f.runs()-before-2 != culprit.Steps+2 {
		t.Error("a known failure was bisected again")
	}
}

func TestAnUnrelatedFailureInTheMiddleIsNotBlamed(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	f := newFolder(t, giteatest.Files{"TEST_CASE/TC-1/test.sh": ". ./product.sh\n"})
	f.options.ServerDir = t.TempDir()
	f.beat()
	commits := f.plant(12, func(i int) string {
		switch {
		case i >= 10:
			return stuck
		case i >= 4 && i <= 7:
			return failing("the window is open")
		}
		return passing
	})
	if c := f.beat().Cases[0]; c.FirstBadCommit != qa.Commit(commits[10]) {
		t.Errorf("the case is %+v, want the commit %s", c, commits[10])
	}
}

func TestBisectionGivesTheHonestAnswer(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	broken := giteatest.Files{"product.sh": stuck}
	for name, c := range map[string]struct {
		runner string
		change func(*folder) (suspects []qa.Commit)
		why    history.Inconclusive
	}{
		"a commit on a merged branch": {change: func(f *folder) []qa.Commit {
			f.git("", "checkout", "-b", "side")
			culprit := f.commit(broken)
			f.commit(giteatest.Files{"side": "more"})
			f.git("", "checkout", "main")
			f.commit(giteatest.Files{"main": "more"})
			f.git("", "merge", "--no-edit", "side")
			return []qa.Commit{culprit}
		}},
		"one of two": {change: func(f *folder) []qa.Commit {
			return []qa.Commit{f.commit(giteatest.Files{"product.sh": "no-such-tool\n"}), f.commit(broken)}
		}},
		"a commit broke the case's own script": {change: func(f *folder) []qa.Commit {
			f.commit(nil)
			defer f.commit(nil)
			return []qa.Commit{f.commit(giteatest.Files{"TEST_CASE/TC-1/test.sh": stuck})}
		}},
		"the world changed": {why: history.OutsideGit, change: func(f *folder) []qa.Commit {
			f.commit(nil)
			f.write(f.outside, giteatest.Files{"world": stuck})
			return nil
		}},
		"an ignored file": {why: history.Unreproduced, change: func(f *folder) []qa.Commit {
			f.commit(giteatest.Files{".gitignore": "litter\n", "product.sh": "[ ! -f litter ] || . ./litter\n"})
			f.write(f.options.Root, giteatest.Files{"litter": stuck})
			return nil
		}},
		"a rewritten history": {why: history.NoHistory, change: func(f *folder) []qa.Commit {
			f.write(f.options.Root, broken)
			f.git("", "commit", "--amend", "--all", "--no-edit")
			return nil
		}},
		"a dirty tree": {change: func(f *folder) []qa.Commit {
			f.write(f.options.Root, broken)
			return nil
		}},
		"no retries": {runner: "retries: 0", change: func(f *folder) []qa.Commit {
			f.commit(broken)
			return nil
		}},
		"another subject": {runner: "subject: cksum product.sh", change: func(f *folder) []qa.Commit {
			f.commit(broken)
			return nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFolder(t, giteatest.Files{
				workspace.RegistryFile: "runners:\n  script:\n    script: TEST_CASE/$QA_CASE/test.sh\n    " + c.runner + "\ndefault: script\n",
			})
			f.beat()
			want := c.change(f)
			if notes := f.beat().Notes; c.why == history.NoHistory {
				wantText(t, "the notes", strings.Join(notes, "\n"), "was force-pushed")
			}
			switch got := f.fault().Culprit; {
			case want == nil && c.why == "":
				if got != nil {
					t.Errorf("it was bisected: %+v", got)
				}
			case got == nil || got.Why != c.why || !slices.EqualFunc(got.Suspects, want, func(s history.Suspect, c qa.Commit) bool { return s.Commit == c }):
				t.Errorf("the culprit is %+v, want %v %s", got, want, c.why)
			}
		})
	}
}

// lab stands for a worker, on which some commits fail.
type lab struct{ bad []string }

func (l *lab) Execute(_ context.Context, job qa.Job) (qa.Attempt, error) {
	if slices.Contains(l.bad, string(job.Commit)) {
		return qa.Attempt{Job: job, ExitCode: 1, Output: "the board does not boot"}, nil
	}
	return qa.Attempt{Job: job}, nil
}

func TestAWorkersCaseIsBisectedThere(t *testing.T) {
	t.Parallel()
	f, worker := newFolder(t, giteatest.Files{
		workspace.RegistryFile: "runners:\n  board:\n    script: TEST_CASE/$QA_CASE/test.sh\n    worker: lab\ndefault: board\n",
	}), &lab{}
	f.options.DialWorkers = func(context.Context, string, *workspace.Registry) (runners.Executor, error) { return worker, nil }
	f.beat()
	worker.bad = f.plant(8, func(int) string { return passing })[3:]
	if c := f.beat().Cases[0]; c.FirstBadCommit != qa.Commit(worker.bad[0]) || f.runs() > 0 {
		t.Errorf("the case is %+v after %d runs here", c, f.runs())
	}
}

func TestAStormIsNotBisected(t *testing.T) {
	t.Parallel()
	f := newFolder(t, giteatest.Files{
		workspace.InventoryFile: inventory(3), workspace.RegistryFile: "runners:\n  all:\n    script: product.sh\ndefault: all\n",
	})
	f.beat()
	f.commit(giteatest.Files{"product.sh": stuck})
	if summary := f.beat(); f.fault().Culprit != nil || summary.Proposed != 0 {
		t.Errorf("the fault is %+v", f.fault())
	}
}

func TestBisectOnCommandInAShallowCloneWithNoPassOnRecord(t *testing.T) {
	t.Parallel()
	p := newProject(t, 1, nil)
	p.clone.Commit("Before", nil)
	culprit := p.clone.Commit("Jam the door", giteatest.Files{"product/TC-1.sh": stuck})
	p.clone.Commit("After", nil)
	p.clone.Publish("Later", nil)
	p = p.elsewhere("--depth", "1")
	p.beat("open_failure 1")
	wantText(t, "the issue", p.Issue(1).Body, "none on record")

	other := p.OpenIssue("A question", "")
	asked, idle := p.Comment(1, "/qa bisect"), p.Comment(other, "/qa bisect")
	p.commandsOnly()
	p.wantReply(1, asked, "First bad commit", string(culprit), "Jam the door", "`product/TC-1.sh`")
	p.wantReply(other, idle, "no open failure")
}

func TestOverlappingFaultsAreFiledAssignedRevertedAndVerified(t *testing.T) {
	t.Parallel()
	files := tapSuite()
	files[workspace.InventoryFile] = "| ID | Title | Owner |\n|---|---|---|\n| TC-1 | The suite | nobody, @" + giteatest.Shared(t).Admin.Login + " |\n"
	delete(files, workspace.ConfigFile) // the project's own names its maintainer
	files["broken"] = "-\n-\n-\n-\n-\n"
	files["suite.sh"] = strings.Replace(files["suite.sh"], "$(cat broken)", "$(xargs <broken)", 1)
	p := newProject(t, 0, files)
	p.Grant(p.Admin, "write")
	p.beat()
	first := p.clone.Commit("Free the ant and the bee", giteatest.Files{"broken": "ant bee\n-\n-\n-\n-\n"})
	p.clone.Commit("Free the cat", giteatest.Files{"broken": "ant bee\n-\n-\n-\ncat\n"})
	p.clone.Git("commit", "--amend", "--no-edit", "--author", "Outsider <outsider@example.org>")
	second := p.clone.Head()
	p.clone.Publish("Sweep", giteatest.Files{"NOTES": "swept"})
	p.beat("open_failure 1", "open_failure 2")
	wantText(t, "the first issue", p.Issue(1).Body, string(first), "Confidence:** 99.", "`bee`")
	wantText(t, "the second issue", p.Issue(2).Body, string(second), "the cat has escaped")
	if a, b := p.Issue(1).Assignees, p.Issue(2).Assignees; !slices.Equal(a, []string{p.Maintainer.Login}) || !slices.Equal(b, []string{p.Admin.Login}) {
		t.Errorf("the assignees are %q and %q, want the author and the owner", a, b)
	}

	p.EditIssue(1, giteatest.Fields{"assignees": []string{}})
	p.setPulls(true)
	asked, again := p.Comment(1, "/qa revert"), p.Comment(1, "/qa revert")
	p.commandsOnly()
	p.wantReply(1, asked, "ready for review", "/pulls/3", "`ant`", "`bee`")
	p.wantReply(1, again, "open already")
	if pull := p.pull(); pull.Merged || !strings.Contains(p.clone.Git("ls-remote", "origin"), pull.Head) || p.Issue(1).Closed {
		t.Fatalf("the pull request is %+v", pull)
	}
	p.merge(3)
	p.Close(1)
	p.setPulls(false)
	p.beat("verified 1")
	wantText(t, "the comment", p.lastComment(1), "Verified at", "`ant` passes", "The fix is", "Revert")
	if len(p.Issue(1).Assignees) > 0 {
		t.Error("the issue was assigned twice")
	}

	p.setPulls(true)
	p.clone.Publish("Free the dog too", giteatest.Files{"broken": "-\n-\n-\n-\ncat dog\n"})
	conflicted := p.Comment(2, "/qa revert")
	p.commandsOnly()
	p.wantReply(2, conflicted, "does not revert cleanly", "`broken`")
}

func TestARevertThatBreaksAnotherCaseIsRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t, 2, nil)
	p.beat()
	p.clone.Commit("Jam the door", giteatest.Files{"product/TC-1.sh": stuck, "hinge": "new"})
	p.push("TC-2", "[ -f hinge ] || { echo 'no hinge' >&2; exit 1; }\n")
	p.beat("open_failure 1")
	p.setPulls(true)
	asked := p.Comment(1, "/qa revert")
	p.commandsOnly()
	if p.wantReply(1, asked, "Not done", "It breaks:** TC-2"); strings.Contains(p.clone.Git("ls-remote", "origin"), "revert") {
		t.Error("a revert that was not proven was pushed")
	}
}

func TestAFlakeIsRerunOnANewCommitUntilItWouldHaveShown(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	f := newFolder(t, giteatest.Files{"product.sh": "[ $QA_ATTEMPT != 1 ] || { echo 'the race was lost' >&2; exit 1; }\n"})
	f.beat()
	needed := f.fault().CleanRunsToClear()
	f.commit(giteatest.Files{"product.sh": passing})
	before := f.runs()
	if f.beat(); f.fault().Active() || f.runs()-before != needed {
		t.Errorf("after %d runs of %d the fault is %+v", f.runs()-before, needed, f.fault().Lead())
	}
}

func TestThePollutingTestIsNamed(t *testing.T) {
	t.Parallel()
	tool := func(name string) string {
		data, err := fs.ReadFile(scaffold.Files, "tools/"+name)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	for need, files := range map[string]giteatest.Files{
		"go": {
			workspace.RegistryFile: "runners:\n  go:\n    run: go test -count=1 -json ./...\n    retries: 1\n    report: {format: gotest}\n" +
				"    only: go test -count=1 -json -run \"$QA_TEST_PATTERN\" \"$QA_SUITE\"\ndefault: go\n",
			"go.mod": "module shop\n", "shop_test.go": `package shop
import "testing"
var tax = 1
func TestA(*testing.T) {}
func Test_polluter(t *testing.T) { t.Run("part", func(*testing.T) { tax = 2 }) }
func TestB(*testing.T) {}
func TestVictim(t *testing.T) { t.Run("part", func(t *testing.T) { if tax != 1 { t.Error("the tax has changed") } }) }
`},
		"pytest": {
			workspace.RegistryFile: "runners:\n  py:\n    run: python3 TEST_CASE/run_pytest.py\n    only: python3 TEST_CASE/run_pytest.py --only\n" +
				"    retries: 1\n    report: {format: junit, path: $QA_OUT/junit.xml}\ndefault: py\n",
			"TEST_CASE/run_pytest.py": tool("run_pytest.py"), "TEST_CASE/python_env.py": tool("python_env.py"), "shop.py": "tax = 1\n",
			"test_a.py": "import shop\ndef test_a(): pass\nclass TestB:\n    def test_polluter(self): shop.tax = 2\ndef test_c(): pass\n",
			"test_b.py": "import shop\ndef test_victim(): assert shop.tax == 1\n",
		},
	} {
		t.Run(need, func(t *testing.T) {
			t.Parallel()
			tooltest.Need(t, need)
			f := newFolder(t, files)
			if f.beat(); !strings.HasSuffix(f.fault().Polluter.Name, "est_polluter") {
				t.Errorf("the polluter of %+v is %+v", f.fault().Lead(), f.fault().Polluter)
			}
		})
	}
}
