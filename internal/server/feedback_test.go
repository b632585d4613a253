package server_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
)

// answerAll declines every piece of feedback that the prompt holds.
func answerAll() scripted.Step {
	ids := regexp.MustCompile(`## Feedback id (\d+)`)
	return scripted.Forever(scripted.Func(func(_ context.Context, request scripted.Request) scripted.Step {
		var replies []task.Reply
		for _, match := range ids.FindAllStringSubmatch(request.Text(), -1) {
			id, _ := strconv.ParseInt(match[1], 10, 64)
			replies = append(replies, task.Reply{ID: id, Body: "Answer to " + match[1] + "."})
		}
		return finishAs(task.NoChange, "Answered.", replies...)
	}))
}

func inline(n int, format string) (comments []localhub.Inline) {
	for i := range n {
		comments = append(comments, localhub.Inline{Path: "calc.sh", Line: 1, Body: fmt.Sprintf(format, i)})
	}
	return comments
}

func answers(thread localhub.Thread) []localhub.Comment {
	return slices.DeleteFunc(thread.Comments, func(c localhub.Comment) bool { return c.Author != localhub.Bot })
}

func TestReviewBringsOnePushAndAnAnswerInEveryThread(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	r.Repo.Edit(maintainer, pull.Number, "", "A note above.\n\n"+strings.Replace(pull.Body, "### Grade", "A note inside.\n### Grade", 1)+"\n\nA note below.")
	r.Hub.SetPageSize(2)
	r.Hub.Advance(24 * time.Hour)
	r.Hub.Hold()
	review := r.Repo.Review(reviewer, pull.Number, localhub.ReviewSpec{State: localhub.Approved, Body: "Also update the README.", Comments: []localhub.Inline{
		{Path: "calc.sh", Line: 1, Body: "Quote this.\n```suggestion\nadd() { :; }\n```"},
		{Path: "calc.sh", Line: 1, Body: "Use bc instead."},
		{Path: "tests/test_add.sh", Body: "About the whole file."},
	}})
	r.Play(touchUp("add adds."), scripted.Bash("git commit -qa --amend -m rewritten"), changed(
		fixed(review.Comments[0]), task.Reply{ID: review.Comments[1], Body: "bc is not POSIX everywhere."},
		task.Reply{ID: review.ID, Body: "The README says so now.", Resolved: true}))
	r.Hub.Release()
	status := r.Outcome(pull.Number, 1, task.Satisfied)
	r.Idle()

	r.Has(r.Prompt(), "add subtracts", "add subtracted its arguments.", "+"+servertest.Fixed,
		"Also update the README.", "```suggestion", "Use bc instead.", "About the whole file.")
	equal(t, "judged on the feedback", slices.Contains(r.Requests("grader")[1].Criteria, task.CriterionFeedback), true)
	after := r.Repo.Pull(pull.Number)
	equal(t, "parent", r.Repo.Git("rev-parse", after.HeadSHA+"^"), pull.HeadSHA)
	equal(t, "pushes", botPushes(r), 2)
	equal(t, "turns", len(r.Statuses(pull.Number)), 1)
	equal(t, "check", r.Repo.Checks(after.HeadSHA)[0].Conclusion, "success")
	r.Has(after.Body, "A note above.", "A note inside.", "A note below.", "tree of "+after.HeadSHA[:7])
	r.Lacks(after.Body, "tree of "+pull.HeadSHA[:7])
	r.Has(status.Body, "The README says so now.")
	for i, thread := range r.Repo.Threads(pull.Number) {
		equal(t, "answers", len(thread.Comments), 2)
		equal(t, "resolved", thread.Resolved, i == 0)
		r.Has(thread.Comments[1].Body, []string{"Fixed in " + after.HeadSHA, "bc is not POSIX", "no answer"}[i])
	}

	// The next round holds only what is new, and supersedes the status comment of a round with no lasting answers.
	for round := 2; round <= 3; round++ {
		r.Play(finishAs(task.NoChange, "Kept.", task.Reply{ID: r.Repo.Reply(reviewer, review.Comments[1], fmt.Sprint("What about awk ", round, "?")), Body: "Nor awk."}))
		r.Outcome(pull.Number, round, task.NoChange)
	}
	equal(t, "feedback in the last round", strings.Count(r.Prompt(), "## Feedback id "), 1)
	r.Has(r.Prompt(), "bc is not POSIX everywhere.", "What about awk 3?")
	statuses := r.Statuses(pull.Number)
	equal(t, "collapsed", fmt.Sprint(statuses[0].Minimized, statuses[1].Minimized, statuses[2].Minimized), "false true false")
}

