package scaffold

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"qabot/internal/lazyregexp"
	"qabot/internal/workspace"
)

// manifest is what init needs of package.json.
type manifest struct {
	Scripts    map[string]string `json:"scripts"`
	Workspaces json.RawMessage   `json:"workspaces"` // a list, or {"packages": a list}
}

func (p project) manifest(dir string) manifest {
	var m manifest
	_ = json.Unmarshal([]byte(p.read(path.Join(dir, "package.json"))), &m) // what cannot be read has no scripts
	return m
}

var (
	callsScripts = lazyregexp.MustCompile(`\b(?:npm|pnpm|yarn|run-[sp]|npm-run-all2?|concurrently|node --run)\b([^&|;]*)`)
	// reportingFramework is one that js-hook gives a report.
	reportingFramework = lazyregexp.MustCompile(`(?m)(^|[\s/"'])(jest|vitest|_?mocha|react-scripts test)(\.js)?($|[\s"'])|\b(node|tsx) ([^&|;\n]* )?--test($|\s)`)
	// eachPackage is a command that runs a script in a workspace's packages.
	eachPackage = lazyregexp.MustCompile(`--workspaces?\b|\s-ws\b|\bnpm .*-w\s|\bpnpm .*(-r|--recursive|--filter|-F)\b|\byarn workspaces?\b|\b(lerna|turbo|nx|wsrun)\s`)
	noTests     = lazyregexp.MustCompile(`^\s*(echo\b[^&;|]*((&&|;) *exit \d)?|true|exit 0|:)?\s*$`)
	compiles    = lazyregexp.MustCompile(`\b(build|compile|tsc|tsup|tshy|tsdown|rollup|babel|webpack|unbuild|esbuild|microbundle)\b`)
	runsBuild   = lazyregexp.MustCompile(`^(npm run|pnpm( -r)?( run)?|yarn( run)?) build($|\s)`)
	runsNpmTest = lazyregexp.MustCompile(`\b(npm|pnpm|yarn)\b.* (t|test\S*|jest|vitest|mocha)($|\s)|\b(jest|vitest|mocha)\b`)
)

// reach lists the scripts that running one runs: itself, its hooks, and those that they call.
func (m manifest) reach(name string) []string {
	var names []string
	var visit func(string)
	visit = func(name string) {
		if m.Scripts[name] == "" || slices.Contains(names, name) {
			return
		}
		names = append(names, name)
		visit("pre" + name)
		visit("post" + name)
		for _, call := range callsScripts.FindAllStringSubmatch(m.Scripts[name], -1) {
			for word := range strings.FieldsSeq(call[1]) {
				for script := range m.Scripts {
					if selectsScript(strings.Trim(word, `"'`), script) {
						visit(script)
					}
				}
			}
		}
	}
	visit(name)
	return names
}

// selectsScript reports whether a word stands for a script: as its name, a glob, or pnpm's /expression/.
func selectsScript(word, script string) bool {
	if len(word) > 2 && strings.HasPrefix(word, "/") && strings.HasSuffix(word, "/") {
		matches, _ := regexp.MatchString(word[1:len(word)-1], script)
		return matches
	}
	return doublestar.MatchUnvalidated(strings.TrimPrefix(word, "npm:"), script)
}

// text joins all the scripts that running one runs.
func (m manifest) text(name string) string {
	var text strings.Builder
	for _, name := range m.reach(name) {
		text.WriteString(m.Scripts[name] + "\n")
	}
	return text.String()
}

func (m manifest) hasTests() bool { return !noTests.MatchString(m.Scripts["test"]) }

var (
	scriptCommand = lazyregexp.MustCompile(`[^&|;\n]+`)
	// notAName is an option, or what chooses the packages. Any other value of an option may name a script.
	notAName   = lazyregexp.MustCompile(`\s--(filter|exclude|scope|ignore)[= ]\S+|\s-[\w-]+(=\d+)?|[=,"']`)
	delegating = lazyregexp.MustCompile(`^(npm|pnpm|yarn|turbo|nx|lerna|wsrun|run-[sp]|npm-run-all2?|run|run-many|recursive|workspaces|foreach|test|build|lint)$`)
)

// onlyDelegates reports whether the test script tests nothing but what the packages' test scripts do.
// When in doubt it says no, since it is better to run a test twice than never.
func (m manifest) onlyDelegates() bool {
	notTests := slices.Concat(m.reach("build"), m.reach("lint"))
	for _, name := range slices.DeleteFunc(m.reach("test"), func(name string) bool { return slices.Contains(notTests, name) }) {
		for _, command := range scriptCommand.FindAllString(m.Scripts[name], -1) {
			for word := range strings.FieldsSeq(notAName.ReplaceAllString(command, " ")) {
				if ownScript := m.Scripts[word] != "" && !eachPackage.MatchString(command); !ownScript && !delegating.MatchString(word) {
					return false
				}
			}
		}
	}
	return eachPackage.MatchString(m.text("test"))
}

func findJavaScript(d *detection) {
	packages := d.folders("package.json")
	var members []string // of the workspaces so far
	for _, dir := range packages {
		own := d.workspaceMembers(dir, packages)
		switch {
		case slices.Contains(members, dir) || (!d.manifest(dir).hasTests() && len(own) == 0):
		case isSample(dir) || testFolder.MatchString(dir):
			d.leaveOut(dir)
		default:
			members = append(members, own...)
			d.addJavaScript(dir, own)
		}
	}
}

