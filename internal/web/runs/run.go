package runs

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/store"
)

// States lists every state of a run or turn.
var States = []string{
	publish.Queued, publish.Working, string(task.Satisfied), string(task.MaxIterationsReached), string(task.LimitReached),
	string(task.Unverified), string(task.GraderFailed), string(task.NoChange), string(task.Question), string(task.Planned),
	string(task.GaveUp), string(task.Cancelled), string(task.Failed),
}

// Run is all the work on one request.
type Run struct {
	ID         string `json:"id"`
	Repository string `json:"repository"`
	Issue      int    `json:"issue,omitempty"`
	IssueURL   string `json:"issue_url,omitempty"`
	Title      string `json:"title"`
	// State is one of States.
	State       string `json:"state"`
	Base        string `json:"base,omitempty"`
	Branch      string `json:"branch,omitempty"`
	PullRequest *Pull  `json:"pull_request"`
	// Criteria are those of the latest turn that was graded.
	Criteria  []task.Judgement `json:"criteria"`
	Usage     task.Usage       `json:"usage"`
	CreatedAt time.Time        `json:"created_at"`
	UpdatedAt time.Time        `json:"updated_at"`

	// Turns and Linked are left out of lists.
	Turns  []Turn `json:"turns,omitempty"`
	Linked []Run  `json:"linked,omitempty"`

	RepoID int64 `json:"-"`
	// Version changes whenever the run's standing does. Events leave it alone.
	Version string `json:"-"`
}

// Active reports whether the run has work queued or under way.
func (r Run) Active() bool { return isActive(r.State) }

func isActive(state string) bool { return state == publish.Queued || state == publish.Working }

// Pull is a run's pull request.
type Pull struct {
	Number int             `json:"number"`
	URL    string          `json:"url"`
	State  store.PullState `json:"state"`
}

// Ended reports whether it was merged or closed.
func (p Pull) Ended() bool { return p.State == store.PullMerged || p.State == store.PullClosed }

// Turn is one stretch of work in a run.
type Turn struct {
	ID    string `json:"id"`
	State string `json:"state"`
	// Trigger is "label", "command", "answer", "api", "review", "ci" or "conflict".
	Trigger string `json:"trigger"`
	// Sender is empty for the operator, and where no person started the turn.
	Sender    string    `json:"sender,omitempty"`
	Asked     string    `json:"asked,omitempty"`
	StartedAt time.Time `json:"started_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	// Result is nil until the turn has ended.
	Result *task.Result `json:"result,omitempty"`
}

// Get returns one run in full.
func (s *Service) Get(ctx context.Context, v store.Viewer, id string) (Run, error) {
	summary, err := s.summary(ctx, v, id)
	if err != nil {
		return Run{}, err
	}
	run, err := s.describe(ctx, summary)
	if err != nil {
		return Run{}, err
	}
	for i := range run.Turns {
		requests, err := s.db.TurnRequests(ctx, run.Turns[i].ID, 0)
		if err != nil {
			return Run{}, err
		}
		run.Turns[i].Trigger, run.Turns[i].Sender = cause(requests)
	}
	if summary.LinkID != "" {
		linked, err := s.db.Summaries(ctx, v, store.Filter{LinkID: summary.LinkID}, maxPage)
		if err != nil {
			return Run{}, err
		}
		if run.Linked, err = s.entries(ctx, slices.DeleteFunc(linked, func(l store.Summary) bool { return l.ID == id })); err != nil {
			return Run{}, err
		}
	}
	s.redact(&run)
	return run, nil
}

func (s *Service) describe(ctx context.Context, r store.Summary) (Run, error) {
	home := strings.TrimRight(s.settings.GitHub.ServerURL, "/") + "/" + r.Repo.FullName()
	run := Run{
		ID: r.ID, Repository: r.Repo.FullName(), Issue: r.Issue, Title: r.Title, State: r.State, Base: r.BaseBranch, Branch: r.Branch,
		Criteria: []task.Judgement{}, CreatedAt: r.Created.UTC(), UpdatedAt: r.Updated.UTC(), RepoID: r.Repo.ID,
	}
	if r.Issue != 0 {
		run.IssueURL = fmt.Sprintf("%s/issues/%d", home, r.Issue)
	}
	if r.Pull != 0 {
		run.PullRequest = &Pull{Number: r.Pull, URL: fmt.Sprintf("%s/pull/%d", home, r.Pull), State: r.PullState}
	}
	turns, active, err := s.db.ShownTurns(ctx, r.ID)
	run.Version = version(r, active)
	for i, stored := range turns {
		turn := Turn{ID: stored.ID, State: publish.Queued, Asked: stored.Progress.Asked, StartedAt: stored.Created.UTC()}
		if !active || i < len(turns)-1 {
			turn.State, turn.EndedAt, turn.Result = string(stored.Result.Outcome), stored.Progress.Ended.UTC(), stored.Result
			run.Usage = run.Usage.Plus(stored.Result.Usage)
			if len(stored.Result.Criteria) > 0 {
				run.Criteria = stored.Result.Criteria
			}
		} else if run.Active() {
			turn.State = r.State
		}
		run.Turns = append(run.Turns, turn)
	}
	// Only the run's own figure includes the turn under way.
	run.Usage.CostUSD = max(run.Usage.CostUSD, r.CostUSD)
	return run, err
}

func version(r store.Summary, activeTurn bool) string {
	return fmt.Sprintf("%s.%d.%s.%t", r.State, r.Updated.UnixMilli(), r.PullState, activeTurn)
}

// cause names what started a turn: a person's request if it has one, else the event that woke it.
func cause(requests []store.Request) (trigger, sender string) {
	if len(requests) == 0 {
		return "review", "" // feedback that the turn before had no room for
	}
	r := requests[max(slices.IndexFunc(requests, func(r store.Request) bool { return r.Intent == store.Ask }), 0)]
	switch {
	case r.Trigger == store.CheckFinished:
		return "ci", ""
	case r.Trigger == store.BaseMoved:
		return "conflict", ""
	case r.Trigger == store.API:
		return "api", r.Sender.Login
	case r.Trigger == store.Labeled:
		return "label", r.Sender.Login
	case r.Command != nil:
		return "command", r.Sender.Login
	case r.Intent == store.Ask:
		return "answer", r.Sender.Login
	default:
		return "review", r.Sender.Login
	}
}
