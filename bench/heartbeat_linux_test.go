package bench

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"qabot/internal/giteatest"
)

var year = flag.Int("runs", 730, "how many heartbeats BenchmarkYear makes")

// changing prints something else on every run.
const changing = `echo "process $$ of $PPID is fine"`

func BenchmarkSteady(b *testing.B) {
	p := newProject(b, 1000, changing)
	p.heartbeat()
	row("A heartbeat of 1,000 cases, against `xargs -P2 -n1 sh`", "%v", comparePairs(5*pairs, p.heartbeat, p.xargs)) // short runs vary more
}

func BenchmarkFirst(b *testing.B) {
	var p *project
	row("The first such heartbeat", "%v", compare(func() cost {
		p = newProject(b, 1000, changing)
		return p.heartbeat()
	}, func() cost { return p.xargs() }))
}

func BenchmarkTenThousand(b *testing.B) {
	large, small := newProject(b, 10000, changing), newProject(b, 1000, changing)
	first := large.heartbeat()
	small.heartbeat()
	result := compare(large.heartbeat, small.heartbeat)
	row("10,000 cases, against 1,000", "%v, in %.0f MB", result, max(result.peakMB, first.peakMB))
}

func BenchmarkWaiting(b *testing.B) {
	many, one := newProject(b, 40, "sleep 0.1"), newProject(b, 1, "sleep 0.1")
	many.heartbeat()
	one.heartbeat()
	row("40 cases of `sleep 0.1` with `--jobs 40`, against one", "%v",
		compare(func() cost { return many.qabot("heartbeat", "--jobs", "40") }, one.heartbeat))
}

// aged is a project after so many real heartbeats. All but the last are local, and that one pushes them to Gitea.
func aged(b *testing.B, runs int) *project {
	p, repo := newProject(b, 1000, changing), giteatest.NewRepo(b)
	for range runs - 1 {
		p.heartbeat()
	}
	p.publishOn(repo)
	p.heartbeat()
	return p
}

// publishOn pushes the project, and has its later heartbeats publish there.
func (p *project) publishOn(repo *giteatest.Repo) {
	p.git("remote", "add", "origin", repo.GitURL())
	p.git("push", "-q", strings.Replace(repo.GitURL(), "//", "//x:"+repo.Maintainer.Token+"@", 1), "main")
	giteatest.Eventually(p.b, "Gitea to notice the push", func() bool {
		info, err := repo.Forge(repo.URL).Info(p.b.Context())
		return err == nil && !info.Empty
	})
	p.env = repo.Env(repo.URL)
}

func BenchmarkYear(b *testing.B) {
	old, young := aged(b, *year), aged(b, 10)
	size := old.recordsMB()
	row(fmt.Sprintf("Heartbeat %d against heartbeat 10, with the pushes and the wiki", *year), "%v", compare(old.heartbeat, young.heartbeat))
	row(fmt.Sprintf("The records of those %d runs", *year), "%.0f MB", size)

	old.env = nil
	local := newProject(b, 1000, changing)
	local.heartbeat()
	row("A full `verify` of them, against one local heartbeat", "%v", compare(func() cost { return old.qabot("verify") }, local.heartbeat))
}
