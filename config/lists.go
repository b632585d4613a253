package config

import (
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A splitter finds the items in a value that YAML takes for one. inList says that the value is an item of a list already.
type splitter func(text string, inList bool) ([]string, error)

// list reads a list, which may be typed as a single value.
func (f *policyFile) list(target *[]string, split splitter, parse parser[string], example string) key {
	return key{example: example, read: func(node *yaml.Node) error {
		nodes, inList := []*yaml.Node{node}, node.Kind == yaml.SequenceNode
		if inList {
			nodes = node.Content
		}
		*target = nil
		for i, item := range nodes {
			values, err := f.readItem(resolve(item), inList, split, parse)
			if err != nil {
				return fmt.Errorf("is a list, whose item %d %w", i+1, err)
			}
			*target = append(*target, values...)
		}
		return nil
	}}
}

func (f *policyFile) readItem(node *yaml.Node, inList bool, split splitter, parse parser[string]) (values []string, err error) {
	text, err := scalarText(node)
	if err != nil || isNull(node) {
		return nil, err
	}
	items, err := split(f.asTyped(node), inList)
	if err == nil && len(items) == 1 {
		items, err = split(text, inList)
	}
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		if item == "" {
			continue
		}
		value, err := parse(item)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

// asTyped returns a value with the line breaks that YAML folds into spaces.
func (f *policyFile) asTyped(node *yaml.Node) string {
	text := strings.TrimSpace(node.Value)
	if node.Style&^yaml.FoldedStyle != 0 || node.Line >= len(f.lines) || strings.Contains(f.lines[node.Line-1], text) {
		return text
	}
	for _, line := range f.lines[node.Line:] {
		line = strings.TrimSpace(line)
		if line == "" || !strings.Contains(text, line) {
			break
		}
		text = strings.Replace(text, " "+line, "\n"+line, 1)
	}
	return text
}

var (
	// bracketed matches a list in YAML's brackets that has been put in quotes.
	bracketed = regexp.MustCompile(`^\[(\S[^\[\]]*(?:[/*]|, )[^\[\]]*)\]$`)
	// prettyQuotes matches what a word processor makes of quotes, which YAML keeps.
	prettyQuotes = regexp.MustCompile(`^[“”„‘’«](.*)[“”‘’»]$`)
)

// typedLines returns the lines of a value, less the marks of a list that YAML did not see as one.
func typedLines(text string) []string {
	var lines []string
	for line := range strings.Lines(bracketed.ReplaceAllString(text, "$1")) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			lines = append(lines, strings.TrimPrefix(line, "- "))
		}
	}
	return lines
}

func unquoted(item string) string {
	return prettyQuotes.ReplaceAllString(strings.TrimSpace(item), "$1")
}

// splitAt cuts each line at any of the characters.
func splitAt(text, separators string) (items []string) {
	for _, line := range typedLines(text) {
		for item := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
			items = append(items, unquoted(item))
		}
	}
	return items
}

// splitWords is for items that hold no punctuation of a list, and no space.
func splitWords(text string, _ bool) ([]string, error) { return splitAt(text, ",; \t"), nil }

// splitLabels leaves a label in a list its commas.
func splitLabels(text string, inList bool) ([]string, error) {
	if inList {
		return []string{unquoted(text)}, nil
	}
	return splitAt(text, ","), nil
}
