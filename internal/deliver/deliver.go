// Package deliver takes a proven change to a pull request, for the server and the command line alike.
//
// It has three stages: Commit, Push and Open. Each can be repeated, and finds what has landed already.
// No push is forced, nothing is pushed that builds on commits which the base has dropped, and a change
// to the build that an outsider's issue led to waits for a person.
package deliver

import (
	"context"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/brief"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/run"
)

// Change is what each stage works on.
type Change struct {
	brief.Branches
	// Work is the turn's result as GitHub is to show it.
	Work publish.Work
	// Replay moves the change onto a base that has moved. It may decline, if the base is intact.
	Replay func(context.Context, brief.Base) (run.Next, error)
	// SaveRun and SaveTurn store what has to outlast a crash in the middle of a stage.
	SaveRun  func(context.Context, run.Run) error
	SaveTurn func(context.Context, run.Turn) error
}

// Describe returns a turn's result as GitHub is to show it. Link leads to the run's page, if there is one.
// Requests are those that may ask for a draft.
func Describe(t *brief.Turn, link string, requests []run.Request) publish.Work {
	work := publish.Work{ID: t.ID, RunID: t.Run.ID, Result: *t.Result, Earlier: t.Earlier.Usage(), Link: link}
	b := t.Brief
	if b == nil {
		return work
	}
	work.Policy, work.BaseBranch, work.Requester, work.Replaces = b.Policy.PullRequest, b.BaseBranch, b.Requester, b.Replaces
	work.Subject = subject(b, t.Run.Pull != 0)
	work.Draft = slices.ContainsFunc(requests, func(r run.Request) bool { return r.Command != nil && r.Command.Draft })
	if work.Issue = t.Run.Issue; b.Stacked {
		work.Issue, work.StackedOn = 0, t.Run.Issue
	} else if t.Run.Issue == 0 && b.Task.Issue != nil {
		work.IssueURL = b.Task.Issue.URL
	}
	return work
}

// subject is the commit's title if the model gives none.
func subject(b *brief.Brief, followUp bool) string {
	switch {
	case !followUp && b.Task.Issue != nil:
		return b.Task.Issue.Title
	case !followUp:
		firstLine, _, _ := strings.Cut(b.Task.Instructions, "\n")
		return firstLine
	case b.Merging && len(b.Conflicts) == 0:
		return "Merge " + b.BaseBranch
	case b.Merging:
		return "Merge " + b.BaseBranch + " and resolve the conflicts"
	case len(b.Points) > 0:
		return "Address the review"
	case len(b.Task.FailedChecks) > 0:
		return "Fix the failed checks"
	default:
		return ""
	}
}
