package publish

import (
	"context"
	"slices"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/github"
)

// CheckName is the check run that each pushed commit gets.
const CheckName = "agentfix/proof"

func (p *Publisher) checkRun(ctx context.Context, w Work, commit string) error {
	check := github.NewCheckRun{
		Name: CheckName, SHA: commit, Conclusion: conclusion(w.Result.Outcome), ExternalID: w.ID, DetailsURL: w.Link,
		Output: github.CheckOutput{Title: Headline(w.Result.Outcome), Summary: p.Report(w, commit)},
	}
	if w.Result.Proof != nil {
		for _, hunk := range w.Result.Proof.UntestedHunks {
			check.Output.Annotations = append(check.Output.Annotations, github.Annotation{
				Path: hunk.Path, StartLine: max(hunk.StartLine, 1), EndLine: max(hunk.EndLine, hunk.StartLine, 1),
				Level: "notice", Title: "No test covers this change",
				Message: "With this part of the change reverted, the tests that prove it still pass. It deserves a closer look.",
			})
		}
	}
	_, err := p.once(ctx, write{
		name: w.ID + "/check/" + commit,
		make: func() (string, error) {
			_, err := p.GitHub.CreateCheckRun(ctx, check)
			return "", err
		},
		find: func() (string, bool, error) {
			runs, err := p.GitHub.CheckRuns(ctx, commit)
			return "", slices.ContainsFunc(runs, func(run github.CheckRun) bool { return run.ExternalID == w.ID }), err
		},
	})
	return err
}

// conclusion never gives "neutral", which GitHub lets through where the check is required.
func conclusion(outcome task.Outcome) string {
	switch outcome {
	case task.Satisfied:
		return "success"
	case task.Unverified, task.GraderFailed:
		return "action_required"
	default:
		return "failure"
	}
}

// Headline says in a few words what an outcome means.
func Headline(outcome task.Outcome) string {
	return map[task.Outcome]string{
		task.Satisfied:            "Proven and graded",
		task.MaxIterationsReached: "The attempts ran out with something still failing",
		task.LimitReached:         "Stopped at a limit",
		task.Unverified:           "Not proven",
		task.GraderFailed:         "Not graded",
		task.NoChange:             "No change made",
		task.Question:             "A question first",
		task.Planned:              "Here is the plan",
		task.GaveUp:               "Gave up",
		task.Cancelled:            "Stopped",
		task.Failed:               "Failed",
	}[outcome]
}
