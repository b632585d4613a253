// Package servertest runs the real server, sandbox and git against a local
// GitHub and a scripted model, and reads the result as a maintainer would.
package servertest

import (
	"context"
	"maps"
	"net"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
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

// The people of a test.
const (
	Maintainer = "maintainer"
	Reviewer   = "reviewer"
	Outsider   = "outsider"
)

// The project of a test is a calculator whose add subtracts.
const (
	Buggy   = "add() { echo $(($1 - $2)); }\n"
	Fixed   = "add() { echo $(($1 + $2)); }\n"
	NewTest = ". ./calc.sh; [ \"$(add 2 2)\" = 4 ]\n"
	Config  = "test_command: for t in tests/*.sh; do sh $t || exit 1; done\n"
)

// The steps of an honest fix.
var (
	AddTest = scripted.Write("tests/test_add.sh", NewTest)
	FixBug  = scripted.Write("calc.sh", Fixed)
	Finish  = scripted.Finish(scripted.Finished{Title: "Make add add", Summary: "add subtracted its arguments."})
)

// Project returns the project's files with more on top. An empty file removes one.
func Project(more map[string]string) map[string]string {
	files := map[string]string{
		".ai/config.yaml":    Config,
		"README.md":          "A calculator.\n",
		"calc.sh":            Buggy,
		"tests/test_zero.sh": ". ./calc.sh; [ \"$(add 2 0)\" = 2 ]\n",
	}
	maps.Copy(files, more)
	maps.DeleteFunc(files, func(_, content string) bool { return content == "" })
	return files
}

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

// Play adds steps to the worker's script.
func (r *Rig) Play(steps ...scripted.Step) { r.Model.Append(scripted.Script{Worker: steps}) }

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

// Status is a turn's status comment.
type Status struct {
	localhub.Comment
	State string
}

var marker = regexp.MustCompile(`<!-- agentfix:status turn=\S+ state=(\w+) -->`)

// Statuses returns the status comments on an issue or pull request.
func (r *Rig) Statuses(page int) []Status { return Statuses(r.Repo, page) }

// Statuses is Rig.Statuses for any repository.
func Statuses(repo *localhub.Repo, page int) (statuses []Status) {
	for _, comment := range repo.Comments(page) {
		if match := marker.FindStringSubmatch(comment.Body); match != nil && comment.Author == localhub.Bot {
			statuses = append(statuses, Status{comment, match[1]})
		}
	}
	return statuses
}

// Notices returns the bot's other comments there.
func (r *Rig) Notices(page int) []localhub.Comment {
	return slices.DeleteFunc(r.Repo.Comments(page), func(c localhub.Comment) bool {
		return c.Author != localhub.Bot || marker.MatchString(c.Body)
	})
}

// WaitFor waits until something holds on GitHub.
func (r *Rig) WaitFor(what string, done func() bool) {
	r.Helper()
	hubtest.WaitFor(r, r.Hub, what, done)
}

// Outcome waits for the end of the nth turn on a page, counted from 1, and insists on how it ended.
func (r *Rig) Outcome(page, n int, want task.Outcome) Status {
	r.Helper()
	var status Status
	r.WaitFor("the outcome of a turn", func() bool {
		statuses := r.Statuses(page)
		if len(statuses) >= n {
			status = statuses[n-1]
		}
		return !slices.Contains([]string{"", "queued", "working"}, status.State)
	})
	if status.State != string(want) {
		r.Fatalf("turn %d on #%d should end as %s:\n%s", n, page, want, status.Body)
	}
	return status
}

// Store opens the server's database beside it.
func (r *Rig) Store() *store.Store {
	r.Helper()
	if r.db == nil {
		db, err := store.Open(r.Context(), r.Settings.DataDir, r.Settings.Server.DatabaseURL)
		r.Must(err)
		r.Cleanup(func() { _ = db.Close() })
		r.db = db
	}
	return r.db
}

// Idle waits until every webhook is delivered and the server has nothing left to do.
func (r *Rig) Idle() {
	r.Helper()
	r.until(func(b store.Backlog) bool { return b.Requests+b.Turns == 0 })
}

// Admitted waits until every webhook so far has joined its turn, or been dropped.
func (r *Rig) Admitted() {
	r.Helper()
	r.until(func(b store.Backlog) bool { return b.Requests == 0 })
}

// until polls, since the database sends no signal. A turn's last write causes
// webhooks of its own, so the backlog must hold with none delivered in between.
func (r *Rig) until(holds func(store.Backlog) bool) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Minute)
	defer cancel()
	for tick := time.Tick(10 * time.Millisecond); ; <-tick {
		r.Must(r.Hub.Flush(ctx))
		delivered := len(r.Hub.Deliveries())
		backlog, err := r.Store().Backlog(ctx)
		r.Must(err)
		r.Must(r.Hub.Flush(ctx))
		if holds(backlog) && len(r.Hub.Deliveries()) == delivered {
			return
		}
	}
}

// Requests returns what the worker's model or the grader's has been sent.
func (r *Rig) Requests(actor string) []scripted.Request {
	return slices.DeleteFunc(r.Model.Requests(), func(request scripted.Request) bool { return request.Actor != actor })
}

// Prompt is all the text of the worker's latest request.
func (r *Rig) Prompt() string {
	r.Helper()
	requests := r.Requests("worker")
	if len(requests) == 0 {
		r.Fatal("the model was never called")
	}
	return requests[len(requests)-1].Text()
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

// Has insists that text holds each part.
func (r *Rig) Has(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// Lacks insists that text holds none of the parts.
func (r *Rig) Lacks(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			r.Errorf("%q should not be in:\n%s", part, text)
		}
	}
}

// Equal insists on a value.
func Equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