func TestWhatIsNotFeedbackStartsNothingAndReachesNoModel(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	r.Hub.Hold()
	r.Repo.Review(reviewer, pull.Number, localhub.ReviewSpec{State: localhub.Approved})
	r.Repo.Review(reviewer, pull.Number, localhub.ReviewSpec{State: localhub.Approved, Body: "LGTM, thanks! 🎉"})
	for _, body := range []string{"Thank you!", "@maintainer could you look at this?", "@dependabot rebase", "/retest"} {
		r.Repo.Comment(reviewer, pull.Number, body)
	}
	r.Repo.SetResolved(remark(r, reviewer, pull.Number, "Never mind this."), true)
	theirs := remark(r, outsider, pull.Number, "An outsider's order.")
	r.Repo.Comment(outsider, pull.Number, "Another outsider's order.")
	remark(r, "Copilot", pull.Number, "An unlisted bot's order.")
	r.Hub.Release()
	r.Idle()
	equal(t, "comments of the bot", len(r.Statuses(pull.Number))+len(r.Notices(pull.Number)), 0)

	r.Play(answerAll())
	r.Repo.Reply(reviewer, theirs, "Only quote the arguments.")
	r.Outcome(pull.Number, 1, task.NoChange)
	r.Has(r.Prompt(), "Only quote the arguments.")
	r.Lacks(r.Prompt(), "'s order", "Never mind", "dependabot")
}

func TestFeedbackDuringATurnMakesTheNextOne(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	var late localhub.Review
	wait := during(r, changed(), func() {
		late = r.Repo.Review(maintainer, pull.Number, localhub.ReviewSpec{Body: "A late body.", Comments: inline(3, "Late point %d.")})
	}, scripted.Write("calc.sh", "# Adds.\nadd() { echo \"$(($1 + $2))\"; }\n"))
	r.Play(answerAll())
	remark(r, reviewer, pull.Number, "Add a comment.")
	wait()
	r.Outcome(pull.Number, 1, task.Satisfied)
	r.Outcome(pull.Number, 2, task.NoChange)
	r.Idle()
	// The push has outdated those comments, which still come with their hunk and commit.
	r.Has(r.Prompt(), "A late body.", "Late point 0.", "Late point 2.", "has changed since", pull.HeadSHA[:7])
	for i, thread := range r.Repo.Threads(pull.Number)[1:] {
		equal(t, "answers", len(answers(thread)), 1)
		r.Has(r.Repo.Threads(pull.Number)[i+1].Comments[1].Body, fmt.Sprint(late.Comments[i]))
	}
	equal(t, "turns", len(r.Statuses(pull.Number)), 2)
}

func TestFeedbackTooLargeForOneTurnIsSplit(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	r.Play(answerAll())
	r.Repo.Review(reviewer, pull.Number, localhub.ReviewSpec{Comments: inline(5, "Point %d. "+strings.Repeat("word ", 8000))})
	r.Outcome(pull.Number, 3, task.NoChange)
	r.Idle()
	for _, thread := range r.Repo.Threads(pull.Number) {
		equal(t, "comments in the thread", len(thread.Comments), 2)
		r.Has(thread.Comments[1].Body, fmt.Sprint("Answer to ", thread.Comments[0].ID))
	}
}

func TestCommentThatGitHubDoesNotListYetIsWaitedFor(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	r.Play(answerAll())
	r.Hub.Hold()
	r.Hub.Lag(remark(r, reviewer, pull.Number, "A slow comment."), 3)
	r.Hub.Release()
	r.Outcome(pull.Number, 1, task.NoChange)
	r.Has(r.Prompt(), "A slow comment.")
}

