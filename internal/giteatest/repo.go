package giteatest

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"qabot/internal/forge"
	"qabot/internal/giteatest/server"
	"qabot/internal/qa"
)

// Repo is one test's repository: public, empty at first, owned by Maintainer, with Bot as a writer.
// Its methods act as Maintainer; see As.
type Repo struct {
	*Gitea
	Name  string // "owner/name"
	actor Account
}

// NewRepo makes a repository on the shared server.
func NewRepo(tb testing.TB) *Repo {
	tb.Helper()
	return Shared(tb).NewRepo()
}

// NewRepo makes a repository on this server.
func (g *Gitea) NewRepo() *Repo {
	g.tb.Helper()
	name := unique("repo")
	g.Call(g.Maintainer, "POST", "/user/repos", Fields{"name": name, "default_branch": "main"}, nil)
	r := &Repo{Gitea: g, Name: g.Maintainer.Login + "/" + name, actor: g.Maintainer}
	r.Grant(g.Bot, "write")
	must(g.tb, g.SetUnguarded(r.Name, g.Maintainer, g.Bot))
	return r
}

// As is the same repository with another account acting.
func (r *Repo) As(account Account) *Repo { return &Repo{Gitea: r.Gitea, Name: r.Name, actor: account} }

// Do calls a path below the repository's own in the API. body and result may be nil.
func (r *Repo) Do(method, path string, body, result any) {
	r.tb.Helper()
	r.Call(r.actor, method, "/repos/"+r.Name+path, body, result)
}

// Forge is the repository as the bot sees it, at address: r.URL or a proxy's.
func (r *Repo) Forge(address string) *forge.Repo {
	r.tb.Helper()
	return Client(r.tb, address, r.Bot).Repo(r.Name)
}

// Env is the operator's settings for the bot, at address: r.URL or a proxy's.
func (r *Repo) Env(address string) []string {
	return []string{"QABOT_GITEA_URL=" + address, "QABOT_TOKEN=" + r.Bot.Token}
}

// GitURL is the address to clone, with no credentials in it.
func (r *Repo) GitURL() string { return r.URL + "/" + r.Name + ".git" }

// Grant makes an account a collaborator with "read", "write" or "admin".
func (r *Repo) Grant(account Account, permission string) {
	r.tb.Helper()
	if permission == "read" {
		r.RunAllHooks()
	}
	r.Do("PUT", "/collaborators/"+account.Login, Fields{"permission": permission}, nil)
}

// RunAllHooks has Gitea check every push, and act on it.
func (r *Repo) RunAllHooks() {
	r.tb.Helper()
	must(r.tb, r.SetUnguarded(r.Name))
}

// SetWiki switches the wiki on or off.
func (r *Repo) SetWiki(on bool) {
	r.tb.Helper()
	r.Do("PATCH", "", Fields{"has_wiki": on}, nil)
}

// SetArchived archives the repository, or brings it back.
func (r *Repo) SetArchived(archived bool) {
	r.tb.Helper()
	r.Do("PATCH", "", Fields{"archived": archived}, nil)
}

// Rename returns the repository under a new name; r keeps the old one.
func (r *Repo) Rename() *Repo {
	r.tb.Helper()
	return r.sibling("PATCH", "", Fields{"name": unique("moved")})
}

// Fork returns the acting account's fork.
func (r *Repo) Fork() *Repo {
	r.tb.Helper()
	return r.sibling("POST", "/forks", Fields{})
}

// Migrate returns a copy of the repository, with its issues, in which Bot may write.
func (r *Repo) Migrate() *Repo {
	r.tb.Helper()
	name := unique("copy")
	r.Call(r.actor, "POST", "/repos/migrate", Fields{
		"clone_addr": r.GitURL(), "repo_name": name, "service": "gitea", "auth_token": r.actor.Token, "issues": true, "labels": true,
	}, nil)
	copied := &Repo{Gitea: r.Gitea, Name: r.actor.Login + "/" + name, actor: r.actor}
	copied.Grant(r.Bot, "write")
	return copied
}

func (r *Repo) sibling(method, path string, body Fields) *Repo {
	r.tb.Helper()
	var made struct {
		Name string `json:"full_name"`
	}
	r.Do(method, path, body, &made)
	return &Repo{Gitea: r.Gitea, Name: made.Name, actor: r.actor}
}

