package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentfix/agentfix/config"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newProxy(t *testing.T, options Options) *Proxy {
	t.Helper()
	if options.Upstream == nil {
		options.Upstream = http.ProxyURL(nil)
	}
	proxy, err := New(options)
	must(t, err)
	t.Cleanup(proxy.Close)
	return proxy
}

// origin is a TLS server on loopback, with the options that list and trust it.
func origin(t *testing.T, handler http.HandlerFunc) (*httptest.Server, Options) {
	t.Helper()
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	return server, Options{AllowHosts: []string{hostOf(server)}, Roots: roots}
}

func hostOf(server *httptest.Server) string { return server.Listener.Addr().String() }

func unreached(t *testing.T) http.HandlerFunc {
	return func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s %s got through", r.Method, r.URL) }
}

// inside is a client such as a sandbox has.
type inside struct {
	*Session
	proxyURL *url.URL
	client   *http.Client
}

func open(t *testing.T, proxy *Proxy, allowHosts ...string) inside {
	t.Helper()
	return openFor(t, proxy, "", allowHosts...)
}

func openFor(t *testing.T, proxy *Proxy, remote string, allowHosts ...string) inside {
	t.Helper()
	session, err := proxy.Open(allowHosts, remote)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { must(t, listener.Close()); must(t, session.Close()) })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			session.Serve(conn, Port)
		}
	}()
	roots := x509.NewCertPool()
	roots.AddCert(proxy.authority.certificate)
	proxyURL := &url.URL{Scheme: "http", Host: listener.Addr().String()}
	transport := &http.Transport{Proxy: http.ProxyURL(proxyURL), TLSClientConfig: &tls.Config{RootCAs: roots}}
	return inside{session, proxyURL, &http.Client{Transport: transport}}
}

type answer struct {
	status int
	body   string
	header http.Header
}

// do takes headers as names and values in turn. A refused CONNECT counts as a 403.
func (in inside) do(t *testing.T, method, target, body string, headers ...string) answer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, target, strings.NewReader(body))
	must(t, err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	if request.Header.Get("Transfer-Encoding") != "" {
		request.ContentLength = -1
	}
	response, err := in.client.Do(request)
	if err != nil && strings.HasSuffix(err.Error(), "Forbidden") {
		return answer{status: http.StatusForbidden}
	}
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return answer{response.StatusCode, string(text), response.Header}
}

func TestADownloadCarriesOnlyTheOperatorsCredential(t *testing.T) {
	server, options := origin(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "session=operator")
		fmt.Fprintln(w, r.Host, r.RequestURI, r.Header)
	})
	options.Credentials = []config.RegistryCredential{{Host: hostOf(server), Authorization: "Bearer operator"}}
	got := open(t, newProxy(t, options)).do(t, "GET", server.URL+"/@scope%2fname?a=1;b", "",
		"Range", "bytes=0-", "Host", "inside.test", "Authorization", "inside", "Cookie", "inside", "X-HTTP-Method-Override", "inside")
	for _, want := range []string{hostOf(server) + " /@scope%2fname?a=1;b ", "Bearer operator", "bytes=0-"} {
		if !strings.Contains(got.body, want) {
			t.Errorf("the server saw %q, without %q", got.body, want)
		}
	}
	if strings.Contains(got.body, "inside") || got.header.Get("Set-Cookie") != "" {
		t.Errorf("got %+v", got)
	}
}

func TestUploadsAreRefused(t *testing.T) {
	secure, options := origin(t, unreached(t))
	plain := httptest.NewServer(unreached(t))
	defer plain.Close()
	options.AllowHosts = append(options.AllowHosts, hostOf(plain))
	in := open(t, newProxy(t, options))
	for _, base := range []string{secure.URL, plain.URL} {
		for _, request := range [][]string{
			{"PUT", "/package", "data"}, {"POST", "/-/npm/v1/security/advisories/bulk", "{}"}, {"DELETE", "/package", ""},
			{"GET", "/", "data"}, {"GET", "/", "data", "Transfer-Encoding", "chunked"},
			{"GET", "/", "", "Connection", "Upgrade", "Upgrade", "websocket"},
			{"POST", "/r.git/git-receive-pack", "0000", "Content-Type", gitFetchType},
			{"POST", "/r.git/git-upload-pack", "0008data", "Content-Type", gitFetchType},
			{"POST", "/r.git/git-upload-pack", "0000data", "Content-Type", gitFetchType},
		} {
			if got := in.do(t, request[0], base+request[1], request[2], request[3:]...); got.status != http.StatusForbidden {
				t.Errorf("%q gave %+v", request, got)
			}
		}
	}
	if len(in.Blocked()) > 0 {
		t.Errorf("allowed hosts are listed as blocked: %q", in.Blocked())
	}
}

