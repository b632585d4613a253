package loop_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/internal/scripted"
)

// ownModel is a Model as a caller of the library would write one. It always makes the same call.
type ownModel struct {
	id, tool string
	usage    task.Usage
	priced   bool
	err      error
}

func (m ownModel) ID() string { return m.id }

func (m ownModel) Complete(context.Context, llm.Request) (llm.Response, error) {
	message := llm.Message{Calls: []llm.Call{{ID: "1", Name: m.tool, Arguments: "{}"}}}
	return llm.Response{Message: message, Usage: m.usage, Priced: m.priced}, m.err
}

func wantLimit(t *testing.T, err error, limit string) {
	t.Helper()
	if got, ok := errors.AsType[*loop.LimitError](err); !ok || got.Limit != limit {
		t.Fatalf("got %v, want the %s limit", err, limit)
	}
}

func TestCost(t *testing.T) {
	used := task.Usage{InputTokens: 10_000, CachedTokens: 6000, CacheWriteTokens: 3000, OutputTokens: 1000}
	overrides := config.Prices{"local": {}, "claude-opus-5": {Input: 1, Output: 2, CacheWrite: 1}}
	for name, c := range map[string]struct {
		model    ownModel
		cost     float64
		unpriced int64
	}{
		"reported":    {ownModel{id: "claude-opus-5-5", usage: task.Usage{InputTokens: 1, CostUSD: 0.5}, priced: true}, 0.5, 0},
		"built in":    {ownModel{id: "claude-opus-5-5", usage: used}, (1000*4 + 6000*0.2 + 3000*5 + 1000*20) / 1e6, 0},
		"snapshot":    {ownModel{id: "gpt-4o-2024-08-06", usage: used}, (4000*2.5 + 6000*1.25 + 1000*10) / 1e6, 0},
		"long prompt": {ownModel{id: "claude-haiku-5-5", usage: task.Usage{InputTokens: 150_000, OutputTokens: 1000}}, 0.0775, 0},
		"overridden":  {ownModel{id: "claude-opus-5", usage: used}, 0.006, 0},
		"free":        {ownModel{id: "local", usage: used}, 0, 0},
		"unknown":     {ownModel{id: "claude-opus-5-99", usage: used}, 0, 11_000},
	} {
		tn := newTurn(t)
		c.model.tool = "finish"
		tn.Model, tn.Budget = c.model, loop.NewBudget(config.Limits{}, overrides)
		tn.mustFinish(t)
		if got := tn.Budget.Usage(); math.Abs(got.CostUSD-c.cost) > 1e-9 || got.UnpricedTokens != c.unpriced {
			t.Errorf("%s: got %+v, want $%g", name, got, c.cost)
		}
	}
}

func TestTokensAreEstimatedWhenNoneAreReported(t *testing.T) {
	tn := newTurn(t)
	tn.Model, tn.Prompt = ownModel{tool: "echo"}, fmt.Sprintf("%30000s", thePrompt)
	tn.Budget = loop.NewBudget(config.Limits{MaxTurnTokens: 15_000}, nil)
	wantLimit(t, loop.Run(t.Context(), tn.Options), "tokens")
	if got := tn.Budget.Usage(); got.Calls != 2 || got.OutputTokens == 0 {
		t.Errorf("usage %+v", got)
	}
}

func TestCostCapCountsEarlierSpendingAndBindsTheGrader(t *testing.T) {
	tn := newTurn(t)
	tn.Model = ownModel{tool: "echo", usage: task.Usage{CostUSD: 1}, priced: true}
	tn.Budget = loop.NewBudget(config.Limits{MaxTurnCost: 5}, nil)
	tn.Budget.Add(task.Usage{CostUSD: 3})
	for _, tn.Actor = range []string{loop.Coder, loop.Grader} {
		wantLimit(t, loop.Run(t.Context(), tn.Options), "cost")
		if got := tn.Budget.Usage(); got.Calls != 2 || got.CostUSD != 5 {
			t.Errorf("%s: usage %+v", tn.Actor, got)
		}
	}
}

func TestModelIsToldOfItsLastSteps(t *testing.T) {
	tn := newTurn(t, echo("a"), echo("b"), finish)
	tn.Budget = loop.NewBudget(config.Limits{MaxSteps: 7}, nil)
	requests := tn.mustFinish(t)
	if got := requests[1].Last().Text; got != "a" {
		t.Errorf("the model was shown %q", got)
	}
	wantIn(t, requests[2].Last().Text, "Steps left: 5", "finish")
}

func TestGraderHasItsOwnStepAllowance(t *testing.T) {
	tn := newTurn(t, scripted.Forever(scripted.Func(func(_ context.Context, req scripted.Request) scripted.Step {
		return echo(fmt.Sprint(len(req.Messages)))
	})))
	tn.Actor, tn.Budget = loop.Grader, loop.NewBudget(config.Limits{MaxSteps: 2}, nil)
	if err := loop.Run(t.Context(), tn.Options); !errors.Is(err, loop.ErrStuck) || len(tn.echoed) != 30 {
		t.Errorf("got %v after %d steps", err, len(tn.echoed))
	}
}

func sleeper(run func(context.Context)) loop.Tool {
	return loop.Tool{Tool: llm.Tool{Name: "sleep"}, Run: func(ctx context.Context, _ json.RawMessage) (loop.Reply, error) {
		run(ctx)
		return loop.Reply{}, ctx.Err()
	}}
}

func TestTimeCapSkipsPausesInterruptsAToolAndSurvivesARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits := config.Limits{TurnTimeout: time.Hour}
		opts := loop.Options{Model: ownModel{tool: "sleep"}, Budget: loop.NewBudget(limits, nil), Journal: &journal{}}
		firstLife, kill := context.WithCancel(t.Context())
		calls := 0
		opts.Tools = []loop.Tool{sleeper(func(ctx context.Context) {
			switch calls++; calls {
			case 1:
				time.Sleep(40 * time.Minute)
				defer opts.Budget.Pause()()
				time.Sleep(5 * time.Hour)
			case 2:
				kill()
			default:
				<-ctx.Done()
			}
		})}
		if err := loop.Run(firstLife, opts); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
		start := time.Now()
		opts.Budget = loop.NewBudget(limits, nil)
		wantLimit(t, loop.Run(t.Context(), opts), "time")
		if took := time.Since(start); took != 20*time.Minute {
			t.Errorf("the second run took %s", took)
		}
	})
}

func TestPlainErrorFromOwnModelIsAProblem(t *testing.T) {
	tn := newTurn(t)
	tn.Model = ownModel{id: "mine", err: errors.New("out of order")}
	problem, ok := errors.AsType[*task.Problem](loop.Run(t.Context(), tn.Options))
	if !ok || problem.Reason != "The call to the model mine failed: out of order." {
		t.Errorf("got %v", problem)
	}
}
