package run

import (
	"cmp"
	"slices"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/task"
)

// History is a run's finished turns, oldest first. Each has a result.
type History []Turn

// Last is the newest turn, or one with an empty result.
func (h History) Last() Turn { return lo.LastOr(h, Turn{Result: &task.Result{}}) }

// LastPublished is the turn whose proof the pull request shows, or one with an empty result.
func (h History) LastPublished() Turn {
	return lo.Filter(h, func(turn Turn, _ int) bool { return turn.Delivery.Published() }).Last()
}

// IsSatisfied reports whether the pull request needs no more work.
func (h History) IsSatisfied() bool {
	return h.LastPublished().Result.Outcome == task.Satisfied && !h.Last().HoldsWork()
}

// Usage is what all the turns used.
func (h History) Usage() (total task.Usage) {
	for _, turn := range h {
		total = total.Plus(turn.Result.Usage)
	}
	return total
}

// Automatic counts the turns since the last one that a person asked for, and names that one.
func (h History) Automatic() (turns int, since string) {
	for _, turn := range slices.Backward(h) {
		if !turn.Scope.Automatic {
			return turns, turn.ID
		}
		turns++
	}
	return turns, ""
}

// Made reports whether one of the turns made the commit.
func (h History) Made(commit string) bool {
	return slices.ContainsFunc(h, func(turn Turn) bool { return turn.Delivery.Commit == commit })
}

// PlanOnly reports whether the next turn only plans. The answer to a question, and
// a retry after a failure, are still about the plan if the last turn was.
func (h History) PlanOnly(asks Asks) bool {
	last := h.Last()
	answers := !asks.Commanded && last.Result.Outcome == task.Question
	retries := asks.IsBare() && last.Result.Outcome == task.Failed
	if answers || retries {
		return last.Scope.PlanOnly && asks.Any()
	}
	return asks.PlanOnly
}

// AddTo tells the task what earlier turns did, and binds it to what they declared.
func (h History) AddTo(t *task.Task) {
	for _, turn := range h {
		published := turn.Delivery.Published()
		if turn.Result.Usage.Calls == 0 && turn.Scope.Asked == "" && !published {
			continue // it left nothing to remember
		}
		earlier := task.EarlierTurn{Asked: turn.Scope.Asked, Outcome: turn.Result.Outcome, Summary: cmp.Or(turn.Result.Plan, turn.Result.Summary)}
		if published {
			earlier.Commit = turn.Delivery.Commit
		}
		if turn.Result.Reason != "" && turn.Result.Outcome.Publishes() {
			earlier.Summary += "\n\nHow it ended: " + turn.Result.Reason
		}
		t.Earlier = append(t.Earlier, earlier)
	}
	published := h.LastPublished().Result
	t.Unaccepted = published.Outcome != "" && published.Outcome != task.Satisfied
	t.Kind, t.ChangedTests = published.Kind, published.ChangedTests
	if proof := published.Proof; proof != nil && len(proof.ChangedTests) > 0 {
		t.ChangedTests = proof.ChangedTests
	}
}

// Regression names something that a result fails and the pull request passes now, if there is anything.
func (h History) Regression(next task.Result) (what string, found bool) {
	previous := h.LastPublished().Result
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

// StillHeld returns the last turn's held work if a result only talks about it, and otherwise nil.
func (h History) StillHeld(result task.Result) *task.Result {
	held := h.Last().Delivery.Held
	talks := result.Outcome == task.Question || result.Outcome == task.NoChange
	if !talks || held == nil || held.Tree != result.Tree {
		return nil
	}
	held = new(*held)
	held.Replies = task.MergeReplies(held.Replies, result.Replies)
	return held
}
