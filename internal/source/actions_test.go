package source

import (
	"testing"
	"testing/fstest"
)

func TestWorkflowsThatSkipCIDoesNotStop(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]bool{
		"on: create":                     true,
		"\ufeff'on': [push, create]\r\n": true,
		"on:\n  create:\n  push:":        true,
		"on: {pull_request: {types: [opened, review_requested]}}": true,
		"on: [push, pull_request]\nname: create":                  false,
		"on: {push: {branches: [create]}}":                        false,
		"on: [create":                                             false,
	} {
		for _, name := range []string{".gitea/workflows/ci.yaml", ".github/workflows/more/ci.yml"} {
			if found, err := unskippableWorkflow(fstest.MapFS{name: {Data: []byte(text)}}); err != nil || (found == name) != want {
				t.Errorf("%q in %s: found %q, %v", text, name, found, err)
			}
		}
	}
	shadowed := fstest.MapFS{".gitea/workflows/ci.yaml": {Data: []byte("on: push")}, ".github/workflows/ci.yml": {Data: []byte("on: create")}}
	for _, files := range []fstest.MapFS{shadowed, {}} {
		if found, err := unskippableWorkflow(files); found != "" || err != nil {
			t.Errorf("found %q, %v", found, err)
		}
	}
}
