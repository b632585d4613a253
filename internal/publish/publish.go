// Package publish puts a turn's result on GitHub, and writes all the text that people read there.
//
// Every write has a name, made from its cause and recorded beforehand, so each can be
// repeated: what has landed already is found, not made again. Pushes are fast-forward only.
//
// Nothing leaves without being redacted, and no text from a model or a
// repository can mention anyone or close an issue.
//
// A step's error is a *task.Problem when GitHub has refused for good, and
// satisfies repository.IsTransient when the same step may work later.
package publish

import (
	"errors"
	"strconv"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
)

// Publisher writes to one repository.
type Publisher struct {
	GitHub *github.Repo
	// Mirror holds the trees to publish. Comments need none.
	Mirror *git.Repo
	// Self is the App's login. It is empty for a personal token, which cannot make check runs.
	Self string
	// Writes remembers writes across restarts. With none, they are looked for only after a fault.
	Writes   WriteLog
	Redactor Redactor
}

// Work is a result with all that its commit and pull request say about it.
type Work struct {
	// ID names the turn, and with it each write.
	ID     string
	RunID  string
	Result task.Result
	Policy config.PullRequest
	// Issue is the number of the issue to close, and IssueURL its address if it is in another repository.
	Issue    int
	IssueURL string
	// StackedOn is the pull request that this one builds on.
	StackedOn int
	// Replaces is the pull request whose place this one takes, if any.
	Replaces *Replaced
	// Subject is the title to use if the model gave none.
	Subject    string
	BaseBranch string
	// Draft is set when a person asked for one.
	Draft bool
	// Requester is credited in the commit and asked for a review, unless it is zero.
	Requester github.User
	// Author, if set, opens the pull request in place of the Publisher, unless GitHub refuses them.
	Author *github.Repo
	// Earlier is what the run's earlier turns used.
	Earlier task.Usage
	// Link leads to the run's page, if there is one.
	Link string
}

// WantsDraft reports whether the pull request is to be a draft whatever the outcome.
func (w Work) WantsDraft() bool { return w.Draft || w.Policy.Draft || w.Result.Draft }

func (w Work) branchStem() string {
	if number := max(w.Issue, w.StackedOn); number != 0 {
		return "agent-fix-" + strconv.Itoa(number)
	}
	return "agent-fix-" + w.RunID
}

// IsPush reports whether err is a push that failed in this way.
func IsPush(err error, kind git.PushKind) bool {
	var refused *git.PushError
	return errors.As(err, &refused) && refused.Kind == kind
}
