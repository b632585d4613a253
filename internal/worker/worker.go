// Package worker works through the queue: it has requests admitted, and takes turns through their stages.
//
// The whole life of a turn is in [runner.step]. A stage is stored before it begins and can
// be repeated, so after a crash a turn goes on from where it was, on any machine.
package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/admit"
	"github.com/agentfix/agentfix/internal/brief"
	"github.com/agentfix/agentfix/internal/engine"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/installs"
	"github.com/agentfix/agentfix/internal/metrics"
	"github.com/agentfix/agentfix/internal/report"
	"github.com/agentfix/agentfix/internal/repository"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/internal/work"
)

const (
	announceEvery = 5 * time.Second
	// announceBatch is how many of one installation's queued turns are looked at each time.
	announceBatch = 5
)

// Worker works through the queue.
type Worker struct {
	Settings config.Settings
	Store    *store.Store
	App      *github.App
	Engine   *engine.Engine
	Metrics  *metrics.Metrics
	// Observer, if set, sees the events of every turn.
	Observer task.Observer

	connector  *repository.Connector
	workspaces work.Workspaces
	installs   installs.Handler
}

// Run works until ctx ends, then hands back the turns under way. It logs to the context's logger.
func (w *Worker) Run(ctx context.Context) error {
	w.connector = &repository.Connector{Settings: w.Settings, App: w.App, Marks: w.Store}
	w.workspaces = work.Workspaces{DataDir: w.Settings.DataDir, Engine: w.Engine}
	w.installs = installs.Handler{Connector: w.connector, Store: w.Store, UpdateQueued: w.updateQueued}
	admitter := admit.Admitter{Connector: w.connector, Store: w.Store, Installs: w.installs, UpdateQueued: w.updateQueued}

	ctx, cancel := context.WithCancel(ctx)
	var chores sync.WaitGroup
	defer chores.Wait()
	defer cancel()
	chores.Go(func() { repeat(ctx, sweepEvery, "cleaning up", w.sweep) })
	chores.Go(func() { repeat(ctx, announceEvery, "updating the queued turns", w.announceQueued) })
	return w.Store.Work(ctx, store.Workers{Admit: admitter.Admit, TakeTurn: w.takeTurn, Turns: w.Settings.Server.Workers})
}

// repeat does a chore at once, and then on a timer until ctx ends.
func repeat(ctx context.Context, every time.Duration, doing string, chore func(context.Context) error) {
	for ctx.Err() == nil {
		if err := chore(ctx); err != nil && ctx.Err() == nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg(doing)
		}
		select {
		case <-ctx.Done():
		case <-time.After(every):
		}
	}
}

func (w *Worker) takeTurn(ctx context.Context, lease *store.Lease) (time.Duration, error) {
	return w.withTurn(ctx, lease, (*runner).run)
}

// withTurn reads the leased turn, and hands it to use.
func (w *Worker) withTurn(ctx context.Context, lease *store.Lease, use func(*runner, context.Context) (time.Duration, error)) (time.Duration, error) {
	t, err := loadTurn(ctx, w.Store, lease.ID)
	if err != nil {
		return 0, fmt.Errorf("reading the turn: %w", err)
	}
	ctx = zerolog.Ctx(ctx).With().Str("run", t.Run.ID).Str("turn", t.ID).Str("repository", t.Run.Repo.FullName()).Logger().WithContext(ctx)
	// A worker that wakes from a pause must find out that the turn has moved on before it sends anything.
	ctx = github.Guarded(ctx, lease.Check)
	repo, err := w.connector.Connect(ctx, t.Run.Repo, lease)
	if err != nil {
		return run.OutageWait, err
	}
	defer repo.Close()

	r := &runner{worker: w, lease: lease, turn: t, branches: brief.Branches{Turn: t, Repo: repo, Store: w.Store}}
	r.comment = &report.Comment{Turn: &t.State, Repo: repo, Store: lease}
	if url := w.Settings.Server.PublicURL; url != "" {
		r.comment.Link = strings.TrimSuffix(url, "/") + "/runs/" + t.Run.ID
	}
	r.monitor = &work.Monitor{
		Comment: r.comment, Metrics: w.Metrics, Observer: w.Observer, Timeline: work.NewTimeline(ctx, lease, t.Run.ID),
		Budget: work.Budget{Limits: w.Settings.Limits, InstallationID: t.Run.Repo.InstallationID, Store: w.Store},
	}
	r.work = &work.Stage{Branches: r.branches, Lease: lease, Workspaces: w.workspaces, Monitor: r.monitor}
	defer r.work.Wait()
	defer r.comment.Stop()
	defer r.monitor.Timeline.Flush()
	return use(r, ctx)
}

func loadTurn(ctx context.Context, db *store.Store, id string) (t *brief.Turn, err error) {
	t = &brief.Turn{}
	if t.Turn, err = db.Turn(ctx, id); err != nil {
		return nil, err
	}
	if t.Run, err = db.Run(ctx, t.RunID); err != nil {
		return nil, err
	}
	if t.Earlier, err = db.FinishedTurns(ctx, t.RunID); err != nil {
		return nil, err
	}
	if t.Brief, err = brief.Load(ctx, db, id); err != nil {
		return nil, err
	}
	if t.Brief != nil && t.Brief.Superseded {
		t.Brief = nil
	}
	t.Requests, err = db.TurnRequests(ctx, id, 0)
	return t, err
}

// updateQueued does for a turn what cannot wait for a free worker: it ends a stopped one, and shows that another is queued.
func (w *Worker) updateQueued(ctx context.Context, turnID string) error {
	return w.Store.Borrow(github.Impatient(ctx), turnID, func(ctx context.Context, lease *store.Lease) error {
		_, err := w.withTurn(ctx, lease, (*runner).updateQueued)
		return err
	})
}

// announceQueued updates the turns that admission left unannounced, as it does near a rate limit.
func (w *Worker) announceQueued(ctx context.Context) error {
	turns, err := w.Store.UnannouncedTurns(ctx, time.Now().Add(-announceEvery), announceBatch)
	for _, id := range turns {
		err = errors.Join(err, w.updateQueued(ctx, id))
	}
	return err
}

const sweepEvery = 10 * time.Minute

// sweep frees what is left over or past its time.
func (w *Worker) sweep(ctx context.Context) error {
	before := time.Now().Add(-w.Settings.Server.Retention)
	_, err := w.installs.Purge(ctx)
	return errors.Join(
		err, w.workspaces.DiscardOrphans(ctx, w.Store.IsActiveTurn), w.Engine.Sweep(ctx),
		w.Store.Prune(ctx, before), removeOlder(filepath.Join(w.Settings.DataDir, report.PatchDir), before),
	)
}

func removeOlder(dir string, before time.Time) error {
	files, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		if info, infoErr := file.Info(); infoErr == nil && info.ModTime().Before(before) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, file.Name())))
		}
	}
	return err
}
