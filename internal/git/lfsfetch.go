package git

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"
)

const (
	lfsMediaType = "application/vnd.git-lfs+json"
	// lfsBatchSize is the most objects that GitHub answers for at once.
	lfsBatchSize    = 100
	maxLFSAnswer    = 4 << 20
	lfsConnections  = 8
	lfsBatchTimeout = time.Minute
	lfsTimeout      = 20 * time.Minute
)

// lfsOffer is the batch API's answer for one object.
type lfsOffer struct {
	OID string `json:"oid"`
	// Authenticated says that the link needs no credential of ours.
	Authenticated bool `json:"authenticated"`
	Actions       struct {
		Download struct {
			Href   string            `json:"href"`
			Header map[string]string `json:"header"`
		} `json:"download"`
	} `json:"actions"`
	Error struct {
		Message string `json:"message"`
	} `json:"error"`
}

// lfsClient never lets a redirect carry a credential to another server, or leave HTTPS.
var lfsClient = &http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
	if next.URL.Host != via[0].URL.Host {
		next.Header.Del("Authorization")
	}
	if len(via) > 5 || via[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return http.ErrUseLastResponse
	}
	return nil
}}

// FetchLFS downloads objects through the remote's batch API, and checks each against its pointer.
// It gets all that it can, and returns the first reason why it could not get one.
func (r *Repo) FetchLFS(ctx context.Context, remote Remote, objects []LFSObject) (failure error) {
	ctx, cancel := context.WithTimeout(ctx, lfsTimeout)
	defer cancel()
	for batch := range slices.Chunk(objects, lfsBatchSize) {
		offers, err := remote.lfsOffers(ctx, batch)
		if err != nil {
			return cmp.Or(failure, err)
		}
		var downloads errgroup.Group
		downloads.SetLimit(lfsConnections)
		for _, object := range batch {
			downloads.Go(func() error { return r.downloadLFS(ctx, remote, object, offers[object.OID]) })
		}
		failure = cmp.Or(failure, downloads.Wait())
	}
	return failure
}

func (remote Remote) lfsOffers(ctx context.Context, objects []LFSObject) (map[string]lfsOffer, error) {
	ctx, cancel := context.WithTimeout(ctx, lfsBatchTimeout)
	defer cancel()
	body, err := json.Marshal(struct {
		Operation string      `json:"operation"`
		Transfers []string    `json:"transfers"`
		Objects   []LFSObject `json:"objects"`
	}{"download", []string{"basic"}, objects})
	if err != nil {
		return nil, err
	}
	var answer struct{ Objects []lfsOffer }
	err = lfsCall(ctx, func(renew bool) (*http.Request, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(remote.URL, ".git")+".git/info/lfs/objects/batch", bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		request.Header.Set("Accept", lfsMediaType)
		request.Header.Set("Content-Type", lfsMediaType)
		return request, remote.sign(request, renew)
	}, func(body io.Reader) error { return json.NewDecoder(io.LimitReader(body, maxLFSAnswer)).Decode(&answer) })
	offers := map[string]lfsOffer{}
	for _, offer := range answer.Objects {
		offers[offer.OID] = offer
	}
	return offers, err
}

func (r *Repo) downloadLFS(ctx context.Context, remote Remote, object LFSObject, offer lfsOffer) error {
	link := offer.Actions.Download
	server, serverErr := url.Parse(remote.URL)
	storage, err := url.Parse(link.Href)
	switch {
	case link.Href == "":
		return fmt.Errorf("the server said: %s", cmp.Or(offer.Error.Message, "nothing"))
	case err != nil || serverErr != nil || storage.Scheme != "https" && storage.Scheme != server.Scheme:
		return errors.New("the server's link is not HTTPS")
	}
	return lfsCall(ctx, func(renew bool) (*http.Request, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, link.Href, nil)
		if err != nil {
			return nil, err
		}
		for name, value := range link.Header {
			request.Header.Set(name, value)
		}
		if !offer.Authenticated && storage.Host == server.Host && request.Header.Get("Authorization") == "" {
			err = remote.sign(request, renew)
		}
		return request, err
	}, func(body io.Reader) error { return r.storeLFS(object, body) })
}

func (remote Remote) sign(request *http.Request, renew bool) error {
	if remote.Token == nil {
		return nil
	}
	token, err := remote.Token(request.Context(), renew)
	if token != "" {
		request.SetBasicAuth("x-access-token", token)
	}
	return err
}

// lfsCall makes a request and has its answer read, up to three times. Its error holds no URL, since a signed one is a secret.
func lfsCall(ctx context.Context, build func(renew bool) (*http.Request, error), read func(io.Reader) error) error {
	var refused int
	try := func() (none struct{}, err error) {
		request, err := build(refused == 1)
		if err != nil {
			return none, backoff.Permanent(err)
		}
		response, err := lfsClient.Do(request)
		if failed, ok := errors.AsType[*url.Error](err); ok {
			return none, failed.Err
		}
		defer response.Body.Close()
		if response.StatusCode == http.StatusOK {
			if err = read(response.Body); errors.Is(err, errWrongContent) {
				err = backoff.Permanent(err)
			}
			return none, err
		}
		var refusal struct{ Message string }
		_ = json.NewDecoder(io.LimitReader(response.Body, maxLFSAnswer)).Decode(&refusal) // Storage answers in other forms.
		err = fmt.Errorf("the server said: %s", cmp.Or(refusal.Message, response.Status))
		switch status := response.StatusCode; {
		case status == http.StatusUnauthorized:
			refused++
		case status < http.StatusInternalServerError && status != http.StatusTooManyRequests:
			err = backoff.Permanent(err)
		}
		return none, err
	}
	waits := &backoff.ExponentialBackOff{InitialInterval: 200 * time.Millisecond, Multiplier: 5, MaxInterval: time.Second}
	_, err := backoff.Retry(ctx, try, backoff.WithBackOff(waits), backoff.WithMaxTries(3), backoff.WithMaxElapsedTime(0))
	return err
}
