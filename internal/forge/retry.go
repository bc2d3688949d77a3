package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	maxTries = 5
	// maxTimeouts is lower, since each costs a whole time-out.
	maxTimeouts = 2
	// maxRetryAfter is the longest wait that a run can afford; past it, the next run carries on.
	maxRetryAfter = 2 * time.Minute
)

// retry repeats try while it fails in a way that may pass.
func retry[T any](ctx context.Context, c *Client, try func() (T, error)) (T, error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = c.options.Pause, 2
	timeouts := 0
	for tries := 1; ; tries++ {
		result, err := try()
		failure, ok := errors.AsType[*Error](err)
		if !ok || !failure.transient() || failure.spent {
			return result, err
		}
		if failure.cause == timedOut {
			timeouts++
		}
		if tries == maxTries || timeouts == maxTimeouts || failure.retryAfter > maxRetryAfter {
			failure.spent = true
			return result, err
		}
		select {
		case <-ctx.Done():
			return result, fmt.Errorf("%s: %w", failure.task, ctx.Err())
		case <-time.After(max(pauses.NextBackOff(), failure.retryAfter)):
		}
	}
}

// creation is a write that must not happen twice.
type creation[T any] struct {
	doing task
	// look finds what an earlier try or run made.
	look func() (T, bool, error)
	// send makes it, in a single request.
	send func() (T, error)
}

// ensure makes a thing unless it is there. It always looks before it sends again.
func ensure[T any](ctx context.Context, r *Repo, c creation[T]) (T, error) {
	mustLook, looksOwed := !r.fresh, 0
	return retry(ctx, r.client, func() (T, error) {
		if mustLook {
			made, found, err := c.look()
			if found || err != nil {
				return made, err
			}
		}
		mustLook = true
		if looksOwed > 0 {
			looksOwed--
			var none T
			return none, &Error{task: c.doing, cause: cutOff}
		}
		made, err := c.send()
		looksOwed = extraLooks(err)
		return made, err
	})
}

// extraLooks is how many more pauses a failed create gets in which to land late.
// One that timed out may land at any time, so this run never sends it again.
func extraLooks(err error) int {
	failure, ok := errors.AsType[*Error](err)
	switch {
	case !ok:
		return 0
	case failure.cause == timedOut, failure.Status == http.StatusGatewayTimeout:
		return maxTries
	case failure.cause == cutOff, failure.Status == http.StatusBadGateway:
		return 2
	}
	return 0
}
