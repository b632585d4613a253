package worker

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/store"
)

const (
	announceEvery = 5 * time.Second
	// announceBatch is how many of one installation's turns are looked at each time.
	announceBatch = 5
)

// tend does for a turn what cannot wait for a free worker: it ends a stopped one, and shows that another is queued.
func (w *Worker) tend(ctx context.Context, turnID string, intent store.Intent) error {
	if intent == store.Ask {
		if busy, err := w.Store.HasTurnsAhead(ctx, turnID, w.Settings.Server.Workers); err != nil || !busy {
			return err
		}
	}
	return w.tendNow(ctx, turnID)
}

func (w *Worker) tendNow(ctx context.Context, turnID string) error {
	return w.Store.Borrow(github.Impatient(ctx), turnID, func(ctx context.Context, lease *store.Lease) error {
		_, err := w.withTurn(ctx, lease, func(ctx context.Context, t *turn) error {
			if stop, stopped := t.stopRequest(); stopped && t.Result == nil {
				if begun, err := t.hasEditsToSave(ctx, stop); err != nil || begun {
					return err // that takes a sandbox, and so a worker
				}
				return t.advance(ctx)
			}
			if t.Started || len(t.wish().asks) == 0 {
				return nil
			}
			return t.showWaiting(github.Optional(ctx), "Other work is ahead of this. It starts as soon as a worker is free.")
		})
		return err
	})
}

// announceQueued tends the turns that admission left unannounced, as it does near a rate limit.
func (w *Worker) announceQueued(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(announceEvery):
		}
		// A failed read is made up for by the next.
		turns, _ := w.Store.UnannouncedTurns(ctx, time.Now().Add(-announceEvery), announceBatch)
		for _, id := range turns {
			if err := w.tendNow(ctx, id); err != nil && ctx.Err() == nil {
				zerolog.Ctx(ctx).Warn().Err(err).Str("turn", id).Msg("updating a queued turn")
			}
		}
	}
}
