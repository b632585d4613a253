package runs

import (
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The limits of an Order.
const (
	maxRepositories   = 20
	maxCriteria       = 50
	maxCriterionBytes = 2000
	maxIterations     = 20
	maxIssue          = 1<<31 - 1
)

// Order asks for a run, or for linked runs in several repositories.
type Order struct {
	Repository   string   `json:"repository,omitempty"`
	Repositories []string `json:"repositories,omitempty"`
	// Issue is in the first repository. With one, a Prompt adds instructions.
	Issue         *int     `json:"issue,omitempty"`
	Prompt        string   `json:"prompt,omitempty"`
	Rubric        []string `json:"rubric,omitempty"`
	MaxIterations *int     `json:"max_iterations,omitempty"`
	Base          string   `json:"base,omitempty"`
	Draft         bool     `json:"draft,omitempty"`
	Workflow      string   `json:"workflow,omitempty"`
}

var (
	workflowName = regexp.MustCompile(`^\w[\w.-]{0,99}$`)
	// notBranch matches what git allows in no branch name.
	notBranch = regexp.MustCompile(`^[-/.]|[/.]$|\.\.|//|@\{|[\x00-\x20\x7f~^:?*\[\\]`)
)

// wanted is a repository that an Order names, and the field that names it.
type wanted struct{ field, name string }

func (o Order) wanted() (repos []wanted) {
	if o.Repository != "" {
		repos = append(repos, wanted{"repository", o.Repository})
	}
	for _, name := range o.Repositories {
		repos = append(repos, wanted{"repositories", name})
	}
	return repos
}

// validate checks all that can be checked without GitHub.
func (o Order) validate() error {
	for _, repo := range o.wanted() {
		if err := checkRepository(repo.field, repo.name); err != nil {
			return err
		}
	}
	badCriterion := func(text string) bool {
		return strings.TrimSpace(text) == "" || len(text) > maxCriterionBytes || !isText(text)
	}
	switch {
	case len(o.wanted()) == 0:
		return Invalid("repository", "is missing: name one as OWNER/NAME.")
	case len(o.wanted()) > maxRepositories:
		return Invalid("repositories", "may name at most %d.", maxRepositories)
	case o.Issue != nil && (*o.Issue < 1 || *o.Issue > maxIssue):
		return Invalid("issue", "must be the number of an issue.")
	case o.Issue == nil && strings.TrimSpace(o.Prompt) == "":
		return Invalid("prompt", "is missing: say what to do, or give an issue.")
	case len(o.Rubric) > maxCriteria || slices.ContainsFunc(o.Rubric, badCriterion):
		return Invalid("rubric", "may hold up to %d criteria, each of 1 to %d bytes of text.", maxCriteria, maxCriterionBytes)
	case o.MaxIterations != nil && (*o.MaxIterations < 1 || *o.MaxIterations > maxIterations):
		return Invalid("max_iterations", "must be from 1 to %d.", maxIterations)
	case len(o.Base) > 255 || notBranch.MatchString(o.Base) || !isText(o.Base):
		return Invalid("base", "must be the name of a branch.")
	case o.Workflow != "" && !workflowName.MatchString(o.Workflow):
		return Invalid("workflow", "must be the name of a workflow, such as fix-bug.")
	}
	return checkText("prompt", o.Prompt)
}

const maxPromptBytes = 64 << 10

var repositoryName = regexp.MustCompile(`^\w[\w-]{0,99}/[\w.-]{1,100}$`)

// Number reads a parameter that is a whole number within bounds, or empty for the fallback.
func Number(field, text string, fallback, least, most int64) (int64, error) {
	if text == "" {
		return fallback, nil
	}
	switch n, err := strconv.ParseInt(text, 10, 64); {
	case err == nil && n >= least && n <= most:
		return n, nil
	case most == math.MaxInt64:
		return 0, Invalid(field, "must be a whole number, %d or more.", least)
	default:
		return 0, Invalid(field, "must be a whole number from %d to %d.", least, most)
	}
}

func checkRepository(field, name string) error {
	if !repositoryName.MatchString(name) || strings.Trim(path.Base(name), ".") == "" {
		return Invalid(field, "must be written as OWNER/NAME.")
	}
	return nil
}

func checkText(field, text string) error {
	if len(text) > maxPromptBytes || !isText(text) {
		return Invalid(field, "must be text of at most %d KB.", maxPromptBytes>>10)
	}
	return nil
}

// isText reports whether every database can hold it.
func isText(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }
