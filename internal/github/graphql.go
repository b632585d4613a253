package github

import (
	"context"
	"net/http"
	"strings"
	"time"
)

// graphQL runs a query or a mutation. GitHub reports its failures under status 200;
// they come back here with the status that REST would give.
func graphQL[T, V any](ctx context.Context, c *client, document string, variables V) (T, error) {
	req := post("graphql", struct {
		Query     string `json:"query"`
		Variables V      `json:"variables"`
	}{document, variables})
	req.url, req.repeatable = c.graphQLURL, strings.HasPrefix(document, "query")

	answer, rep, err := callWithReply[struct {
		Data   T
		Errors []struct{ Type, Message string }
	}](ctx, c, req)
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
		failure.RetryAfter = max(time.Until(exhaustedUntil(rep.header)), defaultRateLimitWait)
		c.throttle.observe(nil, failure)
	case strings.HasPrefix(first.Message, "Something went wrong"):
		failure.Status = http.StatusBadGateway
	default:
		failure.kind = knownRefusal(first.Message)
	}
	var zero T
	return zero, failure
}

// mutate runs a mutation whose one variable, $id, is a node.
func (c *client) mutate(ctx context.Context, nodeID, document string) error {
	_, err := graphQL[struct{}](ctx, c, document, struct {
		ID string `json:"id"`
	}{nodeID})
	return err
}
