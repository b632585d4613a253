package server_test

import (
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
)

// during does something while the model decides to finish.
func during(r *servertest.Rig, last scripted.Step, act func(), steps ...scripted.Step) (wait func()) {
	paused, reached, resume := r.Pause(last)
	r.Play(append(steps, paused)...)
	return func() {
		r.Helper()
		reached()
		act()
		r.Admitted()
		resume()
	}
}

func everythingUnder(t *testing.T, dir string) string {
	t.Helper()
	var all strings.Builder
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			all.Write(data)
		}
		return nil
	})
	if all.Len() == 0 {
		t.Fatalf("nothing could be read under %s", dir)
	}
	return all.String()
}

func TestPassingFaultsStillGiveOnePullRequestAndOneComment(t *testing.T) {
	for name, fault := range map[string]localhub.Fault{
		"first clone is not found":      {Path: `info/refs`, Status: http.StatusNotFound},
		"clone is cut off":              {Path: `git-upload-pack`, Drop: true},
		"push is refused a token":       {Path: `git-receive-pack`, Status: http.StatusUnauthorized},
		"push lands unanswered":         {Method: "POST", Path: `git-receive-pack`, AfterEffect: true, Drop: true},
		"pull request lands unanswered": {Method: "POST", Path: `/pulls$`, AfterEffect: true, Status: http.StatusBadGateway},
		"pull request fails at first":   {Method: "POST", Path: `/pulls$`, Status: http.StatusBadGateway, Times: 4},
		"comment lands unanswered":      {Method: "POST", Path: `/issues/1/comments$`, AfterEffect: true, Drop: true},
		"check run lands unanswered":    {Method: "POST", Path: `/check-runs$`, AfterEffect: true, Status: http.StatusBadGateway},
		"edits are rate limited":        {Method: "PATCH", Path: `/comments/`, Status: http.StatusForbidden, RetryAfter: time.Second, Times: 2},
		"reactions are refused":         {Path: `/reactions$`, Status: http.StatusForbidden, Times: localhub.Always},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil)
			r.Hub.Inject(fault)
			issue, pull := r.Fix()
			r.Idle()
			equal(t, "pull requests", len(r.Repo.Pulls()), 1)
			equal(t, "branches", len(r.Repo.Branches()), 2)
			equal(t, "comments", len(r.Repo.Comments(issue)), 1)
			equal(t, "check runs", len(r.Repo.Checks(pull.Head)), 1)
			equal(t, "model calls", len(r.Model.Requests()), 4)
		})
	}
}

func TestWorkOutlivesWhatHappensMeanwhile(t *testing.T) {
	for name, meanwhile := range map[string]func(*servertest.Rig){
		"the token expires":   func(r *servertest.Rig) { r.Hub.Advance(61 * time.Minute) },
		"the base is renamed": func(r *servertest.Rig) { r.Repo.RenameBranch("main", "trunk") },
		"the base moves":      func(r *servertest.Rig) { r.Repo.Push(reviewer, localhub.Commit{Files: files{"NEWS": "news\n"}}) },
		"the base gains a workflow": func(r *servertest.Rig) {
			r.Repo.Push(reviewer, localhub.Commit{Files: files{".github/workflows/ci.yml": "on: [push]\n"}})
		},
		"the repository is renamed": func(r *servertest.Rig) { r.Repo.Rename("calculator") },
		"the status comment is deleted": func(r *servertest.Rig) {
			r.WaitFor("the status comment", func() bool { return len(r.Statuses(1)) == 1 })
			r.Repo.DeleteComment(maintainer, r.Statuses(1)[0].ID)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, files{".github/workflows/ci.yml": "on: push\n"})
			wait := during(r, finish, func() { meanwhile(r) }, addTest, fixBug)
			issue := labelled(r)
			wait()
			r.Outcome(issue, 1, task.Satisfied)
			equal(t, "calc.sh", content(r, r.Repo.Pulls()[0].Head, "calc.sh"), servertest.Fixed)
			equal(t, "coder's calls", len(r.Requests("coder")), 3)
		})
	}
}

func TestFinishedWorkWaitsOutAnOutage(t *testing.T) {
	r := start(t, nil)
	var recovered func()
	wait := during(r, finish, func() {
		recovered = r.Hub.Inject(localhub.Fault{Path: ".", Status: http.StatusServiceUnavailable, Times: localhub.Always})
	}, addTest, fixBug)
	issue := labelled(r)
	wait()
	probe := `/repos/example/project$`
	before := r.Hub.Count("GET", probe)
	r.WaitFor("the turn to find GitHub down", func() bool { return r.Hub.Count("GET", probe) > before })
	recovered()
	r.Outcome(issue, 1, task.Satisfied)
	equal(t, "model calls", len(r.Model.Requests()), 4)
}

func TestTurnFailsBeforeAnySpendWithTheCause(t *testing.T) {
	for name, c := range map[string]struct {
		spec  localhub.RepoSpec
		spoil func(*servertest.Rig)
		says  string
	}{
		"no commits": {spec: localhub.RepoSpec{Files: files{}}, spoil: func(*servertest.Rig) {}, says: "no commits"},
		"read-only contents": {says: "write permission for: contents", spoil: func(r *servertest.Rig) {
			r.Hub.SetPermission(localhub.Owner, "contents", localhub.Read)
		}},
		"clone keeps failing": {says: "could not be cloned", spoil: func(r *servertest.Rig) {
			r.Hub.Inject(localhub.Fault{Path: `info/refs`, Drop: true, Times: localhub.Always})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := servertest.New(t, c.spec).Start()
			c.spoil(r)
			body := r.Outcome(labelled(r), 1, task.Failed).Body
			r.Has(body, c.says, "/fix")
			r.Lacks(body, append(r.Hub.Tokens(), r.Settings.DataDir)...)
			equal(t, "model calls", len(r.Model.Requests()), 0)
		})
	}
}

