package publish

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/markup"
)

const (
	// commentBytes keeps a comment within GitHub's 65,536 characters.
	commentBytes = 64 << 10
	patchBytes   = 24 << 10
)

// The states of a status comment before it holds an outcome.
const (
	Queued  = "queued"
	Working = "working"
)

// Status is what a turn's one status comment shows.
type Status struct {
	TurnID string
	// Page is the issue or pull request that holds the comment. A run from a prompt has none at first.
	Page int
	// State is Queued, Working or an outcome.
	State string
	// Doing is one sentence of ours on a turn that has not ended.
	Doing string
	Link  string
	// Ending is set once the turn has ended.
	*Ending
}

// Ending is how a turn ended, as its status comment tells it.
type Ending struct {
	task.Result
	Run        task.Usage
	BaseBranch string
	// Pull is the run's pull request, and Commit what this turn pushed to it.
	Pull   int
	Opened bool
	Draft  bool
	Commit string
	// Patch is work that was not pushed. It applies to the commit Onto, and the server keeps it in PatchFile.
	Patch     string
	Onto      string
	PatchFile string
	// Rewritten is set when the base no longer has Onto, whose text must then not be shown.
	Rewritten bool
	// Held is set when a bare command would publish that work, and BuildDiff is the part to read before.
	Held      bool
	BuildDiff string
	// Answers are for feedback that has no thread to answer in.
	Answers []Answer
	// Unanswered counts the points of feedback that the turn did not get to.
	Unanswered int
}

// Headline says what the outcome means.
func (e Ending) Headline() string { return Headline(e.Outcome) }

// AllowLine is the line of configuration that lets the blocked hosts through.
func (e Ending) AllowLine() string {
	return `allow_hosts: ["` + strings.Join(e.BlockedHosts, `", "`) + `"]`
}

type statusView struct {
	Status
	Brief    bool
	redactor Redactor
}

// Report shows the proof and grade of work that has no pull request to show them.
func (v statusView) Report() report { return report{Result: v.Result} }

// Fits reports whether a comment can carry the patch whole and unchanged.
func (v statusView) Fits(patch string) bool {
	return !v.Brief && len(patch) <= patchBytes && strings.Contains(markup.Fence("", v.redactor.Redact(patch)), patch)
}

func (p *Publisher) statusText(s Status) string {
	view := statusView{Status: s, redactor: p.Redactor}
	text := render(p.Redactor, "status.md.tmpl", view)
	if view.Brief = len(text) > commentBytes; view.Brief {
		text = render(p.Redactor, "status.md.tmpl", view)
	}
	return statusMarker(s.TurnID) + s.State + " -->\n" + text
}

func statusMarker(turnID string) string { return "<!-- agentfix:status turn=" + turnID + " state=" }

// SetStatus creates the turn's status comment, or edits it.
func (p *Publisher) SetStatus(ctx context.Context, s Status) error {
	if s.Page == 0 {
		return nil
	}
	text := p.statusText(s)
	// Someone may delete the comment. The outcome is then worth a new one, and progress is not.
	for _, name := range []string{s.TurnID + "/status", s.TurnID + "/status/again"} {
		comment, created, err := p.comment(ctx, name, s.Page, text, func(c github.Comment) bool {
			return strings.HasPrefix(c.Body, statusMarker(s.TurnID))
		})
		if err != nil || created {
			return err
		}
		err = retryBriefly(ctx, func() error { return p.GitHub.EditComment(ctx, comment, text) })
		if !github.IsNotFound(err) || s.Ending == nil {
			return err
		}
	}
	return nil
}

// StatusWritten returns when, by GitHub's clock, a turn's status comment last changed. It is zero if there is none.
func (p *Publisher) StatusWritten(ctx context.Context, turnID string, page int) (time.Time, error) {
	if page == 0 {
		return time.Time{}, nil
	}
	comments, err := p.GitHub.Comments(ctx, page)
	status, _ := lo.Find(comments, func(c github.Comment) bool {
		return c.User.Login == p.Self && strings.HasPrefix(c.Body, statusMarker(turnID))
	})
	return status.UpdatedAt, err
}

// Collapse hides the status comment of a turn that a later one has superseded.
func (p *Publisher) Collapse(ctx context.Context, turnID string) error {
	result, err := p.Writes.WriteResult(ctx, turnID+"/status")
	if err != nil {
		return fmt.Errorf("finding the status comment: %w", err)
	}
	_, nodeID, _ := strings.Cut(result, " ")
	return p.ensure(ctx, turnID+"/collapse", func() error { return p.GitHub.MinimizeComment(ctx, nodeID) })
}

// comment posts text under a name, unless that has been done. Ours tells the comment from our others.
func (p *Publisher) comment(ctx context.Context, name string, page int, text string, ours func(github.Comment) bool) (id int64, created bool, err error) {
	ids := func(c github.Comment) string { return fmt.Sprint(c.ID, " ", c.NodeID) }
	result, err := p.once(ctx, write{
		name: name,
		make: func() (string, error) {
			comment, err := p.GitHub.CreateComment(ctx, page, text)
			created = err == nil
			return ids(comment), err
		},
		find: func() (string, bool, error) {
			comments, err := p.GitHub.Comments(ctx, page)
			c, _, found := lo.FindLastIndexOf(comments, func(c github.Comment) bool { return c.User.Login == p.Self && ours(c) })
			return ids(c), found, err
		},
	})
	if err != nil {
		return 0, false, err
	}
	number, _, _ := strings.Cut(result, " ")
	id, err = strconv.ParseInt(number, 10, 64)
	return id, created, err
}
