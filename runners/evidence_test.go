//go:build unix

package runners

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"qabot/internal/qa"
	"qabot/internal/redact"
	"qabot/internal/tooltest"
)

func TestEvidenceIsOrderedAndTheSameEachRun(t *testing.T) {
	t.Parallel()
	b := newFixture(t, `
runners:
  script: {script: TEST_CASE/$QA_CASE/test.sh, artifacts: ["logs/*.txt"]}
default: script
-- TEST_CASE/TC-1/README.md --
Method.
-- TEST_CASE/TC-1/related-docs.md --
[plan](../../docs/test%20plan.md#top), [web](https://example.com/x), [git](/.git/config), [out](../../../x)
-- TEST_CASE/TC-1/helper.py --
-- TEST_CASE/TC-1/test.sh --
echo seen; echo new >logs/new.txt; mkdir $QA_OUT/.git; echo >$QA_OUT/.git/gen.go
-- TEST_CASE/TC-2/test.sh --
ls -A $QA_OUT; cat $QA_SIDE_CHANNEL; printf nothing
-- docs/test plan.md --
-- logs/old.txt --
-- .git/config --
-- ../x --
`, Options{})
	for range 2 {
		names, texts := b.evidence(b.expect("TC-1", qa.Pass, "seen"))
		b.equal("names", names, "1-README.md 2-related-docs.md 2-related/docs/test plan.md 3-helper.py.txt 3-test.sh.txt "+
			"4-attempt-01/_.git/gen.go.txt 4-attempt-01/logs/new.txt 5-attempt-01.log")
		b.equal("log", texts["5-attempt-01.log"],
			"$ QA_CASE=TC-1 QA_OUT=\"$(mktemp -d)\" sh TEST_CASE/TC-1/test.sh\nseen\n[qabot: exit code 0]\n")
	}
	b.equal("the next case sees", b.expect("TC-2", qa.Pass, "").Summary, "nothing")
}

func TestProducedFilesStayInside(t *testing.T) {
	t.Parallel()
	b := newFixture(t, `
runners:
  script: {script: $QA_CASE.sh, artifacts: ["logs/*", "../*", "away/*", "**/config", "pipe/*"]}
default: script
-- ../private --
-- links.sh --
mkdir logs .git; echo token >.git/config; mkfifo pipe logs/pipe; echo new >../new
ln -s ../../private logs/up; ln -s "$PWD/../private" $QA_OUT/absolute; ln -s .. away; ln -s ../.git/config logs/git
truncate -s 40M $QA_OUT/huge; echo kept >logs/kept
-- swap.sh --
rmdir $QA_OUT; ln -s "$PWD/.." $QA_OUT; ln -sf "$PWD/links.sh" $QA_SIDE_CHANNEL
-- many.sh --
cd $QA_OUT; seq 600 | xargs touch
`, Options{})
	result := b.expect("links", qa.Pass, "")
	names, _ := b.evidence(result)
	b.equal("names", names, "3-links.sh.txt 4-attempt-01/logs/kept 5-attempt-01.log")
	for _, dropped := range []string{"../*", "absolute", "logs/up", "logs/pipe", "huge"} {
		if !strings.Contains(anomalies(result), "dropped_file: "+dropped+" is not") {
			t.Errorf("%s is not reported in:\n%s", dropped, anomalies(result))
		}
	}
	result = b.expect("swap", qa.Pass, "")
	names, _ = b.evidence(result)
	b.equal("names", names, "3-swap.sh.txt 5-attempt-01.log")
	b.equal("the side channel follows a link", strings.Contains(anomalies(result), "reported"), false)
	b.equal("files", len(b.expect("many", qa.Pass, "").Evidence), maxProducedFiles+2)
}

