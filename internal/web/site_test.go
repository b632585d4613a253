package web_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/server/servertest"
	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/internal/web/api"
	"github.com/agentfix/agentfix/internal/web/runs"
)

const token = "the-operators-token"

// site is a running server with an API token.
type site struct{ *servertest.Rig }

func newSite(t *testing.T, spec localhub.RepoSpec) site {
	t.Parallel()
	rig := servertest.New(t, spec)
	rig.Settings.Server.APIToken = token
	return site{rig.Start()}
}

// answer is a response that has been read.
type answer struct {
	*http.Response
	rig  *servertest.Rig
	body string
}

func (s site) send(client *http.Client, method, address, body string, headers ...string) answer {
	s.Helper()
	if strings.HasPrefix(address, "/") {
		address = s.URL + address
	}
	request, err := http.NewRequestWithContext(s.Context(), method, address, strings.NewReader(body))
	s.Must(err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := client.Do(request)
	s.Must(err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	s.Must(err)
	return answer{response, s.Rig, string(data)}
}

// is insists on the status, and on parts of the body.
func (a answer) is(status int, parts ...string) answer {
	a.rig.Helper()
	if a.StatusCode != status {
		a.rig.Fatalf("%s %s answered %d, not %d:\n%s", a.Request.Method, a.Request.URL, a.StatusCode, status, a.body)
	}
	a.rig.Has(a.body, parts...)
	return a
}

func (a answer) lacks(parts ...string) answer {
	a.rig.Helper()
	a.rig.Lacks(a.body, parts...)
	return a
}

// find returns the first group of a pattern in a page.
func (a answer) find(pattern string) string {
	a.rig.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(a.body)
	if match == nil {
		a.rig.Fatalf("nothing matches %s in:\n%s", pattern, a.body)
	}
	return html.UnescapeString(match[1])
}

func decode[T any](a answer) (value T) {
	a.rig.Helper()
	a.rig.Must(json.Unmarshal([]byte(a.body), &value))
	return value
}

// description allows no field that it does not list, so that the API cannot grow without it.
var description = sync.OnceValues(func() (*openapi3.T, error) {
	doc, err := openapi3.NewLoader().LoadFromData(api.Description)
	if err != nil {
		return nil, err
	}
	for _, schema := range doc.Components.Schemas {
		if schema.Value.Type.Is("object") {
			schema.Value.AdditionalProperties.Has = new(false)
		}
	}
	return doc, nil
})

var router = sync.OnceValues(func() (routers.Router, error) {
	doc, err := description()
	if err != nil {
		return nil, err
	}
	return legacy.NewRouter(doc)
})

// api calls the API, and holds the answer, and a request that was accepted, to the description.
func (s site) api(method, path, body string, headers ...string) answer {
	s.Helper()
	headers = append([]string{"Authorization", "Bearer " + token, "Content-Type", "application/json"}, headers...)
	a := s.send(http.DefaultClient, method, api.Root+path, body, headers...)

	routes, err := router()
	s.Must(err)
	request, err := http.NewRequestWithContext(s.Context(), method, api.Root+path, strings.NewReader(body))
	s.Must(err)
	request.Header = a.Request.Header
	route, parameters, err := routes.FindRoute(request)
	s.Must(err)
	input := &openapi3filter.RequestValidationInput{
		Request: request, Route: route, PathParams: parameters,
		Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc},
	}
	if a.StatusCode < http.StatusBadRequest {
		s.Must(openapi3filter.ValidateRequest(s.Context(), input))
	}
	if a.Header.Get("Content-Type") != "text/event-stream" {
		s.Must(openapi3filter.ValidateResponse(s.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: input, Status: a.StatusCode, Header: a.Header, Body: io.NopCloser(bytes.NewBufferString(a.body)),
		}))
	}
	return a
}

func (s site) start(order string, headers ...string) api.Accepted {
	s.Helper()
	return decode[api.Accepted](s.api("POST", "/runs", order, headers...).is(http.StatusAccepted))
}

// ended waits for a run's outcome by reading its stream to the end, and insists on it.
func (s site) ended(id, state string) runs.Run {
	s.Helper()
	s.api("GET", "/runs/"+id+"/events", "", "Accept", "text/event-stream").is(http.StatusOK, "event: end")
	got := s.api("GET", "/runs/"+id, "").is(http.StatusOK)
	run := decode[runs.Run](got)
	if run.State != state {
		s.Fatalf("the run should end as %s: %s", state, got.body)
	}
	return run
}

func (s site) list(query string) runs.Page {
	s.Helper()
	return decode[runs.Page](s.api("GET", "/runs?"+query, "").is(http.StatusOK))
}

// exec changes the server's database, to set up what would take long to bring about.
func (s site) exec(statement string, args ...any) {
	s.Helper()
	driver, source := "pgx", s.Settings.Server.DatabaseURL
	if source == "" {
		driver, source = "sqlite", store.File(s.Settings.DataDir)+"?_pragma=busy_timeout(60000)"
	}
	db, err := sql.Open(driver, source)
	s.Must(err)
	defer db.Close()
	_, err = db.ExecContext(s.Context(), statement, args...)
	s.Must(err)
}

func (s site) json(value any) string {
	data, err := json.Marshal(value)
	s.Must(err)
	return string(data)
}

// browser keeps cookies and follows redirects.
type browser struct {
	site
	client *http.Client
	csrf   string
}

func (s site) browser() *browser {
	jar, err := cookiejar.New(nil)
	s.Must(err)
	return &browser{site: s, client: &http.Client{Jar: jar}}
}

// as signs a person in with GitHub.
func (s site) as(login string) *browser {
	s.Helper()
	b := s.browser()
	b.post(b.get("/auth/github?next=/account").Request.URL.String(), "login", login).is(http.StatusOK, "<h1>"+login)
	return b.ready()
}

func (s site) asOperator() *browser {
	s.Helper()
	b := s.browser()
	b.post("/login", "token", token).is(http.StatusOK, "Operator")
	return b.ready()
}

func (b *browser) ready() *browser {
	b.Helper()
	b.csrf = b.get("/account").find(`name="csrf" value="(\w+)"`)
	return b
}

func (b *browser) get(address string) answer {
	b.Helper()
	return b.send(b.client, "GET", address, "")
}

// post sends a form of names and values, with the session's CSRF token.
func (b *browser) post(address string, fields ...string) answer {
	b.Helper()
	form := url.Values{"csrf": {b.csrf}}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return b.send(b.client, "POST", address, form.Encode(), "Content-Type", "application/x-www-form-urlencoded")
}
