package worker

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/store"
)

// GitHub allows few writes an hour, so a phase is shown only once it has lasted, and each edit raises that bar.
const (
	firstWorthShowing = 2 * time.Second
	worthShowingGrows = 4
	mostWorthShowing  = 2 * time.Minute
)

// progress edits the status comment beside the work, which never waits for it or fails by it.
type progress struct {
	latest     chan activity
	quit, done chan struct{}
}

// activity is what a turn is doing. An urgent one is shown soon, however many edits came before.
type activity struct {
	text   string
	urgent bool
}

func newProgress() *progress {
	return &progress{latest: make(chan activity, 1), quit: make(chan struct{}), done: make(chan struct{})}
}

// status starts the turn's status comment. It goes where the turn was asked for.
func (t *turn) status(state string) publish.Status {
	if t.Progress.Page == 0 {
		t.Progress.Page = cmp.Or(t.run.Pull, t.run.Issue)
		if asks := t.wish().asks; len(asks) > 0 && asks[0].Trigger != store.API {
			t.Progress.Page = asks[0].Number
		}
	}
	return publish.Status{TurnID: t.ID, Page: t.Progress.Page, State: state, Link: t.link()}
}

// owePage stores where the status comment goes before it is made, so that after a crash it still gets its outcome.
func (t *turn) owePage(ctx context.Context) error {
	if t.Progress.Page != 0 {
		return nil
	}
	t.Progress.Page = t.status(publish.Queued).Page
	return t.save(ctx)
}

func (t *turn) link() string {
	if t.Settings.Server.PublicURL == "" {
		return ""
	}
	return strings.TrimSuffix(t.Settings.Server.PublicURL, "/") + "/runs/" + t.run.ID
}

// showProgress has the status comment say what is being done, unless something newer overtakes it.
func (t *turn) showProgress(ctx context.Context, doing string) {
	if t.progress == nil && t.Result != nil {
		return // publishing is being tried again, which is not worth an edit each time
	}
	if t.progress == nil {
		t.Progress.Waiting = ""
		t.progress = newProgress()
		status := t.status(publish.Working)
		go t.progress.edit(github.Impatient(ctx), doing, func(ctx context.Context, doing string) error {
			status.Doing = doing
			return t.SetStatus(ctx, status)
		})
		return
	}
	t.progress.offer(activity{text: doing})
}

// showOutage has the status comment say when the turn waits for the model's provider, and when that is over.
func (t *turn) showOutage(event task.Event) {
	switch {
	case t.progress == nil:
	case !t.outage && event.Outage != "":
		t.outage = true
		t.progress.offer(activity{"Waiting for the model's provider, since the call failed (" + event.Outage + "). The work goes on once it answers.", true})
	case t.outage && event.Kind == task.EventModel:
		t.outage = false
		t.progress.offer(activity{t.doing, true})
	}
}

func (p *progress) offer(next activity) {
	select {
	case <-p.latest:
	default:
	}
	p.latest <- next
}

func (p *progress) edit(ctx context.Context, doing string, show func(context.Context, string) error) {
	defer close(p.done)
	for worth := firstWorthShowing; doing != ""; {
		err := show(ctx, doing)
		wait := max(worth, github.RetryAfter(err))
		if err == nil {
			ctx = github.Optional(ctx) // the comment is there, and its edits give way to results
			worth = min(worthShowingGrows*worth, mostWorthShowing)
		} else if ctx.Err() == nil && github.RetryAfter(err) == 0 {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("updating the status comment")
		}
		doing = p.nextLasting(doing, wait, max(firstWorthShowing, github.RetryAfter(err)))
	}
}

// nextLasting returns the next activity, other than the one shown, that goes on for long, or for short
// if it is urgent. It returns nothing once it is time to quit.
func (p *progress) nextLasting(shown string, long, short time.Duration) string {
	var next activity
	var lasted <-chan time.Time
	for {
		select {
		case <-p.quit:
			return ""
		case next = <-p.latest:
			switch {
			case !next.urgent:
				lasted = time.After(long)
			case next.text != shown:
				lasted = time.After(short)
			default:
				lasted = nil
			}
		case <-lasted:
			return next.text
		}
	}
}

// stopProgress returns once no edit is under way, so that none can land after the outcome.
func (t *turn) stopProgress() {
	if t.progress != nil {
		close(t.progress.quit)
		<-t.progress.done
		t.progress = nil
	}
}

// showWaiting has the status comment say why the turn is queued.
func (t *turn) showWaiting(ctx context.Context, reason string) error {
	t.stopProgress()
	if t.Progress.Waiting == reason {
		return nil
	}
	if err := t.owePage(ctx); err != nil {
		return err
	}
	status := t.status(publish.Queued)
	status.Doing = reason
	if err := t.SetStatus(ctx, status); err == nil {
		t.Progress.Waiting = reason
	} else if github.RetryAfter(err) == 0 {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("updating the status comment")
	}
	return cmp.Or(t.lease.SetState(ctx, t.run.ID, publish.Queued), t.save(ctx))
}

func doing(phase task.Event) string {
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
