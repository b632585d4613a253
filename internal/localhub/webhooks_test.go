package localhub_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	gogithub "github.com/google/go-github/v62/github"

	"github.com/agentfix/agentfix/internal/localhub"
)

// listen starts a receiver that answers 202 to a well signed webhook. heard lists what came since its last call.
func (f fixture) listen() (heard func() []string) {
	events := make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, err := gogithub.ValidatePayload(req, []byte(f.hub.Settings().WebhookSecret))
		var payload struct {
			Action       string
			Sender       struct{ Login string }
			Repository   struct{ ID int64 }
			Installation struct{ ID int64 }
		}
		if err != nil || json.Unmarshal(body, &payload) != nil || gogithub.DeliveryID(req) == "" ||
			payload.Repository.ID != f.repo.ID || payload.Installation.ID != f.repo.InstallationID() {
			f.Errorf("bad %s webhook: %v", gogithub.WebHookType(req), err)
		}
		events <- strings.TrimSuffix(gogithub.WebHookType(req)+"."+payload.Action, ".") + " " + payload.Sender.Login
		w.WriteHeader(http.StatusAccepted)
	}))
	f.Cleanup(server.Close)
	f.hub.SetWebhookURL(server.URL)
	return func() (names []string) {
		f.ok(f.hub.Flush(f.Context()))
		for len(events) > 0 {
			names = append(names, <-events)
		}
		return names
	}
}

func TestIssuesAnnounceTheirChangesAndTheAppsOwn(t *testing.T) {
	f := setUp(t)
	heard := f.listen()
	number := f.repo.OpenIssue(reporter, "Title", "", "bug")
	f.repo.Label(maintainer, number, "BUG")
	f.repo.Unlabel(maintainer, number, "bug")
	f.repo.Edit(reporter, number, "", "More")
	f.repo.EditComment(reporter, f.repo.Comment(reporter, number, "a"), "b")
	f.comment(f.appToken(), "mine")
	f.repo.Close(maintainer, number)
	f.equal("events", heard(), []string{
		"issues.opened reporter", "issues.labeled reporter", "issues.unlabeled maintainer", "issues.edited reporter",
		"issue_comment.created reporter", "issue_comment.edited reporter", "issue_comment.created agentfix[bot]", "issues.closed maintainer",
	})
}

func TestPullRequestsAnnouncePushesAndReviews(t *testing.T) {
	f := setUp(t)
	heard := f.listen()
	number := f.openPull("")
	f.repo.Push(maintainer, localhub.Commit{Branch: "fix"})
	f.repo.SetDraft(maintainer, number, true)
	f.equal("pushes", heard(), []string{
		"push maintainer", "pull_request.opened maintainer", "push maintainer", "pull_request.synchronize maintainer",
		"pull_request.converted_to_draft maintainer",
	})

	inline := localhub.Inline{Path: "a.txt", Line: 1, Body: "why?"}
	review := f.repo.Review(reporter, number, localhub.ReviewSpec{State: localhub.Approved, Comments: []localhub.Inline{inline, inline}})
	_, err := f.client().ReplyToReviewComment(t.Context(), number, review.Comments[0], "because")
	f.ok(err)
	f.equal("reviews", heard(), []string{
		"pull_request_review.submitted reporter", "pull_request_review_comment.created reporter", "pull_request_review_comment.created reporter",
		"pull_request_review.submitted agentfix[bot]", "pull_request_review_comment.created agentfix[bot]",
	})
}

func TestSuiteEndsWithItsLastCheck(t *testing.T) {
	f := setUp(t)
	heard := f.listen()
	const by = " github-actions[bot]"
	running := f.repo.ReportCheck(localhub.Check{SHA: "main", Name: "slow"})
	f.repo.ReportCheck(localhub.Check{SHA: "main", Name: "quick", Conclusion: "failure"})
	f.equal("with one running", heard(), []string{"check_run.created" + by, "check_run.created" + by, "check_run.completed" + by})

	f.equal("id", f.repo.ReportCheck(localhub.Check{SHA: "main", Name: "slow", Conclusion: "success"}), running)
	f.equal("at the end", heard(), []string{"check_run.completed" + by, "check_suite.completed" + by, "workflow_run.completed" + by})
	var last struct {
		Run gogithub.WorkflowRun `json:"workflow_run"`
	}
	deliveries := f.hub.Deliveries()
	f.ok(json.Unmarshal(deliveries[len(deliveries)-1].Payload, &last))
	f.equal("run", []string{last.Run.GetConclusion(), last.Run.GetHeadSHA()}, []string{"failure", f.repo.Branches()["main"]})

	f.repo.ReportStatus("ci[bot]", localhub.Status{SHA: "main", Context: "ci", State: "error"})
	f.equal("status", heard(), []string{"status ci[bot]"})
}

func TestHeldWebhooksCanBeReorderedRepeatedOrReleased(t *testing.T) {
	f := setUp(t)
	heard := f.listen()
	f.hub.Hold()
	number := f.repo.OpenIssue(reporter, "Title", "", "bug")
	f.equal("while held", heard(), []string(nil))

	held := f.hub.TakeHeld()
	for _, i := range []int{1, 0, 1} {
		f.equal("status", f.hub.Deliver(held[i]), http.StatusAccepted)
	}
	f.repo.Close(reporter, number)
	f.hub.Release()
	f.equal("events", heard(), []string{"issues.labeled reporter", "issues.opened reporter", "issues.labeled reporter", "issues.closed reporter"})
	sent := f.hub.Deliveries()
	f.equal("same GUID", []bool{sent[0].GUID == sent[2].GUID, sent[0].GUID == sent[1].GUID}, []bool{true, false})
}

func TestLostWebhookComesOnlyWhenRedelivered(t *testing.T) {
	f := setUp(t)
	f.repo.OpenIssue(reporter, "Title", "")
	heard := f.listen()
	lost := f.hub.Deliveries()[0]
	f.equal("status, events", []any{lost.Status, heard()}, []any{0, []string(nil)})
	f.hub.Deliver(lost)
	f.equal("events", heard(), []string{"issues.opened reporter"})

	f.hub.Hold()
	f.repo.Uninstall()
	f.repo.OpenIssue(reporter, "Unseen", "")
	held := f.hub.TakeHeld()
	f.equal("without the App", []any{len(held), held[0].Event}, []any{1, "installation_repositories"})
}
