package command

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/agentfix/agentfix/internal/markup"
)

var (
	word = regexp.MustCompile(`[^\s\p{Zs}]+[\s\p{Zs}]*`)
	// flagWord takes the dashes that phones and editors make of "--" too.
	flagWord = regexp.MustCompile(`^(--+|-?[–—―]-?|-)(\pL[\pL\pN_-]*)(?:(=).*|[,.;:!]?)$`)
	// validName is what git allows in a branch name, as far as single characters go.
	validName = regexp.MustCompile(`^[^-–—―/.\s~^:?*\[\\][^\s~^:?*\[\\]*$`)
)

// parseFlags takes the flags out of the rest of the command's line, and returns
// the words that remain. masked is that line with its code masked.
//
// Known flags count anywhere. An unknown one is a mistake only before the
// first plain word, since after that it is likely the subject of the request.
func (c *Command) parseFlags(line, masked string) string {
	words := word.FindAllStringIndex(masked, -1)
	text := func(i int) string { return line[words[i][0]:words[i][1]] }
	var prose strings.Builder
	for i := 0; i < len(words); i++ {
		flag := flagWord.FindStringSubmatch(strings.TrimSpace(masked[words[i][0]:words[i][1]]))
		if flag == nil || flag[1] == "-" && prose.Len() > 0 {
			prose.WriteString(text(i))
			continue
		}
		typed, inline, _ := strings.Cut(strings.TrimSpace(text(i)), "=")
		key := "--" + strings.ToLower(flag[2])
		if flag[1] == "-" {
			key = typed
		}
		if on, ok := c.switches()[key]; ok && flag[3] == "" {
			*on = true
		} else if value, ok := c.values()[key]; ok {
			if flag[3] == "" && i+1 < len(words) {
				i++
				inline = text(i)
			}
			c.setValue(key, value, inline)
		} else if prose.Len() == 0 {
			c.setMistake("%s is not a flag that I know.", markup.Code(markup.Head(text(i), 100)))
		} else {
			prose.WriteString(text(i))
		}
	}
	c.Workflow = strings.ToLower(c.Workflow)

	rest := strings.TrimSpace(prose.String())
	if alone := c.bareWords()[strings.ToLower(strings.TrimRight(rest, ".!"))]; alone != nil && len(words) == 1 {
		*alone = true
		return ""
	}
	return rest
}

func (c *Command) switches() map[string]*bool {
	return map[string]*bool{"--draft": &c.Draft, "--plan": &c.Plan, "--merge": &c.Merge, "--stop": &c.Stop, "--help": &c.Help, "-h": &c.Help}
}

func (c *Command) values() map[string]*string {
	return map[string]*string{"--base": &c.Base, "--workflow": &c.Workflow}
}

// bareWords need no dashes when nothing else is on the line.
func (c *Command) bareWords() map[string]*bool {
	return map[string]*bool{"stop": &c.Stop, "help": &c.Help}
}

func (c *Command) setValue(flag string, target *string, typed string) {
	value := strings.Trim(strings.TrimRight(strings.TrimSpace(typed), ",.;:"), "`'\"‘’“”")
	switch {
	case !validName.MatchString(value) || strings.Contains(value, ".."):
		c.setMistake("`%s` needs a name after it.", flag)
	case *target != "" && !strings.EqualFold(*target, value):
		c.setMistake("`%s` can have only one value.", flag)
	default:
		*target = value
	}
}

// setMistake keeps the first one, since later ones often follow from it.
func (c *Command) setMistake(format, subject string) {
	c.Mistake = cmp.Or(c.Mistake, fmt.Sprintf(format, subject))
}
