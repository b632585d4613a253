package api

import (
	"cmp"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/web/runs"
	"github.com/agentfix/agentfix/internal/web/sse"
)

// The sizes of a page of events.
const (
	defaultEvents = 200
	maxEvents     = 1000
)

func (s server) routes() map[string]route {
	return map[string]route{
		"/openapi.yaml":       {http.MethodGet: describe},
		"/runs":               {http.MethodGet: s.list, http.MethodPost: s.start},
		"/runs/{id}":          {http.MethodGet: s.get},
		"/runs/{id}/events":   {http.MethodGet: s.events},
		"/runs/{id}/patch":    {http.MethodGet: s.patch},
		"/runs/{id}/messages": {http.MethodPost: s.message},
		"/runs/{id}/publish":  {http.MethodPost: s.publish},
		"/runs/{id}/cancel":   {http.MethodPost: s.cancel},
	}
}

// Accepted says where to watch a request that has been stored.
type Accepted struct {
	ID         string `json:"id"`
	StatusPath string `json:"status_path"`
	// Runs lists all the linked runs, this one first, when several were started.
	Runs []Accepted `json:"runs,omitempty"`
}

// show answers with what a call has read, unless it failed.
func show(w http.ResponseWriter, body any, err error) error {
	if err == nil {
		reply(w, http.StatusOK, body)
	}
	return err
}

// accept answers with the runs that a call has stored a request for, unless it failed.
func accept(w http.ResponseWriter, err error, ids ...string) error {
	if err != nil {
		return err
	}
	at := func(id string) Accepted { return Accepted{ID: id, StatusPath: Root + "/runs/" + id} }
	answer := at(ids[0])
	if len(ids) > 1 {
		for _, id := range ids {
			answer.Runs = append(answer.Runs, at(id))
		}
	}
	w.Header().Set("Location", answer.StatusPath)
	reply(w, http.StatusAccepted, answer)
	return nil
}

func describe(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/yaml")
	_, err := w.Write(Description)
	return err
}

func (s server) start(w http.ResponseWriter, r *http.Request) error {
	var order runs.Order
	if err := decode(w, r, &order); err != nil {
		return err
	}
	ids, err := s.runs.Start(r.Context(), operator, r.Header.Get(runs.KeyField), order)
	return accept(w, err, ids...)
}

func (s server) list(w http.ResponseWriter, r *http.Request) error {
	if err := onlyParameters(r, "repository", "state", "limit", "before"); err != nil {
		return err
	}
	page, err := s.runs.List(r.Context(), operator, r.URL.Query())
	return show(w, page, err)
}

func (s server) get(w http.ResponseWriter, r *http.Request) error {
	run, err := s.runs.Get(r.Context(), operator, r.PathValue("id"))
	return show(w, run, err)
}

// Ending is the last event of a stream.
type Ending struct {
	State string `json:"state"`
}

func (s server) events(w http.ResponseWriter, r *http.Request) error {
	id, query := r.PathValue("id"), r.URL.Query()
	after, err := runs.Number("after", cmp.Or(r.Header.Get("Last-Event-ID"), query.Get("after")), 0, 0, math.MaxInt64)
	if err != nil {
		return err
	}
	if strings.Contains(r.Header.Get("Accept"), sse.MediaType) {
		return s.runs.Stream(w, r, operator, id, after, func(stream *sse.Stream, update runs.Update) (bool, error) {
			for _, event := range update.Events {
				if err := stream.Send("message", event.Seq, event); err != nil {
					return false, err
				}
			}
			if update.Over {
				return false, stream.Send("end", 0, Ending{update.State})
			}
			return true, nil
		})
	}
	if err := onlyParameters(r, "limit", "after"); err != nil {
		return err
	}
	limit, err := runs.Number("limit", query.Get("limit"), defaultEvents, 1, maxEvents)
	if err != nil {
		return err
	}
	page, err := s.runs.Events(r.Context(), operator, id, after, int(limit))
	return show(w, page, err)
}

func (s server) patch(w http.ResponseWriter, r *http.Request) error {
	if err := onlyParameters(r, "turn"); err != nil {
		return err
	}
	patch, err := s.runs.Patch(r.Context(), operator, r.PathValue("id"), r.URL.Query().Get("turn"))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(w, patch) // only a caller that has gone can make it fail
	return nil
}

func (s server) message(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Message string `json:"message"`
		// Scripts that were written for a chat, a comment or a new run can keep their own name for it.
		Text    string `json:"text"`
		Body    string `json:"body"`
		Prompt  string `json:"prompt"`
		Stacked bool   `json:"stacked"`
		Retry   bool   `json:"retry"`
	}
	if err := decode(w, r, &body); err != nil {
		return err
	}
	given := []string{body.Message, body.Text, body.Body, body.Prompt}
	message := cmp.Or(given...)
	if slices.ContainsFunc(given, func(text string) bool { return text != "" && text != message }) {
		return runs.Invalid("message", "is given twice: text, body and prompt are other names for it.")
	}
	followUp := runs.FollowUp{Message: strings.TrimSpace(message), Stacked: body.Stacked}
	if followUp.Message == "" && (!body.Retry || body.Stacked) {
		return runs.Invalid("message", `is missing: say what to do next, or send {"retry": true}.`)
	}
	id, err := s.runs.FollowUp(r.Context(), operator, r.Header.Get(runs.KeyField), r.PathValue("id"), followUp)
	return accept(w, err, id)
}

func (s server) publish(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Turn string `json:"turn"`
	}
	if err := decode(w, r, &body); err != nil {
		return err
	}
	if body.Turn == "" {
		return runs.Invalid("turn", "is missing: give the run's held.turn, which names what you have read.")
	}
	id, err := s.runs.FollowUp(r.Context(), operator, r.Header.Get(runs.KeyField), r.PathValue("id"), runs.FollowUp{Publish: true, Turn: body.Turn})
	return accept(w, err, id)
}

func (s server) cancel(w http.ResponseWriter, r *http.Request) error {
	err := s.runs.Stop(r.Context(), operator, r.PathValue("id"))
	return accept(w, err, r.PathValue("id"))
}
