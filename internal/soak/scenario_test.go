//go:build soak

package soak

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/handlers"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/server/servertest"
)

// scenario is one issue, from its label through each round of review, as people play it.
type scenario struct {
	repo        *localhub.Repo
	feedback    []string
	issue, pull int
	// retries counts the turns that were killed three times, and said so.
	retries int
}

// newScenario gives every issue a question in review, and every tenth a request for a change before it.
func newScenario(repo *localhub.Repo, nth int) *scenario {
	s := &scenario{repo: repo, feedback: []string{"Why this way?"}}
	if nth%10 == 0 {
		s.feedback = slices.Insert(s.feedback, 0, servertest.WantsChange)
	}
	return s
}

func (s *scenario) String() string { return fmt.Sprintf("%s#%d", s.repo.Owner(), s.issue) }

func (s *scenario) play(ctx context.Context) error {
	s.issue = s.repo.OpenIssue(servertest.Maintainer, "add subtracts", "`add 2 2` prints 0.", handlers.Label)
	if err := s.await(ctx, s.issue, 0, task.Satisfied); err != nil {
		return err
	}
	pulls := s.pulls()
	if len(pulls) == 0 {
		return errors.New("the turn opened no pull request")
	}
	s.pull = pulls[0].Number
	for _, body := range s.feedback {
		earlier, want := len(s.repo.TurnStatuses(s.pull)), task.NoChange
		if body == servertest.WantsChange {
			want = task.Satisfied
		}
		s.repo.Review(servertest.Reviewer, s.pull, localhub.ReviewSpec{Comments: []localhub.Inline{{Path: "calc.sh", Line: 1, Body: body}}})
		if err := s.await(ctx, s.pull, earlier, want); err != nil {
			return err
		}
	}
	return nil
}

// await waits for the outcome of the turn after the earlier ones on a page.
// It polls, since the hub's signal would wake every scenario at each request.
func (s *scenario) await(ctx context.Context, page, earlier int, want task.Outcome) error {
	for deadline := time.After(outcomeTimeout); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-deadline:
			return fmt.Errorf("a request on #%d is lost: %+v", page, s.repo.Comments(page))
		case <-time.After(500 * time.Millisecond):
		}
		statuses := s.repo.TurnStatuses(page)
		if len(statuses) <= earlier {
			continue
		}
		switch status := statuses[earlier]; {
		case status.State == "queued", status.State == "working":
		case status.State == string(want):
			return nil
		case strings.Contains(status.Body, "went down 3 times"):
			s.retries, earlier = s.retries+1, earlier+1
			s.repo.Comment(servertest.Maintainer, page, "/fix")
		default:
			return fmt.Errorf("a turn on #%d should end as %s:\n%s", page, want, status.Body)
		}
	}
}

func (s *scenario) pulls() []localhub.Pull {
	return slices.DeleteFunc(s.repo.Pulls(), func(p localhub.Pull) bool { return !strings.HasPrefix(p.Body, fmt.Sprintf("Fixes #%d\n", s.issue)) })
}

func (s *scenario) checkNothingIsDoubled() error {
	pulls := s.pulls()
	if len(pulls) != 1 {
		return fmt.Errorf("it has %d pull requests", len(pulls))
	}
	var errs []error
	expect := func(what string, got, want int) {
		if got != want {
			errs = append(errs, fmt.Errorf("%d %s, want %d", got, what, want))
		}
	}
	comments := slices.DeleteFunc(append(s.repo.Comments(s.issue), s.repo.Comments(s.pull)...), func(c localhub.Comment) bool {
		return c.Author != localhub.Bot
	})
	expect("comments", len(comments), 1+len(s.feedback)+s.retries)
	expect("comments with no outcome", len(slices.DeleteFunc(comments, func(c localhub.Comment) bool {
		return !strings.Contains(c.Body, "state=working") && !strings.Contains(c.Body, "state=queued")
	})), 0)
	for _, thread := range s.repo.Threads(s.pull) {
		expect("replies in a thread", len(thread.Comments)-1, 1)
	}
	pushes := slices.DeleteFunc(s.repo.Pushes(), func(p localhub.Push) bool { return p.Branch != pulls[0].Head })
	// One for the fix, and one for each round but the question.
	expect("pushes", len(pushes), len(s.feedback))
	// Two issues that get the same fix in the same second share a commit, and each adds its check run.
	turns := fmt.Sprint(s.repo.TurnStatuses(s.issue), s.repo.TurnStatuses(s.pull))
	ours := slices.DeleteFunc(s.repo.Checks(pulls[0].HeadSHA), func(c localhub.Check) bool { return !strings.Contains(turns, "turn="+c.ExternalID) })
	expect("check runs on the head", len(ours), 1)
	return errors.Join(errs...)
}

func (s *soak) checkBranches() {
	want := map[*localhub.Repo]int{}
	for _, scenario := range s.scenarios {
		want[scenario.repo]++
	}
	for repo, issues := range want {
		if branches, pulls := len(repo.Branches())-1, len(repo.Pulls()); branches != issues || pulls != issues {
			s.Errorf("%s has %d new branches and %d pull requests for %d issues", repo.Owner(), branches, pulls, issues)
		}
	}
}