func TestFailedTurnKeepsItsFeedbackForTheNext(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	r.Play(scripted.Status(401, `{"error":{"message":"bad key"}}`))
	remark(r, reviewer, pull.Number, "The first point.")
	r.Has(r.Outcome(pull.Number, 1, task.Failed).Body, "not answered yet: 1")
	r.Repo.Comment(reviewer, pull.Number, "Thanks")
	r.Idle()
	equal(t, "turns", len(r.Statuses(pull.Number)), 1)

	r.Play(answerAll())
	remark(r, reviewer, pull.Number, "The second point.")
	r.Outcome(pull.Number, 2, task.NoChange)
	for _, thread := range r.Repo.Threads(pull.Number) {
		equal(t, "answers", len(answers(thread)), 1)
	}
}

func TestListedBotsTurnsAreCappedUntilAPersonSpeaks(t *testing.T) {
	r := start(t, configured("autofix: {bots: [critic], max_turns: 2}\n"))
	_, pull := r.Fix()
	r.Play(answerAll())
	for i := range 4 {
		remark(r, "critic[bot]", pull.Number, fmt.Sprintf("Nit %d.", i))
		r.Idle()
	}
	equal(t, "turns", len(r.Statuses(pull.Number)), 2)
	equal(t, "notices", len(r.Notices(pull.Number)), 1)
	r.Has(r.Notices(pull.Number)[0].Body, "autofix.max_turns")

	r.Repo.Comment(reviewer, pull.Number, "Please take the other nits too.")
	r.Outcome(pull.Number, 3, task.NoChange)
	r.Has(r.Prompt(), "Nit 2.", "Nit 3.")
	remark(r, "critic[bot]", pull.Number, "Nit 4.")
	r.Outcome(pull.Number, 4, task.NoChange)
}

func TestWithReviewsOffOnlyACommandStartsATurn(t *testing.T) {
	r := start(t, configured("autofix: {reviews: false}\n"))
	_, pull := r.Fix()
	remark(r, reviewer, pull.Number, "Quote this.")
	r.Idle()
	equal(t, "turns", len(r.Statuses(pull.Number)), 0)
	r.Play(answerAll())
	r.Repo.Comment(reviewer, pull.Number, "/fix")
	r.Outcome(pull.Number, 1, task.NoChange)
	equal(t, "feedback", strings.Count(r.Prompt(), "## Feedback id "), 1)

	// What one command asks for may take more than one turn.
	r.Repo.Review(reviewer, pull.Number, localhub.ReviewSpec{Comments: inline(3, "Point %d. "+strings.Repeat("word ", 8000))})
	r.Repo.Comment(reviewer, pull.Number, "/fix")
	r.Outcome(pull.Number, 3, task.NoChange)
}

func TestEveryCommentIsAnsweredOnceHoweverItIsDelivered(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			r := start(t, nil)
			_, pull := r.Fix()
			r.Play(answerAll())
			r.Hub.Inject(localhub.Fault{Path: `/replies$`, Skip: random.IntN(4), AfterEffect: true, Status: 502})
			r.Hub.Hold()
			var pending []localhub.Delivery
			var remarks []int64
			for review := range 4 {
				by := []string{maintainer, reviewer}[random.IntN(2)]
				r.Repo.Review(by, pull.Number, localhub.ReviewSpec{Comments: inline(1+random.IntN(4), fmt.Sprint("Review ", review, ", point %d."))})
				remarks = append(remarks, r.Repo.Comment(by, pull.Number, fmt.Sprint("Remark ", review, ".")))
				for _, d := range r.Hub.TakeHeld() {
					pending = append(pending, slices.Repeat([]localhub.Delivery{d}, 1+random.IntN(2))...)
				}
				random.Shuffle(len(pending), func(i, j int) { pending[i], pending[j] = pending[j], pending[i] })
				// The rest is delayed past later reviews and, at times, past a whole turn.
				now := random.IntN(len(pending) + 1)
				for _, d := range pending[:now] {
					r.Hub.Deliver(d)
				}
				if pending = pending[now:]; random.IntN(2) == 0 {
					r.Idle()
				}
			}
			for _, d := range pending {
				r.Hub.Deliver(d)
			}
			r.Hub.Release()
			r.Idle()

			for _, thread := range r.Repo.Threads(pull.Number) {
				equal(t, "comments in the thread", len(thread.Comments), 2)
				r.Has(thread.Comments[1].Body, fmt.Sprintf("Answer to %d.", thread.Comments[0].ID))
			}
			var page string
			for _, status := range r.Statuses(pull.Number) {
				page += status.Body
			}
			for _, id := range remarks {
				equal(t, "answers to a remark", strings.Count(page, fmt.Sprintf("Answer to %d.", id)), 1)
			}
		})
	}
}

