package store

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store/storetest"
)

type fixture struct {
	*testing.T
	*Store
	dir, url string
}

func newFixture(t *testing.T, kind string) fixture {
	t.Helper()
	f := fixture{T: t, dir: t.TempDir()}
	if kind == "postgres" {
		f.url = storetest.PostgresURL(t)
	}
	f.Store = must(Open(t.Context(), f.dir, f.url))
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func onBoth(t *testing.T, test func(fixture)) {
	t.Helper()
	t.Parallel()
	for _, kind := range []string{"sqlite", "postgres"} {
		t.Run(kind, func(t *testing.T) { test(newFixture(t, kind)) })
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (f fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func same[T any](f fixture, what string, got, want T) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (f fixture) exec(statement string) {
	f.Helper()
	f.ok(f.database.exec(f.Context(), statement))
}

// admit stores a request on an issue and joins it to that issue's run. An installation has one repository.
func (f fixture) admit(installation int64, issue int, intent run.Intent) (turnID string) {
	ctx := f.Context()
	r := run.Request{Identity: newID(), Repo: run.Repo{ID: installation, Owner: "o", Name: "r", InstallationID: installation}, Number: issue}
	must(f.Add(ctx, r))
	r = must(f.Request(ctx, must(one[string](ctx, f.reads, `SELECT id FROM requests WHERE identity = $1`, r.Identity))))
	r.Intent = intent
	return must(must(f.claim(ctx, Requests, r.ID, 0)).Join(ctx, r, []run.Run{{Issue: issue, Generation: 1}}, time.Hour))[0]
}

// work runs the queue with one worker until take has been called n times, and returns the turns in that order.
func (f fixture) work(n int, take func(*Lease)) (order []string) {
	ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
	defer cancel()
	f.ok(f.Work(ctx, Workers{Turns: 1, TakeTurn: func(ctx context.Context, lease *Lease) (time.Duration, error) {
		take(lease)
		err := lease.FinishTurn(ctx, must(f.Turn(ctx, lease.ID)).RunID, Ending{Consumed: []int64{1}})
		if order = append(order, lease.ID); len(order) == n {
			cancel()
		}
		return 0, err
	}}))
	return order
}

var latin1Patch = []byte("+caf\xe9\x00\n")

// filledTurn leaves a turn that has something in every table, and that nobody holds.
func (f fixture) filledTurn() run.Turn {
	ctx := f.Context()
	turn := must(f.Turn(ctx, f.admit(1, 7, run.Ask)))
	turn.Result, turn.Delivery.Commit = &task.Result{Outcome: task.Satisfied}, "abc"
	f.ok(f.Borrow(ctx, turn.ID, func(ctx context.Context, lease *Lease) error {
		return errors.Join(
			lease.SaveBrief(ctx, turn, []byte(`{}`), latin1Patch),
			lease.SaveRun(ctx, run.Run{ID: turn.RunID, Pull: 8, Reviewed: true}),
			lease.Journal(0).Append(ctx, task.Entry{Kind: "step", Data: []byte(`1`)}),
			lease.AddEvents(ctx, turn.RunID, []Event{{Event: task.Event{Text: "nul \x00", Usage: task.Usage{CostUSD: 0.25}}}}),
			f.AddSpend(ctx, 1, time.Now(), 0.25), f.AddSpend(ctx, 1, time.Now(), 0.5))
	}))
	return turn
}