func TestOnlyTheOperatorOpensLoopback(t *testing.T) {
	server, options := origin(t, unreached(t))
	options.AllowHosts = []string{"*"}
	byName := strings.Replace(hostOf(server), "127.0.0.1", "localhost", 1)
	in := open(t, newProxy(t, options), hostOf(server), byName)
	for _, target := range []string{"https://" + hostOf(server), "http://" + hostOf(server), "https://" + byName} {
		if got := in.do(t, "GET", target, ""); got.status != http.StatusForbidden {
			t.Errorf("%s gave %+v", target, got)
		}
	}
	if got := in.Blocked(); !slices.Equal(got, []string{hostOf(server), byName}) {
		t.Errorf("blocked hosts are %q", got)
	}
}

func TestARedirectIsJudgedAfresh(t *testing.T) {
	elsewhere, _ := origin(t, unreached(t))
	server, options := origin(t, http.RedirectHandler(elsewhere.URL, http.StatusFound).ServeHTTP)
	in := open(t, newProxy(t, options))
	if got := in.do(t, "GET", server.URL, ""); got.status != http.StatusForbidden || !slices.Equal(in.Blocked(), []string{hostOf(elsewhere)}) {
		t.Errorf("got %+v, with %q blocked", got, in.Blocked())
	}
}

func TestSharedStorageIsReachedOnlyThroughARegistry(t *testing.T) {
	storage, _ := origin(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.Path, r.Header.Get("Authorization")) })
	server, options := origin(t, http.RedirectHandler(storage.URL+"/module.zip", http.StatusFound).ServeHTTP)
	options.Credentials = []config.RegistryCredential{{Host: hostOf(server), Authorization: "secret"}}
	proxy := newProxy(t, options)
	proxy.registries, proxy.redirects = []pattern{pattern(splitHost(hostOf(server)))}, []pattern{pattern(splitHost(hostOf(storage)))}
	proxy.routes.publicOnly = proxy.routes.anywhere // loopback stands in for the internet
	in := open(t, proxy)
	if got := in.do(t, "GET", server.URL, ""); got.body != "/module.zip" {
		t.Errorf("through the registry: %+v", got)
	}
	if got := in.do(t, "GET", storage.URL+"/module.zip", ""); got.status != http.StatusForbidden {
		t.Errorf("directly: %+v", got)
	}
}

func TestAServerThatCannotBeVerifiedIsNotUsed(t *testing.T) {
	server, options := origin(t, unreached(t))
	options.Roots = x509.NewCertPool()
	if got := open(t, newProxy(t, options)).do(t, "GET", server.URL, ""); got.status != http.StatusBadGateway || !strings.Contains(got.body, "certificate") {
		t.Errorf("got %+v", got)
	}
}

func TestRequestsGoThroughTheCompanyProxy(t *testing.T) {
	company := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "asked for ", r.URL) }))
	defer company.Close()
	upstream := http.ProxyURL(&url.URL{Scheme: "http", Host: hostOf(company)})
	in := open(t, newProxy(t, Options{AllowHosts: []string{"mirror.test"}, Upstream: upstream}), "localhost")
	if got := in.do(t, "GET", "http://mirror.test/file", ""); got.body != "asked for http://mirror.test/file" {
		t.Errorf("got %+v", got)
	}
	if got := in.do(t, "GET", "http://localhost/file", ""); got.status != http.StatusForbidden {
		t.Errorf("a private name was passed on: %+v", got)
	}
}

func TestTheListOfBlockedHostsIsBounded(t *testing.T) {
	company := httptest.NewServer(unreached(t))
	defer company.Close()
	in := open(t, newProxy(t, Options{Upstream: http.ProxyURL(&url.URL{Scheme: "http", Host: hostOf(company)})}))
	for i := range 3 * maxBlockedHosts {
		in.do(t, "GET", fmt.Sprintf("https://host%d.test", i/2), "")
	}
	if got := in.Blocked(); len(got) != maxBlockedHosts || got[1] != "host1.test" {
		t.Errorf("blocked hosts are %q", got)
	}
}

