package markup

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	"golang.org/x/net/html"
)

// The pieces of GitHub's closing syntax, such as "Fixes owner/name#12".
const (
	closingKeyword = `close[sd]?|fix(?:e[sd])?|resolve[sd]?`
	repositoryName = `[\w.-]+/[\w.-]+`
	issueReference = `(?:(` + repositoryName + `)?\\?#|GH-|https?://[^\s/]+/(` + repositoryName + `)/(?:issues|pull)/)(\d+)`
)

var closesIssue = regexp.MustCompile(`(?i)\b(?:` + closingKeyword + `)\b[*: \t]+` + issueReference)

// IssueRef names an issue.
type IssueRef struct {
	// Repository is "owner/name", or empty for the repository that the text is in.
	Repository string
	Number     int
}

// ClosedIssues lists, once each, the issues that a pull request's body says it closes.
func ClosedIssues(md string) []IssueRef {
	var issues []IssueRef
	for _, match := range closesIssue.FindAllStringSubmatch(Prose(md), -1) {
		number, err := strconv.Atoi(match[3])
		issue := IssueRef{Repository: cmp.Or(match[1], match[2]), Number: number}
		if err == nil && !slices.Contains(issues, issue) {
			issues = append(issues, issue)
		}
	}
	return issues
}

// ImageURLs lists, once each, the web addresses of the images that a text
// shows: first those in Markdown, then those in HTML.
func ImageURLs(md string) []string {
	var urls []string
	add := func(url string) {
		web := strings.HasPrefix(url, "https://") || strings.HasPrefix(url, "http://")
		if web && !slices.Contains(urls, url) {
			urls = append(urls, url)
		}
	}
	d := parse(githubParser, Visible(md))
	for n := range descendants(d.root) {
		if image, ok := n.(*ast.Image); ok {
			add(string(image.Destination))
		}
	}
	for token := range d.htmlTokens() {
		source := slices.IndexFunc(token.Attr, func(a html.Attribute) bool { return a.Key == "src" })
		if token.Data == "img" && source >= 0 {
			add(token.Attr[source].Val)
		}
	}
	return urls
}
