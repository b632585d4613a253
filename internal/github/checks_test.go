package github_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/localhub"
)

func TestCheckRunCarriesAllItsAnnotations(t *testing.T) {
	f := setUp(t)
	sha := f.openPull("fix").Head.SHA
	check := github.NewCheckRun{Name: "agentfix/proof", SHA: sha, Conclusion: "failure", Output: github.CheckOutput{Title: "Red", Summary: "Why"}, ExternalID: "turn-1"}
	for line := 1; line <= 101; line++ {
		check.Output.Annotations = append(check.Output.Annotations, github.Annotation{Path: "list.txt", StartLine: line, EndLine: line, Level: "failure", Message: "here"})
	}
	created := must(f.client.CreateCheckRun(t.Context(), check))(f)
	annotations := f.remote.Checks(sha)[0].Annotations
	f.equal("count, last line", []int{len(annotations), annotations[100].StartLine}, []int{101, 101})

	run := must(f.client.CheckRuns(t.Context(), sha))(f)[0]
	f.equal("run", []any{run.ID, run.Name, run.Status, run.Conclusion, run.App.ID, run.ExternalID, run.Output},
		[]any{created.ID, check.Name, "completed", "failure", int64(localhub.AppID), "turn-1", github.CheckOutput{Title: "Red", Summary: "Why"}})
}

func TestLatestChecksAndStatusesAreReadAcrossPages(t *testing.T) {
	f := setUp(t)
	f.hub.SetPageSize(1)
	sha := f.pushBranch("fix")
	for _, result := range [][2]string{{"test", "failure"}, {"test", "success"}, {"lint", "failure"}} {
		f.remote.ReportCheck(localhub.Check{SHA: sha, Name: result[0], Conclusion: result[1]})
		f.remote.ReportStatus("ci[bot]", localhub.Status{SHA: sha, Context: result[0], State: result[1]})
	}
	f.remote.ReportCheck(localhub.Check{SHA: sha, Name: "slow"})

	f.equal("checks", pluck(must(f.client.CheckRuns(t.Context(), sha))(f), func(r github.CheckRun) string {
		return strings.Join([]string{r.App.Slug, r.Name, r.Status, r.Conclusion}, " ")
	}), []string{"github-actions slow in_progress ", "github-actions lint completed failure", "github-actions test completed success"})
	f.equal("statuses", pluck(must(f.client.Statuses(t.Context(), sha))(f), func(s github.CommitStatus) string {
		return s.Context + " " + s.State
	}), []string{"test success", "lint failure"})
}

func TestJobLogKeepsItsEndAndGetsNoToken(t *testing.T) {
	f := setUp(t)
	whole := strings.Repeat("é", 2<<20) + "\nFAIL"
	job := f.remote.ReportCheck(localhub.Check{SHA: "main", Name: "test", Conclusion: "failure", Log: whole})
	f.hub.Inject(localhub.Fault{Path: `^/storage/`, Status: http.StatusServiceUnavailable})
	log := must(f.client.JobLog(t.Context(), job))(f) // the hub's storage refuses any credential
	f.equal("length in whole characters, is the end", []any{len(log), strings.HasSuffix(whole, log)}, []any{1<<20 - 1, true})

	other := f.remote.ReportCheck(localhub.Check{SHA: "main", App: "other-ci", Name: "test", Conclusion: "failure"})
	f.equal("no log", github.IsNotFound(failure(f.client.JobLog(t.Context(), other))), true)
}

func TestOnlySmallAttachedImagesAreDownloaded(t *testing.T) {
	f := setUp(t)
	const png = "\x89PNG\r\n\x1a\n"
	image := must(f.client.DownloadImage(t.Context(), f.hub.Attach([]byte(png))))(f)
	f.equal("image", image, task.Image{MediaType: "image/png", Data: []byte(png)})

	f.says(failure(f.client.DownloadImage(t.Context(), f.hub.Attach([]byte("<svg/>")))), "not a PNG")
	f.says(failure(f.client.DownloadImage(t.Context(), f.hub.Attach([]byte(png+strings.Repeat("x", 4<<20))))), "larger than")
	f.is(failure(f.client.DownloadImage(t.Context(), f.hub.Settings().APIURL+"/app")), github.ErrNotAttachment)
	f.equal("tokens", len(f.hub.Tokens()), 0)
}

func TestPrivateImageIsReachedOnlyFromItsOwnRepository(t *testing.T) {
	f := setUp(t)
	const gif = "GIF89a"
	f.equal("image", must(f.client.DownloadImage(t.Context(), f.remote.AttachPrivately([]byte(gif))))(f).MediaType, "image/gif")

	other := f.hub.CreateRepo(localhub.RepoSpec{Name: "secret", Private: true})
	f.equal("hidden", github.IsNotFound(failure(f.client.DownloadImage(t.Context(), other.AttachPrivately([]byte(gif))))), true)
}

func TestAttachmentCannotRedirectElsewhere(t *testing.T) {
	f := setUp(t)
	var visits atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	defer other.Close()
	client := clientOf(t, func(w http.ResponseWriter, req *http.Request) {
		http.Redirect(w, req, other.URL+req.URL.Path, http.StatusFound)
	})
	server := strings.TrimSuffix(client.GitURL(), "/owner/name.git")
	for _, origin := range []string{server, other.URL} {
		f.is(failure(client.DownloadImage(t.Context(), origin+"/user-attachments/assets/1")), github.ErrNotAttachment)
	}
	f.equal("visits", visits.Load(), int32(0))
}
