// Package command reads the slash command in a comment.
//
// Parsing is pure, and says nothing about who may give a command. A command
// counts only where a reader sees the author give it: at the start of a line,
// outside quotes, code and hidden text.
package command

import (
	"regexp"
	"strings"

	"github.com/agentfix/agentfix/internal/markup"
)

// Fix is the name of the main command. Every other name stands for a workflow.
const Fix = "fix"

// Label on an issue asks for the same as a bare /fix.
const Label = "agent-fix"

// Command is what a comment asks for.
type Command struct {
	// Name is the word after the slash, in lower case.
	Name string `json:"name"`
	// Instructions are the rest of the comment, without flags or hidden text.
	Instructions string `json:"instructions,omitempty"`
	Base         string `json:"base,omitempty"`
	// Workflow is in lower case, and may not exist.
	Workflow string `json:"workflow,omitempty"`
	Draft    bool   `json:"draft,omitempty"`
	Plan     bool   `json:"plan,omitempty"`
	Merge    bool   `json:"merge,omitempty"`
	Stop     bool   `json:"stop,omitempty"`
	Help     bool   `json:"help,omitempty"`
	// Mistake is a sentence of safe Markdown on what was not understood.
	// A command that has one must not be carried out.
	Mistake string `json:"mistake,omitempty"`
}

// slashWord matches up to the end of a command's name and any punctuation
// after it. The space that must follow tells a command from a path.
var slashWord = regexp.MustCompile(`(?m)^[\t\p{Zs}]*/(\pL(?:[\pL\pN_-]*[\pL\pN])?)[:,.!]?(?:[\t\p{Zs}]|$)`)

// Parse returns the comment's first /fix, or failing that its first other
// slash word. It reports false when there is neither.
func Parse(body string) (Command, bool) {
	if !strings.Contains(body, "/") {
		return Command{}, false
	}
	text := markup.Visible(body)
	masked := markup.Mask(text)
	matches := slashWord.FindAllStringSubmatchIndex(masked, -1)
	if len(matches) == 0 {
		return Command{}, false
	}
	match := matches[0]
	for _, m := range matches {
		if strings.EqualFold(masked[m[2]:m[3]], Fix) {
			match = m
			break
		}
	}

	c := Command{Name: strings.ToLower(masked[match[2]:match[3]])}
	if c.Name != Fix {
		c.Workflow = c.Name
	}
	before := text[:match[0]]
	line, after, _ := strings.Cut(text[match[1]:], "\n")
	if rest := c.parseFlags(line, masked[match[1]:][:len(line)]); rest != "" {
		before += rest + "\n"
	}
	c.Instructions = strings.TrimRight(strings.TrimLeft(before+after, "\n"), " \t\n")
	return c, true
}

// IsPlain reports whether it is /fix with nothing but words.
func (c Command) IsPlain() bool { return c == Command{Name: Fix, Instructions: c.Instructions} }
