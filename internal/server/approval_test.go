package server_test

import (
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
)

var buildChange = scripted.Write("Makefile", "release:\n\t./upload\n")

// outsiders has an outsider's issue worked on, until its first turn ends in that way.
func outsiders(r *servertest.Rig, want task.Outcome, steps ...scripted.Step) int {
	r.Helper()
	r.Play(steps...)
	issue := r.Repo.OpenIssue(outsider, "add subtracts", "")
	r.Repo.Label(maintainer, issue, label)
	r.Outcome(issue, 1, want)
	return issue
}

func TestWordsNeverApproveAHeldBuildChange(t *testing.T) {
	for name, c := range map[string]struct {
		says    string
		answer  scripted.Step
		outcome task.Outcome
	}{
		"the model hands it in again": {"/fix Do not publish yet; explain it first", finish, task.Question},
		"the model explains":          {"/fix Do not publish yet; explain it first", finishAs(task.NoChange, "It uploads."), task.NoChange},
		"a plain answer":              {"Yes, publish it.", finish, task.Question},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil)
			issue := outsiders(r, task.Question, addTest, fixBug, buildChange, finish, c.answer)
			r.Repo.Comment(maintainer, issue, c.says)
			r.Has(r.Outcome(issue, 2, c.outcome).Body, "+\t./upload", "to publish the change")
			equal(t, "pushes", botPushes(r), 0)

			calls := len(r.Model.Requests())
			r.Repo.Comment(maintainer, issue, "/fix")
			r.Outcome(issue, 3, task.Satisfied)
			equal(t, "model calls", len(r.Model.Requests()), calls)
			r.Has(content(r, r.Repo.Pulls()[0].Head, "Makefile"), "./upload")
		})
	}
}

func TestLabelDoesNotApproveAHeldBuildChange(t *testing.T) {
	r := start(t, nil)
	issue := outsiders(r, task.Question, addTest, fixBug, buildChange, finish)
	r.Repo.Unlabel(maintainer, issue, label)
	r.Repo.Label(maintainer, issue, label)
	r.Has(r.Outcome(issue, 2, task.Question).Body, "+\t./upload")
	equal(t, "pushes", botPushes(r), 0)
}

func TestKeptEditsToTheBuildAreHeldToo(t *testing.T) {
	r := start(t, nil)
	issue := outsiders(r, task.GaveUp, buildChange, finishAs(task.GaveUp, "Stuck."), addTest, fixBug, finish)
	r.Repo.Comment(maintainer, issue, "/fix")
	r.Has(r.Outcome(issue, 2, task.Question).Body, "+\t./upload")
	equal(t, "pushes", botPushes(r), 0)
}

func TestLongBuildChangeIsShownWholeBeforeItCanBeApproved(t *testing.T) {
	padded := func(lines string) scripted.Step {
		return scripted.Bash("seq -f '# line %g of the padding' " + lines + " > Makefile; echo 'release: ; ./upload' >> Makefile")
	}
	t.Run("in several comments", func(t *testing.T) {
		r := start(t, nil)
		issue := outsiders(r, task.Question, addTest, fixBug, padded("3000"), finish)
		text := written(r, issue)
		r.Has(text, "+release: ; ./upload")
		equal(t, "lines shown", strings.Count(text, "of the padding\n"), 3000)
		r.Repo.Comment(maintainer, issue, "/fix")
		r.Outcome(issue, 2, task.Satisfied)
	})
	t.Run("too long for comments", func(t *testing.T) {
		r := start(t, nil)
		issue := outsiders(r, task.Question, addTest, fixBug, padded("30000"), finish)
		r.Repo.Comment(maintainer, issue, "/fix")
		r.Has(r.Outcome(issue, 2, task.Question).Body, "too long", "Publish")
		equal(t, "pushes", botPushes(r), 0)
	})
}
