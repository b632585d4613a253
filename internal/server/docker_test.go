package server_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

func TestALabelBecomesAProvenPullRequestInDocker(t *testing.T) {
	daemon, image := sandboxtest.Docker(t)
	t.Setenv("DOCKER_HOST", daemon)
	var downloads atomic.Int32
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		downloads.Add(1)
		_, _ = w.Write([]byte("true\n"))
	}))
	t.Cleanup(mirror.Close)
	project := configured("setup_command: curl -fsS -o ~/library.sh " + mirror.URL + "\nservice_command: touch /tmp/served\n")
	project["tests/test_environment.sh"] = ". ~/library.sh && [ -e /tmp/served ] && [ -e /.dockerenv ]\n"
	r := servertest.New(t, localhub.RepoSpec{Files: servertest.Project(project)})
	r.Settings.Sandbox.Engine, r.Settings.Sandbox.Image = "docker", image
	r.Settings.Sandbox.AllowHosts = []string{mirror.Listener.Addr().String()}
	r.Start()

	r.Fix(fixBug, finish, addTest, scripted.Bash("git status --short"), finish)

	r.Has(r.Prompt(), "adds no test", " M calc.sh")
	equal(t, "the files of the commit", r.Repo.Git("diff", "--name-only", "main", "agent-fix-1"), "calc.sh\ntests/test_add.sh")
	r.Fix()
	equal(t, "runs of setup in two turns", downloads.Load(), 1)
}
