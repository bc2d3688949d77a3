package scaffold

import (
	"path"
	"slices"
	"strings"

	"qabot/internal/lazyregexp"
	"qabot/internal/workspace"
)

var (
	goTest    = lazyregexp.MustCompile(`(?m)^func (Test|Fuzz)([^a-z]\w*)?\(\w* ?\*\w*\.?[TF]\)|// (Unordered o|O)utput:`)
	goWorkUse = lazyregexp.MustCompile(`(?m)^\s*(?:use\s+)?"?([\w./-]+)"?\s*(?://.*)?$`)
	runsGo    = lazyregexp.MustCompile(`\bgo test\b|gotestsum|\$[({]GO\w*[)}] test|GOTEST`)
	// gofmtCheck is gofmt when it lists files, however the project then fails on the list.
	gofmtCheck = lazyregexp.MustCompile(`\bgofmt( -[a-z]+)* -[ld]( -[a-z]+)* \.[^\w/]*$`)

	goLinters = []linter{
		{"go-vet", "go", lazyregexp.MustCompile(`^(go vet\b.*)`)},
		{"golangci-lint", "golangci-lint", lazyregexp.MustCompile(`^(golangci-lint run\b.*)`)},
		{"staticcheck", "staticcheck", lazyregexp.MustCompile(`^(staticcheck\b.*)`)},
	}
)

func findGo(d *detection) {
	modules := d.folders("go.mod")
	tests := byNearest(modules, d.find("*_test.go"))
	tested := slices.DeleteFunc(slices.Clone(modules), func(dir string) bool { return !d.matches(goTest, tests[dir]...) })
	for _, dir := range modules {
		work, listed := d.goWork(dir)
		goCommand := func(verb string) string {
			if dir != "." {
				verb += " -C " + shellWord(dir)
			}
			if work != "" && !listed {
				return "env GOWORK=off go " + verb
			}
			return "go " + verb
		}
		setup := goCommand("mod download")
		if listed { // that would fetch for every member, and add to go.work.sum
			setup = goCommand("list") + " -deps -test ./... >/dev/null"
		} else if d.hasIn(dir, "vendor/modules.txt") {
			setup = ""
		}
		switch hasTests := slices.Contains(tested, dir); {
		case isSample(dir) && !listed:
			if hasTests {
				d.leaveOut(dir)
			}
			continue
		case hasTests:
			d.add(dir, check{Title: "Go tests pass", covers: runsGo, Runner: workspace.Runner{
				Name: "go-test", Requires: []string{"go"}, Setup: setup,
				Run:    goCommand("test") + ` -count=1 -json -coverprofile="$QA_OUT/cover.out" ./...` + d.otherGoModules(dir, tested),
				Only:   goCommand("test") + ` -count=1 -json -run "$QA_TEST_PATTERN" "${QA_SUITE:-./...}"`,
				Report: report("gotest", ""), Coverage: report("gocover", "$QA_OUT/cover.out"),
			}})
		}
		d.addLinters(dir, setup, goLinters)
	}
	d.addGofmt()
}

// otherGoModules gives the first case of a go.work the packages of each module that has no case, so that one that is added later is tested too.
func (p project) otherGoModules(module string, tested []string) string {
	work, _ := p.goWork(module)
	members := slices.DeleteFunc(slices.Clone(tested), func(dir string) bool {
		its, listed := p.goWork(dir)
		return its != work || !listed
	})
	if len(members) == 0 || members[0] != module {
		return ""
	}
	return " $(" + tool(".", "go-other-modules.sh") + shellWords(".", members) + ")"
}

// goWork finds the folder of the go.work above a module, if there is one, and whether it lists the module.
func (p project) goWork(module string) (dir string, listed bool) {
	if dir = nearest(p.folders("go.work"), module); dir == "" {
		return "", false
	}
	uses := goWorkUse.FindAllStringSubmatch(p.read(path.Join(dir, "go.work")), -1)
	return dir, slices.ContainsFunc(uses, func(use []string) bool { return path.Join(dir, use[1]) == module })
}

func (d *detection) addGofmt() {
	for _, c := range d.commands {
		if flags := gofmtCheck.FindString(c.text); flags != "" && c.dir == "." && !strings.Contains(flags, " -w") {
			gofmt := "gofmt -l"
			if strings.Contains(flags, " -s") {
				gofmt += " -s"
			}
			// gofmt itself exits with 0 whatever it lists.
			d.add(".", lint("gofmt", "{ "+gofmt+` . 2>&1 || true; } | awk '!/(^|\/)(vendor|testdata|\.qa)\// { print "not formatted:", $0; bad = 1 } END { exit bad }'`, "gofmt"))
			return
		}
	}
}
