// Package scaffold holds the files that "qabot init" writes: templates of the
// workspace's documents, and under tools/ the scripts that give a test
// framework the report or the selection that it lacks.
package scaffold

import "embed"

// Files is the templates, named *.tmpl, the tools, and the runners of earlier releases.
//
//go:embed *.tmpl tools released.yaml
var Files embed.FS
