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

// Reader reads the runs that a viewer may see, and what their turns have left. It is safe for concurrent use.
type Reader struct {
	Redactor  Redactor
	db        runStore
	listings  store.Listings
	history   store.History
	githubURL string

	// streaming ends when EndStreams is called. That ends every stream, now and later, so that the server can shut down.
	streaming  context.Context
	EndStreams context.CancelFunc
}

// Service also starts, follows up and stops runs, for those who may.
type Service struct {
	Reader
	keys   store.Keys
	intake *store.Intake
	server config.Server
	app    *github.App
}

// New returns the Service for the runs in db.
func New(settings config.Settings, db *store.Store, app *github.App) *Service {
	reader := Reader{
		Redactor: Redactor{publish.NewRedactor(settings.Secrets(), settings.DataDir)},
		db:       db, listings: db.Listings, history: db.History, githubURL: settings.GitHub.ServerURL,
	}
	reader.streaming, reader.EndStreams = context.WithCancel(context.Background())
	return &Service{Reader: reader, keys: db.Keys, intake: db.Intake, server: settings.Server, app: app}
}

type runStore interface {
	Grants(ctx context.Context, userID int64) ([]store.Grant, error)
	Run(ctx context.Context, id string) (run.Run, error)
	RunAt(ctx context.Context, repoID int64, number int) (run.Run, error)
	Turn(ctx context.Context, id string) (run.Turn, error)
	ShownTurns(ctx context.Context, runID string) (turns []run.Turn, active bool, err error)
	HasActiveTurn(ctx context.Context, runID string) (bool, error)
	TurnRequests(ctx context.Context, turnID string, seq int64) ([]run.Request, error)
	Submitted(ctx context.Context, r run.Run) ([]run.Request, error)
}

func (s *Service) client(repo run.Repo) *github.Repo {
	return s.app.Repo(repo.InstallationID, repo.ID, repo.Owner, repo.Name)
}

var errNoRun = refuse(http.StatusNotFound, "id", "There is no run with this id, or you may not see it.")

func (s *Reader) summary(ctx context.Context, v store.Viewer, id string) (store.Summary, error) {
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
func (s *Reader) linked(ctx context.Context, v store.Viewer, r store.Summary) ([]store.Summary, error) {
	if r.LinkID == "" {
		return nil, nil
	}
	linked, err := s.listings.Summaries(ctx, v, store.Filter{LinkID: r.LinkID}, maxPage)
	slices.Reverse(linked)
	return slices.DeleteFunc(linked, func(other store.Summary) bool { return other.ID == r.ID }), err
}
