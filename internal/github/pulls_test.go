package github_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/localhub"
)

func TestPullRequestFromOpeningToMerge(t *testing.T) {
	f := setUp(t)
	opened := f.openPull("fix")
	f.ok(f.client.EditPull(t.Context(), opened.Number, github.PullEdit{Title: "Better title"}))
	f.ok(f.client.RequestReview(t.Context(), opened.Number, maintainer))
	f.says(f.client.RequestReview(t.Context(), opened.Number, reporter), "collaborators")
	f.equal("reviewers", f.remote.Pull(opened.Number).Reviewers, []string{maintainer})

	f.ok(f.client.ConvertToDraft(t.Context(), opened.NodeID))
	pull := must(f.client.Pull(t.Context(), opened.Number))(f)
	f.equal("text", []string{pull.Title, pull.Body, pull.User.Login}, []string{"Better title", "Fixes #1", localhub.Bot})
	f.equal("ends", []string{pull.Head.Ref, pull.Head.SHA, pull.Base.Ref}, []string{"fix", f.remote.Branches()["fix"], "main"})
	f.equal("open, draft, fork", []bool{pull.IsOpen(), pull.Draft, pull.FromFork()}, []bool{true, true, false})

	f.ok(f.client.MarkReady(t.Context(), opened.NodeID))
	f.remote.Merge(maintainer, opened.Number)
	pull = must(f.client.Pull(t.Context(), opened.Number))(f)
	f.equal("open, draft, merged", []bool{pull.IsOpen(), pull.Draft, pull.Merged}, []bool{false, false, true})
}

func TestEachRefusalOfAPullRequestIsToldApart(t *testing.T) {
	f := setUp(t)
	f.remote = f.hub.CreateRepo(localhub.RepoSpec{Name: "plain", NoDrafts: true, Files: map[string]string{"a": "a"}})
	f.client = f.clientFor(f.remote)
	taken := f.openPull("taken")
	f.pushBranch("free")
	for want, pull := range map[error]github.NewPull{
		github.ErrPullExists:       {Head: "taken", Base: "main"},
		github.ErrNoCommits:        {Head: "main", Base: "free"},
		github.ErrDraftUnsupported: {Head: "free", Base: "main", Draft: true},
		github.ErrInvalidBase:      {Head: "free", Base: "gone"},
	} {
		pull.Title = "Title"
		f.is(failure(f.client.CreatePull(t.Context(), pull)), want)
	}
	f.is(f.client.ConvertToDraft(t.Context(), taken.NodeID), github.ErrDraftUnsupported)
}

func TestFindPullPrefersTheOpenOneAndIgnoresForks(t *testing.T) {
	f := setUp(t)
	const branch = "fix/a&b"
	find := func() []any {
		pull, found, err := f.client.FindPull(t.Context(), branch)
		f.ok(err)
		return []any{found, pull.Number, pull.Merged}
	}
	fork := f.remote.Fork(reporter)
	fork.Push(reporter, localhub.Commit{Branch: branch, Files: map[string]string{"b": "b"}})
	theirs := f.remote.OpenPull(reporter, localhub.PullSpec{Head: branch, Fork: fork})
	f.equal("from a fork", must(f.client.Pull(t.Context(), theirs))(f).FromFork(), true)
	f.equal("with only a fork's", find(), []any{false, 0, false})

	first := f.openPull(branch).Number
	f.remote.Close(maintainer, first)
	second := f.openPull(branch).Number
	f.remote.Merge(maintainer, second)
	f.equal("with none open", find(), []any{true, second, true})
	f.remote.Reopen(maintainer, first)
	f.equal("with an older one open", find(), []any{true, first, false})

	f.hub.Inject(localhub.Fault{Path: `/pulls$`, Status: http.StatusForbidden})
	_, _, err := f.client.FindPull(t.Context(), branch)
	f.equal("a refusal is not an absence", github.Status(err), http.StatusForbidden)
}

