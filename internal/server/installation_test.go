package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/server/servertest"
	"github.com/agentfix/agentfix/internal/workspace"
)

func labels(repo *localhub.Repo) string { return strings.Join(repo.Labels(), " ") }

func TestInstallingCreatesTheLabelForAllowedOwners(t *testing.T) {
	r := start(t, nil)
	archived := r.Hub.CreateRepo(localhub.RepoSpec{Name: "archived", NotInstalled: true})
	archived.Archive()
	second := r.Hub.CreateRepo(localhub.RepoSpec{Name: "second", NotInstalled: true})
	strangers := r.Hub.CreateRepo(localhub.RepoSpec{Owner: "stranger", NotInstalled: true})
	r.Hub.Install(localhub.Owner)
	r.Hub.Install("stranger")
	r.Idle()
	equal(t, "labels", fmt.Sprint(r.Repo.Labels(), archived.Labels(), second.Labels(), strangers.Labels()), "[agent-fix] [] [agent-fix] []")

	added := r.Hub.CreateRepo(localhub.RepoSpec{Name: "added", NotInstalled: true})
	added.Install()
	second.Install()
	r.Idle()
	equal(t, "labels", labels(added)+" "+labels(second), "agent-fix agent-fix")
}

// installMany announces 1,000 repositories, of which only the first few exist.
func installMany(r *servertest.Rig, existing int) (repos []*localhub.Repo) {
	var listed []string
	for i := range 1000 {
		id, name := int64(i+1), fmt.Sprint("service-", i)
		if i < existing {
			repos = append(repos, r.Hub.CreateRepo(localhub.RepoSpec{Name: name}))
			id = repos[i].ID
		}
		listed = append(listed, fmt.Sprintf(`{"id": %d, "full_name": "example/%s"}`, id, name))
	}
	payload := fmt.Appendf(nil, `{"action": "created", "installation": {"id": %d}, "repositories": [%s]}`,
		r.Repo.InstallationID(), strings.Join(listed, ","))
	servertest.Equal(r, "answer", r.Hub.Deliver(localhub.Delivery{Event: "installation", Payload: payload}), http.StatusAccepted)
	return repos
}

func TestAThousandLabelsArePacedOutliveARestartAndHoldNothingUp(t *testing.T) {
	r := start(t, nil)
	repos := installMany(r, 7)
	r.WaitFor("the first batch", func() bool { return labels(repos[4]) == label })
	r.Stop()
	r.Start().Fix()
	r.WaitFor("the second batch", func() bool { return labels(repos[6]) == label })
	equal(t, "requests for the first label", r.Hub.Count("POST", `/service-0/labels$`), 1)
	if tokens := r.Hub.Count("POST", `/access_tokens$`); tokens > 130 {
		t.Errorf("%d tokens were asked for, which is no pace for 1,000 repositories", tokens)
	}

	r.Hub.Suspend(localhub.Owner)
	r.Idle()
}

// leftOf lists what the data directory holds of repositories.
func leftOf(r *servertest.Rig) (left []string) {
	for _, pattern := range []string{"mirrors/*", "environments/*", "workspaces/*", "patches/*"} {
		found, err := filepath.Glob(filepath.Join(r.Settings.DataDir, pattern))
		r.Must(err)
		left = append(left, found...)
	}
	return left
}

func TestLosingARepositoryCancelsItsWorkAndDeletesWhatIsKept(t *testing.T) {
	for name, lose := range map[string]func(*servertest.Rig){
		"suspended":                 func(r *servertest.Rig) { r.Hub.Suspend(localhub.Owner) },
		"uninstalled":               func(r *servertest.Rig) { r.Hub.Uninstall(localhub.Owner) },
		"removed":                   func(r *servertest.Rig) { r.Repo.Uninstall() },
		"transferred to a stranger": func(r *servertest.Rig) { r.Repo.Transfer("stranger") },
	} {
		t.Run(name, func(t *testing.T) {
			r := prepare(t, nil)
			r.Settings.Server.Workers = 1
			r.Start()
			never, reached, _ := r.Pause(finish)
			r.Play(fixBug, never)
			running := labelled(r)
			reached()
			queued := labelled(r)
			r.Admitted()
			if len(leftOf(r)) < 3 {
				t.Fatalf("a turn under way should have a mirror, a cache and a workspace: %v", leftOf(r))
			}

			lose(r)
			r.Idle()
			equal(t, "what is left", strings.Join(leftOf(r), " "), "")
			equal(t, "branches", len(r.Repo.Branches()), 1)
			equal(t, "model calls", len(r.Model.Requests()), 2)
			for _, issue := range []int{running, queued} {
				run, err := r.Store().RunAt(t.Context(), r.Repo.ID, issue)
				r.Must(err)
				turns, err := r.Store().FinishedTurns(t.Context(), run.ID)
				r.Must(err)
				equal(t, "outcome", turns[0].Result.Outcome, task.Cancelled)
				patch, err := r.Store().Patch(t.Context(), turns[0].ID)
				r.Must(err)
				equal(t, "saved patch", string(patch), "")
			}
		})
	}
}

func TestLosingAnInstallationDeletesTheMirrorsOfRepositoriesWithNoRun(t *testing.T) {
	for name, lose := range map[string]func(*servertest.Rig){
		"suspended": func(r *servertest.Rig) { r.Hub.Suspend(localhub.Owner) },
		"deleted, with no list of repositories": func(r *servertest.Rig) {
			payload := fmt.Appendf(nil, `{"action": "deleted", "installation": {"id": %d}}`, r.Repo.InstallationID())
			r.Hub.Deliver(localhub.Delivery{Event: "installation", Payload: payload})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := prepare(t, nil)
			r.Settings.Server.AllowedOwners = []string{"*"}
			r.Start()
			help := func(repo *localhub.Repo) (mirror string) {
				repo.Comment(maintainer, repo.OpenIssue(maintainer, "How does it work?", ""), "/fix --help")
				r.Idle()
				return workspace.MirrorDir(r.Settings.DataDir, strconv.FormatInt(repo.ID, 10))
			}
			lost := help(r.Repo)
			kept := help(r.Hub.CreateRepo(localhub.RepoSpec{Owner: "other", Files: servertest.Project(nil), Writers: []string{maintainer}}))
			r.Has(strings.Join(leftOf(r), " "), lost, kept)

			lose(r)
			r.Idle()
			equal(t, "what is left", strings.Join(leftOf(r), " "), kept)
		})
	}
}

func TestRemovingOneRepositoryLeavesTheOthersAndCanBeUndone(t *testing.T) {
	r := start(t, nil)
	other := r.Hub.CreateRepo(localhub.RepoSpec{Name: "other", Files: servertest.Project(nil), Writers: []string{maintainer}})
	r.Play(finishAs(task.NoChange, "It works."))
	other.OpenIssue(maintainer, "add subtracts", "", label)
	r.Idle()
	kept := strings.Join(leftOf(r), " ")
	r.Has(kept, workspace.MirrorDir(r.Settings.DataDir, strconv.FormatInt(other.ID, 10)))

	r.Repo.RejectPushes("No.")
	r.Play(addTest, fixBug, finish)
	issue := labelled(r)
	r.Outcome(issue, 1, task.Failed)
	r.Repo.Uninstall()
	r.Idle()
	equal(t, "what is left", strings.Join(leftOf(r), " "), kept)

	r.Repo.Install()
	r.Repo.RejectPushes("")
	r.Play(addTest, fixBug, finish)
	r.Repo.Comment(maintainer, issue, "/fix")
	r.Outcome(issue, 2, task.Satisfied)
}

func TestWorkFollowsARepositoryToAnotherInstallation(t *testing.T) {
	for name, announced := range map[string]bool{"announced": true, "webhooks lost": false} {
		t.Run(name, func(t *testing.T) {
			r := prepare(t, nil)
			r.Settings.Server.AllowedOwners = []string{"*"}
			r.Start()
			wait := during(r, finish, func() {
				if !announced {
					r.Hub.Hold()
				}
				r.Repo.Transfer("elsewhere")
				r.Repo.Rename("calculator")
			}, addTest, fixBug)
			issue := labelled(r)
			wait()
			r.Outcome(issue, 1, task.Satisfied)
			equal(t, "coder's calls", len(r.Requests("coder")), 3)
			run, err := r.Store().RunAt(t.Context(), r.Repo.ID, issue)
			r.Must(err)
			equal(t, "the run has the new name", run.Repo.FullName() == "elsewhere/calculator", announced)
		})
	}
}

func TestGitHubsOwnInstallationPayloadsAreAcceptedAndEnd(t *testing.T) {
	samples, _ := filepath.Glob("../../../shared/webhooks/installation*/*.json")
	if len(samples) == 0 {
		t.Skip("there are no sample payloads")
	}
	r := prepare(t, nil)
	r.Settings.Server.AllowedOwners = []string{"*"}
	r.Start()
	for _, sample := range samples {
		payload, err := os.ReadFile(sample)
		r.Must(err)
		var event struct{ Action string }
		r.Must(json.Unmarshal(payload, &event))
		want := http.StatusAccepted
		if slices.Contains([]string{"unsuspend", "new_permissions_accepted"}, event.Action) {
			want = http.StatusOK
		}
		equal(t, sample, r.Hub.Deliver(localhub.Delivery{Event: filepath.Base(filepath.Dir(sample)), Payload: payload}), want)
	}
	r.Idle()
}
