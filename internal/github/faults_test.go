package github_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/localhub"
)

// clientOf is a client for a server that answers in ways that the hub never does.
func clientOf(t *testing.T, handler http.HandlerFunc) *github.Repo {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	settings := config.GitHub{ServerURL: server.URL, APIURL: server.URL + "/rest/", GraphQLURL: server.URL + "/gql", Token: "made-up"}
	return github.NewTokenRepo(settings, "owner", "name")
}

func TestReadsSurviveTransientFaults(t *testing.T) {
	f := setUp(t)
	pull := f.openPull("fix")
	for _, fault := range []localhub.Fault{{Status: http.StatusBadGateway}, {Drop: true}} {
		fault.Times = 2
		for _, fault.Path = range []string{`/issues/1$`, `/graphql$`} {
			f.hub.Inject(fault)
		}
		must(f.client.Issue(t.Context(), f.issue))(f)
		must(f.client.ReviewThreads(t.Context(), pull.Number))(f)
	}
}

func TestLastingFaultEndsAsTransientWithGitHubsWords(t *testing.T) {
	f := setUp(t)
	f.hub.Inject(localhub.Fault{Path: `/issues/1$`, Status: http.StatusServiceUnavailable, Message: "Down for now", Times: localhub.Always})
	err := failure(f.client.Issue(t.Context(), f.issue))
	f.says(err, "503 to GET repos/example/project/issues/1: Down for now")
	f.equal("transient", github.IsTransient(err), true)
	f.equal("tries", f.hub.Count("GET", `/issues/1$`), 4)
}

func TestWriteThatMayHaveHappenedIsNotRepeated(t *testing.T) {
	f := setUp(t)
	for i, fault := range []localhub.Fault{{Status: http.StatusBadGateway}, {Drop: true}} {
		fault.Path, fault.AfterEffect = `/comments$`, true
		f.hub.Inject(fault)
		f.equal("transient", github.IsTransient(failure(f.client.CreateComment(t.Context(), f.issue, "once"))), true)
		f.equal("comments", len(f.remote.Comments(f.issue)), i+1)
	}
}

func TestShortRateLimitIsWaitedOutEvenByAWrite(t *testing.T) {
	for _, status := range []int{http.StatusForbidden, http.StatusTooManyRequests} {
		t.Run(strconv.Itoa(status), func(t *testing.T) {
			f := setUp(t)
			f.hub.Inject(localhub.Fault{Path: `/comments$`, Status: status, RetryAfter: time.Second})
			start := time.Now()
			must(f.client.CreateComment(t.Context(), f.issue, "patient"))(f)
			f.equal("waited", time.Since(start) >= time.Second, true)
			f.equal("comments", len(f.remote.Comments(f.issue)), 1)
		})
	}
}

func TestRefusalsSayWhetherAndWhenToComeBack(t *testing.T) {
	t.Parallel()
	spent := http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {fmt.Sprint(time.Now().Add(time.Hour).Unix())}}
	for name, c := range map[string]struct {
		status    int
		header    http.Header
		body      string
		transient bool
		wait      time.Duration
	}{
		"403 with Retry-After": {403, http.Header{"Retry-After": {"120"}}, `{}`, true, 2 * time.Minute},
		"403 with quota spent": {403, spent, `{}`, true, time.Hour},
		"429 with quota spent": {429, spent, `{}`, true, time.Hour},
		"bare 429":             {429, nil, `slow down`, true, time.Minute},
		"secondary by words":   {403, nil, `{"message":"You have exceeded a secondary rate limit"}`, true, time.Minute},
		"secondary by link":    {403, nil, `{"documentation_url":"/rest#secondary-rate-limits"}`, true, time.Minute},
		"GraphQL quota":        {200, spent, `{"errors":[{"type":"RATE_LIMITED","message":"limit"}]}`, true, time.Hour},
		"GraphQL crash":        {200, nil, `{"errors":[{"message":"Something went wrong while executing your query."}]}`, true, 0},
		"a proxy's page":       {502, nil, `<html>`, true, 0},
		"no permission":        {403, nil, `{"message":"Resource not accessible by integration"}`, false, 0},
		"errors as strings":    {422, nil, `{"message":"Unprocessable","errors":["too long"]}`, false, 0},
	} {
		client := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
			maps.Copy(w.Header(), c.header)
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		err := client.ResolveThread(t.Context(), "node")
		if wait := github.RetryAfter(err); err == nil || github.IsTransient(err) != c.transient || wait > c.wait || wait < c.wait*3/4 {
			t.Errorf("%s: got %v, transient %t, wait %s; want %t, %s", name, err, github.IsTransient(err), wait, c.transient, c.wait)
		}
	}
}

