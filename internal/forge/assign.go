package forge

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"code.gitea.io/sdk/gitea"

	"qabot/internal/qa"
)

// CommitAuthor is the account that has the address of a commit's author; zero if none has.
func (r *Repo) CommitAuthor(ctx context.Context, commit qa.Commit) (qa.User, error) {
	type authored struct {
		Author *gitea.User `json:"author"`
	}
	found, err := call(ctx, r.client, task{Name: "read_commit", Where: r.Name()},
		raw[authored](ctx, r.client, http.MethodGet, r.path("/git/commits/%s?stat=false&files=false&verification=false", commit), nil))
	if err != nil || found.Author == nil {
		return qa.User{}, err
	}
	return toUser(found.Author), nil
}

// AssignFirst assigns an issue to the first of these accounts that can be assigned there, unless it has an assignee.
func (r *Repo) AssignFirst(ctx context.Context, number qa.IssueNumber, logins []string) (assigned bool, err error) {
	if len(logins) == 0 {
		return false, nil
	}
	issue, err := r.Issue(ctx, number)
	if err != nil || len(issue.Assignees) > 0 {
		return false, err
	}
	possible, err := r.Assignees(ctx)
	for _, login := range logins {
		if i := slices.IndexFunc(possible, func(user qa.User) bool { return strings.EqualFold(user.Login, login) }); i >= 0 {
			return true, r.patchIssue(ctx, "assign", number, gitea.EditIssueOption{Assignees: []string{possible[i].Login}})
		}
	}
	return false, err
}
