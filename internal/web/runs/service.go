// Package runs is what the API and the dashboard can do with runs: read, start, follow up and stop them.
//
// Every call names its viewer. A run that they may not see does not exist for them, and they can act
// only where GitHub says at that moment that they can write. All text that leaves is redacted.
// What the caller can put right comes back as a *Refusal.
package runs

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store"
)

// Parts are the package's types, set up on one database. All are safe for concurrent use.
type Parts struct {
	Reader   *Reader
	History  *History
	Service  *Service
	Redactor Redactor
}

// New returns the Parts for the runs in db.
func New(settings config.Settings, db *store.Store, app *github.App) Parts {
	find, redactor := finder{db.Listings}, Redactor{publish.NewRedactor(settings.Secrets(), settings.DataDir)}
	history := &History{finder: find, db: db.History, turns: db, redactor: redactor}
	history.streaming, history.endStreams = context.WithCancel(context.Background())
	return Parts{
		Reader:  &Reader{finder: find, db: db, redactor: redactor, githubURL: settings.GitHub.ServerURL},
		Service: &Service{finder: find, submitter: submitter{db.Keys, db.Intake}, settings: settings, db: db, app: app},
		History: history, Redactor: redactor,
	}
}

// Service starts, follows up and stops runs, for those who may.
type Service struct {
	finder
	submitter
	settings config.Settings
	db       runStore
	app      *github.App
}

type runStore interface {
	turnStore
	Grants(ctx context.Context, userID int64) ([]store.Grant, error)
	Run(ctx context.Context, id string) (run.Run, error)
	RunAt(ctx context.Context, repoID int64, number int) (run.Run, error)
	Submit(ctx context.Context, r run.Request, to run.Run) (runID string, err error)
	NotePull(ctx context.Context, repoID int64, number int, p store.PullStatus) error
}

type turnStore interface {
	Turn(ctx context.Context, id string) (run.Turn, error)
	ShownTurns(ctx context.Context, runID string) (turns []run.Turn, active bool, err error)
	HasActiveTurn(ctx context.Context, runID string) (bool, error)
	TurnRequests(ctx context.Context, turnID string, seq int64) ([]run.Request, error)
	Submitted(ctx context.Context, r run.Run) ([]run.Request, error)
}

func (s *Service) client(repo run.Repo) *github.Repo {
	return s.app.Repo(repo.InstallationID, repo.ID, repo.Owner, repo.Name)
}

// finder finds the runs that a viewer may see.
type finder struct{ listings store.Listings }

var errNoRun = refuse(http.StatusNotFound, "id", "There is no run with this id, or you may not see it.")

func (s finder) summary(ctx context.Context, v store.Viewer, id string) (store.Summary, error) {
	if !isText(id) {
		return store.Summary{}, errNoRun
	}
	summary, err := s.listings.Summary(ctx, v, id)
	if errors.Is(err, store.ErrNotFound) {
		err = errNoRun
	}
	return summary, err
}

// linked returns the other runs that were started with this one, in the order in which they were asked for.
func (s finder) linked(ctx context.Context, v store.Viewer, r store.Summary) ([]store.Summary, error) {
	if r.LinkID == "" {
		return nil, nil
	}
	linked, err := s.listings.Summaries(ctx, v, store.Filter{LinkID: r.LinkID}, maxPage)
	slices.Reverse(linked)
	return slices.DeleteFunc(linked, func(other store.Summary) bool { return other.ID == r.ID }), err
}
