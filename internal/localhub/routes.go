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
	handle       func(*call) *answer
}

func globalRoutes() []route {
	return []route{
		{"GET", APIPath + "/app", asApp, (*call).getApp},
		{"POST", APIPath + "/app/installations/{id}/access_tokens", asApp, (*call).createToken},
		{"GET", APIPath + "/app/installations", asApp, (*call).listInstallations},
		{"GET", APIPath + "/user", access{}, (*call).getSelf},
		{"GET", APIPath + "/user/installations", access{}, (*call).listOwnInstallations},
		{"GET", APIPath + "/user/installations/{id}/repositories", access{}, (*call).listOwnRepositories},
		{"GET", APIPath + "/app/hook/config", asApp, (*call).getWebhook},
		{"POST", APIPath + "/app-manifests/{code}/conversions", access{}, (*call).convertManifest},
		{"GET", APIPath + "/app/hook/deliveries", asApp, (*call).listDeliveries},
		{"POST", APIPath + "/app/hook/deliveries/{id}/attempts", asApp, (*call).redeliver},
		{"GET", APIPath + "/users/{login}", access{}, (*call).getUser},
		{"POST", APIPath + "/markdown", access{}, withBody((*call).renderMarkdown)},
		{"POST", graphQLPath, access{}, (*call).graphQL},
	}
}

func repoRoutes() []route {
	return []route{
		{"GET", "", access{"metadata", Read}, (*call).getRepo},
		{"GET", "/installation", asApp, (*call).getInstallation},
		{"GET", "/collaborators/{login}/permission", access{"metadata", Read}, (*call).getPermission},

		{"GET", "/contents/{path...}", access{"contents", Read}, (*call).getContent},
		{"POST", "/git/blobs", access{"contents", Write}, (*call).createBlob},
		{"POST", "/git/trees", access{"contents", Write}, withBody((*call).createTree)},
		{"POST", "/git/commits", access{"contents", Write}, withBody((*call).createCommit)},
		{"POST", "/git/refs", access{"contents", Write}, withBody((*call).setRef)},
		{"PATCH", "/git/refs/heads/{branch...}", access{"contents", Write}, withBody((*call).setRef)},

		{"POST", "/labels", access{"issues", Write}, withBody((*call).createLabel)},
		{"GET", "/issues/{number}", access{"issues", Read}, (*call).getIssue},
		{"GET", "/issues/{number}/comments", access{"issues", Read}, (*call).listComments},
		{"POST", "/issues/{number}/comments", access{"issues", Write}, withComment((*call).createComment)},
		{"POST", "/issues/{number}/labels", access{"issues", Write}, (*call).addLabels},
		{"POST", "/issues/{number}/reactions", access{"issues", Write}, (*call).reactToIssue},
		{"PATCH", "/issues/comments/{id}", access{"issues", Write}, withComment((*call).editComment)},
		{"POST", "/issues/comments/{id}/reactions", access{"issues", Write}, (*call).reactToComment},

		{"GET", "/pulls", access{"pull_requests", Read}, (*call).listPulls},
		{"POST", "/pulls", access{"pull_requests", Write}, withBody((*call).createPull)},
		{"GET", "/pulls/{number}", access{"pull_requests", Read}, (*call).getPull},
		{"PATCH", "/pulls/{number}", access{"pull_requests", Write}, (*call).editPull},
		{"POST", "/pulls/{number}/requested_reviewers", access{"pull_requests", Write}, withBody((*call).requestReview)},
		{"GET", "/pulls/{number}/reviews", access{"pull_requests", Read}, (*call).listReviews},
		{"GET", "/pulls/{number}/comments", access{"pull_requests", Read}, (*call).listReviewComments},
		{"POST", "/pulls/{number}/comments/{id}/replies", access{"pull_requests", Write}, withComment((*call).createReply)},
		{"POST", "/pulls/comments/{id}/reactions", access{"pull_requests", Write}, (*call).reactToReviewComment},

		{"POST", "/check-runs", access{"checks", Write}, withBody((*call).createCheck)},
		{"PATCH", "/check-runs/{id}", access{"checks", Write}, withBody((*call).updateCheck)},
		{"GET", "/commits/{ref}/check-runs", access{"checks", Read}, (*call).listChecks},
		{"GET", "/commits/{ref}/status", access{"statuses", Read}, (*call).getStatus},
		{"GET", "/actions/jobs/{id}/logs", access{"actions", Read}, (*call).getJobLog},
	}
}

func (h *Hub) newRoutes() *http.ServeMux {
	api := http.NewServeMux()
	add := func(prefix string, rt route) {
		api.HandleFunc(rt.method+" "+prefix+rt.path, func(w http.ResponseWriter, req *http.Request) {
			defer h.lockToChange()()
			h.dispatch(rt, req).write(w, req)
		})
	}
	for _, rt := range globalRoutes() {
		add("", rt)
	}
	for _, rt := range repoRoutes() {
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
func (h *Hub) dispatch(rt route, req *http.Request) *answer {
	c := &call{Hub: h, req: req}
	c.body, _ = io.ReadAll(req.Body) // it is in memory already

	var refusal *answer
	if rt.need == asApp {
		refusal = h.checkJWT(req)
	} else {
		c.token, refusal = h.authenticate(req)
	}
	if refusal == nil && (req.PathValue("repo") != "" || req.PathValue("repoID") != "") {
		refusal = c.resolvePath(rt)
	}
	if refusal != nil {
		return refusal
	}
	return rt.handle(c)
}

func (c *call) resolvePath(rt route) *answer {
	name := c.req.PathValue("owner") + "/" + c.req.PathValue("repo")
	if c.repo = c.repoNamed(name); c.repo == nil {
		c.repo = find(c.repos, func(r *Repo) bool { return r.ID == c.id("repoID") })
	}
	if c.repo == nil {
		return notFound()
	}
	if rt.need != asApp {
		if refusal := c.repo.authorize(c.token, rt.need); refusal != nil {
			return refusal
		}
	}
	if c.req.PathValue("repo") != "" && !strings.EqualFold(name, c.repo.fullName()) {
		return c.redirectRenamed(name)
	}
	if c.req.PathValue("number") != "" {
		c.issue = c.repo.findIssue(int(c.id("number")))
		if c.issue == nil || strings.HasPrefix(rt.path, "/pulls/") && c.issue.pull == nil {
			return notFound()
		}
	}
	return nil
}

// redirectRenamed sends a request for a repository's former name on to its id.
func (c *call) redirectRenamed(formerName string) *answer {
	status := http.StatusTemporaryRedirect
	if c.req.Method == http.MethodGet {
		status = http.StatusMovedPermanently
	}
	a := refuse(status, "Moved Permanently")
	target := strings.Replace(c.req.URL.RequestURI(), "/repos/"+formerName, "/repositories/"+strconv.FormatInt(c.repo.ID, 10), 1)
	a.header = http.Header{"Location": {c.URL + target}}
	return a
}
