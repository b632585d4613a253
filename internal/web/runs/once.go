package runs

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store"
)

// KeyField is the header that carries an idempotency key.
const KeyField = "Idempotency-Key"

const maxKeyBytes = 255

var errKeyTaken = refuse(http.StatusConflict, KeyField, "This Idempotency-Key was used for a different request.")

// submission is a request that has been checked, and the run that it joins or creates.
type submission struct {
	request run.Request
	run     run.Run
	// title is set where the request itself does not name the run.
	title string
}

// once stores what plan returns, unless the key shows that the same thing has been asked before.
// A request that plan refuses does not use up its key.
func (s *Service) once(ctx context.Context, v store.Viewer, key string, asked any, plan func() ([]submission, error)) ([]string, error) {
	if key == "" {
		planned, err := plan()
		if err != nil {
			return nil, err
		}
		return s.submit(ctx, "", planned)
	}
	if len(key) > maxKeyBytes || !isText(key) {
		return nil, Invalid(KeyField, "must be text of at most %d bytes.", maxKeyBytes)
	}
	canonical, err := json.Marshal(asked)
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("api/%d/%s", v.ID, key)
	ours := store.Key{Fingerprint: fmt.Sprintf("%x", sha256.Sum256(canonical))}

	known, err := s.keys.Get(ctx, name)
	switch {
	case errors.Is(err, store.ErrNotFound):
	case err != nil:
		return nil, err
	case known.Fingerprint != ours.Fingerprint:
		return nil, errKeyTaken
	case known.Answer != "":
		return strings.Fields(known.Answer), nil
	}
	planned, err := plan()
	if err != nil {
		return nil, err
	}
	if known, err = s.keys.Claim(ctx, name, ours); err != nil {
		return nil, err
	} else if known.Fingerprint != ours.Fingerprint {
		return nil, errKeyTaken
	}
	ids, err := s.submit(ctx, name, planned)
	if err != nil {
		return nil, err
	}
	ours.Answer = strings.Join(ids, " ")
	_, err = s.keys.Claim(ctx, name, ours)
	return ids, err
}

// submit can be repeated under the same name, and then stores only what is missing.
func (s *Service) submit(ctx context.Context, name string, planned []submission) (ids []string, err error) {
	ctx = context.WithoutCancel(ctx) // a caller that hangs up must not leave half of the linked runs
	for i, p := range planned {
		if name != "" {
			p.request.Identity = fmt.Sprintf("%s/%d", name, i)
		}
		id, err := s.intake.Submit(ctx, p.request, p.run)
		if ids = append(ids, id); err == nil && len(planned) > 1 {
			err = s.intake.Link(ctx, id, ids[0], p.title)
		}
		if err != nil {
			return nil, err
		}
	}
	return ids, nil
}
