package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/internal/scripted"
)

// model is the scripted model with a stopwatch. Its own time, from a request's last byte to its answer, is left out.
type model struct {
	url string

	mu        sync.Mutex
	script    *scripted.Server
	exchanges []exchange
}

type exchange struct{ asked, answered time.Time }

func (b *bench) newModel() *model {
	m := &model{script: scripted.New(scripted.Script{})}
	server := httptest.NewServer(m)
	b.cleanUp(func() { server.CloseClientConnections(); server.Close() })
	m.url = server.URL + "/v1"
	return m
}

// play forgets all earlier requests, and returns the script that answers from now on.
func (m *model) play(steps ...scripted.Step) *scripted.Server {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script, m.exchanges = scripted.New(scripted.Script{Coder: steps}), nil
	return m.script
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	asked := time.Now()
	m.mu.Lock()
	script := m.script
	m.mu.Unlock()
	// The answer is held back, so that none of it leaves before the clock is read.
	answer := httptest.NewRecorder()
	r.Body = io.NopCloser(bytes.NewReader(body))
	script.ServeHTTP(answer, r)
	m.mu.Lock()
	m.exchanges = append(m.exchanges, exchange{asked, time.Now()})
	m.mu.Unlock()
	w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w) // a client that has gone needs no answer
}

func (m *model) wasAsked() bool { return len(m.times(0)) > 0 }

// times requires at least n answered requests, and returns them all.
func (m *model) times(n int) []exchange {
	m.mu.Lock()
	defer m.mu.Unlock()
	require(len(m.exchanges) >= n, "the model was asked %d times, not %d", len(m.exchanges), n)
	return slices.Clone(m.exchanges)
}

// gaps are the times from each of the first n answers to the next request.
func (m *model) gaps(n int) []time.Duration {
	times := m.times(n + 1)
	return lo.Times(n, func(i int) time.Duration { return times[i+1].asked.Sub(times[i].answered) })
}
