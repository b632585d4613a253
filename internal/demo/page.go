package demo

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/agentfix/agentfix/internal/markup"
)

// page lays out the story as plain text. What comes from GitHub stands behind a bar.
type page struct{ out io.Writer }

func (p page) say(format string, args ...any) {
	fmt.Fprintf(p.out, format+"\n", args...)
}

func (p page) heading(format string, args ...any) {
	p.say("\n== "+format+" ==", args...)
}

func (p page) block(text string) {
	p.say("")
	for line := range strings.Lines(strings.TrimSpace(text)) {
		p.say("%s", strings.TrimRight("  │ "+line, " \n"))
	}
}

var blankLines = regexp.MustCompile(`\n{3,}`)

func (p page) markdown(md string) {
	p.block(blankLines.ReplaceAllString(markup.Visible(md), "\n\n"))
}

func (p page) comment(where, author, body string) {
	p.markdown(fmt.Sprintf("%s on %s:\n%s", author, where, body))
}

func fileAndLine(path string, line int) string { return fmt.Sprintf("%s:%d", path, line) }
