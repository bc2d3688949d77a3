package scaffold

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"qabot/internal/lazyregexp"
	"qabot/internal/qa"
	"qabot/internal/workspace"
	"qabot/templates"
)

const (
	testsPass  = "Every test passes, and the report lists at least one."
	exitsZero  = "It exits with 0."
	junitInOut = "$QA_OUT/junit.xml"
	// maxModuleCases bounds a build that takes seconds to start, and starts once for each case.
	maxModuleCases = 20
)

// check is something that a project can be tested with: a runner and its one case.
type check struct {
	workspace.Runner
	ID       qa.CaseID
	Title    string
	Priority qa.Priority
	Status   qa.Status
	Expected string

	// covers matches the commands in a Makefile that run the same suite.
	covers *lazyregexp.Regexp
}

// Note is something that init has to tell. The template "init.NAME" words it.
type Note struct {
	Name   string
	Values templates.Values
}

// detection is what a project was found to have.
type detection struct {
	project
	checks []check
	notes  []Note
}

// detect lists a project's checks, tests first.
func detect(p project) *detection {
	d := &detection{project: p}
	for _, find := range []func(*detection){
		findGo, findPython, findJavaScript, findCargo, findMaven, findGradle, findDotnet, findCMake, findBats, findScripts,
		findMake, // last, as a Makefile often only calls the others
	} {
		find(d)
	}
	slices.SortStableFunc(d.checks, func(a, b check) int { return int(a.Priority - b.Priority) })
	return d
}

var notInName = lazyregexp.MustCompile(`[^\pL\d]+`)

// add takes a check, and tells it from others of its kind by the part of the project that it is for.
func (d *detection) add(part string, c check) {
	if part != "." {
		c.Name, c.Title = c.Name+"-"+part, c.Title+" in "+part
	}
	stem := strings.Trim(notInName.ReplaceAllString(c.Name, "-"), "-")
	c.Name, c.Status = stem, qa.Active
	for n := 2; slices.ContainsFunc(d.checks, func(other check) bool { return other.Name == c.Name }); n++ {
		c.Name = fmt.Sprintf("%s-%d", stem, n)
	}
	switch {
	case c.Expected != "":
	case c.Report != nil:
		c.Expected = testsPass
	default:
		c.Expected = exitsZero
	}
	d.checks = append(d.checks, c)
}

func (d *detection) addNote(name string, values templates.Values) {
	d.notes = append(d.notes, Note{name, values})
}

// leaveOut tells of tests that get no case, since they seem to be an example's.
func (d *detection) leaveOut(dir string) { d.addNote("sample", templates.Values{"Folder": dir}) }

func (d *detection) hasTests() bool {
	return slices.ContainsFunc(d.checks, func(c check) bool { return c.Priority == qa.P0 })
}

// lint is a check of style, which matters less than a test.
func lint(name, run string, requires ...string) check {
	return check{
		Runner: workspace.Runner{Name: name, Requires: requires, Run: run},
		Title:  name + " finds nothing", Priority: qa.P1, Expected: "It finds nothing, and exits with 0.",
	}
}

func report(format, path string) *workspace.ReportSpec {
	return &workspace.ReportSpec{Format: format, Path: path}
}

var safeWord = lazyregexp.MustCompile(`^[\w.:@][\w./:@=-]*$`)

// shellWord quotes a word, and keeps it from being taken for an option.
func shellWord(word string) string {
	if safeWord.MatchString(word) {
		return word
	}
	return "'./" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// shellWords are paths as seen from a folder, each with a space before it.
func shellWords(dir string, names []string) (words string) {
	for _, name := range names {
		words += " " + shellWord(relative(dir, name))
	}
	return words
}

// in makes a command of steps that run one after another in a folder. Empty steps are dropped.
func in(dir string, steps ...string) string {
	steps = slices.DeleteFunc(steps, func(step string) bool { return step == "" })
	if dir != "." && len(steps) > 0 {
		steps = slices.Insert(steps, 0, "cd "+shellWord(dir))
	}
	return strings.Join(steps, " && ")
}

// tool is the command that starts one of init's scripts from a folder.
func tool(dir, name string) string {
	if path.Ext(name) == ".py" {
		return "python3 " + toolPath(dir, name)
	}
	return "sh " + toolPath(dir, name)
}

func toolPath(dir, name string) string {
	return strings.Repeat("../", len(segments(dir))) + toolDir + "/" + name
}

// ignoring is a step that has git ignore what a build makes, or nothing if the project has seen to that.
func (p project) ignoring(dir string, made ...string) string {
	made = slices.DeleteFunc(made, func(name string) bool {
		return p.mentions(strings.TrimSuffix(name, "/"), ".gitignore", path.Join(dir, ".gitignore"))
	})
	if len(made) == 0 {
		return ""
	}
	return tool(dir, "ignore.sh") + " " + strings.Join(made, " ")
}

// ownCases returns the tested modules of one build that get a case to themselves. The first
// shares its case with all the rest, so that a module that is added later is tested too.
func ownCases(tested []string) []string {
	if len(tested) == 0 || len(tested) > maxModuleCases {
		return nil
	}
	return tested[1:]
}

// submatch returns the first group of a pattern's first match, or nothing.
func submatch(pattern *lazyregexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
