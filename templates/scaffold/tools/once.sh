#!/bin/sh
# Runs a Maven or Gradle command that fetches dependencies, unless it has passed since a build file last changed.
state=$(dirname "$0")/../../.qa/build
stamp=$state/once-$(echo "$PWD $*" | cksum | cut -d ' ' -f 1)
fingerprint=$(find . -type d \( -name .git -o -name .qa -o -name .gradle -o -name target -o -name build -o -name node_modules \) -prune \
  -o -type f \( -name pom.xml -o -name '*.gradle*' -o -name 'gradle*' -o -name '*.toml' -o -path './.mvn/*' \) -exec cksum {} + | sort | cksum)
[ "$(cat "$stamp" 2>/dev/null)" != "$fingerprint" ] || exit 0
"$@" && mkdir -p "$state" && echo '*' >"$state/.gitignore" && echo "$fingerprint" >"$stamp"
