package loop

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
)

// LimitError says which cap stopped a turn.
type LimitError struct {
	// Limit is "step", "time", "cost" or "tokens".
	Limit  string
	Reason string
	Remedy string
}

func (e *LimitError) Error() string { return e.Reason + " " + e.Remedy }

func limitError(limit, reached, setting string) *LimitError {
	return &LimitError{
		Limit:  limit,
		Reason: "The turn reached its " + reached + ".",
		Remedy: "Ask again to go on with a fresh allowance, or raise " + setting + ".",
	}
}

// Budget is what one turn may spend, coder and grader together. A limit of
// zero is no limit. It is safe for concurrent use.
type Budget struct {
	limits config.Limits
	prices config.Prices

	mu      sync.Mutex
	usage   task.Usage
	steps   int
	counted map[string]bool
	// The clock shows accrued, plus the time since started unless it is paused.
	accrued time.Duration
	started time.Time
	pauses  int
}

// charge is one model call's bill. Its ID keeps a journal read twice from counting twice.
type charge struct {
	ID    string     `json:"id"`
	Usage task.Usage `json:"usage"`
	// Step is set when the call counts against the step cap.
	Step bool `json:"step,omitempty"`
}

// NewBudget starts a turn's clock. The prices override the built-in ones.
func NewBudget(limits config.Limits, prices config.Prices) *Budget {
	return &Budget{limits: limits, prices: prices, counted: map[string]bool{}, started: time.Now()}
}

// Usage is all that the turn has used.
func (b *Budget) Usage() task.Usage {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.usage
}

// Add counts what the turn used outside this budget and its journal.
func (b *Budget) Add(spent task.Usage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.usage = b.usage.Plus(spent)
}

// Pause stops the turn's clock until resume is called. Pauses may overlap.
func (b *Budget) Pause() (resume func()) {
	b.addPauses(1)
	return sync.OnceFunc(func() { b.addPauses(-1) })
}

func (b *Budget) addPauses(n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.accrued, b.started = b.clock(), time.Now()
	b.pauses += n
}

// clock needs b.mu held.
func (b *Budget) clock() time.Duration {
	if b.pauses > 0 {
		return b.accrued
	}
	return b.accrued + time.Since(b.started)
}

func (b *Budget) elapsed() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.clock()
}

// rewind sets the clock back to an earlier reading.
func (b *Budget) rewind(elapsed time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.accrued, b.started = elapsed, time.Now()
}

// count adds a charge, if there is one and it is new, and moves the clock on to at least elapsed.
func (b *Budget) count(c *charge, elapsed time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.accrued += max(0, elapsed-b.clock())
	if c == nil || b.counted[c.ID] {
		return
	}
	b.counted[c.ID] = true
	b.usage = b.usage.Plus(c.Usage)
	if c.Step {
		b.steps++
	}
}

func (b *Budget) stepsLeft() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.limits.MaxSteps <= 0 {
		return math.MaxInt
	}
	return b.limits.MaxSteps - b.steps
}

func (b *Budget) timeLeft() time.Duration {
	if b.limits.TurnTimeout <= 0 {
		return math.MaxInt64
	}
	return b.limits.TurnTimeout - b.elapsed()
}

func (b *Budget) stepLimit() error {
	return limitError("step", fmt.Sprintf("step limit of %d steps", b.limits.MaxSteps), "AGENTFIX_MAX_STEPS")
}

func (b *Budget) timeLimit() error {
	return limitError("time", fmt.Sprintf("time limit of %s", b.limits.TurnTimeout), "AGENTFIX_TURN_TIMEOUT")
}

// check returns the cap on time, cost or tokens that has been reached, if any.
func (b *Budget) check() error {
	usage, limits := b.Usage(), b.limits
	switch {
	case b.timeLeft() <= 0:
		return b.timeLimit()
	case limits.MaxTurnCost > 0 && usage.CostUSD >= limits.MaxTurnCost:
		return limitError("cost", fmt.Sprintf("cost limit of $%g", limits.MaxTurnCost), "AGENTFIX_MAX_TURN_COST")
	case limits.MaxTurnTokens > 0 && usage.UnpricedTokens >= limits.MaxTurnTokens:
		reached := fmt.Sprintf("token limit of %d tokens for a model with no known price", limits.MaxTurnTokens)
		return limitError("tokens", reached, "AGENTFIX_MAX_TURN_TOKENS")
	default:
		return nil
	}
}

// timed runs work, and interrupts it when the turn's time is up.
func (b *Budget) timed(ctx context.Context, work func(context.Context) error) error {
	if b.timeLeft() <= 0 {
		return b.timeLimit()
	}
	bounded, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		// A pause moves the deadline, so look again whenever it seems due.
		for left := b.timeLeft(); left > 0 && bounded.Err() == nil; left = b.timeLeft() {
			select {
			case <-time.After(max(left, 10*time.Millisecond)):
			case <-bounded.Done():
			}
		}
		cancel()
	}()
	err := work(bounded)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil && bounded.Err() != nil:
		return b.timeLimit()
	default:
		return err
	}
}

// price works out one call's usage: the provider's cost, else a known price, else unknown.
func (b *Budget) price(model string, req llm.Request, resp llm.Response) task.Usage {
	u := resp.Usage
	u.Calls = 1
	if resp.Priced {
		return u
	}
	if u.InputTokens <= 0 {
		bytes := len(req.System) + size(req.Messages...)
		for _, tool := range req.Tools {
			bytes += len(tool.Description) + len(tool.Schema)
		}
		u.InputTokens = tokensIn(bytes)
	}
	if u.OutputTokens <= 0 {
		u.OutputTokens = tokensIn(size(resp.Message))
	}
	price, known := priceOf(model, u.InputTokens, b.prices)
	if !known {
		u.CostUSD, u.UnpricedTokens = 0, u.Tokens()
		return u
	}
	u.CostUSD = cost(u, price)
	return u
}
