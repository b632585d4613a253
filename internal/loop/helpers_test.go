package loop_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/internal/scripted"
)

const thePrompt = "Fix the rounding of prices."

var finish = scripted.Finish(scripted.Finished{Summary: "Done."})

// turn is a loop ready to run against a scripted model. Its echo tool returns
// its "text" argument "times" times, and its finish tool ends the loop.
type turn struct {
	loop.Options
	server  *scripted.Server
	journal *journal
	inbox   *inbox
	events  []task.Event
	echoed  []string
}

func newTurn(t *testing.T, steps ...scripted.Step) *turn {
	t.Helper()
	return newTurnOn(t, "chat", steps...)
}

func newTurnOn(t *testing.T, api string, steps ...scripted.Step) *turn {
	t.Helper()
	tn := &turn{server: scripted.New(scripted.Script{Coder: steps}), journal: &journal{}, inbox: &inbox{}}
	tn.Options = loop.Options{
		Actor: loop.Coder, Model: modelAt(t, api, tn.server), System: "You fix bugs.", Prompt: thePrompt,
		Budget: loop.NewBudget(config.Limits{MaxSteps: 150}, nil), Journal: tn.journal, Inbox: tn.inbox,
		Emit: func(e task.Event) { tn.events = append(tn.events, e) },
		Tools: []loop.Tool{ending("finish", func(context.Context) (loop.Reply, error) { return loop.Reply{Done: true}, nil }), {
			Tool:       llm.Tool{Name: "echo", Schema: json.RawMessage(`{"type":"object"}`)},
			Repeatable: func(json.RawMessage) bool { return true },
			Run: func(_ context.Context, raw json.RawMessage) (loop.Reply, error) {
				args := echoArgs{Times: 1}
				err := json.Unmarshal(raw, &args)
				tn.echoed = append(tn.echoed, args.Text)
				return loop.Reply{Text: strings.Repeat(args.Text, args.Times)}, err
			},
		}},
	}
	return tn
}

func modelAt(t *testing.T, api string, handler http.Handler) llm.Model {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	model, err := llm.New(config.Model{API: api, ID: "test-model", APIKey: "made-up-key", BaseURL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return model
}

type echoArgs struct {
	Text  string `json:"text"`
	Times int    `json:"times"`
}

func echo(text string) scripted.Step { return echoTimes(text, 1) }

func echoTimes(text string, times int) scripted.Step {
	args, _ := json.Marshal(echoArgs{text, times})
	return scripted.Tool("echo", string(args))
}

func ending(name string, run func(context.Context) (loop.Reply, error)) loop.Tool {
	return loop.Tool{
		Tool: llm.Tool{Name: name, Schema: json.RawMessage(`{"type":"object"}`)}, Ends: true,
		Run: func(ctx context.Context, _ json.RawMessage) (loop.Reply, error) { return run(ctx) },
	}
}

// mustFinish runs the loop to its end, and returns what the model was sent.
func (tn *turn) mustFinish(t *testing.T) []scripted.Request {
	t.Helper()
	if err := loop.Run(t.Context(), tn.Options); err != nil {
		t.Fatalf("Run: %v", err)
	}
	return tn.server.Requests()
}

type journal struct {
	entries []task.Entry
	// refuse, when it returns an error, stands for a crash just before an append.
	refuse func() error
}

func (j *journal) Load(context.Context) ([]task.Entry, error) { return slices.Clone(j.entries), nil }

func (j *journal) Append(_ context.Context, entries ...task.Entry) error {
	if j.refuse != nil {
		if err := j.refuse(); err != nil {
			return err
		}
	}
	j.entries = append(j.entries, entries...)
	return nil
}

type inbox struct {
	mu       sync.Mutex
	comments []task.Comment
}

func (i *inbox) say(body string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.comments = append(i.comments, task.Comment{Author: "maintainer", Body: body})
}

func (i *inbox) Since(_ context.Context, seen int) ([]task.Comment, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.comments[seen:]), nil
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %.2000q", part, text)
		}
	}
}

func eachAPI(t *testing.T, test func(t *testing.T, api string)) {
	t.Helper()
	for _, api := range []string{"chat", "responses", "anthropic"} {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			test(t, api)
		})
	}
}
