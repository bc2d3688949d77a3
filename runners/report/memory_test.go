package report

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"runtime/metrics"
	"strings"
	"testing"

	"qabot/templates"
)

// BenchmarkJUnit100MB reports the memory that the Go runtime has taken from
// the system. That figure never falls, so run one shape at a time:
//
//	go test ./runners/report -run '^$' -bench 'JUnit100MB/mixed' -benchtime 1x
func BenchmarkJUnit100MB(b *testing.B) {
	const size = 100 << 20
	trace := strings.Repeat("\tat shop.Cart.total(Cart.java:12)\n", 60)
	failure := `<failure message="expected 3, got 4">` + trace + `</failure>`
	testcase := func(i int, body string) string {
		return fmt.Sprintf(`<testcase classname="com.example.shop.Cart%dTest" name="totalAddsTax%d" time="0.001">%s</testcase>`+"\n", i/50, i, body)
	}
	for _, shape := range []struct {
		name, before, after string
		piece               func(i int) string
	}{
		{"one-text", "<testcase><failure>", "</failure></testcase>", func(int) string { return trace }},
		{"failures", "", "", func(i int) string { return testcase(i, failure) }},
		{"mixed", "", "", func(i int) string {
			if i%50 == 0 {
				return testcase(i, failure)
			}
			return testcase(i, "<system-out>"+trace[:200]+"</system-out>")
		}},
		{"bare-passes", "", "", func(i int) string { return testcase(i, "") }},
	} {
		b.Run(shape.name, func(b *testing.B) {
			file, err := os.Create(filepath.Join(b.TempDir(), "junit.xml"))
			if err != nil {
				b.Fatal(err)
			}
			defer func() { _ = file.Close() }()
			out := bufio.NewWriter(file) // keeps its first error for Flush
			written, _ := out.WriteString("<testsuite>" + shape.before)
			for i := 0; written < size; i++ {
				piece := shape.piece(i)
				_, _ = out.WriteString(piece)
				written += len(piece)
			}
			if _, _ = out.WriteString(shape.after + "</testsuite>"); out.Flush() != nil {
				b.Fatal("cannot write the report")
			}
			b.SetBytes(size)
			tests := 0
			for b.Loop() {
				_, _ = file.Seek(0, 0)
				report, err := ReadTests("junit", file, templates.English())
				if err != nil {
					b.Fatal(err)
				}
				tests = len(report.Tests)
			}
			total := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
			metrics.Read(total)
			b.ReportMetric(float64(total[0].Value.Uint64())/1e6, "peak-MB")
			b.ReportMetric(float64(tests), "tests")
		})
	}
}
