package server_test

import (
	"testing"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
)

func TestStopThatIsDeliveredAfterALaterCommandStopsNothing(t *testing.T) {
	unlabel := func(repo *localhub.Repo) { repo.Unlabel(maintainer, 1, label) }
	for name, c := range map[string]struct {
		stop func(*localhub.Repo)
		gap  time.Duration
	}{
		"the label's removal":          {unlabel, time.Minute},
		"the label's removal, at once": {unlabel, 0},
		"a comment":                    {func(repo *localhub.Repo) { repo.Comment(maintainer, 1, "/fix --stop") }, time.Minute},
		"closing":                      {func(repo *localhub.Repo) { repo.Close(maintainer, 1); repo.Reopen(maintainer, 1) }, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil)
			r.Play(alreadyFixed)
			issue := labelled(r)
			r.Outcome(issue, 1, task.NoChange)
			r.Idle()
			late := withheld(r, func() { c.stop(r.Repo) })
			r.Hub.Advance(c.gap)
			wait := during(r, alreadyFixed, func() { r.Hub.Deliver(late[0]) })
			r.Repo.Comment(maintainer, issue, "/fix")
			wait()
			r.Outcome(issue, 2, task.NoChange)
		})
	}
}

func TestRemovalRightAfterACommandStopsIt(t *testing.T) {
	r := start(t, nil)
	r.Play(alreadyFixed)
	issue := labelled(r)
	r.Outcome(issue, 1, task.NoChange)
	paused, _, _ := r.Pause(finish)
	r.Play(paused)
	r.Repo.Comment(maintainer, issue, "/fix")
	r.Repo.Unlabel(maintainer, issue, label)
	r.Outcome(issue, 2, task.Cancelled)
}
