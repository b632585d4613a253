package runs

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/internal/web/sse"
)

const (
	// followEvery is how often a follower looks at the store, which any process may have written to.
	followEvery = 200 * time.Millisecond
	followBatch = 200
)

// Update is one look at a run that is being followed.
type Update struct {
	// Events are those since the last Update.
	Events []Event
	// State and Version are as in Run.
	State, Version string
	CostUSD        float64
	// Over is set when the run has its outcome and every event has been passed on.
	Over bool
}

// Stream answers with server-sent events, which send writes from the run's events after a Seq.
// It lasts until send wants no more, the reader leaves or EndStreams is called.
// Its error comes before the response has begun: a later fault only ends the stream, and the reader reconnects.
func (s *Reader) Stream(w http.ResponseWriter, r *http.Request, v store.Viewer, id string, after int64,
	send func(*sse.Stream, Update) (more bool, err error),
) error {
	update, err := s.nextUpdate(r.Context(), v, id, after)
	if err != nil {
		return err
	}
	stream := sse.Start(w)
	for err == nil && stream.KeepAlive() == nil {
		if more, err := send(stream, update); !more || err != nil {
			break
		}
		wait := followEvery
		if n := len(update.Events); n > 0 {
			if after = update.Events[n-1].Seq; n == followBatch {
				wait = 0
			}
		}
		select {
		case <-r.Context().Done():
			return nil
		case <-s.streaming.Done():
			return nil
		case <-time.After(wait):
		}
		update, err = s.nextUpdate(r.Context(), v, id, after)
	}
	if err != nil && r.Context().Err() == nil {
		zerolog.Ctx(r.Context()).Warn().Err(err).Str("run", id).Msg("ending a stream")
	}
	return nil
}

func (s *Reader) nextUpdate(ctx context.Context, v store.Viewer, id string, after int64) (Update, error) {
	// The state is read first, so that no event of a turn that it shows as ended can be missed.
	summary, err := s.summary(ctx, v, id)
	if err != nil {
		return Update{}, err
	}
	active, activeErr := s.db.HasActiveTurn(ctx, id)
	linked, linkedErr := s.linked(ctx, v, summary)
	events, err := s.events(ctx, id, after, followBatch)
	return Update{
		Events: events, State: summary.State, Version: version(summary, active, linked), CostUSD: summary.CostUSD,
		Over: len(events) < followBatch && !isActive(summary.State),
	}, errors.Join(activeErr, linkedErr, err)
}
