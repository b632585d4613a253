package setup_test

import (
	"context"
	"html"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/localhub/hubtest"
	"github.com/agentfix/agentfix/internal/setup"
)

const modelKey = `sk-made-up-$HOME-"#\n`

// fixture is a server with no App, and a GitHub to create one on.
type fixture struct {
	*testing.T
	hub       *localhub.Hub
	settings  config.Settings
	listener  *net.TCPListener
	url, link string
	start     func() error
	ended     chan error
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{T: t, hub: hubtest.New(t), settings: config.Defaults(), start: func() error { return nil }, ended: make(chan error, 1)}
	f.settings.DataDir = t.TempDir()
	f.settings.GitHub = config.GitHub{ServerURL: f.hub.URL, APIURL: f.hub.Settings().APIURL}
	var err error
	f.listener, err = net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	f.must(err)
	t.Cleanup(func() { f.listener.Close() })
	f.url = "http://" + f.listener.Addr().String()
	return f
}

// run starts setup, and returns a browser that has opened its link.
func (f *fixture) run() *browser {
	f.Helper()
	ctx, cancel := context.WithCancel(f.Context())
	links, over := make(chan string), make(chan struct{})
	go func() {
		defer close(over)
		f.ended <- setup.Run(ctx, f.listener, setup.Options{Settings: f.settings, Announce: func(link string) { links <- link }, Start: f.start})
	}()
	f.Cleanup(func() { cancel(); <-over })
	f.link = <-links
	b := f.browser()
	b.get(f.link).want(http.StatusOK, "Step 1 of 3")
	return b
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) wantNothingSaved() {
	f.Helper()
	if entries, err := os.ReadDir(f.settings.DataDir); err != nil || len(entries) > 0 {
		f.Fatalf("the data directory holds %v (%v)", entries, err)
	}
}

type browser struct {
	*fixture
	client *http.Client
}

func (f *fixture) browser() *browser {
	jar, err := cookiejar.New(nil)
	f.must(err)
	return &browser{f, &http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}}
}

type page struct {
	*browser
	status int
	url    *url.URL
	header http.Header
	body   string
}

func (b *browser) do(method, address string, form url.Values, header ...string) page {
	b.Helper()
	req, err := http.NewRequestWithContext(b.Context(), method, address, strings.NewReader(form.Encode()))
	b.must(err)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if header != nil {
		req.Header.Set(header[0], header[1])
	}
	resp, err := b.client.Do(req)
	b.must(err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	b.must(err)
	return page{b, resp.StatusCode, resp.Request.URL, resp.Header, string(body)}
}

func (b *browser) get(address string) page {
	b.Helper()
	return b.do(http.MethodGet, address, nil)
}

// answer sends the first form, with good answers except for the pairs of name and value given.
func (b *browser) answer(pairs ...string) page {
	b.Helper()
	form := url.Values{"organisation": {localhub.Owner}, "public_url": {b.url}, "provider": {"anthropic"}, "key": {modelKey}}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return b.do(http.MethodPost, b.url+setup.Path, form)
}

// callback goes as far as GitHub's redirect, and returns where it points.
func (b *browser) callback() string {
	b.Helper()
	confirmation := b.answer().submit()
	b.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	defer func() { b.client.CheckRedirect = nil }()
	return confirmation.submit().header.Get("Location")
}

func (p page) want(status int, text string) page {
	p.Helper()
	if p.status != status || !strings.Contains(html.UnescapeString(p.body), text) {
		p.Fatalf("%s should answer %d with %q, but answers %d:\n%s", p.url, status, text, p.status, p.body)
	}
	return p
}

// find returns the value of the attribute that follows before.
func (p page) find(before string) string {
	if match := regexp.MustCompile(before + `="([^"]*)"`).FindStringSubmatch(p.body); match != nil {
		return html.UnescapeString(match[1])
	}
	return ""
}

func (p page) submit() page {
	p.Helper()
	action, err := p.url.Parse(p.find("action"))
	p.must(err)
	return p.do(http.MethodPost, action.String(), url.Values{"manifest": {p.find(`name="manifest" value`)}})
}
