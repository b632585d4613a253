package run

import (
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/internal/command"
	"github.com/agentfix/agentfix/internal/markup"
)

// Trigger is what happened on GitHub.
type Trigger string

// The triggers. A Comment with no command is an answer or feedback.
const (
	Labeled       Trigger = "labeled"
	Unlabeled     Trigger = "unlabeled"
	Closed        Trigger = "closed"
	Reopened      Trigger = "reopened"
	Comment       Trigger = "comment"
	Review        Trigger = "review"
	ReviewComment Trigger = "review_comment"
	CheckFinished Trigger = "check_finished"
	BaseMoved     Trigger = "base_moved"
	// API is a request from the API or the dashboard, whose sender has been checked already.
	API Trigger = "api"
)

// The triggers that concern whole repositories, which are listed in Request.Repos.
const (
	Installed Trigger = "installed"
	Moved     Trigger = "moved"
	Removed   Trigger = "removed"
	// Uninstalled removes every repository of the installation, listed or not.
	Uninstalled Trigger = "uninstalled"
)

// Repo is a repository. Only its ID is sure to stay the same.
type Repo struct {
	ID             int64  `json:"id"`
	Owner          string `json:"owner"`
	Name           string `json:"name"`
	InstallationID int64  `json:"installation_id"`
}

// FullName is "owner/name".
func (r Repo) FullName() string { return r.Owner + "/" + r.Name }

// User is a GitHub account.
type User struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
	Bot   bool   `json:"bot,omitempty"`
}

// Subject is an issue or pull request as an event showed it.
type Subject struct {
	Title  string `json:"title"`
	Body   string `json:"body"`
	Closed bool   `json:"closed,omitempty"`
	// Unlabeled is set when it did not have our label.
	Unlabeled bool `json:"unlabeled,omitempty"`
}

// Source is an issue in another repository, as it stood when a linked run was asked for.
type Source struct {
	Repo   Repo `json:"repo"`
	Number int  `json:"number"`
	Subject
	At time.Time `json:"at"`
}

// Request is the part of a webhook that agentfix acts on.
type Request struct {
	// Identity is the same for every delivery of one event.
	Identity string  `json:"-"`
	Delivery string  `json:"delivery"`
	Trigger  Trigger `json:"trigger"`
	Repo     Repo    `json:"repo"`
	Sender   User    `json:"sender"`
	// Number is the issue or pull request, or zero for an event about a commit or branch.
	Number int  `json:"number,omitempty"`
	OnPull bool `json:"on_pull,omitempty"`
	// Subject is kept for a label or comment, so that later edits change nothing.
	Subject *Subject `json:"subject,omitempty"`
	// At is when it happened, by GitHub's clock.
	At time.Time `json:"at,omitzero"`
	// ItemID is the comment or review.
	ItemID  int64            `json:"item_id,omitempty"`
	Body    string           `json:"body,omitempty"`
	Command *command.Command `json:"command,omitempty"`
	Commit  string           `json:"commit,omitempty"`
	Branch  string           `json:"branch,omitempty"`
	// Repos are the repositories that an installation has gained or lost. Those dealt with leave it, and count in Done.
	Repos []Repo `json:"repos,omitempty"`
	Done  int    `json:"done,omitempty"`
	// RunID, Rubric and MaxIterations come only through the API.
	RunID         string   `json:"run_id,omitempty"`
	Rubric        []string `json:"rubric,omitempty"`
	MaxIterations int      `json:"max_iterations,omitempty"`
	// Approves names the turn whose held work a request from the API or the dashboard publishes.
	Approves string `json:"approves,omitempty"`
	// Source is set for a linked run whose issue is in another repository.
	Source *Source `json:"source,omitempty"`
	// Intent is set on admission, or by the API.
	Intent Intent `json:"intent,omitempty"`

	ID       string    `json:"-"`
	Received time.Time `json:"-"`
	// Seq orders the requests of one run.
	Seq int64 `json:"-"`
}

// Instructions are the words of a command or an answer that are meant for the model.
func (r Request) Instructions() string {
	if r.Command != nil {
		return r.Command.Instructions
	}
	return strings.TrimSpace(markup.Visible(r.Body))
}

// Title names the run that a request starts.
func (r Request) Title() string {
	var text string
	if r.Subject != nil {
		text = r.Subject.Title
	} else if r.Command != nil && r.Number == 0 {
		text, _, _ = strings.Cut(strings.TrimSpace(r.Command.Instructions), "\n")
	}
	return markup.Head(strings.ReplaceAll(text, "\x00", ""), 256)
}

// IsFix reports whether the request holds the /fix command.
func (r Request) IsFix() bool { return r.Command != nil && r.Command.Name == command.Fix }

// IsAboutInstallation reports whether the request concerns whole repositories, and no issue or pull request.
func (r Request) IsAboutInstallation() bool {
	return slices.Contains([]Trigger{Installed, Moved, Removed, Uninstalled}, r.Trigger)
}

// Intent is what an admitted request wants of its run.
type Intent string

// The intents.
const (
	// Ask is a person with write access asking for work.
	Ask Intent = "ask"
	// Stop cancels what was asked before it.
	Stop Intent = "stop"
	// Wake says that the pull request may have something new to deal with.
	Wake Intent = "wake"
)
