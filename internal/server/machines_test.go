package server_test

import (
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
	"github.com/agentfix/agentfix/internal/store/storetest"
)

const webOnly, workerOnly = "AGENTFIX_ROLE=web", "AGENTFIX_ROLE=worker"

func onPostgres(t *testing.T) *servertest.Rig {
	t.Helper()
	r := prepare(t, nil)
	r.Settings.Server.DatabaseURL = storetest.PostgresURL(t)
	return r
}

// eventually polls for what GitHub cannot signal.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestKilledTurnGoesOnOnAnotherMachine(t *testing.T) {
	r := onPostgres(t)
	first := r.Spawn(r.Disk())
	cutShort, reached, _ := r.Pause(finish)
	again, reachedAgain, resume := r.Pause(finish)
	r.Play(addTest, fixBug, cutShort, again)
	issue := labelled(r)
	reached()
	first.Kill()
	killed := time.Now()
	r.Spawn(r.Disk())
	reachedAgain()
	t.Logf("the model was asked again after %s", time.Since(killed))
	resume()

	r.Outcome(issue, 1, task.Satisfied)
	calls := r.Requests("coder")
	equal(t, "coder's calls", len(calls), 4)
	equal(t, "the repeated call", string(calls[3].Raw), string(calls[2].Raw))
	equal(t, "comments", len(r.Repo.Comments(issue)), 1)
}

// Each hand-over would count as a crash, and the third would fail the turn, if the lease were left to run out.
func TestTerminatedTurnIsHandedBackAndNeverGoesOnFromOlderFiles(t *testing.T) {
	r := onPostgres(t)
	here, there := r.Disk(), r.Disk()
	issue := labelled(r)
	for i, step := range []scripted.Step{addTest, fixBug, touchUp("back here")} {
		cutShort, reached, _ := r.Pause(finish)
		r.Play(step, cutShort)
		process := r.Spawn([]string{here, there}[i%2])
		reached()
		process.Terminate()
	}
	r.Play(finish)
	r.Spawn(there)
	r.Outcome(issue, 1, task.Satisfied)
	r.Has(content(r, r.Repo.Pulls()[0].Head, "README.md"), "back here")
	equal(t, "calc.sh", content(r, r.Repo.Pulls()[0].Head, "calc.sh"), servertest.Fixed)

	r.Idle()
	r.Spawn(here)
	eventually(t, "the files left here to be swept", func() bool {
		left, _ := filepath.Glob(filepath.Join(strings.TrimPrefix(here, "AGENTFIX_DATA_DIR="), "workspaces", "*"))
		return len(left) == 0
	})
}

func TestPausedWorkerThatWakesPublishesNothing(t *testing.T) {
	r := onPostgres(t)
	sleeper := r.Spawn(r.Disk())
	verdict, reached, resume := r.Pause(scripted.Pass())
	r.Play(addTest, fixBug, finish)
	r.Grade(verdict)
	issue := labelled(r)
	reached()
	r.WaitFor("the status comment", func() bool { return len(r.Statuses(issue)) == 1 })
	sleeper.Signal(syscall.SIGSTOP)
	resume()

	r.Spawn(r.Disk())
	r.Repo.Comment(maintainer, issue, "/fix --stop")
	r.Outcome(issue, 1, task.Cancelled)
	r.Idle()
	sleeper.Signal(syscall.SIGCONT)
	eventually(t, "the worker to notice", func() bool { return strings.Contains(sleeper.Log(), "lost the lease") })
	sleeper.Terminate()
	r.Outcome(issue, 1, task.Cancelled)
	equal(t, "pushes", botPushes(r), 0)
	equal(t, "comments", len(r.Statuses(issue)), 1)
}

func TestSteeringStoppingTheCapAndTheTimelineCrossProcesses(t *testing.T) {
	r := onPostgres(t)
	web, worker := r.Spawn(r.Disk(), webOnly), r.Spawn(r.Disk(), workerOnly)
	status, _ := worker.Get("/api/v1/runs", servertest.Token)
	equal(t, "the API on a worker", status, http.StatusNotFound)

	steered, reached, resume := r.Pause(fixBug)
	stopped, reachedStop, _ := r.Pause(finish)
	r.Play(addTest, steered, stopped)
	issue := labelled(r)
	reached()
	_, runs := web.Get("/api/v1/runs", servertest.Token)
	run := regexp.MustCompile(`"id":\s*"([^"]+)"`).FindStringSubmatch(runs)[1]
	eventually(t, "the timeline of the turn under way", func() bool {
		_, events := web.Get("/api/v1/runs/"+run+"/events", servertest.Token)
		return strings.Contains(events, "tests/test_add.sh")
	})
	r.Repo.Comment(maintainer, issue, "/fix Keep it on one line.")
	r.Admitted()
	resume()
	reachedStop()
	r.Has(r.Prompt(), "Keep it on one line.")
	r.Repo.Comment(maintainer, issue, "/fix --stop")
	r.Outcome(issue, 1, task.Cancelled)
	r.Has(worker.Log(), `"run":"`+run+`"`, `"turn":"`, `"delivery":"`+r.Hub.Deliveries()[1].GUID+`"`)

	// What one worker has spent counts for another.
	worker.Terminate()
	r.Spawn(r.Disk(), workerOnly, "AGENTFIX_MAX_DAILY_COST=0.000001")
	next := labelled(r)
	r.WaitFor("the status comment", func() bool { return len(r.Statuses(next)) == 1 })
	r.Has(r.Statuses(next)[0].Body, "state=queued", "daily cost cap")
	equal(t, "model calls", len(r.Model.Requests()), 3)
}

func TestTurnOutlastsADatabaseThatGoesAway(t *testing.T) {
	r := onPostgres(t)
	process := r.Spawn()
	unstored, reached, resume := r.Pause(fixBug)
	r.Play(addTest, unstored, fixBug, finish)
	issue := labelled(r)
	reached()

	giveBack := storetest.TakeAway(t, r.Settings.Server.DatabaseURL)
	resume()
	status, _ := process.Get("/healthz", "")
	equal(t, "health", status, http.StatusServiceUnavailable)
	r.Repo.Comment(maintainer, issue, "/fix --help")
	r.WaitFor("a delivery to be answered 503", func() bool { return answered(r, http.StatusServiceUnavailable) })
	eventually(t, "the turn to be interrupted", func() bool { return strings.Contains(process.Log(), "handing back") })
	giveBack()

	r.Outcome(issue, 1, task.Satisfied)
	equal(t, "coder's calls", len(r.Requests("coder")), 4)
	r.WaitFor("the refused delivery to be fetched again", func() bool { return len(r.Notices(issue)) == 1 })
}
