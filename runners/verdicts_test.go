//go:build unix

package runners

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"qabot/internal/qa"
	"qabot/internal/tooltest"
)

func TestPipelines(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]qa.Verdict{
		"false | tee /dev/null":                            qa.Fail,
		"echo a | false | cat; echo done":                  qa.Fail,
		"exec sh -c 'exit 3' | cat":                        qa.Fail,
		"set -e\n{ false; echo on; } |\n  cat":             qa.Fail,
		"cat <<E | sh | cat\nexit 1\nE":                    qa.Fail,
		"if true; then false | cat; fi":                    qa.Fail,
		"false | cat || exit 1":                            qa.Fail,
		"yes | head -1 && false":                           qa.Fail,
		"{ echo up; sleep 0.05; false; } | grep -q up":     qa.Fail,
		"no-such-tool | cat":                               qa.Blocked,
		"sh -c 'exit 77' | cat":                            qa.Skipped,
		"yes | head -1":                                    qa.Pass,
		"yes | cat | grep -q y":                            qa.Pass,
		"(trap '' PIPE; yes) | head -1":                    qa.Pass,
		"echo 'a | b' | grep -v a | cat":                   qa.Pass,
		"false | cat || true":                              qa.Pass,
		"{ false || true; } | cat":                         qa.Pass,
		"if false | grep x; then exit 1; fi":               qa.Pass,
		"! false | grep x":                                 qa.Pass,
		`test "$(grep x /dev/null | wc -l)" -eq 0`:         qa.Pass,
		"case a in a | b) true ;; esac # not | a pipe":     qa.Pass,
		"x=1; echo $x | while read y; do [ $y = 1 ]; done": qa.Pass,
	} {
		b := newFixture(t, fmt.Sprintf("runners: {a: {run: %q, retries: 0}}\ndefault: a", command), Options{})
		if got := b.run(b.batch(1, "TC-1"))[0]; got.Verdict != want {
			t.Errorf("%q: %s %q, want %s", command, got.Verdict, got.Summary, want)
		}
	}
}

func TestChecksAndTheirSwitch(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	b := newFixture(t, `
runners:
  checked: {script: t.sh, secrets: [TEST_PASSWORD]}
  plain: {run: 'sh t.sh; false | cat', report: {format: none}}
  ci: {run: 'echo CI=$CI TERM=$TERM'}
cases: {A: checked, B: plain, C: ci}
-- t.sh --
echo "[PASS] boots"; seq 100000
{ echo "[FAIL] login as $TEST_PASSWORD: refused"; echo "[FAIL] fan 2"; exit 1; } | tee "$QA_OUT/log"
seq 100000
`, Options{})
	result := b.expect("A", qa.Fail, "[FAIL] login as ***: refused (and 1 more)")
	b.equal("counts", result.Counts, qa.Counts{Passed: 1, Failed: 2})
	b.equal("test", result.Failures[0].Test.Name, "login as ***")
	b.equal("anomaly", strings.Contains(anomalies(result), "report: {format: none}"), true)
	b.expect("B", qa.Pass, "")
	b.expect("C", qa.Pass, "CI=true TERM=dumb")
}

func TestARerunMustBeginFromTheSameStart(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	const flake = `; [ $QA_ATTEMPT != 1 ]`
	for name, c := range map[string]struct {
		run     string
		altered string
	}{
		"rewrites what it rejects":   {`grep -q bad app.py || exit 0; echo good >app.py; false`, "app.py"},
		"rewrites it every time":     {`cp app.py $QA_OUT/was; echo good >app.py; cmp app.py $QA_OUT/was`, "app.py"},
		"removes what it rejects":    {`[ ! -e app.py ] || { rm app.py; false; }`, "app.py"},
		"writes its own baseline":    {`[ -e menu.txt ] || { echo x >menu.txt; false; }`, "menu.txt"},
		"writes a snapshot in build": {`[ -e build/a.snap ] || { mkdir build; echo x >build/a.snap; false; }`, "build/a.snap"},

		"writes what git ignores":     {`[ -e warm ] || touch warm` + flake, ""},
		"writes a file on every run":  {`echo $$ >run-$QA_ATTEMPT.txt` + flake, ""},
		"leaves a log and a cache":    {`[ -e a.log ] || { mkdir __pycache__; touch a.log __pycache__/x; }` + flake, ""},
		"leaves a declared artifact":  {`[ -e screen.png ] || touch screen.png` + flake, ""},
		"touches a tracked file":      {`touch app.py` + flake, ""},
		"uses what its setup created": {`cat made.txt` + flake, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newFixture(t, fmt.Sprintf(`
runners: {a: {run: %q, setup: touch made.txt, artifacts: ['*.png']}}
default: a
-- app.py --
bad
-- .gitignore --
warm
`, c.run), Options{})
			git := exec.Command("sh", "-c", `"$0" init -q && "$0" add .`, tooltest.Need(t, "git"))
			git.Dir = b.root
			b.equal("git", git.Run(), nil)
			local, err := NewLocal(Options{Root: b.root, Registry: b.registry})
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = local.Close() }()
			if b.Local = local; c.altered == "" {
				b.equal("anomalies", anomalies(b.expect("TC-1", qa.Flaky, "")), "")
			} else if got := anomalies(b.expect("TC-1", qa.Fail, "")); !strings.Contains(got, "had changed "+c.altered+",") {
				t.Errorf("the anomalies are %q", got)
			}
		})
	}
}

