#!/bin/sh
# Runs a command such as "npm test", and has each Jest, Vitest, Mocha and node --test that it starts
# write $QA_OUT/junit*.xml. With --only first, they run the test that QA_SUITE and QA_TEST name.
if [ "$1" = --only ]; then shift; else unset QA_SUITE QA_TEST; fi
tools=$(cd "$(dirname "$0")" && pwd) && QA_OUT=${QA_OUT:-$(mktemp -d)} || exit 99
export QA_OUT CI=true # so no framework watches files, or writes a missing snapshot

# A script may set NODE_OPTIONS anew, so a "node" on PATH adds the hook too.
QA_NODE=$(node -p process.execPath) && QA_JS_BIN=$(mktemp -d) || exit 99
trap 'rm -rf "$QA_JS_BIN"' EXIT
export QA_NODE QA_JS_BIN QA_JS_HOOK="--require \"$tools/js-hook\""
cat >"$QA_JS_BIN/node" <<'NODE' && chmod +x "$QA_JS_BIN/node"
#!/bin/sh
NODE_OPTIONS="$NODE_OPTIONS $QA_JS_HOOK" exec "$QA_NODE" "$@"
NODE

PATH=$QA_JS_BIN:$PATH NODE_OPTIONS="$NODE_OPTIONS $QA_JS_HOOK" "$@"
code=$?

if [ $code != 0 ]; then
  # A report is missing or empty if the script failed before its tests ran. That is a failure too.
  for report in "$QA_OUT/junit.xml" "$QA_OUT"/junit*.xml; do
    [ -s "$report" ] || { echo '<testsuite><error/></testsuite>' >"$report"; break; }
  done
elif [ ! -e "$QA_OUT/junit.xml" ] &&
  git grep -nE '^[[:space:]]*(it|test|describe|suite)(\.[a-z]+)?\.only\(' -- '*test*.[cmjt]*' '*spec*.[cmjt]*' ':!*.md' ':!*fixture*' 2>/dev/null; then
  echo 'error: .only keeps the other tests from running' # which the remaining frameworks allow
  code=1
fi
exit $code
