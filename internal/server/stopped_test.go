package server_test

import (
	"testing"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/server/servertest"
)

// inTheQuiet has act happen while a review waits for its turn, and then lets later turns start promptly.
// Of the review's webhooks only the first has arrived by then, and the others are returned.
func inTheQuiet(t *testing.T, act func(r *servertest.Rig, pull int)) (*servertest.Rig, localhub.Pull, []localhub.Delivery) {
	t.Helper()
	r := prepare(t, nil)
	prompt := r.Settings.Server.FeedbackQuiet
	r.Settings.Server.FeedbackQuiet = time.Hour
	_, pull := r.Start().Fix()
	review := withheld(r, func() {
		r.Repo.Review(reviewer, pull.Number, localhub.ReviewSpec{Body: "A stopped body.", Comments: inline(2, "A stopped point %d.")})
	})
	r.Hub.Deliver(review[0])
	r.Admitted()
	act(r, pull.Number)
	r.Idle()
	r.Stop()
	r.Settings.Server.FeedbackQuiet = prompt
	return r.Start(), pull, review[1:]
}

func stopTheTurn(r *servertest.Rig, pull int) {
	r.Repo.Comment(maintainer, pull, "/fix --stop")
	r.Outcome(pull, 1, task.Cancelled)
}

func TestStoppedFeedbackWaitsForAPerson(t *testing.T) {
	for name, resume := range map[string]string{"a command": "/fix", "more feedback": "Please go on after all."} {
		t.Run(name, func(t *testing.T) {
			r, pull, late := inTheQuiet(t, stopTheTurn)
			r.Play(answerAll())
			r.Repo.ReportCheck(localhub.Check{Name: "fine", SHA: pull.Head, Conclusion: "success"})
			r.Idle()
			r.Repo.Push(maintainer, localhub.Commit{Files: files{"NEWS": "news\n"}})
			for _, d := range late {
				r.Hub.Deliver(d)
			}
			r.Idle()
			equal(t, "turns", len(r.Statuses(pull.Number)), 1)

			r.Repo.ReportCheck(localhub.Check{Name: "lint", SHA: pull.Head, Conclusion: "failure", Log: lintLog})
			r.Outcome(pull.Number, 2, task.NoChange)
			r.Has(r.Prompt(), "missing title")
			r.Lacks(r.Prompt(), "A stopped")

			r.Repo.Comment(maintainer, pull.Number, resume)
			r.Outcome(pull.Number, 3, task.NoChange)
			r.Has(r.Prompt(), "A stopped body.", "A stopped point 0.", "A stopped point 1.")
		})
	}
}

func TestReopeningTakesUpTheFeedbackThatClosingCutOff(t *testing.T) {
	r, pull, _ := inTheQuiet(t, func(r *servertest.Rig, pull int) { r.Repo.Close(maintainer, pull) })
	r.Play(answerAll())
	r.Repo.Reopen(maintainer, pull.Number)
	r.Outcome(pull.Number, 1, task.NoChange)
	r.Has(r.Prompt(), "A stopped point 1.")
}
