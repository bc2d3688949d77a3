package source

import (
	"context"

	"qabot/internal/qa"
)

// MergeBase is the latest commit that both have, as `git merge-base` finds it. It is "" for unrelated histories.
func (r *Repo) MergeBase(ctx context.Context, target, tip qa.Commit) (qa.Commit, error) {
	log, err := r.Log(ctx, target, tip)
	if err != nil || len(log) == 0 {
		return tip, err
	}
	seen := make(map[qa.Commit]bool, len(log))
	var latest qa.Commit
	for _, info := range log { // parents first, so an unseen parent is the target's
		seen[info.Commit] = true
		for _, parent := range info.Parents {
			if seen[parent] {
				continue
			}
			seen[parent] = true
			ahead, err := r.Log(ctx, parent, latest)
			if err != nil {
				return "", err
			}
			if len(ahead) == 0 {
				latest = parent
			}
		}
	}
	return latest, nil
}
