package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/internal/prompt"
)

// changed is the one ending that the model cannot choose outright: it is checked first.
const changed task.Outcome = "changed"

// maxMalformed is how many faulty calls to finish show that the model is stuck.
const maxMalformed = 8

var finishTool = llm.Tool{
	Name:        "finish",
	Description: "End your work. With outcome changed, the change is proven and graded first, and may be sent back. Only then is it published.",
	Schema: json.RawMessage(`{"type":"object","required":["outcome","summary"],"properties":{
"outcome":{"type":"string","enum":["changed","no_change","question","planned","gave_up"]},
"summary":{"type":"string","description":"Markdown for the maintainer: what changed and why, or the reason, question or plan"},
"title":{"type":"string","description":"The commit's subject, in the repository's style"},
"kind":{"type":"string","enum":["fix","feature","other"],"description":"fix by default; other only for docs, tests, or refactoring that tests exercise"},
"replies":{"type":"array","description":"One for each feedback id","items":{"type":"object","required":["id","body","resolved"],
"properties":{"id":{"type":"integer"},"body":{"type":"string"},"resolved":{"type":"boolean"}}}},
"changed_tests":{"type":"array","description":"Existing tests that are gone, skipped, or would fail as they were","items":{
"type":"object","required":["name","reason"],"properties":{"name":{"type":"string"},"reason":{"type":"string"}}}},
"untestable":{"type":"string","description":"Only if no test can show the change: why"},
"draft":{"type":"boolean","description":"Only if a person asked for a draft pull request"}}}`),
}

// finishCall holds the arguments of the finish tool.
type finishCall struct {
	Outcome task.Outcome `json:"outcome"`
	task.Claim
}

// tidy trims the call's text, and returns what to tell the model if the call is faulty.
func (call *finishCall) tidy() (complaint string) {
	call.Summary = strings.TrimSpace(call.Summary)
	call.Untestable = strings.TrimSpace(call.Untestable)
	switch {
	case !slices.Contains([]task.Outcome{changed, task.NoChange, task.Question, task.Planned, task.GaveUp}, call.Outcome):
		return "Error: outcome must be changed, no_change, question, planned or gave_up."
	case call.Summary == "":
		return "Error: summary is required."
	case !slices.Contains([]task.Kind{"", task.KindFix, task.KindFeature, task.KindOther}, call.Kind):
		return "Error: kind must be fix, feature or other."
	case slices.ContainsFunc(call.ChangedTests, func(c task.ChangedTest) bool {
		return strings.TrimSpace(c.Name) == "" || strings.TrimSpace(c.Reason) == ""
	}):
		return "Error: each of changed_tests needs a name and a reason."
	}
	return ""
}

// finish is the finish tool. It either gives the turn its outcome or says why the work goes on.
func (t *turn) finish(ctx context.Context, args json.RawMessage) (loop.Reply, error) {
	var call finishCall
	if complaint := cmp.Or(loop.Decode(args, &call), call.tidy()); complaint != "" {
		if t.malformed++; t.malformed == maxMalformed {
			return loop.Reply{}, fmt.Errorf("%w: it kept calling finish with faulty arguments", loop.ErrStuck)
		}
		return loop.Reply{Text: complaint}, nil
	}
	if call.Outcome == changed && t.Task.PlanOnly {
		// Its summary describes edits that will not be kept, so ask once for a real plan.
		if t.ledger.Attempts == 0 {
			t.ledger.Attempts++
			return loop.Reply{Text: prompt.PlanOnly()}, nil
		}
		call.Outcome = task.Planned
	}
	if call.Outcome == changed {
		return t.attempt(ctx, call.Claim)
	}
	if call.Outcome != task.Planned {
		t.salvage(ctx)
	}
	if err := ctx.Err(); err != nil {
		return loop.Reply{}, err
	}
	if len(t.Task.Feedback) > 0 && call.claimsAFix() && t.hasEdits() {
		// The reply is true only once the fix is pushed.
		return t.attempt(ctx, call.answering(t.Task.Feedback))
	}
	t.endWithoutChange(call)
	return t.done(), nil
}

// claimsAFix reports whether a question or an answer also calls some feedback fixed.
func (call *finishCall) claimsAFix() bool {
	return (call.Outcome == task.Question || call.Outcome == task.NoChange) &&
		slices.ContainsFunc(call.Replies, func(r task.Reply) bool { return r.Resolved })
}

// answering returns the claim with its summary, which holds the question, as the reply to each point that has none.
func (call *finishCall) answering(feedback []task.Feedback) task.Claim {
	claim := call.Claim
	for _, point := range feedback {
		if !slices.ContainsFunc(claim.Replies, func(r task.Reply) bool { return r.ID == point.ID }) {
			claim.Replies = append(claim.Replies, task.Reply{ID: point.ID, Body: claim.Summary})
		}
	}
	return claim
}

func (t *turn) done() loop.Reply {
	return loop.Reply{Text: "The turn has ended as " + string(t.ledger.Outcome) + ".", Done: true}
}

// inherit completes a claim from the earlier finishes of this turn, and the earlier turns of the run.
func (t *turn) inherit(claim task.Claim) task.Claim {
	last := t.ledger.Claim
	claim.Title = cmp.Or(claim.Title, last.Title)
	claim.Draft = claim.Draft || last.Draft
	claim.Replies = union(claim.Replies, last.Replies, func(r task.Reply) int64 { return r.ID })
	claim.ChangedTests = union(claim.ChangedTests, t.Task.ChangedTests, func(c task.ChangedTest) string { return c.Name })
	claim.Kind = cmp.Or(claim.Kind, t.Task.Kind, task.KindFix)
	if t.Task.Kind != "" && t.Task.Kind.NeedsFailingTest() {
		claim.Kind = t.Task.Kind
	}
	return claim
}

// union keeps the first item with each key.
func union[T any, K comparable](newer, older []T, key func(T) K) []T {
	var items []T
	seen := map[K]bool{}
	for _, item := range slices.Concat(newer, older) {
		if !seen[key(item)] {
			seen[key(item)] = true
			items = append(items, item)
		}
	}
	return items
}
