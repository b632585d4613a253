package localhub

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const maxRequestBytes = 1 << 30

// Request is a request that reached the hub, with its reply. Those of git keep neither body.
type Request struct {
	Method string
	// Path starts with APIPath for the REST API.
	Path   string
	Query  url.Values
	Header http.Header
	Body   []byte

	// Status is zero when the connection was dropped, or the client gave up.
	Status      int
	ReplyHeader http.Header
	Reply       []byte
	// Injected is set when a [Fault] took the place of the real reply.
	Injected bool
}

// Fault makes the requests that match it fail.
type Fault struct {
	// Method is empty for any.
	Method string
	// Path is a regular expression that may match anywhere in the path, such as `/pulls$` or `git-receive-pack`.
	Path string
	// Body is text that the request's body must hold.
	Body string
	// Skip lets that many matching requests through first.
	Skip int
	// Times is how many requests fail. Zero means one; see also [Always].
	Times int
	// Share, if set, is the chance that a request matches at all.
	Share float64

	// AfterEffect lets the request take effect first, so that only its reply suffers.
	AfterEffect bool
	// Do runs while the request waits, and may use the hub. With nothing else set, the request then goes on.
	Do func()
	// Stall holds the request until the fault is removed, and then goes on as if it were not set.
	Stall bool
	// Drop closes the connection without an answer.
	Drop bool
	// Status answers with that status, Message and RetryAfter.
	Status     int
	Message    string
	RetryAfter time.Duration
}

// Always is the [Fault.Times] that fails every matching request.
const Always = -1

type activeFault struct {
	Fault
	path    *regexp.Regexp
	seen    int
	removed chan struct{}
}

// Inject adds a fault, until it is used up or removed.
func (h *Hub) Inject(fault Fault) (remove func()) {
	defer h.lockToChange()()
	active := &activeFault{Fault: fault, path: regexp.MustCompile(fault.Path), removed: make(chan struct{})}
	h.faults = append(h.faults, active)
	return func() {
		defer h.lockToChange()()
		if i := slices.Index(h.faults, active); i >= 0 {
			h.faults = slices.Delete(h.faults, i, i+1)
			close(active.removed)
		}
	}
}

// Requests lists the requests that have ended, in that order.
func (h *Hub) Requests() []Request {
	defer h.lock()()
	return slices.Clone(h.requests)
}

// Count counts the ended requests that match a method and a path, which are given as for a [Fault].
func (h *Hub) Count(method, path string) int {
	pattern := regexp.MustCompile(path)
	return len(slices.DeleteFunc(h.Requests(), func(r Request) bool {
		return method != "" && r.Method != method || !pattern.MatchString(r.Path)
	}))
}

// faultFor gives a fault that does nothing when none matches.
func (h *Hub) faultFor(req *http.Request, body []byte) *activeFault {
	defer h.lock()()
	for _, f := range h.faults {
		if f.Method != "" && f.Method != req.Method || !f.path.MatchString(req.URL.Path) || !bytes.Contains(body, []byte(f.Body)) {
			continue
		}
		if f.Share > 0 && rand.Float64() >= f.Share { //nolint:gosec // chance, not a secret
			continue
		}
		if f.seen++; f.seen > f.Skip && (f.Times == Always || f.seen <= f.Skip+max(f.Times, 1)) {
			return f
		}
	}
	return &activeFault{}
}

// serve holds each reply back until it is whole, so that a client never hears of a change before the hub's
// own state and log show it.
func (h *Hub) serve(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, req.Body, maxRequestBytes))
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	req.Body, req.ContentLength, req.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	entry := Request{Method: req.Method, Path: req.URL.Path, Query: req.URL.Query(), Header: req.Header.Clone()}

	fault := h.faultFor(req, body)
	reply := h.replyWithFault(fault, req)
	if entry.Injected = reply == nil || fault.Status != 0; reply != nil {
		entry.Status, entry.ReplyHeader = reply.Code, reply.Header()
	}
	if strings.HasPrefix(entry.Path, "/api/") {
		if entry.Body = body; reply != nil {
			entry.Reply = reply.Body.Bytes()
		}
	}
	unlock := h.lockToChange()
	h.requests = append(h.requests, entry)
	w.Header().Set("Date", time.Now().Add(h.skew).UTC().Format(http.TimeFormat))
	unlock()
	// The hub has no hourly limit, but reports one as GitHub does.
	w.Header().Set("X-Ratelimit-Remaining", "4999")
	w.Header().Set("X-Ratelimit-Reset", strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10))

	if reply == nil {
		panic(http.ErrAbortHandler) // net/http's way to drop a connection
	}
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes()) // the client may have gone
}

// replyWithFault gives nil when there is to be no reply.
func (h *Hub) replyWithFault(fault *activeFault, req *http.Request) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	if fault.AfterEffect {
		h.routes.ServeHTTP(reply, req)
	}
	if fault.Do != nil {
		fault.Do()
	}
	if fault.Stall {
		select {
		case <-fault.removed:
		case <-req.Context().Done():
			return nil
		}
	}
	switch {
	case fault.Drop:
		return nil
	case fault.Status != 0:
		reply = httptest.NewRecorder()
		if fault.RetryAfter > 0 {
			reply.Header().Set("Retry-After", strconv.Itoa(int(fault.RetryAfter.Seconds())))
		}
		refuse(fault.Status, cmp.Or(fault.Message, http.StatusText(fault.Status))).write(reply, req)
	case !fault.AfterEffect:
		h.routes.ServeHTTP(reply, req)
	}
	return reply
}

// Cost is the way in which a request counts against GitHub's limits.
type Cost string

// The costs. The last two take nothing from the API's hourly limit.
const (
	Writing     Cost = "write"
	Reading     Cost = "read"
	NotModified Cost = "304"
	ByGit       Cost = "git"
)

// Cost sorts a request by how it counts.
func (r Request) Cost() Cost {
	switch {
	case !strings.HasPrefix(r.Path, "/api/"):
		return ByGit
	case r.Status == http.StatusNotModified:
		return NotModified
	case r.Method == http.MethodGet, r.Path == graphQLPath && !bytes.Contains(r.Body, []byte(`"mutation`)):
		return Reading
	default:
		return Writing
	}
}

var (
	repoPrefix = regexp.MustCompile(`^(` + APIPath + `/repos)?/[^/]+/[^/]+`)
	idSegment  = regexp.MustCompile(`/([0-9a-f]{40}|\d+)\b`)
	login      = regexp.MustCompile(`/collaborators/[^/]+`)
)

// Route is the request's method and path, without what tells one repository, person or item from another.
func (r Request) Route() string {
	path := strings.TrimPrefix(r.Path, APIPath)
	if r.Cost() == ByGit || strings.HasPrefix(path, "/repos/") {
		path = repoPrefix.ReplaceAllString(r.Path, "REPO")
	}
	return r.Method + " " + idSegment.ReplaceAllString(login.ReplaceAllString(path, "/collaborators/USER"), "/N")
}
