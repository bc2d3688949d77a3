package main

import (
	"encoding/json"
	"fmt"
	"io"
)

// app is what every command shares: the streams and the global flags.
type app struct {
	stdin  io.Reader
	stdout io.Writer // results
	stderr io.Writer // progress
	dir    string
	json   bool

	printedJSON  bool
	readSettings func() (settings, error)
}

// printJSON writes the one document that --json promises.
func (a *app) printJSON(document any) error {
	a.printedJSON = true
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

// printf writes a result for people.
func (a *app) printf(format string, args ...any) { _, _ = fmt.Fprintf(a.stdout, format, args...) }

// notef writes progress or a warning.
func (a *app) notef(format string, args ...any) { _, _ = fmt.Fprintf(a.stderr, format, args...) }
