package allium

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"qabot/internal/markdown"
	"qabot/internal/process"
	"qabot/templates"
)

// cliTimeout is generous: the CLI parses one file.
const cliTimeout = 2 * time.Minute

// Outputs is what the CLI printed for one specification.
type Outputs struct {
	Version               string
	Plan, Model, Analysis Document
}

// Run runs the CLI on a specification, in a scratch folder that holds it and
// the others that it may import. Names are slash-separated and relative.
func Run(ctx context.Context, program, spec string, specs []Document) (Outputs, error) {
	var outputs Outputs
	dir, err := os.MkdirTemp("", "qabot-allium-")
	if err != nil {
		return outputs, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	for _, each := range specs {
		name := filepath.Join(dir, filepath.FromSlash(each.Name))
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return outputs, err
		}
		if err := os.WriteFile(name, []byte(each.Text), 0o600); err != nil {
			return outputs, err
		}
	}
	version, _, err := call(ctx, dir, program, "--version")
	if err != nil {
		return outputs, err
	}
	outputs.Version = markdown.Clip(markdown.Line(version), maxComplaint)
	documents := []*Document{&outputs.Plan, &outputs.Model, &outputs.Analysis}
	for i, command := range []string{"plan", "model", "analyse"} {
		text, complaint, err := call(ctx, dir, program, command, "./"+spec)
		if err != nil {
			return outputs, err
		}
		if !json.Valid([]byte(text)) {
			return outputs, unusable(command, "output", complaint)
		}
		*documents[i] = Document{Name: "allium " + command, Text: text}
	}
	return outputs, nil
}

func call(ctx context.Context, dir string, argv ...string) (stdout, stderr string, err error) {
	var out, complaint bounded
	exit, err := process.Run(ctx, process.Spec{
		Argv: argv, Dir: dir, Env: process.InheritedEnv(), Stdout: &out, Stderr: &complaint, Timeout: cliTimeout,
	})
	switch {
	case err != nil:
		return "", "", unusable(argv[1], "start", err.Error())
	case exit.TimedOut:
		return "", "", unusable(argv[1], "slow", cliTimeout.String())
	case exit.Code != 0 && exit.Code != 1:
		return "", "", unusable(argv[1], "exit", fmt.Sprintf("%d: %s", exit.Code, complaint.text.String()))
	}
	return out.text.String(), complaint.text.String(), nil
}

// maxComplaint keeps what the program says to a line.
const maxComplaint = 300

func unusable(command, fault, detail string) error {
	return templates.Finding("allium", templates.Values{"Command": command, "Fault": fault, "Detail": markdown.Clip(markdown.Line(detail), maxComplaint)})
}

// bounded drops what is written beyond MaxBytes.
type bounded struct{ text strings.Builder }

func (b *bounded) Write(data []byte) (int, error) {
	b.text.Write(data[:min(len(data), MaxBytes-b.text.Len())])
	return len(data), nil
}
