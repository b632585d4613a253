// Package setup creates the GitHub App in a browser, on a server that has none.
//
// It promises that:
//   - only the browser that first opened the printed link gets in;
//   - nothing is saved until GitHub has handed over an App for a state that this browser was given, and each state works once;
//   - the model's key goes into the saved file and nowhere else;
//   - once an App is saved, setup is over for good, and no connection is lost as the real server takes over.
package setup

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/web/assets"
)

// Path is where the pages are.
const Path = "/setup"

const (
	createdPath = Path + "/created"
	readTimeout = 30 * time.Second
	// shutdownGrace is how long requests in flight get. Browsers keep spare connections open, so it is often used up.
	shutdownGrace = 500 * time.Millisecond
)

// Options configure Run.
type Options struct {
	Settings config.Settings
	// Announce is given the one-time link.
	Announce func(link string)
	// Start prepares the real server from the saved settings.
	Start func() error
}

// wizard holds the state of setup between its pages.
type wizard struct {
	Options
	manifest github.Manifest
	listener net.Listener
	// ended gets the result of Start.
	ended chan error

	// mu is held for the whole of each of the wizard's requests.
	mu sync.Mutex
	// link and state are emptied once they are used.
	link, state string
	session     string
	answers     answers
	saved       bool
}

// Run serves the pages until an App is saved and Start has returned, or until ctx ends, which is no error.
// It leaves the listener open.
func Run(ctx context.Context, listener *net.TCPListener, options Options) error {
	if err := config.CanSave(options.Settings.DataDir); err != nil {
		return fmt.Errorf("setup could not save an App: %w", err)
	}
	manifest, err := github.OurManifest()
	if err != nil {
		return err
	}
	borrowed, err := duplicate(listener)
	if err != nil {
		return fmt.Errorf("sharing the listener: %w", err)
	}
	z := &wizard{Options: options, manifest: manifest, listener: borrowed, ended: make(chan error, 1), link: rand.Text()}
	options.Announce(z.address() + Path + "?token=" + z.link)

	web := &http.Server{Handler: z.routes(), ReadTimeout: readTimeout}
	failed := make(chan error, 1)
	go func() {
		if err := web.Serve(borrowed); !errors.Is(err, net.ErrClosed) {
			failed <- fmt.Errorf("serving HTTP: %w", err)
		}
	}()
	select {
	case err = <-z.ended:
	case err = <-failed:
	case <-ctx.Done():
		z.mu.Lock() // An App that is being fetched must still be saved.
		defer z.mu.Unlock()
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if web.Shutdown(grace) != nil {
		_ = web.Close() // only idle connections are left
	}
	return err
}

// duplicate gives a second handle on the socket. Once it is closed, new connections wait for the first.
func duplicate(listener *net.TCPListener) (net.Listener, error) {
	file, err := listener.File()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return net.FileListener(file)
}

// address is where the operator's browser is likeliest to find this server.
func (z *wizard) address() string {
	if public := z.Settings.Server.PublicURL; public != "" {
		return public
	}
	if address, ok := z.listener.Addr().(*net.TCPAddr); ok && address.IP.IsUnspecified() {
		return "http://localhost:" + strconv.Itoa(address.Port)
	}
	return "http://" + z.listener.Addr().String()
}

func (z *wizard) routes() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET "+assets.Path, assets.Handler())
	routes.Handle("GET "+Path, z.requireSession(z.serveQuestions))
	routes.Handle("POST "+Path, http.NewCrossOriginProtection().Handler(z.requireSession(z.serveProposal)))
	routes.Handle("GET "+createdPath, z.requireSession(z.serveCallback))
	routes.Handle("GET /{$}", http.RedirectHandler(Path, http.StatusFound))
	routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "agentfix has no GitHub App yet: open the setup link in its log", http.StatusServiceUnavailable)
	})
	return routes
}

// Closed answers for Path, and all below it, on a server that has an App.
func Closed(w http.ResponseWriter, _ *http.Request) { render(w, http.StatusGone, "closed", nil) }

const (
	sessionCookie = "agentfix_setup"
	maxForm       = 64 << 10
)

// requireSession trades the link for a cookie, and lets only the holder of that cookie through, one request at a time.
func (z *wizard) requireSession(next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The form is read first, so that a slow sender holds nobody up.
		r.Body = http.MaxBytesReader(w, r.Body, maxForm)
		if r.ParseForm() != nil || r.Method == http.MethodHead { // A link checker's HEAD must not use anything up.
			http.Error(w, "the request is not one that the setup page makes", http.StatusBadRequest)
			return
		}
		z.mu.Lock()
		defer z.mu.Unlock()
		cookie, err := r.Cookie(sessionCookie)
		known := err == nil && matchesSecret(z.session, cookie.Value)
		switch {
		case z.saved:
			Closed(w, r)
		case matchesSecret(z.link, r.Form.Get("token")):
			z.link, z.session = "", rand.Text()
			// Lax, since the browser comes back from GitHub with it.
			http.SetCookie(w, &http.Cookie{Name: sessionCookie, Value: z.session, Path: Path, HttpOnly: true, SameSite: http.SameSiteLaxMode})
			http.Redirect(w, r, Path, http.StatusSeeOther)
		case !known || r.Form.Has("token"):
			render(w, http.StatusForbidden, "locked", known)
		default:
			next(w, r)
		}
	})
}

func matchesSecret(secret, given string) bool {
	return secret != "" && subtle.ConstantTimeCompare([]byte(secret), []byte(given)) == 1
}
