package engine

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
)

// Changed is the one ending that the model cannot choose outright: it is verified first.
const Changed task.Outcome = "changed"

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

// Finish is how the model ends an attempt: the arguments of the finish tool.
type Finish struct {
	Outcome task.Outcome `json:"outcome"`
	task.Claim
}

// validate trims the call's text, and returns what to tell the model if the call is faulty.
func (call *Finish) validate() (complaint string) {
	call.Summary = strings.TrimSpace(call.Summary)
	call.Untestable = strings.TrimSpace(call.Untestable)
	switch {
	case !slices.Contains([]task.Outcome{Changed, task.NoChange, task.Question, task.Planned, task.GaveUp}, call.Outcome):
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

// claimsAFix reports whether a question or an answer also calls some feedback fixed.
func (call *Finish) claimsAFix() bool {
	return (call.Outcome == task.Question || call.Outcome == task.NoChange) &&
		slices.ContainsFunc(call.Replies, func(r task.Reply) bool { return r.Resolved })
}

// answering returns the claim with its summary, which holds the question, as the reply to each point that has none.
func (call *Finish) answering(feedback []task.Feedback) task.Claim {
	claim := call.Claim
	for _, point := range feedback {
		if !slices.ContainsFunc(claim.Replies, func(r task.Reply) bool { return r.ID == point.ID }) {
			claim.Replies = append(claim.Replies, task.Reply{ID: point.ID, Body: claim.Summary})
		}
	}
	return claim
}

// union keeps the first item with each key.
func union[T any, K comparable](newer, older []T, key func(T) K) (items []T) {
	for _, item := range slices.Concat(newer, older) {
		if !slices.ContainsFunc(items, func(kept T) bool { return key(kept) == key(item) }) {
			items = append(items, item)
		}
	}
	return items
}