func TestRecentPullsStopAtTheFirstOldOne(t *testing.T) {
	f := setUp(t)
	f.hub.SetPageSize(1)
	oldest := f.openPull("a").Number
	f.openPull("b")
	newest := f.openPull("c").Number
	f.hub.Advance(10 * time.Minute)
	f.remote.Comment(maintainer, oldest, "ping")

	since := f.remote.Pull(oldest).UpdatedAt.Add(time.Second / 2)
	pulls := must(f.client.OpenPullsUpdatedSince(t.Context(), since))(f)
	f.equal("numbers", pluck(pulls, func(p github.Pull) int { return p.Number }), []int{oldest, newest})
	f.equal("pages", f.hub.Count("GET", `/pulls$`), 2)
}

func TestReviewCommentsKeepTheirPlaceAfterAPush(t *testing.T) {
	f := setUp(t)
	pull := f.openPull("fix")
	review := f.remote.Review(maintainer, pull.Number, localhub.ReviewSpec{State: localhub.ChangesRequested, Body: "Nearly", Comments: []localhub.Inline{
		{Path: "list.txt", Line: 2, Body: "changed"},
		{Path: "list.txt", StartLine: 3, Line: 4, Body: "moved"},
		{Path: "list.txt", Body: "whole file"},
	}})
	f.remote.Push(maintainer, localhub.Commit{Branch: "fix", Files: map[string]string{"list.txt": "zero\none\ntwo\n3\n4\n"}})

	type place struct {
		Start, Line, Original int
		Outdated              bool
	}
	comments := must(f.client.ReviewComments(t.Context(), pull.Number))(f)
	f.equal("places", pluck(comments, func(c github.ReviewComment) place { return place{c.StartLine, c.Line, c.OriginalLine, c.Outdated()} }),
		[]place{{0, 0, 2, true}, {4, 5, 4, false}, {0, 0, 0, false}})
	first := comments[0]
	f.equal("context", []any{first.Body, first.Path, first.ReviewID, first.OriginalCommitID, first.DiffHunk},
		[]any{"changed", "list.txt", review.ID, pull.Head.SHA, "@@ -0,0 +1,2 @@\n+one\n+2"})

	got := must(f.client.Reviews(t.Context(), pull.Number))(f)[0]
	f.equal("review", []any{got.ID, got.State, got.Body, got.User.Login, got.CommitID}, []any{review.ID, "CHANGES_REQUESTED", "Nearly", maintainer, pull.Head.SHA})
}

func TestThreadsAreAnsweredAndResolvedAcrossPages(t *testing.T) {
	f := setUp(t)
	f.hub.SetPageSize(2)
	number := f.openPull("fix").Number
	inline := localhub.Inline{Path: "list.txt", Line: 2, Body: "why?"}
	roots := f.remote.Review(maintainer, number, localhub.ReviewSpec{Comments: []localhub.Inline{inline, inline, inline}}).Comments

	reply := must(f.client.ReplyToReviewComment(t.Context(), number, roots[2], "because"))(f)
	f.equal("root", reply.Root(), roots[2])
	f.ok(f.client.ResolveThread(t.Context(), must(f.client.ReviewThreads(t.Context(), number))(f)[2].NodeID))

	threads := must(f.client.ReviewThreads(t.Context(), number))(f)
	f.equal("roots", pluck(threads, func(t github.Thread) int64 { return t.Root }), roots)
	f.equal("resolved", pluck(threads, func(t github.Thread) bool { return t.Resolved }), []bool{false, false, true})
	f.equal("answer", f.remote.Threads(number)[2].Comments[1].Body, "because")
	f.equal("no such pull request", github.IsNotFound(failure(f.client.ReviewThreads(t.Context(), 99))), true)
}

func TestDenialInsideAGraphQLAnswerIsAnError(t *testing.T) {
	f := setUp(t)
	f.hub.SetPermission(localhub.Owner, "contents", localhub.Read)
	err := f.client.ConvertToDraft(t.Context(), f.openPull("fix").NodeID)
	f.says(err, "not accessible")
	f.equal("status", github.Status(err), http.StatusForbidden)
}
