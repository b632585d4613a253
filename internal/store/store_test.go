package store

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store/storetest"
)

func TestWriteIsRememberedAsTriedAndThenAsDone(t *testing.T) {
	onBoth(t, func(f fixture) {
		lease := must(f.claim(f.Context(), Turns, f.admit(1, 7, run.Ask), 0))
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
		r := run.Request{Identity: "key", Intent: run.Ask, Repo: run.Repo{ID: 1}}
		id := must(f.Submit(f.Context(), r, run.Run{}))
		same(f, "run", must(f.Submit(f.Context(), r, run.Run{})), id)
		r.Identity = ""
		must(f.Submit(f.Context(), r, run.Run{}))
		same(f, "runs", must(one[int](f.Context(), f.reads, `SELECT count(*) FROM runs`)), 2)
	})
}

func TestPruningKeepsOutcomesAndPatches(t *testing.T) {
	onBoth(t, func(f fixture) {
		ctx := f.Context()
		turn := f.filledTurn()
		lease := must(f.claim(ctx, Turns, turn.ID, 0))
		transcript := func() int {
			return len(must(lease.Journal(0).Load(ctx))) + len(must(f.History.Events(ctx, turn.RunID, 0, 10)))
		}
		f.ok(f.Prune(ctx, time.Now().Add(time.Hour)))
		same(f, "under way", transcript(), 2)
		f.ok(lease.FinishTurn(ctx, turn.RunID, Ending{Consumed: []int64{1}}))
		f.ok(f.Prune(ctx, time.Now().Add(-time.Hour)))
		same(f, "recent", transcript(), 2)
		f.ok(f.Prune(ctx, time.Now().Add(time.Hour)))
		same(f, "old", transcript(), 0)
		turn.Started, turn.Stage = true, run.StageDone
		same(f, "turn", must(f.FinishedTurns(ctx, turn.RunID)), []run.Turn{turn})
		same(f, "patch", must(f.Patch(ctx, turn.ID)), latin1Patch)
	})
}

func TestBackupRestoresIntoEitherDatabaseWithItsWorkStillToDo(t *testing.T) {
	onBoth(t, func(from fixture) {
		ctx, turn := from.Context(), from.filledTurn()
		file := filepath.Join(from.TempDir(), "backup.db")
		from.ok(from.Backups.Backup(ctx, file))
		if from.Backups.Backup(ctx, file) == nil || from.Backups.Restore(ctx, file) == nil {
			from.Fatal("a backup or a database in use was overwritten")
		}
		for _, kind := range []string{"sqlite", "postgres"} {
			from.Run("into "+kind, func(t *testing.T) {
				to := newFixture(t, kind)
				to.ok(to.Backups.Restore(ctx, file))
				same(to, "run", must(to.Store.Run(ctx, turn.RunID)), must(from.Store.Run(ctx, turn.RunID)))
				same(to, "turn", must(to.Turn(ctx, turn.ID)), turn)
				same(to, "patch", must(to.Patch(ctx, turn.ID)), latin1Patch)
				same(to, "events", must(to.History.Events(ctx, turn.RunID, 0, 9)), must(from.History.Events(ctx, turn.RunID, 0, 9)))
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
