package worker

import (
	"context"
	"errors"
	"time"

	"github.com/agentfix/agentfix/internal/store"
)

// openingPatience is how long an event waits to learn whether its pull request is one that we are opening.
const openingPatience = time.Minute

// waitForEarlier has commands take effect in the order of their arrival.
func (a *admission) waitForEarlier(ctx context.Context) error {
	earlier, err := a.Store.HasEarlier(ctx, a.request)
	if err != nil || !earlier {
		return err
	}
	return a.shortly()
}

func (a *admission) shortly() postponed {
	return postponed{max(soon, min(time.Since(a.request.Received)/10, time.Second))}
}

func (a *admission) findRun(ctx context.Context) (err error) {
	r := a.request
	// A plain review matters only on a pull request of ours, so it waits for as long as opening one takes.
	review := r.Command == nil && (r.Trigger == store.Review || r.Trigger == store.ReviewComment)
	if !review {
		if err := a.waitForEarlier(ctx); err != nil {
			return err
		}
	}
	// Asked before the run is read, so that a number stored in between is seen either way.
	opening := false
	if review || r.OnPull && time.Since(r.Received) < openingPatience {
		if opening, err = a.Store.IsOpeningPull(ctx, r.Repo.ID); err != nil {
			return err
		}
	}
	a.run, err = a.Store.RunAt(ctx, r.Repo.ID, r.Number)
	switch {
	case !errors.Is(err, store.ErrNotFound):
		return err
	case opening:
		return a.shortly()
	default:
		return nil
	}
}
