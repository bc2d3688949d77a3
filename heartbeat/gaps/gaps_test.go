package gaps

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"qabot/heartbeat/project/projecttest"
	"qabot/internal/mutate"
	"qabot/internal/process"
	"qabot/internal/qa"
	"qabot/internal/tooltest"
	"qabot/internal/workspace"
)

type files = projecttest.Files

// prices has a boundary on line 2, which pricesTest misses, and a sum on line 5, which it checks.
const (
	prices = `total() {
  if [ "$1" -ge 5000 ]; then
    echo "$1"
  else
    echo $(($1 + 499))
  fi
}
`
	pricesTest = `[ "$(total 6000)" = 6000 ] && [ "$(total 100)" = 599 ]`
	boundary   = "prices.sh:2 survived `\"$1\" -ge 5000` becomes `\"$1\" -gt 5000`"
)

// shop is a project whose one case has a runner with these keys.
func shop(t *testing.T, runner string, more files) *projecttest.Repo {
	t.Helper()
	if err := process.CanConfine(); err != nil {
		t.Skip(err)
	}
	all := files{
		workspace.InventoryFile: "| ID | Title |\n|---|---|\n| TC-1 | One |\n",
		workspace.RegistryFile:  "runners:\n  suite: {" + runner + "}\ndefault: suite\n",
		"prices.sh":             prices, "tests/prices.sh": ". ./prices.sh\n" + pricesTest + "\n",
	}
	maps.Copy(all, more)
	return projecttest.New(t, all)
}

func find(t *testing.T, repo *projecttest.Repo, request Request) mutate.Report {
	t.Helper()
	p := repo.Open()
	p.ServerDir = t.TempDir() // for the checkouts
	report, err := Find(t.Context(), p, request)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func want(t *testing.T, report mutate.Report, killed int, gaps ...string) {
	t.Helper()
	var got []string
	for _, gap := range report.Gaps {
		got = append(got, fmt.Sprintf("%s:%d %s %s", gap.File, gap.Line, gap.Kind, gap.Change))
	}
	if diff := cmp.Diff(gaps, got); diff != "" || report.Killed != killed {
		t.Errorf("killed %d, want %d; gaps (-want +got):\n%s\n%+v\n%q", report.Killed, killed, diff, report.Trials, report.Notes)
	}
}

var wholeFile = Request{Paths: []string{"prices.sh"}}

func TestTheMutantReachesTheTestsHoweverTheyAreBuilt(t *testing.T) {
	tooltest.Slow(t)
	const testBuilt = ". ./built.sh\n" + pricesTest + "\n"
	for name, tc := range map[string]struct{ runner, test string }{
		"the test reads the source":   {"run: sh tests/prices.sh", ". ./prices.sh\n" + pricesTest + "\n"},
		"the setup builds it":         {"setup: cp prices.sh built.sh, run: sh tests/prices.sh", testBuilt},
		"the build misses the change": {"setup: test -f built.sh || cp prices.sh built.sh, run: sh tests/prices.sh", testBuilt},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := shop(t, tc.runner, files{"tests/prices.sh": tc.test, "unused.sh": "rm -f old.log\n"})
			want(t, find(t, repo, Request{Paths: []string{"prices.sh", "unused.sh"}}), 2, boundary, "unused.sh:1 uncovered `rm -f old.log` is removed")
			if changed := repo.Git("status", "--porcelain"); changed != "" {
				t.Errorf("the work tree changed: %s", changed)
			}
		})
	}
}