func TestGitClonesButCannotPush(t *testing.T) {
	dir := t.TempDir()
	program, err := exec.LookPath("git")
	must(t, err)
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=anyone"}}
	server, options := origin(t, backend.ServeHTTP)
	proxy := newProxy(t, options)
	files, err := proxy.TrustFiles(dir)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, files[0].Name), files[0].Content, 0o600))

	// Many tags make a request long enough for git to compress it.
	script := exec.CommandContext(t.Context(), "bash", "-ec", `
		git init -q origin
		for i in {1..30}; do git -C origin -c user.name=a -c user.email=a@b.test commit -qm $i --allow-empty; git -C origin tag v$i; done
		for version in 0 2; do git -c protocol.version=$version clone -q "$0/origin" clone$version; done
		git clone -q --depth 1 "$0/origin" shallow
		if git -C clone2 push origin HEAD:refs/heads/pushed; then exit 1; fi
		git -C clone0 tag | wc -l`, server.URL)
	script.Dir = dir
	script.Env = append(proxy.Env(dir), "PATH="+os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "no_proxy=", "NO_PROXY=", "https_proxy="+open(t, proxy).proxyURL.String())
	if output, err := script.CombinedOutput(); err != nil || !strings.Contains(string(output), "403") || !strings.HasSuffix(string(output), "30\n") {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestAGrantOpensGitHostsAndALaterOneOnlyWhatItFetched(t *testing.T) {
	var signed atomic.Int32
	storage, _ := origin(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "stored ", r.URL.Path) })
	host, options := origin(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/releases/") {
			http.Redirect(w, r, fmt.Sprint(storage.URL, "/tool?signature=", signed.Add(1)), http.StatusFound)
		}
	})
	options.AllowHosts = nil
	proxy := newProxy(t, options)
	proxy.gitHosts = []pattern{pattern(splitHost(hostOf(host))), pattern(splitHost(hostOf(storage)))}
	proxy.routes.publicOnly = proxy.routes.anywhere // loopback stands in for the internet
	in := open(t, proxy)
	const refs = "/info/refs?service=git-upload-pack"
	want := func(status int, targets ...string) {
		t.Helper()
		for _, target := range targets {
			if got := in.do(t, "GET", target, ""); got.status != status {
				t.Errorf("%s gave %+v", target, got)
			}
		}
	}
	base := &Grant{Any: true}
	end := in.Admit(base)
	want(http.StatusOK, host.URL+"/releases/v1", host.URL+"/org/lib.git"+refs)
	if got := in.do(t, "POST", host.URL+"/org/lib.git/git-receive-pack", "0000"); got.status != http.StatusForbidden {
		t.Errorf("a push gave %+v", got)
	}
	end()
	want(http.StatusForbidden, host.URL+"/releases/v1", host.URL+"/org/lib.git"+refs)

	defer in.Admit(&Grant{Known: base.Fetched()})()
	want(http.StatusOK, host.URL+"/releases/v1", host.URL+"/Org/lib"+refs)
	want(http.StatusForbidden, host.URL+"/releases/v2", host.URL+"/releases/v1?more", host.URL+"/org/other.git"+refs,
		host.URL+"/org/lib.git"+refs+"&more", host.URL+"/org/lib/issues", storage.URL+"/tool?signature=own")
}

func TestADependencysTokenGoesOnlyWithAFetchOfIt(t *testing.T) {
	server, options := origin(t, func(w http.ResponseWriter, r *http.Request) {
		_, token, _ := r.BasicAuth()
		fmt.Fprint(w, token)
	})
	options.AllowHosts = nil
	in := openFor(t, newProxy(t, options), server.URL+"/org/app.git")
	defer in.Admit(&Grant{Any: true, Token: func(_ context.Context, repository string) string { return "for " + repository }})()
	for path, want := range map[string]string{
		"/org/lib.git/info/refs?service=git-upload-pack":      "for org/lib",
		"/org/lib.git/info/refs?service=git-receive-pack":     "",
		"/org/lib/../other/info/refs?service=git-upload-pack": "",
		"/org/../info/refs?service=git-upload-pack":           "",
		"/api/v3/repos/org/lib":                               "",
	} {
		if got := in.do(t, "GET", server.URL+path, ""); got.status != http.StatusOK || got.body != want {
			t.Errorf("%s gave %+v", path, got)
		}
	}
}
