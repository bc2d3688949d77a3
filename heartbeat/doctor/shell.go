package doctor

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// needs is what a shell command is sure to use, as far as that shows without running it.
type needs struct {
	// programs are looked up on the PATH.
	programs []string
	// files are run or read, by their paths from the workspace.
	files []string
	// start is the file that the first call runs, if it runs one. Later ones may be made by then.
	start string
}

const builtins = ": [ [[ alias break command continue echo false getopts hash kill local printf pwd read readonly set shift test trap true type ulimit umask unset wait"

// needsOf reads the calls at the start of a command. It stops at the first thing that
// may change where programs are found, or whether the rest runs, so that it never warns in vain.
func needsOf(command string) needs {
	var n needs
	if file, err := syntax.NewParser().Parse(strings.NewReader(command), ""); err == nil {
		_ = slices.ContainsFunc(file.Stmts, func(s *syntax.Stmt) bool { return !n.statement(s) })
	}
	return n
}

// statement reports whether what follows can still be read.
func (n *needs) statement(s *syntax.Stmt) bool {
	switch cmd := s.Cmd.(type) {
	case *syntax.BinaryCmd:
		return cmd.Op != syntax.OrStmt && n.statement(cmd.X) && n.statement(cmd.Y)
	case *syntax.CallExpr:
		if slices.ContainsFunc(cmd.Assigns, func(a *syntax.Assign) bool { return a.Name.Value == "PATH" }) {
			return false
		}
		words := make([]string, len(cmd.Args))
		for i, word := range cmd.Args {
			words[i] = word.Lit()
		}
		return n.call(words)
	}
	return false
}

// call takes a program and its arguments. A word that the shell would expand is empty.
func (n *needs) call(words []string) bool {
	if len(words) == 0 {
		return true
	}
	program, argument := words[0], ""
	if len(words) > 1 && !strings.HasPrefix(words[1], "-") {
		argument = words[1]
	}
	switch base := path.Base(program); {
	case program == "", slices.Contains([]string{"cd", "pushd", "eval", "exit", "return", "export"}, program):
		return false
	case program == "exec", base == "env":
		return argument != "" && !strings.Contains(argument, "=") && n.call(words[1:])
	case program == ".", program == "source":
		n.addFile(argument)
		return false
	case slices.Contains(strings.Fields(builtins), program):
		return true
	case slices.Contains([]string{"sh", "bash", "python", "python3", "node", "perl", "ruby"}, base):
		n.addFile(argument)
	case slices.Contains([]string{"npm", "npx", "pnpm", "yarn"}, base) && argument != "ci" && argument != "install":
		n.files = append(n.files, "node_modules") // which a project with no dependency lacks
	}
	if strings.Contains(program, "/") && !path.IsAbs(program) {
		n.addFile(program)
	} else {
		n.programs = append(n.programs, program)
	}
	return true
}

func (n *needs) addFile(name string) {
	if name != "" && !path.IsAbs(name) {
		if len(n.programs)+len(n.files) == 0 {
			n.start = path.Clean(name)
		}
		n.files = append(n.files, path.Clean(name))
	}
}

func (n *needs) add(other needs) {
	n.programs, n.files = append(n.programs, other.programs...), append(n.files, other.files...)
}
