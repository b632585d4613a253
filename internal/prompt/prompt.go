// Package prompt holds what agentfix says to the coder and the grader.
//
// The same input always gives the same text, with the parts that change least
// first, so that providers can cache it. Whatever agentfix did not write itself
// stands inside a <quoted> block that it cannot close. Every section has a size
// limit, and says so when something was left out.
package prompt

import (
	"embed"
	"fmt"
	"strings"
	"text/template"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
)

// CoderSystem is the coder's system prompt, the same for every repository.
//
//go:embed templates/coder_system.md
var CoderSystem string

// GraderSystem is the grader's system prompt.
//
//go:embed templates/grader_system.md
var GraderSystem string

//go:embed templates/*.tmpl
var files embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"quote": quote, "quoteLine": quoteLine, "who": who, "place": place,
	"lines": lines, "checks": checks, "hunks": hunks, "changedTests": changedTests,
	"clip": clip, "newest": newest, "diff": clipDiff, "tree": fileTree,
	"planRequest": func() string { return llm.PlanRequest },
}).ParseFS(files, "templates/*.tmpl"))

// render panics on a mistake in a template, which no input can cause.
func render(name string, data any) string {
	var text strings.Builder
	if err := templates.ExecuteTemplate(&text, name, data); err != nil {
		panic(fmt.Errorf("rendering the %s prompt: %w", name, err))
	}
	return text.String()
}

// Diff shows the coder its change, for a conversation that starts afresh.
func Diff(diff string) string { return quote("diff", clipDiff(diff, limits.CoderDiff)) }

// SentBack answers a finish that spent an attempt. Dropped are the files that the change leaves out.
func SentBack(reasons string, dropped []string, attemptsLeft int) string {
	return render("sent-back", struct {
		Reasons string
		Dropped []string
		Left    int
	}{strings.TrimSpace(reasons), dropped, attemptsLeft})
}

// Warned answers a finish whose proof has warnings that the model has not heard.
func Warned(warnings string) string { return render("warned", strings.TrimSpace(warnings)) }

// Unchanged objects to a claim of change with none behind it.
func Unchanged() string { return render("unchanged", nil) }

// Markers objects to conflict markers in the given files.
func Markers(paths []string) string { return render("markers", paths) }

// Protected objects to changes to the given protected paths.
func Protected(paths []string) string { return render("protected", paths) }

// Rejected passes on the criteria that the grader failed.
func Rejected(failed []task.Judgement) string { return render("rejected", failed) }

// PlanOnly objects to a change where a plan was asked for.
func PlanOnly() string { return render("plan-only", nil) }

// FilesLost tells a resumed coder that its edits are gone.
func FilesLost() string { return render("files-lost", nil) }

// Redone tells a resumed coder how many of its calls were run again to restore its files.
func Redone(calls int) string { return render("redone", calls) }
