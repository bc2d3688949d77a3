package growth

import (
	"context"
	"fmt"
	"slices"

	"qabot/internal/filing"
	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/retro"
)

// Script is a maintainer's "/qa add".
type Script struct {
	Comment qa.Comment
	Title   string
	Code    []byte
}

// ScriptResult is the proposal that has a script, or else why there is none.
type ScriptResult struct {
	Proposal history.ProposalKey
	Err      error
}

// addScript proves a maintainer's script and proposes it, unless a proposal has it already.
func (g *grower) addScript(ctx context.Context, script Script) (history.ProposalKey, error) {
	comment, digest := script.Comment, retro.Digest(script.Code)
	key, thread := retro.Key(history.Reproduced, fmt.Sprint(comment.ID), digest), g.threads[comment.Issue]
	g.branch.code[key] = script.Code
	for _, p := range g.growth.Proposals {
		if p.Key == key || (p.Code.SHA256 == digest && p.State != history.Declined) {
			return p.Key, nil
		}
	}
	p := &history.Proposal{
		Key: key, Trigger: history.Reproduced, State: history.Proposed, Time: comment.CreatedAt.UTC(),
		Title: retro.Title(g.project.Masker.String(script.Title)), Issue: thread.Number, Code: history.Code{SHA256: digest, Comment: comment.ID},
	}
	fault := steadyFault(filing.FaultsOf(g.session.Memory(), g.threads, thread.Number))
	if fault != nil {
		p.Fault, p.From = fault.Key, []qa.CaseID{fault.Lead().Case}
	}
	if err := g.admit(ctx, p, fault); err != nil {
		return "", err
	}
	p.Hats = retro.ReflectOnReport(g.project.Text, retro.Report{
		Thread: thread, Author: comment.Author.Login, Message: p.Message, Carried: p.From, Cases: len(g.project.Workspace.Cases),
	})
	return key, nil
}

// steadyFault picks the one of an issue's faults that says where its script should fail: one that stands, if any does.
func steadyFault(faults []*history.Fault) *history.Fault {
	if faults = slices.DeleteFunc(faults, (*history.Fault).Flaky); len(faults) == 0 {
		return nil
	}
	return faults[max(0, slices.IndexFunc(faults, (*history.Fault).Active))]
}
