package forge

import (
	"context"
	"errors"
	"net/http"

	"qabot/templates"
)

// CheckScopes returns a finding that names each scope the token lacks, or
// nil. A token cannot list its scopes, so this asks to edit number 0, which
// never exists: Gitea checks the scope first, and nothing is written.
func (r *Repo) CheckScopes(ctx context.Context) error {
	var missing []string
	for _, probe := range []struct{ scope, method, path string }{
		{"read:user", http.MethodGet, "/user"},
		{"write:issue", http.MethodPatch, r.path("/issues/0")},
		{"write:repository", http.MethodPatch, r.path("/pulls/0")},
	} {
		_, err := call(ctx, r.client, task{Name: "check_scopes"}, raw[struct{}](ctx, r.client, probe.method, probe.path, struct{}{}))
		if failure, ok := errors.AsType[*Error](err); ok && failure.missingScope() != "" {
			missing = append(missing, probe.scope)
		} else if err != nil && !IsNotFound(err) {
			return err
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return templates.Finding("scopes", templates.Values{"Missing": missing})
}
