package store

import (
	"context"
	"errors"
	"testing"

	"github.com/agentfix/agentfix/internal/run"
)

func TestHolderThatWasOnlyPausedIsNoCrashAndKnowsItIsTooLate(t *testing.T) {
	onBoth(t, func(f fixture) {
		ctx, id := f.Context(), f.admit(1, 7, run.Ask)
		f.ok(f.Borrow(ctx, id, func(ctx context.Context, paused *Lease) error {
			f.ok(paused.Check(ctx))
			paused.until.Store(1)
			f.exec(`UPDATE turns SET lease_until = 1, fence = fence + 1`)
			successor := must(f.claim(ctx, Turns, id, 0))
			same(f, "crashes meanwhile", successor.Crashes, 1)
			same(f, "the check on waking", errors.Is(paused.Check(ctx), ErrLeaseLost), true)
			return nil
		}))
		same(f, "crashes", must(one[int](ctx, f.reads, `SELECT crashes FROM turns`)), 0)
		same(f, "the successor holds it", must(one[bool](ctx, f.reads, `SELECT lease_until > 1 FROM turns`)), true)
	})
}

func TestProcessPausedInATransactionDoesNotKeepItsTurn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "postgres")
	ctx, id := f.Context(), f.admit(1, 7, run.Ask)
	paused := must(f.claim(ctx, Turns, id, 0))
	err := paused.write(ctx, func(*txn) {
		waiting, cancel := context.WithTimeout(ctx, 6*LeaseTime)
		defer cancel()
		must(f.claim(waiting, Turns, id, 0))
	})
	if err == nil {
		t.Fatal("the paused transaction was committed")
	}
}
