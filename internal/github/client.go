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
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	gogithub "github.com/google/go-github/v62/github"
	"github.com/gregjones/httpcache"

	"github.com/agentfix/agentfix/config"
)

const (
	userAgent     = "agentfix"
	maxReplyBytes = 64 << 20
)

// timing holds the client's time limits and waits, which tests change.
type timing struct {
	timeout time.Duration
	// backoff is the first pause between tries. Each further one is twice as long.
	backoff time.Duration
	// tokenPropagation is how long a new token may be unknown to some of GitHub's servers.
	tokenPropagation time.Duration
}

var defaultTiming = timing{timeout: 30 * time.Second, backoff: 200 * time.Millisecond, tokenPropagation: 5 * time.Second}

// client sends requests with go-github but decodes the replies itself,
// because go-github's types cannot hold a repository's multi-select custom property.
type client struct {
	api *gogithub.Client
	// root is the API's URL, ending in a slash.
	root       string
	graphQLURL string
	tokens     tokenSource
	timing     timing
	throttle   *throttle
}

func newClient(settings config.GitHub, transport http.RoundTripper, tokens tokenSource, timing timing) *client {
	api := gogithub.NewClient(&http.Client{Transport: transport, CheckRedirect: followRenames})
	// With no base of its own, go-github cannot fall back to github.com when the setting is wrong.
	api.BaseURL, api.UserAgent = &url.URL{Path: "/"}, userAgent
	return &client{
		api: api, root: strings.TrimRight(settings.APIURL, "/") + "/", graphQLURL: settings.GraphQLURL,
		tokens: tokens, timing: timing, throttle: &throttle{},
	}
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
	value, _, err := callWithReply[T](ctx, c, req)
	return value, err
}

// callWithReply is call for a caller that needs the headers too, even those of a refusal.
func callWithReply[T any](ctx context.Context, c *client, req request) (value T, rep reply, err error) {
	if rep, err = c.send(ctx, req); err != nil {
		return value, rep, err
	}
	if err := json.Unmarshal(rep.body, &value); err != nil {
		return value, rep, fmt.Errorf("reading GitHub's answer to %s: %w", req, err)
	}
	return value, rep, nil
}

// do sends a request whose answer is of no interest.
func (c *client) do(ctx context.Context, req request) error {
	_, err := c.send(ctx, req)
	return err
}

// send makes a request, repeating it where that is both safe and promising.
func (c *client) send(ctx context.Context, req request) (reply, error) {
	policy := retryPolicy{req: req, timing: c.timing, waitsOutLimits: urgencyOf(ctx) == normal}
	return retry(ctx, &backoff.ZeroBackOff{}, 0, func() (reply, error) {
		if err := c.throttle.wait(ctx, req); err != nil {
			return reply{}, backoff.Permanent(err)
		}
		token, err := c.guardedToken(ctx, policy.renewNext)
		if err != nil {
			return reply{}, backoff.Permanent(err)
		}
		rep, err := c.sendOnce(ctx, req, token.value)
		failure, failed := errors.AsType[*Error](err)
		c.throttle.observe(rep.header, failure)
		if !failed {
			token.accepted.Store(true)
		} else if wait, again := policy.next(failure, token); again {
			return reply{}, &backoff.RetryAfterError{Duration: wait}
		}
		return rep, backoff.Permanent(err)
	})
}

func (c *client) sendOnce(ctx context.Context, req request, token string) (reply, error) {
	httpReq, err := c.api.NewRequest(req.method, cmp.Or(req.url, c.root+req.path), req.body)
	if err != nil {
		return reply{}, fmt.Errorf("preparing %s: %w", req, err)
	}
	timed, cancel := context.WithTimeout(withToken(ctx, token), c.timing.timeout)
	defer cancel()

	resp, err := c.api.BareDo(timed, httpReq)
	if _, accepted := errors.AsType[*gogithub.AcceptedError](err); accepted {
		return reply{header: resp.Header}, nil
	}
	if err != nil && resp != nil {
		failure := refusalError(req.String(), resp.Response, err)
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
		return reply{}, cancelledOrNetworkError(ctx, req.String(), err)
	}
	return reply{body: body, header: resp.Header, nextPage: resp.NextPage, cursor: resp.Cursor}, nil
}

// cancelledOrNetworkError tells the caller's own cancellation from a fault of the network.
func cancelledOrNetworkError(ctx context.Context, request string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return networkError(request, err)
}

const (
	pageSize = 100
	maxPages = 200
)

// list reads every page of an endpoint that answers with an array.
func list[T any](ctx context.Context, c *client, path string, query url.Values) ([]T, error) {
	return listPages(ctx, c, path, query, func(page []T) ([]T, bool) { return page, true })
}

// listPages reads pages of type P while pick, which takes the items from one, asks for more.
func listPages[P, T any](ctx context.Context, c *client, path string, query url.Values, pick func(P) (items []T, more bool)) ([]T, error) {
	if query == nil {
		query = url.Values{}
	}
	query.Set("per_page", strconv.Itoa(pageSize))
	var all []T
	for number := 1; number <= maxPages; number++ {
		if number > 1 {
			query.Set("page", strconv.Itoa(number))
		}
		page, rep, err := callWithReply[P](ctx, c, read(path+"?"+query.Encode()))
		if err != nil {
			return nil, err
		}
		items, more := pick(page)
		all = append(all, items...)

		// A full page stays unchanged when another begins after it, so its cached Link header proves nothing.
		mayHaveGrown := len(items) == pageSize && rep.header.Get(httpcache.XFromCache) != ""
		if !more || rep.nextPage == 0 && !mayHaveGrown {
			return all, nil
		}
	}
	return nil, tooManyPages(path)
}

func tooManyPages(what string) error {
	return fmt.Errorf("reading %s: it has more than %d entries", what, maxPages*pageSize)
}
