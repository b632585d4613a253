package github_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/localhub"
)

func TestRepositoryIsReadDespiteItsCustomProperties(t *testing.T) {
	f := setUp(t)
	f.remote.RenameBranch("main", "release/2.x")
	f.remote.Archive()
	f.equal("repository", must(f.client.Get(t.Context()))(f), github.Repository{
		ID: f.remote.ID, Owner: github.User{ID: f.hub.User(localhub.Owner).ID, Login: localhub.Owner, Type: "Organization"},
		Name: "project", FullName: "example/project", DefaultBranch: "release/2.x", Private: true, Archived: true,
		URL: f.hub.URL + "/example/project",
	})
}

func TestOnlyWriteAccessCounts(t *testing.T) {
	f := setUp(t)
	for role, want := range map[localhub.Role]bool{
		localhub.None: false, localhub.Read: false, localhub.Triage: false, localhub.Write: true, localhub.Maintain: true, localhub.Admin: true,
	} {
		f.remote.Grant(reporter, role)
		f.equal(string(role), must(f.client.CanWrite(t.Context(), reporter))(f), want)
	}
	for _, login := range []string{"Copilot", "unheard-of", localhub.Bot, ""} {
		f.equal(login, must(f.client.CanWrite(t.Context(), login))(f), false)
	}

	f.hub.Inject(localhub.Fault{Path: `/permission$`, Status: http.StatusInternalServerError, Times: localhub.Always})
	allowed, err := f.client.CanWrite(t.Context(), maintainer)
	f.equal("allowed, transient", []bool{allowed, github.IsTransient(err)}, []bool{false, true})
}

func TestIssueIsReadWithLabelsAndNoBody(t *testing.T) {
	f := setUp(t)
	f.ok(f.client.AddLabels(t.Context(), f.issue))
	f.ok(f.client.AddLabels(t.Context(), f.issue, "Agent-Fix", "bug"))
	f.remote.Close(maintainer, f.issue)

	issue, stored := must(f.client.Issue(t.Context(), f.issue))(f), f.remote.Issue(f.issue)
	f.equal("issue", issue, github.Issue{
		Number: 1, Title: "The list is wrong", State: "closed", User: github.User(f.hub.User(reporter)),
		Labels: []github.Label{{Name: "Agent-Fix"}, {Name: "bug"}}, URL: stored.URL, CreatedAt: stored.CreatedAt, UpdatedAt: stored.UpdatedAt,
	})
	f.equal("labelled, pull request", []bool{issue.HasLabel("agent-fix"), issue.IsPull()}, []bool{true, false})
	f.equal("pull request", must(f.client.Issue(t.Context(), f.openPull("fix").Number))(f).IsPull(), true)
}

func TestCommentsAreReadAcrossPages(t *testing.T) {
	f := setUp(t)
	f.hub.SetPageSize(2)
	want := strings.Fields("a b c d e")
	for _, body := range want {
		f.remote.Comment(reporter, f.issue, body)
	}
	comments := must(f.client.Comments(t.Context(), f.issue))(f)
	f.equal("bodies", pluck(comments, func(c github.Comment) string { return c.Body }), want)
	f.equal("requests", f.hub.Count("GET", `/comments$`), 3)

	for range 2 {
		f.remote.Comment(reporter, f.issue, "later")
		f.equal("comments", len(must(f.client.Comments(t.Context(), f.issue))(f)), len(f.remote.Comments(f.issue)))
	}
}

func TestCommentIsWrittenEditedAndCollapsed(t *testing.T) {
	f := setUp(t)
	comment := must(f.client.CreateComment(t.Context(), f.issue, "<b>queued</b>"))(f)
	f.equal("by a bot", comment.User.IsBot(), true)
	f.ok(f.client.EditComment(t.Context(), comment.ID, "done"))
	f.ok(f.client.MinimizeComment(t.Context(), comment.NodeID))

	stored := f.remote.Comments(f.issue)[0]
	f.equal("comment", []any{stored.Earlier, stored.Body, stored.Minimized}, []any{[]string{"<b>queued</b>"}, "done", true})

	f.says(f.client.EditComment(t.Context(), comment.ID, strings.Repeat("x", 65537)), "too long")
	f.remote.DeleteComment(maintainer, comment.ID)
	f.equal("edit finds nothing", github.IsNotFound(f.client.EditComment(t.Context(), comment.ID, "again")), true)
	f.equal("collapse finds nothing", github.IsNotFound(f.client.MinimizeComment(t.Context(), comment.NodeID)), true)
}

func TestReactionsCanBeRepeated(t *testing.T) {
	f := setUp(t)
	pull := f.openPull("fix").Number
	comment := f.remote.Comment(maintainer, f.issue, "/fix")
	review := f.remote.Review(maintainer, pull, localhub.ReviewSpec{Comments: []localhub.Inline{{Path: "list.txt", Line: 2, Body: "why?"}}})
	for range 2 {
		f.ok(f.client.ReactWithEyes(t.Context(), github.OnIssue, int64(f.issue)))
		f.ok(f.client.ReactWithEyes(t.Context(), github.OnComment, comment))
		f.ok(f.client.ReactWithEyes(t.Context(), github.OnReviewComment, review.Comments[0]))
	}
	eyes := []localhub.Reaction{{By: localhub.Bot, Content: "eyes"}}
	f.equal("on the issue", f.remote.Issue(f.issue).Reactions, eyes)
	f.equal("on the comment", f.remote.Comments(f.issue)[0].Reactions, eyes)
	f.equal("on the diff", f.remote.Threads(pull)[0].Comments[0].Reactions, eyes)
}
