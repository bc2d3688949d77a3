// Package command reads the /qa commands in a comment.
//
// People quote commands, paste them in code and hide them in templates, so a
// command counts only where a reader would see it start a line of the
// commenter's own words. Who may give one is the caller's business.
package command

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"qabot/internal/markdown"
	"qabot/internal/spelling"
)

const (
	// maxBodyBytes is room for a long script.
	maxBodyBytes = 64 << 10
	// maxLinks bounds the parser, which is quadratic in links that are left open.
	maxLinks = 200
	// maxCommands keeps one comment from queueing a day's work.
	maxCommands = 10
)

// Verb is a command's first word, in lower case.
type Verb string

// The verbs.
const (
	Rerun        Verb = "rerun"
	Status       Verb = "status"
	Bisect       Verb = "bisect"
	Revert       Verb = "revert"
	Link         Verb = "link"
	Dup          Verb = "dup"
	Quarantine   Verb = "quarantine"
	Unquarantine Verb = "unquarantine"
	Approve      Verb = "approve"
	Reject       Verb = "reject"
	Add          Verb = "add"
	Tests        Verb = "tests"
	Fix          Verb = "fix"
	Help         Verb = "help"
)

// knownVerbs lists the known verbs.
func knownVerbs() []Verb {
	return []Verb{Help, Rerun, Status, Bisect, Revert, Link, Dup, Quarantine, Unquarantine, Approve, Reject, Add, Tests, Fix}
}

// Known reports whether qabot has this verb.
func (v Verb) Known() bool { return slices.Contains(knownVerbs(), v) }

// Nearest is the known verb that was most likely meant, or Help when none is close.
func (v Verb) Nearest() Verb {
	if nearest, isClose := spelling.Nearest(string(v), knownVerbs()); isClose {
		return nearest
	}
	return Help
}

// Command is one command as typed. Its verb may be unknown.
type Command struct {
	Verb Verb
	Args []string
	// Script and ScriptLang are the first code fence after an Add, if there is one.
	Script     string
	ScriptLang string
	// Refusal says why the comment was not read. It is then the only command, and has no verb.
	Refusal Refusal
}

// Refusal is a limit that a comment is past.
type Refusal string

// The refusals.
const (
	TooLong    Refusal = "too_long"
	TooTangled Refusal = "too_tangled" // by links, quotes or lists
	TooMany    Refusal = "too_many"
)

// Limit is the most that is read: KiB, links or commands.
func (r Refusal) Limit() int {
	return map[Refusal]int{TooLong: maxBodyBytes >> 10, TooTangled: maxLinks, TooMany: maxCommands}[r]
}

// Parse returns a comment's commands in order. One starts a line, as
// "/qa VERB" or "@botLogin VERB"; "/qa" alone asks for help.
func Parse(body, botLogin string) []Command {
	body = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(body, "\ufeff"))
	addressed := false
	for line := range strings.Lines(body) {
		if _, addressed = parseLine(line, botLogin); addressed {
			break
		}
	}
	switch {
	case !addressed:
		return nil
	case len(body) > maxBodyBytes:
		return []Command{{Refusal: TooLong}}
	case markdown.TooDeep(body) > 0, strings.Count(body, "](") > maxLinks:
		return []Command{{Refusal: TooTangled}}
	}
	commands := collect(ownWords(body), botLogin)
	if len(commands) > maxCommands {
		return []Command{{Refusal: TooMany}}
	}
	return commands
}

func collect(parts []part, botLogin string) []Command {
	var commands []Command
	wantsScript := false
	for _, p := range parts {
		if p.fenced {
			if wantsScript {
				last := &commands[len(commands)-1]
				last.Script, last.ScriptLang, wantsScript = p.text, p.language, false
			}
		} else if command, ok := parseLine(p.text, botLogin); ok {
			commands, wantsScript = append(commands, command), command.Verb == Add
		}
	}
	return commands
}

var (
	// argument is quoted, in backticks, or bare. Commas separate as spaces do.
	argument      = regexp.MustCompile("`([^`]+)`|\"([^\"]+)\"|“([^”]+)”|([^\\s,、]+)")
	inlineComment = regexp.MustCompile(`<!--.*?(-->|$)`)
)

func parseLine(line, botLogin string) (Command, bool) {
	line = strings.TrimLeftFunc(line, isBlank)
	if !strings.ContainsAny(line[:min(len(line), len("／"))], "/／@＠") {
		return Command{}, false
	}
	words := split(line[:min(len(line), maxBodyBytes)])
	mentioned := len(words) > 0 && botLogin != "" && isWord(words[0], "@"+botLogin)
	if mentioned {
		words = words[1:]
	}
	slashed := len(words) > 0 && isWord(words[0], "/qa")
	if slashed {
		words = words[1:]
	}
	switch {
	case slashed && len(words) == 0:
		return Command{Verb: Help}, true
	case len(words) == 0, !slashed && !mentioned:
		return Command{}, false
	}
	command := Command{Verb: Verb(strings.ToLower(strings.TrimRight(words[0], ".:!。")))}
	if len(words) > 1 {
		command.Args = words[1:]
	}
	// A sentence that merely starts with the bot's name is talk, and deserves no correction.
	_, isClose := spelling.Nearest(string(command.Verb), knownVerbs())
	return command, slashed || isClose || len(command.Args) == 0
}

func isWord(typed, word string) bool { return strings.EqualFold(strings.TrimSuffix(typed, ":"), word) }

// split cuts a line into words, reading full-width forms and odd spaces as plain ones.
func split(line string) []string {
	line = strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case isBlank(r):
			return -1
		}
		return r
	}, width.Fold.String(markdown.Plain(line)))
	var words []string
	for _, match := range argument.FindAllStringSubmatch(inlineComment.ReplaceAllString(line, " "), -1) {
		words = append(words, strings.Join(match[1:], ""))
	}
	return words
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }
