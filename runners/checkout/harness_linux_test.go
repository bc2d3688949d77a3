package checkout

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"qabot/internal/process"
	"qabot/internal/qa"
	"qabot/internal/source"
	"qabot/internal/tempdir"
	"qabot/internal/workspace"
)

func TestMain(m *testing.M) {
	process.Init()
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func needLandlock(t *testing.T) {
	t.Helper()
	if err := process.CanConfine(); err != nil && testing.Short() {
		t.Skip(err)
	}
}

// project is a user's repository, and a provider for it.
type project struct {
	*testing.T
	dir     string
	options Options
}

func newProject(t *testing.T) *project {
	t.Helper()
	top := t.TempDir()
	t.Cleanup(func() { _ = tempdir.RemoveAll(top) })
	p := &project{T: t, dir: filepath.Join(top, "my shop")}
	p.options = Options{Dir: filepath.Join(top, "checkouts"), Root: p.dir}
	if err := os.Mkdir(p.dir, 0o755); err != nil {
		t.Fatal(err)
	}
	p.shell("git init -q -b main")
	return p
}

func (p *project) shell(script string) string {
	p.Helper()
	cmd := exec.CommandContext(p.Context(), "sh", "-ec", script)
	cmd.Dir = p.dir
	cmd.Env = append(os.Environ(), "GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com")
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// commit runs a script and commits all. The commit becomes the default branch's.
func (p *project) commit(script string) qa.Commit {
	p.Helper()
	p.shell(script + "\ngit add -A; git commit -q --allow-empty -m change")
	p.options.Default = qa.Commit(p.shell("git rev-parse HEAD"))
	return p.options.Default
}

// setup commits a registry with this setup.
func (p *project) setup(command string) qa.Commit {
	p.Helper()
	p.shell("mkdir -p TEST_CASE")
	registry := "runners:\n  r:\n    run: 'true'\n    setup: '" + strings.ReplaceAll(command, "'", "''") + "'\ndefault: r\n"
	if err := os.WriteFile(filepath.Join(p.dir, workspace.RegistryFile), []byte(registry), 0o644); err != nil {
		p.Fatal(err)
	}
	return p.commit("")
}

func (p *project) provider() *Provider {
	options := p.options
	if options.Source == nil {
		options.Source = must(must(source.OpenCheckout(p.dir)).Repo(source.Options{}))
		p.Cleanup(options.Source.Close)
	}
	return New(options)
}

func (p *project) prepare(spec Spec) *Env {
	p.Helper()
	if spec.Registry == nil && !exists(filepath.Join(p.dir, workspace.RegistryFile)) {
		spec.Registry = must(workspace.ParseRegistry([]byte("runners: {r: {run: 'true'}}\ndefault: r")))
	}
	env, err := p.provider().Prepare(p.Context(), spec)
	if err != nil {
		p.Fatal(err)
	}
	return env
}

// in runs a script as a case, after the registry's setup.
func (p *project) in(env *Env, script string) qa.Attempt {
	p.Helper()
	runner := *env.Registry().Runners["r"]
	runner.Run = script
	return must(env.Measure(p.Context(), qa.Job{Case: "TC-1", Attempt: 1}, workspace.Binding{Runner: &runner})).Attempt
}

// run is in, in a checkout of its own. It returns the output's words.
func (p *project) run(spec Spec, script string) string {
	p.Helper()
	env := p.prepare(spec)
	attempt := p.in(env, script)
	if err := env.Close(); err != nil {
		p.Error(err)
	}
	if attempt.Obstacle != nil {
		return "blocked: " + attempt.Obstacle.Reason
	}
	return strings.Join(strings.Fields(attempt.Output), " ")
}

func (p *project) expect(spec Spec, script, want string) {
	p.Helper()
	if got := p.run(spec, script); got != want {
		p.Errorf("%s\n got %q\nwant %q", script, got, want)
	}
}
