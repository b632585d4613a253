package server_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/server/servertest"
)

func withDefaults(r *servertest.Rig, spec localhub.RepoSpec, yaml string) *localhub.Repo {
	spec.Name, spec.Files = ".github", files{".ai/config.yaml": yaml}
	return r.Hub.CreateRepo(spec)
}

func TestRepositoryOverridesItsOrganisationExceptForDraftsAndLabels(t *testing.T) {
	r := prepare(t, files{".ai/config.yaml": "pull_request: {draft: false, labels: [own], trailer: Requested-by}\n"})
	r.Settings.Server.PullLabels = []string{"operators"}
	defaults := withDefaults(r, localhub.RepoSpec{Private: true}, servertest.Config+"pull_request: {draft: true, labels: [shared], trailer: Asked-by}\n")
	_, pull := r.Start().Fix()
	equal(t, "draft", pull.Draft, true)
	equal(t, "labels", strings.Join(pull.Labels, " "), "own shared operators")
	r.Has(r.Repo.Git("log", "-1", pull.Head), "Requested-by: ")

	for _, request := range r.Hub.Requests() {
		var minted struct{ Repositories []struct{ ID int64 } }
		if strings.HasSuffix(request.Path, "/access_tokens") && (json.Unmarshal(request.Reply, &minted) != nil || len(minted.Repositories) != 1) {
			t.Errorf("a token should open either %d or %d: %+v", r.Repo.ID, defaults.ID, minted)
		}
	}
}

func TestOperatorCanForceDrafts(t *testing.T) {
	r := prepare(t, configured("pull_request: {draft: false}\n"))
	r.Settings.Server.ForceDraft = true
	_, pull := r.Start().Fix()
	equal(t, "draft", pull.Draft, true)
}

func TestMissingOrganisationDefaultsCostNoRetries(t *testing.T) {
	for name, c := range map[string]struct {
		lay      func(*servertest.Rig)
		requests int
	}{
		"no such repository": {func(*servertest.Rig) {}, 0},
		"not installed":      {func(r *servertest.Rig) { withDefaults(r, localhub.RepoSpec{NotInstalled: true}, "broken: [") }, 0},
		"no such file":       {func(r *servertest.Rig) { r.Hub.CreateRepo(localhub.RepoSpec{Name: ".github"}) }, 2},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil)
			c.lay(r)
			r.Play(finishAs(task.NoChange, "It works."))
			r.Outcome(labelled(r), 1, task.NoChange)
			equal(t, "tokens", r.Hub.Count("POST", `/access_tokens$`), 2)
			equal(t, "requests", r.Hub.Count("GET", `/\.github/`), c.requests)
		})
	}
}

func TestOrganisationDefaultsCountOnceTheAppIsInstalledThere(t *testing.T) {
	r := start(t, nil)
	defaults := withDefaults(r, localhub.RepoSpec{NotInstalled: true}, "pull_request: {draft: true}\n")
	_, pull := r.Fix()
	equal(t, "draft", pull.Draft, false)
	defaults.Install()
	r.Idle()
	_, pull = r.Fix()
	equal(t, "draft", pull.Draft, true)
}

func TestOrganisationDefaultsThatCannotBeReadStopTheTurnBeforeAnySpend(t *testing.T) {
	r := start(t, nil)
	withDefaults(r, localhub.RepoSpec{}, "provider: openai\r\ntest_timeout: soon\r\n")
	r.Has(r.Outcome(labelled(r), 1, task.Failed).Body, "`example/.github/.ai/config.yaml`, line 2")

	r.Hub.Inject(localhub.Fault{Path: `/contents/`, Status: http.StatusBadGateway, Times: localhub.Always})
	r.Has(r.Outcome(labelled(r), 1, task.Failed).Body, "example/.github", "502")
	equal(t, "model calls", len(r.Model.Requests()), 0)
}