func TestFeedbackIsAnsweredWhereThreadsAndChecksCannotBeRead(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	r.Hub.Inject(localhub.Fault{Path: `/graphql$|/check-runs$`, Times: localhub.Always, Status: 404})
	r.Play(answerAll())
	remark(r, reviewer, pull.Number, "Why this way?")
	r.Outcome(pull.Number, 1, task.NoChange)
	equal(t, "answers", len(answers(r.Repo.Threads(pull.Number)[0])), 1)
}

func TestClosingAndReopeningMayBeDeliveredBackwards(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	r.Idle()
	r.Hub.Hold()
	r.Repo.Close(maintainer, pull.Number)
	r.Repo.Reopen(maintainer, pull.Number)
	for _, d := range slices.Backward(r.Hub.TakeHeld()) {
		r.Hub.Deliver(d)
	}
	r.Hub.Release()
	r.Idle()
	r.Play(answerAll())
	remark(r, reviewer, pull.Number, "Why this way?")
	r.Outcome(pull.Number, 1, task.NoChange)
}

func TestMergeRightAfterAnApprovalSaysNothing(t *testing.T) {
	r := prepare(t, nil)
	r.Settings.Server.FeedbackQuiet = time.Hour
	issue, pull := r.Start().Fix()
	r.Repo.Review(reviewer, pull.Number, localhub.ReviewSpec{State: localhub.Approved})
	r.Admitted()
	r.Hub.Hold()
	r.Repo.Merge(maintainer, pull.Number)
	for _, d := range r.Hub.TakeHeld() {
		if d.Event == "issues" {
			r.Hub.Deliver(d)
		}
	}
	r.Hub.Release()
	r.Idle()
	equal(t, "turns", len(r.Statuses(issue))+len(r.Statuses(pull.Number)), 1)
}

func TestSplitFeedbackWaitsForAPersonAfterATurnThatAnsweredNothing(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	r.Play(finishAs(task.Question, "Which of these matter?"))
	r.Repo.Review(reviewer, pull.Number, localhub.ReviewSpec{Comments: inline(3, "Point %d. "+strings.Repeat("word ", 8000))})
	r.Has(r.Outcome(pull.Number, 1, task.Question).Body, "not answered yet: 3")
	r.Repo.Review(maintainer, pull.Number, localhub.ReviewSpec{State: localhub.Approved})
	r.Idle()
	equal(t, "turns", len(r.Statuses(pull.Number)), 1)

	r.Play(answerAll())
	r.Repo.Comment(reviewer, pull.Number, "All of them.")
	r.Outcome(pull.Number, 3, task.NoChange)
	for _, thread := range r.Repo.Threads(pull.Number) {
		equal(t, "answers", len(answers(thread)), 1)
	}
}

func TestCommandCountsInAResolvedThread(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	r.Hub.Hold()
	root := remark(r, reviewer, pull.Number, "Quote this.")
	r.Repo.SetResolved(root, true)
	r.Repo.Reply(maintainer, root, "/fix after all")
	r.Play(answerAll())
	r.Hub.Release()
	r.Outcome(pull.Number, 1, task.NoChange)
	r.Has(r.Prompt(), "Quote this.", "after all")
}

func TestBrokenConfigurationIsReportedOnceForTheSameFeedback(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	r.Repo.Push(maintainer, localhub.Commit{Branch: "main", Files: configured("max_iterations: [\n")})
	remark(r, reviewer, pull.Number, "Quote this.")
	r.Has(r.Outcome(pull.Number, 1, task.Failed).Body, ".ai/config.yaml")
	r.Repo.Comment(outsider, pull.Number, "Any news?")
	r.Idle()
	equal(t, "turns", len(r.Statuses(pull.Number)), 1)

	r.Repo.Push(maintainer, localhub.Commit{Branch: "main", Files: configured("")})
	r.Play(answerAll())
	r.Repo.Comment(maintainer, pull.Number, "/fix")
	r.Outcome(pull.Number, 2, task.NoChange)
	r.Has(r.Prompt(), "Quote this.")
}
