package workspace

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"qabot/internal/qa"
	"qabot/internal/tooltest"
)

// summary is one line for each case.
func summary(cases []qa.Case) string {
	var lines []string
	for _, c := range cases {
		lines = append(lines, fmt.Sprintf("%s %q %s %s %v", c.ID, c.Title, c.Priority, c.Status, c.Issues))
	}
	return strings.Join(lines, "\n")
}

// refusal demands an input error at a line, which says something.
func refusal(t *testing.T, err error, line int, says string) {
	t.Helper()
	input, ok := errors.AsType[*qa.InputError](err)
	if !ok || input.Line != line || !strings.Contains(input.Cause, says) {
		t.Errorf("got %v, want line %d to say %q", err, line, says)
	}
}

// savings are the ways in which editors save one text.
var savings = map[string]func(string) []byte{
	"as typed":         func(s string) []byte { return []byte(s) },
	"no last line end": func(s string) []byte { return []byte(strings.TrimSuffix(s, "\n")) },
	"BOM and CRLF":     func(s string) []byte { return []byte(byteOrderMark + strings.ReplaceAll(s, "\n", "\r\n")) },
	"CR":               func(s string) []byte { return []byte(strings.ReplaceAll(s, "\n", "\r")) },
	"UTF-16LE": func(s string) []byte {
		return textFile{mark: true, utf16: binary.LittleEndian}.encode(strings.ReplaceAll(s, "\n", "\r\n"))
	},
	"UTF-16BE": func(s string) []byte { return textFile{mark: true, utf16: binary.BigEndian}.encode(s) },
}

const twoCases = `TC-1 "One" P0 active []` + "\n" + `TC-2 "Two" P1 retest [12]`

