package server_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
)

var alreadyFixed = finishAs(task.NoChange, "It is fixed already.")

func answered(r *servertest.Rig, status int) bool {
	return slices.ContainsFunc(r.Hub.Deliveries(), func(d localhub.Delivery) bool { return d.Status == status })
}

func TestLabelAddedWhileTheServerIsDownStartsOneTurn(t *testing.T) {
	r := prepare(t, nil)
	r.Hub.SetPageSize(2)
	r.Play(alreadyFixed)
	issue := labelled(r)
	for range 3 {
		r.Issue()
	}
	r.Start().Outcome(issue, 1, task.NoChange)
	r.Idle()

	r.Stop()
	r.Start()
	missed := r.Hub.Deliveries()[1]
	equal(t, "the missed event", missed.Action, "labeled")
	equal(t, "the answer to the same delivery after a restart", r.Hub.Deliver(missed), http.StatusOK)
	r.Idle()
	equal(t, "redeliveries", r.Hub.Count("POST", `/attempts$`), 1)
	equal(t, "comments", len(r.Repo.Comments(issue)), 1)
}

func TestFullDiskRefusesADeliveryThatTheTimerThenRecovers(t *testing.T) {
	r := prepare(t, nil)
	dir := r.Settings.DataDir
	if out, err := exec.CommandContext(t.Context(), "mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", dir).CombinedOutput(); err != nil {
		t.Skipf("only root can make a small disk: %s", out)
	}
	t.Cleanup(func() { r.Must(exec.Command("umount", "--lazy", dir).Run()) })
	process := r.Spawn(webOnly)
	r.WaitFor("the first look for missed deliveries", func() bool { return r.Hub.Count("GET", `/deliveries$`) > 0 })

	filler := filepath.Join(dir, "filler")
	if os.WriteFile(filler, make([]byte, 8<<20), 0o600) == nil {
		t.Fatal("the disk did not fill")
	}
	labelled(r)
	r.Must(r.Hub.Flush(t.Context()))
	equal(t, "the answer", r.Hub.Deliveries()[1].Status, http.StatusServiceUnavailable)
	status, _ := process.Get("/healthz", "")
	equal(t, "health", status, http.StatusServiceUnavailable)

	r.Must(os.Remove(filler))
	status, _ = process.Get("/healthz", "")
	equal(t, "health", status, http.StatusOK)
	r.WaitFor("the delivery to be stored", func() bool { return answered(r, http.StatusAccepted) })
}

func TestRateLimitSilencesOneInstallationAndHoldsUpNoOther(t *testing.T) {
	r := prepare(t, nil)
	r.Settings.Server.Workers, r.Settings.Server.AllowedOwners = 1, []string{"*"}
	r.Start()
	other := r.Hub.CreateRepo(localhub.RepoSpec{Owner: "other", Files: servertest.Project(nil), Writers: []string{maintainer}})
	r.Hub.Inject(localhub.Fault{Method: "PATCH", Path: `/example/`, Body: "state=no_change", Status: http.StatusForbidden, RetryAfter: time.Hour})
	wait := during(r, alreadyFixed, func() {
		labelled(r)
		labelled(r)
	})
	r.Play(alreadyFixed)
	labelled(r)
	wait()
	limited := func(request localhub.Request) bool { return request.Injected }
	r.WaitFor("the limit", func() bool { return slices.ContainsFunc(r.Hub.Requests(), limited) })

	issue := other.OpenIssue(maintainer, "add subtracts", "", label)
	r.WaitFor("the other installation's outcome", func() bool {
		statuses := other.TurnStatuses(issue)
		return len(statuses) == 1 && statuses[0].State == string(task.NoChange)
	})
	requests := r.Hub.Requests()
	for _, request := range requests[slices.IndexFunc(requests, limited)+1:] {
		if strings.Contains(request.Path, "/repos/example/") {
			t.Errorf("%s %s was sent during the limit", request.Method, request.Path)
		}
	}
	equal(t, "model calls", len(r.Model.Requests()), 2)
}

func TestQueuedRequestShowsItThoughTheFirstTryFailed(t *testing.T) {
	r := prepare(t, nil)
	r.Settings.Server.Workers = 1
	r.Start()
	r.Hub.Inject(localhub.Fault{Method: "POST", Path: `/issues/2/comments$`, Status: http.StatusInternalServerError, Times: 3})
	busy, reached, _ := r.Pause(alreadyFixed)
	r.Play(busy)
	labelled(r)
	reached()
	queued := labelled(r)
	r.WaitFor("the status comment", func() bool { return len(r.Statuses(queued)) == 1 })
	equal(t, "state", r.Statuses(queued)[0].State, "queued")
}

func TestFinishedWorkWaitsForThePartOfGitHubThatIsDown(t *testing.T) {
	r := start(t, nil)
	// Each is more than the tries that a step gets while the rest of GitHub answers.
	r.Hub.Inject(localhub.Fault{Method: "POST", Path: `/pulls$`, Status: http.StatusServiceUnavailable, Times: 16})
	r.Hub.Inject(localhub.Fault{Method: "PATCH", Body: "state=satisfied", Status: http.StatusInternalServerError, Times: 16})
	r.Fix()
	equal(t, "model calls", len(r.Model.Requests()), 4)
}

func TestReviewADayLaterIsAnsweredAndOneAfterClosingIsNot(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	r.Hub.Advance(24 * time.Hour)
	r.Play(scripted.Forever(servertest.Steady))
	remark(r, reviewer, pull.Number, "Why this way?")
	r.Outcome(pull.Number, 1, task.NoChange)
	r.Idle()

	r.Repo.Close(maintainer, pull.Number)
	remark(r, reviewer, pull.Number, "And why here?")
	r.Idle()
	equal(t, "turns on the pull request", len(r.Statuses(pull.Number)), 1)
	equal(t, "model calls", len(r.Model.Requests()), 5)
}
