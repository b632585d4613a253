// Package runs is what the API and the dashboard can do with runs: read, start, follow up and stop them.
//
// Every call names its viewer. A run that they may not see does not exist for them, and they can act
// only where GitHub says at that moment that they can write. All text that leaves is redacted.
// What the caller can put right comes back as a *Refusal.
package runs

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/store"
)

// Service is safe for concurrent use.
type Service struct {
	settings config.Settings
	db       *store.Store
	app      *github.App
	redactor publish.Redactor

	streaming  context.Context
	endStreams context.CancelFunc
}

// New returns the Service for the runs in db.
func New(settings config.Settings, db *store.Store, app *github.App) *Service {
	s := &Service{settings: settings, db: db, app: app, redactor: publish.NewRedactor(settings.Secrets(), settings.DataDir)}
	s.streaming, s.endStreams = context.WithCancel(context.Background())
	return s
}

// Refusal says why a call did nothing.
type Refusal struct {
	// Status is the HTTP status that fits.
	Status  int    `json:"-"`
	Message string `json:"error"`
	// Field names the input at fault, if one is.
	Field string `json:"field,omitempty"`
}

func (r *Refusal) Error() string { return r.Message }

// Invalid refuses a field, with a sentence that goes on from its name.
func Invalid(field, format string, args ...any) *Refusal {
	return &Refusal{Status: http.StatusBadRequest, Field: field, Message: field + " " + fmt.Sprintf(format, args...)}
}

func refuse(status int, field, format string, args ...any) *Refusal {
	return &Refusal{Status: status, Field: field, Message: fmt.Sprintf(format, args...)}
}

var errNoRun = refuse(http.StatusNotFound, "id", "There is no run with this id, or you may not see it.")

// Explain turns any error into what its caller may be told. A status of 500 or more is worth logging.
func (s *Service) Explain(err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	if failure, ok := errors.AsType[*github.Error](err); ok {
		return refuse(http.StatusBadGateway, "", "%s", s.redactor.Redact(failure.Error()))
	}
	return refuse(http.StatusInternalServerError, "", "Something went wrong on the server. Its log has the cause.")
}

func (s *Service) summary(ctx context.Context, v store.Viewer, id string) (store.Summary, error) {
	if !isText(id) {
		return store.Summary{}, errNoRun
	}
	summary, err := s.db.Summary(ctx, v, id)
	if errors.Is(err, store.ErrNotFound) {
		err = errNoRun
	}
	return summary, err
}

func (s *Service) client(repo store.Repo) *github.Repo {
	return s.app.Repo(repo.InstallationID, repo.ID, repo.Owner, repo.Name)
}

// redact cleans every string that can be reached from pointer, so that a field added later is covered too.
func (s *Service) redact(pointer any) { s.redactValue(reflect.ValueOf(pointer)) }

func (s *Service) redactValue(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		if v.CanSet() {
			v.SetString(s.redactor.Redact(v.String()))
		}
	case reflect.Pointer:
		s.redactValue(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			s.redactValue(v.Index(i))
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			if field.CanSet() {
				s.redactValue(field)
			}
		}
	default:
	}
}
