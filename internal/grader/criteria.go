package grader

import (
	"fmt"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/prompt"
)

const (
	maxAdded         = 100
	maxCriterionSize = 2000
)

// Added returns the criteria that people wrote: the repository's, the issue's
// and the request's. Too many is a *task.Problem, since none may go unjudged.
func Added(t task.Task, policy config.Policy) ([]prompt.Criterion, error) {
	var criteria []prompt.Criterion
	seen := map[string]bool{"": true}
	add := func(prefix, source string, texts []string) {
		for i, text := range texts {
			if text = strings.TrimSpace(text); !seen[text] {
				seen[text] = true
				criteria = append(criteria, prompt.Criterion{
					ID: fmt.Sprintf("%s-%d", prefix, i+1), Text: markup.Head(text, maxCriterionSize), Source: source,
				})
			}
		}
	}
	add("rubric", "the repository's rubric", policy.Guidance.Rubric)
	if t.Issue != nil {
		add("acceptance", "the issue's acceptance criteria", markup.SectionItems(t.Issue.Body, "Acceptance criteria"))
	}
	add("request", "the request's rubric", t.Rubric)
	if len(criteria) > maxAdded {
		return nil, &task.Problem{
			Reason: fmt.Sprintf("The rubric and the acceptance criteria list %d points, and the grader takes at most %d.", len(criteria), maxAdded),
			Remedy: "Shorten the lists, or split the work into smaller issues.",
		}
	}
	return criteria, nil
}

// builtIn returns agentfix's own criteria for this change.
func builtIn(g prompt.Grading) []prompt.Criterion {
	tests := "The tests really cover the change."
	if !g.Claim.Kind.NeedsFailingTest() || g.Proof.Status != task.Pass {
		tests = "The change has the tests that it reasonably can have here, if any, and weakens none."
	}
	criteria := []prompt.Criterion{
		{ID: "task", Text: "The change does what was asked."},
		{ID: "tests", Text: tests},
		{ID: "scope", Text: "Nothing unrelated changed."},
		{ID: "rules", Text: "The repository's rules are followed."},
	}
	addIf := func(applies bool, id, text string) {
		if applies {
			criteria = append(criteria, prompt.Criterion{ID: id, Text: text})
		}
	}
	addIf(len(g.Task.Feedback) > 0, task.CriterionFeedback,
		"Each point of the feedback is addressed or answered.")
	addIf(!g.Claim.Kind.NeedsFailingTest(), task.CriterionKind,
		"The change fixes no bug and adds no behaviour (it is docs, refactoring, tests or the like), so it needs no failing test.")
	addIf(g.Claim.Untestable != "", "untestable",
		"The reason why no test can show this change is true; a test would be more than just inconvenient.")
	addIf(len(g.Claim.ChangedTests)+len(g.Proof.ChangedTests) > 0, "changed-tests",
		"Each existing test that was changed, skipped or removed had to be, for the reason given.")
	return criteria
}
