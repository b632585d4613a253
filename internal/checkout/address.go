package checkout

import (
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/github"
)

var (
	issuePath = regexp.MustCompile(`/(\w[\w-]*)/([\w.-]*[\w-][\w.-]*)/issues/([1-9]\d{0,8})/?$`)
	// remoteURL matches scheme://user@host:port/owner/name and user@host:owner/name.
	remoteURL = regexp.MustCompile(`^(?:\w+://)?(?:[^/]*@)?([^/:]*)(?::\d+)?[:/](?:.*/)?(\w[\w-]*)/([\w.-]+?)(?:\.git)?/?$`)
)

// repoName names a repository on the configured GitHub.
type repoName struct{ owner, name string }

func (r repoName) String() string { return r.owner + "/" + r.name }

func (r repoName) is(other repoName) bool { return strings.EqualFold(r.String(), other.String()) }

func (r repoName) client(settings config.GitHub) *github.Repo {
	return github.NewTokenRepo(settings, r.owner, r.name)
}

type issueAddress struct {
	repoName
	number int
}

// parseIssueURL takes only names from the URL. Requests go to the configured
// addresses, so no URL can draw the token to a host of its own.
func parseIssueURL(text string, settings *config.GitHub) (issueAddress, error) {
	var match []string
	address, err := url.Parse(strings.TrimSpace(text))
	if err == nil && (address.Scheme == "https" || address.Scheme == "http") && address.Host != "" {
		match = issuePath.FindStringSubmatch(address.Path)
	}
	if match == nil {
		return issueAddress{}, &task.Problem{
			Reason: "That is not the URL of an issue.",
			Remedy: "Give one like " + settings.ServerURL + "/OWNER/REPO/issues/7.",
		}
	}
	server := address.Scheme + "://" + address.Host
	host, api := hostOf(server), hostOf(settings.APIURL)
	hostServesAPI := api == host || api == "api."+host
	if hostServesAPI && settings.ServerURL == config.Defaults().GitHub.ServerURL && host != hostOf(settings.ServerURL) {
		// The operator named only the API, and this is its server.
		scheme, _, _ := strings.Cut(settings.APIURL, "://")
		settings.ServerURL = scheme + "://" + host
	}
	if host != hostOf(settings.ServerURL) {
		return issueAddress{}, &task.Problem{
			Reason: fmt.Sprintf("The issue is on %s, but agentfix is set up for %s, and sends its token nowhere else.", host, settings.ServerURL),
			Remedy: fmt.Sprintf("If the token is meant for that host, set GITHUB_SERVER_URL=%s.", server),
		}
	}
	number, err := strconv.Atoi(match[3])
	return issueAddress{repoName{match[1], match[2]}, number}, err
}

// hostOf returns a URL's host and port, spelt one way.
func hostOf(rawURL string) string {
	address, err := url.Parse(strings.ToLower(rawURL))
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(strings.TrimPrefix(address.Host, "www."), ":443")
}

// pickRepository picks the repository for the pull request: the checkout's origin if that
// is on the server, else the issue's. Sure is false when the checkout may have come from elsewhere.
func pickRepository(origin string, issue repoName, serverURL string) (picked repoName, sure bool, err error) {
	server, _, _ := strings.Cut(hostOf(serverURL), ":")
	var host string
	if match := remoteURL.FindStringSubmatch(origin); match != nil {
		host, picked = strings.ToLower(match[1]), repoName{match[2], match[3]}
	}
	switch {
	case picked.name != "" && (host == server || host == "www."+server || host == "ssh."+server):
		return picked, true, nil
	case issue.name != "":
		return issue, false, nil
	case picked.name != "" && !strings.Contains(host, "."):
		return picked, false, nil // an alias from the SSH configuration
	default:
		return repoName{}, false, &task.Problem{
			Reason: fmt.Sprintf("The checkout has no remote named origin on %s, so there is nowhere to open a pull request.", serverURL),
			Remedy: "Add that remote, set GITHUB_SERVER_URL, or use --no-pr.",
		}
	}
}
