package forge

import (
	"context"
	"slices"

	"code.gitea.io/sdk/gitea"
)

// hookEvents are the events that qabot's webhook subscribes to.
func hookEvents() []string {
	return []string{"push", "issues", "issue_assign", "issue_label", "issue_comment", "pull_request", "pull_request_sync", "pull_request_comment"}
}

// Hook is a repository's webhook. Gitea never shows its secret.
type Hook struct {
	ID     int64
	URL    string
	Active bool
	JSON   bool // else it sends a form, whose signature qabot does not accept
	Events []string
}

// MissingEvents lists the hookEvents that the hook does not send.
func (h Hook) MissingEvents() []string {
	return slices.DeleteFunc(hookEvents(), func(event string) bool { return slices.Contains(h.Events, event) })
}

func toHook(hook *gitea.Hook) Hook {
	return Hook{ID: hook.ID, URL: hook.Config["url"], Active: hook.Active, JSON: hook.Config["content_type"] == "json", Events: hook.Events}
}

// Hooks lists the repository's own webhooks. Only its admins may (Info.Admin).
func (r *Repo) Hooks(ctx context.Context) ([]Hook, error) {
	list, err := walk(ctx, r.client, task{Name: "list_hooks", Where: r.Name()}, func(hook *gitea.Hook) int64 { return hook.ID },
		func(sdk *gitea.Client, page gitea.ListOptions) ([]*gitea.Hook, *gitea.Response, error) {
			return sdk.ListRepoHooks(r.owner, r.name, gitea.ListHooksOptions{ListOptions: page})
		})
	return convert(list.Items, toHook), err
}

// EnsureHook makes a webhook to address unless there is one. That one is
// returned as it is, since the API cannot change a secret.
func (r *Repo) EnsureHook(ctx context.Context, address, secret string) (Hook, error) {
	doing := task{Name: "make_hook", Where: r.Name()}
	return ensure(ctx, r.client.Repo(r.Name()), creation[Hook]{
		doing: doing,
		look: func() (Hook, bool, error) {
			hooks, err := r.Hooks(ctx)
			hook, found := first(hooks, func(hook Hook) bool { return hook.URL == address })
			return hook, found, err
		},
		send: func() (Hook, error) {
			hook, err := once(ctx, r.client, doing, func(sdk *gitea.Client) (*gitea.Hook, *gitea.Response, error) {
				return sdk.CreateRepoHook(r.owner, r.name, gitea.CreateHookOption{
					Type: gitea.HookTypeGitea, Active: true, Events: hookEvents(),
					Config: map[string]string{"url": address, "content_type": "json", "secret": secret},
				})
			})
			if err != nil {
				return Hook{}, err
			}
			return toHook(hook), nil
		},
	})
}
