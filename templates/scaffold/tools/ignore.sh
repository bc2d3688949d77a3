#!/bin/sh
# Has git ignore what a build makes, in this clone alone, where .gitignore does not.
exclude=$(git rev-parse --git-path info/exclude 2>/dev/null) || exit 0
for pattern in "$@"; do
  grep -qsxF "$pattern" "$exclude" ||
    { mkdir -p "${exclude%/*}" && printf "\n# Made by qabot's runners\n%s\n" "$pattern" >>"$exclude"; } 2>/dev/null
done
exit 0