func TestWhichLinesAreChosen(t *testing.T) {
	t.Parallel()
	repo := shop(t, "run: sh tests/prices.sh", nil)
	chosen := func(request Request) string {
		t.Helper()
		p := repo.Open()
		commit := qa.Commit(repo.Git("rev-parse", "HEAD"))
		targets, _, err := findTargets(t.Context(), p, commit, request)
		if err != nil {
			t.Fatal(err)
		}
		var all []string
		for _, each := range targets {
			all = append(all, fmt.Sprint(each.file.Name, slices.Sorted(maps.Keys(each.selected))))
		}
		return strings.Join(all, " ")
	}
	first := repo.Commit(nil)
	edited := strings.Replace(prices, "499", "599", 1)
	second := repo.Commit(files{"prices.sh": edited})
	repo.Git("mv", "prices.sh", "shop.sh")
	repo.Commit(files{"shop.sh": strings.Replace(edited, "5000", "6000", 1)})
	if got := chosen(Request{Since: first}); got != "shop.sh[2 5]" {
		t.Errorf("since a commit, with a move: %s", got)
	}
	if got := chosen(Request{}); got != "shop.sh[2]" {
		t.Errorf("the last commit: %s", got)
	}
	if got := chosen(Request{Since: first, Paths: []string{"product"}}); got != "" {
		t.Errorf("in another folder: %s", got)
	}
	repo.Commit(files{"prices.sh": "# Prices.\n" + edited})
	if got := chosen(Request{Touched: []qa.Commit{second}}); got != "prices.sh[6]" {
		t.Errorf("an earlier commit: %s", got)
	}
	repo.Git("rm", "shop.sh")
	repo.Commit(nil)
	repo.Commit(files{"tests/prices.sh": ". ./prices.sh\ntotal 1\n"})
	if got := chosen(Request{}); got != "prices.sh[2 3 4 5 6 7 8]" {
		t.Errorf("a weakened test: %s", got)
	}
}

func TestUncommittedChangesAreTheDefault(t *testing.T) {
	t.Parallel()
	repo := shop(t, "run: sh tests/prices.sh", files{"prices.sh": strings.Replace(prices, "5000", "4000", 1)})
	repo.Write(files{"prices.sh": prices})
	want(t, find(t, repo, Request{}), 0, boundary)
}

func TestOnlyAWholeFixIsTakenBack(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	const undo = "prices.sh:3 survived `echo \"${1#0}\"` goes back to `echo \"$1\"`"
	repo := shop(t, "run: sh tests/prices.sh", nil)
	base, edited := qa.Commit(repo.Git("rev-parse", "HEAD")), strings.Replace(prices, `echo "$1"`, `echo "${1#0}"`, 1)
	repo.Commit(files{"prices.sh": edited})
	want(t, find(t, repo, Request{}), 1) // it may be a refactoring
	repo.Git("commit", "--amend", "--message", "Fix totals with a leading zero")
	repo.Commit(files{"README.md": "Totals\n"})
	want(t, find(t, repo, Request{Since: base}), 0, undo)

	// The first edit only tidies up, and the second has its test.
	const rest = "\n\n\nfee=4\n"
	repo.Commit(files{"prices.sh": prices + rest})
	repo.Commit(files{"prices.sh": strings.Replace(prices, `echo "$1"`, `printf '%s\n' "$1"`, 1) + "\n\n\nfee=5\n", "tests/prices.sh": ". ./prices.sh\n" + pricesTest + ` && [ "$fee" = 5 ]`})
	repo.Git("commit", "--amend", "--message", "Fix the fee")
	want(t, find(t, repo, Request{}), 2)
}

func TestTestsAndARunnersScriptsGetNoMutants(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	const script = "[ 2 -gt 1 ] || exit 1\n"
	repo := shop(t, "setup: sh prepare.sh, run: sh all.sh && sh tools/smoke.sh quick && sh prices.sh 1, teardown: cd tools; sh wipe.sh", files{
		"prepare.sh": script, "all.sh": script + "sh tests/prices.sh\n", "tools/smoke.sh": script, "tools/wipe.sh": script,
		"prices_test.sh": script, "TEST_CASE/TC-1/helper.sh": script, "product/TC-1.sh": "", "product/TC-2.sh": "",
	})
	report := find(t, repo, Request{Paths: []string{"."}})
	if want(t, report, 2, boundary); report.Tried != 3 {
		t.Errorf("tried %+v", report.Trials)
	}
}

func TestTheProductIsNoRunnersScript(t *testing.T) {
	for command, own := range map[string]bool{
		"./shop.sh": true, `CI=1 bash -e "shop.sh"`: true, "make && ./shop.sh": true, "$QA_CASE.sh": true,
		"./shop.sh total 5": false, "./shop.sh --version": false, "sh shop.sh | grep 5": false, "./shop.sh &": false, "cp shop.sh built.sh": false,
		"cd tools && ./shop.sh": false, ". ./shop.sh && total 5": false,
	} {
		if got := IsRunnerScript(&workspace.Registry{Runners: map[string]*workspace.Runner{"r": {Run: command}}}, "shop.sh"); got != own {
			t.Errorf("%s: got %v", command, got)
		}
	}
}

func TestARunnerWithNoRetriesIsUsedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	address, count := counter(t)
	repo := shop(t, fmt.Sprintf(`retries: 0, run: "curl -s --noproxy '*' %s && sh tests/prices.sh"`, address), nil)
	report := find(t, repo, Request{Paths: wholeFile.Paths, Automatic: true})
	if projecttest.WantText(t, "the notes", strings.Join(report.Notes, "\n"), "It has `retries: 0`"); count.Load() > 0 {
		t.Errorf("it ran %d times", count.Load())
	}
	want(t, find(t, repo, wholeFile), 2, boundary)
}

// counter answers each request with the next number, as a confined test can keep no count of its own.
func counter(t *testing.T) (address string, count *atomic.Int32) {
	tooltest.Need(t, "curl")
	count = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, count.Add(1)) }))
	t.Cleanup(server.Close)
	return server.URL, count
}

func TestAFlakyFailureIsNoKill(t *testing.T) {
	// Run 1 is the baseline. The broken file ends run 2 before it is counted.
	for name, failing := range map[string]string{"once": "2", "twice in a row": "2|3|5", "from then on": "[2-9]|??"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address, _ := counter(t)
			test := fmt.Sprintf(". ./prices.sh\n%s || exit 1\ncase $(curl -s --noproxy '*' %s) in %s) exit 1;; esac\n", pricesTest, address, failing)
			repo := shop(t, "run: sh tests/prices.sh", files{"tests/prices.sh": test, "prices.sh": strings.Replace(prices, "5000", "4000", 1)})
			repo.Write(files{"prices.sh": prices})
			if report := find(t, repo, Request{}); name == "from then on" {
				want(t, report, 0)
			} else {
				want(t, report, 0, boundary)
			}
		})
	}
}

func TestATestThatCannotPassAloneConfirmsNoKill(t *testing.T) {
	t.Parallel()
	address, _ := counter(t)
	// The test fails by chance in the mutant's first run, and always when it runs alone.
	test := fmt.Sprintf(". ./prices.sh\ntotal 1 >/dev/null\necho 1..1\n[ -z \"$1\" ] && [ $(curl -s --noproxy '*' %s) != 2 ] || printf 'not '\necho ok 1 - total\n", address)
	repo := shop(t, "run: sh tests/prices.sh, only: sh tests/prices.sh alone, report: tap", files{"tests/prices.sh": test, "prices.sh": strings.Replace(prices, "5000", "4000", 1)})
	repo.Write(files{"prices.sh": prices})
	want(t, find(t, repo, Request{}), 0, boundary)
}

func TestPassesOnOtherMutantsSpareTheControlRuns(t *testing.T) {
	t.Parallel()
	address, count := counter(t)
	repo := shop(t, fmt.Sprintf(`run: "curl -s --noproxy '*' %s && sh tests/prices.sh"`, address), files{
		"prices.sh": "a=1\nb=1\nc=1\nd=1\n", "tests/prices.sh": `. ./prices.sh; [ "$a" = 1 ]`,
	})
	// One run has no mutant, one has the broken file, and the kill takes two.
	if report := find(t, repo, wholeFile); report.Killed != 1 || len(report.Gaps) != 3 || count.Load() != 7 {
		t.Errorf("%d runs for %+v", count.Load(), report.Trials)
	}
}

// checksOfThree has a test for each of the variables a, b and c. It counts its runs, and the one for c also fails if alsoFails is true.
func checksOfThree(t *testing.T, checkC, alsoFails string) (*projecttest.Repo, *atomic.Int32) {
	address, count := counter(t)
	test := fmt.Sprintf(`run=$(curl -s --noproxy '*' %s)
. ./prices.sh
echo 1..3
[ "$a" = 1 ] || printf 'not '; echo ok - a
[ "$b" = 1 ] || printf 'not '; echo ok - b
%s && ! %s || printf 'not '; echo ok - c
`, address, checkC, alsoFails)
	return shop(t, "run: sh tests/prices.sh, report: tap", files{"prices.sh": "a=1\nb=1\nc=1\n", "tests/prices.sh": test}), count
}

func TestMutantsThatFailDifferentTestsShareTheirSecondRun(t *testing.T) {
	t.Parallel()
	repo, count := checksOfThree(t, `[ "$c" = 1 ]`, "false")
	// One run has no mutant, one the broken file, three a mutant each and one all three. The last gives each test its fourth pass.
	if want(t, find(t, repo, wholeFile), 3); count.Load() != 7 {
		t.Errorf("%d runs", count.Load())
	}
}