// layouts all hold twoCases, and nothing to warn of.
var layouts = map[string]string{
	"plain":   "| ID | Title | Priority | Status | Issues |\n|---|---|---|---|---|\n| TC-1 | One | P0 | active | |\n| TC-2 | Two | P1 | retest | #12 |\n",
	"aligned": "| ID   | Title | Priority | Status | Issues |\n|------|-------|----------|--------|--------|\n| TC-1 | One   | P0       | active |        |\n| TC-2 | Two   | P1       | retest | #12    |\n",
	"tight":   "|id|name|priority|status|issue|\n|-|-|-|-|-|\n|TC-1|One||||\n|TC-2|Two|p1|Retest|#12|\n",
	"no outer pipes": "# | TC_ID | Scenario | Priority | Result | Related Bug\n--- | --- | --- | --- | --- | ---\n" +
		"1 | TC-1 | One | smoke | PASS |\n2 | TC-2 | Two | Medium | Prepared for retest | #12\n",
	"short rows": "| ID | Title | Priority | Status | Issues |\n|:-|-:|:-:|-|-|\n| TC-1 | One\n| TC-2 | Two | P1 | retest | #12 |\n",
	"markup": "| **Test Case ID** | `Test Name` | _Priority_ | Status (Pass/Fail) | Issues |\n|---|---|---|---|---|\n" +
		"| <a id=\"tc-1\"></a>**TC-1** | [One](a.md) | 🔴 P0 | ❌ | JIRA-7, 8, other/repo#9 |\n" +
		"| [`TC-2`](TEST_CASE/TC-2/README.md) | **Two**<br> | :yellow_circle: P1 (Medium) | retest (new build) | [#12](https://g.example/o/r/issues/12) |\n",
	"traditional": "| 案例編號 | 測試項目 | 優先級 | 預期結果 | 狀態 | Issue |\n|--|--|--|--|--|--|\n| TC-1 | One | 高 | 手動 | ✅ 通過 | — |\n| TC-2 | Two | 中 | | 待複測 | ＃12 |\n",
	"simplified":  "| 用例ID | 用例标题 | 优先级 | 是否自动化 | 实际结果 | 状态 | 关联缺陷 |\n|--|--|--|--|--|--|--|\n| TC-1 | One | — | 否 | | | |\n| TC-2 | Two | 中 | | | 待复测 | https://g.example/o/r/issues/12#issuecomment-5 |\n",
	"odd spaces":  "|\tID\t|\tTitle\t|\u00a0Priority\u00a0| Status | Issues |\n|\u00a0---\u00a0|---|---|---|---|\n|\tTC-1\u200b\t|\tOne\t|\u00a0|\u3000|\t|  \n|\u00a0TC-2 | Two | Ｐ１ | retest | #12 |\u00a0\n",
	"several tables": "---\nowner: qa\nnote: |\n  a | b\n---\n## A\n| Test case | Description |\n|---|---|\n| TC-1 | One |\n## B\n~~~\n| ID |\n|---|\n| TC-9 |\n~~~\n" +
		"| Issues | Status | Requirement ID | Title | Description | Priority | ID |\n|---|---|---|---|---|---|---|\n| #12 | retest | R-1 | Two | Long | P1 | TC-2 |\n\n" +
		"| Module | Count |\n|---|---|\n| All | 2 |\n\n| cut off | 3 |\n\nUse `a | b` here.\n<!--\n| TC-8 | Old |\n-->\n",
	"sections and notes": "Intro\n| ID | Title | Priority | Status | Issues |\n|---|---|---|---|---|\n| **1. Login** | | | | |\n| TC-1 | One | | | | <!-- slow -->\n| | | | | |\n" +
		"| | **Export** | | | |\n|---|---|---|---|---|\n| TC-2 | Two | P1 | retest | #12 |\nThat is all.\n---\n",
	"in details": "<details>\n| ID | Title | Priority | Status | Issues |\n|---|---|---|---|---|\n| TC-1 | One | | | |\n| TC-2 | Two | P1 | retest | #12 |\n</details>\n",
	"in a list":  "- Cases\n  | ID | Title | Priority | Status | Issues |\n  |---|---|---|---|---|\n  | TC-1 | One | | | |\n  | TC-2 | Two | P1 | retest | #12 |\n- Other\n",
	"in a quote": "> | ID | Title | Priority | Status | Issues |\n> |---|---|---|---|---|\n> | TC-1 | One | | | |\n> | TC-2 | Two | P1 | retest | #12 |\n",
	"indented":   "\t| ID | Title | Priority | Status | Issues |\n\t|---|---|---|---|---|\n\t| TC-1 | One | | | |\n\t| TC-2 | Two | P1 | retest | #12 |\n",
	"back to back": "| ID | Title |\n|---|---|\n| TC-1 | One |\n| Title | ID | Priority | Status | Issues |\n|---|---|---|---|---|\n" +
		"| Two | TC-2 | P1 | retest | #12 [#7](https://github.com/o/r/issues/7) |\n",
}

func TestEveryLayoutReadsAlikeHoweverSaved(t *testing.T) {
	t.Parallel()
	for layout, text := range layouts {
		for saving, save := range savings {
			items, err := parseInventory(save(text))
			if err != nil {
				t.Errorf("%s, %s: %v", layout, saving, err)
			} else if got := summary(items.cases); got != twoCases || len(items.warnings) > 0 {
				t.Errorf("%s, %s:\n%s\n%v", layout, saving, got, items.warnings)
			}
		}
	}
}

func TestSampleInventories(t *testing.T) {
	t.Parallel()
	var expected map[string]struct {
		Cases     [][]any
		ErrorLine int `json:"error_line"`
	}
	if err := json.Unmarshal(sample(t, "expected.json"), &expected); err != nil {
		t.Fatal(err)
	}
	for name, want := range expected {
		cases, err := ParseInventory(sample(t, name))
		if want.ErrorLine > 0 {
			refusal(t, err, want.ErrorLine, "; ")
			continue
		}
		var got [][]any
		for _, c := range cases {
			got = append(got, []any{c.ID, c.Priority, c.Status, c.Issues})
		}
		if err != nil || fmt.Sprint(got) != fmt.Sprint(want.Cases) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, want.Cases)
		}
	}
}

