package server

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"qabot/internal/qa"
)

// Password is every account's.
const Password = "password1"

// Account is a user with a token.
type Account struct {
	qa.User
	Token string
}

// BasicAuth is the Authorization header for the account's password.
func (a Account) BasicAuth() string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(a.Login+":"+Password))
}

// Fields is a JSON object to send.
type Fields map[string]any

// botScopes are the scopes that qabot's manual asks for.
func botScopes() []string {
	return []string{"write:issue", "write:repository", "read:user", "read:organization"}
}

func (s *Server) makeAccounts(ctx context.Context) error {
	// The first to sign up runs the site.
	form := url.Values{"user_name": {"admin"}, "email": {"admin@example.com"}, "password": {Password}, "retype": {Password}}
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	_, err := s.send(ctx, http.MethodPost, "/user/sign_up", header, []byte(form.Encode()))
	if err != nil {
		return err
	}
	if s.Admin, err = s.NewToken(ctx, qa.User{ID: 1, Login: "admin"}, "all"); err != nil {
		return err
	}
	if s.Bot, err = s.NewAccount(ctx, "qabot", botScopes()...); err != nil {
		return err
	}
	if s.Maintainer, err = s.NewAccount(ctx, "maintainer", "all"); err != nil {
		return err
	}
	s.Stranger, err = s.NewAccount(ctx, "stranger", "all")
	return err
}

// NewAccount makes a user, and a token with these scopes.
func (s *Server) NewAccount(ctx context.Context, login string, scopes ...string) (Account, error) {
	var user qa.User
	err := s.API(ctx, s.Admin, http.MethodPost, "/admin/users", Fields{
		"username": login, "email": login + "@example.com", "password": Password, "must_change_password": false,
	}, &user)
	if err != nil {
		return Account{}, err
	}
	return s.NewToken(ctx, user, scopes...)
}

// NewToken makes one more token for a user.
func (s *Server) NewToken(ctx context.Context, user qa.User, scopes ...string) (Account, error) {
	var token struct {
		Value string `json:"sha1"`
	}
	err := s.API(ctx, Account{User: user}, http.MethodPost, "/users/"+user.Login+"/tokens",
		Fields{"name": fmt.Sprint("token-", s.tokens.Add(1)), "scopes": scopes}, &token)
	return Account{User: user, Token: token.Value}, err
}

// Revoke deletes an account's token.
func (s *Server) Revoke(ctx context.Context, account Account) error {
	var tokens []struct {
		ID  int64  `json:"id"`
		End string `json:"token_last_eight"`
	}
	path := "/users/" + account.Login + "/tokens"
	if err := s.API(ctx, account, http.MethodGet, path+"?limit=50", nil, &tokens); err != nil {
		return err
	}
	for _, token := range tokens {
		if token.End == account.Token[len(account.Token)-len(token.End):] {
			return s.API(ctx, account, http.MethodDelete, fmt.Sprint(path, "/", token.ID), nil, nil)
		}
	}
	return fmt.Errorf("%s has no such token", account.Login)
}

// API calls a path below /api/v1 as an account. body and result may be nil.
// It sends the password, since Gitea hashes a token 10,000 times for each request.
func (s *Server) API(ctx context.Context, as Account, method, path string, body, result any) error {
	header := http.Header{"Content-Type": {"application/json"}, "Authorization": {as.BasicAuth()}}
	var payload []byte
	if body != nil {
		var err error
		if payload, err = json.Marshal(body); err != nil {
			return err
		}
	}
	reply, err := s.send(ctx, method, "/api/v1"+path, header, payload)
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(reply, result)
}

// Refusal is an answer with a status of 400 or more.
type Refusal struct {
	Status int
	text   string
}

func (r *Refusal) Error() string { return r.text }

func (s *Server) send(ctx context.Context, method, path string, header http.Header, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if header != nil {
		request.Header = header
	}
	client := http.Client{
		Timeout:       2 * time.Minute,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusBadRequest {
		return nil, &Refusal{response.StatusCode, fmt.Sprintf("%s %s: %s: %.500s", method, path, response.Status, reply)}
	}
	return reply, err
}
