package report

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"qabot/internal/qa"
	"qabot/templates"
)

func FuzzReadTests(f *testing.F) {
	for _, c := range testReports {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range TestFormats() {
			report, err := ReadTests(format, strings.NewReader(text), templates.English())
			if refused(t, err) {
				continue
			}
			if counts, _, err := Summarize(format, strings.NewReader(text)); err != nil || counts != qa.Count(report.Tests) {
				t.Fatalf("%s: the summary has %+v (%v), the tests %+v", format, counts, err, qa.Count(report.Tests))
			}
			if all := brief(report); !utf8.ValidString(all) || strings.Contains(all, "\x00") {
				t.Fatalf("%s: untidy text in %q", format, all)
			}
		}
	})
}

func FuzzReadCoverage(f *testing.F) {
	for _, text := range coverageReports {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range CoverageFormats() {
			coverage, err := ReadCoverage(format, strings.NewReader(text))
			if refused(t, err) {
				continue
			}
			for _, file := range coverage.Files {
				if file.BranchesCovered < 0 || file.BranchesCovered > file.BranchesTotal || !slices.IsSorted(file.Uncovered) {
					t.Fatalf("%s: impossible figures %+v", format, file)
				}
			}
		}
	})
}

func refused(t *testing.T, err error) bool {
	t.Helper()
	if _, ok := errors.AsType[*qa.InputError](err); err != nil && !ok {
		t.Fatalf("%v is not an input error", err)
	}
	return err != nil
}
