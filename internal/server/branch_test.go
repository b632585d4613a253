package server_test

import (
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
)

func TestLaterTurnBuildsOnTheRemoteHeadWhateverItIsCalled(t *testing.T) {
	r := prepare(t, nil)
	r.Settings.Server.AllowedOwners = []string{"*"}
	issue, pull := r.Start().Fix()
	theirs := r.Repo.Push(reviewer, localhub.Commit{Branch: pull.Head, Files: files{"NOTES": "mine\n", ".ai/rules/tone.md": "Be brief.\n"}})
	r.Repo.RenameBranch(pull.Head, "fix/add")
	r.Repo.Rename("calculator")
	r.Repo.Transfer("elsewhere")
	r.Play(touchUp("more"), changed())
	r.Repo.Comment(maintainer, issue, "/fix")
	r.Outcome(issue, 2, task.Satisfied)
	equal(t, "parent", r.Repo.Git("rev-parse", "fix/add^"), theirs)
	equal(t, "branches", len(r.Repo.Branches()), 2)
	r.Has(r.Requests("grader")[1].Text(), "NOTES")
}

func TestPushMadeMeanwhileIsBuiltOnAndProvenAgain(t *testing.T) {
	for name, c := range map[string]struct {
		theirs files
		then   []scripted.Step
		readme string
	}{
		"no conflict": {theirs: files{"NOTES": "mine\n"}, readme: "A calculator.\nours\n"},
		"a conflict": {theirs: files{"README.md": "A calculator.\ntheirs\n"}, readme: "both\n",
			then: []scripted.Step{scripted.Write("README.md", "both\n"), changed()}},
		"it breaks the tests": {theirs: files{"calc.sh": servertest.Buggy}, readme: "A calculator.\nours\n",
			then: []scripted.Step{fixBug, changed()}},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil)
			_, pull := r.Fix()
			var theirs string
			r.Hub.Hold()
			id := remark(r, reviewer, pull.Number, "Say so in the README.")
			wait := during(r, changed(fixed(id)), func() {
				theirs = r.Repo.Push(maintainer, localhub.Commit{Branch: pull.Head, Files: c.theirs})
			}, touchUp("ours"))
			r.Play(c.then...)
			r.Hub.Release()
			wait()
			r.Outcome(pull.Number, 1, task.Satisfied)
			equal(t, "parent", r.Repo.Git("rev-parse", pull.Head+"^"), theirs)
			equal(t, "README", content(r, pull.Head, "README.md"), c.readme)
			equal(t, "calc.sh", content(r, pull.Head, "calc.sh"), servertest.Fixed)
			equal(t, "pushes", botPushes(r), 2)
			equal(t, "gradings", len(r.Requests("grader")), 3)
			r.Has(r.Repo.Threads(pull.Number)[0].Comments[1].Body, "Fixed in "+r.Repo.Branches()[pull.Head])
		})
	}
}

func TestNothingIsPushedOnceThePullRequestIsMerged(t *testing.T) {
	for name, heard := range map[string]bool{"with its webhook": true, "without it": false} {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil)
			_, pull := r.Fix()
			wait := during(r, changed(), func() {
				if !heard {
					r.Hub.Hold()
				}
				r.Repo.Merge(maintainer, pull.Number)
				r.Repo.DeleteBranch(maintainer, pull.Head)
				r.Hub.TakeHeld()
				r.Hub.Release()
			}, touchUp("late"))
			remark(r, reviewer, pull.Number, "One more thing.")
			wait()
			r.Outcome(pull.Number, 1, task.Cancelled)
			r.Repo.Comment(reviewer, pull.Number, "And another.")
			r.Idle()
			equal(t, "branches", len(r.Repo.Branches()), 1)
			equal(t, "turns", len(r.Statuses(pull.Number)), 1)
			r.Lacks(everythingUnder(t, r.Settings.DataDir+"/mirrors"), r.Hub.Tokens()...)
		})
	}
}

func TestChangeThatMakesThePullRequestWorseIsOfferedNotPushed(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	r.Hub.Hold()
	id := remark(r, reviewer, pull.Number, "Multiply instead.")
	r.Play(scripted.Write("calc.sh", "add() { echo $(($1 * $2)); }\n"), scripted.Forever(changed(fixed(id))))
	r.Hub.Release()
	r.Has(r.Outcome(pull.Number, 1, task.MaxIterationsReached).Body, "not pushed", "+add() { echo $(($1 * $2)); }")
	equal(t, "head", r.Repo.Branches()[pull.Head], pull.HeadSHA)
	thread := r.Repo.Threads(pull.Number)[0]
	equal(t, "resolved", thread.Resolved, false)
	r.Has(thread.Comments[1].Body, "not pushed")
}

