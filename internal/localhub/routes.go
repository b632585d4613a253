package localhub

import (
	"io"
	"net/http"
	"strconv"
	"strings"
)

// asApp stands for the App's own JWT, in place of a token.
var asApp = access{permission: "app"}

type route struct {
	method, path string
	need         access
	handle       func(*call) *response
}

var globalRoutes = []route{
	{"GET", APIPath + "/app", asApp, getApp},
	{"POST", APIPath + "/app/installations/{id}/access_tokens", asApp, createToken},
	{"GET", APIPath + "/app/installations", asApp, listInstallations},
	{"GET", APIPath + "/user", access{}, getSelf},
	{"GET", APIPath + "/user/installations", access{}, listOwnInstallations},
	{"GET", APIPath + "/user/installations/{id}/repositories", access{}, listOwnRepositories},
	{"GET", APIPath + "/app/hook/config", asApp, getWebhook},
	{"POST", APIPath + "/app-manifests/{code}/conversions", access{}, convertManifest},
	{"GET", APIPath + "/app/hook/deliveries", asApp, listDeliveries},
	{"POST", APIPath + "/app/hook/deliveries/{id}/attempts", asApp, redeliver},
	{"GET", APIPath + "/users/{login}", access{}, getUser},
	{"POST", APIPath + "/markdown", access{}, withBody(renderMarkdown)},
	{"POST", graphQLPath, access{}, graphQL},
}

var repoRoutes = []route{
	{"GET", "", access{"metadata", Read}, getRepo},
	{"GET", "/installation", asApp, getInstallation},
	{"GET", "/collaborators/{login}/permission", access{"metadata", Read}, getPermission},

	{"GET", "/contents/{path...}", access{"contents", Read}, getContent},
	{"POST", "/git/blobs", access{"contents", Write}, createBlob},
	{"POST", "/git/trees", access{"contents", Write}, withBody(createTree)},
	{"POST", "/git/commits", access{"contents", Write}, withBody(createCommit)},
	{"POST", "/git/refs", access{"contents", Write}, withBody(setRef)},
	{"PATCH", "/git/refs/heads/{branch...}", access{"contents", Write}, withBody(setRef)},

	{"POST", "/labels", access{"issues", Write}, withBody(createLabel)},
	{"GET", "/issues/{issue}", access{"issues", Read}, getIssue},
	{"GET", "/issues/{issue}/comments", access{"issues", Read}, listComments},
	{"POST", "/issues/{issue}/comments", access{"issues", Write}, withComment(createComment)},
	{"POST", "/issues/{issue}/labels", access{"issues", Write}, addLabels},
	{"POST", "/issues/{issue}/reactions", access{"issues", Write}, reactToIssue},
	{"PATCH", "/issues/comments/{comment}", access{"issues", Write}, withComment(editComment)},
	{"POST", "/issues/comments/{comment}/reactions", access{"issues", Write}, reactToComment},

	{"GET", "/pulls", access{"pull_requests", Read}, listPulls},
	{"POST", "/pulls", access{"pull_requests", Write}, withBody(createPull)},
	{"GET", "/pulls/{pull}", access{"pull_requests", Read}, getPull},
	{"PATCH", "/pulls/{pull}", access{"pull_requests", Write}, editPull},
	{"POST", "/pulls/{pull}/requested_reviewers", access{"pull_requests", Write}, withBody(requestReview)},
	{"GET", "/pulls/{pull}/reviews", access{"pull_requests", Read}, listReviews},
	{"GET", "/pulls/{pull}/comments", access{"pull_requests", Read}, listReviewComments},
	{"POST", "/pulls/{pull}/comments/{id}/replies", access{"pull_requests", Write}, withComment(createReply)},
	{"POST", "/pulls/comments/{reviewComment}/reactions", access{"pull_requests", Write}, reactToReviewComment},

	{"POST", "/check-runs", access{"checks", Write}, withBody(createCheck)},
	{"PATCH", "/check-runs/{id}", access{"checks", Write}, withBody(updateCheck)},
	{"GET", "/commits/{ref}/check-runs", access{"checks", Read}, listChecks},
	{"GET", "/commits/{ref}/status", access{"statuses", Read}, getStatus},
	{"GET", "/actions/jobs/{id}/logs", access{"actions", Read}, getJobLog},
}

