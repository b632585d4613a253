package localhub_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/localhub/hubtest"
)

const (
	maintainer = "maintainer"
	reporter   = "reporter"
	workflow   = ".github/workflows/ci.yml"
)

// fixture is a private repository. The client's own tests cover the API's ordinary answers.
type fixture struct {
	*testing.T
	hub  *localhub.Hub
	repo *localhub.Repo
}

func setUp(t *testing.T) fixture {
	t.Helper()
	t.Parallel()
	hub := hubtest.New(t)
	return fixture{t, hub, hub.CreateRepo(localhub.RepoSpec{
		Private: true, Writers: []string{maintainer}, Files: map[string]string{"a.txt": "a\n", workflow: "on: push\n"},
	})}
}

func (f fixture) client() *github.Repo {
	f.Helper()
	app, err := github.NewApp(f.hub.Settings())
	f.ok(err)
	return app.Repo(f.repo.InstallationID(), f.repo.ID, f.repo.Owner(), f.repo.Name())
}

func (f fixture) appToken() string {
	f.Helper()
	token, err := f.client().Token(f.Context(), false)
	f.ok(err)
	return token
}

func (f fixture) openPull(body string) int {
	const branch = "fix"
	f.repo.Push(maintainer, localhub.Commit{Branch: branch, Files: map[string]string{"a.txt": branch + "\n"}})
	return f.repo.OpenPull(maintainer, localhub.PullSpec{Head: branch, Body: body})
}

// send makes a request under the repository's path. The status is zero when there was no answer.
func (f fixture) send(token, method, path string, body any) (status int, header http.Header) {
	f.Helper()
	var content io.Reader
	if body != nil {
		data, err := json.Marshal(body)
		f.ok(err)
		content = strings.NewReader(string(data))
	}
	req, err := http.NewRequestWithContext(f.Context(), method, f.hub.Settings().APIURL+"/repos/example/project"+path, content)
	f.ok(err)
	req.Header.Set("Content-Type", "application/json")
	if token != "" {
		req.Header.Set("Authorization", "token "+token)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, nil
	}
	defer resp.Body.Close()
	return resp.StatusCode, resp.Header
}

func (f fixture) comment(token, body string) int {
	f.Helper()
	status, _ := f.send(token, "POST", "/issues/1/comments", map[string]string{"body": body})
	return status
}

func (f fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) equal(what string, got, want any) {
	f.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		f.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
