package queue

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
)

func TestWorkBeginsOnceTheDatabaseLetsIt(t *testing.T) {
	q := newQueue(t, "sqlite")
	q.writes.SetMaxOpenConns(1)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	tx := must(q.writes.BeginTx(ctx, nil))
	must(0, q.Enqueue(ctx, tx, "tasks", "a", High))
	must(tx.ExecContext(ctx, `ALTER TABLE river_queue RENAME TO away`))
	must(0, tx.Commit())

	repair := sync.OnceFunc(func() { must(q.writes.ExecContext(ctx, `ALTER TABLE away RENAME TO river_queue`)) })
	log := zerolog.New(zerolog.NewTestWriter(t)).Hook(zerolog.HookFunc(func(_ *zerolog.Event, _ zerolog.Level, message string) {
		if message == "starting the queue" {
			repair()
		}
	}))
	var handled string
	err := q.Work(log.WithContext(ctx), map[string]Consumer{"tasks": {Workers: 1, Handle: func(_ context.Context, id string, _ int64) (time.Duration, bool) {
		handled = id
		stop()
		return 0, true
	}}})
	if err != nil || handled != "a" {
		t.Errorf("handled %q, and ended with %v", handled, err)
	}
}
