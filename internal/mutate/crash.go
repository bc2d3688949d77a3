package mutate

import "slices"

// Stretch is statements that follow one another, and that no test is known to run.
type Stretch struct {
	First, Last int
	// Crashes has a mutant for each statement. A test that runs the stretch fails on them.
	Crashes []Mutant
}

// Stretches groups the statements on some lines that start where no test runs. It leaves out those that are not worth a test.
func (f *File) Stretches(lines Lines, unrun func(line int) bool) (stretches []Stretch) {
	joins, reached := false, 0
	for _, s := range f.statements {
		first, last := f.firstAmong(lines, s.span), f.lineOf(s.end-1)
		switch {
		case f.isSkipped(s.start):
			continue
		case first == 0 || !unrun(f.lineOf(s.start)):
			joins = false
			continue
		case s.start < reached: // inside the last one
			continue
		}
		const maxApart = 3 // lines, which is less than lies between two functions with a comment
		if !joins || first > stretches[len(stretches)-1].Last+maxApart {
			stretches = append(stretches, Stretch{First: first})
		}
		latest := &stretches[len(stretches)-1]
		latest.Last, latest.Crashes = last, append(latest.Crashes, f.crashAt(s))
		joins, reached = true, s.end
	}
	return stretches
}

func (f *File) crashAt(s statement) Mutant {
	crash := f.replace(Crash, s.span, f.language.crash+f.text(s.span)).Mutant
	if crash.To = ""; s.bare {
		crash.After = "{ " + crash.After + " }"
	}
	return crash
}

// Crashing is the file with all the crashes of some of its stretches, which are in the order of their lines.
func (f *File) Crashing(stretches []Stretch) []byte {
	var crashes []Mutant
	for _, stretch := range stretches {
		crashes = append(crashes, stretch.Crashes...)
	}
	source, _ := ApplyAll(f.Source, crashes) // no two overlap
	return source
}

// Broken is the file with an error that fails whatever builds or loads it.
func (f *File) Broken() []byte {
	if f.language == shell { // it runs each command before it reads the next
		return f.Crashing(f.Stretches(f.AllLines(), func(int) bool { return true }))
	}
	return slices.Concat(f.Source, []byte("\n) qabot checks that the tests load this file (\n"))
}
