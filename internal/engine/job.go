package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
)

// Job is one turn's task, and the commits that it concerns.
type Job struct {
	// ID names the workspace. With a Journal, the workspace outlives Run so
	// that the job can resume, until Engine.Discard is called.
	ID     string
	Task   task.Task
	Policy config.Policy

	// Key names the repository's caches.
	Key string
	// GitDir is a bare repository that no sandbox can write. It holds the
	// commits below, and receives the result's tree.
	GitDir string
	// RemoteURL and Token are needed only to fetch Git LFS files, submodules and git dependencies.
	RemoteURL string
	Token     func(ctx context.Context, renew bool) (string, error)
	// DependencyToken returns a token that reads "owner/name", one of the settings' PrivateDependencies.
	// It must be nil unless this repository is private.
	DependencyToken func(ctx context.Context, repository string, renew bool) (string, error)
	// Checkout, if set, is a working copy whose Git LFS files are used.
	Checkout string

	BaseBranch string
	// Base is the commit that the proof compares with.
	Base string
	// Head is the commit that the turn builds on. Empty means Base.
	Head string
	// Start is the tree that work starts from, after a merge or a replay. Empty means Head's.
	Start string
	// Unfinished says that Start holds an earlier turn's edits, which were never
	// published. They count as this turn's change, even if the model adds nothing.
	Unfinished bool
	// Conflicts are the paths of Start that the model must resolve.
	Conflicts []string
	// Claim, when there are no Conflicts, has Start proven and graded as it is.
	// The coder is called only if that fails.
	Claim *task.Claim
	// Spent was used by an earlier Run of this turn. It counts against the
	// caps, and is part of the result's usage.
	Spent task.Usage

	// Journal, Inbox and Observer may be nil. Running the same job again with
	// its Journal resumes it; another job needs another Journal and ID.
	Journal  task.Journal
	Inbox    task.Inbox
	Observer task.Observer
	// Screenshots, if set, has the model offered a directory for pictures, and receives those that it saved.
	Screenshots func([]task.Screenshot)
	// Needless, if set, is asked with the result so far each time that a change is verified and not accepted.
	// True ends the turn as task.NoChange, with that tree and proof, and spends no attempt. An error fails the turn.
	Needless func(ctx context.Context, soFar task.Result) (bool, error)
}

func (j Job) maxAttempts(limits config.Limits) int {
	return max(cmp.Or(j.Task.MaxIterations, j.Policy.MaxIterations, limits.MaxIterations), 1)
}

// bringsChange reports whether Start already holds a change that is to be published.
func (j Job) bringsChange() bool { return j.Claim != nil || j.Unfinished }

func (j Job) validate() error {
	switch {
	case j.Key == "" || j.GitDir == "" || j.Base == "":
		return errors.New("agent: a job needs a Key, a GitDir and a Base")
	case j.Journal != nil && j.ID == "":
		return errors.New("agent: a job with a Journal needs an ID")
	case len(j.Conflicts) > 0 && j.Start == "":
		return errors.New("agent: a job with Conflicts needs a Start")
	}
	return nil
}
