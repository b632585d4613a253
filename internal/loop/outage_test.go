package loop_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/loop"
)

// failingModel is a model that fails for a while, on synctest's clock, and then calls finish.
type failingModel struct {
	failure llm.Error
	lasts   time.Duration
	// takes and usage are those of each call that fails.
	takes time.Duration
	usage task.Usage

	began time.Time
	calls int
	notes []string
}

func (m *failingModel) ID() string { return "failing" }

func (m *failingModel) Complete(context.Context, llm.Request) (llm.Response, error) {
	if m.calls++; time.Since(m.began) >= m.lasts {
		return llm.Response{Message: llm.Message{Calls: []llm.Call{{Name: "finish", Arguments: "{}"}}}}, nil
	}
	time.Sleep(m.takes)
	failure := m.failure
	failure.Action, failure.Message = llm.Retry, "out of order"
	return llm.Response{Usage: m.usage}, &failure
}

// run gives the model a turn with small caps, and returns how long that took.
func (m *failingModel) run(ctx context.Context, opts loop.Options) (time.Duration, error) {
	m.began = time.Now()
	opts.Model, opts.Budget = m, loop.NewBudget(config.Limits{TurnTimeout: m.takes + time.Second, MaxSteps: 2}, nil)
	opts.Tools = []loop.Tool{ending("finish", func(context.Context) (loop.Reply, error) { return loop.Reply{Done: true}, nil })}
	opts.Emit = func(e task.Event) {
		if e.Kind == task.EventNote {
			m.notes = append(m.notes, e.Text)
		}
	}
	err := loop.Run(ctx, opts)
	return time.Since(m.began), err
}

func TestAnOutageIsWaitedOutAtNoCostInTimeOrSteps(t *testing.T) {
	for name, model := range map[string]failingModel{
		"unavailable":       {failure: llm.Error{Status: http.StatusServiceUnavailable}, lasts: 50 * time.Minute},
		"rate limit":        {failure: llm.Error{Status: http.StatusTooManyRequests, RetryAfter: 10 * time.Minute}, lasts: 20 * time.Minute},
		"overloaded":        {failure: llm.Error{Status: 529, RetryAfter: time.Millisecond}, lasts: time.Minute},
		"server error":      {failure: llm.Error{Status: http.StatusInternalServerError}, lasts: 5 * time.Minute},
		"nothing listening": {failure: llm.Error{Unreached: true}, lasts: 10 * time.Minute},
		"timeouts":          {takes: 10 * time.Minute, lasts: 30 * time.Minute},
		"broken streams":    {usage: task.Usage{InputTokens: 10}, lasts: 20 * time.Minute},
	} {
		for _, actor := range []string{loop.Coder, loop.Grader} {
			t.Run(name+"/"+actor, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					m := model
					took, err := m.run(t.Context(), loop.Options{Actor: actor})
					if late := took - m.lasts; err != nil || late > time.Minute {
						t.Fatalf("after %s: %v", took, err)
					}
					if minutes := int(m.lasts / time.Minute); m.calls > 30+3*minutes || len(m.notes) > 1+minutes {
						t.Errorf("%d calls and %d notes", m.calls, len(m.notes))
					}
					wantIn(t, m.notes[0], "out of order", "Trying again")
				})
			})
		}
	}
}

func TestWaitingEnds(t *testing.T) {
	for name, c := range map[string]struct {
		failure     llm.Error
		least, most time.Duration
		says        string
	}{
		"an outage, after an hour":       {llm.Error{Status: http.StatusServiceUnavailable}, 59 * time.Minute, time.Hour, "HTTP 503"},
		"a server error, in minutes":     {llm.Error{Status: http.StatusInternalServerError}, 5 * time.Minute, 15 * time.Minute, "HTTP 500"},
		"a wait until tomorrow, at once": {llm.Error{Status: http.StatusTooManyRequests, RetryAfter: 20 * time.Hour}, 0, 0, "20h"},
		"a wrong address, in seconds":    {llm.Error{Unreached: true}, time.Second, 10 * time.Second, "out of order"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				took, err := (&failingModel{failure: c.failure, lasts: 24 * time.Hour}).run(t.Context(), loop.Options{Untried: true})
				problem, ok := errors.AsType[*task.Problem](err)
				if !ok || took < c.least || took > c.most || !strings.Contains(problem.Reason, c.says) {
					t.Errorf("after %s: %v", took, err)
				}
			})
		})
	}
}

func TestCancelInterruptsTheWaitForAProvider(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		defer cancel()
		m := &failingModel{failure: llm.Error{Status: http.StatusTooManyRequests, RetryAfter: 10 * time.Minute}, lasts: time.Hour}
		if took, err := m.run(ctx, loop.Options{}); !errors.Is(err, context.DeadlineExceeded) || took != 5*time.Minute || m.calls != 1 {
			t.Errorf("after %s and %d calls: %v", took, m.calls, err)
		}
	})
}
