package scaffold

import (
	"path"
	"slices"
	"strings"

	"qabot/internal/lazyregexp"
	"qabot/internal/workspace"
	"qabot/templates"
)

var (
	cmakeTests   = lazyregexp.MustCompile(`(?im)^\s*(add_test|\w+_discover_tests|gtest_add_tests)\s*\(`)
	cmakeProject = lazyregexp.MustCompile(`(?im)^\s*project\s*\(`)
	// cmakeSwitch is an option that builds the ordinary tests.
	cmakeSwitch = lazyregexp.MustCompile(`(?im)^\s*(?:cmake_dependent_)?option\s*\(\s*(\w*test(?:s|ing)?)\s`)
	specialTest = lazyregexp.MustCompile(`(?i)fuzz|bench|perf|cuda|gpu|slow|long|stress|system|install|network|remote|integration|extra|develop|gtest|googletest|doctest|latest|(^|_)(no|disable|skip|without|use)_`)
	// cmakeLateTarget builds the tests of a project that keeps them out of "all".
	cmakeLateTarget = lazyregexp.MustCompile(`(?i)add_custom_target\s*\(\s*((?:build|all|unit)?[_-]?tests)\b`)
	runsCMake       = lazyregexp.MustCompile(`\b(ctest|cmake)\b`)
)

func findCMake(d *detection) {
	for _, dir := range outermost(d.folders("CMakeLists.txt")) {
		files := below(dir, d.find("CMakeLists.txt", "*.cmake"))
		if !d.matches(cmakeProject, path.Join(dir, "CMakeLists.txt")) || !d.matches(cmakeTests, files...) {
			continue
		}
		script := tool(dir, "cmake-test.sh")
		configure, targets := script+" --configure", ""
		for _, match := range cmakeSwitch.FindAllStringSubmatch(d.readIn(dir, "CMakeLists.txt", "cmake/*.cmake"), -1) {
			if flag := " -D" + match[1] + "=ON"; !specialTest.MatchString(match[1]) && !strings.Contains(configure, flag) {
				configure += flag
			}
		}
		own := d.readIn(dir, "CMakeLists.txt", "test*/CMakeLists.txt")
		if match := cmakeLateTarget.FindStringSubmatch(own); match != nil && strings.Contains(own, "EXCLUDE_FROM_ALL") {
			targets = " " + match[1]
		}
		d.add(dir, check{Title: "CTest tests pass", covers: runsCMake, Runner: workspace.Runner{
			Name: "ctest", Requires: []string{"cmake", "ctest"}, Setup: in(dir, configure),
			Run: in(dir, script+targets), Only: in(dir, script+" --only"+targets), Report: report("junit", junitInOut),
		}})
	}
}

var automakeTests = lazyregexp.MustCompile(`(?m)^\s*(TESTS\s*\+?=|check-local:)`)

func findMake(d *detection) {
	if d.has("configure.ac", "configure") && d.matches(automakeTests, d.find("Makefile.am")...) && !d.hasTests() {
		c := check{Title: "make check passes", Runner: workspace.Runner{
			Name: "make-check", Requires: []string{"make"}, Setup: "test -f Makefile || sh configure", Run: "make check VERBOSE=1",
		}}
		if !d.has("configure") {
			c.Requires, c.Setup = append(c.Requires, "autoreconf"), "test -f Makefile || { autoreconf --install && sh configure; }"
		}
		d.add(".", c)
		return
	}
	var done []string
	for _, dir := range d.folders("GNUmakefile", "makefile", "Makefile") {
		m := readMakefile(d.project, dir)
		target := m.testTarget()
		// Further down, a Makefile is often a part of the one above, or of another build.
		if target == "" || nearest(done, dir) != "" || isSample(dir) || (dir != "." && len(done) == 0 && d.hasTests()) {
			continue
		}
		if done = append(done, dir); d.addsNothing(dir, m.commands(target)) {
			continue
		}
		d.add(dir, check{Title: "make " + target + " passes", Runner: workspace.Runner{
			Name: "make-" + target, Requires: []string{"make"}, Run: in(dir, makeTest(m, target)...),
		}})
		if target == "test" && len(m.rules["check"].recipe) > 0 {
			d.addNote("make_check", templates.Values{"Folder": dir})
		}
	}
}

func makeTest(m makefile, target string) []string {
	if m.isPhony(target) {
		return []string{"make " + target}
	}
	// make would take a file or a folder of this name for a finished run.
	steps := []string{"make --eval=.PHONY:" + target + " " + target}
	recipe := strings.ReplaceAll(strings.Join(m.rules[target].recipe, "\n"), "$@", target) + " "
	if links := lazyregexp.MustCompile(`-o *` + target + `\s`); links.MatchString(recipe) && !strings.Contains(recipe, "./"+target) {
		steps = append(steps, "./"+target) // the rule only builds it
	}
	return steps
}

var (
	runsScript = lazyregexp.MustCompile(`^(\w+=\S* +)*(\./|(ba)?sh +[^-]|tests?/)`)
	// testsMoreGo is a flag with which go test finds failures that it does not find without.
	testsMoreGo = lazyregexp.MustCompile(`\s--?(tags|race)\b`)
)

// addsNothing reports whether a Makefile's tests are only those that have their cases already.
func (d *detection) addsNothing(dir string, commands []string) bool {
	if d.hasIn(dir, "CMakeLists.txt") && slices.ContainsFunc(d.checks, func(c check) bool { return c.covers == runsCMake }) {
		return true // a second way to build the same code
	}
	covered := false
	for _, line := range commands {
		switch {
		case runsGo.MatchString(line) && testsMoreGo.MatchString(line):
			return false
		case slices.ContainsFunc(d.checks, func(c check) bool { return c.covers != nil && c.covers.MatchString(line) }):
			covered = true
		case runsScript.MatchString(line):
			return false
		}
	}
	return covered
}