// workspaceMembers lists the packages of the npm, Yarn or pnpm workspace in a folder.
func (p project) workspaceMembers(dir string, packages []string) []string {
	var listed struct{ Packages []string }
	if raw := p.manifest(dir).Workspaces; json.Unmarshal(raw, &listed.Packages) != nil && json.Unmarshal(raw, &listed) != nil {
		_ = yaml.Unmarshal([]byte(p.read(path.Join(dir, "pnpm-workspace.yaml"))), &listed) // none is no workspace
	}
	return slices.DeleteFunc(below(dir, packages), func(member string) bool {
		included := false
		for _, glob := range listed.Packages {
			if pattern, excludes := strings.CutPrefix(glob, "!"); doublestar.MatchUnvalidated(path.Clean(pattern), relative(dir, member)) {
				included = !excludes
			}
		}
		return member == dir || !included
	})
}

func (p project) packageManager(dir string) string {
	switch {
	case p.hasIn(dir, "pnpm-lock.yaml", "pnpm-workspace.yaml"):
		return "pnpm"
	case p.hasIn(dir, "yarn.lock", ".yarnrc.yml"):
		return "yarn"
	}
	return "npm"
}

// addJavaScript adds the checks of a package, and of the members of its workspace.
func (d *detection) addJavaScript(root string, members []string) {
	m, manager := d.manifest(root), d.packageManager(root)
	tested := slices.DeleteFunc(slices.Clone(members), func(dir string) bool { return !d.manifest(dir).hasTests() })
	// A script that only runs the members' own gives way to their cases.
	if m.hasTests() && (len(tested) == 0 || !m.onlyDelegates()) {
		tested = slices.Insert(tested, 0, root)
	}
	build := ""
	if script := d.buildScript(root, slices.Contains(tested, root)); script != "" {
		build = manager + " run " + script
	}
	base := workspace.Runner{
		Requires: []string{"node", manager},
		Setup:    in(root, d.ignoring(root, "node_modules/"), tool(root, "js-install.sh"), build),
	}
	for i, dir := range tested {
		script, arguments := in(dir, tool(dir, "js-test.sh")), " "+manager+" test"
		if i == 0 && len(members) > 0 { // the first case also tests a package that is added later
			script, arguments = in(root, tool(root, "js-workspace.sh")), " "+manager+shellWords(root, tested[:1])
			if len(tested) > 1 {
				arguments += " --except" + shellWords(root, tested[1:])
			}
		}
		c := check{Title: "JavaScript tests pass", covers: runsNpmTest, Runner: base}
		c.Name, c.Run = "npm-test", script+arguments
		if canReport(manager, d.manifest(dir).text("test")) {
			c.Only = script + " --only" + arguments
			c.Report, c.Coverage = report("junit", "$QA_OUT/junit*.xml"), report("lcov", "$QA_OUT/coverage/lcov.info")
		}
		d.add(dir, c)
	}
	for _, kind := range [][2]string{{"npm-lint", "lint"}, {"npm-format", m.formatScript()}} {
		name, script := kind[0], kind[1]
		if m.onlyChecks(script) && (!slices.Contains(tested, root) || !slices.Contains(m.reach("test"), script)) {
			c := lint(name, in(root, manager+" run "+script), base.Requires...)
			c.Title, c.Setup = "The "+script+" script finds nothing", base.Setup
			d.add(root, c)
		}
	}
}

// canReport reports whether js-hook will meet a framework in a script. istanbul runs one inside
// itself, and Yarn puts its own node first on PATH, so that a new NODE_OPTIONS loses the hook.
func canReport(manager, script string) bool {
	losesHook := manager == "yarn" && strings.Contains(script, "NODE_OPTIONS=") && !strings.Contains(script, "$NODE_OPTIONS")
	return reportingFramework.MatchString(script) && !strings.Contains(script, "istanbul ") && !losesHook
}

// buildScript names the script that must run before the tests, if their own scripts do not see to it.
func (p project) buildScript(dir string, runsOwnTest bool) string {
	m := p.manifest(dir)
	inTest := slices.Contains(m.reach("test"), "build")
	switch {
	case m.Scripts["build"] == "", inTest && runsOwnTest:
	case inTest, p.runsBefore(runsBuild, runsNpmTest), !runsOwnTest && p.hasIn(dir, "turbo.json", "nx.json"):
		return "build"
	}
	if compiles.MatchString(m.text("prepare")) { // an installation runs it, but a later commit needs it again
		return "prepare"
	}
	return ""
}

func (m manifest) formatScript() string {
	for _, name := range []string{"format:check", "format-check", "fmt:check", "check-format", "prettier:check"} {
		if m.Scripts[name] != "" {
			return name
		}
	}
	if strings.Contains(m.Scripts["format"], "--check") {
		return "format"
	}
	return ""
}

// onlyChecks reports whether a script exists and leaves the files alone.
func (m manifest) onlyChecks(name string) bool {
	return m.Scripts[name] != "" && !rewrites.MatchString(m.text(name))
}
