package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/run"
)

func TestSimultaneousRequestsAreStoredOnceAndShareOneTurn(t *testing.T) {
	onBoth(t, func(f fixture) {
		var group sync.WaitGroup
		var added atomic.Int32
		turns := make([]string, 8)
		for i := range turns {
			group.Go(func() {
				if must(f.Add(f.Context(), run.Request{Identity: "one event", Number: 99})) {
					added.Add(1)
				}
				turns[i] = f.admit(1, 7, run.Ask)
			})
		}
		group.Wait()
		same(f, "times stored", added.Load(), 1)
		same(f, "requests in the first one's turn", len(must(f.TurnRequests(f.Context(), turns[0], 0))), len(turns))
	})
}

func TestWhatATurnLeavesStartsTheNext(t *testing.T) {
	onBoth(t, func(f fixture) {
		ctx := f.Context()
		id := f.admit(1, 7, run.Ask)
		lease, runID := must(f.claim(ctx, Turns, id, 0)), must(f.Turn(ctx, id)).RunID
		f.admit(1, 7, run.Wake)
		f.ok(lease.FinishTurn(ctx, runID, Ending{Consumed: []int64{1}, Handled: []string{"a", "a"}, Quiet: time.Hour}))
		same(f, "handled", must(f.Handled(ctx, runID)), []string{"a"})

		next := f.admit(1, 7, run.Wake)
		same(f, "its requests", len(must(f.TurnRequests(ctx, next, 0))), 2)
		job := func() int64 { return must(one[int64](ctx, f.reads, `SELECT job_id FROM turns WHERE id = $1`, next)) }
		var early waitError
		if _, err := f.claim(ctx, Turns, next, job()); !errors.As(err, &early) || early.wait < 59*time.Minute {
			f.Fatalf("a woken turn should wait for quiet, got %v", err)
		}
		f.admit(1, 7, run.Ask)
		must(f.claim(ctx, Turns, next, job()))
	})
}

func TestWorkerThatLostItsLeaseChangesNothing(t *testing.T) {
	onBoth(t, func(f fixture) {
		ctx := f.Context()
		id := f.admit(1, 7, run.Ask)
		paused := must(f.claim(ctx, Turns, id, 0))
		entry := task.Entry{Kind: "step", Data: []byte(`{"raw": "é\u0000"}`)}
		f.ok(paused.Journal(0).Append(ctx, entry))
		if _, err := f.claim(ctx, Turns, id, 0); err == nil {
			f.Fatal("a held turn was claimed")
		}
		f.exec(`UPDATE turns SET lease_until = 1`)
		f.exec(`UPDATE river_job SET state = 'running' WHERE queue = 'turns'`)

		order := f.work(1, func(successor *Lease) {
			_, _, _, writeErr := paused.BeginWrite(ctx, "push")
			for _, err := range []error{writeErr, paused.Renew(ctx), paused.Journal(0).Append(ctx, entry), paused.SaveTurn(ctx, run.Turn{})} {
				if !errors.Is(err, ErrLeaseLost) {
					f.Errorf("a write under the lost lease gave %v", err)
				}
			}
			if steps := must(successor.Journal(0).Load(ctx)); successor.Crashes != 1 || !cmp.Equal(steps, []task.Entry{entry}) {
				f.Errorf("the successor sees %d crashes and %q", successor.Crashes, steps)
			}
		})
		same(f, "turns taken", order, []string{id})
	})
}

func TestBusyInstallationDoesNotStarveAnother(t *testing.T) {
	onBoth(t, func(f fixture) {
		installationOf := map[string]int64{}
		for installation := int64(1); installation <= 2; installation++ {
			for issue := range 6 / int(installation) {
				installationOf[f.admit(installation, issue+1, run.Ask)] = installation
			}
		}
		var order []int64
		for _, id := range f.work(9, func(*Lease) {}) {
			order = append(order, installationOf[id])
		}
		same(f, "order", order, []int64{1, 2, 1, 2, 1, 2, 1, 1, 1})
	})
}

func TestEveryRequestOfAFloodIsAdmittedOnce(t *testing.T) {
	onBoth(t, func(f fixture) {
		const events = 24
		var group sync.WaitGroup
		for i := range 2 * events {
			group.Go(func() { must(f.Add(f.Context(), run.Request{Identity: fmt.Sprint(i % events)})) })
		}
		group.Wait()

		ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
		defer cancel()
		var admitted atomic.Int32
		f.ok(f.Work(ctx, Workers{Turns: 1, Admit: func(ctx context.Context, lease *Lease) (time.Duration, error) {
			err := lease.Finish(ctx)
			if admitted.Add(1) == events {
				cancel()
			}
			return 0, err
		}}))
		same(f, "admitted", admitted.Load(), events)
		same(f, "left", must(f.Backlog(f.Context())), Backlog{})
	})
}
