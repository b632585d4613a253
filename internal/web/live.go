package web

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/agentfix/agentfix/internal/web/runs"
	"github.com/agentfix/agentfix/internal/web/sse"
)

// streamLife makes a browser reconnect, and so show its session again.
const streamLife = time.Minute

// liveStep is an event as the page shows it, and the turn that it goes under.
type liveStep struct {
	Turn string `json:"turn"`
	HTML string `json:"html"`
}

// stream sends a page the steps that it lacks, and tells it when the rest of it is out of date.
func (p runPages) stream(v *visit) error {
	after, err := runs.Number("after", cmp.Or(v.r.Header.Get("Last-Event-ID"), v.r.FormValue("after")), 0, 0, math.MaxInt64)
	if err != nil {
		return err
	}
	began := time.Now()
	return p.history.Stream(v.w, v.r, v.viewer, v.r.PathValue("id"), after, func(stream *sse.Stream, update runs.Update) (bool, error) {
		if update.Version != v.r.FormValue("version") {
			return false, stream.Send("changed", 0, update.State)
		}
		for _, event := range update.Events {
			var html strings.Builder
			if err := templates().ExecuteTemplate(&html, "step", event); err != nil {
				return false, err
			}
			if err := stream.Send("step", event.Seq, liveStep{Turn: event.Turn, HTML: html.String()}); err != nil {
				return false, err
			}
		}
		more := time.Since(began) < streamLife
		if len(update.Events) > 0 && update.CostUSD > 0 {
			return more, stream.Send("cost", 0, dollars(update.CostUSD))
		}
		return more, nil
	})
}
