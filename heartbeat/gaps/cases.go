package gaps

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"qabot/internal/qa"
	"qabot/internal/workspace"
)

// Unsafe names the key by which a runner could reach real equipment or data, so that no mutant may run on it. It is "" for a safe runner.
func Unsafe(runner *workspace.Runner) string {
	switch {
	case runner.Lock != "":
		return "lock"
	case runner.Worker != "":
		return "worker"
	case len(runner.Secrets) > 0:
		return "secrets"
	case len(runner.Env) > 0:
		return "env"
	case len(runner.Environments) > 0:
		return "environments"
	case runner.Check != "":
		return "check"
	case runner.Subject != "":
		return "subject"
	}
	return ""
}

var (
	// linterCommand is one command that starts a linter, a formatter or a type checker.
	linterCommand = regexp.MustCompile(`^(?:\S+ ){0,4}(?:\S*[/(])?(?:[\w-]*lint[\w:-]*|go vet|\w*fmt|(?:run|dotnet|make) (?:format|type-?check)\S*|staticcheck|ruff|flake8|black|isort|` +
		`mypy|pyright|prettier|biome|xo|standard|tsc|clippy|shellcheck|cppcheck|clang-(?:tidy|format)|checkstyle\S*|spotless\S*)(?:\s|$)`)
	commandEnd = regexp.MustCompile(`&&|\|\||[;\n]`)
	// preparation is a command that tests nothing either way.
	preparation = regexp.MustCompile(`^(?:$|cd |set |export |exit )`)
)

// isLinter reports whether a runner only reads the code. Its complaint about a mutant says nothing of the tests.
func isLinter(runner *workspace.Runner) bool {
	commands := slices.DeleteFunc(commandEnd.Split(runner.Run, -1), func(command string) bool { return preparation.MatchString(strings.TrimSpace(command)) })
	return runner.Report == nil && len(commands) > 0 &&
		!slices.ContainsFunc(commands, func(command string) bool { return !linterCommand.MatchString(strings.TrimSpace(command)) })
}

// testCase is a case, and what its runs have shown of its tests. The zero TestID stands for the case's command as a whole.
type testCase struct {
	id      qa.CaseID
	binding workspace.Binding
	whole   *job
	parts   map[qa.TestID]*job
	// unusable says why it tells nothing of a mutant.
	unusable string
	coverage *qa.Coverage
	// failing tests do so with no mutant, and flaky ones both failed and passed on the same code.
	failing, flaky map[qa.TestID]bool
	// passes counts a test's passes by itself, and in runs where others failed.
	passes map[qa.TestID]int
	// alone is how long one test took by itself; zero until one did.
	alone time.Duration
}

// job is a way to run a case: all of it, one suite or one test.
type job struct {
	*testCase
	only qa.TestID
	// checked is set once it has run with no mutant, and sound if it passed then. usual is that run.
	checked, sound bool
	usual          observation
	// clean counts its runs in which nothing failed.
	clean int
	// latest and longest are the lengths of its runs with no mutant. Only the first of those builds everything.
	latest, longest time.Duration
	// recent is the length of its last full run on any code, and testTime the part of it that the tests account for.
	recent, testTime time.Duration
}

// part is the job that runs one suite or test of a case.
func (c *testCase) part(only qa.TestID) *job {
	if c.parts[only] == nil {
		c.parts[only] = &job{testCase: c, only: only}
	}
	return c.parts[only]
}

// canNarrow reports whether the case can run a part of itself.
func (c *testCase) canNarrow() bool { return c.binding.Runner.Only != "" && c.binding.Test.IsZero() }

// passesOf is how often a test that this job runs has passed.
func (j *job) passesOf(test qa.TestID) int {
	if j != j.whole {
		return j.clean + j.whole.passesOf(test)
	}
	return j.clean + j.passes[test]
}

// worthNarrowing reports whether one of the job's tests runs much quicker by itself, or may do so.
// It does not if most of a run goes into starting up. The same command is then quicker, as it has built everything already.
func (j *job) worthNarrowing() bool {
	const quicker, manySuites = 2, 5
	switch report := j.binding.Runner.Report; {
	case !j.canNarrow() || j.only.Name != "":
		return false
	case j.alone > 0:
		return quicker*j.alone < j.recent
	case j.testTime == 0 && report != nil && report.Format == "tap": // it need not give times
		return true
	}
	return quicker*j.testTime > j.recent || len(countBySuite(j.usual.passed)) >= manySuites
}

// startsQuickly reports whether one test by itself takes only a small part of the job's time.
func (j *job) startsQuickly() bool {
	const quicker = 6
	return j.worthNarrowing() && quicker*cmp.Or(j.alone, j.recent-j.testTime) < j.recent
}

// limit is the time after which a mutant's run is given up.
func (j *job) limit() time.Duration {
	const slower, margin = 4, 10 * time.Second
	return slower*j.latest + j.longest + margin
}

const retriesKey = "retries"

// chooseCases lists the cases that mutants may run on, and the runners that are left out, with the key that is the reason.
func chooseCases(rows []qa.Case, registry *workspace.Registry, automatic bool) (cases []*testCase, leftOut map[string]string) {
	leftOut = map[string]string{}
	for _, row := range rows {
		binding, bound := registry.Bind(row.ID)
		switch {
		case !bound || !row.Status.Runnable() || isLinter(binding.Runner):
		case Unsafe(binding.Runner) != "":
			leftOut[binding.Runner.Name] = Unsafe(binding.Runner)
		case automatic && binding.Runner.Retries == 0:
			leftOut[binding.Runner.Name] = retriesKey
		default:
			c := &testCase{id: row.ID, binding: binding, parts: map[qa.TestID]*job{}, flaky: map[qa.TestID]bool{}, passes: map[qa.TestID]int{}}
			c.whole = &job{testCase: c}
			cases = append(cases, c)
		}
	}
	// A case that is bound to one test adds nothing to a case that runs its whole suite.
	suites := map[*workspace.Runner]bool{}
	for _, c := range cases {
		runner := c.binding.Runner
		suites[runner] = suites[runner] || c.binding.Test.IsZero() && !strings.Contains(cmp.Or(runner.Run, runner.Script), "QA_CASE")
	}
	return slices.DeleteFunc(cases, func(c *testCase) bool { return !c.binding.Test.IsZero() && suites[c.binding.Runner] }), leftOut
}

// safeRegistry has only the runners that mutants may run on, so that not even the setup of another is run.
func safeRegistry(registry *workspace.Registry) *workspace.Registry {
	safe := *registry
	safe.Runners = map[string]*workspace.Runner{}
	for name, runner := range registry.Runners {
		if Unsafe(runner) == "" {
			safe.Runners[name] = runner
		}
	}
	return &safe
}
