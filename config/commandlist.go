package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"mvdan.cc/sh/v3/syntax"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
	"github.com/agentfix/agentfix/internal/markup"
)

var (
	// checkProgram matches the words that checks commonly start with.
	checkProgram = regexp.MustCompile(`^(\.{1,2}/.+|(bin|scripts?|tools)/.+|` + languages.Pattern(lang.CheckProgram) + `)$`)
	// mayBeProgram matches a word that is neither an option, a number nor a data file.
	mayBeProgram = regexp.MustCompile(`^[A-Za-z/][\w/+-]*(\.sh)?$`)
)

// splitCommands takes lines and commas to separate commands where a program follows them.
func splitCommands(text string, _ bool) (commands []string, err error) {
	lines := typedLines(text)
	if len(lines) > 1 && slices.ContainsFunc(lines, needsOtherLines) {
		return []string{text}, nil // It is a script.
	}
	for _, line := range lines {
		found, err := splitAtCommas(line)
		if err != nil {
			return nil, err
		}
		commands = append(commands, found...)
	}
	return commands, nil
}

func firstWord(text string) string {
	word, _, _ := strings.Cut(strings.TrimLeft(text, " \t“‘"), " ")
	return strings.TrimRight(word, ",”’")
}

// needsOtherLines reports a line that is not a whole check.
func needsOtherLines(line string) bool {
	_, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	return err != nil || strings.HasSuffix(line, `\`) || !checkProgram.MatchString(firstWord(line))
}

func splitAtCommas(line string) (commands []string, err error) {
	start := 0
	for _, at := range bareCommas(line) {
		switch separates, certain := commaSeparates(line[start:at], line[at+1:]); {
		case !certain:
			return nil, fmt.Errorf("has a comma before %s that may or may not start another command: give each command a `- ` line of its own, and put a comma that belongs to one in quotes",
				markup.Code(markup.Head(firstWord(line[at+1:]), 100)))
		case separates:
			commands, start = append(commands, unquoted(line[start:at])), at+1
		}
	}
	return append(commands, unquoted(line[start:])), nil
}

func commaSeparates(before, after string) (separates, certain bool) {
	words, next := strings.Fields(before), firstWord(after)
	if len(words) == 0 {
		return false, true
	}
	program, last := firstWord(before), words[len(words)-1]
	known := next == program || checkProgram.MatchString(next) || next == "cd"
	// A short option may take the comma as its value, as in "cut -d,".
	isValue := len(last) == 2 && last[0] == '-'
	switch {
	case program == "echo" || program == "printf":
		return false, true
	case next == "":
		return !isValue, true
	case after[0] != ' ':
		afterOption := slices.ContainsFunc(words[max(0, len(words)-2):], func(word string) bool { return word[0] == '-' })
		return known && !strings.Contains(next, "/") && (next == program || !afterOption), true
	}
	if known || len(words) == 1 { // No program's name ends in a comma.
		return true, true
	}
	likeCommands := checkProgram.MatchString(program) || len(strings.Fields(after)) > 1
	return false, isValue || !likeCommands || !mayBeProgram.MatchString(next)
}

// bareCommas returns the offsets of the commas that are neither quoted, escaped nor in braces.
func bareCommas(line string) (offsets []int) {
	script, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil // The shell says what is wrong.
	}
	syntax.Walk(script, func(node syntax.Node) bool {
		word, isWord := node.(*syntax.Word)
		if !isWord {
			return true
		}
		for _, part := range word.Parts {
			if literal, ok := part.(*syntax.Lit); ok {
				start := int(literal.Pos().Offset()) //nolint:gosec // The file is small.
				for _, match := range literalComma.FindAllStringIndex(literal.Value, -1) {
					if literal.Value[match[0]] == ',' {
						offsets = append(offsets, start+match[0])
					}
				}
			}
		}
		return false
	})
	slices.Sort(offsets)
	return offsets
}

// literalComma matches a comma, or something that hides one.
var literalComma = regexp.MustCompile(`\\.|\{[^}]*\}|,`)

// commands reads a list of commands. In YAML's brackets, a comma that belongs to a command would cut it in two.
func (f *policyFile) commands(target *[]string, example string) key {
	list := f.list(target, splitCommands, verbatim, example)
	return key{example: example, read: func(node *yaml.Node) error {
		for i := 1; node.Kind == yaml.SequenceNode && i < len(node.Content); i++ {
			before, item := node.Content[i-1], node.Content[i]
			joined := item.Line == before.Line && strings.Contains(f.lines[min(item.Line, len(f.lines))-1], before.Value+","+item.Value)
			if joined && strings.Contains(before.Value, " -") && !checkProgram.MatchString(firstWord(item.Value)) {
				return fmt.Errorf("is a list, whose item %d is cut off at a comma: put the whole command in quotes", i)
			}
		}
		return list.read(node)
	}}
}
