package prompt

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/markup"
)

// delimiter matches whatever a model might take for the start of one of our tags.
var delimiter = regexp.MustCompile(`(?i)<([\s\pZ\p{Cf}/]*quoted)`)

func disarm(text string) string { return delimiter.ReplaceAllString(text, "&lt;$1") }

// quote sets text apart as someone else's. The source may hold untrusted names too.
func quote(source, text string) string {
	return quoteLine(source, "\n"+strings.Trim(text, "\r\n")+"\n")
}

func quoteLine(source, text string) string {
	return "<quoted source=" + disarm(strconv.Quote(source)) + ">" + disarm(text) + "</quoted>"
}

// who puts the role first, so that an account named "maintainer" cannot pass for one.
func who(c task.Comment) string {
	if c.Maintainer {
		return "maintainer " + c.Author
	}
	return "user @" + c.Author
}

func place(f task.Feedback) string {
	if f.Line == 0 {
		return f.Path
	}
	return task.Hunk{Path: f.Path, StartLine: cmp.Or(f.StartLine, f.Line), EndLine: f.Line}.String()
}

// list shows one item a line, and counts those past the limit.
func list[T any](items []T, show func(T) string) string {
	var text strings.Builder
	for i, item := range items {
		if text.Len() > limits.List {
			fmt.Fprintf(&text, "(and %d more)", len(items)-i)
			break
		}
		text.WriteString(markup.Head(show(item), limits.List/4) + "\n")
	}
	return text.String()
}

func lines(items []string) string {
	return list(items, func(s string) string { return s })
}

func checks(items []task.Check) string {
	return list(items, func(c task.Check) string {
		return strings.TrimSpace(fmt.Sprintf("%s: %s. %s", c.Name, c.Status, c.Detail))
	})
}

func hunks(items []task.Hunk) string { return list(items, task.Hunk.String) }

func changedTests(items []task.ChangedTest) string {
	return list(items, func(t task.ChangedTest) string { return t.Name + ": " + t.Reason })
}
