// Package scripted is a model that replays a script, for the demo and for tests.
// It speaks Chat Completions, Responses and Anthropic Messages over HTTP, and,
// like a real provider, refuses a history whose calls and results do not pair up.
package scripted

import (
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"sync"
)

// Server is an http.Handler that answers under any base URL. Steps are used up
// in order, across conversations. With none left, the grader passes everything,
// the installer gives up, and the coder gets an error.
type Server struct {
	mu       sync.Mutex
	script   Script
	requests []Request
}

// New returns a server that plays the script.
func New(script Script) *Server {
	s := &Server{}
	s.Append(script)
	return s
}

// Append adds steps after those that are left, and ends any step made by Forever.
func (s *Server) Append(more Script) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script.Coder = extend(s.script.Coder, more.Coder)
	s.script.Installer = extend(s.script.Installer, more.Installer)
	s.script.Grader = extend(s.script.Grader, more.Grader)
}

func extend(steps, more []Step) []Step {
	if len(more) == 0 {
		return steps
	}
	return append(slices.DeleteFunc(steps, func(step Step) bool { return step.forever }), more...)
}

// Requests returns every request so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// answer is a step that is ready to be sent.
type answer struct {
	Step
	inputTokens, outputTokens int
}

// apis holds each API's way to stream an answer, by the last element of its path.
var apis = map[string]func(io.Writer, answer){
	"completions": streamChat,
	"responses":   streamResponses,
	"messages":    streamAnthropic,
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	stream, ok := apis[path.Base(r.URL.Path)]
	if !ok || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	req, err := readRequest(r)
	if err != nil {
		http.Error(w, "scripted model: "+err.Error(), http.StatusBadRequest)
		return
	}
	step, number := s.next(req)
	for step.decide != nil {
		step = step.decide(r.Context(), req)
	}
	if step.status != 0 {
		if step.status != http.StatusPaymentRequired { // With a wait, this status is no longer a billing error.
			w.Header().Set("Retry-After-Ms", "1")
		}
		http.Error(w, step.text, step.status)
		return
	}

	out := answer{Step: step, inputTokens: len(req.Raw) / 4, outputTokens: 1 + len(step.text)/4}
	out.calls = slices.Clone(step.calls)
	for i, call := range out.calls {
		out.calls[i].ID = fmt.Sprintf("call_%d_%d", number, i)
		out.outputTokens += len(call.Arguments) / 4
	}
	if !req.streamed && path.Base(r.URL.Path) == "completions" {
		w.Header().Set("Content-Type", "application/json")
		wholeChat(w, out)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	stream(w, out)
}

// next notes a request, and returns its step and its number.
func (s *Server) next(req Request) (Step, int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, req)
	step := Say("The scripted model keeps no notes.")
	switch req.Actor {
	case "coder":
		step = take(&s.script.Coder, Status(http.StatusBadRequest, "scripted model: the coder's script has run out"))
	case "installer":
		step = take(&s.script.Installer, Tool("environment", `{"gave_up":"The scripted model has no proposal."}`))
	case "grader":
		step = take(&s.script.Grader, Pass())
	}
	return step, len(s.requests)
}

func take(steps *[]Step, otherwise Step) Step {
	if len(*steps) == 0 {
		return otherwise
	}
	step := (*steps)[0]
	if !step.forever {
		*steps = (*steps)[1:]
	}
	return step
}
