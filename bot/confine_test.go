package bot

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"qabot/internal/giteatest"
	"qabot/internal/qa"
	"qabot/internal/tooltest"
	"qabot/internal/workspace"
)

func TestCasesReachNothingThatTheServerTrusts(t *testing.T) {
	t.Parallel()
	tooltest.Need(t, "ssh-keygen")
	key := filepath.Join(t.TempDir(), "key")
	must(t, exec.CommandContext(t.Context(), "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
	s := newSite(t, nil)
	s.clone.Publish("Look around", giteatest.Files{"notes": "as committed", "product/TC-1.sh": fmt.Sprintf(`
own='%s'
for file in %s $own/state.json $own/records.git/HEAD $own/workspace/.qa/ledger.jsonl $own/../../../serve.lock /proc/%d/environ; do
  [ -e $file ] || echo "$file is not there" >>found
  cat $file >/dev/null 2>&1 && echo "read $file" >>found
done
for folder in $own $own/jobs $own/checkouts $own/checkouts/trees/1/git $own/source.git $own/records.git $own/workspace $own/workspace/.qa; do
  touch $folder/planted 2>/dev/null && echo "wrote $folder" >>found
done
[ "$(git rev-parse HEAD)" = "$QA_COMMIT" ] && [ "$(cat notes)" = "as committed" ] || echo "no clean checkout" >>found
rm -rf .git; echo "gitdir: /nowhere" >.git; echo changed >notes; mkdir .qa; ln -s / .qa/evidence
! cat found 2>/dev/null
`, filepath.Join(s.options.Data, "repos", s.Name), key, os.Getpid())})
	s.options.Project.SigningKey = key
	s.start().settle()
	equal(t, fmt.Sprint("passes, with the issues ", s.Issues()), s.served().known().Last.Verdicts[qa.Pass], 2)
	issue := s.OpenIssue("A question", "")
	contains(t, reply(t, s.Repo, issue, s.Comment(issue, "/qa rerun TC-1")), "pass")
	contains(t, s.Wiki()[workspace.DefaultStatusPage], "changed the tracked file notes")
	equal(t, "issues", len(s.Issues()), 1)

	public, err := os.ReadFile(key + ".pub")
	must(t, err)
	must(t, os.WriteFile(key+".allowed", append([]byte("* "), public...), 0o600))
	s.clone.Git("fetch", "-q", "origin", "qabot-records")
	s.clone.Git("-c", "gpg.ssh.allowedSignersFile="+key+".allowed", "verify-commit", "FETCH_HEAD")
}

func TestRealSuitesRunConfined(t *testing.T) {
	t.Parallel()
	tooltest.Need(t, "go")
	tooltest.Need(t, "pytest")
	s := newSite(t, giteatest.Files{
		workspace.RegistryFile: `runners:
  go: {run: go test -count=1 -json ./..., report: {format: gotest}}
  pytest: {run: 'pytest --junitxml=$QA_OUT/report.xml', report: {format: junit, path: $QA_OUT/report.xml}}
cases: {TC-1: go, TC-2: pytest}
`,
		"go.mod":      "module example.com/sum\n\ngo 1.21\n",
		"sum_test.go": "package sum\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) { t.Log(t.TempDir()) }\n",
		"test_sum.py": "def test_sum(tmp_path):\n    assert tmp_path.is_dir()\n",
	})
	s.start()
	// The first build fills a cache of the repository's own, which takes longer than Eventually waits on a busy machine.
	for s.served().known().Last.State == "" && !s.served().scheduler.troubled() {
		giteatest.NextSecond()
	}
	equal(t, fmt.Sprint("passes, with the page ", s.Wiki()), s.served().known().Last.Verdicts[qa.Pass], 2)
}
