package server_test

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
)

// allowance is how often a turn may call each route.
type allowance map[string]int

// within insists that all that act sets off stays within the allowance. Edits that show
// progress are left out, since their number depends on how long each phase takes.
func within(r *servertest.Rig, allowed allowance, act func()) {
	r.Helper()
	r.Idle()
	before := len(r.Hub.Requests())
	act()
	r.Idle()
	made := allowance{}
	for _, request := range r.Hub.Requests()[before:] {
		if route := request.Route(); route != "GET /app/hook/deliveries" && !showsProgress(request) {
			made[route]++
		}
	}
	for route, times := range made {
		if times > allowed[route] {
			r.Errorf("%s was called %d times, and %d should do", route, times, allowed[route])
		}
	}
}

func showsProgress(request localhub.Request) bool {
	return request.Method == http.MethodPatch && bytes.Contains(request.Body, []byte("state=working"))
}

// warm returns a rig that has taken one turn, since tokens and what the server learns of its App outlast a turn.
func warm(t *testing.T) (*servertest.Rig, localhub.Pull) {
	t.Helper()
	r := start(t, nil)
	_, pull := r.Fix()
	return r, pull
}

func TestFirstTurnMakesFewCalls(t *testing.T) {
	r, _ := warm(t)
	within(r, allowance{
		"GET REPO/collaborators/USER/permission": 1,
		"GET REPO":                               1,
		"GET REPO/issues/N":                      1,
		"GET REPO/issues/N/comments":             1,
		"GET REPO/pulls":                         1,

		"POST REPO/issues/N/reactions":          1,
		"POST REPO/issues/N/comments":           1,
		"POST REPO/pulls":                       1,
		"POST REPO/check-runs":                  1,
		"POST REPO/pulls/N/requested_reviewers": 1,
		"PATCH REPO/issues/comments/N":          1,

		"GET REPO/info/refs":         3,
		"POST REPO/git-upload-pack":  2,
		"POST REPO/git-receive-pack": 1,
	}, func() { r.Fix() })
}

func TestFeedbackTurnMakesFewCallsAndTwoMoreForEachThread(t *testing.T) {
	for _, threads := range []int{1, 10} {
		t.Run(fmt.Sprint(threads, " threads"), func(t *testing.T) {
			r, pull := warm(t)
			r.Play(scripted.Forever(servertest.Steady))
			within(r, allowance{
				"GET REPO/pulls/N":                       3,
				"GET REPO/pulls/N/reviews":               1,
				"GET REPO/pulls/N/comments":              1,
				"GET REPO/issues/N":                      1,
				"GET REPO/issues/N/comments":             2,
				"GET REPO/collaborators/USER/permission": 1,
				"GET REPO/commits/N/check-runs":          1,
				"GET REPO/commits/N/status":              1,

				"POST REPO/issues/N/comments":          1,
				"PATCH REPO/pulls/N":                   1,
				"POST REPO/check-runs":                 1,
				"POST REPO/pulls/N/comments/N/replies": threads,
				"POST /api/graphql":                    1 + threads,
				"PATCH REPO/issues/comments/N":         1,

				"GET REPO/info/refs":         3,
				"POST REPO/git-upload-pack":  2,
				"POST REPO/git-receive-pack": 1,
			}, func() {
				// Only the review is announced, so that no late webhook for a comment has the run look again.
				held := withheld(r, func() {
					r.Repo.Review(maintainer, pull.Number, localhub.ReviewSpec{Comments: inline(threads, servertest.WantsChange+" (%d)")})
				})
				r.Hub.Deliver(held[slices.IndexFunc(held, func(d localhub.Delivery) bool { return d.Event == "pull_request_review" })])
				r.Outcome(pull.Number, 1, task.Satisfied)
			})
			for _, thread := range r.Repo.Threads(pull.Number) {
				equal(t, "resolved", thread.Resolved, true)
			}
		})
	}
}

func TestPublishingThatIsTriedAgainDoesNotEditTheStatusEachTime(t *testing.T) {
	r := start(t, nil)
	r.Hub.Inject(localhub.Fault{Path: `git-receive-pack`, Status: http.StatusRequestTimeout, Times: 3})
	r.Fix()
	equal(t, "pushes tried", r.Hub.Count("POST", `git-receive-pack`), 4)
	edits := slices.DeleteFunc(r.Hub.Requests(), func(request localhub.Request) bool {
		return !showsProgress(request) || !bytes.Contains(request.Body, []byte("Publishing"))
	})
	if len(edits) > 1 {
		t.Errorf("%d edits said that it is publishing", len(edits))
	}
}