func sample(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "inventories", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

const head = "| ID | Title | Priority | Status |\n|---|---|---|---|\n"

func TestCells(t *testing.T) {
	t.Parallel()
	for row, want := range map[string]string{
		"| TF1.1 | `a \\| b`<br/>c | Critical | Not Run |":     `TF1.1 "a | b c" P0 active []`,
		`| TC\_ORDER\_001 | __init__ a*b*c <T> | 低 | 手動 |`:     `TC_ORDER_001 "__init__ a*b*c <T>" P2 manual []`,
		"| *TC-718b* | A &amp; B <!-- why --> | p4 | 草稿 |":     `TC-718b "A & B" P4 draft []`,
		"| 1 | \x1b[31mred | - | N/A |":                        `1 "red" P0 retired []`,
		"| ~~TC-1~~ | Gone | | active |":                       `TC-1 "Gone" P0 retired []`,
		"| <del>TC-1</del> | Gone | | |":                       `TC-1 "Gone" P0 retired []`,
		"| [TC-1](https://g.example/~qa/a) | Kept | | ⚠️ |":    `TC-1 "Kept" P0 active []`,
		"| login | No digit | LOW | Deprecated: see TC-2 |":    `login "No digit" P2 retired []`,
		"| TC-1 {#tc-1} | 全形｜在格內 | **P3** | `disabled` |":      `TC-1 "全形｜在格內" P3 retired []`,
		"| TC-1 | Unwritten <!-- a --> | <!-- b --> | draft |": `TC-1 "Unwritten" P0 draft []`,
	} {
		cases, err := ParseInventory([]byte(head + row))
		if got := summary(cases); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", row, got, err, want)
		}
	}
}

func TestInventoryRefusals(t *testing.T) {
	t.Parallel()
	const one = head + "| TC-1 | One | | |\n"
	for _, c := range []struct {
		text string
		line int
		says string
	}{
		{"", 1, "no table has an id column"},
		{"# T\n\n| Name | Owner |\n|---|---|\n| a | b |\n", 3, "no table has an id column"},
		{one + "\n| TC-2 | Two | | |\n", 5, "cut off from the table that starts on line 1"},
		{one + "<!-- later -->\n| TC-2 | Two | | |\n", 5, "cut off"},
		{one + "<!-- a --> | TC-2 | Two | | |\n", 4, "cut off"},
		{one + "## More\nTC-2 | Two\n", 5, "cut off"},
		{one + "<hr>\n| TC-2 | Two | | |\n", 5, "cut off"},
		{one + "\n| TC-2 | Two | | |\n|---|---|---|---|\n", 5, "cut off"},
		{one + "\n```\n\n" + one, 5, "code fence is never closed"},
		{one + "\n<!-- a\n\n" + one, 5, "comment is never closed"},
		{one + "\n<table><tr><th>ID</th></tr></table>\n", 5, "HTML table"},
		{one + "TC-2\tTwo\tP1\n", 4, "has no cells"},
		{one + "| TC-2 | `a | b` | P1 | |\n", 4, "5 cells"},
		{one + "| TC-2 | Two ｜ P1 | |\n", 4, "full-width"},
		{one + "| | Two | P1 | |\n", 4, "has no id"},
		{one + "| tc-1 | Two | | |\n", 4, "repeats TC-1 on line 3"},
		{one + "| TC-2 | Two | urgent | |\n", 4, "unknown priority"},
		{one + "| TC-2 | Two | P5 | |\n", 4, "unknown priority"},
		{one + "| TC-2 | Two | P10 | |\n", 4, "unknown priority"},
		{one + "| TC-2 | Two | 🔴 | |\n", 4, "unknown priority"},
		{one + "| TC 2 | Two | | |\n", 4, "not safe"},
		{one + "| -rf | Two | | |\n", 4, "not safe"},
		{one + "| NUL | Two | | |\n", 4, "not safe"},
		{one + "| a/1 | | | |\n", 4, "not safe"},
		{one + "<<<<<<< HEAD\n", 4, "merge conflict"},
		{one + "| TC-2 | \xb4\xfa\xb8\xd5 | | |\n", 4, "save the file as UTF-8"},
		{"\xff\xfea\x00\n\x00b", 2, "broken UTF-16"},
		{"| ID | Title |\n| TC-1 | One |\n", 1, "has no separator row"},
		{"｜ ID ｜ Title ｜\n｜---｜---｜\n", 1, "full-width"},
		{"| ID | Status | 狀態 |\n|-|-|-|\n", 1, "mean the same"},
		{one + "\n" + strings.Repeat(">", 40), 5, "nested too deep"},
		{strings.Repeat("- ", 20) + "a" + strings.Repeat("\n", 400_000), 50_001, "nested too deep"},
		{one + "| TC-2 | " + strings.Repeat("x", maxRowBytes), 4, "longer than 64 KiB"},
		{strings.Repeat("\n", maxLines+1), maxLines + 1, "more than 500000 lines"},
		{strings.Repeat(" ", maxInventoryBytes+1), 1, "limit of 32 MiB"},
	} {
		_, err := ParseInventory([]byte(c.text))
		refusal(t, err, c.line, c.says)
	}
}

