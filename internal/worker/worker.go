// Package worker does what stored requests ask.
//
// Admission checks a request with GitHub and joins it to its run. A turn then
// reads what there is to do, has the agent do it, and publishes the result.
// Each step is stored before the next begins and can be repeated, so a turn goes
// on from where it was after a crash. Every turn that people were told of ends
// in exactly one outcome, which is the last thing that it writes.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/agentfix/agentfix/agent"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/metrics"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/internal/workspace"
)

// Worker works through the queue.
type Worker struct {
	Settings config.Settings
	Store    *store.Store
	App      *github.App
	Agent    *agent.Agent
	Metrics  *metrics.Metrics
	// Observer, if set, sees the events of every turn.
	Observer task.Observer

	// bot is the App's own account, once it has been looked up.
	bot atomic.Pointer[github.User]
}

// Run works until ctx ends, then hands back the turns under way. It logs to the context's logger.
func (w *Worker) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return w.Store.Work(ctx, store.Workers{Admit: w.admit, TakeTurn: w.takeTurn, Turns: w.Settings.Server.Workers})
	})
	for _, chore := range []func(context.Context){w.sweep, w.announceQueued} {
		group.Go(func() error {
			chore(ctx)
			return nil
		})
	}
	return group.Wait()
}

// repository is one repository as the holder of a lease reaches it.
type repository struct {
	*publish.Publisher
	app     github.AppInfo
	reader  *discussion.Reader
	dataDir string
	// key names its mirror and caches, whatever the repository is called today.
	key     string
	release func()

	installationID int64
	server         config.Server
	// inherited reads the organisation's defaults, once.
	inherited func() (config.Inherited, error)
}

func (w *Worker) repository(ctx context.Context, repo store.Repo, lease *store.Lease) (*repository, error) {
	app, err := w.App.Info(ctx)
	if err != nil {
		return nil, fmt.Errorf("asking GitHub about the App: %w", err)
	}
	client := w.App.Repo(repo.InstallationID, repo.ID, repo.Owner, repo.Name)
	if _, err := client.Token(ctx, false); errors.Is(err, github.ErrNoAccess) {
		// The repository may have moved to another installation. If not, each call says what is wrong.
		if id, err := w.App.InstallationID(ctx, repo.Owner, repo.Name); err == nil {
			client, repo.InstallationID = w.App.Repo(id, repo.ID, repo.Owner, repo.Name), id
		}
	}
	return &repository{
		Publisher: &publish.Publisher{
			GitHub: client, Self: app.BotLogin(), Ledger: lease,
			Redactor: publish.NewRedactor(w.Settings.Secrets(), w.Settings.DataDir),
		},
		app: app, reader: discussion.NewReader(client, app.BotLogin()),
		dataDir: w.Settings.DataDir, key: strconv.FormatInt(repo.ID, 10), release: func() {},
		installationID: repo.InstallationID, server: w.Settings.Server,
		inherited: sync.OnceValues(func() (config.Inherited, error) { return w.organisationDefaults(ctx, repo) }),
	}, nil
}

// openMirror keeps the mirror from the janitor until release.
func (r *repository) openMirror(ctx context.Context) error {
	if r.Mirror != nil {
		return nil
	}
	mirror, release, err := workspace.HoldMirror(ctx, r.dataDir, r.key)
	if err != nil {
		return fmt.Errorf("opening the mirror: %w", err)
	}
	r.Mirror, r.release = mirror, release
	return nil
}

func (r *repository) close() {
	r.release()
	r.Mirror, r.release = nil, func() {}
}

// fetchError is a failed fetch, which is worth another try unless the branch is not there.
type fetchError struct{ error }

func (e fetchError) Unwrap() error { return e.error }

// fetch returns the commits that the branches are at now.
func (r *repository) fetch(ctx context.Context, branches ...string) ([]string, error) {
	if err := r.openMirror(ctx); err != nil {
		return nil, err
	}
	before := make([]string, len(branches))
	for i, branch := range branches {
		before[i] = r.Mirror.Fetched(ctx, branch)
	}
	commits, err := r.Mirror.Fetch(ctx, r.Remote(), branches...)
	if err != nil && !errors.Is(err, git.ErrNoBranch) {
		return nil, fetchError{err}
	}
	for i, commit := range commits {
		if added, err := r.Mirror.Contains(ctx, commit, cmp.Or(before[i], commit)); err != nil {
			return nil, err
		} else if !added {
			return commits, r.Mirror.MarkStale()
		}
	}
	return commits, err
}

func (r *repository) policyAt(ctx context.Context, commit string) (config.Policy, error) {
	files, err := r.Mirror.Files(ctx, commit)
	if err != nil {
		return config.Policy{}, fmt.Errorf("reading the default branch: %w", err)
	}
	defer files.Close()
	inherited, err := r.inherited()
	if err != nil {
		return config.Policy{}, err
	}
	policy, err := inherited.LoadPolicy(files)
	policy.PullRequest.Force(r.server.ForceDraft, r.server.PullLabels)
	return policy, err
}

func account(u store.User) github.User {
	if u.Bot {
		return github.User{ID: u.ID, Login: u.Login, Type: "Bot"}
	}
	return github.User{ID: u.ID, Login: u.Login, Type: "User"}
}
