package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/store"
)

// accessLasts is how long the check that admitted a request also stands for its sender's words.
const accessLasts = time.Minute

// brief is all that a turn read before it began. It is stored, so that a resumed turn has the same task.
type brief struct {
	Task   task.Task     `json:"task"`
	Policy config.Policy `json:"policy"`
	// Seen is the Seq of the last request that the task covers. Later ones steer.
	Seen      int64       `json:"seen"`
	Requester github.User `json:"requester"`
	// Stacked is set when the run builds on someone else's pull request.
	Stacked bool `json:"stacked,omitempty"`
	// Outsider is set when the issue's author lacks write access.
	Outsider bool `json:"outsider,omitempty"`
	// Approved is the change to build files that a maintainer has seen and let through.
	Approved string `json:"approved,omitempty"`

	BaseBranch    string `json:"base_branch"`
	DefaultBranch string `json:"default_branch"`
	// baseTip is where the base was when the brief was laid out. It is not stored.
	baseTip string
	// Base, Head, Start, Unfinished, Conflicts and Claim are as in agent.Job.
	Base       string      `json:"base"`
	Head       string      `json:"head"`
	Start      string      `json:"start,omitempty"`
	Unfinished bool        `json:"unfinished,omitempty"`
	Conflicts  []string    `json:"conflicts,omitempty"`
	Claim      *task.Claim `json:"claim,omitempty"`
	// Merging is set when the turn merges Base into the branch.
	Merging bool `json:"merging,omitempty"`
	// Conflicting is set when the branch conflicts with the base, and the turn leaves it so.
	Conflicting bool `json:"conflicting,omitempty"`
	// Replaces is the pull request, if its base has been rewritten. Start then holds its change, and Head is the base's.
	Replaces *publish.Replaced `json:"replaces,omitempty"`
	Replays  int               `json:"replays,omitempty"`
	// Withheld is the patch to protected paths that the change had before it was replayed.
	Withheld string `json:"withheld,omitempty"`
	// Notes go into the result.
	Notes []string `json:"notes,omitempty"`
	// Superseded is set once a person has redirected the turn. The brief then only keeps the edits so far.
	Superseded bool `json:"superseded,omitempty"`

	Points []discussion.Point `json:"points,omitempty"`
	// Left names the points that did not fit, and go to the next turn.
	Left []string `json:"left,omitempty"`
	// Tackled names the failures and conflicts that the turn takes on.
	Tackled []string `json:"tackled,omitempty"`
}

// unplaced returns a copy that is yet to be laid on a commit.
func (b *brief) unplaced() *brief {
	next := *b
	next.Start, next.Conflicts, next.Unfinished, next.Merging, next.Replaces = "", nil, false, false, nil
	next.Notes = slices.Clone(b.Notes)
	return &next
}

// asksForMore reports whether the turn has more to do than to bring the pull request up to date.
func (b *brief) asksForMore() bool {
	return b.Task.Instructions != "" || len(b.Points) > 0 || len(b.Task.FailedChecks) > 0
}

// replacedHead is the head of the pull request that the turn replaces, if it replaces one.
func (b *brief) replacedHead() string {
	if b.Replaces == nil {
		return ""
	}
	return b.Replaces.Head
}

// ended is how reading the brief says that the turn is over before any work.
type ended struct {
	outcome task.Outcome
	why     task.Problem
}

func (e ended) Error() string { return e.why.Reason }

// readBrief reads from GitHub and git what the turn has to do.
func (t *turn) readBrief(ctx context.Context, w wish) (*brief, error) {
	go t.inherited() //nolint:errcheck // policyAt gets the result, which is then ready
	repo, pull, err := t.destination(ctx)
	if err != nil {
		return nil, err
	}
	for _, ask := range w.asks {
		if ask.Sender.Login != "" && time.Since(ask.Received) < accessLasts {
			t.reader.KnowWriter(ask.Sender.Login)
		}
	}
	b := &brief{
		DefaultBranch: repo.DefaultBranch,
		Task:          task.Task{Repository: repo.FullName, Instructions: w.instructions, PlanOnly: w.planOnly},
	}
	b.Seen = t.Seq
	if len(t.requests) > 0 {
		b.Seen = max(b.Seen, t.requests[len(t.requests)-1].Seq)
	}
	if len(w.asks) > 0 {
		b.Requester = account(w.asks[0].Sender)
	}
	all, err := t.Store.RunRequests(ctx, t.run.ID)
	if err != nil {
		return nil, err
	}
	ever := wishOf(all)
	b.Task.Rubric, b.Task.MaxIterations, b.Task.Workflow = ever.rubric, ever.maxIterations, w.workflow
	if t.run.Pull == 0 {
		b.Task.Workflow = ever.workflow
	} else if err := t.briefFollowUp(ctx, b, pull, w, all); err != nil {
		return nil, err
	}
	t.earlier.remind(&b.Task)
	if t.run.Issue == 0 {
		if err := t.readLinkedIssue(ctx, b, repo, ever); err != nil {
			return nil, err
		}
		if t.run.Pull != 0 {
			return b, nil
		}
		b.Task.Instructions = ever.instructions // the prompt is the task until there is a pull request
		return b, t.briefFirst(ctx, b, cmp.Or(ever.base, b.DefaultBranch))
	}

	issue, err := t.GitHub.Issue(ctx, t.run.Issue)
	if t.run.Pull != 0 && github.IsNotFound(err) {
		// The issue was deleted or moved, and its pull request lives on.
		b.Outsider = true
		return b, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the issue: %w", err)
	}
	b.Stacked = issue.IsPull()
	// The text and the code are read side by side, since the model waits for both.
	group, reading := errgroup.WithContext(ctx)
	group.Go(func() error { return t.readIssue(reading, b, issue, ever) })
	if t.run.Pull == 0 {
		group.Go(func() error {
			base, err := t.baseFor(reading, issue, w, b.DefaultBranch)
			if err != nil {
				return err
			}
			return t.briefFirst(reading, b, base)
		})
	}
	return b, group.Wait()
}

