//go:build linux

package e2e

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"qabot/heartbeat/query"
	"qabot/internal/giteatest"
	"qabot/internal/qa"
	"qabot/internal/workspace"
)

// password has what Markdown escapes, around two halves that no escaping changes.
const password = "Zq7vK2mX*_@9fT4wR8pL"

// traces are what would give the password away, whole or in part.
func traces() []string {
	return []string{password[:8], password[len(password)-8:], base64.StdEncoding.EncodeToString([]byte(password))[:12]}
}

// kept is all that qabot has stored in this workspace: the view, and every object of the records, reachable or not.
func (m *machine) kept() map[string]string {
	m.t.Helper()
	places := map[string]string{"the records' objects": m.git("--git-dir", ".qa/records.git", "cat-file", "--batch-all-objects", "--batch")}
	for name := range strings.SplitSeq(m.git("ls-files", "-z", "--others"), "\x00") {
		if data, err := os.ReadFile(filepath.Join(m.dir, name)); err == nil {
			places[name] = name + string(data)
		}
	}
	check(m.t, filepath.WalkDir(m.tmp, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path) // a folder has none
		places[path] = string(data)
		return err
	}))
	return places
}

func wantHidden(t *testing.T, places map[string]string, secrets ...string) {
	t.Helper()
	for place, text := range places {
		for _, secret := range secrets {
			if at := strings.Index(text, secret); at >= 0 {
				t.Errorf("%s holds %s: %q", place, secret, text[max(0, at-150):min(len(text), at+50)])
			}
		}
	}
}

func TestASecretIsInNothingThatQabotPostsKeepsOrPrints(t *testing.T) {
	t.Parallel()
	p := newProject(t, 3, giteatest.Files{
		workspace.InventoryFile: strings.NewReplacer("Case number 1", "Log in with `"+password+"`", "Case number 3", strings.Repeat("long ", 18)+"`"+password+"`").Replace(inventory(5)),
		workspace.RegistryFile: `runners:
  script: &script {script: TEST_CASE/test.sh, secrets: [PASSWORD], subject: 'echo "firmware $PASSWORD"', artifacts: ["logs/*"]}
  suite: {<<: *script, report: {format: tap}}
  board: {<<: *script, check: 'echo "login $PASSWORD refused"; exit 1'}
cases: {TC-2: suite, TC-4: board}
default: script
`,
		".gitignore":               "logs/\n",
		"TEST_CASE/TC-1/README.md": "Log in with " + password + ".\n",
		"product/TC-2.sh":          `echo 1..1; echo "ok 1 - logs in as $PASSWORD"`,
	})
	p.env = append(p.env, "PASSWORD="+password)
	printed := p.run(3, "heartbeat").output()

	shape := "ghp_" + strings.Repeat("a1B2c3", 6)
	p.Comment(p.OpenIssue("Cannot log in with "+password, "My token is "+shape), "Try "+p.Bot.Token)
	p.clone.Publish("Set the password to "+password, giteatest.Files{
		"product/TC-1.sh": `mkdir -p logs; echo "$PASSWORD" | tee "logs/$PASSWORD.txt" "$QA_OUT/$PASSWORD" $QA_SIDE_CHANNEL
printf 'admin:%s' "$PASSWORD" | base64; printf %s "$PASSWORD" | base64 -w 10
printf %s "$PASSWORD" | head -c 10; sleep 0.1; printf %s "$PASSWORD" | tail -c +11; echo
echo "Error: expected $PASSWORD but got nothing" >&2; exit 1
`,
		"product/TC-2.sh":       `echo 1..1; echo "not ok 1 - logs in as $PASSWORD"; echo "# refused $PASSWORD"; exit 1`,
		"product/TC-3.sh":       `echo "welcome, $PASSWORD"`,
		"product/" + password:   "a file that the first bad commit changed\n",
		"product/unrelated.txt": "",
	})
	p.proxy.Reset()
	posted := make(chan string, 100)
	p.proxy.Break(giteatest.Rule{Writes: true, Path: "^/api/", Fault: func(e *giteatest.Exchange) {
		posted <- string(e.Body)
		e.Reply(e.Forward())
	}})
	printed += p.run(1, "heartbeat").output()
	printed += p.run(1, "run", "TC-1", "TC-2").output()
	for _, args := range [][]string{{"status"}, {"status", "--json"}, {"history", "TC-2"}, {"doctor"}, {"sync"}} {
		printed += p.run(0, args...).output()
	}
	p.wantIssues("Cannot log in with "+password+"/open/1", "TC-1 and 1 more fail/open/0")
	wantText(t, "the issue", p.Issue(p.issue("TC-1")).Body, "expected *** but got nothing", "Set the password to", "firmware ***")

	places := p.kept()
	for name := range places {
		if strings.HasPrefix(name, ".qa/source.git/") || strings.HasPrefix(name, "logs/") {
			delete(places, name) // the project's own files, and the case's
		}
	}
	places["the terminal"], places["the wiki"] = printed, p.Wiki()[pageTitle]
	for len(posted) > 0 {
		places["the requests"] += <-posted
	}
	for _, pull := range p.OpenPulls() {
		p.clone.Git("fetch", "-q", "origin", pull.Head)
		for line := range strings.Lines(p.clone.Git("log", "-p", "-U0", "--word-diff=porcelain", "HEAD..FETCH_HEAD")) {
			if strings.HasPrefix(line, "+") || strings.HasPrefix(line, "    ") {
				places["the pull request's commits"] += line
			}
		}
	}
	wantHidden(t, places, append(traces(), shape, p.Bot.Token)...)
	p.wantSound()
}

