package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfix/agentfix/agent/task"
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
	f.ok(f.write(f.Context(), func(tx *sql.Tx) error { _, err := tx.ExecContext(f.Context(), statement); return err }))
}

// admit stores a request on an issue and joins it to that issue's run. An installation has one repository.
func (f fixture) admit(installation int64, issue int, intent Intent) (turnID string) {
	ctx := f.Context()
	r := Request{Identity: newID(), Repo: Repo{ID: installation, Owner: "o", Name: "r", InstallationID: installation}, Number: issue}
	must(f.Add(ctx, r))
	r = must(f.Request(ctx, must(one[string](ctx, f.reads, `SELECT id FROM requests WHERE identity = $1`, r.Identity))))
	r.Intent = intent
	return must(must(f.claim(ctx, Requests, r.ID, 0)).Join(ctx, r, []Run{{Issue: issue, Generation: 1}}, time.Hour))[0]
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

func TestSimultaneousRequestsAreStoredOnceAndShareOneTurn(t *testing.T) {
	onBoth(t, func(f fixture) {
		var group sync.WaitGroup
		var added atomic.Int32
		turns := make([]string, 8)
		for i := range turns {
			group.Go(func() {
				if must(f.Add(f.Context(), Request{Identity: "one event", Number: 99})) {
					added.Add(1)
				}
				turns[i] = f.admit(1, 7, Ask)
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
		id := f.admit(1, 7, Ask)
		lease, runID := must(f.claim(ctx, Turns, id, 0)), must(f.Turn(ctx, id)).RunID
		f.admit(1, 7, Wake)
		f.ok(lease.FinishTurn(ctx, runID, Ending{Consumed: []int64{1}, Handled: []string{"a", "a"}, Quiet: time.Hour}))
		same(f, "handled", must(f.Handled(ctx, runID)), []string{"a"})

		next := f.admit(1, 7, Wake)
		same(f, "its requests", len(must(f.TurnRequests(ctx, next, 0))), 2)
		job := func() int64 { return must(one[int64](ctx, f.reads, `SELECT job_id FROM turns WHERE id = $1`, next)) }
		var early waitError
		if _, err := f.claim(ctx, Turns, next, job()); !errors.As(err, &early) || early.wait < 59*time.Minute {
			f.Fatalf("a woken turn should wait for quiet, got %v", err)
		}
		f.admit(1, 7, Ask)
		must(f.claim(ctx, Turns, next, job()))
	})
}

func TestWorkerThatLostItsLeaseChangesNothing(t *testing.T) {
	onBoth(t, func(f fixture) {
		ctx := f.Context()
		id := f.admit(1, 7, Ask)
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
			for _, err := range []error{writeErr, paused.Renew(ctx), paused.Journal(0).Append(ctx, entry), paused.SaveTurn(ctx, Turn{})} {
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
				installationOf[f.admit(installation, issue+1, Ask)] = installation
			}
		}
		var order []int64
		for _, id := range f.work(9, func(*Lease) {}) {
			order = append(order, installationOf[id])
		}
		same(f, "order", order, []int64{1, 2, 1, 2, 1, 2, 1, 1, 1})
	})
}

func TestWriteIsRememberedAsTriedAndThenAsDone(t *testing.T) {
	onBoth(t, func(f fixture) {
		lease := must(f.claim(f.Context(), Turns, f.admit(1, 7, Ask), 0))
		begin := func() string {
			tried, done, result, err := lease.BeginWrite(f.Context(), "pull")
			f.ok(err)
			return fmt.Sprint(tried, done, " ", result)
		}
		same(f, "at first", begin(), "false false ")
		same(f, "with no answer", begin(), "true false ")
		f.ok(lease.EndWrite(f.Context(), "pull", "12"))
		same(f, "once done", begin(), "true true 12")
	})
}

func TestSubmittingAgainReturnsTheSameRun(t *testing.T) {
	onBoth(t, func(f fixture) {
		r := Request{Identity: "key", Intent: Ask, Repo: Repo{ID: 1}}
		id := must(f.Submit(f.Context(), r, Run{}))
		same(f, "run", must(f.Submit(f.Context(), r, Run{})), id)
		r.Identity = ""
		must(f.Submit(f.Context(), r, Run{}))
		same(f, "runs", must(one[int](f.Context(), f.reads, `SELECT count(*) FROM runs`)), 2)
	})
}

func TestPruningKeepsOutcomesAndPatches(t *testing.T) {
	onBoth(t, func(f fixture) {
		ctx := f.Context()
		turn := f.filledTurn()
		lease := must(f.claim(ctx, Turns, turn.ID, 0))
		transcript := func() int {
			return len(must(lease.Journal(0).Load(ctx))) + len(must(f.Events(ctx, turn.RunID, 0, 10)))
		}
		f.ok(f.Prune(ctx, time.Now().Add(time.Hour)))
		same(f, "under way", transcript(), 2)
		f.ok(lease.FinishTurn(ctx, turn.RunID, Ending{Consumed: []int64{1}}))
		f.ok(f.Prune(ctx, time.Now().Add(-time.Hour)))
		same(f, "recent", transcript(), 2)
		f.ok(f.Prune(ctx, time.Now().Add(time.Hour)))
		same(f, "old", transcript(), 0)
		turn.Started = true
		same(f, "turn", must(f.FinishedTurns(ctx, turn.RunID)), []Turn{turn})
		same(f, "patch", must(f.Patch(ctx, turn.ID)), latin1Patch)
	})
}

var latin1Patch = []byte("+caf\xe9\x00\n")

// filledTurn leaves a turn that has something in every table, and that nobody holds.
func (f fixture) filledTurn() Turn {
	ctx := f.Context()
	turn := must(f.Turn(ctx, f.admit(1, 7, Ask)))
	turn.Result, turn.Progress.Commit = &task.Result{Outcome: task.Satisfied}, "abc"
	f.ok(f.Borrow(ctx, turn.ID, func(ctx context.Context, lease *Lease) error {
		return errors.Join(
			lease.SaveBrief(ctx, turn, []byte(`{}`), latin1Patch),
			lease.SaveRun(ctx, Run{ID: turn.RunID, Pull: 8, Reviewed: true}),
			lease.Journal(0).Append(ctx, task.Entry{Kind: "step", Data: []byte(`1`)}),
			lease.AddEvents(ctx, turn.RunID, []Event{{Event: task.Event{Text: "nul \x00", Usage: task.Usage{CostUSD: 0.25}}}}),
			f.AddSpend(ctx, 1, time.Now(), 0.25), f.AddSpend(ctx, 1, time.Now(), 0.5))
	}))
	return turn
}

func TestBackupRestoresIntoEitherDatabaseWithItsWorkStillToDo(t *testing.T) {
	onBoth(t, func(from fixture) {
		ctx, turn := from.Context(), from.filledTurn()
		file := filepath.Join(from.TempDir(), "backup.db")
		from.ok(from.Backup(ctx, file))
		if from.Backup(ctx, file) == nil || from.Restore(ctx, file) == nil {
			from.Fatal("a backup or a database in use was overwritten")
		}
		for _, kind := range []string{"sqlite", "postgres"} {
			from.T.Run("into "+kind, func(t *testing.T) {
				to := newFixture(t, kind)
				to.ok(to.Restore(ctx, file))
				same(to, "run", must(to.Store.Run(ctx, turn.RunID)), must(from.Store.Run(ctx, turn.RunID)))
				same(to, "turn", must(to.Turn(ctx, turn.ID)), turn)
				same(to, "patch", must(to.Patch(ctx, turn.ID)), latin1Patch)
				same(to, "events", must(to.Events(ctx, turn.RunID, 0, 9)), must(from.Events(ctx, turn.RunID, 0, 9)))
				same(to, "spend", must(to.Spend(ctx, 1, time.Now())), 0.75)
				same(to, "turns taken", to.work(1, func(*Lease) {}), []string{turn.ID})
			})
		}
	})
}

func TestDatabaseFromANewerReleaseIsRefused(t *testing.T) {
	onBoth(t, func(f fixture) {
		f.exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)`)
		if _, err := Open(f.Context(), f.dir, f.url); err == nil || !strings.Contains(err.Error(), "newer release") {
			f.Fatalf("got %v", err)
		}
	})
}

func TestProcessesThatStartTogetherMigrateOnce(t *testing.T) {
	t.Parallel()
	url := storetest.PostgresURL(t)
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			if s, err := Open(t.Context(), t.TempDir(), url); err != nil {
				t.Error(err)
			} else {
				_ = s.Close()
			}
		})
	}
	group.Wait()
}

func TestEveryRequestOfAFloodIsAdmittedOnce(t *testing.T) {
	onBoth(t, func(f fixture) {
		const events = 3 * flood
		batch := make([]*arrival, 2*events)
		for i := range batch {
			batch[i] = &arrival{request: Request{Identity: fmt.Sprint(i % events)}, data: []byte("{}")}
		}
		f.ok(f.write(f.Context(), func(tx *sql.Tx) error { return f.insertBatch(f.Context(), tx, batch) }))
		same(f, "jobs", must(one[int](f.Context(), f.reads, `SELECT count(*) FROM river_job`)), 1)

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

func TestAdmissionGivesWayToAFloodButNeverStops(t *testing.T) {
	var in intake
	admittedOf := func(tries int, gap time.Duration) (admitted int) {
		for range tries {
			if in.flooded = in.flooded.Add(gap); in.mayAdmit(in.flooded) {
				admitted++
			}
		}
		return admitted
	}
	in.flooded = time.Now()
	if got := admittedOf(100, floodPace/10); got != 10 {
		t.Errorf("%d of 100 were admitted in ten paces of a flood", got)
	}
	if after := in.flooded.Add(floodEnds); !in.mayAdmit(after) || !in.mayAdmit(after) {
		t.Error("admission was held back after the flood")
	}
}

func TestAJobThatIsAboutToTakeItsRowIsNotReplaced(t *testing.T) {
	onBoth(t, func(f fixture) {
		id, turns := f.admit(1, 7, Ask), reviver{store: f.Store, table: Turns}
		job := func() int64 { return must(one[int64](f.Context(), f.reads, `SELECT job_id FROM turns WHERE id = $1`, id)) }
		first := job()
		f.exec(`UPDATE river_job SET state = 'running' WHERE queue = 'turns'`)
		f.ok(turns.revive(f.Context()))
		same(f, "its job after one look", job(), first)
		f.ok(turns.revive(f.Context()))
		same(f, "replaced after two", job() != first, true)
	})
}
