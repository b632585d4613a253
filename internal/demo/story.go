package demo

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
)

const (
	maintainer = "maintainer"
	reporter   = "reporter"

	// startWithin bounds the wait for a turn to begin. After that, the turn's own limits hold.
	startWithin = 2 * time.Minute
)

// story plays the people on GitHub, and tells what they see.
type story struct {
	page
	hub  *localhub.Hub
	repo *localhub.Repo
	// model names the real model. Empty means that script answers instead.
	model  string
	script *scripted.Server
}

func (s *story) play(ctx context.Context) error {
	files, err := projectFiles()
	if err != nil {
		return err
	}
	s.repo = s.hub.CreateRepo(localhub.RepoSpec{Name: "release-tools", Files: files, Writers: []string{maintainer}})

	s.say("This is the real server, sandbox, git and proof, working against a GitHub on this machine.")
	if s.model == "" {
		s.say("No model key is set, so the model is a SCRIPT: its edits, answers and grades are replayed.")
		s.say("Set %s to watch a real model instead.", config.KeyVariables())
	} else {
		s.say("The model is %s, and its calls count against your account.", s.model)
	}

	pull, err := s.fixIssue(ctx)
	if err != nil {
		return err
	}
	if err := s.review(ctx, pull); err != nil {
		return err
	}
	s.heading("Done: both turns ended as %s", task.Satisfied)
	return nil
}

func (s *story) fixIssue(ctx context.Context) (localhub.Pull, error) {
	issue := s.repo.OpenIssue(reporter, issueTitle, issueBody)
	s.heading("Issue #%d: %s", issue, issueTitle)
	s.markdown(issueBody)

	s.heading("A maintainer adds the label agent-fix")
	s.script.Append(firstTurn())
	s.repo.Label(maintainer, issue, "agent-fix")
	if err := s.awaitTurn(ctx, issue); err != nil {
		return localhub.Pull{}, err
	}
	pulls := s.repo.Pulls()
	if len(pulls) != 1 {
		return localhub.Pull{}, fmt.Errorf("the turn opened %d pull requests instead of one", len(pulls))
	}

	pull := pulls[0]
	s.heading("Pull request #%d from %s: %s", pull.Number, pull.Head, pull.Title)
	s.markdown(pull.Body)
	s.showCommits(pull.Base, pull.HeadSHA)
	return pull, nil
}

func (s *story) review(ctx context.Context, pull localhub.Pull) error {
	comments := []localhub.Inline{s.commentOnChange(pull, "lib", reviewQuestion), s.commentOnChange(pull, "test", reviewRequest)}
	s.heading("The maintainer reviews it")
	for _, comment := range comments {
		s.comment(fileAndLine(comment.Path, comment.Line), maintainer, comment.Body)
	}

	s.heading("One turn takes the whole review")
	s.hub.Hold() // The script must know the comments' ids before the server hears of them.
	review := s.repo.Review(maintainer, pull.Number, localhub.ReviewSpec{State: localhub.ChangesRequested, Comments: comments})
	s.script.Append(reviewTurn(review.Comments[0], review.Comments[1]))
	s.hub.Release()
	if err := s.awaitTurn(ctx, pull.Number); err != nil {
		return err
	}

	s.heading("What is new on %s", pull.Head)
	s.showCommits(pull.HeadSHA, s.repo.Pull(pull.Number).HeadSHA)
	s.heading("The answers")
	for _, thread := range s.repo.Threads(pull.Number) {
		where := fileAndLine(thread.Path, thread.Line)
		if thread.Resolved {
			where += " (resolved)"
		}
		for _, answer := range thread.Comments[1:] {
			s.comment(where, answer.Author, answer.Body)
		}
	}
	return nil
}

var firstAddition = regexp.MustCompile(`(?m)^\+\+\+ b/(.+)\n@@ \S+ \+(\d+)`)

// commentOnChange puts a comment on the first changed line under dir. A real model
// may have changed nothing there, and then it goes on the first line changed anywhere.
func (s *story) commentOnChange(pull localhub.Pull, dir, body string) localhub.Inline {
	comment := localhub.Inline{Body: body}
	for _, path := range []string{dir, "."} {
		if at := firstAddition.FindStringSubmatch(s.repo.Git("diff", "-U0", pull.Base, pull.HeadSHA, "--", path)); at != nil {
			comment.Path = at[1]
			comment.Line, _ = strconv.Atoi(at[2])
			break
		}
	}
	return comment
}

func (s *story) showCommits(from, to string) {
	s.block(s.repo.Git("log", "--reverse", "--patch", "--format=commit %h %s", from+".."+to))
	for _, check := range s.repo.Checks(to) {
		s.say("\nCheck %s: %s", check.Name, check.Conclusion)
	}
}

// awaitTurn waits for the outcome in the status comment on an issue or a pull request.
func (s *story) awaitTurn(ctx context.Context, number int) error {
	starting, cancel := context.WithTimeout(ctx, startWithin)
	defer cancel()
	if err := s.hub.WaitFor(starting, func() bool { return len(s.repo.TurnStatuses(number)) > 0 }); err != nil {
		return fmt.Errorf("waiting for the turn to start: %w", err)
	}
	if err := s.hub.WaitFor(ctx, func() bool { return s.repo.TurnStatuses(number)[0].Ended() }); err != nil {
		return fmt.Errorf("waiting for the turn to end: %w", err)
	}
	if status := s.repo.TurnStatuses(number)[0]; task.Outcome(status.State) != task.Satisfied {
		s.heading("The turn ended as %s", status.State)
		s.markdown(status.Body)
		return fmt.Errorf("%w, but as %s", ErrNotSatisfied, status.State)
	}
	return nil
}
