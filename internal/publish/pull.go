package publish

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/github"
)

// draftPrefix stands in for a draft where a repository has none.
const draftPrefix = "[Draft] "

// Open opens the pull request for a commit that Push has put on the branch.
func (p *Publisher) Open(ctx context.Context, w Work, commit, branch string) (pull github.Pull, err error) {
	wanted := github.NewPull{
		Title: p.title(w), Body: p.body(w, commit), Head: branch, Base: w.BaseBranch,
		Draft: w.WantsDraft() || w.Result.Outcome != task.Satisfied,
	}
	find := func() (string, bool, error) {
		pull, found, err := p.GitHub.FindPull(ctx, branch)
		// A closed one is ours only if it holds our commit; the name may have been used before.
		return record(pull), found && (pull.IsOpen() || pull.Head.SHA == commit), err
	}
	result, err := p.once(ctx, write{name: w.ID + "/pull/" + branch, find: find, make: func() (string, error) {
		pull, err := p.create(ctx, w.Author, wanted)
		if errors.Is(err, github.ErrPullExists) {
			if existing, found, _ := find(); found {
				return existing, nil
			}
		}
		return record(pull), err
	}})
	if github.Status(err) != 0 || github.IsTransient(err) {
		return pull, errors.Join(&task.Problem{
			Reason: fmt.Sprintf("The change is on the branch `%s`, but GitHub did not open the pull request: %v.", branch, err),
			Remedy: "Open it by hand from that branch.",
		}, err)
	}
	if err != nil {
		return pull, err
	}
	err = json.Unmarshal([]byte(result), &pull)
	return pull, err
}

func (p *Publisher) create(ctx context.Context, author *github.Repo, wanted github.NewPull) (github.Pull, error) {
	pull, err := cmp.Or(author, p.GitHub).CreatePull(ctx, wanted)
	if author != nil && github.IsRefusal(err) && github.Status(err) != http.StatusUnprocessableEntity {
		return p.create(ctx, nil, wanted)
	}
	if errors.Is(err, github.ErrDraftUnsupported) && wanted.Draft {
		wanted.Draft, wanted.Title = false, draftPrefix+wanted.Title
		return p.create(ctx, author, wanted)
	}
	return pull, err
}

func record(pull github.Pull) string {
	pull.Body = ""
	data, _ := json.Marshal(pull) // a Pull holds nothing that JSON cannot
	return string(data)
}

// Refresh replaces the report in the body of a pull request, which was previous until now.
// It leaves whatever people wrote.
func (p *Publisher) Refresh(ctx context.Context, w Work, number int, commit, previous string) error {
	return p.ensure(ctx, w.ID+"/refresh/"+commit, func() error {
		// Read at the last moment, since an edit made in between would be overwritten.
		pull, err := p.GitHub.Pull(ctx, number)
		if err != nil {
			return err
		}
		return p.GitHub.EditPull(ctx, number, github.PullEdit{Body: withReport(pull.Body, previous, p.Report(w, commit))})
	})
}

// SetDraft makes the pull request a draft, or ready for review.
func (p *Publisher) SetDraft(ctx context.Context, w Work, number int, draft bool) error {
	return p.ensure(ctx, w.ID+"/draft", func() error {
		pull, err := p.GitHub.Pull(ctx, number)
		title, standIn := strings.CutPrefix(pull.Title, draftPrefix)
		switch {
		case err != nil, draft == (pull.Draft || standIn):
			return err
		case draft:
			return p.GitHub.ConvertToDraft(ctx, pull.NodeID)
		case pull.Draft:
			return p.GitHub.MarkReady(ctx, pull.NodeID)
		default:
			return p.GitHub.EditPull(ctx, pull.Number, github.PullEdit{Title: title})
		}
	})
}

// FailedWrite is a write that failed, and that the work stands without.
type FailedWrite struct {
	What string
	Err  error
}

func (l FailedWrite) String() string { return fmt.Sprintf("Could not %s: %v.", l.What, l.Err) }

// Announce adds the check run to a pushed commit, and the labels and the review request to the
// pull request that was just opened for it, unless that is zero. It goes on after a failure.
func (p *Publisher) Announce(ctx context.Context, w Work, commit string, opened github.Pull) (failed []FailedWrite) {
	try := func(what string, err error) {
		if err != nil {
			failed = append(failed, FailedWrite{what, err})
		}
	}
	if p.Self != "" {
		try("add the check run", p.checkRun(ctx, w, commit))
	}
	if opened.Number == 0 {
		return failed
	}
	if len(w.Policy.Labels) > 0 {
		try("add the labels", p.ensure(ctx, w.ID+"/labels", func() error {
			return p.GitHub.AddLabels(ctx, opened.Number, w.Policy.Labels...)
		}))
	}
	if w.Requester.Login != "" && w.Requester.Login != opened.User.Login {
		try("request a review", p.ensure(ctx, w.ID+"/reviewer", func() error {
			return p.GitHub.RequestReview(ctx, opened.Number, w.Requester.Login)
		}))
	}
	return failed
}

// Replaced is a pull request that builds on commits which its base has dropped.
// The one that takes its place gets its title and description.
type Replaced struct {
	Number int    `json:"number"`
	Head   string `json:"head"`
	Title  string `json:"title"`
	Body   string `json:"body"`
	// Report is the part of Body that agentfix wrote last.
	Report string `json:"report"`
}

// CloseReplaced closes the pull request that the work replaces, and says where it goes on.
func (p *Publisher) CloseReplaced(ctx context.Context, w Work, successor int) error {
	old := w.Replaces.Number
	if err := p.Notify(ctx, fmt.Sprintf("%s/replaced/%d", w.RunID, old), old, 0, notice("replaced", successor)); err != nil {
		return err
	}
	return p.ensure(ctx, w.ID+"/close", func() error { return p.GitHub.EditPull(ctx, old, github.PullEdit{State: "closed"}) })
}
