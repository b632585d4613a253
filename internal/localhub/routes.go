package localhub

import (
	"io"
	"net/http"
	"strconv"
	"strings"
)

// asApp stands for the App's own JWT, in place of a token.
var asApp = need{permission: "app"}

type route struct {
	method, path string
	need         need
	handle       func(*call) *answer
}

func globalRoutes() []route {
	return []route{
		{"GET", APIPath + "/app", asApp, (*call).getApp},
		{"POST", APIPath + "/app/installations/{id}/access_tokens", asApp, (*call).createToken},
		{"GET", APIPath + "/app/installations", asApp, (*call).listInstallations},
		{"GET", APIPath + "/user", need{}, (*call).getSelf},
		{"GET", APIPath + "/user/installations", need{}, (*call).listOwnInstallations},
		{"GET", APIPath + "/user/installations/{id}/repositories", need{}, (*call).listOwnRepositories},
		{"GET", APIPath + "/app/hook/config", asApp, (*call).getWebhook},
		{"POST", APIPath + "/app-manifests/{code}/conversions", need{}, (*call).convertManifest},
		{"GET", APIPath + "/app/hook/deliveries", asApp, (*call).listDeliveries},
		{"POST", APIPath + "/app/hook/deliveries/{id}/attempts", asApp, (*call).redeliver},
		{"GET", APIPath + "/users/{login}", need{}, (*call).getUser},
		{"POST", APIPath + "/markdown", need{}, (*call).renderMarkdown},
		{"POST", graphQLPath, need{}, (*call).graphQL},
	}
}

func repoRoutes() []route {
	return []route{
		{"GET", "", need{"metadata", Read}, (*call).getRepo},
		{"GET", "/installation", asApp, (*call).getInstallation},
		{"GET", "/collaborators/{login}/permission", need{"metadata", Read}, (*call).getPermission},

		{"GET", "/contents/{path...}", need{"contents", Read}, (*call).getContent},
		{"POST", "/git/blobs", need{"contents", Write}, (*call).createBlob},
		{"POST", "/git/trees", need{"contents", Write}, (*call).createTree},
		{"POST", "/git/commits", need{"contents", Write}, (*call).createCommit},
		{"POST", "/git/refs", need{"contents", Write}, (*call).setRef},
		{"PATCH", "/git/refs/heads/{branch...}", need{"contents", Write}, (*call).setRef},

		{"POST", "/labels", need{"issues", Write}, (*call).createLabel},
		{"GET", "/issues/{number}", need{"issues", Read}, (*call).getIssue},
		{"GET", "/issues/{number}/comments", need{"issues", Read}, (*call).listComments},
		{"POST", "/issues/{number}/comments", need{"issues", Write}, (*call).createComment},
		{"POST", "/issues/{number}/labels", need{"issues", Write}, (*call).addLabels},
		{"POST", "/issues/{number}/reactions", need{"issues", Write}, (*call).reactToIssue},
		{"PATCH", "/issues/comments/{id}", need{"issues", Write}, (*call).editComment},
		{"POST", "/issues/comments/{id}/reactions", need{"issues", Write}, (*call).reactToComment},

		{"GET", "/pulls", need{"pull_requests", Read}, (*call).listPulls},
		{"POST", "/pulls", need{"pull_requests", Write}, (*call).createPull},
		{"GET", "/pulls/{number}", need{"pull_requests", Read}, (*call).getPull},
		{"PATCH", "/pulls/{number}", need{"pull_requests", Write}, (*call).editPull},
		{"POST", "/pulls/{number}/requested_reviewers", need{"pull_requests", Write}, (*call).requestReview},
		{"GET", "/pulls/{number}/reviews", need{"pull_requests", Read}, (*call).listReviews},
		{"GET", "/pulls/{number}/comments", need{"pull_requests", Read}, (*call).listReviewComments},
		{"POST", "/pulls/{number}/comments/{id}/replies", need{"pull_requests", Write}, (*call).createReply},
		{"POST", "/pulls/comments/{id}/reactions", need{"pull_requests", Write}, (*call).reactToReviewComment},

		{"POST", "/check-runs", need{"checks", Write}, (*call).createCheck},
		{"PATCH", "/check-runs/{id}", need{"checks", Write}, (*call).updateCheck},
		{"GET", "/commits/{ref}/check-runs", need{"checks", Read}, (*call).listChecks},
		{"GET", "/commits/{ref}/status", need{"statuses", Read}, (*call).getStatus},
		{"GET", "/actions/jobs/{id}/logs", need{"actions", Read}, (*call).getJobLog},
	}
}

func (h *Hub) newRoutes() *http.ServeMux {
	api := http.NewServeMux()
	add := func(prefix string, rt route) {
		api.HandleFunc(rt.method+" "+prefix+rt.path, func(w http.ResponseWriter, req *http.Request) {
			defer h.write()()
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
		refusal = c.enterRepo(rt)
	}
	if refusal != nil {
		return refusal
	}
	return rt.handle(c)
}

func (c *call) enterRepo(rt route) *answer {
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
		return c.moved(name)
	}
	if c.req.PathValue("number") != "" {
		c.issue = c.repo.findIssue(int(c.id("number")))
		if c.issue == nil || strings.HasPrefix(rt.path, "/pulls/") && c.issue.pull == nil {
			return notFound()
		}
	}
	return nil
}

// moved sends a request for a repository's former name on to its id.
func (c *call) moved(formerName string) *answer {
	status := http.StatusTemporaryRedirect
	if c.req.Method == http.MethodGet {
		status = http.StatusMovedPermanently
	}
	a := refuse(status, "Moved Permanently")
	target := strings.Replace(c.req.URL.RequestURI(), "/repos/"+formerName, "/repositories/"+strconv.FormatInt(c.repo.ID, 10), 1)
	a.header = http.Header{"Location": {c.URL + target}}
	return a
}
