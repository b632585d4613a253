// Package servertest runs the real server, sandbox and git against a local
// GitHub and a scripted model, and reads the result as a maintainer would.
package servertest

import (
	"context"
	"net"
	"net/http/httptest"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/handlers"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/localhub/hubtest"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server"
	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

// Rig is a GitHub, a model and the settings of a server for them.
type Rig struct {
	testing.TB
	Hub      *localhub.Hub
	Repo     *localhub.Repo
	Model    *scripted.Server
	Settings config.Settings
	// URL is the running server's.
	URL  string
	stop func()
	db   *store.Store
}

// New returns a Rig whose server is not started yet. The spec's files default to the project's.
func New(tb testing.TB, spec localhub.RepoSpec) *Rig {
	tb.Helper()
	return NewWithHub(tb, hubtest.New(tb), spec)
}

// NewWithHub is New with a GitHub of the caller's.
func NewWithHub(tb testing.TB, hub *localhub.Hub, spec localhub.RepoSpec) *Rig {
	tb.Helper()
	sandboxtest.Require(tb)
	r := &Rig{TB: tb, Hub: hub, Model: scripted.New(scripted.Script{}), Settings: config.Defaults(), stop: func() {}}
	if spec.Files == nil {
		spec.Files = Project(nil)
	}
	spec.Writers = append(spec.Writers, Maintainer, Reviewer)
	r.Repo = r.Hub.CreateRepo(spec)
	model := httptest.NewServer(r.Model)
	tb.Cleanup(model.Close)
	r.Settings.GitHub, r.Settings.DataDir = r.Hub.Settings(), sandboxtest.TempDir(tb)
	r.Settings.Models = config.Models{Provider: "openai", OpenAI: config.Provider{APIKey: "any", Model: "scripted", BaseURL: model.URL}}
	r.Settings.Server.FeedbackQuiet = 50 * time.Millisecond
	tb.Cleanup(func() { r.Stop() })
	return r
}

// Start starts the server in this process, and points the webhooks at it.
func (r *Rig) Start() *Rig {
	r.Helper()
	file := store.File(r.Settings.DataDir)
	if _, err := os.Stat(file); err != nil && r.Settings.Server.DatabaseURL == "" {
		empty, err := emptyDatabase()
		r.Must(err)
		r.Must(os.WriteFile(file, empty, 0o600))
	}
	log := zerolog.New(zerolog.ConsoleWriter{Out: zerolog.NewTestWriter(r), NoColor: true}).With().Timestamp().Logger()
	app, err := server.New(r.Context(), server.Options{Settings: r.Settings, Log: log})
	r.Must(err)
	listener, err := new(net.ListenConfig).Listen(r.Context(), "tcp", "127.0.0.1:0")
	r.Must(err)
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	served := make(chan error, 1)
	r.URL = "http://" + listener.Addr().String()
	r.Hub.SetWebhookURL(r.URL + handlers.Route)
	go func() { served <- app.Serve(ctx, listener) }()
	r.stop = func() {
		r.Hub.SetWebhookURL("")
		cancel()
		if err := <-served; err != nil {
			r.Errorf("the server ended with: %v", err)
		}
	}
	return r
}

// emptyDatabase is a migrated SQLite file, which is quicker to copy than to make.
var emptyDatabase = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "agentfix-empty-database")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	db, err := store.Open(context.Background(), dir, "")
	if err != nil {
		return nil, err
	}
	if err := db.Close(); err != nil {
		return nil, err
	}
	return os.ReadFile(store.File(dir))
})

// Stop shuts the server down as a SIGTERM does.
func (r *Rig) Stop() {
	r.stop()
	r.stop = func() {}
}

// Must fails the test on an error.
func (r *Rig) Must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// Play adds steps to the coder's script.
func (r *Rig) Play(steps ...scripted.Step) { r.Model.Append(scripted.Script{Coder: steps}) }

// Grade adds steps to the grader's script.
func (r *Rig) Grade(steps ...scripted.Step) { r.Model.Append(scripted.Script{Grader: steps}) }

// Issue opens the issue about the project's bug.
func (r *Rig) Issue() int {
	return r.Repo.OpenIssue(Maintainer, "add subtracts", "`add 2 2` prints 0.")
}

// Fix takes a new issue all the way to its pull request, with steps or else the honest fix.
func (r *Rig) Fix(steps ...scripted.Step) (issue int, pull localhub.Pull) {
	r.Helper()
	if len(steps) == 0 {
		steps = []scripted.Step{AddTest, FixBug, Finish}
	}
	r.Play(steps...)
	issue = r.Issue()
	r.Repo.Label(Maintainer, issue, handlers.Label)
	r.Outcome(issue, 1, task.Satisfied)
	pulls := r.Repo.Pulls()
	return issue, pulls[len(pulls)-1]
}

// Pause returns a step that waits, before it answers with next, until resume is called.
// Reached returns once the model has been asked for it.
func (r *Rig) Pause(next scripted.Step) (step scripted.Step, reached, resume func()) {
	asked, resumed := make(chan struct{}, 100), make(chan struct{})
	step = scripted.Func(func(ctx context.Context, _ scripted.Request) scripted.Step {
		asked <- struct{}{}
		select {
		case <-resumed:
		case <-ctx.Done():
		}
		return next
	})
	reached = func() {
		r.Helper()
		select {
		case <-asked:
		case <-time.After(2 * time.Minute):
			r.Fatal("the model was never asked for the paused step")
		}
	}
	return step, reached, func() { close(resumed) }
}
