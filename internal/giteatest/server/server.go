// Package server runs a throwaway Gitea on loopback, for tests and for the demo.
//
// It starts a single process and makes the accounts over HTTP, because each call
// of Gitea's command line costs about as much as starting the server.
package server

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Version is the Gitea that scripts/test provides.
const Version = "1.25.5"

const (
	// startTimeout allows for a machine that is compiling at the same time.
	startTimeout = 3 * time.Minute
	// maxStarts covers losing the chosen port to another program.
	maxStarts = 3
)

//go:embed app.ini
var settings string

// keeper runs Gitea until standard input closes, which it does however our process ends.
// The watcher stays until it is killed, as its pid would otherwise be free for a stranger by then.
const keeper = `trap '' INT HUP TERM
exec 3<&0
"$1" --work-path "$2" --config "$2/app.ini" web </dev/null &
gitea=$!
(read -r _ <&3; kill -KILL $gitea; exec sleep 600) &
watcher=$!
wait $gitea
kill -KILL $watcher 2>/dev/null
rm -rf "$2"`

var errExited = errors.New("it exited")

// Options vary the server. The zero value is right for most uses.
type Options struct {
	Port    int    // default: a free one
	RootURL string // what Gitea takes for its own address, when a proxy is in front of it
}

// Server is a running Gitea. It dies with this process, and its files go with it.
type Server struct {
	URL string
	// Admin runs the site. Bot has only the scopes that qabot asks for.
	Admin, Bot, Maintainer, Stranger Account

	dir      string
	tokens   atomic.Int64 // names them apart
	lifeline io.Closer
	exited   chan struct{}
}

// Find looks for Gitea in GITEA_BIN, on PATH, and where scripts/test puts it.
func Find() (string, error) {
	if bin := os.Getenv("GITEA_BIN"); bin != "" {
		return exec.LookPath(bin)
	}
	home, _ := os.UserHomeDir() // without one, the search just fails
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
	for _, name := range []string{"gitea", filepath.Join(cache, "qabot", "gitea-"+Version, "bin", "gitea")} {
		if bin, err := exec.LookPath(name); err == nil {
			return bin, nil
		}
	}
	return "", errors.New("no Gitea found; run scripts/test, which fetches one, or set GITEA_BIN")
}

// Start starts a server and makes its accounts. ctx bounds the start only.
func Start(ctx context.Context, options Options) (*Server, error) {
	bin, err := Find()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for starts := 1; ; starts++ {
		s, err := start(ctx, bin, options)
		if !errors.Is(err, errExited) || starts == maxStarts {
			return s, err
		}
	}
}

func start(ctx context.Context, bin string, options Options) (*Server, error) {
	port, err := freePort(ctx, options.Port)
	if err != nil {
		return nil, err
	}
	s := &Server{URL: "http://127.0.0.1:" + port, exited: make(chan struct{})}
	dir, err := configure(port, cmp.Or(options.RootURL, s.URL))
	if err != nil {
		return nil, err
	}
	s.dir = dir
	log, err := os.Create(filepath.Join(dir, "gitea.log"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	if err := s.launch(context.WithoutCancel(ctx), bin, dir, log); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if err = s.await(ctx, filepath.Base(dir)); err == nil {
		err = s.makeAccounts(ctx)
	}
	if err != nil {
		s.Stop()
		said, _ := io.ReadAll(io.NewSectionReader(log, 0, 1<<14))
		return nil, fmt.Errorf("start %s: %w\n%s", bin, err, said)
	}
	return s, nil
}

func freePort(ctx context.Context, want int) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+strconv.Itoa(want))
	if err != nil {
		return "", err
	}
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, errors.Join(err, listener.Close())
}

func configure(port, rootURL string) (dir string, err error) {
	me, err := user.Current()
	if err != nil {
		return "", err
	}
	if dir, err = os.MkdirTemp("", "qabot-gitea-"); err != nil {
		return "", err
	}
	ini := strings.NewReplacer("$NAME", filepath.Base(dir), "$USER", me.Username, "$DIR", dir, "$PORT", port, "$URL", rootURL).Replace(settings)
	return dir, errors.Join(os.WriteFile(filepath.Join(dir, "app.ini"), []byte(ini), 0o600), writeHooks(dir))
}

func (s *Server) launch(ctx context.Context, bin, dir string, log *os.File) (err error) {
	cmd := exec.CommandContext(ctx, "sh", "-c", keeper, "sh", bin, dir)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "USER=" + os.Getenv("USER"), "GOGC=400"}
	cmd.Stdout, cmd.Stderr = log, log
	if s.lifeline, err = cmd.StdinPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = cmd.Wait() // the log says why
		close(s.exited)
	}()
	return nil
}

// await waits for a front page with this server's own name, as another Gitea may have won the port.
func (s *Server) await(ctx context.Context, name string) error {
	for {
		if page, err := s.send(ctx, http.MethodGet, "/", nil, nil); err == nil && strings.Contains(string(page), name) {
			return nil
		}
		select {
		case <-s.exited:
			return errExited
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Stop ends the server and removes its files.
func (s *Server) Stop() {
	_ = s.lifeline.Close() // closed already if Gitea died
	<-s.exited
}
