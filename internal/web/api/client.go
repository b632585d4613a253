package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/agentfix/agentfix/internal/web/runs"
)

const clientTimeout = time.Minute

// Client calls the API of the server at URL. The server's refusals come back as *runs.Refusal.
type Client struct{ URL, Token string }

// List returns a page of runs.
func (c Client) List(ctx context.Context, query url.Values) (runs.Page, error) {
	return fetch[runs.Page](ctx, c, "/runs?"+query.Encode())
}

// Run returns one run.
func (c Client) Run(ctx context.Context, id string) (runs.Run, error) {
	return fetch[runs.Run](ctx, c, runPath(id))
}

// Events returns a page of the events that come after a Seq.
func (c Client) Events(ctx context.Context, id string, after int64) (runs.EventPage, error) {
	return fetch[runs.EventPage](ctx, c, runPath(id)+"/events?after="+strconv.FormatInt(after, 10))
}

// Patch returns a run's latest patch.
func (c Client) Patch(ctx context.Context, id string) ([]byte, error) {
	return c.send(ctx, http.MethodGet, runPath(id)+"/patch")
}

// Cancel stops a run's turn.
func (c Client) Cancel(ctx context.Context, id string) error {
	_, err := c.send(ctx, http.MethodPost, runPath(id)+"/cancel")
	return err
}

func runPath(id string) string { return "/runs/" + url.PathEscape(id) }

func fetch[T any](ctx context.Context, c Client, path string) (value T, err error) {
	body, err := c.send(ctx, http.MethodGet, path)
	if err == nil && json.Unmarshal(body, &value) != nil {
		err = fmt.Errorf("%s does not answer as agentfix does", c.URL)
	}
	return value, err
}

func (c Client) send(ctx context.Context, method, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.URL, "/")+Root+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	response, err := (&http.Client{Timeout: clientTimeout}).Do(request)
	if err != nil {
		return nil, fmt.Errorf("reaching the server: %w", err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return body, err
	}
	refusal := &runs.Refusal{Status: response.StatusCode}
	if json.Unmarshal(body, refusal) != nil || refusal.Message == "" {
		refusal.Message = c.URL + " answered " + response.Status
	}
	return nil, refusal
}