func TestStalledRequestTimesOut(t *testing.T) {
	f := setUp(t)
	f.hub.Inject(localhub.Fault{Path: `/comments$`, Stall: true})
	f.client.SetTimeout(50 * time.Millisecond)
	f.equal("transient", github.IsTransient(failure(f.client.CreateComment(t.Context(), f.issue, "late"))), true)
}

func TestCancellationIsNotAFaultOfGitHub(t *testing.T) {
	f := setUp(t)
	ctx, cancel := context.WithCancel(t.Context())
	f.hub.Inject(localhub.Fault{Path: `/issues/1$`, Do: cancel, Stall: true})
	err := failure(f.client.Issue(ctx, f.issue))
	f.is(err, context.Canceled)
	f.equal("transient", github.IsTransient(err), false)
}

func TestErrorsHoldNoToken(t *testing.T) {
	f := setUp(t)
	token := must(f.client.Token(t.Context(), false))(f)
	f.hub.Inject(localhub.Fault{Path: `/issues/1$`, Status: http.StatusBadRequest, Message: "cannot read " + token})
	err := failure(f.client.Issue(t.Context(), f.issue))
	f.says(err, "cannot read")
	f.equal("token shown", strings.Contains(err.Error(), token), false)
}

func TestRenamedRepositoryIsFollowedByReadsAndWrites(t *testing.T) {
	f := setUp(t)
	f.remote.Rename("renamed")
	f.equal("name", must(f.client.Get(t.Context()))(f).Name, "renamed")
	must(f.client.CreateComment(t.Context(), f.issue, "found you"))(f)
	f.equal("comments", len(must(f.client.Comments(t.Context(), f.issue))(f)), 1)
}

func TestTokenIsNotSentOnToAnotherServer(t *testing.T) {
	t.Parallel()
	var visits atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	defer other.Close()
	client := clientOf(t, func(w http.ResponseWriter, req *http.Request) {
		http.Redirect(w, req, other.URL, http.StatusMovedPermanently)
	})
	if _, err := client.Get(t.Context()); github.Status(err) != http.StatusMovedPermanently || visits.Load() != 0 {
		t.Errorf("got %v and %d visits, want the redirect refused", err, visits.Load())
	}
}

func TestRedirectCannotTurnAWriteIntoARead(t *testing.T) {
	t.Parallel()
	client := clientOf(t, func(w http.ResponseWriter, req *http.Request) {
		if req.Method != http.MethodGet {
			http.Redirect(w, req, "/moved", http.StatusMovedPermanently)
		}
	})
	if err := client.EditComment(t.Context(), 1, "new"); err == nil {
		t.Error("an edit that never happened was reported as done")
	}
}

func TestURLsAreUsedAsGiven(t *testing.T) {
	f := setUp(t)
	paths := make(chan string, 2)
	client := clientOf(t, func(w http.ResponseWriter, req *http.Request) {
		paths <- req.URL.EscapedPath()
		fmt.Fprint(w, `{}`)
	})
	must(client.CanWrite(t.Context(), "../x?y"))(f)
	f.ok(client.MarkReady(t.Context(), "node"))
	f.equal("paths", []string{<-paths, <-paths}, []string{"/rest/repos/owner/name/collaborators/..%2Fx%3Fy/permission", "/gql"})
}

func TestCachedAnswerIsAlwaysConfirmed(t *testing.T) {
	f := setUp(t)
	f.hub.SkewClock(90 * time.Second) // makes a cached answer look younger than new
	lastStatus := func() int { return f.hub.Requests()[len(f.hub.Requests())-1].Status }

	must(f.client.CanWrite(t.Context(), maintainer))(f)
	must(f.client.Token(t.Context(), true))(f)
	f.equal("can write", must(f.clientFor(f.remote).CanWrite(t.Context(), maintainer))(f), true)
	f.equal("status with a new token and client", lastStatus(), http.StatusNotModified)

	f.remote.Grant(maintainer, localhub.Read)
	f.equal("can write", must(f.client.CanWrite(t.Context(), maintainer))(f), false)
}

func TestPageThatBeginsAfterACachedFullOneIsRead(t *testing.T) {
	f := setUp(t)
	for want := 1; want <= 101; want++ {
		f.remote.Comment(reporter, f.issue, "again")
		if want >= 100 {
			f.equal("comments", len(must(f.client.Comments(t.Context(), f.issue))(f)), want)
		}
	}
}
