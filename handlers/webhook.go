// Package handlers turns webhooks into stored requests.
//
// A delivery is verified on its raw bytes, stored if anything has to be done
// about it, and only then answered. Nothing here calls GitHub, so the answer
// is quick whatever state GitHub is in, and nothing here grants authority:
// the sender's permission is checked later, on admission.
package handlers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	gogithub "github.com/google/go-github/v62/github"
	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/store"
)

// Route is where GitHub delivers webhooks.
const Route = "/api/github/hook"

// MaxPayload is the size of the largest delivery that GitHub sends.
const MaxPayload = 25 << 20

// storeTimeout leaves time to answer before GitHub stops listening.
const storeTimeout = 8 * time.Second

var (
	// ErrNothingToDo is how a handler says that it stored nothing, and needed to store nothing.
	ErrNothingToDo = errors.New("nothing to do")
	// ErrBadPayload marks a payload that is not the event it claims to be.
	ErrBadPayload = errors.New("bad payload")
)

// EventHandler handles the events that it names.
type EventHandler interface {
	Handles() []string
	// Handle returns nil once the event is stored.
	Handle(ctx context.Context, eventType, deliveryID string, payload []byte) error
}

// Webhook is the HTTP handler for Route.
type Webhook struct {
	secret   []byte
	log      zerolog.Logger
	handlers map[string]EventHandler
	// medium and large hold a token for each such body in memory.
	medium, large chan struct{}
}

// NewWebhook returns a Webhook that stores in db the deliveries signed with the App's secret.
func NewWebhook(app config.GitHub, db *store.Store, log zerolog.Logger) (*Webhook, error) {
	if app.WebhookSecret == "" {
		return nil, errors.New("the webhook secret is empty, so anyone could sign a delivery")
	}
	in := intake{db, app.AppID}
	w := &Webhook{
		secret: []byte(app.WebhookSecret), log: log, handlers: map[string]EventHandler{},
		medium: make(chan struct{}, mediumAtOnce), large: make(chan struct{}, largeAtOnce),
	}
	for _, handler := range []EventHandler{
		on(in.issues, "issues"),
		on(in.issueComment, "issue_comment"),
		on(in.pullRequest, "pull_request"),
		on(in.review, "pull_request_review", "pull_request_review_comment"),
		on(in.checks, "check_run", "check_suite", "workflow_run", "status"),
		on(in.push, "push"),
		on(in.installation, "installation", "installation_repositories"),
		on(in.repository, "repository"),
	} {
		for _, event := range handler.Handles() {
			w.handlers[event] = handler
		}
	}
	return w, nil
}

// Uses reports whether an event could be worth having delivered again.
func (h *Webhook) Uses(event, action string) bool {
	return h.handlers[event] != nil && !slices.Contains([]string{"assigned", "edited", "in_progress", "opened", "requested", "synchronize"}, action)
}

func (h *Webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, answer := h.receive(r)
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Length", strconv.Itoa(len(answer)+1))
	w.WriteHeader(status)
	_, _ = io.WriteString(w, answer+"\n") // GitHub shows it in the delivery log, if it is still listening
	if status == http.StatusRequestEntityTooLarge {
		discardRest(w, r)
	}
}

func (h *Webhook) receive(r *http.Request) (status int, answer string) {
	body, done, err := h.readBody(r)
	defer done()
	switch {
	case errors.Is(err, errTooLarge):
		return http.StatusRequestEntityTooLarge, err.Error()
	case errors.Is(err, errBusy):
		return http.StatusServiceUnavailable, err.Error()
	case err != nil:
		return http.StatusBadRequest, "the body could not be read"
	}
	signature := r.Header.Get(gogithub.SHA256SignatureHeader)
	if !strings.HasPrefix(signature, "sha256=") || gogithub.ValidateSignature(signature, body, h.secret) != nil {
		return http.StatusUnauthorized, "X-Hub-Signature-256 does not match: the App's webhook secret and GITHUB_WEBHOOK_SECRET must be the same"
	}

	event, delivery := gogithub.WebHookType(r), gogithub.DeliveryID(r)
	// Once it is verified, a delivery is stored even if the sender hangs up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), storeTimeout)
	defer cancel()
	err = h.dispatch(ctx, event, delivery, payloadOf(r, body))
	switch {
	case err == nil:
		h.log.Info().Str("event", event).Str("delivery", delivery).Msg("request stored")
		return http.StatusAccepted, "stored"
	case errors.Is(err, ErrNothingToDo):
		return http.StatusOK, err.Error()
	case errors.Is(err, ErrBadPayload):
		return http.StatusBadRequest, err.Error()
	default:
		h.log.Error().Err(err).Str("event", event).Str("delivery", delivery).Msg("storing a request")
		return http.StatusServiceUnavailable, "the delivery could not be stored; redeliver it"
	}
}

func (h *Webhook) dispatch(ctx context.Context, event, delivery string, payload []byte) error {
	if event == "" {
		return fmt.Errorf("%w: X-GitHub-Event is missing", ErrBadPayload)
	}
	if handler, ok := h.handlers[event]; ok {
		return handler.Handle(ctx, event, delivery, payload)
	}
	if err := decode(payload, &struct{}{}); err != nil {
		return err
	}
	return nothingToDo("agentfix does not use this event")
}

// payloadOf unwraps a delivery that the App is set to send as a form.
func payloadOf(r *http.Request, body []byte) []byte {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind == "application/x-www-form-urlencoded" {
		if form, _ := url.ParseQuery(string(body)); form.Has("payload") {
			return []byte(form.Get("payload"))
		}
	}
	return body
}
