package server_test

import (
	"context"
	"flag"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/proof"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
)

func TestMain(m *testing.M) {
	proof.DefaultRepeats = proof.Repeats{Without: 1, With: 1, Old: 2, New: 2} // Nothing here is left to chance, and repeats would triple the time.
	// Several tests mostly wait, for a lease or a timer. The command line, which is parsed later, still wins.
	_ = flag.Set("test.parallel", "8")
	os.Exit(m.Run())
}

// crashes kills the built server from within GitHub or the model, and starts it again.
type crashes struct {
	*servertest.Rig
	running chan *servertest.Process
	killed  chan struct{}
}

func newCrashes(t *testing.T) *crashes {
	t.Helper()
	c := &crashes{Rig: prepare(t, nil), running: make(chan *servertest.Process, 1), killed: make(chan struct{}, 1)}
	c.running <- c.Spawn()
	return c
}

func (c *crashes) kill() {
	select {
	case process := <-c.running:
		process.Kill()
		c.killed <- struct{}{}
	case <-c.Context().Done():
	}
}

// around kills the server as a request arrives, and again once its repetition has taken effect.
func (c *crashes) around(effect localhub.Fault) {
	effect.Do, effect.Drop = c.kill, true
	c.Hub.Inject(effect)
	effect.AfterEffect = true
	c.Hub.Inject(effect)
}

func (c *crashes) restart(times int) {
	c.Helper()
	for range times {
		select {
		case <-c.killed:
			c.running <- c.Spawn()
		case <-time.After(3 * time.Minute):
			c.Fatal("the server never came to the point of the crash")
		}
	}
}

// fixAndReview takes a first turn and a feedback turn, each with two crashes that arrange sets up.
func (c *crashes) fixAndReview(arrangeFirst, arrangeFeedback func()) {
	c.Helper()
	arrangeFirst()
	issue := labelled(c.Rig)
	c.restart(2)
	c.Outcome(issue, 1, task.Satisfied)
	c.Idle()
	pull := c.Repo.Pulls()[0]
	equal(c, "check runs", len(c.Repo.Checks(pull.Head)), 1)

	arrangeFeedback()
	remark(c.Rig, reviewer, pull.Number, servertest.WantsChange)
	c.restart(2)
	c.Outcome(pull.Number, 1, task.Satisfied)
	c.Idle()

	thread := c.Repo.Threads(pull.Number)[0]
	equal(c, "pull requests", len(c.Repo.Pulls()), 1)
	equal(c, "pushes", botPushes(c.Rig), 2)
	equal(c, "comments on the issue", len(c.Repo.Comments(issue)), 1)
	equal(c, "comments on the pull request", len(c.Repo.Comments(pull.Number)), 1)
	equal(c, "comments in the thread", len(thread.Comments), 2)
	equal(c, "resolved", thread.Resolved, true)
	equal(c, "check runs", len(c.Repo.Checks(pull.Head)), 1)
	equal(c, "reviewers", strings.Join(c.Repo.Pull(pull.Number).Reviewers, " "), maintainer)
}

func TestKillAroundEachWriteDoublesNothing(t *testing.T) {
	t.Parallel()
	post := func(path string) localhub.Fault { return localhub.Fault{Method: "POST", Path: path} }
	comment, push, check := post(`/issues/\d+/comments$`), post(`git-receive-pack`), post(`/check-runs$`)
	outcome := localhub.Fault{Method: "PATCH", Path: `/issues/comments/`, Body: "state=satisfied"}
	for name, c := range map[string]struct {
		first, feedback localhub.Fault
		// A status comment is written beside the work, so its crash can cut a model call short.
		paidTwice int
	}{
		"status comment":                 {comment, comment, 4},
		"push":                           {push, push, 0},
		"pull request, then its body":    {post(`/pulls$`), localhub.Fault{Method: "PATCH", Path: `/pulls/\d+$`}, 0},
		"check run":                      {check, check, 0},
		"review request, then the reply": {post(`/requested_reviewers$`), post(`/replies$`), 0},
		"reaction, then resolving":       {post(`/reactions$`), localhub.Fault{Path: `/graphql$`, Body: "resolveReviewThread"}, 0},
		"outcome":                        {outcome, outcome, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newCrashes(t)
			r.Play(scripted.Forever(servertest.Writer))
			r.fixAndReview(func() { r.around(c.first) }, func() { r.around(c.feedback) })
			equal(t, "NOTES.md", content(r.Rig, r.Repo.Pulls()[0].Head, "NOTES.md"), servertest.Notes)
			if calls := len(r.Model.Requests()); calls < 6 || calls > 6+c.paidTwice {
				t.Errorf("%d model calls, where two turns take 6", calls)
			}
		})
	}
}

func TestKillDuringAModelCallRepeatsOnlyThatCall(t *testing.T) {
	r := newCrashes(t)
	// Worker and grader each make two calls, and the second is cut short once in each turn.
	var workerDoomed, graderDoomed atomic.Bool
	second := func(doomed *atomic.Bool, first, then scripted.Step) scripted.Step {
		return scripted.Forever(scripted.Func(func(_ context.Context, req scripted.Request) scripted.Step {
			if req.Last().Role != "tool" {
				return first
			}
			if doomed.Swap(false) {
				r.kill()
			}
			return then
		}))
	}
	r.Play(second(&workerDoomed, servertest.Steady, servertest.Steady))
	r.Grade(second(&graderDoomed, scripted.Bash("cat calc.sh"), scripted.Pass()))
	doom := func() {
		workerDoomed.Store(true)
		graderDoomed.Store(true)
	}
	r.fixAndReview(doom, doom)
	equal(t, "calc.sh", content(r.Rig, r.Repo.Pulls()[0].Head, "calc.sh"), servertest.Fixed)
	equal(t, "coder's calls", len(r.Requests("coder")), 6)
	equal(t, "grader's calls", len(r.Requests("grader")), 6)
}

func TestTurnThatCrashesThreeTimesFailsAndKeepsItsEdits(t *testing.T) {
	r := newCrashes(t)
	r.Play(addTest, fixBug, scripted.Forever(scripted.Func(func(context.Context, scripted.Request) scripted.Step {
		r.kill()
		return finish
	})))
	issue := labelled(r.Rig)
	r.restart(3)
	r.Has(r.Outcome(issue, 1, task.Failed).Body, "went down 3 times", "/fix", "+"+servertest.Fixed)
	equal(t, "model calls", len(r.Model.Requests()), 5)

	r.Play(finish)
	r.Repo.Comment(maintainer, issue, "/fix")
	r.Outcome(issue, 2, task.Satisfied)
}

func TestCommentOfACrashedTurnGetsItsOutcomeThoughNothingIsLeftToDo(t *testing.T) {
	r := newCrashes(t)
	_, pull := r.Fix(scripted.Forever(servertest.Writer))
	r.Hub.Inject(localhub.Fault{Method: "POST", Path: `/issues/\d+/comments$`, AfterEffect: true, Do: r.kill})
	remark(r.Rig, reviewer, pull.Number, servertest.WantsChange)
	<-r.killed
	r.Repo.Close(maintainer, pull.Number)
	r.Spawn()
	r.Outcome(pull.Number, 1, task.Cancelled)
	equal(t, "pushes", botPushes(r.Rig), 1)
}
