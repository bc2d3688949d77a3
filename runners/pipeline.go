package runners

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// stage is a command of a pipeline that is not its last, so that the shell drops its exit code.
type stage struct {
	start, end int // in the shell command
	text       string
	// filters is set for a `grep -v` in the middle, whose exit code 1 says only that nothing was left.
	filters bool
	// readerLeaves is set when a later command may stop reading early, as head does.
	readerLeaves bool
}

// stagesSuffix makes the name of the file where stages leave their exit codes from QA_SIDE_CHANNEL's.
const stagesSuffix = ".stages"

// watchStages makes each stage write down its exit code. pipefail would not do: dash lacks it, and
// after a harmless SIGPIPE it changes which commands run, as in `yes | head -1 && test`.
func watchStages(command string, stages []stage) string {
	type insertion struct {
		at   int
		text string
	}
	var insertions []insertion
	for i, s := range stages {
		// The inner subshell keeps an exec, or a trap of the stage's own, from undoing this one.
		trap := fmt.Sprintf(`( trap 'echo %d $? >>"$%s%s"' EXIT; ( `, i, varSideChannel, stagesSuffix)
		insertions = append(insertions, insertion{s.start, trap}, insertion{s.end, " ) ) "})
	}
	slices.SortStableFunc(insertions, func(a, b insertion) int { return cmp.Compare(b.at, a.at) })
	for _, in := range insertions {
		command = command[:in.at] + in.text + command[in.at:]
	}
	return command
}

var (
	givesUp     = regexp.MustCompile(`\b(?:exit|false|return)\b`)
	leavesEarly = regexp.MustCompile(`\|\s*(?:head|sed|awk|read|cmp|[ef]?grep\s+(?:-\S+\s+)*(?:-[A-Za-z]*[qml]|--quiet|--max-count))`)
	grepInvert  = regexp.MustCompile(`^[ef]?grep\s+(?:-\S+\s+)*(?:-[A-Za-z]*v|--invert-match)`)
)

// findStages leaves out the pipelines whose failure the command deals with itself:
// those in a condition, after "!", before "|| true", in "$(...)" or in the background.
func findStages(command string) (stages []stage) {
	file := parseShell(command)
	if file == nil {
		return nil
	}
	var visit func(syntax.Node) bool
	walk := func(statements ...*syntax.Stmt) bool {
		for _, statement := range statements {
			syntax.Walk(statement, visit)
		}
		return false
	}
	visit = func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			return false
		case *syntax.Stmt:
			return !node.Negated && !node.Background
		case *syntax.WhileClause:
			return walk(node.Do...)
		case *syntax.IfClause:
			for branch := node; branch != nil; branch = branch.Else {
				walk(branch.Then...)
			}
			return false
		case *syntax.BinaryCmd:
			if node.Op == syntax.OrStmt && !givesUp.MatchString(command[node.OpPos.Offset():node.End().Offset()]) {
				return walk(node.Y)
			}
			if isPipe(node) {
				stages = append(stages, stageBefore(node, command))
			}
		}
		return true
	}
	walk(file.Stmts...)
	slices.SortFunc(stages, func(a, b stage) int { return cmp.Compare(a.start, b.start) })
	return stages
}

// parseShell is nil for a command with no pipe, and for one that the shell will have to complain of.
func parseShell(command string) *syntax.File {
	if !strings.Contains(command, "|") {
		return nil
	}
	for _, language := range []syntax.LangVariant{syntax.LangPOSIX, syntax.LangBash} { // sh may be bash
		file, err := syntax.NewParser(syntax.Variant(language)).Parse(strings.NewReader(command), "")
		if err == nil && (language == syntax.LangBash || !strings.Contains(command, "[[ ")) {
			return file
		}
	}
	return nil
}

func isPipe(node *syntax.BinaryCmd) bool { return node.Op == syntax.Pipe || node.Op == syntax.PipeAll }

func stageBefore(pipe *syntax.BinaryCmd, command string) stage {
	statement, middle := pipe.X, false
	if earlier, ok := statement.Cmd.(*syntax.BinaryCmd); ok && isPipe(earlier) {
		statement, middle = earlier.Y, true
	}
	s := stage{start: int(statement.Pos().Offset()), end: int(pipe.OpPos.Offset())}
	s.text = strings.TrimSpace(command[s.start:s.end])
	rest, _, _ := strings.Cut(command[s.end:], "\n")
	s.readerLeaves = leavesEarly.MatchString(rest + command[s.end:pipe.End().Offset()])
	s.filters = middle && grepInvert.MatchString(s.text)
	return s
}

// brokenPipe is how programs that catch SIGPIPE complain of it.
var brokenPipe = regexp.MustCompile(`(?i)broken ?pipe|\bEPIPE\b`)

// failedStage reads what watchStages wrote, and finds the first stage that failed for more than its reader's leaving.
func failedStage(stages []stage, written, output string) (failed stage, code int) {
	const exitSIGPIPE, pythonCannotFlush, curlCannotWrite = 141, 120, 23
	first := len(stages)
	for line := range strings.Lines(written) {
		var at, exit int
		if _, err := fmt.Sscan(line, &at, &exit); err != nil || at < 0 || at >= first {
			continue
		}
		switch s := stages[at]; {
		case exit == 0, exit == exitSIGPIPE, exit == 1 && s.filters:
		case exit == pythonCannotFlush && strings.Contains(s.text, "python"), exit == curlCannotWrite && strings.Contains(s.text, "curl "):
		case s.readerLeaves && brokenPipe.MatchString(output):
		default:
			first, failed, code = at, s, exit
		}
	}
	return failed, code
}
