// Package giteatest gives tests a real Gitea, people who use it, and a proxy that breaks it.
//
// One server serves a whole test binary, and each test takes its own repository,
// so tests run in parallel. Helpers fail the test rather than return errors.
// A push costs Gitea far more than any API call, so make few.
package giteatest

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"qabot/internal/forge"
	"qabot/internal/giteatest/server"
)

// Account is a user with a token.
type Account = server.Account

// Fields is a JSON object to send.
type Fields = server.Fields

// patience is how long a wait may take on a loaded machine.
const patience = 5 * time.Minute

var (
	shared = sync.OnceValues(func() (*server.Server, error) { return server.Start(context.Background(), server.Options{}) })
	names  atomic.Int64
)

// Gitea is a server in the hands of one test. It has URL, and the accounts Admin, Bot, Maintainer and Stranger.
type Gitea struct {
	*server.Server
	tb testing.TB
}

// Shared returns the test binary's server, and starts it on first use. Under -short it skips the test.
func Shared(tb testing.TB) *Gitea {
	tb.Helper()
	skipIfShort(tb)
	s, err := shared()
	must(tb, err)
	return &Gitea{s, tb}
}

// Own starts a server for this test alone.
func Own(tb testing.TB, options server.Options) *Gitea {
	tb.Helper()
	skipIfShort(tb)
	s, err := server.Start(tb.Context(), options)
	must(tb, err)
	tb.Cleanup(s.Stop)
	return &Gitea{s, tb}
}

func skipIfShort(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("needs Gitea, which -short leaves out")
	}
}

// Call calls a path below /api/v1 as an account. body and result may be nil.
func (g *Gitea) Call(as Account, method, path string, body, result any) {
	g.tb.Helper()
	must(g.tb, g.API(context.Background(), as, method, path, body, result))
}

// NewUser makes an account that a test may rename or delete. Its login starts with prefix.
func (g *Gitea) NewUser(prefix string) Account {
	g.tb.Helper()
	account, err := g.NewAccount(g.tb.Context(), unique(prefix), "all")
	must(g.tb, err)
	return account
}

// WithScopes returns the account with a new token, which a test may revoke.
func (g *Gitea) WithScopes(account Account, scopes ...string) Account {
	g.tb.Helper()
	account, err := g.NewToken(g.tb.Context(), account.User, scopes...)
	must(g.tb, err)
	return account
}

// RevokeToken deletes a token that WithScopes or NewUser made.
func (g *Gitea) RevokeToken(account Account) {
	g.tb.Helper()
	must(g.tb, g.Revoke(g.tb.Context(), account))
}

// RenameUser gives an account from NewUser another login.
func (g *Gitea) RenameUser(account Account) Account {
	g.tb.Helper()
	login := unique("renamed")
	g.Call(g.Admin, "POST", "/admin/users/"+account.Login+"/rename", Fields{"new_username": login}, nil)
	account.Login = login
	return account
}

// Client is qabot's client for a Gitea or a proxy at address, with hardly a pause between retries.
func Client(tb testing.TB, address string, as Account) *forge.Client {
	tb.Helper()
	client, err := forge.New(forge.Options{URL: address, Token: as.Token, Pause: time.Millisecond, Timeout: patience})
	must(tb, err)
	return client
}

// Eventually waits until done returns true.
func Eventually(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	deadline := time.Now().Add(patience)
	for pause := 10 * time.Millisecond; !done(); pause = min(2*pause, 500*time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

// NextSecond waits for the clock to tick. Gitea keeps whole seconds, so an edit shows only in a later one.
func NextSecond() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

func unique(prefix string) string { return fmt.Sprintf("%s-%d", prefix, names.Add(1)) }

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
