package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/internal/command"
	"github.com/agentfix/agentfix/internal/markup"
)

// Trigger is what happened on GitHub.
type Trigger string

// The triggers. A Comment with no command is an answer or feedback.
const (
	Labeled       Trigger = "labeled"
	Unlabeled     Trigger = "unlabeled"
	Closed        Trigger = "closed"
	Reopened      Trigger = "reopened"
	Comment       Trigger = "comment"
	Review        Trigger = "review"
	ReviewComment Trigger = "review_comment"
	CheckFinished Trigger = "check_finished"
	BaseMoved     Trigger = "base_moved"
	// API is a request from the API or the dashboard, whose sender has been checked already.
	API Trigger = "api"
)

// Repo is a repository. Only its ID is sure to stay the same.
type Repo struct {
	ID             int64  `json:"id"`
	Owner          string `json:"owner"`
	Name           string `json:"name"`
	InstallationID int64  `json:"installation_id"`
}

// FullName is "owner/name".
func (r Repo) FullName() string { return r.Owner + "/" + r.Name }

// User is a GitHub account.
type User struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
	Bot   bool   `json:"bot,omitempty"`
}

// Subject is an issue or pull request as an event showed it.
type Subject struct {
	Title  string `json:"title"`
	Body   string `json:"body"`
	Closed bool   `json:"closed,omitempty"`
	// Unlabeled is set when it did not have our label.
	Unlabeled bool `json:"unlabeled,omitempty"`
}

// Request is the part of a webhook that agentfix acts on.
type Request struct {
	// Identity is the same for every delivery of one event.
	Identity string  `json:"-"`
	Delivery string  `json:"delivery"`
	Trigger  Trigger `json:"trigger"`
	Repo     Repo    `json:"repo"`
	Sender   User    `json:"sender"`
	// Number is the issue or pull request, or zero for an event about a commit or branch.
	Number int  `json:"number,omitempty"`
	OnPull bool `json:"on_pull,omitempty"`
	// Subject is kept for a label or comment, so that later edits change nothing.
	Subject *Subject `json:"subject,omitempty"`
	// At is when it happened, by GitHub's clock.
	At time.Time `json:"at,omitzero"`
	// ItemID is the comment or review.
	ItemID  int64            `json:"item_id,omitempty"`
	Body    string           `json:"body,omitempty"`
	Command *command.Command `json:"command,omitempty"`
	Commit  string           `json:"commit,omitempty"`
	Branch  string           `json:"branch,omitempty"`
	// Repos are the repositories that an installation has gained or lost. Those dealt with leave it, and count in Done.
	Repos []Repo `json:"repos,omitempty"`
	Done  int    `json:"done,omitempty"`
	// RunID, Rubric and MaxIterations come only through the API.
	RunID         string   `json:"run_id,omitempty"`
	Rubric        []string `json:"rubric,omitempty"`
	MaxIterations int      `json:"max_iterations,omitempty"`
	// Approves names the turn whose held work a request from the API or the dashboard publishes.
	Approves string `json:"approves,omitempty"`
	// Source is set for a linked run whose issue is in another repository.
	Source *Source `json:"source,omitempty"`
	// Intent is set on admission, or by the API.
	Intent Intent `json:"intent,omitempty"`

	ID       string    `json:"-"`
	Received time.Time `json:"-"`
	// Seq orders the requests of one run.
	Seq int64 `json:"-"`
}

// Instructions are the words of a command or an answer that are meant for the model.
func (r Request) Instructions() string {
	if r.Command != nil {
		return r.Command.Instructions
	}
	return strings.TrimSpace(markup.Visible(r.Body))
}

// Intent is what an admitted request wants of its run.
type Intent string

// The intents.
const (
	// Ask is a person with write access asking for work.
	Ask Intent = "ask"
	// Stop cancels what was asked before it.
	Stop Intent = "stop"
	// Wake says that the pull request may have something new to deal with.
	Wake Intent = "wake"
)

// title names the run that a request starts.
func (r Request) title() string {
	var text string
	if r.Subject != nil {
		text = r.Subject.Title
	} else if r.Command != nil && r.Number == 0 {
		text, _, _ = strings.Cut(strings.TrimSpace(r.Command.Instructions), "\n")
	}
	return markup.Head(strings.ReplaceAll(text, "\x00", ""), 256)
}

// RequestReader finds stored requests.
type RequestReader struct{ db *sql.DB }

// Request returns one stored request.
func (s RequestReader) Request(ctx context.Context, id string) (Request, error) {
	return first(all(ctx, s.db, scanRequest, `SELECT id, data, created_at, 0 FROM requests WHERE id = $1`, id))
}

// HasEarlier reports whether a request on the same issue or pull request
// arrived before this one and is still to be admitted.
func (s RequestReader) HasEarlier(ctx context.Context, r Request) (bool, error) {
	return one[bool](ctx, s.db,
		`SELECT EXISTS (SELECT 1 FROM requests WHERE repo_id = $1 AND number = $2 AND id < $3 AND finished_at = 0)`,
		r.Repo.ID, r.Number, r.ID)
}

// Submitted returns the requests from the API for a run that are still to be admitted, in order.
func (s RequestReader) Submitted(ctx context.Context, run Run) ([]Request, error) {
	waiting, err := all(ctx, s.db, scanRequest,
		`SELECT id, data, created_at, 0 FROM requests WHERE repo_id = $1 AND number = $2 AND finished_at = 0 ORDER BY id`, run.Repo.ID, run.Issue)
	return slices.DeleteFunc(waiting, func(r Request) bool { return r.RunID != run.ID }), err
}

const joinedRequests = `SELECT requests.id, data, created_at, seq
	FROM turn_requests JOIN requests ON requests.id = request_id `

// TurnRequests returns those of a turn's requests that joined after seq, in order.
func (s RequestReader) TurnRequests(ctx context.Context, turnID string, seq int64) ([]Request, error) {
	return all(ctx, s.db, scanRequest, joinedRequests+`WHERE turn_id = $1 AND seq > $2 ORDER BY seq`, turnID, seq)
}

// RunRequests returns every request that joined a run, in order.
func (s RequestReader) RunRequests(ctx context.Context, runID string) ([]Request, error) {
	return all(ctx, s.db, scanRequest, joinedRequests+`WHERE run_id = $1 ORDER BY seq`, runID)
}

func scanRequest(rows *sql.Rows) (r Request, err error) {
	var data []byte
	if err = rows.Scan(&r.ID, &data, timeColumn{&r.Received}, &r.Seq); err == nil {
		err = json.Unmarshal(data, &r)
	}
	return r, err
}

// Backlog is the work that is stored and not finished.
type Backlog struct {
	Requests, Turns int
	// Age is how long the oldest of them that is due has waited for a worker.
	Age time.Duration
}

// Backlog reads it at one instant.
func (s RequestReader) Backlog(ctx context.Context) (Backlog, error) {
	scan := func(rows *sql.Rows) (b Backlog, err error) {
		var since int64
		if err = rows.Scan(&b.Requests, &b.Turns, &since); since != 0 {
			b.Age = time.Since(moment(since))
		}
		return b, err
	}
	return first(all(ctx, s.db, scan, `SELECT
		(SELECT count(*) FROM requests WHERE finished_at = 0), (SELECT count(*) FROM turns WHERE finished_at = 0),
		(SELECT COALESCE(MIN(created_at), 0) FROM (
			SELECT created_at FROM requests WHERE finished_at = 0 AND lease_until < $1 UNION ALL
			SELECT created_at FROM turns WHERE finished_at = 0 AND lease_until < $1 AND due_at <= $1) waiting)`, now()))
}
