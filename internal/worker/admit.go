package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/internal/command"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/store"
)

const (
	// admitPatience is how long a request outlasts an outage.
	admitPatience = 72 * time.Hour
	// openingPatience is how long an event waits to learn whether its pull request is one that we are opening.
	openingPatience = time.Minute
	soon            = 50 * time.Millisecond
)

var errKeepsCrashing = errors.New("the server went down each time that it looked at the request")

// admission decides on one request.
type admission struct {
	*Worker
	*repository
	lease   *store.Lease
	request store.Request
	// run is the one at the request's issue or pull request. It has no ID if there is none.
	run store.Run
}

func (w *Worker) admit(ctx context.Context, lease *store.Lease) (time.Duration, error) {
	request, err := w.Store.Request(ctx, lease.ID)
	if err != nil {
		return 0, err
	}
	log := zerolog.Ctx(ctx).With().Str("delivery", request.Delivery).Str("repository", request.Repo.FullName()).
		Int("number", request.Number).Logger()
	// Admission never sits out a rate limit, so that one installation cannot hold up the others.
	ctx = github.Guarded(github.Impatient(log.WithContext(ctx)), lease.Check)
	if lease.Crashes >= 2*maxCrashes {
		log.Error().Msg("dropping a request that keeps crashing the server")
		return 0, lease.Finish(ctx)
	}

	if aboutRepositories(request) {
		return w.followInstallation(ctx, lease, request)
	}

	a := &admission{Worker: w, lease: lease, request: request}
	if a.repository, err = w.repository(ctx, request.Repo, lease); err == nil {
		defer a.close()
		err = a.decide(ctx)
	}
	var later postponed
	age := time.Since(request.Received)
	switch {
	case err == nil:
		return 0, nil
	case errors.As(err, &later):
		return later.wait, nil
	case age < admitPatience && (a.repository == nil || !refusedForGood(err)):
		// With the App's own key refused, the request waits for the operator to put that right.
		return max(min(age/4, longestWait), github.RetryAfter(err)), err
	}
	log.Error().Err(err).Msg("dropping a request that cannot be checked")
	if a.repository != nil && a.isFix() {
		return 0, a.refuse(ctx, publish.NotChecked(err))
	}
	return 0, lease.Finish(ctx)
}

func (a *admission) decide(ctx context.Context) (err error) {
	r := a.request
	if r.Trigger == store.API {
		return a.submitted(ctx)
	}
	if !a.Settings.Server.Serves(a.app.Owner.Login, r.Repo.Owner, r.Repo.Name) {
		zerolog.Ctx(ctx).Warn().Msg("the repository is not in AGENTFIX_ALLOWED_OWNERS")
		if a.isFix() {
			return a.refuse(ctx, publish.OwnerNotAllowed(r.Repo.FullName()))
		}
		return a.lease.Finish(ctx)
	}

	if a.lease.Crashes >= maxCrashes && a.isFix() {
		return a.reply(ctx, publish.NotChecked(errKeepsCrashing))
	}

	var runs []store.Run
	switch r.Trigger {
	case store.CheckFinished:
		runs, err = a.Store.RunsAtHead(ctx, r.Repo.ID, r.Commit)
	case store.BaseMoved:
		runs, err = a.Store.ReviewedRunsOn(ctx, r.Repo.ID, r.Branch)
	default:
		if err := a.findRun(ctx); err != nil {
			return err
		}
		return a.decideOnPage(ctx)
	}
	if err != nil {
		return err
	}
	return a.join(ctx, store.Wake, runs...)
}

// submitted admits a request from the API. Its caller is waiting on the run, so
// even one that GitHub refuses joins it, and the turn says what is wrong.
func (a *admission) submitted(ctx context.Context) (err error) {
	if err := a.waitForEarlier(ctx); err != nil {
		return err
	}
	if a.run, err = a.Store.Run(ctx, a.request.RunID); err != nil {
		return err
	}
	if a.request.Intent == store.Stop {
		return a.stop(ctx)
	}
	if a.run.Issue != 0 {
		issue, err := a.GitHub.Issue(ctx, a.run.Issue)
		if err == nil {
			a.request.Subject, a.request.At = &store.Subject{Title: issue.Title, Body: issue.Body}, issue.UpdatedAt
		} else if !refusedForGood(err) {
			return err
		}
	}
	return a.join(ctx, store.Ask, a.run)
}

// waitForEarlier has commands take effect in the order of their arrival.
func (a *admission) waitForEarlier(ctx context.Context) error {
	earlier, err := a.Store.HasEarlier(ctx, a.request)
	if err != nil || !earlier {
		return err
	}
	return a.shortly()
}

func (a *admission) shortly() postponed {
	return postponed{max(soon, min(time.Since(a.request.Received)/10, time.Second))}
}

