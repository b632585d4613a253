// Package report tells people how a turn stands, in its one status comment, and how it ended.
//
// The work never waits for the comment, or fails by it. Every turn that people were told
// of ends in exactly one outcome, which is the last thing that it writes to GitHub.
package report

import (
	"cmp"
	"context"
	"fmt"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/repository"
	"github.com/agentfix/agentfix/internal/run"
)

// Store is the leased turn's row, and its run's.
type Store interface {
	SaveTurn(ctx context.Context, t run.Turn) error
	SaveRun(ctx context.Context, r run.Run) error
	SetState(ctx context.Context, runID, state string) error
}

// Comment is the status comment of a turn under way.
type Comment struct {
	Turn  *run.State
	Repo  *repository.Client
	Store Store
	// Link leads to the run's page, if there is one.
	Link string

	updater *updater
	// phase is what the turn is doing, and outage is set while it waits for the model's provider.
	phase  string
	outage bool
}

func (c *Comment) status(state string) publish.Status {
	c.Turn.Status.Page = c.Turn.StatusPage()
	return publish.Status{TurnID: c.Turn.ID, Page: c.Turn.Status.Page, State: state, Link: c.Link}
}

// savePage stores where the comment goes before it is made, so that after a crash it still gets its outcome.
func (c *Comment) savePage(ctx context.Context) error {
	if c.Turn.Status.Page != 0 {
		return nil
	}
	c.Turn.Status.Page = c.Turn.StatusPage()
	return c.Store.SaveTurn(ctx, c.Turn.Turn)
}

// ShowStarted shows that the turn is at work.
func (c *Comment) ShowStarted(ctx context.Context) error {
	if err := c.savePage(ctx); err != nil {
		return err
	}
	c.show(ctx, "Reading the request.")
	return c.Store.SetState(ctx, c.Turn.Run.ID, publish.Working)
}

// ShowEvent shows a new phase, and when the turn waits for the model's provider and when that is over.
func (c *Comment) ShowEvent(ctx context.Context, event task.Event) {
	switch {
	case event.Kind == task.EventPhase:
		c.phase, c.outage = describePhase(event), false
		c.show(ctx, c.phase)
	case c.updater == nil:
	case !c.outage && event.Outage != "":
		c.outage = true
		c.updater.offer(activity{"Waiting for the model's provider, since the call failed (" + event.Outage + "). The work goes on once it answers.", true})
	case c.outage && event.Kind == task.EventModel:
		c.outage = false
		c.updater.offer(activity{c.phase, true})
	}
}

func (c *Comment) show(ctx context.Context, doing string) {
	switch {
	case c.updater != nil:
		c.updater.offer(activity{text: doing})
	case c.Turn.Result == nil: // another try at publishing is not worth an edit
		c.Turn.Status.Waiting = ""
		status := c.status(publish.Working)
		c.updater = startUpdater(github.Impatient(ctx), doing, func(ctx context.Context, doing string) error {
			status.Doing = doing
			return c.Repo.SetStatus(ctx, status)
		})
	}
}

// ShowWaiting shows why the turn is queued.
func (c *Comment) ShowWaiting(ctx context.Context, reason string) error {
	c.Stop()
	if c.Turn.Status.Waiting == reason {
		return nil
	}
	if err := c.savePage(ctx); err != nil {
		return err
	}
	status := c.status(publish.Queued)
	status.Doing = reason
	if err := c.Repo.SetStatus(ctx, status); err == nil {
		c.Turn.Status.Waiting = reason
	} else if github.RetryAfter(err) == 0 {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("updating the status comment")
	}
	return cmp.Or(c.Store.SetState(ctx, c.Turn.Run.ID, publish.Queued), c.Store.SaveTurn(ctx, c.Turn.Turn))
}

// Stop returns once no edit is under way, so that none can land after the outcome.
func (c *Comment) Stop() {
	if c.updater != nil {
		c.updater.stop()
		c.updater = nil
	}
}

func describePhase(phase task.Event) string {
	what := map[string]string{
		task.PhaseSetup:   "Setting up the repository",
		task.PhaseWork:    "Working on the change",
		task.PhaseProof:   "Running the tests, with the change and without it",
		task.PhaseGrade:   "Grading the change",
		task.PhasePublish: "Publishing",
	}[phase.Text]
	if phase.Attempt > 1 {
		return fmt.Sprintf("%s, attempt %d.", what, phase.Attempt)
	}
	return what + "."
}
