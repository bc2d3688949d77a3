#!/bin/sh
# Builds the CMake project in this folder below .qa/build, and runs CTest with a report in $QA_OUT/junit.xml.
#   cmake-test.sh --configure [OPTION...]   configures it
#   cmake-test.sh [--only] [TARGET...]      builds all and the targets, and runs every test or the one that QA_TEST names
root=$(cd "$(dirname "$0")/../.." && pwd -P) && here=$(pwd -P) || exit 99
build=$root/.qa/build/cmake$(echo "${here#"$root"}" | tr / -)

if [ "$1" = --configure ]; then
  shift
  # A cache that was made in another folder, or with other options, cannot be used.
  [ "$(cat "$build/qabot-configured" 2>/dev/null)" = "$here $*" ] || rm -rf "$build"
  mkdir -p "$build" && echo '*' >"$build/../.gitignore" && echo "$here $*" >"$build/qabot-configured" || exit 99
  exec cmake -S "$here" -B "$build" "$@"
fi

tests=.
if [ "$1" = --only ]; then
  shift
  [ -z "$QA_TEST" ] || tests="^$(printf '%s\n' "$QA_TEST" | sed 's/[][\\.*^$+?()|]/\\&/g')\$"
fi
report=${QA_OUT:-$build}/junit.xml
if ! cmake --build "$build" --parallel "$(getconf _NPROCESSORS_ONLN)" --target all "$@"; then
  echo '<testsuite><error/></testsuite>' >"$report" # a failure, though no test ran
  exit 1
fi
cd "$build" && exec ctest --output-on-failure --no-tests=error --output-junit "$report" -R "$tests"
