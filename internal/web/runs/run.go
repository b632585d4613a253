package runs

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/run"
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

	// Held, Turns and Linked are left out of lists.
	Held   *Held  `json:"held,omitempty"`
	Turns  []Turn `json:"turns,omitempty"`
	Linked []Run  `json:"linked,omitempty"`

	RepoID int64 `json:"-"`
	// Version changes whenever the state of the run, or of a linked one, does. Events leave it alone.
	Version string `json:"-"`
}

// Active reports whether the run has work queued or under way.
func (r Run) Active() bool { return isActive(r.State) }

func isActive(state string) bool { return state == publish.Queued || state == publish.Working }

// Held is finished work that waits to be published.
type Held struct {
	// Turn is the one that holds it.
	Turn string `json:"turn"`
	// BuildDiff is the part that needs a person's approval, if any does.
	BuildDiff string `json:"build_diff,omitempty"`
}

// heldBy returns what the last of the turns holds, if anything.
func heldBy(turns []run.Turn) *Held {
	last := run.History(turns).Last()
	if !last.HoldsWork() {
		return nil
	}
	return &Held{Turn: last.ID, BuildDiff: last.Delivery.BuildDiff}
}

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
func (s *Reader) Get(ctx context.Context, v store.Viewer, id string) (Run, error) {
	summary, err := s.summary(ctx, v, id)
	if err != nil {
		return Run{}, err
	}
	turns, held, err := s.turns(ctx, summary)
	if err != nil {
		return Run{}, err
	}
	linked, err := s.linked(ctx, v, summary)
	if err != nil {
		return Run{}, err
	}
	results := lo.FilterMap(turns, func(turn Turn, _ int) (*task.Result, bool) { return turn.Result, turn.Result != nil })
	scores := lo.Map(results, func(r *task.Result, _ int) store.Score { return store.Score{Usage: r.Usage, Criteria: r.Criteria} })
	view := s.describe(summary, scores)
	view.Turns, view.Version = turns, version(summary, len(scores) < len(turns), linked)
	if view.Linked, err = s.entries(ctx, linked); err != nil {
		return Run{}, err
	}
	// Patches lose only our own secrets.
	patches := lo.Map(results, func(r *task.Result, _ int) string { return s.Redactor.RedactPatch(r.WithheldPatch) })
	s.Redactor.redactAll(&view)
	for i, result := range results {
		result.WithheldPatch = patches[i]
	}
	if view.Held = held; held != nil {
		held.BuildDiff = s.Redactor.RedactPatch(held.BuildDiff)
	}
	return view, nil
}

func (s *Reader) describe(r store.Summary, scores []store.Score) Run {
	home := strings.TrimRight(s.githubURL, "/") + "/" + r.Repo.FullName()
	view := Run{
		ID: r.ID, Repository: r.Repo.FullName(), Issue: r.Issue, Title: r.Title, State: r.State, Base: r.BaseBranch, Branch: r.Branch,
		Criteria: []task.Judgement{}, CreatedAt: r.Created.UTC(), UpdatedAt: r.Updated.UTC(), RepoID: r.Repo.ID,
	}
	if r.Issue != 0 {
		view.IssueURL = fmt.Sprintf("%s/issues/%d", home, r.Issue)
	}
	if r.Pull != 0 {
		view.PullRequest = &Pull{Number: r.Pull, URL: fmt.Sprintf("%s/pull/%d", home, r.Pull), State: r.PullState}
	}
	for _, score := range scores {
		if view.Usage = view.Usage.Plus(score.Usage); len(score.Criteria) > 0 {
			view.Criteria = score.Criteria
		}
	}
	// Only the run's own figure includes the turn under way.
	view.Usage.CostUSD = max(view.Usage.CostUSD, r.CostUSD)
	return view
}

func (s *Reader) turns(ctx context.Context, r store.Summary) ([]Turn, *Held, error) {
	// Read first, so that a follow-up which is admitted in between is seen either way.
	submitted, err := s.db.Submitted(ctx, r.Run)
	if err != nil {
		return nil, nil, err
	}
	shown, active, err := s.db.ShownTurns(ctx, r.ID)
	if err != nil {
		return nil, nil, err
	}
	turns := make([]Turn, len(shown))
	for i, stored := range shown {
		requests, err := s.db.TurnRequests(ctx, stored.ID, 0)
		if err != nil {
			return nil, nil, err
		}
		turn := Turn{ID: stored.ID, State: publish.Queued, Asked: stored.Scope.Asked, StartedAt: stored.Created.UTC()}
		turn.Trigger, turn.Sender = triggerOf(requests)
		if !active || i < len(shown)-1 {
			turn.State, turn.EndedAt, turn.Result = string(stored.Result.Outcome), stored.Work.Ended.UTC(), stored.Result
		} else if turn.Asked = stored.Scope.AskedWith(slices.Concat(requests, submitted)); isActive(r.State) {
			turn.State = r.State
		}
		turns[i] = turn
	}
	return turns, heldBy(shown), nil
}

func version(r store.Summary, activeTurn bool, linked []store.Summary) string {
	digest := fnv.New64a()
	fmt.Fprintln(digest, r.State, r.Updated.UnixMilli(), r.PullState, activeTurn)
	for _, other := range linked {
		fmt.Fprintln(digest, other.State, other.PullState)
	}
	return strconv.FormatUint(digest.Sum64(), 36)
}

// triggerOf names what started a turn: a person's request if it has one, else the event that woke it.
func triggerOf(requests []run.Request) (trigger, sender string) {
	if len(requests) == 0 {
		return "review", "" // feedback that the turn before had no room for
	}
	r := requests[max(slices.IndexFunc(requests, func(r run.Request) bool { return r.Intent == run.Ask }), 0)]
	switch {
	case r.Trigger == run.CheckFinished:
		return "ci", ""
	case r.Trigger == run.BaseMoved:
		return "conflict", ""
	case r.Trigger == run.API:
		return "api", r.Sender.Login
	case r.Trigger == run.Labeled:
		return "label", r.Sender.Login
	case r.Command != nil:
		return "command", r.Sender.Login
	case r.Intent == run.Ask:
		return "answer", r.Sender.Login
	default:
		return "review", r.Sender.Login
	}
}
