// Package mutate proposes small faults in source code, to find out whether the tests would notice them.
//
// It follows Google's practice (Petrović et al., 2021): at most one mutant a line, and none in code
// that nobody would write a test for, such as logging. Each language's reader makes an outline of a
// file, and the operators work on that outline alone. The package runs nothing.
package mutate

import (
	"cmp"
	"fmt"
	"slices"
)

// Operator is a kind of fault.
type Operator string

// The operators.
const (
	Undo       Operator = "undo"       // a small fix is taken back
	Boundary   Operator = "boundary"   // >= becomes >
	Operand    Operator = "operand"    // a && b becomes a
	Condition  Operator = "condition"  // a branch is never taken
	Arithmetic Operator = "arithmetic" // + becomes -
	Equality   Operator = "equality"   // == becomes !=
	Removal    Operator = "removal"    // a statement is left out
	Constant   Operator = "constant"   // true becomes false, and 5 becomes 6
	Result     Operator = "result"     // a function returns nothing
	Crash      Operator = "crash"      // the program ends here, which shows whether a test gets this far
)

// byValue has first the operators whose survivors most often deserve a test.
var byValue = []Operator{Boundary, Undo, Operand, Condition, Arithmetic, Equality, Removal, Constant, Result, Crash}

func (o Operator) rank() int { return slices.Index(byValue, o) }

// Mutant is one small fault in one file.
type Mutant struct {
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Operator Operator `json:"operator"`
	// The edit puts After in place of Before, which starts at the byte Offset.
	Offset int    `json:"offset"`
	Before string `json:"before"`
	After  string `json:"after"`
	// From and To are the edit as people read it, without what only keeps a compiler content. To is empty for a removal.
	From string `json:"from"`
	To   string `json:"to,omitempty"`
	// Through is the last line of the block that the mutant switches off or takes back, if it does that.
	Through int `json:"through,omitempty"`
	// OtherEdits counts the edits of a fix that an Undo takes back besides the one in From and To.
	OtherEdits int `json:"other_edits,omitempty"`
}

// Apply returns the source with the fault in it. It fails if the source is not the one that the mutant was made from.
func (m Mutant) Apply(source []byte) ([]byte, bool) {
	end := m.Offset + len(m.Before)
	if m.Offset < 0 || end > len(source) || string(source[m.Offset:end]) != m.Before {
		return nil, false
	}
	return slices.Concat(source[:m.Offset], []byte(m.After), source[end:]), true
}

// ApplyAll returns the source with several faults in it. It fails if two of them overlap.
func ApplyAll(source []byte, mutants []Mutant) (_ []byte, ok bool) {
	next := len(source) // where the edit after this one starts
	for _, m := range slices.Backward(slices.SortedStableFunc(slices.Values(mutants), func(a, b Mutant) int { return a.Offset - b.Offset })) {
		if source, ok = m.Apply(source); !ok || m.Offset+len(m.Before) > next {
			return nil, false
		}
		next = m.Offset
	}
	return source, true
}

// String describes the fault in English. The template "gap.change" does so in the workspace's language.
func (m Mutant) String() string {
	switch {
	case m.OtherEdits > 0:
		m.OtherEdits = 0
		return m.String() + ", and the rest of this fix is reverted"
	case m.Operator == Crash:
		return fmt.Sprintf("the program crashes at `%s`", m.From)
	case m.To == "":
		return fmt.Sprintf("`%s` is removed", m.From)
	case m.Operator == Undo:
		return fmt.Sprintf("`%s` goes back to `%s`", m.From, m.To)
	}
	return fmt.Sprintf("`%s` becomes `%s`", m.From, m.To)
}

// Compare orders mutants so that the most telling come first.
func Compare(a, b Mutant) int { return cmp.Compare(a.Operator.rank(), b.Operator.rank()) }

// Generate returns the best mutant of each line that has one, in the order of the lines.
// It returns none for a test, for generated code, and for a language that it does not know.
func Generate(name string, source []byte) (mutants []Mutant) {
	file := Parse(name, source)
	if file == nil {
		return nil
	}
	for _, choices := range file.Mutants(file.AllLines()) {
		mutants = append(mutants, choices[0])
	}
	return mutants
}
