package github

import (
	"context"
	"net/http"
	"strings"
	"time"
)

// graphQL runs a query or a mutation. GitHub reports its failures under status 200;
// they come back here with the status that REST would give.
func graphQL[T, V any](ctx context.Context, r *Repo, document string, variables V) (T, error) {
	req := post("graphql", struct {
		Query     string `json:"query"`
		Variables V      `json:"variables"`
	}{document, variables})
	req.url, req.repeatable = r.settings.GraphQLURL, strings.HasPrefix(document, "query")

	var zero T
	rep, err := r.client.send(ctx, req)
	if err != nil {
		return zero, err
	}
	answer, err := decode[struct {
		Data   T
		Errors []struct{ Type, Message string }
	}](req, rep)
	if err != nil || len(answer.Errors) == 0 {
		return answer.Data, err
	}

	first := answer.Errors[0]
	failure := &Error{Request: req.String(), Status: http.StatusUnprocessableEntity, Message: first.Message}
	switch {
	case first.Type == "NOT_FOUND":
		failure.Status = http.StatusNotFound
	case first.Type == "FORBIDDEN", first.Type == "INSUFFICIENT_SCOPES":
		failure.Status = http.StatusForbidden
	case strings.HasPrefix(first.Type, "RATE_LIMIT"):
		failure.Status, failure.rateLimited = http.StatusTooManyRequests, true
		failure.RetryAfter = max(time.Until(exhaustedUntil(rep.header)), unstatedWait)
		r.client.throttle.learn(nil, failure)
	case strings.HasPrefix(first.Message, "Something went wrong"):
		failure.Status = http.StatusBadGateway
	default:
		failure.kind = knownRefusal(first.Message)
	}
	return zero, failure
}

// mutate runs a mutation whose one variable, $id, is a node.
func (r *Repo) mutate(ctx context.Context, nodeID, document string) error {
	_, err := graphQL[struct{}](ctx, r, document, struct {
		ID string `json:"id"`
	}{nodeID})
	return err
}
