package localhub

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// The hub has no GraphQL engine. It knows a request by its field, and answers with a fixed selection.
var mutationField = regexp.MustCompile(`^mutation\(\$id: ID!\) \{ (\w+)\(input: \{(\w+): \$id\b`)

type graphQLVariables struct {
	ID, Owner, Name, Cursor string
	Number                  int
}

func graphQLError(kind, message string) *response {
	return ok(object{"data": nil, "errors": []object{{"type": kind, "message": message}}})
}

func graphQL(c *call) *response {
	var asked struct {
		Query     string
		Variables graphQLVariables
	}
	if c.token == nil {
		return unauthenticated()
	}
	if !c.decode(&asked) {
		return badJSON()
	}
	if match := mutationField.FindStringSubmatch(asked.Query); match != nil {
		return c.mutate(match[1], match[2], asked.Variables.ID)
	}
	if strings.Contains(asked.Query, "reviewThreads(") {
		return c.queryThreads(asked.Variables)
	}
	return refuse(http.StatusNotImplemented, "The local GitHub does not know this query")
}

// authorizeGraphQL is authorize, in GraphQL's words.
func (c *call) authorizeGraphQL(r *Repo, needs ...access) *response {
	for _, n := range needs {
		if refusal := r.authorize(c.token, n); refusal != nil && refusal.status == http.StatusNotFound {
			return graphQLError("NOT_FOUND", "Could not resolve to a Repository.")
		} else if refusal != nil {
			return graphQLError("FORBIDDEN", "Resource not accessible by integration")
		}
	}
	return nil
}

func (c *call) queryThreads(asked graphQLVariables) *response {
	r := c.repoNamed(asked.Owner + "/" + asked.Name)
	if r == nil || r.findPull(asked.Number) == nil {
		return graphQLError("NOT_FOUND", fmt.Sprintf("Could not resolve to a PullRequest with the number of %d.", asked.Number))
	}
	if refusal := c.authorizeGraphQL(r, access{"pull_requests", Read}); refusal != nil {
		return refusal
	}
	after, _ := strconv.ParseInt(asked.Cursor, 10, 64)
	rest := filter(r.threadRoots(asked.Number), func(root *reviewComment) bool { return root.ID > after })
	shown := rest[:min(len(rest), c.pageSize)]
	info := object{"hasNextPage": len(shown) < len(rest), "endCursor": nil}
	if len(shown) > 0 {
		info["endCursor"] = strconv.FormatInt(shown[len(shown)-1].ID, 10)
	}
	nodes := each(shown, func(root *reviewComment) object {
		return object{"id": nodeID("PRRT", root.ID), "isResolved": root.resolved, "comments": object{"nodes": []object{{"databaseId": root.ID}}}}
	})
	return ok(object{"data": object{"repository": object{"pullRequest": object{"reviewThreads": object{"pageInfo": info, "nodes": nodes}}}}})
}

func (c *call) mutate(field, argument, node string) *response {
	onPulls := []access{{"pull_requests", Write}, {"contents", Write}}
	for _, r := range c.repos {
		apply := func(needs []access, result object, change func()) *response {
			if refusal := c.authorizeGraphQL(r, needs...); refusal != nil {
				return refusal
			}
			change()
			return ok(object{"data": object{field: result}})
		}
		switch field + " " + argument {
		case "markPullRequestReadyForReview pullRequestId", "convertPullRequestToDraft pullRequestId":
			if issue := find(r.pulls(), func(issue *Issue) bool { return nodeID("PR", issue.ID) == node }); issue != nil {
				draft := field == "convertPullRequestToDraft"
				if draft && r.noDrafts {
					return graphQLError("UNPROCESSABLE", noDraftsMessage)
				}
				return apply(onPulls, object{"pullRequest": object{"isDraft": draft}}, func() { r.setDraft(c.actor(), issue, draft) })
			}
		case "resolveReviewThread threadId":
			if root := find(r.reviewComments, func(comment *reviewComment) bool { return nodeID("PRRT", comment.root) == node }); root != nil {
				return apply(onPulls, object{"thread": object{"id": node, "isResolved": true}}, func() { root.resolved = true })
			}
		case "minimizeComment subjectId":
			if comment := find(r.comments, func(comment *Comment) bool { return nodeID("IC", comment.ID) == node }); comment != nil {
				return apply([]access{{"issues", Write}}, object{"minimizedComment": object{"isMinimized": true}}, func() { comment.Minimized = true })
			}
		default:
			return refuse(http.StatusNotImplemented, "The local GitHub does not know this mutation")
		}
	}
	return graphQLError("NOT_FOUND", fmt.Sprintf("Could not resolve to a node with the global id of '%s'.", node))
}
