package server_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/server/servertest"
)

// GitHub's times are whole seconds, so they may or may not tell which of two events came first.
var gaps = map[string]time.Duration{"at once": 0, "a minute apart": time.Minute}

// backwards delivers the webhooks of act last first.
func backwards(r *servertest.Rig, act func()) {
	r.Helper()
	for _, d := range slices.Backward(withheld(r, act)) {
		r.Hub.Deliver(d)
		r.Admitted()
	}
}

func TestLabelThatIsGoneAgainStartsNothingThoughItIsDeliveredLast(t *testing.T) {
	for name, gap := range gaps {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil)
			r.Play(alreadyFixed)
			issue := r.Issue()
			backwards(r, func() {
				r.Repo.Label(maintainer, issue, label)
				r.Hub.Advance(gap)
				r.Repo.Unlabel(maintainer, issue, label)
			})
			r.Idle()
			equal(t, "comments and reactions", len(r.Repo.Comments(issue))+len(r.Repo.Issue(issue).Reactions), 0)

			r.Repo.Label(maintainer, issue, label)
			r.Outcome(issue, 1, task.NoChange)
		})
	}
}

func TestLateLabelDoesNotRestartARunThatItsRemovalCameAfter(t *testing.T) {
	r := start(t, nil)
	r.Play(alreadyFixed, alreadyFixed)
	issue := r.Issue()
	r.Repo.Comment(maintainer, issue, "/fix")
	r.Outcome(issue, 1, task.NoChange)
	backwards(r, func() {
		r.Repo.Label(maintainer, issue, label)
		r.Repo.Unlabel(maintainer, issue, label)
	})
	r.Idle()
	equal(t, "turns", len(r.Statuses(issue)), 1)
}

func TestRemovalThatWasUndoneStopsNothingThoughItIsDeliveredLast(t *testing.T) {
	for name, gap := range gaps {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil)
			wait := during(r, alreadyFixed, func() {
				backwards(r, func() {
					r.Repo.Unlabel(maintainer, 1, label)
					r.Hub.Advance(gap)
					r.Repo.Label(maintainer, 1, label)
				})
			})
			issue := labelled(r)
			wait()
			r.Outcome(issue, 1, task.NoChange)
		})
	}
}

// The issue that GitHub's API shows can lag behind its webhooks.
func TestLabelEventsInOrderAreBelievedWhateverTheIssueShows(t *testing.T) {
	for name, shown := range map[string]bool{"never the label": false, "always the label": true} {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil)
			paused, reached, _ := r.Pause(finish)
			r.Play(paused, alreadyFixed)
			issue := r.Issue()
			events := withheld(r, func() {
				r.Repo.Label(maintainer, issue, label)
				if !shown {
					r.Repo.Unlabel(maintainer, issue, label)
				}
			})
			send := func(action string) {
				payload := bytes.Replace(events[0].Payload, []byte(`"action":"labeled"`), []byte(`"action":"`+action+`"`), 1)
				r.Hub.Deliver(localhub.Delivery{Event: "issues", Payload: payload})
			}
			send("labeled")
			reached()
			send("unlabeled")
			r.Outcome(issue, 1, task.Cancelled)
			send("labeled")
			r.Outcome(issue, 2, task.NoChange)
		})
	}
}
