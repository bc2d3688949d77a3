//go:build unix

package runners

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"qabot/internal/qa"
	"qabot/internal/tooltest"
)

const lab = `
runners:
  board:
    setup: echo setup >>trace
    check: echo check >>trace; [ ! -e dead ] || { echo no answer; false; }
    subject: echo subject >>trace; echo noise >&2; cat firmware
    run: echo $QA_CASE >>trace; . ./$QA_CASE.sh
    teardown: echo teardown >>trace; [ ! -e stuck ] && rm -f revivable $(cat revivable)
    lock: LOCK
    retries: RETRIES
default: board
-- firmware --
fw 1.0
-- ok.sh --
-- ok2.sh --
-- bad.sh --
echo error: wrong voltage; exit 1
-- kills.sh --
touch dead; echo error: no route; exit 1
-- hiccups.sh --
touch dead; echo dead >revivable; exit 1
-- flashes.sh --
grep -q 2.0 firmware || { echo fw 2.0 >firmware; echo error: old; exit 1; }
-- sticks.sh --
touch stuck
-- hangs.sh --
sleep 600
`

// ownLock names a lock that no other test on the host takes.
func ownLock(t *testing.T) string {
	name := fmt.Sprintf("%s-%d", t.Name(), os.Getpid())
	t.Cleanup(func() { _ = os.Remove(lockPath(name)) })
	return name
}

func newLab(t *testing.T, retries string) fixture {
	return newFixture(t, strings.NewReplacer("LOCK", ownLock(t), "RETRIES", retries).Replace(lab), Options{})
}

func TestLabCommandsRunInOrder(t *testing.T) {
	t.Parallel()
	b := newLab(t, "0")
	batch := b.batch(4, "ok", "bad", "ok2")
	batch.Durations = map[qa.Instance]time.Duration{"ok": 1, "bad": 2, "ok2": 3}
	results := b.run(batch)
	b.equal("trace", b.words("trace"), "setup check subject ok teardown subject bad check subject teardown subject ok2 teardown")
	bad := results[1]
	b.equal("bad", fmt.Sprintln(bad.Verdict, bad.Class, bad.Attempts, bad.Subject), "fail product 1 fw 1.0\n")
}

func TestDeadBoardBlocksAndIsNotAskedForEver(t *testing.T) {
	t.Parallel()
	b := newLab(t, "2")
	for _, id := range []qa.CaseID{"kills", "ok", "ok", "ok", "ok"} {
		b.equal("class", b.expect(id, qa.Blocked, "check failed (exit code 1): no answer").Class, qa.ClassEnvironment)
	}
	b.equal("trace", b.words("trace"), "setup check subject kills check teardown check check")
}

func TestBoardThatTeardownRevivesGoesOn(t *testing.T) {
	t.Parallel()
	b := newLab(t, "2")
	b.expect("hiccups", qa.Blocked, "no answer")
	b.expect("ok", qa.Pass, "")
}

func TestFailedTeardownIsAnAnomalyAndEarnsACheck(t *testing.T) {
	t.Parallel()
	b := newLab(t, "2")
	b.equal("anomalies", anomalies(b.expect("sticks", qa.Pass, "")), "failed_teardown: the teardown failed (exit code 1)")
	b.expect("ok", qa.Pass, "")
	b.equal("trace", b.words("trace"), "setup check subject sticks teardown check subject ok teardown")
}

func TestFailureDuringAFlashIsJudgedOnTheNewFirmware(t *testing.T) {
	t.Parallel()
	b := newLab(t, "2")
	result := b.expect("flashes", qa.Pass, "")
	b.equal("subject", result.Subject, "fw 2.0")
	b.equal("anomaly", strings.HasPrefix(anomalies(result), "changed_subject: the subject changed from fw 1.0 to fw 2.0"), true)

	b = newLab(t, "0")
	b.equal("with no rerun", strings.Contains(anomalies(b.expect("flashes", qa.Fail, "old")), "it is not known"), true)
	b.write("firmware", "")
	b.expect("ok", qa.Blocked, "printed nothing")
}

func TestCancellingStillTearsDown(t *testing.T) {
	t.Parallel()
	b := newLab(t, "2")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for ctx.Err() == nil && !strings.HasSuffix(b.words("trace"), "hangs") {
			time.Sleep(10 * time.Millisecond)
		}
		cancel()
	}()
	results, err := Run(ctx, b.Local, b.batch(1, "ok", "hangs", "ok2"))
	b.equal("cancelled", errors.Is(err, context.Canceled), true)
	b.equal("verdicts", fmt.Sprintln(results[0].Verdict, results[1].Verdict, results[2].Verdict), "pass not_run not_run\n")
	b.equal("trace", b.words("trace"), "setup check subject ok teardown subject hangs teardown")
}

func TestLockHoldsAcrossCheckouts(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	registry := fmt.Sprintf(`
runners: {board: {run: 'mkdir %[1]s/busy && sleep 0.1 && rmdir %[1]s/busy', lock: %s, retries: 0}}
default: board`, t.TempDir(), ownLock(t))
	var group sync.WaitGroup
	for range 3 {
		b := newFixture(t, registry, Options{})
		group.Go(func() { b.expect("TC-1", qa.Pass, "") })
	}
	group.Wait()
}

func TestUnmetNeedsBlockOnlyTheirRunner(t *testing.T) {
	t.Parallel()
	b := newFixture(t, `
runners:
  tools: {run: "true", requires: [sh, no-such-tool, /no/such/tool]}
  secret: {run: "true", secrets: [TEST_UNSET]}
  broken: {run: "true", setup: "echo once >>trace; echo no network; exit 2"}
  twin: {run: "true", setup: "echo once >>trace; echo no network; exit 2"}
  fine: {run: "true", requires: [sh], env: [TEST_UNSET]}
cases: {A: tools, B: secret, C*: broken, D: twin, E: fine}`, Options{})
	b.expect("A", qa.Blocked, "requires no-such-tool, /no/such/tool;")
	b.expect("B", qa.Blocked, "TEST_UNSET")
	for _, id := range []qa.CaseID{"C1", "C2", "D"} {
		b.expect(id, qa.Blocked, "setup failed (exit code 2): no network")
	}
	b.expect("E", qa.Pass, "")
	b.equal("setups", b.words("trace"), "once")
}
