package servertest

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/localhub/hubtest"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/store"
)

// Statuses returns the status comments on an issue or pull request.
func (r *Rig) Statuses(page int) []localhub.TurnStatus { return r.Repo.TurnStatuses(page) }

// Notices returns the bot's other comments there.
func (r *Rig) Notices(page int) []localhub.Comment {
	comments, statuses := r.Repo.Comments(page), r.Statuses(page)
	return slices.DeleteFunc(comments, func(c localhub.Comment) bool {
		return c.Author != localhub.Bot || slices.ContainsFunc(statuses, func(s localhub.TurnStatus) bool { return s.ID == c.ID })
	})
}

// WaitFor waits until something holds on GitHub.
func (r *Rig) WaitFor(what string, done func() bool) {
	r.Helper()
	hubtest.WaitFor(r, r.Hub, what, done)
}

// Outcome waits for the end of the nth turn on a page, counted from 1, and insists on how it ended.
func (r *Rig) Outcome(page, n int, want task.Outcome) localhub.TurnStatus {
	r.Helper()
	var status localhub.TurnStatus
	r.WaitFor("the outcome of a turn", func() bool {
		statuses := r.Statuses(page)
		if len(statuses) >= n {
			status = statuses[n-1]
		}
		return status.Ended()
	})
	if status.State != string(want) {
		r.Fatalf("turn %d on #%d should end as %s:\n%s", n, page, want, status.Body)
	}
	return status
}

// Store opens the server's database beside it.
func (r *Rig) Store() *store.Store {
	r.Helper()
	if r.db == nil {
		db, err := store.Open(r.Context(), r.Settings.DataDir, r.Settings.Server.DatabaseURL)
		r.Must(err)
		r.Cleanup(func() { _ = db.Close() })
		r.db = db
	}
	return r.db
}

// Idle waits until every webhook is delivered and the server has nothing left to do.
func (r *Rig) Idle() {
	r.Helper()
	r.until(func(b store.Backlog) bool { return b.Requests+b.Turns == 0 })
}

// Admitted waits until every webhook so far has joined its turn, or been dropped.
func (r *Rig) Admitted() {
	r.Helper()
	r.until(func(b store.Backlog) bool { return b.Requests == 0 })
}

// until polls, since the database sends no signal. A turn's last write causes
// webhooks of its own, so the backlog must hold with none delivered in between.
func (r *Rig) until(holds func(store.Backlog) bool) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Minute)
	defer cancel()
	for tick := time.Tick(10 * time.Millisecond); ; <-tick {
		r.Must(r.Hub.Flush(ctx))
		delivered := len(r.Hub.Deliveries())
		backlog, err := r.Store().Backlog(ctx)
		r.Must(err)
		r.Must(r.Hub.Flush(ctx))
		if holds(backlog) && len(r.Hub.Deliveries()) == delivered {
			return
		}
	}
}

// Requests returns what the coder's model or the grader's has been sent.
func (r *Rig) Requests(actor string) []scripted.Request {
	return slices.DeleteFunc(r.Model.Requests(), func(request scripted.Request) bool { return request.Actor != actor })
}

// Prompt is all the text of the coder's latest request.
func (r *Rig) Prompt() string {
	r.Helper()
	requests := r.Requests("coder")
	if len(requests) == 0 {
		r.Fatal("the model was never called")
	}
	return requests[len(requests)-1].Text()
}

// Has insists that text holds each part.
func (r *Rig) Has(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// Lacks insists that text holds none of the parts.
func (r *Rig) Lacks(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			r.Errorf("%q should not be in:\n%s", part, text)
		}
	}
}

// Equal insists on a value.
func Equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
