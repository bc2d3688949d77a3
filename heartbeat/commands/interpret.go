package commands

import (
	"slices"
	"time"

	"qabot/heartbeat/submit"
	"qabot/internal/command"
	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/redact"
	"qabot/internal/workspace"
)

// maxHintAge keeps a hint from waking a conversation that is long over.
const maxHintAge = 24 * time.Hour

// Snapshot is all that the meaning of a command depends on.
type Snapshot struct {
	Workspace *workspace.Workspace
	Memory    *history.Memory
	Threads   map[qa.IssueNumber]qa.Thread
	Masker    *redact.Masker
	Now       time.Time
	// Bot is qabot's login, which may start a command.
	Bot string
	// Tracker names the repository with the issues, if that is not the code's.
	Tracker              string
	HasAgent, CanConfine bool
	// Submitted is what came of Intents.Submissions, once a first reading of the requests has had them recorded.
	Submitted []submit.Outcome
}

// Interpret says what the requests ask for, and how each is to be answered. It changes nothing.
func Interpret(s Snapshot, requests []Request) Intents {
	in := interpreter{snapshot: s}
	// A command sees the links and the pace of those before it, so these two are copied.
	memory := *s.Memory
	memory.RecentCommands, memory.Links = slices.Clone(memory.RecentCommands), map[qa.CaseID][]qa.IssueNumber{}
	for id, numbers := range s.Memory.Links {
		memory.Links[id] = slices.Clone(numbers)
	}
	in.snapshot.Memory = &memory
	for _, r := range requests {
		in.request(r)
	}
	return in.intents
}

// interpreter gathers the intents. What only reads, such as a lookup or a verb that asks for no change, is on Snapshot.
type interpreter struct {
	snapshot Snapshot
	intents  Intents
}

// request accepts or refuses one comment.
func (in *interpreter) request(r Request) {
	commands := command.Parse(r.Body, in.snapshot.Bot)
	if len(commands) == 0 {
		in.hint(r)
		return
	}
	count := countForPace(r, commands)
	in.intents.Counted = append(in.intents.Counted, Count{r.Comment, count})
	reply := Reply{To: r}
	switch in.snapshot.Memory.RecentCommands.Count(r.Comment, count) {
	case history.Flooding: // they have been told once
		in.intents.Dismissed = append(in.intents.Dismissed, r.ID)
		return
	case history.TooFast:
		reply.Parts = []Part{message{"reply.too_fast", history.CommandsAMinute}}
	default:
		for _, cmd := range commands {
			parts := []Part{refuseAuthor(r)}
			if r.MayPush || cmd.Verb.IsQuestion() {
				parts, reply.Accepted = in.onBranches(r, cmd), true
			}
			reply.Parts = append(reply.Parts, parts...)
		}
	}
	in.intents.Replies = append(in.intents.Replies, reply)
}

// hint tells a maintainer why a command in mid-sentence did not run. Any other comment with no command gets no reply.
func (in *interpreter) hint(r Request) {
	verb, misplaced := command.Misplaced(r.Body, in.snapshot.Bot)
	if !misplaced || !r.MayPush || in.snapshot.Now.Sub(r.CreatedAt) > maxHintAge {
		in.intents.Dismissed = append(in.intents.Dismissed, r.ID)
		return
	}
	in.intents.Replies = append(in.intents.Replies, Reply{To: r, Parts: []Part{message{"reply.misplaced", verb}}})
}

func refuseAuthor(r Request) Part {
	switch {
	case !r.Polled:
		return message{name: "reply.stranger"}
	case r.Edited():
		return message{name: "reply.edited"}
	}
	return message{name: "reply.unlisted"}
}

func (in *interpreter) command(r Request, cmd command.Command) Part {
	switch onCode := r.OnPull && (r.InCode || in.snapshot.Tracker == ""); {
	case cmd.Refusal != "":
		return message{"reply.unread", cmd.Refusal}
	case onCode && cmd.Verb == command.Rerun:
		return in.snapshot.rerunPull(r, cmd.Args)
	case onCode && (cmd.Verb == command.Add || (cmd.Verb == command.Tests && len(cmd.Args) == 0)):
		return in.snapshot.closeGaps(r, cmd)
	case cmd.Verb == command.Revise:
		return revise(requestIn(r.Body, in.snapshot.Bot), onCode, in.snapshot.HasAgent)
	case r.InCode && cmd.Verb.Known() && cmd.Verb != command.Help:
		return message{"pull.elsewhere", in.snapshot.Tracker} // its number would name another issue there
	}
	switch cmd.Verb {
	case command.Rerun:
		return in.rerun(r, cmd.Args)
	case command.Status:
		return in.snapshot.status(r, cmd.Args)
	case command.Bisect:
		return in.bisect(r)
	case command.Revert:
		return in.snapshot.revert(r)
	case command.Add:
		return in.add(r, cmd)
	case command.Link:
		return in.link(r, cmd.Args)
	case command.Dup:
		return in.dup(r, cmd.Args)
	case command.Quarantine:
		return in.quarantine(r, in.snapshot.sentence(cmd))
	case command.Unquarantine:
		return in.unquarantine(r, cmd.Text)
	case command.Pass, command.Fail:
		return in.report(r, cmd)
	case command.Submit:
		return in.submitted(r, cmd)
	case command.Approve:
		return in.answer(r, Approve)
	case command.Reject:
		return in.answer(r, Reject)
	case command.Tests:
		return in.snapshot.tests(cmd.Args)
	case command.Fix:
		return in.snapshot.fix(r, cmd)
	case command.Help:
		return message{name: "reply.help"}
	default:
		return message{"reply.unknown_verb", cmd.Verb}
	}
}
