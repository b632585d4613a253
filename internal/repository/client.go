// Package repository reaches one GitHub repository: its API, its git remote, and our mirror of it.
// It also tells the faults that may pass from those that will not.
package repository

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/workspace"
)

// Client reaches one repository. Its mirror is opened when first needed, and held until Close.
type Client struct {
	*publish.Publisher
	Reader *discussion.Reader

	// The rest is set only for a client of the App, which a Connector makes.
	// Repo names the installation that covers the repository now.
	Repo run.Repo
	// Served is set when the operator has this server work on the repository.
	Served    bool
	connector *Connector
	release   func()
	// inherited reads the organisation's defaults, once.
	inherited func() (config.Inherited, error)
}

// Key names a repository's mirror and caches, whatever it is called today.
func Key(repoID int64) string { return strconv.FormatInt(repoID, 10) }

// Unusable says why a repository can take no change from anyone. It is nil if it can.
func Unusable(repo github.Repository) *task.Problem {
	if repo.Archived {
		return &task.Problem{Reason: repo.FullName + " is archived.", Remedy: "Unarchive it."}
	}
	return nil
}

// OpenMirror sets c.Mirror, which the janitor then leaves alone until Close.
func (c *Client) OpenMirror(ctx context.Context) error {
	if c.Mirror != nil {
		return nil
	}
	mirror, release, err := workspace.HoldMirror(ctx, c.connector.Settings.DataDir, Key(c.Repo.ID))
	if err != nil {
		return fmt.Errorf("opening the mirror: %w", err)
	}
	c.Mirror, c.release = mirror, release
	return nil
}

// Close releases the mirror. The client can open it again.
func (c *Client) Close() {
	if c.release != nil {
		c.release()
		c.Mirror, c.release = nil, nil
	}
}

// Fetch returns the commits that the branches are at now. If one has been rewritten, the mirror is marked as stale.
func (c *Client) Fetch(ctx context.Context, branches ...string) ([]string, error) {
	if err := c.OpenMirror(ctx); err != nil {
		return nil, err
	}
	before := lo.Map(branches, func(branch string, _ int) string { return c.Mirror.Fetched(ctx, branch) })
	commits, err := c.Mirror.Fetch(ctx, c.Remote(), branches...)
	if err != nil && !errors.Is(err, git.ErrNoBranch) {
		return nil, FetchError{err}
	}
	for i, commit := range commits {
		if extended, err := c.Mirror.Contains(ctx, commit, cmp.Or(before[i], commit)); err != nil {
			return nil, err
		} else if !extended {
			return commits, c.Mirror.MarkStale()
		}
	}
	return commits, err
}

// FetchBase fetches the default branch and the base of new work. A missing branch is a *task.Problem.
func (c *Client) FetchBase(ctx context.Context, defaultBranch, base string) (defaultTip, baseTip string, err error) {
	tips, err := c.Fetch(ctx, defaultBranch, base)
	switch {
	case errors.Is(err, git.ErrNoBranch) && base == defaultBranch:
		return "", "", &task.Problem{
			Reason: "The repository is empty: it has no commits yet, so there is nothing to change.",
			Remedy: "Push a first commit to " + markup.Code(base) + ".",
		}
	case errors.Is(err, git.ErrNoBranch):
		return "", "", &task.Problem{Reason: "There is no branch named " + markup.Code(base) + ".", Remedy: "Name an existing one with `--base`."}
	case err != nil:
		return "", "", err
	default:
		return tips[0], tips[1], nil
	}
}

// Branches lists all of the remote's branches.
func (c *Client) Branches(ctx context.Context) ([]git.Branch, error) {
	if err := c.OpenMirror(ctx); err != nil {
		return nil, err
	}
	branches, err := c.Mirror.RemoteBranches(ctx, c.Remote(), "")
	if err != nil {
		return nil, FetchError{err}
	}
	return branches, nil
}

// Recover reports whether the mirror has the commits, or could fetch them although no branch has them.
func (c *Client) Recover(ctx context.Context, commits ...string) bool {
	return !slices.ContainsFunc(commits, func(commit string) bool {
		return !c.Mirror.Has(ctx, commit) && (c.Mirror.FetchCommit(ctx, c.Remote(), commit) != nil || c.Mirror.MarkStale() != nil)
	})
}

// PreloadDefaults starts to read the organisation's defaults, which PolicyAt needs.
func (c *Client) PreloadDefaults() {
	go c.inherited() //nolint:errcheck // PolicyAt gets the same result
}

// PolicyAt reads the policy from a commit of the default branch, over the organisation's defaults.
func (c *Client) PolicyAt(ctx context.Context, commit string) (config.Policy, error) {
	files, err := c.Mirror.Files(ctx, commit)
	if err != nil {
		return config.Policy{}, fmt.Errorf("reading the default branch: %w", err)
	}
	defer files.Close()
	inherited, err := c.inherited()
	if err != nil {
		return config.Policy{}, err
	}
	policy, err := inherited.LoadPolicy(files)
	policy.PullRequest.Force(c.connector.Settings.Server.ForceDraft, c.connector.Settings.Server.PullLabels)
	return policy, err
}

// Account is a stored user as GitHub's API describes one.
func Account(u run.User) github.User {
	if u.Bot {
		return github.User{ID: u.ID, Login: u.Login, Type: "Bot"}
	}
	return github.User{ID: u.ID, Login: u.Login, Type: "User"}
}
