package forge

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"code.gitea.io/sdk/gitea"

	"qabot/internal/qa"
)

const defaultColor = "#6b7280"

// Label is a label by name. Color ("#rrggbb") and Description count only when it has to be made.
type Label struct {
	Name, Color, Description string
}

// EnsureLabel returns the id of the repository's or its organisation's label of that name, making it if need be.
func (r *Repo) EnsureLabel(ctx context.Context, label Label) (int64, error) {
	doing := task{Name: "make_label", Where: r.Name(), What: label.Name}
	// No snapshot has the labels, and Gitea allows two of one name, so this always looks.
	return ensure(ctx, r.client.Repo(r.Name()), creation[int64]{
		doing: doing,
		look:  func() (int64, bool, error) { return r.findLabel(ctx, label.Name) },
		send: func() (int64, error) {
			made, err := once(ctx, r.client, doing, func(sdk *gitea.Client) (*gitea.Label, *gitea.Response, error) {
				return sdk.CreateLabel(r.owner, r.name, gitea.CreateLabelOption{
					Name: label.Name, Color: cmp.Or(label.Color, defaultColor), Description: label.Description,
				})
			})
			if err != nil {
				return 0, err
			}
			return made.ID, nil
		},
	})
}

func (r *Repo) findLabel(ctx context.Context, name string) (int64, bool, error) {
	id := func(label *gitea.Label) int64 { return label.ID }
	named := func(label *gitea.Label) bool { return strings.EqualFold(label.Name, name) }
	own, err := walk(ctx, r.client, task{Name: "list_labels", Where: r.Name()}, id,
		func(sdk *gitea.Client, page gitea.ListOptions) ([]*gitea.Label, *gitea.Response, error) {
			return sdk.ListRepoLabels(r.owner, r.name, gitea.ListLabelsOptions{ListOptions: page})
		})
	if err != nil {
		return 0, false, err
	}
	if label, found := first(own.Items, named); found {
		return label.ID, true, nil
	}
	shared, err := walk(ctx, r.client, task{Name: "list_labels", Where: r.owner}, id,
		func(sdk *gitea.Client, page gitea.ListOptions) ([]*gitea.Label, *gitea.Response, error) {
			return sdk.ListOrgLabels(r.owner, gitea.ListOrgLabelsOptions{ListOptions: page})
		})
	if label, found := first(shared.Items, named); found {
		return label.ID, true, nil
	}
	if IsNotFound(err) || StatusOf(err) == http.StatusForbidden {
		err = nil // the owner is a person, or the token lacks read:organization, which is optional
	}
	return 0, false, err
}

func (r *Repo) labelIDs(ctx context.Context, labels []Label) ([]int64, error) {
	var ids []int64
	for _, label := range labels {
		id, err := r.EnsureLabel(ctx, label)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// AddLabel puts a label on an issue, and leaves its other labels.
func (r *Repo) AddLabel(ctx context.Context, number qa.IssueNumber, label Label) error {
	id, err := r.EnsureLabel(ctx, label)
	if err != nil {
		return err
	}
	_, err = call(ctx, r.client, task{Name: "label", Where: r.ref(number)}, func(sdk *gitea.Client) ([]*gitea.Label, *gitea.Response, error) {
		return sdk.AddIssueLabels(r.owner, r.name, int64(number), gitea.IssueLabelsOption{Labels: []int64{id}})
	})
	return err
}