func TestAFlakyFailureIsNoKillAmongRealOnes(t *testing.T) {
	t.Parallel()
	const gap = "prices.sh:3 survived `c=1` is removed"
	for _, runs := range []string{"[ $run = 5 ]", "[ $run = 5 -o $run = 7 ]"} { // its first run, and its first after the shared one
		repo, _ := checksOfThree(t, "true", runs)
		report := find(t, repo, wholeFile)
		want(t, report, 2, gap)
		projecttest.WantText(t, "the notes", strings.Join(report.Notes, "\n"), "1 failing or flaky test")
	}
}

func TestNothingRunsOnARunnerThatCouldReachEquipment(t *testing.T) {
	t.Parallel()
	address, count := counter(t)
	call := fmt.Sprintf(`"curl -s --noproxy '*' %s"`, address)
	for key, value := range map[string]string{
		"lock": "rig", "worker": "lab", "secrets": "[RIG_PASSWORD]", "env": "[RIG_HOST]", "environments": "[a1]", "check": call, "subject": call,
	} {
		registry := fmt.Sprintf("environments:\n  a1: {}\nrunners:\n  rig: {setup: %s, run: %s, pull_requests: true, %s: %s}\ndefault: rig\n", call, call, key, value)
		report := find(t, shop(t, "", files{workspace.RegistryFile: registry, "requirements.txt": ""}), wholeFile)
		want(t, report, 0)
		projecttest.WantText(t, "the notes", strings.Join(report.Notes, "\n"), "It has `"+key+"`", "Nothing was tried")
	}
	if count.Load() > 0 {
		t.Errorf("the equipment was reached %d times", count.Load())
	}
}

func TestAMutantIsConfined(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	outside := t.TempDir()
	repo := shop(t, "run: sh tests/prices.sh", files{"tests/prices.sh": "! touch " + outside + "/x || exit 1\n. ./prices.sh\n" + pricesTest + "\n"})
	want(t, find(t, repo, wholeFile), 2, boundary)
}

func TestTestsMayShareAName(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	const test = `. ./prices.sh
echo 1..2
for sum in 6000=6000 100=599; do [ "$(total ${sum%=*})" = ${sum#*=} ] || printf 'not '; echo 'ok - should be equal'; done
`
	want(t, find(t, shop(t, "run: sh tests/prices.sh, report: tap", files{"tests/prices.sh": test}), wholeFile), 2, boundary)
}

func TestAFailingCaseKillsNothing(t *testing.T) {
	t.Parallel()
	report := find(t, shop(t, "run: echo out of paper; exit 1", nil), wholeFile)
	want(t, report, 0)
	projecttest.WantText(t, "the notes", strings.Join(report.Notes, "\n"), "does not pass on the unchanged code", "out of paper")
}

func TestWhatTheBudgetLeavesOutIsNamed(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	report := find(t, shop(t, "run: sleep 60", nil), Request{Paths: wholeFile.Paths, Budget: time.Second})
	if want(t, report, 0); !slices.Equal(report.Untried["prices.sh"], []int{2, 3, 5}) {
		t.Errorf("untried: %v", report.Untried)
	}
	projecttest.WantText(t, "the notes", strings.Join(report.Notes, "\n"), "Not tried: 3 lines in `prices.sh`")
}

func TestATimeOutIsNoKill(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	test := ". ./prices.sh\n" + pricesTest + "\n[ \"$(total 5000)\" = 5000 ] || exec sleep 60\n"
	repo := shop(t, "run: sh tests/prices.sh, timeout: 2s", files{"tests/prices.sh": test, "prices.sh": strings.Replace(prices, "5000", "4000", 1)})
	repo.Write(files{"prices.sh": prices})
	report := find(t, repo, Request{})
	if want(t, report, 0); report.Trials[0].Outcome != mutate.TimedOut {
		t.Errorf("got %+v", report.Trials)
	}
}