// Protect lets only the given accounts push to a branch.
func (r *Repo) Protect(branch string, pushers ...Account) {
	r.tb.Helper()
	r.RunAllHooks()
	var logins []string
	for _, pusher := range pushers {
		logins = append(logins, pusher.Login)
	}
	r.Do("POST", "/branch_protections", Fields{
		"rule_name": branch, "enable_push": len(logins) > 0, "enable_push_whitelist": true, "push_whitelist_usernames": logins,
	}, nil)
}

// AddHook makes the webhook that qabot asks for.
func (r *Repo) AddHook(address, secret string) {
	r.tb.Helper()
	r.RunAllHooks()
	_, err := r.reader().EnsureHook(r.tb.Context(), address, secret)
	must(r.tb, err)
}

func (r *Repo) reader() *forge.Repo { return Client(r.tb, r.URL, r.Admin).Repo(r.Name) }

// Issues reads every issue, lowest number first.
func (r *Repo) Issues() []qa.Issue {
	r.tb.Helper()
	list, err := r.reader().Issues(r.tb.Context(), time.Time{})
	must(r.tb, err)
	return list.Items
}

// Issue reads an issue or a pull request.
func (r *Repo) Issue(number qa.IssueNumber) qa.Issue {
	r.tb.Helper()
	issue, err := r.reader().Issue(r.tb.Context(), number)
	must(r.tb, err)
	return issue
}

// Comments reads the comments of an issue or a pull request, oldest first.
func (r *Repo) Comments(number qa.IssueNumber) []qa.Comment {
	r.tb.Helper()
	comments, err := r.reader().Comments(r.tb.Context(), number)
	must(r.tb, err)
	return comments
}

// Events lists the types in an issue's timeline, such as "comment", "close" and "issue_ref".
func (r *Repo) Events(number qa.IssueNumber) []string {
	r.tb.Helper()
	return r.column(fmt.Sprintf("/issues/%d/timeline", number), "type")
}

// Reactions lists a comment's reactions, such as "eyes".
func (r *Repo) Reactions(id qa.CommentID) []string {
	r.tb.Helper()
	return r.column(fmt.Sprintf("/issues/comments/%d/reactions", id), "content")
}

// Labels lists the names of the repository's labels.
func (r *Repo) Labels() []string {
	r.tb.Helper()
	return r.column("/labels", "name")
}

func (r *Repo) column(path, field string) []string {
	r.tb.Helper()
	var rows []Fields
	r.Do("GET", path, nil, &rows)
	var values []string
	for _, row := range rows {
		values = append(values, fmt.Sprint(row[field]))
	}
	return values
}

// OpenPulls reads the open pull requests, lowest number first.
func (r *Repo) OpenPulls() []forge.Pull {
	r.tb.Helper()
	pulls, err := r.reader().OpenPulls(r.tb.Context())
	must(r.tb, err)
	return pulls
}

// Statuses reads every status posted on a commit (up to 50), oldest first.
func (r *Repo) Statuses(commit qa.Commit) []forge.Status {
	r.tb.Helper()
	var rows []struct {
		Context     string      `json:"context"`
		State       forge.State `json:"status"`
		Description string      `json:"description"`
		URL         string      `json:"target_url"`
	}
	r.Do("GET", "/statuses/"+string(commit)+"?limit=50&sort=highestindex", nil, &rows)
	var statuses []forge.Status
	for _, row := range rows {
		statuses = append(statuses, forge.Status(row))
	}
	return statuses
}

// Wiki reads every wiki page, by title. A wiki that is empty or switched off has none.
func (r *Repo) Wiki() map[string]string {
	r.tb.Helper()
	var list []struct {
		Title string `json:"title"`
		Name  string `json:"sub_url"`
	}
	err := r.API(r.tb.Context(), r.actor, "GET", "/repos/"+r.Name+"/wiki/pages", nil, &list)
	if refusal, ok := errors.AsType[*server.Refusal](err); !ok || refusal.Status != http.StatusNotFound {
		must(r.tb, err)
	}
	pages := map[string]string{}
	for _, entry := range list {
		var page struct {
			Content string `json:"content_base64"`
		}
		r.Do("GET", "/wiki/page/"+entry.Name, nil, &page)
		text, err := base64.StdEncoding.DecodeString(page.Content)
		must(r.tb, err)
		pages[entry.Title] = string(text)
	}
	return pages
}
