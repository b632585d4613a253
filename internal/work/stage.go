// Package work runs the engine for a stored turn. It gives the engine the turn's journal and what people
// say meanwhile, interrupts it when they stop or redirect the turn, and keeps its edits whatever happens.
package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/brief"
	"github.com/agentfix/agentfix/internal/engine"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/repository"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/internal/workspace"
)

// staleRecheck is how often a turn looks whether a stale mirror is free to be removed.
const staleRecheck = 2 * time.Second

// Stage is run.StageWork. One value serves a turn for as long as its lease is held.
type Stage struct {
	brief.Branches
	Lease      *store.Lease
	Workspaces Workspaces
	Monitor    *Monitor

	// finished names a workspace whose change is in the turn's checkpoint.
	finished string
	// discarding removes it, which can take seconds, while the result is published.
	discarding      sync.WaitGroup
	dependencyToken repository.DependencyToken
}

// Run brings the turn to a result, or back to its brief if a person has redirected it.
func (s *Stage) Run(ctx context.Context) (next run.Next, err error) {
	t, b := s.Turn, s.Turn.Brief
	if next, err := s.dropStaleMirror(ctx); err != nil || next.Decided() {
		return next, err
	}
	if t.Status.Waiting != "" {
		if err := s.Lease.SetState(ctx, t.Run.ID, publish.Working); err != nil {
			return next, err
		}
	}
	if err := s.prepare(ctx); err != nil {
		return next, err
	}
	result, steering, interrupted, err := s.runEngine(ctx)
	if err != nil {
		return next, err
	}
	if needless, err := b.BaseHasTheFix(ctx, s.Repo.Mirror, result); err != nil {
		return next, err
	} else if needless && !interrupted {
		why := b.NothingLeft().Why
		result, b.Unfinished = task.Result{Outcome: task.NoChange, Reason: why.Reason, Remedy: why.Remedy, Usage: result.Usage}, false
	}

	if t.Requests, err = s.Store.TurnRequests(ctx, t.ID, 0); err != nil {
		return next, err
	}
	if _, stopped := t.StopRequest(); interrupted && !stopped {
		return run.To(run.StageBrief), s.redirect(ctx, result)
	}
	return run.To(run.StageCommit), s.record(ctx, result, steering)
}

func (s *Stage) workspaceID() string { return fmt.Sprintf("%s.%d", s.Turn.ID, s.Turn.Work.Round) }

// prepare gets the mirror and the workspace ready on this machine.
func (s *Stage) prepare(ctx context.Context) (err error) {
	if s.dependencyToken, err = s.Repo.DependencyTokens(ctx); err != nil {
		return err
	}
	if err := s.Restore(ctx, s.Turn.Brief.Start); err != nil {
		return err
	}
	tag, err := s.Workspaces.claim(s.workspaceID(), s.Turn.Work.Workspace)
	if err != nil || tag == s.Turn.Work.Workspace {
		return err
	}
	s.Turn.Work.Workspace = tag
	return s.Lease.SaveTurn(ctx, s.Turn.Turn)
}

// runEngine returns the result, the steering that went into it, and whether a person interrupted the work.
func (s *Stage) runEngine(ctx context.Context) (result task.Result, steering []run.Request, interrupted bool, err error) {
	working, interrupt, stopWatching := watch(ctx, s.Store, s.Turn)
	in := &inbox{store: s.Store, turn: s.Turn, interrupt: interrupt}
	job := s.job(ctx, interrupt)
	job.Inbox = in
	result, err = s.Workspaces.Engine.Run(working, job)
	cause := context.Cause(working)
	stopWatching()
	s.Monitor.charging.Wait()
	if interrupted = errors.Is(cause, errInterrupted); err != nil || cause != nil && !interrupted {
		// The server is stopping, the lease is lost or the database is away. The turn goes on from its journal.
		return result, nil, false, cmp.Or(err, cause)
	}
	if interrupted && s.Monitor.phase == task.PhaseSetup {
		// A resumed turn does not have its files yet.
		var begun bool
		if begun, err = s.HasBegun(ctx); begun {
			result, err = s.recoverEdits(ctx)
		}
	}
	return result, in.given, interrupted, err
}

