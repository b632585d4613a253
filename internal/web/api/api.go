// Package api is the HTTP API under /api/v1, and a client for it. openapi.yaml describes it.
//
// Every route takes the operator's token, and with none set the API is closed.
// Every error is JSON that names the field at fault, if one is.
package api

import (
	"crypto/sha256"
	"crypto/subtle"
	_ "embed"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/internal/web/assets"
	"github.com/agentfix/agentfix/internal/web/runs"
)

// Root starts the path of every route.
const Root = "/api/v1"

// Description is the API's OpenAPI document.
//
//go:embed openapi.yaml
var Description []byte

var operator = store.Viewer{Operator: true}

type server struct{ runs *runs.Service }

// Handler serves everything under Root. It logs to the request's logger.
func Handler(service *runs.Service, token string) http.Handler {
	s := server{service}
	mux := http.NewServeMux()
	for path, methods := range s.routes() {
		mux.Handle(Root+path, s.answer(methods.serve))
	}
	mux.Handle("/", s.answer(func(http.ResponseWriter, *http.Request) error {
		return &runs.Refusal{Status: http.StatusNotFound, Message: "There is no such route. " + Root + "/openapi.yaml lists them."}
	}))
	return s.answer(func(w http.ResponseWriter, r *http.Request) error {
		assets.Harden(w.Header())
		if !HasToken(r, token) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			return &runs.Refusal{
				Status: http.StatusUnauthorized, Field: "Authorization",
				Message: `Authorization must be "Bearer" and the server's AGENTFIX_API_TOKEN. If it has none, the API is closed.`,
			}
		}
		mux.ServeHTTP(w, r)
		return nil
	})
}

// HasToken reports whether a request bears the token.
func HasToken(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && IsToken(given, token)
}

// IsToken compares in constant time, whatever the lengths. Nothing matches an unset token.
func IsToken(given, token string) bool {
	a, b := sha256.Sum256([]byte(strings.TrimSpace(given))), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && token != ""
}

type handler func(http.ResponseWriter, *http.Request) error

// route is one path's handlers, by method. ServeMux would refuse other methods in plain text.
type route map[string]handler

func (rt route) serve(w http.ResponseWriter, r *http.Request) error {
	if handle, ok := rt[r.Method]; ok {
		return handle(w, r)
	}
	allowed := slices.Sorted(maps.Keys(rt))
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return &runs.Refusal{Status: http.StatusMethodNotAllowed, Message: "This route takes " + strings.Join(allowed, " or ") + "."}
}

func (s server) answer(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := handle(w, r)
		if err == nil || r.Context().Err() != nil {
			return
		}
		refusal := s.runs.Redactor.Explain(err)
		if refusal.Status >= http.StatusInternalServerError {
			zerolog.Ctx(r.Context()).Error().Err(err).Str("path", r.URL.Path).Msg("answering the API")
		}
		reply(w, refusal.Status, refusal)
	}
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // only a caller that has gone can make it fail
}
