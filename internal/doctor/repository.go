package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/environment"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/repository"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/internal/workspace"
)

// checkRepository does what a turn does before it calls the model. It uses the server's caches, so the first turn finds them warm.
func (c *checker) checkRepository(ctx context.Context) {
	if c.app == nil {
		c.skip("It needs the App's key.", "repository", "setup", "environment", "tests")
		return
	}
	var source workspace.Source
	client, err := c.connect(ctx, &source)
	if err == nil {
		defer client.Close()
		err = c.readRepository(ctx, client, &source)
	}
	if !c.record("repository", c.repositoryFinding(source, err)) {
		c.skip("It needs the repository.", "setup", "environment", "tests")
		return
	}
	if c.engine == nil {
		c.skip("It needs a sandbox.", "setup", "environment", "tests")
		return
	}

	began := time.Now()
	ready, err := environment.Prepare(ctx, environment.Request{Workspaces: workspace.New(c.Settings.DataDir, c.engine), Source: source})
	if err != nil {
		c.record("setup", c.failure(err, dataDirRemedy))
		c.skip("It needs setup.", "environment", "tests")
		return
	}
	defer ready.Close()
	if ready.Env.Plan.Setup == "" {
		c.record("setup", pass("There is nothing to install."))
	} else {
		c.record("setup", pass("It is done after %s, and cached.", since(began)))
	}
	c.record("environment", environmentFinding(ready))
	c.record("tests", c.checkTests(ctx, ready))
}

func environmentFinding(ready *environment.Ready) Finding {
	var sentences []string
	for _, part := range ready.Report().Parts {
		sentences = append(sentences, part.String()+".")
	}
	notes := slices.Concat(ready.Notes, ready.Env.Notes())
	if len(notes) > 0 {
		return warn("%s", strings.Join(slices.Concat(sentences, notes), " "))
	}
	return pass("%s", cmp.Or(strings.Join(sentences, " "), "Nothing is needed."))
}

// connect fills in what GitHub's API knows, and returns the client that a turn would have.
func (c *checker) connect(ctx context.Context, source *workspace.Source) (*repository.Client, error) {
	installation, err := c.app.InstallationID(ctx, c.Owner, c.Name)
	if github.IsNotFound(err) {
		return nil, &task.Problem{
			Reason: fmt.Sprintf("%s/%s does not exist, or the App is not installed on it.", c.Owner, c.Name),
			Remedy: "Add it at " + c.registration.URL + "/installations/new.",
		}
	}
	if err != nil {
		return nil, err
	}
	repo, err := c.app.Repo(installation, 0, c.Owner, c.Name).Get(ctx)
	switch {
	case err != nil:
		return nil, err
	case !c.Settings.Server.Serves(c.registration.Owner.Login, repo.Owner.Login, repo.Name):
		return nil, &task.Problem{Reason: "This server does not serve " + repo.FullName + ".", Remedy: "Add it to AGENTFIX_ALLOWED_OWNERS."}
	}
	if problem := repository.Unusable(repo); problem != nil {
		return nil, problem
	}
	source.Key, source.BaseBranch = repository.Key(repo.ID), repo.DefaultBranch
	found := run.Repo{ID: repo.ID, Owner: c.Owner, Name: c.Name, InstallationID: installation}
	// This lets the server delete what is fetched here once it loses the repository.
	// A database that does not answer is reported by a check of its own.
	_ = withDatabase(ctx, c.Settings, func(ctx context.Context, db *store.Store) error { return db.NoteMirrored(ctx, found) })
	return (&repository.Connector{Settings: c.Settings, App: c.app}).Connect(ctx, found, nil)
}

// readRepository fills in what the default branch says.
func (c *checker) readRepository(ctx context.Context, client *repository.Client, source *workspace.Source) error {
	commits, err := client.Fetch(ctx, source.BaseBranch)
	if errors.Is(err, git.ErrNoBranch) {
		return &task.Problem{Reason: "It has no commits.", Remedy: "Push a first one."}
	}
	if err != nil {
		return err
	}
	source.Repo, source.Remote, source.Base = client.Mirror, client.Remote(), commits[0]
	source.Private.Listed = c.Settings.Sandbox.PrivateDependencies
	if source.Private.Token, err = client.DependencyTokens(ctx); err != nil {
		return err
	}
	inherited, err := c.app.OrganisationDefaults(ctx, client.Repo.InstallationID, c.Owner, c.Name)
	if err != nil {
		return err
	}
	files, err := source.Repo.Files(ctx, source.Base)
	if err != nil {
		return err
	}
	defer files.Close()
	source.Policy, err = inherited.LoadPolicy(files)
	return err
}

func (c *checker) repositoryFinding(source workspace.Source, err error) Finding {
	switch {
	case err != nil:
		return c.failure(err, networkRemedy)
	case len(source.Policy.Warnings) > 0:
		return warn("%s", strings.Join(source.Policy.Warnings, " "))
	}
	return pass("%s/%s is fetched and read at %s.", c.Owner, c.Name, source.BaseBranch)
}

func (c *checker) checkTests(ctx context.Context, ready *environment.Ready) Finding {
	command := ready.Env.Plan.TestCommand(nil)
	if command == "" {
		return fail("No test command was found, so nothing can be proven. Set test_command in .ai/config.yaml.")
	}
	base, err := ready.Prover.Survey(ctx, command)
	problem := &task.Problem{Log: base.Log}
	switch named := markup.Code(markup.Head(command, 100)); {
	case err != nil:
		return c.failure(err, dataDirRemedy)
	case base.Green:
		return pass("%s passed in %s.", named, base.Took.Round(100*time.Millisecond))
	case base.TimedOut:
		problem.Reason, problem.Remedy = fmt.Sprintf("%s %s.", named, base.Ending), "Raise test_timeout in .ai/config.yaml, or the sandbox's limits."
	default:
		problem.Reason = fmt.Sprintf("%s %s on %s.", named, base.Ending, ready.Env.BaseBranch)
		problem.Remedy = "Mend the tests, or set test_command, setup_command or service_command in .ai/config.yaml."
	}
	if len(base.BlockedHosts) > 0 {
		problem.Remedy += " If they need " + strings.Join(base.BlockedHosts, ", ") + ", add that to allow_hosts."
	}
	return c.failure(problem, "")
}

func since(began time.Time) time.Duration { return time.Since(began).Round(100 * time.Millisecond) }