func (a *admission) findRun(ctx context.Context) (err error) {
	r := a.request
	// A plain review matters only on a pull request of ours, so it waits for as long as opening one takes.
	review := r.Command == nil && (r.Trigger == store.Review || r.Trigger == store.ReviewComment)
	if !review {
		if err := a.waitForEarlier(ctx); err != nil {
			return err
		}
	}
	// Asked before the run is read, so that a number stored in between is seen either way.
	opening := false
	if review || r.OnPull && time.Since(r.Received) < openingPatience {
		if opening, err = a.Store.IsOpeningPull(ctx, r.Repo.ID); err != nil {
			return err
		}
	}
	a.run, err = a.Store.RunAt(ctx, r.Repo.ID, r.Number)
	switch {
	case !errors.Is(err, store.ErrNotFound):
		return err
	case opening:
		return a.shortly()
	default:
		return nil
	}
}

func (a *admission) onOurPull() bool { return a.run.ID != "" && a.run.Pull == a.request.Number }

func (a *admission) isFix() bool {
	return a.request.Command != nil && a.request.Command.Name == command.Fix
}

func (a *admission) decideOnPage(ctx context.Context) error {
	r := a.request
	switch r.Trigger {
	case store.Review, store.ReviewComment:
		// On our own pull request a plain /fix is feedback, which is answered where it was given.
		if r.Command == nil || a.onOurPull() && r.Command.IsPlain() {
			return a.wake(ctx)
		}
	case store.Closed, store.Reopened:
		return a.closedOrReopened(ctx)
	default:
		if r.Trigger == store.Comment && r.Command == nil && !a.run.AwaitsAnswer() {
			return a.wake(ctx)
		}
	}

	writes, err := a.reader.CanWrite(ctx, account(r.Sender))
	switch {
	case err != nil:
		return err
	case !writes && a.isFix():
		return a.refuse(ctx, publish.NeedsWriteAccess())
	case !writes:
		// A label gets no reply: an issue template applies it in the name of whoever opens the issue.
		return a.wake(ctx)
	case r.Trigger == store.Labeled:
		return a.ask(ctx)
	case r.Trigger == store.Unlabeled:
		return a.stop(ctx)
	case r.Command != nil:
		return a.command(ctx)
	default:
		return a.remark(ctx)
	}
}

// remark takes a maintainer's comment that holds no command.
func (a *admission) remark(ctx context.Context) error {
	a.request.Command = nil
	if a.run.AwaitsAnswer() && !a.request.Subject.Closed && !discussion.IsForOthers(a.request.Body, a.Self) {
		return a.ask(ctx)
	}
	return a.wake(ctx)
}

// wake leaves it to the turn to read what was said on our pull request, and to decide whose words count.
func (a *admission) wake(ctx context.Context) error {
	// Our own comments come this far on a pull request that was opened in someone else's name.
	if !a.onOurPull() || a.run.PullClosed || a.request.Sender.Login == a.Self {
		return a.lease.Finish(ctx)
	}
	a.request.Body, a.request.Subject, a.request.Command = "", nil, nil
	return a.join(ctx, store.Wake, a.run)
}

// closedOrReopened needs no permission: whoever could close it has made the work moot.
func (a *admission) closedOrReopened(ctx context.Context) error {
	closed := a.request.Trigger == store.Closed
	if a.onOurPull() {
		// Closing and reopening, as people do to run CI again, can be delivered in either order.
		a.run.PullClosed = closed
		if pull, err := a.GitHub.Pull(ctx, a.run.Pull); err == nil {
			a.run.PullClosed = !pull.IsOpen()
		}
		if err := a.lease.SetPullClosed(ctx, a.run.ID, a.run.PullClosed); err != nil {
			return err
		}
	}
	if closed {
		return a.stop(ctx)
	}
	return a.wake(ctx)
}

func (a *admission) join(ctx context.Context, intent store.Intent, runs ...store.Run) error {
	a.request.Intent = intent
	turns, err := a.lease.Join(ctx, a.request, runs, a.Settings.Server.FeedbackQuiet)
	if err != nil || intent == store.Wake {
		return err
	}
	zerolog.Ctx(ctx).Info().Str("turn", turns[0]).Str("intent", string(intent)).Str("by", a.request.Sender.Login).Msg("request admitted")
	if err := a.tend(ctx, turns[0], intent); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("updating a queued turn")
	}
	return nil
}

// refuse replies once on an issue, however often it is asked, so that nobody can make agentfix flood it.
func (a *admission) refuse(ctx context.Context, notice publish.Notice) error {
	return a.notify(ctx, fmt.Sprintf("%d/%d/refusal", a.request.Repo.ID, a.request.Number), 0, notice)
}

// reply answers the request and ends it.
func (a *admission) reply(ctx context.Context, notice publish.Notice) error {
	return a.notify(ctx, a.request.ID+"/reply", a.request.ItemID, notice)
}

func (a *admission) notify(ctx context.Context, name string, after int64, notice publish.Notice) error {
	if err := a.Notify(ctx, name, a.request.Number, after, notice); refusedForGood(err) {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("replying")
	} else if err != nil {
		return err
	}
	return a.lease.Finish(ctx)
}
