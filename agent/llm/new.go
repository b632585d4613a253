package llm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agentfix/agentfix/config"
)

// sendFunc makes one request in a provider's protocol, and reads its reply.
type sendFunc func(context.Context, *exchange, Request) (Response, error)

// adapters has an entry for each API that a row of config's table of providers names.
var adapters = map[string]sendFunc{
	config.APIAnthropic: sendAnthropic,
	config.APIResponses: sendResponses,
	config.APIChat:      sendChat,
}

// New returns the adapter for a configured model. It makes no request. The
// Model is safe for concurrent use, and remembers what its server has refused.
func New(settings config.Model) (Model, error) {
	if settings.IsStandIn() {
		return mock{}, nil
	}
	send, known := adapters[settings.API]
	if !known {
		return nil, fmt.Errorf("unknown model API %q: use %s or %s", settings.API, strings.Join(slices.Sorted(maps.Keys(adapters)), ", "), config.APIMock)
	}
	if settings.ID == "" {
		return nil, fmt.Errorf("no model is named for the provider %q", settings.Provider)
	}
	base, err := url.Parse(settings.BaseURL)
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, fmt.Errorf("the base URL of the provider %q must start with http:// or https://", settings.Provider)
	}
	return &remote{settings: settings, send: send, idle: 10 * time.Minute, total: 30 * time.Minute}, nil
}

// remote is a model behind one of the HTTP APIs.
type remote struct {
	settings config.Model
	send     sendFunc
	// idle bounds a silence, which is long while a model thinks; total bounds a call.
	idle, total time.Duration
	// learned holds the quirks that this server has shown.
	learned atomic.Uint32
}

func (m *remote) ID() string { return m.settings.ID }

// Complete sends the request, and again in a plainer form for each part of it
// that the server refuses. Only a form that worked is remembered.
func (m *remote) Complete(ctx context.Context, req Request) (Response, error) {
	quirks := quirk(m.learned.Load())
	for {
		resp, err := m.sendOnce(ctx, req, quirks)
		if err == nil {
			m.learned.Or(uint32(quirks))
			return resp, nil
		}
		if ctx.Err() != nil {
			return Response{}, ctx.Err()
		}
		next := quirkFor(err, quirks)
		if next == 0 {
			return resp, m.sanitize(err)
		}
		quirks |= next
	}
}

func (m *remote) sendOnce(ctx context.Context, req Request, quirks quirk) (Response, *Error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	total := time.AfterFunc(m.total, func() { cancel(fmt.Errorf("the reply took over %s", m.total)) })
	defer total.Stop()
	idle := time.AfterFunc(m.idle, func() { cancel(fmt.Errorf("the server sent nothing for %s", m.idle)) })
	defer idle.Stop()

	if quirks.has(noImages) {
		req = withoutImages(req)
	}
	x := &exchange{settings: m.settings, quirks: quirks, onActivity: func() { idle.Reset(m.idle) }}
	defer x.close()
	resp, err := m.send(ctx, x, req)
	if err == nil {
		resp.Message.Role, resp.Message.Origin = RoleAssistant, x.origin()
		return resp, nil
	}
	if classified, ok := errors.AsType[*Error](err); ok {
		return resp, classified
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return resp, x.classifyFailure(err)
}

// sanitize makes an error fit to show: servers echo keys, and proxies answer with whole pages.
func (m *remote) sanitize(e *Error) *Error {
	const longest = 600
	// Local servers are given placeholders such as "x", which occur in ordinary words.
	if len(m.settings.APIKey) > len("none") {
		e.Message = strings.ReplaceAll(e.Message, m.settings.APIKey, "[redacted]")
	}
	e.Message = strings.Join(strings.Fields(e.Message), " ")
	if len(e.Message) > longest {
		e.Message = strings.ToValidUTF8(e.Message[:longest], "") + "…"
	}
	return e
}
