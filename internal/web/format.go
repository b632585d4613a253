package web

import (
	"fmt"
	"html/template"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/web/runs"
)

// formats are the templates' functions. None returns markup, so html/template escapes all that they yield.
var formats = template.FuncMap{
	"ago":      humanize.Time,
	"comma":    humanize.Comma,
	"cost":     cost,
	"took":     func(from, to time.Time) string { return duration(to.Sub(from)) },
	"headline": publish.Headline,
	"label":    label,
	"capital":  capital,
	"tone":     tone,
	"title":    titleOf,
	"pieces":   pieces,
	"preview":  preview,
}

// label spells a state, or any other word of the API, for people.
func label(word any) string { return capital(strings.ReplaceAll(fmt.Sprint(word), "_", " ")) }

func capital(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:size]) + text[size:]
}

// tone is the colour of a state, of a run, a check or a pull request.
func tone(state any) string {
	switch fmt.Sprint(state) {
	case "satisfied", "pass", "open":
		return "good"
	case "max_iterations_reached", "limit_reached", "unverified", "grader_failed", "question":
		return "warn"
	case "failed", "gave_up", "fail", "closed":
		return "bad"
	case "queued", "working":
		return "busy"
	case "merged":
		return "merged"
	default:
		return "calm"
	}
}

func titleOf(run runs.Run) string {
	switch {
	case run.Title != "":
		return run.Title
	case run.Issue != 0:
		return fmt.Sprintf("Issue #%d", run.Issue)
	default:
		return "Untitled run"
	}
}

func cost(usage task.Usage) string {
	switch {
	case usage.UnpricedTokens == 0:
		return dollars(usage.CostUSD)
	case usage.CostUSD == 0:
		return "No price"
	default:
		return dollars(usage.CostUSD) + "+"
	}
}

func dollars(usd float64) string {
	if usd > 0 && usd < 0.005 {
		return "<$0.01"
	}
	return "$" + humanize.FormatFloat("#,###.##", usd)
}

func duration(d time.Duration) string {
	switch d = max(d, 0).Round(time.Second); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm %ds", d/time.Minute, d%time.Minute/time.Second)
	default:
		return fmt.Sprintf("%dh %dm", d/time.Hour, d%time.Hour/time.Minute)
	}
}

// preview is what stands for a long text until it is unfolded, and is empty for a short one.
func preview(text string) string {
	const mostLines, mostBytes = 3, 300
	text = strings.TrimSpace(text)
	lines := strings.Count(text, "\n") + 1
	if lines <= mostLines && len(text) <= mostBytes {
		return ""
	}
	first, _, _ := strings.Cut(text, "\n")
	if first = markup.Head(first, mostBytes); lines > 1 {
		return fmt.Sprintf("[%d lines] %s", lines, first)
	}
	return first
}

// textPiece is some text, and the code that follows it.
type textPiece struct{ Text, Code string }

// backticks matches a fenced block, which stays as it is, or a pair of them on one line.
var backticks = regexp.MustCompile("(?s)```.*?```|`([^`\n]+)`")

func pieces(text string) (found []textPiece) {
	from := 0
	for _, match := range backticks.FindAllStringSubmatchIndex(text, -1) {
		if match[2] >= 0 {
			found, from = append(found, textPiece{text[from:match[0]], text[match[2]:match[3]]}), match[1]
		}
	}
	return append(found, textPiece{Text: text[from:]})
}
