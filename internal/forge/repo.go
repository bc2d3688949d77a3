package forge

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"code.gitea.io/sdk/gitea"

	"qabot/internal/qa"
)

// Repo is one repository on a client's Gitea.
type Repo struct {
	client      *Client
	owner, name string
	fresh       bool
}

// Repo names a repository as "owner/name". It sends nothing.
func (c *Client) Repo(fullName string) *Repo {
	owner, name, _ := strings.Cut(fullName, "/")
	return &Repo{client: c, owner: owner, name: name}
}

// Fresh is the same repository, for a caller whose fresh snapshot shows that
// what it ensures is absent. Ensures then look only before a retry.
func (r *Repo) Fresh() *Repo {
	fresh := *r
	fresh.fresh = true
	return &fresh
}

// Name is "owner/name".
func (r *Repo) Name() string { return r.owner + "/" + r.name }

func (r *Repo) escaped() string { return url.PathEscape(r.owner) + "/" + url.PathEscape(r.name) }

func (r *Repo) path(format string, args ...any) string {
	return "/repos/" + r.escaped() + fmt.Sprintf(format, args...)
}

// WebURL is the repository's page. All addresses are built from the operator's, never taken from a reply.
func (r *Repo) WebURL() string { return r.client.options.URL + "/" + r.escaped() }

// GitURL is where to fetch and push with the token.
func (r *Repo) GitURL() string { return r.WebURL() + ".git" }

// IssueURL is an issue's page. Gitea leads on from it to a pull request of that number.
func (r *Repo) IssueURL(number qa.IssueNumber) string {
	return fmt.Sprintf("%s/issues/%d", r.WebURL(), number)
}

var remoteRepo = regexp.MustCompile(`^(?:(?:https?|ssh|git|git\+ssh)://[^/]+/|[^/\\:]{2,}:/?)(?:[^/]+/)*([\w.-]+/[\w.-]+?)(?:\.git)?/*$`)

// RepoFromRemote finds "owner/name" in a git remote's HTTP or SSH address. A local path has none.
func RepoFromRemote(remote string) (string, bool) {
	match := remoteRepo.FindStringSubmatch(strings.TrimSpace(remote))
	if match == nil {
		return "", false
	}
	return match[1], true
}

// Info is what a repository is, and what the token's account may do in it.
type Info struct {
	ID            int64
	Created       time.Time
	DefaultBranch string
	Empty         bool
	Archived      bool
	Mirror        bool // it is pulled from elsewhere, and takes no push
	// HasIssues and HasWiki are false for an external tracker or wiki too.
	HasIssues, HasWiki, HasPulls bool
	CanPush, Admin               bool
	OpenIssues                   int
	HasActions                   bool
	Readers                      Readers
}

// Readers is who may read a repository. A higher value is more people.
type Readers int

// The readers.
const (
	Invited      Readers = iota // a private repository's collaborators and teams
	Organisation                // the members of its private owner
	SignedIn
	Everyone
)

func (r Readers) String() string {
	return [...]string{"invited", "organisation", "signed_in", "everyone"}[r]
}

func readersOf(repo *gitea.Repository) Readers {
	switch {
	case repo.Private:
		return Invited
	case repo.Internal:
		return Organisation
	case repo.Owner != nil && repo.Owner.Visibility == gitea.VisibleTypeLimited:
		return SignedIn
	}
	return Everyone
}

// Info reads the repository. After a rename it fails with an *Error that has MovedTo.
func (r *Repo) Info(ctx context.Context) (Info, error) {
	repo, err := call(ctx, r.client, task{Name: "read", Where: r.Name()}, func(sdk *gitea.Client) (*gitea.Repository, *gitea.Response, error) {
		return sdk.GetRepo(r.owner, r.name)
	})
	if err != nil {
		return Info{}, err
	}
	return Info{
		ID: repo.ID, Created: repo.Created, DefaultBranch: repo.DefaultBranch,
		Empty: repo.Empty, Archived: repo.Archived, Mirror: repo.Mirror, OpenIssues: repo.OpenIssues, HasActions: repo.HasActions, Readers: readersOf(repo),
		HasIssues: repo.HasIssues && repo.ExternalTracker == nil,
		HasWiki:   repo.HasWiki && repo.ExternalWiki == nil,
		HasPulls:  repo.HasPullRequests,
		CanPush:   repo.Permissions != nil && repo.Permissions.Push,
		Admin:     repo.Permissions != nil && repo.Permissions.Admin,
	}, nil
}

// Branch is a branch's tip and its protection, as far as a writer may know it.
type Branch struct {
	Tip       qa.Commit
	Protected bool
}

// Branch reads a branch; IsNotFound tells when there is none.
func (r *Repo) Branch(ctx context.Context, name string) (Branch, error) {
	branch, err := call(ctx, r.client, task{Name: "read_branch", Where: r.Name(), What: name}, func(sdk *gitea.Client) (*gitea.Branch, *gitea.Response, error) {
		return sdk.GetRepoBranch(r.owner, r.name, name)
	})
	if err != nil {
		return Branch{}, err
	}
	found := Branch{Protected: branch.Protected}
	if branch.Commit != nil {
		found.Tip = qa.Commit(branch.Commit.ID)
	}
	return found, nil
}
