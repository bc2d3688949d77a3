#!/bin/sh
# Runs the Maven tests of one module, or of all but some:
#   maven-test.sh [--only] [--module FOLDER | --except FOLDER...] -- mvn ARGUMENT...
# With --only it runs the test that QA_SUITE and QA_TEST name.
# Nothing is installed into the local repository, where another checkout would find it.
classes() { # FOLDER...: prints the path of each test source below them, as Surefire matches it
  find "$@" -path '*/src/test/*' -type f \( -name '*.java' -o -name '*.kt' -o -name '*.groovy' -o -name '*.scala' \) |
    sed -e 's|.*/src/test/[^/]*/||' -e 's|\.[a-z]*$|.java|' | sort
}
scratch=$(mktemp -d) || exit 99
trap 'rm -rf "$scratch"' EXIT
only='' module='' mode=''
: >"$scratch/named"
while [ $# -gt 0 ] && [ "$1" != -- ]; do
  case $1 in
    --only) only=true ;;
    --module | --except) mode=$1 ;;
    *) module=$1; classes "$1/src" >>"$scratch/named" ;;
  esac
  shift
done
shift

[ "$mode" != --module ] || set -- "$@" --projects "$module" --also-make
if [ -n "$only" ]; then
  set -- "$@" -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -Dtest="$(sh "$(dirname "$0")/maven-filter.sh")"
elif [ -n "$mode" ]; then
  # Maven would also test each module that it has to build. A class name that both sides have is not left out.
  sort -o "$scratch/named" "$scratch/named"
  classes . | comm -23 - "$scratch/named" >"$scratch/rest"
  if [ "$mode" = --module ]; then comm -23 "$scratch/rest" "$scratch/named"; else comm -13 "$scratch/rest" "$scratch/named"; fi |
    sed 'p; s/\.java$/$*/' >"$scratch/excludes"
  # shellcheck disable=SC2016
  grep -rqs --include=pom.xml '<exclude>' . || echo '**/*$*' >>"$scratch/excludes" # the default, which the file replaces
  set -- "$@" -DfailIfNoTests=false -Dsurefire.excludesFile="$scratch/excludes"
fi
find . -path '*/target/surefire-reports/TEST-*.xml' -delete # Surefire leaves those of classes that did not run
"$@"
