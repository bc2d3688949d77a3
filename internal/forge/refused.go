package forge

import (
	"net/http"
	"slices"
)

// IsRefused reports whether Gitea objects to this one write, as when an issue with an open dependency is closed.
// Other writes may still work.
func IsRefused(err error) bool {
	return slices.Contains([]int{http.StatusNotFound, http.StatusConflict, http.StatusPreconditionFailed, http.StatusUnprocessableEntity},
		StatusOf(err))
}
