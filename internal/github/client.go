package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	gogithub "github.com/google/go-github/v62/github"
)

const (
	userAgent     = "agentfix"
	maxReplyBytes = 64 << 20
	// maxRetries bounds each kind of repetition of one call.
	maxRetries = 3
	// longestWait is the longest Retry-After that a call sits out instead of failing.
	longestWait = 10 * time.Second
)

// pace holds the client's times, which tests change.
type pace struct {
	timeout time.Duration
	// backoff is the first pause between tries. Each further one is twice as long.
	backoff time.Duration
	// spread is how long a new token may be unknown to some of GitHub's servers.
	spread time.Duration
}

var defaultPace = pace{timeout: 30 * time.Second, backoff: 200 * time.Millisecond, spread: 5 * time.Second}

// client sends requests with go-github but decodes the replies itself,
// because go-github's types cannot hold a repository's multi-select custom property.
type client struct {
	api *gogithub.Client
	// root is the API's URL, ending in a slash.
	root     string
	tokens   tokenSource
	pace     pace
	throttle *throttle
}

func newClient(apiURL string, transport http.RoundTripper, tokens tokenSource, pace pace) *client {
	api := gogithub.NewClient(&http.Client{Transport: transport, CheckRedirect: followMoves})
	// With no base of its own, go-github cannot fall back to github.com when the setting is wrong.
	api.BaseURL, api.UserAgent = &url.URL{Path: "/"}, userAgent
	return &client{api: api, root: strings.TrimRight(apiURL, "/") + "/", tokens: tokens, pace: pace, throttle: &throttle{}}
}

type request struct {
	method string
	// path is relative to the API's URL.
	path string
	// url, when set, is used instead, and path only names the request.
	url  string
	body any
	// repeatable marks a request that does no harm when it takes effect twice.
	repeatable bool
	// oftenAbsent marks a read whose 404 is believed at once, even with a new token.
	oftenAbsent bool
}

func (r request) String() string {
	path, _, _ := strings.Cut(r.path, "?")
	return r.method + " " + path
}

func read(path string) request { return request{method: http.MethodGet, path: path, repeatable: true} }

func post(path string, body any) request {
	return request{method: http.MethodPost, path: path, body: body}
}

func patch(path string, body any) request {
	return request{method: http.MethodPatch, path: path, body: body}
}

type reply struct {
	body     []byte
	header   http.Header
	nextPage int
	cursor   string
}

// call sends req and decodes the answer.
func call[T any](ctx context.Context, c *client, req request) (T, error) {
	rep, err := c.send(ctx, req)
	if err != nil {
		var zero T
		return zero, err
	}
	return decode[T](req, rep)
}

func decode[T any](req request, rep reply) (T, error) {
	var value T
	if err := json.Unmarshal(rep.body, &value); err != nil {
		return value, fmt.Errorf("reading GitHub's answer to %s: %w", req, err)
	}
	return value, nil
}

// do sends a request whose answer is of no interest.
func (c *client) do(ctx context.Context, req request) error {
	_, err := c.send(ctx, req)
	return err
}

// send makes a request, repeating it where that is both safe and promising.
func (c *client) send(ctx context.Context, req request) (reply, error) {
	var faults, early int
	var renew, renewed bool
	for {
		if err := c.throttle.wait(ctx, req); err != nil {
			return reply{}, err
		}
		token, err := c.guardedToken(ctx, renew)
		if err != nil {
			return reply{}, err
		}
		renew = false

		rep, err := c.sendOnce(ctx, req, token.value)
		failure, ok := errors.AsType[*Error](err)
		c.throttle.learn(rep.header, failure)
		if !ok {
			token.accepted.Store(true)
			return rep, err
		}

		var wait time.Duration
		switch unauthorized := failure.Status == http.StatusUnauthorized; {
		case (unauthorized || failure.Status == http.StatusNotFound && !req.oftenAbsent) && token.mayBeUnknown(c.pace.spread) && early < maxRetries:
			wait = c.pace.backoff << early
			early++
		case unauthorized && token.renewable() && !renewed:
			renew, renewed = true, true
		case failure.rateLimited && urgencyOf(ctx) != normal:
			return rep, err
		case (failure.rateLimited || req.repeatable && IsTransient(err)) &&
			failure.RetryAfter <= longestWait && faults < maxRetries:
			wait = max(failure.RetryAfter, c.pace.backoff<<faults)
			faults++
		default:
			return rep, err
		}
		if err := pause(ctx, wait); err != nil {
			return reply{}, err
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *client) sendOnce(ctx context.Context, req request, token string) (reply, error) {
	httpReq, err := c.api.NewRequest(req.method, cmp.Or(req.url, c.root+req.path), req.body)
	if err != nil {
		return reply{}, fmt.Errorf("preparing %s: %w", req, err)
	}
	timed, cancel := context.WithTimeout(withToken(ctx, token), c.pace.timeout)
	defer cancel()

	resp, err := c.api.BareDo(timed, httpReq)
	if _, accepted := errors.AsType[*gogithub.AcceptedError](err); accepted {
		return reply{header: resp.Header}, nil
	}
	if err != nil && resp != nil {
		failure := refused(req.String(), resp.Response, err)
		if token != "" {
			failure.Message = strings.ReplaceAll(failure.Message, token, "[token]")
		}
		return reply{header: resp.Header}, failure
	}
	var body []byte
	if err == nil {
		defer resp.Body.Close()
		body, err = io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes))
	}
	if err != nil {
		return reply{}, interrupted(ctx, req.String(), err)
	}
	return reply{body: body, header: resp.Header, nextPage: resp.NextPage, cursor: resp.Cursor}, nil
}

// interrupted tells the caller's own cancellation from a fault of the network.
func interrupted(ctx context.Context, request string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return unanswered(request, err)
}
