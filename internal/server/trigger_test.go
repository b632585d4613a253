package server_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/server/servertest"
)

func TestWhatIsNotACommandStartsNothing(t *testing.T) {
	r := start(t, nil)
	r.Repo.Grant("triager", localhub.Triage)
	issue := r.Repo.OpenIssue(outsider, "from a template", "", label)
	r.Repo.Label(maintainer, issue, "bug")
	for _, body := range []string{"> /fix\n\nthanks", "`/fix`", "```\n/fix\n```", "    /fix", "<!--\n/fix\n-->", "/fixed", "/lgtm", "use /fix"} {
		r.Repo.Comment(maintainer, issue, body)
	}
	edited := r.Repo.Comment(maintainer, issue, "hello")
	r.Repo.EditComment(maintainer, edited, "/fix")
	r.Repo.DeleteComment(maintainer, edited)
	r.Repo.Comment("stranger[bot]", issue, "/fix")
	r.Repo.Comment(outsider, issue, "/fix-bug")
	r.Repo.Unlabel("triager", issue, label)
	r.Repo.Label("triager", issue, label)
	r.Idle()
	equal(t, "the bot's comments", len(r.Notices(issue))+len(r.Statuses(issue)), 0)
	equal(t, "reactions", len(r.Repo.Issue(issue).Reactions), 0)
	equal(t, "model calls", len(r.Model.Requests()), 0)
}

func TestCommandAndLabelWorkInAnyLetterCase(t *testing.T) {
	r := start(t, nil)
	r.Play(finishAs(task.NoChange, "one"), finishAs(task.NoChange, "two"))
	r.Outcome(r.Repo.OpenIssue(maintainer, "only a title", "", "Agent-Fix"), 1, task.NoChange)
	r.Has(r.Prompt(), "only a title")
	issue := r.Issue()
	r.Repo.Comment(maintainer, issue, "/Fix\r\n\r\nmind the negative numbers")
	r.Outcome(issue, 1, task.NoChange)
	r.Has(r.Prompt(), "mind the negative numbers")
}

func TestRefusedCommandGetsOneReplyPerIssue(t *testing.T) {
	r := start(t, nil)
	r.Repo.Grant("reader", localhub.Read)
	issue := r.Issue()
	for _, who := range []string{outsider, "reader", outsider} {
		r.Repo.Comment(who, issue, "/fix")
	}
	r.Idle()
	equal(t, "replies", len(r.Notices(issue)), 1)
	r.Has(r.Notices(issue)[0].Body, "write access")
	equal(t, "turns", len(r.Statuses(issue)), 0)
}

func TestPermissionCheckFailsClosedAndOutlastsAFault(t *testing.T) {
	r := start(t, nil)
	issue := r.Issue()
	known := r.Hub.Inject(localhub.Fault{Path: `/permission$`, Status: http.StatusNotFound, Times: localhub.Always})
	r.Repo.Comment(maintainer, issue, "/fix")
	r.Idle()
	equal(t, "turns", len(r.Statuses(issue)), 0)

	known()
	r.Hub.Inject(localhub.Fault{Path: `/permission$`, Status: http.StatusBadGateway, Times: 5})
	r.Play(finishAs(task.NoChange, "Nothing."))
	r.Repo.Comment(maintainer, issue, "/fix")
	r.Outcome(issue, 1, task.NoChange)
}

func TestOnlyAllowedOwnersAreServed(t *testing.T) {
	for name, c := range map[string]struct {
		allowed []string
		served  bool
	}{
		"by default only the App's owner": {nil, false},
		"an owner":                        {[]string{"Stranger"}, true},
		"a glob":                          {[]string{"other", "stranger/pro*"}, true},
		"another repository":              {[]string{"stranger/docs"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := servertest.New(t, localhub.RepoSpec{Owner: "stranger"})
			r.Settings.Server.AllowedOwners = c.allowed
			r.Start().Play(finishAs(task.NoChange, "Nothing."))
			r.Repo.Comment(maintainer, r.Issue(), "/fix")
			r.Idle()
			equal(t, "served", len(r.Model.Requests()) > 0, c.served)
			equal(t, "refused", len(r.Notices(1)) == 1, !c.served)
		})
	}
}

