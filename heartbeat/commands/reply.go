package commands

import (
	"errors"
	"slices"
	"strings"

	"qabot/heartbeat/growth"
	"qabot/internal/history"
	"qabot/internal/proof"
	"qabot/internal/qa"
	"qabot/internal/workspace"
	"qabot/templates"
	"qabot/wiki"
)

// Reply is the one answer to a comment, not yet put into words.
type Reply struct {
	To Request
	// Accepted is false when the whole comment was refused.
	Accepted bool
	Parts    []Part // one for each command
}

// Part is one command's part of a reply.
type Part interface{ render(Outcome) string }

// Outcome is the state after the run.
type Outcome struct {
	Text      *templates.Text
	Workspace *workspace.Workspace
	Memory    *history.Memory
	Site      wiki.Site
	// Scripts says what came of Intents.Scripts, in their order. It is shorter if the run did not get to them all.
	Scripts []growth.ScriptResult
}

// Render words a reply, but for its Deferred parts. Commands with the same answer get it once.
func (r Reply) Render(outcome Outcome) string {
	var texts []string
	for _, part := range r.Parts {
		if text := part.render(outcome); text != "" && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n\n")
}

// OnlyShowsResults reports whether the reply is tables of results and nothing else.
func (r Reply) OnlyShowsResults() bool {
	return !slices.ContainsFunc(r.Parts, func(part Part) bool {
		_, isTable := part.(table)
		return !isTable
	})
}

// message is an answer that the run cannot change: a template and its data.
type message struct {
	name string
	data any
}

func (m message) render(o Outcome) string { return o.Text.Say(m.name, m.data) }

func refuse(text *templates.Text, cause error) string {
	return text.Say("reply.refused", text.Error(cause))
}

// table is some cases' rows of the status table, under the named template's heading.
type table struct {
	name  string
	cases []qa.Case
}

func (t table) render(o Outcome) string {
	return o.Text.Say(t.name, templates.Values{"Run": o.Memory.LastRun(), "Table": wiki.Excerpt(o.Text, o.Site, o.Workspace, o.Memory, t.cases)})
}

// culprits is what the bisections found for the faults that show these errors.
type culprits struct{ errors []qa.Signature }

func (c culprits) render(o Outcome) string {
	var texts []string
	for _, fault := range o.Memory.Faults {
		// A search may have split a fault, or joined it to another.
		if slices.ContainsFunc(fault.Shown(), func(s *history.Symptom) bool { return slices.Contains(c.errors, s.Signatures[0]) }) {
			texts = append(texts, o.Text.Say("reply.bisect", fault))
		}
	}
	return strings.Join(texts, "\n\n")
}

// addedScript is what came of one of Intents.Scripts.
type addedScript struct{ index int }

func (a addedScript) render(o Outcome) string {
	var result growth.ScriptResult
	if a.index < len(o.Scripts) {
		result = o.Scripts[a.index]
	}
	if proposal := o.Memory.Growth.Find(result.Proposal); proposal != nil {
		return o.Text.Say("reply.added", struct {
			*history.Proposal
			Growth history.Growth
		}{proposal, o.Memory.Growth})
	}
	if objection, unproven := errors.AsType[*proof.Objection](result.Err); unproven {
		return o.Text.Say("reply.add_unproven", objection)
	}
	if result.Err != nil {
		return refuse(o.Text, result.Err)
	}
	return o.Text.Say("reply.add_unfinished", nil)
}
