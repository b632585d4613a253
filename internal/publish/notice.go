package publish

import (
	"context"
	"strings"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/github"
)

// Notice is a short comment that is not a turn, and so carries no marker.
type Notice struct{ text func(Redactor) string }

func notice[Data any](name string, data Data) Notice {
	return Notice{func(r Redactor) string { return render(r, name, data) }}
}

// Notify posts the notice on an issue or pull request, once for each name.
// It answers the comment numbered after, or none if that is zero.
func (p *Publisher) Notify(ctx context.Context, name string, page int, after int64, n Notice) error {
	text := n.text(p.Redactor)
	_, _, err := p.comment(ctx, name, page, text, func(c github.Comment) bool {
		return c.ID > after && strings.TrimSpace(c.Body) == text
	})
	return err
}

// NeedsWriteAccess refuses a command from someone who cannot push.
func NeedsWriteAccess() Notice { return notice("needs-write-access", struct{}{}) }

// OwnerNotAllowed refuses a command in a repository that the operator does not serve.
func OwnerNotAllowed(repository string) Notice { return notice("owner-not-allowed", repository) }

// FromFork declines a command on a pull request whose branch is in another repository.
func FromFork() Notice { return notice("from-fork", struct{}{}) }

// Closed declines a command on a closed issue or pull request.
func Closed() Notice { return notice("closed", struct{}{}) }

// NothingToStop answers a stop when no turn is under way.
func NothingToStop() Notice { return notice("nothing-to-stop", struct{}{}) }

// AlreadyOpen answers the label on an issue whose pull request is done and open.
func AlreadyOpen(pull int) Notice { return notice("already-open", pull) }

// NotChecked says that a request was dropped because GitHub would not tell who may make it.
func NotChecked(cause error) Notice { return notice("not-checked", cause.Error()) }

// Help lists the commands, after the mistake that brought it on, if there was one.
func Help(mistake string, workflows []config.Workflow) Notice {
	return notice("help", struct {
		Mistake   string
		Workflows []config.Workflow
	}{mistake, workflows[:min(len(workflows), 50)]})
}

// TurnCap says that no more turns will start without a person.
func TurnCap(turns int) Notice { return notice("turn-cap", turns) }

// LeftAlone is a failed check that is reported and not chased.
type LeftAlone struct{ Name, Why string }

// ChecksLeftAlone reports failed checks of a commit.
func ChecksLeftAlone(commit string, checks []LeftAlone) Notice {
	return notice("checks-left-alone", struct {
		Commit string
		Checks []LeftAlone
	}{commit, checks[:min(len(checks), 100)]})
}
