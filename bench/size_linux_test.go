package bench

import (
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"qabot/internal/giteatest"
)

var crowd = flag.Int("crowd", 5000, "how many issues BenchmarkComment makes")

// kilobytes is the size of all the files in a folder.
func kilobytes(b *testing.B, dirs ...string) (sum int) {
	out, err := exec.Command("du", append([]string{"-sk", "--apparent-size"}, dirs...)...).Output()
	check(b, err)
	for line := range strings.Lines(string(out)) {
		size, err := strconv.Atoi(strings.Fields(line)[0])
		check(b, err)
		sum += size
	}
	return sum
}

func BenchmarkClone(b *testing.B) {
	const runs = 60
	repo := giteatest.NewRepo(b)
	repo.Clone().Publish("Start", giteatest.Files{
		"TEST_ITEMS.md":                  "| ID | Title | Priority |\n|---|---|---|\n| image | Builds an image | P0 |\n| log | Fails at length | P0 |\n",
		"TEST_CASE/runner-registry.yaml": "runners:\n  script: {script: TEST_CASE/$QA_CASE.sh}\ndefault: script\n",
		"TEST_CASE/image.sh":             `head -c 5000000 /dev/urandom >"$QA_OUT/firmware.bin"`,
		"TEST_CASE/log.sh":               `head -c 750000 /dev/urandom | base64; echo "FAIL: the board hangs"; exit 1`,
	})
	machine := func() *project { return &project{b: b, dir: repo.Clone().Dir, env: repo.Env(repo.URL)} }
	heartbeat := func(p *project, args ...string) {
		cmd := p.command(p.binary(), append([]string{"heartbeat"}, args...)...)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 {
			b.Fatalf("the heartbeat should fail a case:\n%s", out)
		}
	}
	publisher := machine()
	before := kilobytes(b, filepath.Join(publisher.dir, ".git"))
	for range runs {
		heartbeat(publisher)
	}
	fresh := machine()
	row(fmt.Sprintf("A clone's growth after %d runs, each with a new 5 MB artifact and a new 1 MB failing log", runs), "%d KB",
		kilobytes(b, filepath.Join(fresh.dir, ".git"))-before)
	heartbeat(fresh, "--dry-run") // which fetches what any heartbeat does, and adds nothing
	row("The records that a fresh machine's heartbeat then fetches", "%d KB", kilobytes(b, filepath.Join(fresh.dir, ".qa/records.git/objects")))
}

func BenchmarkComment(b *testing.B) {
	repo := giteatest.NewRepo(b)
	repo.Clone().Publish("Start", giteatest.Files{"README.md": "A tracker."})
	for i := range *crowd {
		repo.OpenIssue(fmt.Sprint("Issue ", i), "What happened, and what should have.")
	}
	proxy := repo.Proxy()
	p := newProject(b, 1, changing)
	p.git("remote", "add", "origin", repo.GitURL())
	p.env = repo.Env(proxy.URL)
	weigh := func() int {
		p.qabot("sync")
		return kilobytes(b, filepath.Join(p.dir, ".qa"), filepath.Join(p.dir, "ISSUE_DOCS"))
	}
	before := weigh()
	repo.Comment(5, "Seen here too.")
	proxy.Reset()
	after := weigh()
	row(fmt.Sprintf("A comment among %d issues", *crowd), "%d pushes, and %d KB more on disk", len(proxy.Writes()), after-before)
}
