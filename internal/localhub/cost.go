package localhub

import (
	"bytes"
	"net/http"
	"regexp"
	"strings"
)

// Cost is the way in which a request counts against GitHub's limits.
type Cost string

// The costs. The last two take nothing from the API's hourly limit.
const (
	Writing     Cost = "write"
	Reading     Cost = "read"
	NotModified Cost = "304"
	ByGit       Cost = "git"
)

// Cost sorts a request by how it counts.
func (r Request) Cost() Cost {
	switch {
	case !strings.HasPrefix(r.Path, "/api/"):
		return ByGit
	case r.Status == http.StatusNotModified:
		return NotModified
	case r.Method == http.MethodGet, r.Path == graphQLPath && !bytes.Contains(r.Body, []byte(`"mutation`)):
		return Reading
	default:
		return Writing
	}
}

var (
	repoPrefix = regexp.MustCompile(`^(` + APIPath + `/repos)?/[^/]+/[^/]+`)
	idSegment  = regexp.MustCompile(`/([0-9a-f]{40}|\d+)\b`)
	login      = regexp.MustCompile(`/collaborators/[^/]+`)
)

// Route is the request's method and path, without what tells one repository, person or item from another.
func (r Request) Route() string {
	path := strings.TrimPrefix(r.Path, APIPath)
	if r.Cost() == ByGit || strings.HasPrefix(path, "/repos/") {
		path = repoPrefix.ReplaceAllString(r.Path, "REPO")
	}
	return r.Method + " " + idSegment.ReplaceAllString(login.ReplaceAllString(path, "/collaborators/USER"), "/N")
}
