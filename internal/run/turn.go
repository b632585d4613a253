package run

import (
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/task"
)

// Turn is one stretch of work in a run. All of it is stored after each stage.
type Turn struct {
	ID    string
	RunID string
	// Seq places the start of the turn among the run's requests. Those below it were passed on by the turn before.
	Seq     int64
	Created time.Time
	// Started is set once a worker has taken it from the queue.
	Started bool

	Stage Stage
	// Faults counts the transient faults that have put the present stage back in the queue.
	Faults int
	// Result is nil until the work has ended, and stays so for a turn that found nothing to do.
	Result *task.Result

	Scope    Scope
	Work     Work
	Delivery Delivery
	Status   Status
}

// Scope is what a turn has taken on.
type Scope struct {
	// Consumed lists the Seq of each request that the turn has dealt with. The others start the next turn.
	Consumed []int64 `json:"consumed,omitempty"`
	// Asked is what people wanted of the turn, for later turns to remember.
	Asked string `json:"asked,omitempty"`
	// Automatic is set when no person asked for the turn.
	Automatic bool `json:"automatic,omitempty"`
	PlanOnly  bool `json:"plan_only,omitempty"`
	// SkippedEdits is set when the turn left an earlier turn's unpublished edits to a later one.
	SkippedEdits bool `json:"passed_over,omitempty"`
	// Continued is set when the next turn is to take up the feedback that did not fit.
	Continued bool `json:"continued,omitempty"`
}

// AskedWith is Asked, followed by those of the requests' instructions that it lacks.
func (s Scope) AskedWith(requests []Request) string {
	asked := s.Asked
	for _, r := range requests {
		if text := r.Instructions(); r.Intent == Ask && !strings.Contains("\n"+asked+"\n", "\n"+text+"\n") {
			asked = strings.TrimSpace(asked + "\n\n" + text)
		}
	}
	return asked
}

// Work is how far the model's work has come.
type Work struct {
	// Round counts the times that the work started afresh. Each round has its own journal.
	Round int `json:"round,omitempty"`
	// Spent is the usage of the rounds before this one.
	Spent task.Usage `json:"-"`
	// Workspace tells the newest copy of the model's files from those left on other machines.
	Workspace string `json:"workspace,omitempty"`
	// OwnPatch is set when the stored patch holds nothing but the model's edits, so that it can be used without the brief.
	OwnPatch bool `json:"own_patch,omitempty"`
	// Ended is when the result was reached.
	Ended time.Time `json:"ended,omitzero"`
}

// Delivery is how far the result has come on its way to a pull request.
type Delivery struct {
	// Dated is the time of the commit, which makes it the same commit whenever it is made again.
	Dated time.Time `json:"dated,omitzero"`
	// Commit holds the result's tree. It is stored before it is pushed.
	Commit string `json:"commit,omitempty"`
	// Signed is set when Commit is GitHub's signed copy, which the mirror may lack.
	Signed bool `json:"signed,omitempty"`
	Pushed bool `json:"pushed,omitempty"`
	// Opened is set when it is this turn that opens the pull request.
	Opened bool `json:"opened,omitempty"`
	// Held is finished work that was not published. A bare command publishes it.
	Held *task.Result `json:"-"`
	// BuildDiff is the part of the held work that a person has to approve before it is pushed.
	BuildDiff string `json:"shown,omitempty"`
	// Report is what the turn wrote into the body of the pull request.
	Report string `json:"report,omitempty"`
	// Drafted is set while the pull request is a draft only because of the outcome.
	Drafted bool `json:"drafted,omitempty"`
}

// Published reports whether the turn's work is on the pull request.
func (d Delivery) Published() bool { return d.Pushed && d.Held == nil }

// Status is what is known of the turn's status comment.
type Status struct {
	// Page is the issue or pull request that holds the comment, once there is one.
	Page int `json:"page,omitempty"`
	// Waiting is the reason for a wait that the comment gives now, if it gives one.
	Waiting string `json:"waiting,omitempty"`
	// Lasting is set when the comment holds something that no later one repeats.
	Lasting bool `json:"lasting,omitempty"`
}

// HasChange reports whether the turn has a result that is meant for a branch.
func (t Turn) HasChange() bool {
	return t.Result != nil && t.Result.Outcome.Publishes() && t.Result.Tree != ""
}

// HoldsWork reports whether the turn has ended with finished work that waits to be published.
func (t Turn) HoldsWork() bool { return t.Delivery.Held != nil && t.Stage.HasOutcome() }

// IsApprovedBy reports whether a request approves the turn's BuildDiff, which comments showed at a time
// by GitHub's clock. When a comment arrived does not tell, since a delivery can be days late.
func (t Turn) IsApprovedBy(r Request, shown time.Time, shownWhole bool) bool {
	switch {
	case r.Command == nil || !r.Command.IsPlain() || r.Command.Instructions != "":
		return false
	case r.Trigger == API:
		return r.Approves == t.ID
	default:
		return shownWhole && r.Received.After(t.Work.Ended) && !r.At.Before(shown)
	}
}
