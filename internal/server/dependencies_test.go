package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
)

func TestListedPrivateDependenciesServeOnlyAPrivateRepository(t *testing.T) {
	t.Parallel()
	r := servertest.New(t, localhub.RepoSpec{Private: true})
	lib := r.Hub.CreateRepo(localhub.RepoSpec{Name: "lib-a", Private: true, Files: files{"a": "secret of lib\n"}})
	r.Hub.CreateRepo(localhub.RepoSpec{Name: "unlisted", Private: true, CloneOf: lib.Dir})
	const module = "[submodule %q]\npath = %[1]s\nurl = ../%s.git\n"
	pinned := lib.Branches()["main"]
	r.Repo.Push(maintainer, localhub.Commit{
		Submodules: files{"module": pinned, "other": pinned},
		Files: files{
			".gitmodules":     fmt.Sprintf(module, "module", "lib-a") + fmt.Sprintf(module, "other", "unlisted"),
			".ai/config.yaml": servertest.Config + "setup_command: git clone -q git@127.0.0.1:" + localhub.Owner + "/lib-a.git ~/lib\n",
		},
	})
	r.Settings.Sandbox.PrivateDependencies = []string{localhub.Owner + "/lib-*"}
	r.Start()

	r.Play(scripted.Bash("echo $(cat module/a ~/lib/a; ls other) end; env; cat module/.git/config ~/lib/.git/config"), addTest, fixBug, finish)
	issue := labelled(r)
	r.Outcome(issue, 1, task.Satisfied)
	seen := r.Requests("coder")[1].Text()
	r.Has(seen, "secret of lib secret of lib end")
	r.Lacks(seen, r.Hub.Tokens()...)
	r.Has(written(r, issue), "/unlisted` is private or gone", "AGENTFIX_PRIVATE_DEPENDENCIES")
	for _, request := range r.Hub.Requests() {
		if body := string(request.Body); strings.HasSuffix(request.Path, "/access_tokens") && strings.Contains(body, "lib-a") {
			equal(t, "the token's scope", strings.TrimSpace(body), `{"repositories":["lib-a"],"permissions":{"contents":"read"}}`)
		}
	}

	r.Repo.MakePublic()
	fetches := r.Hub.Count("POST", "/lib-a")
	issue = labelled(r)
	r.Outcome(issue, 1, task.Failed)
	r.Has(written(r, issue), "counts only for a repository that GitHub says is private")
	equal(t, "fetches of the dependency", r.Hub.Count("POST", "/lib-a"), fetches)
}