func TestSecretsAreInNothingThatIsKept(t *testing.T) {
	t.Parallel()
	var live bytes.Buffer
	b := newFixture(t, `
runners:
  leaky:
    script: leak.sh
    subject: echo "fw $TEST_PASSWORD"
    teardown: echo "$TEST_PASSWORD"; false
    env: [TEST_HOST]
    secrets: [TEST_PASSWORD]
    retries: 0
default: leaky
-- TEST_CASE/TC-1/README.md --
The token is own-token.
-- leak.sh --
echo $TEST_PASSWORD | tee "$QA_OUT/$TEST_PASSWORD" $QA_SIDE_CHANNEL | base64
printf %.7s $TEST_PASSWORD; sleep 0.05; echo ${TEST_PASSWORD#correct}
printf 'error: %s refused correct\033[1m-horse-battery\n' $TEST_HOST; exit 1
`, Options{Masker: redact.New("own-token"), Live: &live})
	result := b.expect("TC-1", qa.Fail, "board-7 refused ***")
	_, texts := b.evidence(result)
	result.Evidence = nil
	all := fmt.Sprint(result, texts, live.String())
	for _, secret := range []string{testSecret, "Y29ycmVjdC1ob3Jz", "own-token"} {
		if strings.Contains(all, secret) {
			t.Errorf("%s is in %s", secret, all)
		}
	}
	b.equal("anomalies", anomalies(result), `secret_in_output: the output contained a secret, which was masked
failed_teardown: the teardown failed (exit code 1): ***
reported: ***
secret_in_output: *** contained a secret, which was masked`)
}

func TestSideChannel(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	b := newFixture(t, `
runners:
  odd: {run: 'printf "fan is slow\n\nfan is slow\n\033[31mhot" >>$QA_SIDE_CHANNEL; sleep 600 &'}
default: odd`, Options{})
	b.equal("anomalies", anomalies(b.expect("TC-1", qa.Pass, "")),
		"leaked_process: left running, and ended by qabot: sleep\nreported: fan is slow\nreported: hot")
}

func TestLongOutputKeepsHeadAndTail(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	b := newFixture(t, `
runners:
  loud: {run: 'echo first; yes chatter | head -c 12000000; echo error: last; [ $QA_CASE = passes ]', retries: 0}
default: loud`, Options{})
	const framing = 300
	for limit, result := range map[int]qa.Result{
		passOutput: b.expect("passes", qa.Pass, "last"), maxOutput: b.expect("fails", qa.Fail, "last"),
	} {
		_, texts := b.evidence(result)
		log := texts["5-attempt-01.log"]
		if len(log) < limit || len(log) > limit+framing || !strings.Contains(log, "\nfirst\nchatter\n") ||
			!strings.Contains(log, fmt.Sprintf("[qabot: %d bytes left out]", 12000018-limit)) || !strings.Contains(log, "chatter\nerror: last\n[") {
			t.Errorf("%s: a log of %d bytes, from %q to %q", result.Case, len(log), log[:framing], log[len(log)-framing:])
		}
	}
}

func TestCaptureKeepsExactlyTheEnds(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	b := newFixture(t, scripts, Options{})
	whole := make([]byte, 17<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(whole)
	for _, total := range []int{0, triageOutput, triageOutput + 1, maxOutput, maxOutput + 1, maxOutput * 3 / 2, len(whole)} {
		c := b.newCapture()
		_, _ = io.CopyBuffer(c, io.LimitReader(bytes.NewReader(whole), int64(total)), make([]byte, 77777))
		for _, limit := range []int{passOutput, maxOutput} {
			want := string(whole[:total])
			if total > limit {
				want = fmt.Sprintf("%s\n[qabot: %d bytes left out]\n%s", want[:limit/2], total-limit, want[total-limit/2:])
			}
			b.equal(fmt.Sprintf("%d bytes cut to %d are right", total, limit), c.text(int64(limit)) == want, true)
		}
		c.discard()
	}
}

func TestEvidenceThatCannotBeSavedStopsTheRun(t *testing.T) {
	t.Parallel()
	b := newFixture(t, `
runners: {loud: {run: 'rm -r "${QA_OUT%/*/*}"; yes | head -c 1000000'}}
default: loud`, Options{})
	results, err := Run(t.Context(), b.Local, b.batch(1, "TC-1", "TC-2"))
	if err == nil || !strings.Contains(err.Error(), "saving evidence") || results[0].Verdict != qa.NotRun || results[1].Verdict != qa.NotRun {
		t.Errorf("got %v, %+v", err, results)
	}
}

func TestCloseLeavesNothing(t *testing.T) {
	t.Parallel()
	b := newFixture(t, `
runners: {tidy: {setup: 'sleep 600 >/dev/null 2>&1 & echo $! >pid', run: 'kill -0 $(cat pid) && mkdir -m 500 $QA_OUT/a'}}
default: tidy`, Options{})
	b.expect("TC-1", qa.Pass, "")
	b.equal("closing", b.Close(), nil)
	for _, path := range []string{b.scratch.dir, "/proc/" + b.words("pid")} {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s is still there", path)
		}
	}
}