// destination reads the repository and the run's pull request, if it has one, and checks that they can take a change.
func (t *turn) destination(ctx context.Context) (repo github.Repository, pull github.Pull, err error) {
	missing, err := t.GitHub.MissingPermissions(ctx)
	if err != nil {
		return repo, pull, err
	}
	if len(missing) > 0 {
		return repo, pull, &task.Problem{
			Reason: "The App's installation lacks write permission for: " + strings.Join(missing, ", ") + ".",
			Remedy: "An owner of the account can grant it in the installation's settings.",
		}
	}
	if t.run.Pull != 0 {
		if pull, err = t.openPull(ctx); err != nil {
			return repo, pull, err
		}
	}
	// A pull request comes with its repository.
	if repo = pull.Base.Repo; repo.DefaultBranch == "" || repo.FullName == "" {
		repo, err = t.GitHub.Get(ctx)
	}
	if err == nil && repo.Archived {
		err = &task.Problem{Reason: "The repository is archived.", Remedy: "Unarchive it."}
	}
	return repo, pull, err
}

// baseFor names the branch that work on the issue starts from, unless no work should start.
func (t *turn) baseFor(ctx context.Context, issue github.Issue, w wish, defaultBranch string) (string, error) {
	if issue.State == "closed" {
		return "", ended{task.Cancelled, task.Problem{Reason: "This was closed before the work began."}}
	}
	if issue.IsPull() {
		pull, err := t.GitHub.Pull(ctx, issue.Number)
		if err == nil && pull.FromFork() {
			err = &task.Problem{Reason: "That pull request comes from a fork.", Remedy: "Push its commits to a branch of this repository."}
		}
		return cmp.Or(w.base, pull.Head.Ref), err
	}
	if !slices.ContainsFunc(t.earlier, func(e store.Turn) bool { return e.Result.Outcome != task.Cancelled }) {
		pull, found, err := t.reader.FixingPull(ctx, issue)
		if err != nil {
			return "", err
		}
		if found {
			return "", ended{task.NoChange, task.Problem{
				Reason: fmt.Sprintf("There is already an open pull request for this issue, #%d by %s, so nothing was spent.",
					pull.Number, markup.Code(pull.User.Login)),
				Remedy: "Comment `/fix` to have agentfix go ahead all the same.",
			}}
		}
	}
	return cmp.Or(w.base, t.run.BaseBranch, defaultBranch), nil
}

// briefFirst lays out a turn that may open the pull request.
func (t *turn) briefFirst(ctx context.Context, b *brief, base string) error {
	b.BaseBranch = base
	commits, err := t.fetch(ctx, b.DefaultBranch, b.BaseBranch)
	if errors.Is(err, git.ErrNoBranch) && b.BaseBranch == b.DefaultBranch {
		return &task.Problem{
			Reason: "The repository is empty: it has no commits yet, so there is nothing to change.",
			Remedy: "Push a first commit to " + markup.Code(b.DefaultBranch) + ".",
		}
	}
	if errors.Is(err, git.ErrNoBranch) {
		return &task.Problem{
			Reason: "There is no branch named " + markup.Code(b.BaseBranch) + ".",
			Remedy: "Name an existing one with `--base`.",
		}
	}
	if err != nil {
		return err
	}
	b.baseTip, b.Base, b.Head = commits[1], commits[1], commits[1]
	b.Policy, err = t.policyAt(ctx, commits[0])
	return err
}

// readIssue gives the task the issue as it stood when a maintainer last asked for work on it.
// Only an author with write access is heard after that.
func (t *turn) readIssue(ctx context.Context, b *brief, issue github.Issue, ever wish) error {
	trusted, err := t.reader.CanWrite(ctx, issue.User)
	if err != nil {
		return err
	}
	b.Outsider = !trusted
	var approval store.Request
	for _, ask := range ever.asks {
		if ask.Number == issue.Number && ask.Seq <= b.Seen || approval.ID == "" {
			approval = ask
		}
	}
	if approval.Subject != nil && (!trusted || t.run.Pull == 0) {
		issue.Title, issue.Body = approval.Subject.Title, approval.Subject.Body
	}
	b.Task.Issue, err = t.reader.Issue(ctx, issue, discussion.Approval{At: approval.At, Heard: approval.Received})
	return err
}
