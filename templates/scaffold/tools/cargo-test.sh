#!/bin/sh
# Runs cargo test and writes $QA_OUT/junit.xml for qabot, since stable cargo has
# no such report. With --only it runs the test that QA_SUITE and QA_TEST name.
# Other arguments go to cargo test; with none it tests the whole workspace.
scratch=$(mktemp -d) || exit 99
trap 'rm -rf "$scratch"' EXIT

if [ "$1" = --only ]; then shift; else QA_TEST=; fi
[ $# -gt 0 ] || set -- --workspace
if [ -n "$QA_TEST" ]; then
  case $QA_SUITE in
    # rustdoc splits a filter at its spaces, so the item's name must do.
    doc:*) item=${QA_TEST#* - }; set -- "$@" --doc -- "${item%% *}" ;;
    *) set -- "$@" --tests -- --exact "$QA_TEST" ;;
  esac
fi
{
  RUST_TEST_NOCAPTURE=0 CARGO_TERM_QUIET=false cargo test --no-fail-fast --color never "$@" 2>&1
  echo $? >"$scratch/code"
} | tee "$scratch/log"

tr -d '\000-\010\013-\037' <"$scratch/log" | LC_ALL=C awk -v report="${QA_OUT:-$scratch}/junit.xml" '
  function xml(text) {
    gsub(/&/, "\\&amp;", text); gsub(/</, "\\&lt;", text); gsub(/>/, "\\&gt;", text); gsub(/"/, "\\&quot;", text)
    return text
  }
  function testcase(name, body) {
    if (!started++) print "<testsuite name=\"cargo\">" > report
    sub(/ \(line [0-9]+\)$/, "", name) # a doc test keeps its name when lines move
    print "<testcase classname=\"" xml(suite) "\" name=\"" xml(name) "\">" body "</testcase>" > report
  }
  function finish(   i, name) {
    for (i = 1; i <= count; i++) {
      name = names[i]
      if (results[i] ~ /^ok/) testcase(name, "")
      else if (results[i] ~ /^ignored/) testcase(name, "<skipped/>")
      else if (results[i] ~ /^FAILED/ || (name in output)) testcase(name, "<failure>" xml(output[name]) "</failure>")
      else if (state == "ended") testcase(name, "") # it passed, but a child process printed over its "ok"
    }
    if (state == "running" || state == "failures")
      testcase("", "<error message=\"the test program ended early\">" xml(loose) "</error>")
    count = 0; state = ""; section = ""; loose = ""; split("", output)
  }
  /^ +Running .*\)$/ {
    finish()
    program = $NF; sub(/.*[\/\\]/, "", program); sub(/-[0-9a-f]+(\.exe)?\)$/, "", program)
    suite = program ":" $(NF - 1); next
  }
  /^ +Doc-tests / { finish(); suite = "doc:" $2; next }
  /^running [0-9]+ tests?$/ && state != "failures" { finish(); state = "running"; next }
  /^test result: (ok|FAILED)\. / { state = "ended"; section = ""; next }
  /^failures:$/ { state = "failures"; section = ""; next }
  state == "running" && /^test .* \.\.\. / {
    at = index($0, " ... ")
    names[++count] = substr($0, 6, at - 6); results[count] = substr($0, at + 5)
    sub(/ - (should panic|compile fail|compile)$/, "", names[count]); next
  }
  state == "failures" && /^---- .* stdout ----$/ { section = substr($0, 6, length($0) - 17); output[section] = ""; next }
  section != "" { if (length(output[section]) < 16384) output[section] = output[section] $0 "\n"; next }
  state == "running" && length(loose) < 16384 { loose = loose $0 "\n" }
  END { finish(); if (started) print "</testsuite>" > report }
'
exit "$(cat "$scratch/code")"