func TestDoubledAndSimultaneousTriggersGiveOneTurn(t *testing.T) {
	r := start(t, nil)
	paused, reached, resume := r.Pause(finish)
	r.Play(addTest, fixBug, paused)
	r.Hub.Hold()
	issue := r.Repo.OpenIssue(maintainer, "add subtracts", "", label)
	r.Repo.Comment(reviewer, issue, "/fix")
	deliveries := r.Hub.TakeHeld()
	r.Hub.Release()
	done := make(chan int)
	for _, d := range append(deliveries, deliveries...) {
		go func() { done <- r.Hub.Deliver(d) }()
	}
	stored := 0
	for range 2 * len(deliveries) {
		if <-done == http.StatusAccepted {
			stored++
		}
	}
	equal(t, "stored", stored, 2)
	reached()
	r.Admitted()
	resume()
	r.Outcome(issue, 1, task.Satisfied)

	r.Stop()
	r.Start()
	for _, d := range deliveries {
		equal(t, "a redelivery after a restart", r.Hub.Deliver(d), http.StatusOK)
	}
	r.Idle()
	equal(t, "comments of the bot", len(r.Statuses(issue))+len(r.Notices(issue)), 1)
	equal(t, "pull requests", len(r.Repo.Pulls()), 1)
}

func TestWebhookIsAnsweredWhileGitHubStalls(t *testing.T) {
	r := start(t, nil)
	recovered := r.Hub.Inject(localhub.Fault{Path: localhub.APIPath, Stall: true, Times: localhub.Always})
	issue := labelled(r)
	r.Must(r.Hub.Flush(t.Context()))
	deliveries := r.Hub.Deliveries()
	equal(t, "answer", deliveries[len(deliveries)-1].Status, http.StatusAccepted)
	r.Play(finishAs(task.NoChange, "Nothing."))
	recovered()
	r.Outcome(issue, 1, task.NoChange)
}

func TestLabelAddedAgainLinksTheOpenPullRequest(t *testing.T) {
	r := start(t, nil)
	issue, pull := r.Fix()
	r.Idle()
	r.Repo.Unlabel(maintainer, issue, label)
	r.Repo.Label(maintainer, issue, label)
	r.Idle()
	r.Has(r.Notices(issue)[0].Body, fmt.Sprint("#", pull.Number))
	equal(t, "turns", len(r.Statuses(issue)), 1)
}

func TestHelpAndMistakesStartNoRun(t *testing.T) {
	r := start(t, files{".ai/workflows/tidy.md": "Tidy the code.\n"})
	issue := r.Issue()
	for _, body := range []string{"/fix --help", "/fix --drfat", "/fix --workflow nope", "/fix --stop"} {
		r.Repo.Comment(maintainer, issue, body)
	}
	r.Idle()
	notices := r.Notices(issue)
	equal(t, "replies", len(notices), 4)
	r.Has(notices[0].Body, "--plan", "`tidy`: Tidy the code.")
	r.Has(notices[1].Body, "--drfat", "--plan")
	r.Has(notices[2].Body, "`nope`")
	r.Has(notices[3].Body, "nothing to stop")
	equal(t, "turns", len(r.Statuses(issue)), 0)

	r.Play(finishAs(task.NoChange, "Tidy already."))
	r.Repo.Comment(maintainer, issue, "/Tidy the parser")
	r.Outcome(issue, 1, task.NoChange)
	r.Has(r.Prompt(), "Tidy the code.", "the parser")
}

func TestCommandOnSomeoneElsesPullRequest(t *testing.T) {
	r := start(t, nil)
	r.Repo.Push(reviewer, localhub.Commit{Branch: "feature", Files: files{"feature.txt": "new\n"}})
	theirs := r.Repo.OpenPull(reviewer, localhub.PullSpec{Title: "A feature", Head: "feature"})
	before := r.Repo.Branches()["feature"]
	r.Play(addTest, fixBug, finish)
	r.Repo.Comment(maintainer, theirs, "/fix add subtracts here too")
	r.Outcome(theirs, 1, task.Satisfied)
	stacked := r.Repo.Pulls()[1]
	equal(t, "base", stacked.Base, "feature")
	equal(t, "their branch", r.Repo.Branches()["feature"], before)
	r.Lacks(stacked.Body, "Fixes #")

	// A fork's branch may have the same name as ours.
	fork := r.Repo.Fork(outsider)
	fork.Push(outsider, localhub.Commit{Branch: stacked.Head, Files: files{"x": "x\n"}})
	forked := r.Repo.OpenPull(outsider, localhub.PullSpec{Title: "From a fork", Head: stacked.Head, Fork: fork})
	r.Repo.Comment(maintainer, forked, "/fix")
	r.Repo.Review(maintainer, forked, localhub.ReviewSpec{Body: "Rename x."})
	r.Idle()
	r.Has(r.Notices(forked)[0].Body, "fork")
	equal(t, "turns", len(r.Statuses(forked)), 0)
	equal(t, "pushes", botPushes(r), 1)
}
