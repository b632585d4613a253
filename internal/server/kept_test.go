package server_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
)

var badKey = scripted.Status(http.StatusUnauthorized, "{}")

func TestNextTurnStartsFromUnpublishedEditsOnAnyMachine(t *testing.T) {
	for outcome, last := range map[task.Outcome]scripted.Step{
		task.Question: finishAs(task.Question, "Round?"), task.NoChange: finishAs(task.NoChange, "Fine."),
		task.GaveUp: finishAs(task.GaveUp, "Stuck."), task.Failed: badKey,
	} {
		t.Run(string(outcome), func(t *testing.T) {
			r := start(t, nil)
			r.Play(addTest, fixBug, last, finish)
			issue := labelled(r)
			r.Has(r.Outcome(issue, 1, outcome).Body, "+"+servertest.Fixed, "next turn starts from")
			tip := r.Repo.Push(reviewer, localhub.Commit{Files: news})
			moveMachine(r)
			r.Repo.Comment(maintainer, issue, "/fix go on")
			r.Outcome(issue, 2, task.Satisfied)
			cleanOn(r, tip)
		})
	}
}

func TestKeptEditsOutliveWhatComesBetween(t *testing.T) {
	for name, between := range map[string]func(r *servertest.Rig){
		"a plan": func(r *servertest.Rig) {
			r.Play(finishAs(task.Planned, "Hand it in."))
			r.Repo.Comment(maintainer, 1, "/fix --plan")
			r.Outcome(1, 2, task.Planned)
		},
		"a turn that never began": func(r *servertest.Rig) {
			r.Repo.Comment(maintainer, 1, "/fix --base mian")
			r.Outcome(1, 2, task.Failed)
		},
		"a turn whose setup failed": func(r *servertest.Rig) {
			r.Repo.Push(maintainer, localhub.Commit{Files: configured("setup_command: exit 1\n")})
			r.Repo.Comment(maintainer, 1, "/fix")
			r.Outcome(1, 2, task.Failed)
			r.Repo.Push(maintainer, localhub.Commit{Files: configured("")})
		},
		"the end of their transcript": func(r *servertest.Rig) {
			r.Idle()
			r.Must(r.Store().Prune(r.Context(), time.Now().Add(time.Hour)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil)
			r.Play(addTest, fixBug, finishAs(task.GaveUp, "Stuck."))
			issue := labelled(r)
			r.Outcome(issue, 1, task.GaveUp)
			between(r)
			r.Play(finish)
			turns := len(r.Statuses(issue))
			r.Repo.Comment(maintainer, issue, "/fix hand it in")
			r.Outcome(issue, turns+1, task.Satisfied)
		})
	}
}

func TestKeptEditsThatConflictWithTheMovedBaseGoToTheModel(t *testing.T) {
	r := start(t, nil)
	r.Play(addTest, fixBug, finishAs(task.GaveUp, "Stuck."), scripted.Write("calc.sh", fixedSums), finish)
	issue := labelled(r)
	r.Outcome(issue, 1, task.GaveUp)
	tip := r.Repo.Push(reviewer, localhub.Commit{Files: files{"calc.sh": buggySums}})
	r.Repo.Comment(maintainer, issue, "/fix")
	r.Outcome(issue, 2, task.Satisfied)
	r.Has(r.Prompt(), "files in conflict")
	cleanOn(r, tip)
}

func TestInstructionsBuildOnWorkThatCouldNotBePublished(t *testing.T) {
	r := start(t, nil)
	r.Repo.RejectPushes("Not today.")
	r.Play(addTest, fixBug, finish, touchUp("more"), finish)
	issue := labelled(r)
	r.Outcome(issue, 1, task.Failed)
	r.Repo.RejectPushes("")
	r.Repo.Comment(maintainer, issue, "/fix say more")
	r.Outcome(issue, 2, task.Satisfied)
	r.Has(content(r, cleanOn(r, r.Repo.Branches()["main"]).Head, "README.md"), "more")
}

func TestTurnThatIsRedirectedKeepsItsEdits(t *testing.T) {
	r := start(t, nil)
	tip := r.Repo.Push(maintainer, localhub.Commit{Branch: "dev", Files: news})
	paused, reached, _ := r.Pause(finish)
	r.Play(addTest, fixBug, paused, finish)
	issue := labelled(r)
	reached()
	r.Repo.Comment(maintainer, issue, "/fix --base dev")
	r.Outcome(issue, 1, task.Satisfied)
	cleanOn(r, tip)
}

