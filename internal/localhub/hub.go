// Package localhub is a GitHub on this machine, for the demo and the tests.
//
// It listens on loopback only and serves the part of the REST and GraphQL APIs that agentfix uses, and real git.
// It checks credentials, permissions and size limits as GitHub does, and sends a signed webhook for
// every change, the App's own included.
//
// Go code plays the people, through [Repo]. It names them by login, and an account exists once it is named;
// a login that ends in "[bot]" is a bot's. People are trusted: only requests over HTTP are checked.
// Everything is safe for concurrent use, and what is read is a copy.
package localhub

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/config"
)

// The App that every hub knows.
const (
	AppID   = 4242
	AppSlug = "agentfix"
	// Bot is the App's own account.
	Bot = AppSlug + "[bot]"
	// Owner is the organisation that owns the App and, unless told otherwise, each repository.
	Owner = "example"
)

// APIPath is where the REST API lies, as on GitHub Enterprise Server.
const APIPath = "/api/v3"

const graphQLPath = "/api/graphql"

// Options set a hub up.
type Options struct {
	// Dir is an existing directory for the git repositories.
	Dir string
	// Fatal hears of a mistake by the Go caller, such as naming an issue that does not exist,
	// and of a failure of git. It must not return. Nil panics.
	Fatal func(error)
}

// Hub is a running local GitHub.
type Hub struct {
	// URL is the server's address, with no slash at its end.
	URL string

	options      Options
	git          string
	key          *rsa.PrivateKey
	secret       string
	clientSecret string
	server       *http.Server
	routes       *http.ServeMux
	ctx          context.Context // ends at Close
	cancel       context.CancelFunc
	running      sync.WaitGroup

	mu                     sync.Mutex
	changed                chan struct{}
	lastID                 int64
	advanced               time.Duration
	skew                   time.Duration
	pageSize               int
	users                  map[string]*User
	installations          map[string]*installation
	tokens                 map[string]*token
	oauthGrants            map[string]oauthGrant
	repos                  []*Repo
	downloads              map[string]download
	lagging                map[int64]int
	faults                 []*activeFault
	requests               []Request
	webhooks               webhooks
	app                    registration
	unsigned, losesEntries bool
	pendingApps            map[string]*pendingApp
}

// Start starts a hub. It needs git.
func Start(options Options) (*Hub, error) {
	git, err := installGit(options.Dir)
	if err != nil {
		return nil, err
	}
	key, err := sharedKey()
	if err != nil {
		return nil, fmt.Errorf("making the App's key: %w", err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("starting the local GitHub: %w", err)
	}
	h := &Hub{
		URL: "http://" + listener.Addr().String(), options: options, git: git, key: key, secret: rand.Text(),
		changed:  make(chan struct{}),
		lastID:   3_000_000_000, // GitHub's ids have outgrown 32 bits
		pageSize: maxPageSize,
		users:    map[string]*User{}, installations: map[string]*installation{}, tokens: map[string]*token{},
		downloads: map[string]download{}, lagging: map[int64]int{},
		clientSecret: rand.Text(), oauthGrants: map[string]oauthGrant{},
		app: defaultRegistration(), pendingApps: map[string]*pendingApp{},
	}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	h.organization(Owner)
	h.user(Bot)
	h.routes = h.newRoutes()
	h.server = &http.Server{
		Handler:           http.HandlerFunc(h.serve),
		BaseContext:       func(net.Listener) context.Context { return h.ctx },
		ReadHeaderTimeout: time.Minute,
	}
	h.running.Go(func() { _ = h.server.Serve(listener) }) // ends with an error at Close
	h.running.Go(h.sendWebhooks)
	return h, nil
}

// Close stops the hub. Its state can still be read.
func (h *Hub) Close() {
	h.cancel()
	// The wait lets a git that is still writing end before the caller removes its directory.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if h.server.Shutdown(ctx) != nil {
		_ = h.server.Close()
	}
	h.running.Wait()
}

// Settings point agentfix at this hub, as its App.
func (h *Hub) Settings() config.GitHub {
	key := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(h.key)})
	return config.GitHub{
		AppID: AppID, PrivateKey: string(key), WebhookSecret: h.secret, ClientID: ClientID, ClientSecret: h.clientSecret,
		ServerURL: h.URL, APIURL: h.URL + APIPath, GraphQLURL: h.URL + graphQLPath,
	}
}

// WaitFor returns once done reports true, asking it again after each change, request and delivery.
func (h *Hub) WaitFor(ctx context.Context, done func() bool) error {
	for {
		h.mu.Lock()
		changed := h.changed
		h.mu.Unlock()
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Advance lets time pass for tokens and timestamps. The App's JWT is still judged by the real time,
// since the program under test lives in that.
func (h *Hub) Advance(d time.Duration) {
	defer h.lockToChange()()
	h.advanced += d
}

// SkewClock sets the hub's whole clock ahead of this machine's, or behind it for a negative d.
func (h *Hub) SkewClock(d time.Duration) {
	defer h.lockToChange()()
	h.skew = d
}

// lock locks the hub until the function that it returns is called.
func (h *Hub) lock() (unlock func()) {
	h.mu.Lock()
	return h.mu.Unlock
}

// lockToChange is lock, but unlocking wakes those who wait for a change.
func (h *Hub) lockToChange() (unlock func()) {
	h.mu.Lock()
	return func() {
		close(h.changed)
		h.changed = make(chan struct{})
		h.mu.Unlock()
	}
}

func (h *Hub) now() time.Time { return time.Now().Add(h.skew + h.advanced).UTC().Truncate(time.Second) }

func (h *Hub) newID() int64 {
	h.lastID++
	return h.lastID
}

func (h *Hub) fatalf(format string, args ...any) {
	err := fmt.Errorf("local GitHub: "+format, args...)
	if h.options.Fatal != nil {
		h.options.Fatal(err)
	}
	panic(err)
}

// find returns the first item that matches, or nil.
func find[T any](items []*T, match func(*T) bool) *T {
	return lo.FindOrElse(items, nil, match)
}

// filter returns the items that match.
func filter[T any](items []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !match(item) })
}

// each converts every item. Its result is never nil, so that it encodes as a JSON array.
func each[T, U any](items []T, convert func(T) U) []U {
	return lo.Map(items, func(item T, _ int) U { return convert(item) })
}

// must fails on an item that the Go caller has named and the repository lacks.
func must[T comparable](r *Repo, item T, format string, name any) T {
	if orNull(item) == nil {
		r.hub.fatalf("%s has no "+format, r.fullName(), name)
	}
	return item
}
