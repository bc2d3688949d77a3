#!/bin/sh
# Tests one package of the workspace in this folder, and each package that has no case, such as one that was added later.
# Usage: js-workspace.sh [--only] MANAGER PACKAGE [--except PACKAGE...]
only=
if [ "$1" = --only ]; then only=$1 && shift; fi
manager=$1 && shift
tools=$(cd "$(dirname "$0")" && pwd) && QA_OUT=${QA_OUT:-$(mktemp -d)} || exit 99
export QA_OUT

case $manager in
npm) packages=$(npm exec --workspaces --call pwd) ;;
pnpm) packages=$(pnpm list --recursive --depth=-1 --parseable) ;;
yarn) packages=$(yarn --silent workspaces info 2>/dev/null || yarn workspaces list --json) &&
  packages=$(echo "$packages" | sed -n 's/.*"location": *"\([^"]*\)".*/\1/p') ;;
esac || exit 99

has_tests() {
  [ -f "$1/package.json" ] && (cd "$1" && node -e '
    const script = (require("./package.json").scripts || {}).test || "";
    process.exit(/^\s*(echo\b[^&;|]*((&&|;) *exit \d)?|true|exit 0|:)?\s*$/.test(script) ? 1 : 0)')
}
run() { (cd "$1" && sh "$tools/js-test.sh" $only "$manager" test); }

run "$1"
code=$? count=0
while IFS= read -r package <&3; do
  for known in . "$@"; do
    [ "$package" -ef "$known" ] && continue 2
  done
  has_tests "$package" || continue
  # It reports into a folder of its own, so that a missing report is seen.
  count=$((count + 1)) out=$(mktemp -d) || exit 99
  (QA_OUT=$out && run "$package") || code=$((code ? code : $?))
  for report in "$out"/junit*.xml; do
    [ ! -e "$report" ] || mv "$report" "$QA_OUT/junit-other$count${report#"$out"/junit}"
  done
  rm -rf "$out"
done 3<<PACKAGES
$packages
PACKAGES
exit $code
