#!/bin/sh
# Prints the tested packages of each module in a go.work that has no case, such as one that was added later.
# The arguments are the folders of the modules that have one.
go list -C "$1" -m -f '{{.Dir}}' | while IFS= read -r module; do
  for known in "$@"; do
    [ "$module" -ef "$known" ] && continue 2
  done
  go list -C "$module" -e -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./...
done
