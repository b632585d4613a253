package egress

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// maxRecorded bounds each list that a Grant keeps.
const maxRecorded = 10_000

// Grant opens the git hosts, and the repository's own server, for downloads while one command runs.
// Anyone can publish there, so code that is not trusted gets only what trusted code has fetched before.
type Grant struct {
	// Any opens all that those hosts give to anyone. Without it, only Known is open, and where that redirects to.
	Any bool
	// Known is what Fetched returned for another Grant. It must not change.
	Known []string
	// Token, if set, returns what opens "owner/name" on the repository's own server, or nothing.
	// The proxy adds it to git's fetches of that repository, and to no other request.
	Token func(ctx context.Context, repository string) string

	mu                         sync.Mutex
	fetched, redirects, denied set
}

type set map[string]bool

func (s *set) add(item string) {
	if *s == nil {
		*s = set{}
	}
	if len(*s) < maxRecorded {
		(*s)[item] = true
	}
}

// Fetched lists Known, and the repositories and URLs that were asked for.
func (g *Grant) Fetched() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	all := slices.AppendSeq(slices.Clone(g.Known), maps.Keys(g.fetched))
	slices.Sort(all)
	return slices.Compact(all)
}

// Denied lists, as "owner/name", the repositories that the own server would not hand out.
func (g *Grant) Denied() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Sorted(maps.Keys(g.denied))
}

// resource names what a request asks for. All fetches of one repository have the same name.
func resource(u *url.URL) string {
	if location, ok := fetchedRepository(u); ok {
		return endpointOf(u).address() + " git " + strings.ToLower(location)
	}
	query, err := url.PathUnescape(u.RawQuery) // Clients differ in what they escape.
	if err != nil {
		query = u.RawQuery
	}
	return endpointOf(u).address() + " file " + u.Path + "?" + query
}

func (g *Grant) allows(u *url.URL) bool {
	name := resource(u)
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.Any || g.redirects[name] || slices.Contains(g.Known, name)
}

// note records a request and its answer. repository is set if it is one of the own server's.
func (g *Grant) note(u *url.URL, repository string, response *http.Response) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.fetched.add(resource(u))
	// A release file lies behind a link that is signed anew each time.
	if next, err := response.Location(); err == nil && response.StatusCode/100 == 3 {
		g.redirects.add(resource(next))
	}
	if repository != "" && slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}, response.StatusCode) {
		g.denied.add(repository)
	}
}

// Admit puts a grant in force until end is called. A session has one at a time.
func (s *Session) Admit(grant *Grant) (end func()) {
	s.grant.Store(grant)
	return func() { s.grant.CompareAndSwap(grant, nil) }
}

// gitAccess is how far an endpoint is trusted under a grant.
func (s *Session) gitAccess(e endpoint) access {
	switch {
	case !e.valid():
		return refused
	case s.gitServer.serves(e): // The operator chose it, so it may have any address.
		return listed
	case matchesAny(s.proxy.gitHosts, e):
		return registry
	default:
		return refused
	}
}

// granted sends the requests that a grant allows.
type granted struct {
	fetcher
	grant  *Grant
	server gitServer
}

func (g granted) RoundTrip(r *http.Request) (*http.Response, error) {
	repository := g.server.repositoryOf(r.URL)
	if repository != "" && g.grant.Token != nil {
		if token := g.grant.Token(r.Context(), repository); token != "" {
			r = r.Clone(r.Context())
			r.SetBasicAuth("x-access-token", token)
		}
	}
	response, err := g.fetcher.RoundTrip(r)
	if err == nil {
		g.grant.note(r.URL, repository, response)
	}
	return response, err
}