func TestAnotherCasesFileDoesNotSpoilAFlake(t *testing.T) {
	t.Parallel()
	b := newFixture(t, `
runners:
  flaky: {script: flaky.sh}
  writer: {run: 'until [ -e .begun ]; do sleep 0.01; done; touch numbers.csv .written'}
cases: {A: flaky, B: writer}
-- flaky.sh --
touch .begun; until [ -e .written ]; do sleep 0.01; done; [ $QA_ATTEMPT != 1 ]
`, Options{})
	b.equal("verdict", b.run(b.batch(2, "A", "B"))[0].Verdict, qa.Flaky)
}

func TestReasonsAreInTheWorkspacesLanguage(t *testing.T) {
	t.Parallel()
	b := newFixture(t, `
runners:
  script: {script: gone.sh}
  check: {run: 'true', check: 'echo no answer; false'}
  report: {run: 'printf "1..2\nok 1\n"', report: tap}
  missing: {run: 'true', report: {format: junit, path: r.xml}}
  exit: {run: 'exit 99', teardown: 'false'}
cases: {A: script, B: check, C: report, D: missing, E: exit}`, Options{})
	batch := b.batch(1, "A", "B", "C", "D", "E")
	batch.Language = "zh-TW"
	var got string
	for _, result := range b.run(batch) {
		got += result.Summary + anomalies(result) + "\n"
	}
	b.equal("reasons", got, `腳本 gone.sh 不存在；請建立它，或改用別的執行器
執行器 check 無法測試：check 失敗（結束碼 1）：no answer
計畫有 2 項測試，但執行了 1 項
缺少報告：指令沒有寫出 r.xml
案例表示無法測試（結束碼 99）failed_teardown: teardown 失敗（結束碼 1）
`)
}

func TestGoHidesNothing(t *testing.T) {
	t.Parallel()
	tooltest.Need(t, "go")
	// Each binary is built once, since the reruns would link it again each time.
	b := newFixture(t, `
runners:
  go:
    setup: go test -vet=off -c -o bin/suite .
    run: GOFLAGS= go tool test2json -p m bin/suite -test.v=test2json -test.failfast -test.run ^Test$QA_CASE
    only: go tool test2json -p m bin/suite -test.v=test2json -test.run "$QA_TEST_PATTERN"
    report: gotest
  unstarted: {run: go test -vet=off -count=1 -json ., report: gotest}
cases: {Unstarted: unstarted}
default: go
-- go.mod --
module m
-- m_test.go --
package m

import ("fmt"; "os"; "testing")

var dirty, leaked bool

func TestMain(m *testing.M) {
	if os.Getenv("QA_CASE") == "Unstarted" { return }
	if code := m.Run(); code != 0 || !leaked { os.Exit(code) }
	fmt.Println("error: a connection was never closed")
	os.Exit(1)
}

func flake(t *testing.T) { if os.Getenv("QA_ATTEMPT") == "1" { t.Fatal("cold cache") } }

func TestOrderFirst(t *testing.T) { dirty = true }
func TestOrderSecond(t *testing.T) { if dirty { t.Fatal("state leaked") } }

func TestFastFlake(t *testing.T) { flake(t) }
func TestFastBroken(t *testing.T) { t.Fatal("always broken") }

func TestLeakOpens(t *testing.T) { leaked = true }
func TestLeakFlake(t *testing.T) { flake(t) }
`, Options{})
	b.expect("Order", qa.Fail, "state leaked")
	b.expect("Fast", qa.Fail, "always broken")
	b.expect("Leak", qa.Fail, "never closed")
	b.expect("Unstarted", qa.Blocked, "the tests of m never started")
}

func TestPytestThatStopsEarly(t *testing.T) {
	t.Parallel()
	b := newFixture(t, fmt.Sprintf(`
runners: {a: {run: '%s -q -p no:cacheprovider --junitxml=$QA_OUT/r.xml', report: {format: junit, path: $QA_OUT/r.xml}}}
default: a
-- test_a.py --
import pytest
def test_first(): pass
def test_second(): pytest.exit("no rig", returncode=0)
def test_third(): assert False
`, "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 "+tooltest.Need(t, "pytest")), Options{})
	b.expect("TC-1", qa.Blocked, "stopped before its last test: Exit: no rig")
}

func TestNodeTodoAndHook(t *testing.T) {
	t.Parallel()
	b := newFixture(t, fmt.Sprintf(`
runners: {a: {run: '%s --test-reporter=junit $QA_CASE.js', report: junit}}
default: a
-- todo.js --
const { test } = require('node:test');
test('first', () => {});
test('later', { todo: true }, () => { throw new Error('not written yet') });
-- hook.js --
const { describe, before, it } = require('node:test');
describe('cart', () => {
  before(() => { if (process.env.QA_ATTEMPT === '1') throw new Error('seed data is late') });
  it('adds', () => {});
});
`, tooltest.Need(t, "node")), Options{})
	b.expect("todo", qa.Pass, "1 passed, 1 skipped")
	b.expect("hook", qa.Flaky, "")
}