func (h *Hub) newRoutes() *http.ServeMux {
	api := http.NewServeMux()
	add := func(prefix string, rt route) {
		api.HandleFunc(rt.method+" "+prefix+rt.path, func(w http.ResponseWriter, req *http.Request) {
			defer h.lockToChange()()
			h.dispatch(rt, req).write(w, req)
		})
	}
	for _, rt := range globalRoutes {
		add("", rt)
	}
	for _, rt := range repoRoutes {
		add(APIPath+"/repos/{owner}/{repo}", rt)
		add(APIPath+"/repositories/{repoID}", rt)
	}
	api.HandleFunc("/", func(w http.ResponseWriter, req *http.Request) {
		refuse(http.StatusNotImplemented, "The local GitHub does not have this endpoint").write(w, req)
	})

	web := http.NewServeMux()
	web.Handle("/api/", api)
	web.HandleFunc("GET "+attachmentPath+"{name}", h.redirectToDownload)
	web.HandleFunc("GET "+downloadPath+"{name}", h.serveDownload)
	web.HandleFunc("/login/oauth/authorize", h.authorizeApp)
	web.HandleFunc("POST /login/oauth/access_token", h.grantUserToken)
	h.addAppPages(web)
	web.HandleFunc("/", h.serveGit)
	return web
}

// dispatch checks who is asking, finds what the path names, and calls the route.
func (h *Hub) dispatch(rt route, req *http.Request) *response {
	c := &call{Hub: h, req: req}
	c.body, _ = io.ReadAll(req.Body) // it is in memory already

	var refusal *response
	if rt.need == asApp {
		refusal = h.checkJWT(req)
	} else {
		c.token, refusal = h.authenticate(req)
	}
	if refusal == nil && (c.names("repo") || c.names("repoID")) {
		refusal = c.findRepo(rt.need)
	}
	if refusal != nil {
		return refusal
	}
	if !c.findItems() {
		return notFound()
	}
	return rt.handle(c)
}

func (c *call) names(wildcard string) bool { return c.req.PathValue(wildcard) != "" }

func (c *call) findRepo(need access) *response {
	name := c.req.PathValue("owner") + "/" + c.req.PathValue("repo")
	if c.repo = c.repoNamed(name); c.repo == nil {
		c.repo = find(c.repos, func(r *Repo) bool { return r.ID == c.id("repoID") })
	}
	if c.repo == nil {
		return notFound()
	}
	if refusal := c.repo.authorize(c.token, need); refusal != nil && need != asApp {
		return refusal
	}
	if c.names("repo") && !strings.EqualFold(name, c.repo.fullName()) {
		return c.redirectRenamed(name)
	}
	return nil
}

// findItems looks up what the path names beside a repository, and reports whether it exists.
func (c *call) findItems() bool {
	switch {
	case c.names("issue"):
		c.issue = c.repo.findIssue(int(c.id("issue")))
		return c.issue != nil
	case c.names("pull"):
		c.issue = c.repo.findPull(int(c.id("pull")))
		return c.issue != nil
	case c.names("comment"):
		c.comment = c.repo.findComment(c.id("comment"))
		return c.comment != nil
	case c.names("reviewComment"):
		c.reviewComment = c.repo.findReviewComment(c.id("reviewComment"))
		return c.reviewComment != nil
	case c.names("login"):
		c.account = c.users[strings.ToLower(c.req.PathValue("login"))]
		return c.account != nil && c.req.PathValue("login") != copilot
	}
	return true
}

// redirectRenamed sends a request for a repository's former name on to its id.
func (c *call) redirectRenamed(formerName string) *response {
	status := http.StatusTemporaryRedirect
	if c.req.Method == http.MethodGet {
		status = http.StatusMovedPermanently
	}
	a := refuse(status, "Moved Permanently")
	target := strings.Replace(c.req.URL.RequestURI(), "/repos/"+formerName, "/repositories/"+strconv.FormatInt(c.repo.ID, 10), 1)
	a.header = http.Header{"Location": {c.URL + target}}
	return a
}
