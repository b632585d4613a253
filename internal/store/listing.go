package store

import (
	"context"
	"database/sql"
	"strconv"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/run"
)

// Listings lists and adds up the runs that a Viewer may see.
type Listings struct{ db *sql.DB }

// Viewer is whom a listing is for. The operator sees every run, a person those in the
// repositories of their grants, and the zero value none.
type Viewer struct {
	run.User
	Operator bool
}

// Summary is a run with what a list shows of it.
type Summary struct {
	run.Run
	Title string
	// State is "queued", "working" or an outcome.
	State     string
	CostUSD   float64
	PullState PullState
	// LinkID is shared by runs that were started together.
	LinkID           string
	Created, Updated time.Time
}

// Filter narrows a listing. Its zero fields match everything.
type Filter struct {
	ID, LinkID string
	RepoIDs    []int64
	State      string
	// Before is the id of the last run on the previous page.
	Before string
}

// conditions builds a WHERE clause. Each is left out unless it applies, so that the planner can choose an index.
type conditions struct {
	sql  string
	args []any
}

// and adds a condition that ends in an argument, or has it in a last bracket.
func (c *conditions) and(applies bool, before string, arg any, after string) {
	if applies {
		c.args = append(c.args, arg)
		c.sql += " AND " + before + " $" + strconv.Itoa(len(c.args)) + after
	}
}

// in adds the condition that a column holds one of some values, unless there are none.
func in[T any](c *conditions, column string, values []T) {
	if len(values) == 0 {
		return
	}
	places := make([]string, len(values))
	for i, value := range values {
		c.args = append(c.args, value)
		places[i] = "$" + strconv.Itoa(len(c.args))
	}
	c.sql += " AND " + column + " IN (" + strings.Join(places, ", ") + ")"
}

func (v Viewer) sees(repoID string) conditions {
	c := conditions{sql: "WHERE TRUE"}
	c.and(!v.Operator, repoID+" IN (SELECT repo_id FROM grants WHERE user_id =", v.ID, ")")
	return c
}

// Summaries returns up to limit runs, newest first.
func (s Listings) Summaries(ctx context.Context, v Viewer, f Filter, limit int) ([]Summary, error) {
	where := v.sees("repo_id")
	where.and(f.ID != "", "id =", f.ID, "")
	where.and(f.LinkID != "", "link_id <> '' AND link_id =", f.LinkID, "")
	in(&where, "repo_id", f.RepoIDs)
	where.and(f.State != "", "state =", f.State, "")
	where.and(f.Before != "", "id <", f.Before, "")
	scan := into(func(r *Summary) []any {
		return []any{
			&r.ID, &r.Repo.ID, &r.Repo.Owner, &r.Repo.Name, &r.Repo.InstallationID, &r.Issue, &r.BaseBranch, &r.Branch,
			&r.Pull, &r.Title, &r.State, &r.CostUSD, &r.PullState, &r.LinkID, timeColumn{&r.Created}, timeColumn{&r.Updated},
		}
	})
	// The page is picked from an index alone, and only then are its rows read.
	return all(ctx, s.db, scan, `SELECT id, repo_id, repo_owner, repo_name, installation_id, COALESCE(issue_number, 0),
		base_branch, branch, pull_number, title, state, cost_usd, pull_state, link_id, created_at, updated_at FROM runs
		WHERE id IN (SELECT id FROM runs `+where.sql+` ORDER BY id DESC LIMIT `+strconv.Itoa(limit)+`) ORDER BY id DESC`, where.args...)
}

// Summary returns one run, or ErrNotFound if the viewer may not see it.
func (s Listings) Summary(ctx context.Context, v Viewer, id string) (Summary, error) {
	if id == "" {
		return Summary{}, ErrNotFound
	}
	return first(s.Summaries(ctx, v, Filter{ID: id}, 1))
}

// ReposWithRuns returns the repositories in which the viewer can see a run, as their newest run names them.
func (s Listings) ReposWithRuns(ctx context.Context, v Viewer) ([]run.Repo, error) {
	where := v.sees("known")
	// DISTINCT would read every run. This hops from one repository's newest to the next's.
	const row, newestFirst = `SELECT repo_id, repo_owner, repo_name, installation_id FROM `, ` ORDER BY repo_id DESC, id DESC LIMIT 1)`
	return all(ctx, s.db, scanRepo, `WITH RECURSIVE hops (known, owner, name, installation) AS (`+
		row+`runs WHERE id = (SELECT id FROM runs`+newestFirst+` UNION ALL `+
		row+`hops JOIN runs ON id = (SELECT id FROM runs WHERE repo_id < known`+newestFirst+`)
		SELECT known, owner, name, installation FROM hops `+where.sql+` ORDER BY owner, name`, where.args...)
}

// Tally adds up the runs that started on one UTC day and stand the same way now.
type Tally struct {
	Day       time.Time
	State     string
	PullState PullState
	Runs      int
	CostUSD   float64
	// PullWait is the sum of their times from request to pull request.
	PullWait time.Duration
}

// Tallies covers the days from that of since.
func (s Listings) Tallies(ctx context.Context, v Viewer, since time.Time) ([]Tally, error) {
	const dayMillis = 86400000
	where := v.sees("+repo_id") // the plus keeps SQLite on runs_by_day
	where.and(true, "created_at / 86400000 >=", since.UnixMilli()/dayMillis, "")
	scan := func(rows *sql.Rows) (t Tally, err error) {
		var day, wait int64
		err = rows.Scan(&day, &t.State, &t.PullState, &t.Runs, &t.CostUSD, &wait)
		t.Day, t.PullWait = time.UnixMilli(day*dayMillis).UTC(), time.Duration(wait)*time.Millisecond
		return t, err
	}
	return all(ctx, s.db, scan, `SELECT created_at / 86400000, state, pull_state, COUNT(*), SUM(cost_usd), SUM(pull_wait)
		FROM runs `+where.sql+` GROUP BY created_at / 86400000, state, pull_state`, where.args...)
}

// Score is the part of a turn's result that a list of runs shows.
type Score struct {
	RunID    string
	Usage    task.Usage
	Criteria []task.Judgement
}

// Scores returns those of the finished turns of some runs, each run's oldest first.
func (s Listings) Scores(ctx context.Context, runIDs []string) ([]Score, error) {
	if len(runIDs) == 0 {
		return nil, nil
	}
	where := conditions{sql: "WHERE finished_at <> 0"}
	in(&where, "run_id", runIDs)
	scan := func(rows *sql.Rows) (score Score, err error) {
		var runID string
		var result sql.RawBytes
		if err = rows.Scan(&runID, &result); err == nil {
			score, err = decode[scoreRecord, Score](result)
		}
		score.RunID = runID
		return score, err
	}
	return all(ctx, s.db, scan, `SELECT run_id, result FROM turns `+where.sql+` ORDER BY run_id, seq`, where.args...)
}
