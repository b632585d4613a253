package checkout

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/config"
)

func TestIssueURLs(t *testing.T) {
	public := config.Defaults().GitHub
	enterprise := config.GitHub{ServerURL: "https://git.corp.test:8443", APIURL: "https://git.corp.test:8443/api/v3"}
	apiOnly := config.GitHub{ServerURL: public.ServerURL, APIURL: "https://git.corp.test/api/v3"}
	for _, tc := range []struct {
		github    config.GitHub
		url, want string
	}{
		{public, "https://github.com/a-b/next.js/issues/12", "a-b/next.js#12 on https://github.com"},
		{public, " https://WWW.GitHub.com/a/.github/issues/12/?x=1#issuecomment-3\n", "a/.github#12 on https://github.com"},
		{enterprise, "https://git.corp.test:8443/a/b/issues/1", "a/b#1 on https://git.corp.test:8443"},
		{apiOnly, "http://git.corp.test/a/b/issues/1", "a/b#1 on https://git.corp.test"},

		{public, "https://git.corp.test/a/b/issues/1", "set GITHUB_SERVER_URL=https://git.corp.test."},
		{public, "https://github.com@other.test/a/b/issues/1", "is on other.test"},
		{public, "https://github.com.other.test/a/b/issues/1", "is on github.com.other.test"},
		{apiOnly, "https://corp.test/a/b/issues/1", "is on corp.test"},
		{enterprise, "https://github.com/a/b/issues/1", "is on github.com"},
		{enterprise, "https://git.corp.test/a/b/issues/1", "is on git.corp.test,"},

		{public, "a/b#1", "not the URL"},
		{public, "https://github.com/a/b/pull/1", "not the URL"},
		{public, "https://github.com/a/../issues/1", "not the URL"},
		{public, "https://github.com/a/b/issues/0", "not the URL"},
		{public, "https://github.com/a/b/issues/99999999999999999999", "not the URL"},
	} {
		issue, err := parseIssueURL(tc.url, &tc.github)
		got := fmt.Sprintf("%s#%d on %s", issue.repoName, issue.number, tc.github.ServerURL)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, tc.want) {
			t.Errorf("%q gave %q, want %q", tc.url, got, tc.want)
		}
	}
}

func TestThePullRequestGoesToTheOriginElseToTheIssuesRepository(t *testing.T) {
	for _, tc := range []struct{ origin, issue, want string }{
		{"https://github.com/me/next.js.git", "tracker", "me/next.js true"},
		{"https://me:password@github.com/me/next.js/", "", "me/next.js true"},
		{"git@github.com:me/app.git", "", "me/app true"},
		{"ssh://git@ssh.github.com:443/me/app", "", "me/app true"},
		{"git@work:me/app.git", "", "me/app false"},
		{"https://other.test/me/app.git", "tracker", "org/tracker false"},
		{"", "tracker", "org/tracker false"},
		{"https://other.test/me/app.git", "", "nowhere"},
		{"", "", "nowhere"},
	} {
		repo, sure, err := pickRepository(tc.origin, repoName{"org", tc.issue}, "https://github.com")
		got := fmt.Sprint(repo, sure)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, tc.want) {
			t.Errorf("%q gave %q, want %q", tc.origin, got, tc.want)
		}
	}
}
