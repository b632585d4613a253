// Package run holds what the server knows of its work, and the decisions that follow from it.
//
// A Request joins a Run, which has one active Turn. A turn goes through stored stages, and each
// stage answers with a Next. Nothing here reads a database, git or GitHub: callers gather the facts,
// so admission, the worker, the API and the dashboard share one copy of each rule.
package run

import (
	"context"
	"time"
)

// AnswerWindow is how long a plain comment counts as the answer to a question.
const AnswerWindow = 7 * 24 * time.Hour

// Run is all the work on one request: one issue, one branch, one pull request.
type Run struct {
	ID   string
	Repo Repo
	// Issue is where the run was asked for: an issue, someone else's pull request, or zero.
	Issue int
	// Generation counts the runs on the same issue.
	Generation int
	BaseBranch string
	// Branch is set just before the first push.
	Branch string
	// Head is the last commit that agentfix pushed.
	Head       string
	Pull       int
	PullClosed bool
	// Reviewed is set once a person with write access has reviewed the pull request.
	Reviewed bool
	// Asked is when the run asked a question that is still open.
	Asked time.Time
}

// Owns reports whether the number is that of the run's own pull request.
func (r Run) Owns(number int) bool { return r.ID != "" && r.Pull == number }

// AwaitsAnswer reports whether a plain comment would answer the run's question.
func (r Run) AwaitsAnswer() bool { return time.Since(r.Asked) < AnswerWindow }

// OrNext is the run that new work on its issue belongs to: this one, unless it has no ID or its pull request
// is no longer open. IsOpen should ask GitHub, since the event that closed it may have been missed.
func (r Run) OrNext(ctx context.Context, issue int, isOpen func(ctx context.Context, pull int) (bool, error)) (Run, error) {
	goesOn := r.ID != ""
	if r.Pull != 0 {
		var err error
		if goesOn, err = isOpen(ctx, r.Pull); err != nil {
			return Run{}, err
		}
	}
	if goesOn {
		return r, nil
	}
	return Run{Issue: issue, Generation: r.Generation + 1}, nil
}