func TestOneInstallationsTroubleEndsOnlyItsOwnWork(t *testing.T) {
	r := prepare(t, nil)
	r.Settings.Server.AllowedOwners = []string{"*"}
	r.Start()
	other := r.Hub.CreateRepo(localhub.RepoSpec{Owner: "suspended", Files: servertest.Project(nil), Writers: []string{maintainer}})
	r.Hub.Hold()
	other.OpenIssue(maintainer, "add subtracts", "", label)
	r.Hub.Suspend("suspended")
	r.Hub.Release()
	r.Fix()
	r.Idle()
	equal(t, "model calls", len(r.Model.Requests()), 4)
}

func TestUnpublishedWorkCanBeRecoveredAsTheCommentSays(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*servertest.Rig) (mend func())
		says  string
	}{
		"the pull request is refused": {says: "agent-fix-1", spoil: func(r *servertest.Rig) func() {
			return r.Hub.Inject(localhub.Fault{Method: "POST", Path: `/pulls$`, Status: 422, Message: "No way", Times: localhub.Always})
		}},
		"commits must be signed": {says: "signed commits", spoil: func(r *servertest.Rig) func() {
			r.Repo.RejectPushes(localhub.SignedCommits)
			r.Hub.StopSigning()
			return func() { r.Repo.RejectPushes("") }
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil)
			mend := c.spoil(r)
			r.Play(addTest, fixBug, finish)
			issue := labelled(r)
			body := r.Outcome(issue, 1, task.Failed).Body
			r.Has(body, c.says)

			steps := regexp.MustCompile("(?s)Check out `(\\w+)`.*?```diff\n(.*?\n)```.*?keeps it as `(\\S+)`").FindStringSubmatch(body)
			if steps == nil {
				t.Fatalf("no recovery steps in:\n%s", body)
			}
			recovery := exec.CommandContext(t.Context(), "sh", "-ec",
				`git clone -q "$1" . && git checkout -q "$2" && cat > change.patch && git apply change.patch && sh tests/test_add.sh && cmp change.patch "$3"`,
				"sh", r.Repo.Dir, steps[1], filepath.Join(r.Settings.DataDir, steps[3]))
			recovery.Dir, recovery.Stdin = t.TempDir(), strings.NewReader(steps[2])
			if out, err := recovery.CombinedOutput(); err != nil {
				t.Fatalf("following the steps: %v\n%s", err, out)
			}

			// The command publishes the same work with no model call, even once the mirror is gone.
			r.Idle()
			mend()
			r.Must(os.RemoveAll(filepath.Join(r.Settings.DataDir, "mirrors")))
			r.Repo.Comment(maintainer, issue, "/fix")
			r.Outcome(issue, 2, task.Satisfied)
			equal(t, "model calls", len(r.Model.Requests()), 4)
			equal(t, "branch", r.Repo.Pulls()[0].Head, "agent-fix-1")
		})
	}
}

func TestDraftIsMarkedInTheTitleWhereThereAreNone(t *testing.T) {
	t.Parallel()
	r := servertest.New(t, localhub.RepoSpec{NoDrafts: true}).Start()
	r.Play(addTest, finish, finish, finish)
	issue := labelled(r)
	r.Outcome(issue, 1, task.MaxIterationsReached)
	equal(t, "title", r.Repo.Pulls()[0].Title, "[Draft] Make add add")
	r.Play(fixBug, finish)
	r.Repo.Comment(maintainer, issue, "/fix")
	r.Outcome(issue, 2, task.Satisfied)
	equal(t, "title", r.Repo.Pulls()[0].Title, "Make add add")
}

func TestTurnGoesOnAfterARestart(t *testing.T) {
	r := start(t, nil)
	paused, reached, _ := r.Pause(finish)
	r.Play(addTest, fixBug, paused, finish)
	issue := labelled(r)
	reached()
	r.Stop()
	r.Start()
	r.Outcome(issue, 1, task.Satisfied)
	equal(t, "coder's calls", len(r.Requests("coder")), 4)
	equal(t, "comments", len(r.Repo.Comments(issue)), 1)
}

func TestRequestStaysQueuedAtTheDailyCapAcrossRestarts(t *testing.T) {
	r := prepare(t, nil)
	r.Settings.Limits.MaxDailyCost = 1e-9 // the scripted model has no price, and still counts
	r.Start().Fix()
	r.Stop()
	r.Start()
	issue := labelled(r)
	r.WaitFor("the status comment", func() bool { return len(r.Statuses(issue)) == 1 })
	status := r.Statuses(issue)[0]
	equal(t, "state", status.State, "queued")
	r.Has(status.Body, "daily", time.Now().UTC().AddDate(0, 0, 1).Format(time.DateOnly))
	r.Repo.Comment(maintainer, issue, "/fix --stop")
	r.Outcome(issue, 1, task.Cancelled)
	equal(t, "model calls", len(r.Model.Requests()), 4)
}
