package brief

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/repository"
	"github.com/agentfix/agentfix/internal/run"
)

// accessLasts is how long the check that admitted a request also stands for its sender's words.
const accessLasts = time.Minute

// reader reads one brief from GitHub and git.
type reader struct {
	Branches
	connector *repository.Connector
	asks      run.Asks

	brief *Brief
	// requests are all of the run's, and ever is what they ask for.
	requests []run.Request
	ever     run.Asks
	// unlisted holds the Seq of each request whose comment GitHub does not list yet.
	unlisted []int64
}

// read fills in the brief, unless it finds that the turn has to wait or to end.
func (r *reader) read(ctx context.Context) (next run.Next, err error) {
	t := r.Turn
	r.Repo.PreloadDefaults()
	if err := r.checkPermissions(ctx); err != nil {
		return next, err
	}
	var pull github.Pull
	if t.Run.Pull != 0 {
		if pull, next, err = r.readPull(ctx); err != nil || next.Decided() {
			return next, err
		}
	}
	repo := pull.Base.Repo // a pull request comes with its repository
	if repo.DefaultBranch == "" || repo.FullName == "" {
		if repo, err = r.Repo.GitHub.Get(ctx); err != nil {
			return next, err
		}
	}
	if problem := repository.Unusable(repo); problem != nil {
		return next, problem
	}
	if err := r.readRequests(ctx, repo); err != nil {
		return next, err
	}
	if t.Run.Pull != 0 {
		if next, err = r.readFollowUp(ctx, pull); err != nil || next.Decided() {
			return next, err
		}
	}
	t.Earlier.AddTo(&r.brief.Task)
	if t.Run.Issue != 0 {
		return r.readIssue(ctx)
	}
	if err := r.readLinkedIssue(ctx, repo); err != nil || t.Run.Pull != 0 {
		return next, err
	}
	r.brief.Task.Instructions = r.ever.Instructions // the prompt is the task until there is a pull request
	return next, r.startAt(ctx, cmp.Or(r.ever.Base, repo.DefaultBranch))
}

func (r *reader) checkPermissions(ctx context.Context) error {
	missing, err := r.Repo.GitHub.MissingPermissions(ctx)
	if err != nil || len(missing) == 0 {
		return err
	}
	return &task.Problem{
		Reason: "The App's installation lacks write permission for: " + strings.Join(missing, ", ") + ".",
		Remedy: "An owner of the account can grant it in the installation's settings.",
	}
}

// readRequests starts the brief from what people have asked.
func (r *reader) readRequests(ctx context.Context, repo github.Repository) (err error) {
	t := r.Turn
	if r.requests, err = r.Store.RunRequests(ctx, t.Run.ID); err != nil {
		return err
	}
	r.ever = run.AsksIn(r.requests...)
	r.brief = &Brief{Seen: t.Seq, DefaultBranch: repo.DefaultBranch, Task: task.Task{
		Repository: repo.FullName, Instructions: r.asks.Instructions, PlanOnly: r.asks.PlanOnly, Workflow: r.asks.Workflow,
		Rubric: r.ever.Rubric, MaxIterations: r.ever.MaxIterations,
	}}
	if t.Run.Pull == 0 {
		r.brief.Task.Workflow = r.ever.Workflow
	}
	if len(t.Requests) > 0 {
		r.brief.Seen = max(t.Seq, t.Requests[len(t.Requests)-1].Seq)
	}
	if r.asks.Any() {
		r.brief.Requester = repository.Account(r.asks.Requests[0].Sender)
	}
	for _, ask := range r.asks.Requests {
		if ask.Sender.Login != "" && time.Since(ask.Received) < accessLasts {
			r.Repo.Reader.KnowWriter(ask.Sender.Login)
		}
	}
	return nil
}

// startAt places a turn that may open the pull request on the tip of its base.
func (r *reader) startAt(ctx context.Context, base string) error {
	b := r.brief
	defaultTip, tip, err := r.Repo.FetchBase(ctx, b.DefaultBranch, base)
	if err != nil {
		return err
	}
	b.BaseBranch, b.baseTip, b.Base, b.Head = base, tip, tip, tip
	b.Policy, err = r.Repo.PolicyAt(ctx, defaultTip)
	return err
}
