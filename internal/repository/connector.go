package repository

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/run"
)

// defaultsRecheck bounds how long an organisation's defaults go unseen when the event that brought their repository is lost.
const defaultsRecheck = 5 * time.Minute

// Marks are named times that all of a server's processes share.
type Marks interface {
	Mark(ctx context.Context, name string) (time.Time, error)
	SetMark(ctx context.Context, name string, at time.Time) error
}

// Connector makes clients that act as the App.
type Connector struct {
	Settings config.Settings
	App      *github.App
	Marks    Marks

	// bot is the App's own account, once it has been looked up.
	bot atomic.Pointer[github.User]
}

// API returns GitHub's API for a repository, through the installation that it names.
func (c *Connector) API(repo run.Repo) *github.Repo {
	return c.App.Repo(repo.InstallationID, repo.ID, repo.Owner, repo.Name)
}

// Connect returns a client that records its writes to GitHub in a log.
func (c *Connector) Connect(ctx context.Context, repo run.Repo, writes publish.WriteLog) (*Client, error) {
	app, err := c.App.Info(ctx)
	if err != nil {
		return nil, fmt.Errorf("asking GitHub about the App: %w", err)
	}
	api := c.API(repo)
	if _, err := api.Token(ctx, false); errors.Is(err, github.ErrNoAccess) {
		// The repository may have moved to another installation. If not, each call says what is wrong.
		if id, err := c.App.InstallationID(ctx, repo.Owner, repo.Name); err == nil {
			repo.InstallationID = id
			api = c.API(repo)
		}
	}
	return &Client{
		Publisher: &publish.Publisher{
			GitHub: api, Self: app.BotLogin(), Writes: writes, Redactor: publish.NewRedactor(c.Settings.Secrets(), c.Settings.DataDir),
		},
		Reader: discussion.NewReader(api, app.BotLogin()),
		Repo:   repo, Served: c.Settings.Server.Serves(app.Owner.Login, repo.Owner, repo.Name), connector: c,
		inherited: sync.OnceValues(func() (config.Inherited, error) { return c.organisationDefaults(ctx, repo) }),
	}, nil
}

// Author is who makes the commits: the App's account, or for a personal token nobody, which leaves it to git.
// Without the account's id, GitHub still links a commit, by the login. A transient fault
// must not decide that, or another machine would make another commit of the same work.
func (c *Client) Author(ctx context.Context) (git.Identity, error) {
	if c.connector == nil {
		return git.Identity{}, nil
	}
	if known := c.connector.bot.Load(); known != nil {
		return c.Identity(*known), nil
	}
	user, err := c.GitHub.User(ctx, c.Self)
	if IsRefusal(err) {
		return c.Identity(github.User{Login: c.Self}), nil
	}
	if err != nil {
		return git.Identity{}, err
	}
	c.connector.bot.Store(&user)
	return c.Identity(user), nil
}

// HasMoved reports whether an installation other than the repository's own can reach it now.
func (c *Connector) HasMoved(ctx context.Context, repo run.Repo) (bool, error) {
	id, err := c.App.InstallationID(ctx, repo.Owner, repo.Name)
	if err == nil && id == repo.InstallationID {
		return false, nil
	}
	if err == nil {
		// The name may have passed to another repository, which a token for this one's id rules out.
		repo.InstallationID = id
		_, err = c.API(repo).Token(ctx, false)
	}
	if IsRefusal(err) {
		return false, nil
	}
	return err == nil, err
}

func defaultsMark(installationID int64) string { return fmt.Sprint("defaults/", installationID) }

// organisationDefaults does not ask at each turn for a token to a .github repository that the installation lacks.
func (c *Connector) organisationDefaults(ctx context.Context, repo run.Repo) (config.Inherited, error) {
	if refused := c.App.DefaultsOutOfReach(repo.InstallationID); time.Since(refused) < defaultsRecheck {
		if moved, err := c.Marks.Mark(ctx, defaultsMark(repo.InstallationID)); err != nil || moved.Before(refused) {
			return config.Inherited{}, err
		}
	}
	return c.App.OrganisationDefaults(ctx, repo.InstallationID, repo.Owner, repo.Name)
}

// RecheckDefaults has every process look again for the repository that holds an installation's defaults.
func (c *Connector) RecheckDefaults(ctx context.Context, installationID int64) error {
	return c.Marks.SetMark(ctx, defaultsMark(installationID), time.Now())
}
