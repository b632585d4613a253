package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/agentfix/agentfix/internal/run"
)

// RunReader finds runs. Changing one takes a Lease.
type RunReader struct{ db *sql.DB }

const selectRuns = `SELECT id, repo_id, repo_owner, repo_name, installation_id, COALESCE(issue_number, 0), generation,
	base_branch, branch, head_sha, pull_number, pull_closed, reviewed, asked_at FROM runs `

// opening matches a run whose pull request may exist on GitHub before its number is stored here.
const opening = `pull_number = 0 AND branch <> ''
	AND EXISTS (SELECT 1 FROM turns WHERE run_id = runs.id AND finished_at = 0)`

var scanRun = into(func(r *run.Run) []any {
	return []any{
		&r.ID, &r.Repo.ID, &r.Repo.Owner, &r.Repo.Name, &r.Repo.InstallationID, &r.Issue, &r.Generation,
		&r.BaseBranch, &r.Branch, &r.Head, &r.Pull, &r.PullClosed, &r.Reviewed, timeColumn{&r.Asked},
	}
})

// Run returns one run.
func (s RunReader) Run(ctx context.Context, id string) (run.Run, error) {
	return first(all(ctx, s.db, scanRun, selectRuns+`WHERE id = $1`, id))
}

// RunAt returns the run that opened this pull request, else the newest one asked for on this number.
func (s RunReader) RunAt(ctx context.Context, repoID int64, number int) (run.Run, error) {
	return first(all(ctx, s.db, scanRun,
		selectRuns+`WHERE repo_id = $1 AND pull_number = $2 UNION ALL `+
			selectRuns+`WHERE repo_id = $1 AND issue_number = $2 ORDER BY generation DESC LIMIT 1`, repoID, number))
}

// RunsAtHead returns the runs whose last push was this commit.
func (s RunReader) RunsAtHead(ctx context.Context, repoID int64, commit string) ([]run.Run, error) {
	return all(ctx, s.db, scanRun, selectRuns+`WHERE repo_id = $1 AND head_sha = $2 AND NOT pull_closed`, repoID, commit)
}

// ReviewedRunsOn returns the runs with an open, reviewed pull request against this branch.
func (s RunReader) ReviewedRunsOn(ctx context.Context, repoID int64, branch string) ([]run.Run, error) {
	return all(ctx, s.db, scanRun,
		selectRuns+`WHERE repo_id = $1 AND base_branch = $2 AND reviewed AND NOT pull_closed`, repoID, branch)
}

// IsOpeningPull reports whether a run in the repository is between its first push
// and storing the number of its pull request.
func (s RunReader) IsOpeningPull(ctx context.Context, repoID int64) (bool, error) {
	return one[bool](ctx, s.db, `SELECT EXISTS (SELECT 1 FROM runs WHERE repo_id = $1 AND `+opening+`)`, repoID)
}

// Follows reports whether anything here could want a plain comment, review or close on this number.
func (s RunReader) Follows(ctx context.Context, r run.Request) (bool, error) {
	return one[bool](ctx, s.db, `SELECT
		EXISTS (SELECT 1 FROM runs WHERE repo_id = $1 AND pull_number = $2)
		OR EXISTS (SELECT 1 FROM runs WHERE repo_id = $1 AND issue_number = $2 AND ($3 OR asked_at > $4))
		OR ($3 AND EXISTS (SELECT 1 FROM requests WHERE repo_id = $1 AND number = $2 AND finished_at = 0))
		OR ($5 AND EXISTS (SELECT 1 FROM runs WHERE repo_id = $1 AND `+opening+`))`,
		r.Repo.ID, r.Number, r.Trigger == run.Closed || r.Trigger == run.Unlabeled,
		millis(time.Now().Add(-run.AnswerWindow)), r.OnPull)
}

// SetPullClosed records that a run's pull request was closed or reopened.
func (l *Lease) SetPullClosed(ctx context.Context, runID string, closed bool) error {
	return l.updateRun(ctx, runID, `pull_closed = $2`, closed)
}

// SaveRun stores what a turn has learnt of its run's branch, pull request and question.
func (l *Lease) SaveRun(ctx context.Context, r run.Run) error {
	return l.updateRun(ctx, r.ID, `base_branch = $2, branch = $3, head_sha = $4, pull_number = $5, reviewed = $6, asked_at = $7`,
		r.BaseBranch, r.Branch, r.Head, r.Pull, r.Reviewed, millis(r.Asked))
}

// Handled returns the feedback and failures that a run has dealt with.
func (s RunReader) Handled(ctx context.Context, runID string) ([]string, error) {
	return all(ctx, s.db, column[string], `SELECT item FROM handled WHERE run_id = $1`, runID)
}

// DropQuestion stops a run from waiting for an answer.
func (l *Lease) DropQuestion(ctx context.Context, runID string) error {
	return l.updateRun(ctx, runID, `asked_at = 0`)
}

// SetState stores what the run's latest status comment says, or would say.
func (l *Lease) SetState(ctx context.Context, runID, state string) error {
	return l.writeRun(ctx, runID, func(tx *txn) { tx.setState(runID, state) })
}

func (tx *txn) setState(runID, state string) {
	tx.exec(`UPDATE runs SET state = $2, updated_at = $3 WHERE id = $1 AND state <> $2`, runID, state, now())
}
