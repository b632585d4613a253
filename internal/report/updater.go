package report

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/internal/github"
)

// GitHub allows few writes an hour, so an activity is shown only once it has lasted, and each edit raises that bar.
const (
	firstDelay   = 2 * time.Second
	delayGrowth  = 4
	longestDelay = 2 * time.Minute
)

// activity is what a turn is doing. An urgent one is shown soon, however many edits came before.
type activity struct {
	text   string
	urgent bool
}

// updater edits the status comment in the background.
type updater struct {
	latest     chan activity
	quit, done chan struct{}
}

// startUpdater shows the first activity at once, and later ones if they last.
func startUpdater(ctx context.Context, doing string, show func(context.Context, string) error) *updater {
	u := &updater{latest: make(chan activity, 1), quit: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(u.done)
		for delay := firstDelay; doing != ""; {
			err := show(ctx, doing)
			wait := max(delay, github.RetryAfter(err))
			if err == nil {
				ctx = github.Optional(ctx) // the comment is there, and its edits give way to results
				delay = min(delayGrowth*delay, longestDelay)
			} else if ctx.Err() == nil && github.RetryAfter(err) == 0 {
				zerolog.Ctx(ctx).Warn().Err(err).Msg("updating the status comment")
			}
			doing = u.nextLasting(doing, wait, max(firstDelay, github.RetryAfter(err)))
		}
	}()
	return u
}

// offer replaces any activity that has not been taken up yet.
func (u *updater) offer(next activity) {
	select {
	case <-u.latest:
	default:
	}
	u.latest <- next
}

// nextLasting returns the next activity that goes on for long, or for short if it is
// urgent and not the one shown. It returns nothing once the updater is stopped.
func (u *updater) nextLasting(shown string, long, short time.Duration) string {
	var next activity
	var lasted <-chan time.Time
	for {
		select {
		case <-u.quit:
			return ""
		case next = <-u.latest:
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

func (u *updater) stop() {
	close(u.quit)
	<-u.done
}
