package worker

import (
	"cmp"
	"slices"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/store"
)

// history is a run's finished turns, oldest first. Each has a result.
type history []store.Turn

// last is the newest turn, or one that has nothing to say.
func (h history) last() store.Turn {
	if len(h) == 0 {
		return store.Turn{Result: &task.Result{}}
	}
	return h[len(h)-1]
}

// lastPublished is the turn whose proof the pull request shows.
func (h history) lastPublished() (turn store.Turn, found bool) {
	for _, turn := range slices.Backward(h) {
		if turn.Progress.Published() {
			return turn, true
		}
	}
	return store.Turn{Result: &task.Result{}}, false
}

func (h history) usage() (total task.Usage) {
	for _, turn := range h {
		total = total.Plus(turn.Result.Usage)
	}
	return total
}

// unattended counts the turns since the last one that a person asked for, and names that one.
func (h history) unattended() (turns int, since string) {
	for _, turn := range slices.Backward(h) {
		if !turn.Progress.Automatic {
			return turns, turn.ID
		}
		turns++
	}
	return turns, ""
}

func (h history) pushed(commit string) bool {
	return slices.ContainsFunc(h, func(turn store.Turn) bool { return turn.Progress.Commit == commit })
}

// remind tells the task what earlier turns did, and binds it to what they declared.
func (h history) remind(t *task.Task) {
	for _, turn := range h {
		// A turn that never reached the model leaves only what was asked of it.
		if turn.Result.Usage.Calls == 0 && turn.Progress.Asked == "" && !turn.Progress.Published() {
			continue
		}
		earlier := task.EarlierTurn{
			Asked: turn.Progress.Asked, Outcome: turn.Result.Outcome, Summary: cmp.Or(turn.Result.Plan, turn.Result.Summary),
		}
		if turn.Progress.Published() {
			earlier.Commit = turn.Progress.Commit
		}
		if turn.Result.Reason != "" && turn.Result.Outcome.Publishes() {
			earlier.Summary += "\n\nHow it ended: " + turn.Result.Reason
		}
		t.Earlier = append(t.Earlier, earlier)
	}
	published, found := h.lastPublished()
	t.Unaccepted = found && published.Result.Outcome != task.Satisfied
	t.Kind, t.ChangedTests = published.Result.Kind, published.Result.ChangedTests
	if proof := published.Result.Proof; proof != nil && len(proof.ChangedTests) > 0 {
		t.ChangedTests = proof.ChangedTests
	}
}

// regression names something that next fails and previous passed, if there is any.
func regression(previous, next *task.Result) (what string, found bool) {
	if next.Proof == nil {
		return "its tests were not run", true
	}
	if previous.Proof != nil {
		for _, check := range next.Proof.Checks {
			passed := func(c task.Check) bool { return c.ID == check.ID && c.Status == task.Pass }
			if check.Status == task.Fail && slices.ContainsFunc(previous.Proof.Checks, passed) {
				return check.Name, true
			}
		}
		for _, test := range next.Proof.Failing {
			if previous.Proof.PerTest && !slices.Contains(previous.Proof.Failing, test) {
				return test, true
			}
		}
	}
	for _, judged := range next.Criteria {
		// The previous head was judged on other feedback than this.
		passed := func(j task.Judgement) bool {
			return j.Pass && j.Criterion == judged.Criterion && j.ID != task.CriterionFeedback
		}
		if !judged.Pass && slices.ContainsFunc(previous.Criteria, passed) {
			return judged.Criterion, true
		}
	}
	return "", false
}
