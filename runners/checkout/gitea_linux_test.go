package checkout

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"qabot/internal/giteatest"
	"qabot/internal/qa"
	"qabot/internal/source"
	"qabot/internal/tooltest"
)

const largeFiles = "*.bin filter=lfs diff=lfs merge=lfs -text\n"

// private returns a clone, with LFS, of a repository that the bot may read and a stranger may not.
func private(t *testing.T) (*giteatest.Repo, *giteatest.Clone) {
	repo := giteatest.NewRepo(t)
	repo.Do("PATCH", "", giteatest.Fields{"private": true}, nil)
	clone := repo.Clone()
	clone.Git("lfs", "install", "--local")
	return repo, clone
}

// link commits a submodule without fetching it.
func link(c *giteatest.Clone, path, address string, commit qa.Commit) qa.Commit {
	c.Git("config", "-f", ".gitmodules", "submodule."+path+".path", path)
	c.Git("config", "-f", ".gitmodules", "submodule."+path+".url", address)
	_ = os.MkdirAll(filepath.Join(c.Dir, path), 0o755)
	c.Git("update-index", "--add", "--cacheinfo", "160000,"+string(commit)+","+path)
	return c.Commit("Link "+path, nil)
}

func TestWithGitea(t *testing.T) {
	t.Parallel()
	tooltest.Need(t, "git-lfs")
	innerRepo, inner := private(t)
	secretRepo, secret := private(t)
	libraryRepo, library := private(t)
	appRepo, app := private(t)
	secretFiles := giteatest.Files{".gitattributes": largeFiles, "plans.bin": "the plans\n"}
	secret.Publish("Start", secretFiles)
	library.Write(giteatest.Files{".gitattributes": largeFiles, "blob.bin": "library data\n"})
	link(library, "inner", "git@127.0.0.1:"+innerRepo.Name+".git", inner.Publish("Start", giteatest.Files{"file": "inner\n"}))
	library.Push()
	app.Commit("Start", giteatest.Files{".gitattributes": largeFiles + "*.bat eol=crlf\n", "image.bin": "app data\n", "run.bat": "rem\n"})
	app.Git("tag", "-am", "v1", "v1")
	tip := link(app, "vendor/lib", "../../"+libraryRepo.Name, library.Head())
	app.Git("push", "-q", "origin", "main", "v1")

	p := newProject(t)
	p.options.Default = tip
	p.options.Source = must(source.OpenClone(source.Options{Dir: t.TempDir(), Remote: source.Remote{URL: appRepo.GitURL(), Token: appRepo.Bot.Token}}))
	defer p.options.Source.Close()
	for _, trust := range []Trust{Reviewed, Unreviewed} {
		p.expect(Spec{Commit: tip, Trust: trust}, `cat image.bin vendor/lib/blob.bin vendor/lib/inner/file; wc -c <run.bat; git describe --dirty
			git submodule update --init --recursive; touch -t 200101010000 image.bin; GIT_CONFIG_NOSYSTEM=1 git status --short; git -C vendor/lib rev-parse HEAD`,
			"app data library data inner 5 v1-1-g"+string(tip[:7])+" "+string(library.Head()))
	}
	if found := p.shell("grep -rl " + appRepo.Bot.Token + " ../checkouts || true"); found != "" {
		t.Errorf("the token is in %s", found)
	}

	// Each of these is a stranger's pull request.
	propose := func(change func()) Spec {
		app.Git("checkout", "-q", "--detach", string(tip))
		change()
		app.Git("push", "-q", "--no-verify", "origin", "+HEAD:refs/heads/proposed")
		return Spec{Commit: app.Head(), Trust: Unreviewed}
	}
	expectBlocked := func(spec Spec, reason, evidence string) {
		t.Helper()
		env := p.prepare(spec)
		defer func() { _ = env.Close() }()
		attempt := must(env.Execute(t.Context(), qa.Job{Case: "TC-1", Attempt: 1}))
		if attempt.Obstacle == nil || attempt.Obstacle.Class != qa.ClassEnvironment || !strings.Contains(attempt.Obstacle.Reason, reason) {
			t.Fatalf("want a block for %q, got %+v", reason, attempt.Obstacle)
		}
		if log := must(io.ReadAll(must(attempt.Evidence[0].Open()))); !strings.Contains(string(log), evidence) {
			t.Errorf("the evidence lacks %q:\n%s", evidence, log)
		}
		if found := p.shell("grep -rl 'the plans' ../checkouts || true"); found != "" {
			t.Errorf("the private repository is in %s", found)
		}
	}
	expectBlocked(propose(func() { link(app, "vendor/lib", secretRepo.GitURL(), secret.Head()) }), "does not list its address", "could not read Username")

	pointer := secret.Git("show", "HEAD:plans.bin") + "\n"
	withLFSFrom := func(server string) Spec {
		return propose(func() {
			app.Commit("Take", giteatest.Files{".lfsconfig": "[lfs]\nurl = " + server + "\n", "plans.bin": pointer})
		})
	}
	expectBlocked(withLFSFrom(secretRepo.GitURL()+"/info/lfs"), "the LFS files", "credentials")
	expectBlocked(withLFSFrom("file://"+secret.Dir), "the LFS files", "does not list this LFS server")
	expectBlocked(withLFSFrom(appRepo.GitURL()+"/info/lfs"), "the LFS files", "404")

	// Another host gets no token, even where the default branch lists it.
	var asked, authorized atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1); r.Header.Get("Authorization") != "" {
			authorized.Add(1)
		}
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer other.Close()
	elsewhere := propose(func() { link(app, "other", other.URL+"/"+libraryRepo.Name+".git", library.Head()) })
	p.options.Default = elsewhere.Commit
	expectBlocked(elsewhere, "the submodule other", "fatal:")
	if asked.Load() == 0 || authorized.Load() > 0 {
		t.Errorf("%d of %d requests to another host had a login", authorized.Load(), asked.Load())
	}
}

func TestSubmodulesComeFromTheUsersCloneWithNoNetwork(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	library, p := newProject(t), newProject(t)
	library.commit("echo 1 >a")
	old := p.commit("git -c protocol.file.allow=always submodule add -q '" + library.dir + "' lib")
	tip := p.commit("cd lib; echo 2 >a; git commit -qam 'Never pushed'; cd ..")
	_ = os.RemoveAll(library.dir)
	p.expect(Spec{Commit: old}, "cat lib/a; echo 3 >lib/a", "1")
	p.expect(Spec{Commit: old}, "cat lib/a", "1")
	p.expect(Spec{Commit: old, Overlay: Overlay{Commit: tip, Paths: []string{"lib"}}}, "cat lib/a; git -C lib status --short", "2")
}
