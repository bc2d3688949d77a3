package heartbeat

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"qabot/internal/command"
	"qabot/internal/filing"
	"qabot/internal/forge"
	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/retro"
	"qabot/internal/source"
	issuesync "qabot/sync"
)

// addition is a maintainer's `/qa add`, and what came of it.
type addition struct {
	comment qa.Comment
	title   string
	script  []byte

	key   history.ProposalKey // of the proposal that has the script
	reply string              // why there is none
}

// obeyAdd takes a script. It is proven after the cases have run.
func (c *cycle) obeyAdd(o *order, cmd command.Command) answer {
	thread, isIssue := c.book.snapshot.Threads[o.Issue]
	script, runnable := retro.Script(cmd.Script, cmd.ScriptLang)
	switch {
	case !isIssue || !filing.CanCarry(thread) || strings.TrimSpace(cmd.Script) == "":
		return c.say("reply.add_usage", nil)
	case !runnable:
		return c.say("reply.add_language", cmd.ScriptLang)
	case len(script) > retro.MaxScript:
		return c.say("reply.add_too_long", retro.MaxScript>>10)
	case c.masker.String(string(script)) != string(script):
		return c.say("reply.add_secret", nil)
	}
	a := &addition{comment: o.Comment, title: strings.Join(cmd.Args, " "), script: script, reply: c.text.Say("reply.add_unfinished", nil)}
	if a.title == "" {
		a.title = thread.Title
	}
	c.additions, c.steered = append(c.additions, a), true
	return func(context.Context) string {
		growth := c.book.memory.Growth
		p := growth.Find(a.key)
		if p == nil {
			return a.reply
		}
		return c.text.Say("reply.added", struct {
			*history.Proposal
			Growth history.Growth
		}{p, growth})
	}
}

// add proves a maintainer's script, and proposes it.
func (g *grower) add(ctx context.Context, a *addition) {
	digest, thread := retro.Digest(a.script), g.book.snapshot.Threads[a.comment.Issue]
	key := retro.Key(history.Reproduced, fmt.Sprint(a.comment.ID), digest)
	g.code[key] = a.script
	for _, p := range g.growth.Proposals {
		if p.Key == key || (p.Code.SHA256 == digest && p.State != history.Declined) {
			a.key = p.Key
			return
		}
	}
	p := &history.Proposal{
		Key: key, Trigger: history.Reproduced, State: history.Proposed, Time: a.comment.CreatedAt.UTC(),
		Title: retro.Title(g.masker.String(a.title)), Issue: thread.Number, Code: history.Code{SHA256: digest, Comment: a.comment.ID},
	}
	fault := g.steadyFaultOf(thread.Number)
	if fault != nil {
		p.Fault, p.From = fault.Key, []qa.CaseID{fault.Lead().Case}
	}
	err := g.admit(ctx, p, fault)
	if objection, unproven := errors.AsType[*retro.Objection](err); unproven {
		a.reply = g.text.Say("reply.add_unproven", objection)
		return
	} else if err != nil {
		a.reply = g.text.Say("reply.refused", err.Error())
		return
	}
	a.key, p.Hats = key, retro.ReflectOnReport(g.text, retro.Report{
		Thread: thread, Author: a.comment.Author.Login, Message: p.Message, Carried: p.From, Cases: len(g.space.Cases),
	})
}

// steadyFaultOf is the fault that tells where an issue's script should fail: one that stands, if any does.
func (c *cycle) steadyFaultOf(number qa.IssueNumber) *history.Fault {
	faults := slices.DeleteFunc(c.faultsOf(number), (*history.Fault).Flaky)
	if len(faults) == 0 {
		return nil
	}
	return faults[max(0, slices.IndexFunc(faults, (*history.Fault).Active))]
}

// errCodeGone means that a proposal's script or test file is no longer where it came from.
var errCodeGone = errors.New("its script was changed or deleted")

// codeOf finds a proposal's script or test file again, since the records hold only its hash.
func (g *grower) codeOf(ctx context.Context, p *history.Proposal) (code []byte, err error) {
	switch code = g.code[p.Key]; {
	case code != nil || p.Code.SHA256 == "":
		return code, nil
	case p.Code.Comment != 0:
		code, err = g.scriptIn(ctx, p)
	default:
		code, err = g.offeredFile(ctx, retro.CodePath(p))
	}
	if forge.IsNotFound(err) || errors.Is(err, fs.ErrNotExist) || (err == nil && retro.Digest(code) != p.Code.SHA256) {
		return nil, errCodeGone
	}
	g.code[p.Key] = code
	return code, err
}

// scriptIn reads a script from its comment. Only qabot's own reply, which names
// the hash, shows that a maintainer gave it: the records could point at any comment.
func (g *grower) scriptIn(ctx context.Context, p *history.Proposal) ([]byte, error) {
	if g.gitea == nil {
		return nil, errCodeGone
	}
	comment, err := g.gitea.tracker.Comment(ctx, p.Code.Comment)
	if err != nil {
		return nil, err
	}
	reply, _, err := g.gitea.tracker.MarkedComment(ctx, comment.Issue, issuesync.ReplyMarker(comment.ID))
	if err != nil {
		return nil, err
	}
	receipt := qa.Marker{Kind: "script", Key: p.Code.SHA256}.String()
	if !reply.Edited() && slices.Contains(strings.Split(reply.Body, "\n"), receipt) {
		for _, cmd := range command.Parse(comment.Body, g.gitea.me.Login) {
			if script, _ := retro.Script(cmd.Script, cmd.ScriptLang); retro.Digest(script) == p.Code.SHA256 {
				return script, nil
			}
		}
	}
	return nil, errCodeGone
}

// offeredFile reads a file from the branch, or in local mode from what the patch leads to.
func (g *grower) offeredFile(ctx context.Context, name string) ([]byte, error) {
	commit := g.branch.tip
	if g.gitea == nil {
		commit = g.growth.Patch
	}
	if commit == "" {
		return nil, errCodeGone
	}
	files, err := g.filesAt(ctx, commit)
	if errors.Is(err, source.ErrMissing) {
		return nil, errCodeGone
	} else if err != nil {
		return nil, err
	}
	return fs.ReadFile(files, name)
}
