package llm_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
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

const (
	theKey  = "sk-made-up-key-0123456789"
	theTask = "Fix the rounding of prices."
)

var finish = reply{calls: []call{{"finish", "{}"}}}

func run(arguments string) reply { return reply{calls: []call{{"run", arguments}}} }

// provider is a server that speaks one dialect, with a loop that talks to it.
// The "run" tool answers with output.
type provider struct {
	dialect
	t        *testing.T
	settings config.Model
	options  loop.Options
	output   string
	ran      []string
	entries  []task.Entry

	// checker decodes every request, and refuses a history that a provider would.
	checker *scripted.Server
	mu      sync.Mutex
	answers []http.HandlerFunc
}

func eachDialect(t *testing.T, test func(*testing.T, *provider)) {
	t.Helper()
	for _, d := range dialects {
		t.Run(d.api, func(t *testing.T) {
			t.Parallel()
			test(t, newProvider(t, d))
		})
	}
}

func newProvider(t *testing.T, d dialect) *provider {
	t.Helper()
	p := &provider{dialect: d, t: t, output: "ok"}
	p.checker = scripted.New(scripted.Script{Coder: []scripted.Step{scripted.Forever(scripted.Say("valid"))}})
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	p.settings = config.Model{API: d.api, ID: "claude-like", APIKey: theKey, BaseURL: server.URL + "/v1/"}
	schema := json.RawMessage(`{"type":"object"}`)
	p.options = loop.Options{Actor: loop.Coder, System: "You fix bugs.", Prompt: theTask, Journal: p, Tools: []loop.Tool{
		{Tool: llm.Tool{Name: "run", Schema: schema}, Run: func(_ context.Context, args json.RawMessage) (loop.Reply, error) {
			p.ran = append(p.ran, string(args))
			return loop.Reply{Text: p.output}, nil
		}},
		{Tool: llm.Tool{Name: "finish", Schema: schema}, Ends: true, Run: func(context.Context, json.RawMessage) (loop.Reply, error) {
			return loop.Reply{Done: true}, nil
		}},
	}}
	p.restart(config.Limits{MaxSteps: 50})
	return p
}

// restart forgets everything but the journal.
func (p *provider) restart(limits config.Limits) {
	model, err := llm.New(p.settings)
	if err != nil {
		p.t.Fatal(err)
	}
	p.options.Model, p.options.Budget = model, loop.NewBudget(limits, nil)
}

func (p *provider) Load(context.Context) ([]task.Entry, error) { return p.entries, nil }

func (p *provider) Append(_ context.Context, entries ...task.Entry) error {
	p.entries = append(p.entries, entries...)
	return nil
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	checked := httptest.NewRecorder()
	p.checker.ServeHTTP(checked, r)
	if checked.Code != http.StatusOK || strings.Count(r.URL.Path, "/v1/") != 1 {
		p.t.Errorf("a provider would refuse this request to %s: %s", r.URL.Path, checked.Body)
	}
	p.mu.Lock()
	answer := p.answers[0]
	if len(p.answers) > 1 {
		p.answers = p.answers[1:]
	}
	p.mu.Unlock()
	answer(w, r)
}

// will sets the answers to come. The last one is repeated.
func (p *provider) will(answers ...http.HandlerFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.answers = answers
}

func (p *provider) play(answers ...http.HandlerFunc) error {
	p.will(answers...)
	return loop.Run(p.t.Context(), p.options)
}

func (p *provider) mustPlay(answers ...http.HandlerFunc) []scripted.Request {
	p.t.Helper()
	if err := p.play(answers...); err != nil {
		p.t.Fatalf("Run: %v", err)
	}
	return p.requests()
}

// complete makes one call with no loop around it.
func (p *provider) complete(answer http.HandlerFunc) (llm.Response, error) {
	p.will(answer)
	return p.options.Model.Complete(p.t.Context(), llm.Request{Messages: []llm.Message{{Role: llm.RoleUser, Text: theTask}}})
}

func (p *provider) requests() []scripted.Request { return p.checker.Requests() }

func (p *provider) latest() scripted.Request {
	requests := p.requests()
	return requests[len(requests)-1]
}

func (p *provider) says(r reply) http.HandlerFunc {
	return sends(http.StatusOK, stream(p.events(r)...))
}

// refusing answers 400 to a request that holds part, and otherwise as next does.
func (p *provider) refusing(part, message string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if bytes.Contains(p.latest().Raw, []byte(part)) {
			fails(http.StatusBadRequest, message)(w, r)
			return
		}
		next(w, r)
	}
}

func sends(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func fails(status int, message string, header ...string) http.HandlerFunc {
	quoted, _ := json.Marshal(message)
	return sends(status, `{"type":"error","error":{"message":`+string(quoted)+`}}`, header...)
}

func wantError[E error](t *testing.T, err error, parts ...string) E {
	t.Helper()
	typed, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("got %v (%T), want a %T", err, err, typed)
	}
	wantIn(t, err.Error(), parts...)
	return typed
}

func wantIn[T string | []byte](t *testing.T, text T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(string(text), part) {
			t.Errorf("%q is missing from %.3000s", part, text)
		}
	}
}

func wantNotIn[T string | []byte](t *testing.T, text T, part string) {
	t.Helper()
	if strings.Contains(string(text), part) {
		t.Errorf("%q is in %.3000s", part, text)
	}
}
