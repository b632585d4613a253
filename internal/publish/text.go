package publish

import (
	"embed"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/dustin/go-humanize"
	"github.com/samber/lo"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/markup"
)

const (
	listedNames = 20
	logLines    = 40
	logBytes    = 2500
)

//go:embed templates/*.md.tmpl
var templateFiles embed.FS

var (
	templates = template.Must(template.New("").Funcs(Redactor{}.funcs()).ParseFS(templateFiles, "templates/*.md.tmpl"))
	// hostHome matches the directories of the server's toolchains, which show in stack traces.
	hostHome = regexp.MustCompile(`(^|[\s"'(=:])(?:/root|/home/[^/\s]+|/Users/[^/\s]+)/`)
)

// render fills in a template. They are part of the program, so a failure is a bug.
func render[Data any](r Redactor, name string, data Data) string {
	var text strings.Builder
	if err := template.Must(templates.Clone()).Funcs(r.funcs()).ExecuteTemplate(&text, name, data); err != nil {
		panic(err)
	}
	return strings.TrimSpace(text.String())
}

// funcs are the only ways for untrusted text into a template. Each redacts it,
// cuts it to a number of bytes, and makes it harmless for its place.
func (r Redactor) funcs() template.FuncMap {
	head := func(limit int, text string) string { return markup.Head(strings.TrimSpace(r.Redact(text)), limit) }
	code := func(text string) string { return markup.Code(head(200, text)) }
	return template.FuncMap{
		"prose": func(limit int, text string) string { return strings.TrimSpace(markup.Defuse(head(limit, text))) },
		"line":  func(limit int, text string) string { return markup.Defuse(oneLine(head(limit, text))) },
		"cell":  func(limit int, text string) string { return markup.Cell(head(limit, text)) },
		"code":  code,
		"names": func(names []string) string {
			return markup.ShortList(lo.Map(names, func(name string, _ int) string { return code(name) }), listedNames)
		},
		"log": func(text string) string {
			lines := strings.Split(strings.TrimSpace(hostHome.ReplaceAllString(r.Redact(text), "$1~/")), "\n")
			tail := strings.Join(lines[max(len(lines)-logLines, 0):], "\n")
			return strings.TrimSpace(markup.Fence("text", markup.Tail(tail, logBytes)))
		},
		"fence": func(language string, limit int, text string) string {
			return strings.TrimSpace(markup.Fence(language, markup.Head(r.Redact(text), limit)))
		},
		"short": short,
		"mark":  mark,
		"usage": DescribeUsage,
	}
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func short(commit string) string { return commit[:min(len(commit), 7)] }

func mark(status task.Status) string {
	switch status {
	case task.Pass:
		return "✅"
	case task.Fail:
		return "❌"
	default:
		return "⚠️"
	}
}

// DescribeUsage says in one line what model calls consumed and cost.
func DescribeUsage(u task.Usage) string {
	cost := fmt.Sprintf("$%.2f", u.CostUSD)
	switch {
	case u.UnpricedTokens > 0 && u.CostUSD == 0:
		cost = "cost unknown"
	case u.UnpricedTokens > 0:
		cost += " and " + humanize.Comma(u.UnpricedTokens) + " tokens at an unknown price"
	case u.CostUSD > 0 && u.CostUSD < 0.01:
		cost = fmt.Sprintf("$%.4f", u.CostUSD)
	}
	calls := "1 model call"
	if u.Calls != 1 {
		calls = strconv.Itoa(u.Calls) + " model calls"
	}
	return fmt.Sprintf("%s, %s input tokens (%s cached), %s output tokens, %s",
		calls, humanize.Comma(u.InputTokens), humanize.Comma(u.CachedTokens), humanize.Comma(u.OutputTokens), cost)
}