func TestOnlyADraftThatWeChoseBecomesReady(t *testing.T) {
	for command, staysDraft := range map[string]bool{"/fix": false, "/fix --draft": true} {
		t.Run(command, func(t *testing.T) {
			r := start(t, nil)
			r.Play(addTest, finish, finish, finish, fixBug, changed())
			issue := r.Issue()
			r.Repo.Comment(maintainer, issue, command)
			r.Outcome(issue, 1, task.MaxIterationsReached)
			pull := r.Repo.Pulls()[0]
			r.Repo.Comment(reviewer, pull.Number, "You forgot the fix itself.")
			r.Outcome(pull.Number, 1, task.Satisfied)
			equal(t, "draft", r.Repo.Pull(pull.Number).Draft, staysDraft)
		})
	}
}

func TestConflictIsMergedInOnceAPersonHasReviewed(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	base := r.Repo.Push(maintainer, localhub.Commit{Files: files{"calc.sh": "add() { echo $(($1 - $2)); } # sums\n", "NEWS": "news\n"}})
	r.Idle()
	equal(t, "turns before a review", len(r.Statuses(pull.Number)), 0)

	r.Play(scripted.Write("calc.sh", "add() { echo $(($1 + $2)); } # sums\n"), changed())
	r.Repo.Review(reviewer, pull.Number, localhub.ReviewSpec{State: localhub.Approved})
	r.Outcome(pull.Number, 1, task.Satisfied)
	equal(t, "parents", r.Repo.Git("log", "-1", "--format=%P", pull.Head), pull.HeadSHA+" "+base)
	equal(t, "NEWS", content(r, pull.Head, "NEWS"), "news\n")

	r.Idle()
	r.Play(scripted.Write("calc.sh", "add() { echo $(($1 + $2)); } # totals\n"), changed())
	r.Repo.Push(maintainer, localhub.Commit{Files: files{"calc.sh": "add() { echo $(($1 - $2)); } # totals\n"}})
	r.Outcome(pull.Number, 2, task.Satisfied)
	equal(t, "pushes", botPushes(r), 3)
}

const lintLog = "2027-01-01T10:00:00.1234567Z ##[group]Run lint\nREADME.md:1: error: missing title (0.12s)\n##[error]Process completed with exit code 1.\nPost job cleanup.\n"

func TestFailedCIIsChasedOnceAllChecksHaveFinished(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	r.Repo.ReportCheck(localhub.Check{Name: "slow", SHA: pull.Head})
	r.Repo.ReportCheck(localhub.Check{Name: "lint", SHA: pull.Head, Conclusion: "failure", Log: strings.Repeat("installing\n", 50000) + lintLog})
	r.Idle()
	equal(t, "turns while a check runs", len(r.Statuses(pull.Number)), 0)

	r.Play(touchUp("# Title"), changed())
	r.Repo.ReportCheck(localhub.Check{Name: "slow", SHA: pull.Head, Conclusion: "success"})
	r.Outcome(pull.Number, 1, task.Satisfied)
	r.Has(r.Prompt(), "lint", "error: missing title")
	equal(t, "the log is cut down", strings.Count(r.Prompt(), "installing") < 100, true)

	r.Repo.ReportCheck(localhub.Check{Name: "late", SHA: pull.HeadSHA, Conclusion: "failure", Log: lintLog})
	r.Repo.ReportCheck(localhub.Check{Name: "lint", SHA: pull.Head, Conclusion: "failure", Log: strings.ReplaceAll(lintLog, "0.12s", "0.31s")})
	r.Idle()
	equal(t, "turns", len(r.Statuses(pull.Number)), 1)
	equal(t, "notices", len(r.Notices(pull.Number)), 1)
	r.Has(r.Notices(pull.Number)[0].Body, "`lint`", "same way")
}

func TestFailedCIThatIsNotOursToFixIsReportedOnce(t *testing.T) {
	r := start(t, nil)
	r.Repo.ReportCheck(localhub.Check{Name: "docs", SHA: "main", Conclusion: "failure", Log: lintLog})
	_, pull := r.Fix()
	r.Repo.ReportCheck(localhub.Check{Name: "docs", SHA: pull.Head, Conclusion: "failure", Log: lintLog})
	r.Idle()
	r.Repo.ReportStatus(maintainer, localhub.Status{SHA: pull.Head, Context: "external", State: "failure"})
	r.Idle()
	r.Repo.ReportCheck(localhub.Check{Name: "fine", SHA: pull.Head, Conclusion: "success"})
	r.Idle()
	notices := r.Notices(pull.Number)
	equal(t, "notices", len(notices), 2)
	r.Has(notices[0].Body, "`docs`", "base")
	r.Has(notices[1].Body, "`external`", "no log")
	equal(t, "model calls", len(r.Model.Requests()), 4)
}
