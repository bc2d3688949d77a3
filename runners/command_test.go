//go:build unix

package runners

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"qabot/internal/qa"
	"qabot/internal/tooltest"
)

const scripts = `
runners:
  script: {script: TEST_CASE/$QA_CASE/test.sh}
default: script
`

func TestScripts(t *testing.T) {
	t.Parallel()
	b := newFixture(t, scripts, Options{})
	for _, c := range []struct {
		id      qa.CaseID
		source  string
		verdict qa.Verdict
		summary string
	}{
		{"plain", "cat; echo by sh", qa.Pass, "by sh"},
		{"argument", "#! /bin/sh -e \nfalse\necho went on", qa.Fail, ""},
		{"env", "#!/usr/bin/env awk\n{", qa.Fail, ""},
		{"variables", `echo "$QA_CASE $QA_COMMIT $QA_ATTEMPT [$QABOT_TOKEN$TEST_HOST]"`, qa.Pass, "variables c0ffee 1 []"},
		{"skips", "echo no board; exit 77", qa.Skipped, "no board"},
		{"cannot", "exit 99", qa.Blocked, "cannot test"},
		{"crashes", "kill -SEGV $$", qa.Fail, "SEGV"},
		{"flakes", `[ $QA_ATTEMPT = 2 ] || { echo error: lost; exit 1; }`, qa.Flaky, "lost"},
		{"crlf", "#!/usr/bin/env bash\r\ntrue\r\n", qa.Blocked, "CRLF"},
		{"crlf-no-shell", "#!/bin/cat\r\nread well\r\n", qa.Pass, "read well"},
		{"bom", "\ufeff#!/bin/sh\ntrue", qa.Blocked, "byte order mark"},
		{"utf16", "\xff\xfet\x00", qa.Blocked, "UTF-16"},
		{"empty", "\n", qa.Blocked, "is empty"},
		{"interpreter", "#!/no/such/shell\ntrue", qa.Blocked, "/no/such/shell"},
	} {
		b.write("TEST_CASE/"+string(c.id)+"/test.sh", c.source)
		b.expect(c.id, c.verdict, c.summary)
	}
	b.expect("missing", qa.Blocked, "TEST_CASE/missing/test.sh does not exist")

	b.write("../outside.sh", "true")
	b.write("TEST_CASE/link/README.md", "")
	b.write("TEST_CASE/pipe/README.md", "")
	b.equal("link", os.Symlink("../../../outside.sh", filepath.Join(b.root, "TEST_CASE/link/test.sh")), nil)
	b.equal("pipe", syscall.Mkfifo(filepath.Join(b.root, "TEST_CASE/pipe/test.sh"), 0o600), nil)
	b.expect("link", qa.Blocked, "inside the checkout")
	b.expect("pipe", qa.Blocked, "not a regular file")
}

func TestTimeOutKeepsTheOutput(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	b := newFixture(t, `
runners:
  slow:
    run: |
      trap 'echo parking the board; exit 0' TERM
      echo step one; sleep 600 & wait
    timeout: 2s
    grace: 20s
    retries: 0
default: slow`, Options{})
	_, texts := b.evidence(b.expect("TC-1", qa.Fail, ""))
	if log := texts["5-attempt-01.log"]; !strings.HasSuffix(log, "step one\nparking the board\n[qabot: timed out after 2s]\n") {
		t.Errorf("log:\n%s", log)
	}
}

func TestReproduceCanBePasted(t *testing.T) {
	t.Parallel()
	b := newFixture(t, `
runners:
  script: {script: "it's here/$QA_CASE.sh", retries: 0}
  simple: {run: sh fail.sh, setup: touch built, retries: 0}
  suite:
    run: "false"
    only: 'test "$QA_TEST_PATTERN" = ''^a \(b\)$/^\*c$'' && echo error: "$QA_SUITE" && exit 5 # the end'
    retries: 0
cases: {TC-1: script, TC-2: simple, TC-3: {runner: suite, suite: "$(x)", test: "a (b)/*c"}}
-- it's here/TC-1.sh --
touch "$QA_OUT/x" && echo "error: $QA_CASE" && exit 5
-- fail.sh --
rm built && echo "error: $QA_CASE" && exit 5
`, Options{})
	for id, want := range map[qa.CaseID]string{"TC-1": "error: TC-1", "TC-2": "error: TC-2", "TC-3": "error: $(x)"} {
		reproduce := b.expect(id, qa.Fail, want).Failures[0].Reproduce
		pasted := exec.Command("sh", "-c", reproduce+"\necho $?")
		pasted.Dir, pasted.Env = b.root, append(os.Environ(), "TMPDIR="+t.TempDir())
		out, _ := pasted.CombinedOutput()
		b.equal(reproduce, string(out), want+"\n5\n")
	}
}

func TestAPlainCommandIsSpelledOut(t *testing.T) {
	t.Parallel()
	variables := []string{"QA_SUITE=./parser", "QA_TEST=", "QA_TEST_PATTERN=^it's$"}
	for command, want := range map[string]string{
		`go test -count=1 -json -run "$QA_TEST_PATTERN" "${QA_SUITE:-./...}"`: `go test -count=1 -run '^it'\''s$' ./parser`,
		`tool "$QA_TEST"`:              "",
		`tool "$QA_SUITE" "$QA_OUT"`:   "",
		`tool ' "$QA_SUITE" '`:         "",
		"tool \"$QA_SUITE\"\nother":    "",
		`./reads-more.sh "$QA_SUITE"`:  "",
		`go test -count=1 -json ./...`: "",
	} {
		if got, ok := spellOut(command, variables); ok != (want != "") || (ok && got != want) {
			t.Errorf("%s is spelled out as %q (%t), want %q", command, got, ok, want)
		}
	}
}
