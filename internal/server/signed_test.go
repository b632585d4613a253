package server_test

import (
	"net/http"
	"sync"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
)

func signing(t *testing.T, more files) *servertest.Rig {
	t.Helper()
	r := start(t, more)
	r.Repo.RejectPushes(localhub.SignedCommits)
	return r
}

// signedHead insists that the branch ends in a signed commit which the run knows as its own.
func signedHead(r *servertest.Rig, pull localhub.Pull) string {
	r.Helper()
	head := r.Repo.Branches()[pull.Head]
	run, err := r.Store().RunAt(r.Context(), r.Repo.ID, pull.Number)
	r.Must(err)
	servertest.Equal(r, "signed", r.Repo.Verified(head), true)
	servertest.Equal(r, "the run's head", run.Head, head)
	servertest.Equal(r, "check runs on it", len(r.Repo.Checks(head)), 1)
	servertest.Equal(r, "branches", len(r.Repo.Branches()), 2)
	return head
}

func TestRuleForSignaturesGetsTheProvenTreeSigned(t *testing.T) {
	r := signing(t, files{"old.txt": "old\n", "moved.txt": "moved\n"})
	kinds := scripted.Bash(`rm old.txt; mkdir -p docs; mv moved.txt docs/; : > docs/empty.txt; ln -s ../calc.sh docs/link
		printf 'caf\351\r\n' > docs/été.txt; chmod +x calc.sh`)
	_, pull := r.Fix(addTest, fixBug, kinds, finish)
	head := signedHead(r, pull)
	equal(t, "files", r.Repo.Git("-c", "core.quotePath=false", "diff", "--no-renames", "--name-status", "main", head),
		"M\tcalc.sh\nA\tdocs/empty.txt\nA\tdocs/link\nA\tdocs/moved.txt\nA\tdocs/été.txt\nD\tmoved.txt\nD\told.txt\nA\ttests/test_add.sh")
	equal(t, "bytes", content(r, head, "docs/été.txt"), "caf\xe9\r\n")
	r.Has(r.Repo.Git("log", "-1", head), "Make add add", "Co-authored-by: maintainer")
	r.Has(r.Repo.Pulls()[0].Body, head[:7])

	r.Play(touchUp("more"), changed())
	r.Repo.Comment(maintainer, pull.Number, "/fix say more")
	r.Outcome(pull.Number, 1, task.Satisfied)
	equal(t, "parent", r.Repo.Git("rev-parse", signedHead(r, pull)+"^"), head)
	equal(t, "pushes", botPushes(r), 2)
}

func TestSigningIsRepeatedSafelyAfterARestart(t *testing.T) {
	for _, path := range []string{"/git/blobs$", "/git/commits$", "/git/refs$"} {
		t.Run(path, func(t *testing.T) {
			r := signing(t, nil)
			landed := make(chan struct{})
			r.Hub.Inject(localhub.Fault{Path: path, AfterEffect: true, Stall: true, Do: sync.OnceFunc(func() { close(landed) })})
			r.Play(addTest, fixBug, finish)
			issue := labelled(r)
			<-landed
			r.Stop()
			r.Start().Outcome(issue, 1, task.Satisfied)
			signedHead(r, r.Repo.Pulls()[0])
			equal(t, "pushes", botPushes(r), 1)
			equal(t, "model calls", len(r.Model.Requests()), 4)
		})
	}
}

func TestSignedCommitNeverReplacesAPushMadeMeanwhile(t *testing.T) {
	r := signing(t, nil)
	_, pull := r.Fix()
	r.Hub.Inject(localhub.Fault{Path: "/git/commits$", Do: func() {
		r.Repo.Push(reviewer, localhub.Commit{Branch: pull.Head, Files: files{"NEWS": "news\n"}})
	}})
	r.Play(touchUp("more"), changed())
	r.Repo.Comment(maintainer, pull.Number, "/fix say more")
	r.Outcome(pull.Number, 1, task.Satisfied)
	head := signedHead(r, pull)
	r.Has(content(r, head, "NEWS")+content(r, head, "README.md"), "news", "more")
	equal(t, "pushes", botPushes(r), 2)
}

func TestCommitThatCannotBeSignedNamesTheRuleAndKeepsThePatch(t *testing.T) {
	for says, spoil := range map[string]func(*servertest.Rig){
		"did not sign": func(r *servertest.Rig) { r.Hub.StopSigning() },
		"No way": func(r *servertest.Rig) {
			r.Hub.Inject(localhub.Fault{Path: "/git/refs$", Status: http.StatusUnprocessableEntity, Message: "No way"})
		},
		"not the proven tree": func(r *servertest.Rig) { r.Hub.LoseTreeEntries() },
	} {
		t.Run(says, func(t *testing.T) {
			r := signing(t, nil)
			spoil(r)
			r.Play(addTest, fixBug, finish)
			r.Has(r.Outcome(labelled(r), 1, task.Failed).Body, "requires signed commits", says, "+"+servertest.Fixed)
			equal(t, "branches", len(r.Repo.Branches()), 1)
		})
	}
}

func TestSignedBranchIsReusedWhenOnlyThePullRequestFailed(t *testing.T) {
	r := signing(t, nil)
	r.Hub.Inject(localhub.Fault{Method: "POST", Path: `/pulls$`, Status: http.StatusUnprocessableEntity, Message: "No way"})
	r.Play(addTest, fixBug, finish)
	issue := labelled(r)
	r.Outcome(issue, 1, task.Failed)
	r.Repo.Comment(maintainer, issue, "/fix")
	r.Outcome(issue, 2, task.Satisfied)
	signedHead(r, r.Repo.Pulls()[0])
	equal(t, "pushes", botPushes(r), 1)
}