func TestGoWithCoverageThatMissesAnotherPackagesTests(t *testing.T) {
	tooltest.Need(t, "go")
	if testing.Short() {
		t.Skip("it builds Go programs")
	}
	t.Parallel()
	// There is no -count=1, and a failing test is no reason to give up.
	const runner = `run: 'go test -json -coverprofile=$QA_OUT/c ./...', only: 'go test -json -run "$QA_TEST_PATTERN" $QA_SUITE', report: gotest, coverage: {format: gocover, path: $QA_OUT/c}`
	repo := shop(t, runner, files{
		"go.mod": "module shop\n\ngo 1.22\n",
		"prices/prices.go": `package prices

func Free(cents int) bool { return cents >= 5000 }

func Fee(cents int) int {
	return cents + 499
}

func Join(a, b string) string { return a + b }

func Refund(cents int) int {
	return cents - 1
}
`,
		"prices/prices_test.go": "package prices\nimport \"testing\"\nfunc TestFree(t *testing.T) { if !Free(6000) || Join(``, ``) != `` { t.Fail() } }\nfunc TestOld(t *testing.T) { t.Fail() }\n",
		"cart/cart_test.go":     "package cart\nimport (\"testing\"; \"shop/prices\")\nfunc TestFee(t *testing.T) { if prices.Fee(1) != 500 { t.Fail() } }\n",
	})
	report := find(t, repo, Request{Paths: []string{"prices"}})
	want(t, report, 1, "prices/prices.go:3 survived `cents >= 5000` becomes `cents > 5000`", "prices/prices.go:12 uncovered `cents - 1` becomes `cents + 1`")
	if !slices.ContainsFunc(report.Trials, func(trial mutate.Trial) bool { return trial.Line == 9 && trial.Outcome == mutate.Unbuilt }) {
		t.Errorf("strings cannot be subtracted: %+v", report.Trials)
	}
}

func TestPythonNeverRunsAStaleCompiledFile(t *testing.T) {
	tooltest.Need(t, "python3")
	t.Parallel()
	// Both mutants leave the file's size as it is.
	repo := shop(t, "run: env -u PYTHONDONTWRITEBYTECODE python3 -S -c 'import fees; assert fees.A == 3'", files{"fees.py": "A = 2 + 1\nB = 2 + 2\n"})
	want(t, find(t, repo, Request{Paths: []string{"fees.py"}}), 1, "fees.py:2 survived `2 + 2` becomes `2 - 2`")
}

func TestAHeaderThatTheMakefileDoesNotList(t *testing.T) {
	tooltest.Need(t, "make")
	tooltest.Need(t, "cc")
	t.Parallel()
	repo := shop(t, "run: make -s shop && ./shop", files{
		"Makefile": "shop: shop.c\n\t$(CC) -Wextra -Wall -Werror -o shop shop.c\n",
		"shop.c":   "#include \"shop.h\"\nint main(void) {\n  return fee(1, 0) != 500;\n}\n",
		"shop.h":   "static int fee(int cents, int staff) {\n  if (cents >= 5000)\n    return cents;\n  if (staff)\n    return cents;\n  return cents + 499;\n}\n",
	})
	want(t, find(t, repo, Request{Paths: []string{"shop.c", "shop.h"}}), 2, "shop.h:2 survived `cents >= 5000` becomes `cents > 5000`", "shop.h:4 survived `staff` becomes `false`")
}

func TestLintersAreNoTests(t *testing.T) {
	for command, linter := range map[string]bool{
		"go vet ./...": true, "python3 TEST_CASE/tools/python_env.py run ruff check src tests/": true, "cargo clippy --tests": true, "npm run lint": true,
		"shellcheck bin/*": true, `test -z "$(gofmt -l .)"`: true, "flake8 src tests": true,
		"go vet ./... && go test ./...": false, "npm run lint && npm test": false, "sh check.sh --format tap": false, "make check": false, "./run ./lint/": false,
		"tsc && node --test": false, "./shop format 3 | grep 3.00": false,
	} {
		if got := isLinter(&workspace.Runner{Name: "check", Run: command}); got != linter {
			t.Errorf("%s: got %v", command, got)
		}
	}
}

func TestGoMeasuresNoCoverageOnAMutant(t *testing.T) {
	for command, want := range map[string]string{
		`go test -json -covermode=atomic -coverprofile="$QA_OUT/cover.out" ./...`: "go test -json ./...",
		`go test -coverpkg=$(go list) ./...`:                                      `go test -coverpkg=$(go list) ./...`,
		`go test -coverprofile=c ./... && ./gate c`:                               `go test -coverprofile=c ./... && ./gate c`,
	} {
		if got := withoutGoCoverage(command); got != want {
			t.Errorf("%s: got %s", command, got)
		}
	}
}