func TestWhatIsNotReadIsWarnedOf(t *testing.T) {
	t.Parallel()
	items, err := parseInventory([]byte(head + "| TC-1 | One | | someday |\n| | Forgotten | | |\n| Login | | | |\n\n" +
		"| Ref | Title |\n|---|---|\n| TC-1 | Listed |\n| TC-2 | Unlisted |\n\n| # | Step |\n|---|---|\n| 1 | Boot |\n"))
	if err != nil || summary(items.cases) != `TC-1 "One" P0 active []` {
		t.Fatal(items, err)
	}
	var got []string
	for _, warning := range items.warnings {
		got = append(got, strings.Join(strings.Fields(warning.Error())[:4], " "))
	}
	want := []string{
		`TEST_ITEMS.md:3: unknown status "someday",`, "TEST_ITEMS.md:4: this row has", `TEST_ITEMS.md:5: "Login" is read`,
		"TEST_ITEMS.md:10: TC-2 is not", "TEST_ITEMS.md:12: this table is",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func manyCases(count int) []byte {
	text := []byte(head)
	for i := range count {
		text = fmt.Appendf(text, "| TC-%06d | The login page loads | P1 | active |\n", i)
	}
	return text
}

func TestCaseLimit(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	text := []byte("| ID |\n|---|\n")
	for i := range maxCases + 5 {
		text = fmt.Appendf(text, "|%d|\n", i)
	}
	_, err := ParseInventory(text)
	refusal(t, err, maxCases+3, "limit of 100000 cases")
}

func FuzzInventory(f *testing.F) {
	for _, text := range layouts {
		f.Add([]byte(text), "A | `title`")
	}
	f.Fuzz(func(t *testing.T, data []byte, title string) {
		cases, err := ParseInventory(data)
		if err != nil {
			if input, ok := errors.AsType[*qa.InputError](err); !ok || input.Line < 1 {
				t.Fatalf("no line in %v", err)
			}
			return
		}
		for _, c := range cases {
			if !filepath.IsLocal(string(c.ID)) || strings.ContainsAny(string(c.ID), `/\`) {
				t.Fatalf("unsafe id %q", c.ID)
			}
			_, _ = LinkIssue(data, c.ID, 7)
		}
		if edited, err := AddCase(data, qa.Case{ID: NextID(cases, ""), Title: title}); err == nil {
			if after, err := ParseInventory(edited); err != nil || len(after) != len(cases)+1 {
				t.Fatalf("after an edit: %v, %v", after, err)
			}
		}
	})
}