func (s *Stage) job(ctx context.Context, interrupt context.CancelCauseFunc) engine.Job {
	t, b := s.Turn, s.Turn.Brief
	return engine.Job{
		ID: s.workspaceID(), Task: b.Task, Policy: b.Policy,
		Key: repository.Key(t.Run.Repo.ID), GitDir: s.Repo.Mirror.Dir, RemoteURL: s.Repo.GitHub.GitURL(), Token: s.Repo.GitHub.Token,
		BaseBranch: b.BaseBranch, Base: b.Base, Head: b.Head, Start: b.Start, Unfinished: b.Unfinished,
		Conflicts: b.Conflicts, Claim: b.Claim, DependencyToken: s.dependencyToken,
		Spent: t.Work.Spent, Journal: journal{s.Lease.Journal(t.Work.Round), interrupt},
		Observer: func(event task.Event) { s.Monitor.Observe(ctx, event) },
		Screenshots: func(shots []task.Screenshot) {
			if err := s.Lease.SaveScreenshots(ctx, shots); err != nil {
				zerolog.Ctx(ctx).Warn().Err(err).Msg("storing the screenshots")
			}
		},
		// No attempt can mend a proof that fails because the base has the fix.
		Needless: func(ctx context.Context, soFar task.Result) (bool, error) {
			return b.BaseHasTheFix(ctx, s.Repo.Mirror, soFar)
		},
	}
}

// record takes the engine's result, and makes the steering that it was given part of the task.
func (s *Stage) record(ctx context.Context, result task.Result, steering []run.Request) error {
	t, b := s.Turn, s.Turn.Brief
	if b.Claim != nil && len(b.Points) > 0 {
		// A model that was only asked to resolve a conflict need not repeat its answers.
		result.Replies = task.MergeReplies(result.Replies, b.Claim.Replies)
	}
	result.Notes, result.WithheldPatch = append(slices.Compact(b.Notes), result.Notes...), cmp.Or(result.WithheldPatch, b.Withheld)
	if b.Conflicting && !b.Merging {
		result.Notes = append(result.Notes, "The branch conflicts with "+markup.Code(b.BaseBranch)+". Comment `/fix --merge` to have it merged in.")
	}
	if len(steering) > 0 {
		t.Consume(steering...)
		b.Task.Instructions += "\n\n" + run.AsksIn(steering...).Instructions
		b.Seen, t.Scope.Asked, t.Scope.Automatic = steering[len(steering)-1].Seq, b.Describe(), false
	}
	t.Result, t.Work.Ended = &result, time.Now()
	return s.checkpoint(ctx)
}

// redirect has the turn begin a new round with a new brief, from its edits so far.
func (s *Stage) redirect(ctx context.Context, result task.Result) error {
	t, b := s.Turn, s.Turn.Brief
	if b.Superseded = true; result.Edits() != "" {
		b.Start, b.Unfinished = result.Edits(), true
	}
	if err := s.checkpoint(ctx); err != nil {
		return err
	}
	t.Brief, t.Work.Round, t.Work.Spent, t.Scope.Consumed = nil, t.Work.Round+1, result.Usage, nil
	return nil
}

func (s *Stage) checkpoint(ctx context.Context) error {
	err := s.Turn.Checkpoint(ctx, s.Repo.Mirror)
	if err == nil {
		s.finished = s.workspaceID()
	}
	return err
}

// Saved is to be called when the turn's checkpoint is stored. Until then, the workspace may hold the only copy of the change.
func (s *Stage) Saved(ctx context.Context) {
	if id := s.finished; id != "" {
		s.finished = ""
		s.discarding.Go(func() {
			if err := s.Workspaces.discard(id); err != nil {
				zerolog.Ctx(ctx).Warn().Err(err).Msg("removing the workspace")
			}
		})
	}
}

// Wait returns once the workspaces that the turn is done with are gone.
func (s *Stage) Wait() { s.discarding.Wait() }

// dropStaleMirror removes a mirror that holds dropped history, with the setups that were made from it,
// since a sandbox can read them all. Work that has begun on them is left to finish.
func (s *Stage) dropStaleMirror(ctx context.Context) (next run.Next, err error) {
	if err := s.Repo.OpenMirror(ctx); err != nil || !s.Repo.Mirror.IsStale() {
		return next, err
	}
	if begun, err := s.HasBegun(ctx); err != nil || begun {
		return next, err
	}
	s.Wait()
	s.Repo.Close()
	inUse, err := workspace.Purge(s.Workspaces.DataDir, []string{repository.Key(s.Turn.Run.Repo.ID)})
	if err != nil {
		return next, fmt.Errorf("removing the mirror: %w", err)
	}
	if !inUse {
		return next, nil
	}
	const why = "A branch has been rewritten. This starts from a new clone, once the other work on the old one has ended."
	return run.Wait(staleRecheck), s.Monitor.Comment.ShowWaiting(ctx, why)
}
