package mcp

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"qabot/internal/redact"
	"qabot/internal/tooltest"
)

func TestAHugeAnswerIsMaskedAndCutToFit(t *testing.T) {
	tooltest.Slow(t)
	const secret = "s3cret-\"quoted\"-value"
	line := "first " + strings.Repeat("測"+secret, 2000) + " last"
	answer, err := encodeAnswer(map[string]any{"output": line, "tests": slices.Repeat([]string{line}, 300)}, redact.New(secret))
	var got struct {
		Data struct {
			Output  string
			Tests   []string
			Omitted int `json:"tests_omitted"`
		}
	}
	if err != nil || json.Unmarshal(answer, &got) != nil || len(answer) > maxAnswer {
		t.Fatalf("%d bytes: %v", len(answer), err)
	}
	if strings.Contains(string(answer), "s3cret") || strings.Contains(string(answer), `\ufffd`) {
		t.Errorf("a secret or a character was cut in two: %s", answer)
	}
	if d := got.Data; len(d.Tests) == 0 || len(d.Tests)+d.Omitted != 300 || !strings.HasPrefix(d.Output, "first ") || !strings.HasSuffix(d.Output, " last") {
		t.Errorf("%d tests, %d omitted, and the output %q", len(d.Tests), d.Omitted, d.Output)
	}
}