func TestASecretThatCannotBeMaskedStopsEveryCommandThatWouldShowIt(t *testing.T) {
	t.Parallel()
	m := newLocal(t, workspaceOf(1, giteatest.Files{workspace.RegistryFile: "runners:\n  a: {run: touch ran, secrets: [PIN]}\ndefault: a\n"}))
	for _, pin := range []string{"123", "e", "****"} {
		m.env = append(m.env, "PIN="+pin)
		for _, args := range [][]string{{"heartbeat"}, {"doctor"}, {"run", "TC-1"}} {
			m.start(args...).exits(3, "the secret PIN is too short to be masked")
		}
	}
	if _, err := os.Stat(filepath.Join(m.dir, "ran")); err == nil {
		t.Error("the case ran")
	}
	m.env = append(m.env, "PIN=1234")
	m.beat(0)
}

func TestAPruneTakesALeakFromEveryMachineThatFollows(t *testing.T) {
	t.Parallel()
	p := newProject(t, 2, giteatest.Files{
		"product/TC-1.sh":      failing(upsideDown),
		"product/TC-2.sh":      `echo "logged in with $PASSWORD"`,
		workspace.RegistryFile: "runners:\n  script: {script: TEST_CASE/test.sh, env: [PASSWORD]}\ndefault: script\n",
	})
	other := p.elsewhere()
	p.env = append(p.env, "PASSWORD="+password)
	p.beat(1)
	other.beat(1)
	if !strings.Contains(fmt.Sprint(other.kept()), password) {
		t.Fatal("the undeclared secret did not leak")
	}

	p.clone.Publish("Declare the secret", giteatest.Files{workspace.RegistryFile: strings.Replace(p.read(workspace.RegistryFile), "env:", "secrets:", 1)})
	p.run(0, "records", "prune", "--case", "TC-2", "--reason", "it printed "+password)
	other.clone.Git("pull", "-q")
	other.env = append(other.env, "PASSWORD="+password)
	for _, p := range []*project{other, p} {
		p.beat(1)
		wantHidden(t, p.kept(), traces()...)
		p.wantSound()
	}
	runs := decode[query.History](other.run(0, "history", "--json", "TC-2")).Runs
	if len(runs) != 4 || slices.ContainsFunc(runs, func(run query.PastRun) bool { return run.State != qa.RunDone }) {
		t.Errorf("the runs are %+v", runs)
	}
	p.wantIssues("TC-1 fails/open/0")
}