func TestWithheldChangeIsNotCalledDoneAndIsBuiltOn(t *testing.T) {
	r := start(t, configured("max_iterations: 1\n"))
	_, pull := r.Fix()
	r.Hub.Hold()
	id := remark(r, reviewer, pull.Number, "Say more.")
	r.Play(touchUp("more"), scripted.Write("calc.sh", servertest.Buggy), changed(fixed(id)), fixBug, changed(fixed(id)))
	r.Hub.Release()
	r.Outcome(pull.Number, 1, task.MaxIterationsReached)
	r.Lacks(r.Repo.Threads(pull.Number)[0].Comments[1].Body, "Done", "Fixed")

	theirs := r.Repo.Push(reviewer, localhub.Commit{Branch: pull.Head, Files: news})
	r.Repo.Comment(maintainer, pull.Number, "/fix keep adding")
	r.Outcome(pull.Number, 2, task.Satisfied)
	equal(t, "parent", parents(r, pull.Head), theirs)
	equal(t, "README", content(r, pull.Head, "README.md"), "A calculator.\nmore\n")
	thread := r.Repo.Threads(pull.Number)[0]
	equal(t, "resolved", thread.Resolved, true)
	r.Has(thread.Comments[2].Body, "Fixed in "+r.Repo.Branches()[pull.Head])
}

func TestReplyThatClaimsAFixWithNoEditSaysThatNothingWasPushed(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	r.Hub.Hold()
	r.Play(finishAs(task.NoChange, "Fine.", fixed(remark(r, reviewer, pull.Number, "Say more."))))
	r.Hub.Release()
	r.Outcome(pull.Number, 1, task.NoChange)
	thread := r.Repo.Threads(pull.Number)[0]
	equal(t, "resolved", thread.Resolved, false)
	r.Has(thread.Comments[1].Body, "Nothing was changed")
}

func TestUnfinishedMergeGoesOnAsAMerge(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	r.Repo.Push(maintainer, localhub.Commit{Files: files{"calc.sh": buggySums}})
	r.Play(scripted.Write("calc.sh", fixedSums), badKey, changed())
	r.Repo.Comment(maintainer, pull.Number, "/fix")
	r.Outcome(pull.Number, 1, task.Failed)
	tip := r.Repo.Push(maintainer, localhub.Commit{Files: news})
	r.Repo.Comment(maintainer, pull.Number, "/fix go on")
	r.Outcome(pull.Number, 2, task.Satisfied)
	cleanOn(r, pull.HeadSHA+" "+tip)
	equal(t, "files", content(r, pull.Head, "calc.sh")+content(r, pull.Head, "NEWS"), fixedSums+"news\n")
}

func TestStoppedEditsWaitForAPerson(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	paused, reached, _ := r.Pause(finish)
	r.Play(scripted.Write("STOPPED", "stopped\n"), paused, touchUp("# Title"), changed(), changed())
	r.Repo.Comment(maintainer, pull.Number, "/fix add a file")
	reached()
	stopTheTurn(r, pull.Number)

	r.Repo.ReportCheck(localhub.Check{Name: "lint", SHA: pull.Head, Conclusion: "failure", Log: lintLog})
	r.Outcome(pull.Number, 2, task.Satisfied)
	equal(t, "after a turn that CI started", content(r, pull.Head, "STOPPED"), "")
	r.Repo.Comment(maintainer, pull.Number, "/fix go on after all")
	r.Outcome(pull.Number, 3, task.Satisfied)
	equal(t, "after a person's", content(r, pull.Head, "STOPPED"), "stopped\n")
}

func TestTurnThatIsStoppedBetweenTwoWorkersKeepsItsEdits(t *testing.T) {
	r := start(t, nil)
	paused, reached, _ := r.Pause(finish)
	r.Play(addTest, fixBug, paused)
	issue := labelled(r)
	reached()
	r.Stop()
	found, err := r.Store().RunAt(r.Context(), r.Repo.ID, issue)
	r.Must(err)
	_, err = r.Store().Submit(r.Context(), run.Request{Intent: run.Stop, Repo: found.Repo}, found)
	r.Must(err)
	r.Has(r.Start().Outcome(issue, 1, task.Cancelled).Body, "+"+servertest.Fixed, "2 model calls")
}

func TestFixForOnePointIsPushedBesideAQuestionOnAnother(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	r.Hub.Hold()
	ids := r.Repo.Review(reviewer, pull.Number, localhub.ReviewSpec{Comments: inline(2, "Point %d.")}).Comments
	r.Play(touchUp("more"), finishAs(task.Question, "Should it round?", fixed(ids[0]), task.Reply{ID: ids[1], Body: "Up or down?"}))
	r.Hub.Release()
	r.Outcome(pull.Number, 1, task.Satisfied)
	threads := r.Repo.Threads(pull.Number)
	r.Has(content(r, pull.Head, "README.md"), "more")
	r.Has(threads[0].Comments[1].Body, "Fixed in "+r.Repo.Branches()[pull.Head])
	equal(t, "the question", threads[1].Comments[1].Body, "Up or down?")
	equal(t, "resolved", [2]bool{threads[0].Resolved, threads[1].Resolved}, [2]bool{true, false})
}
