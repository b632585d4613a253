package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/markup"
)

// policyFile reads one file into a Policy, key by key, so that each error has a line.
type policyFile struct {
	name  string
	lines []string
	// files are the repository's, which decide what a path with odd characters means.
	files    fs.FS
	warnings []string
}

func (p *Policy) decode(name, text string, files fs.FS) error {
	text = strings.ReplaceAll(text, "\u00A0", " ") // Text copied from a web page has no-break spaces.
	file := policyFile{name: name, files: files, lines: strings.SplitAfter(text, "\n")}
	roots, fault := parseYAML(text)
	switch {
	case fault != "":
		return file.syntaxProblem(fault)
	case len(roots) == 0:
		return nil
	case len(roots) > 1:
		return file.problem(roots[1].Line, "a second YAML document starts here", "Remove the `---` line above it.")
	case roots[0].Kind != yaml.MappingNode:
		return file.problem(roots[0].Line, "this is not a list of settings", "Write each as `key: value`, such as `test_command: npm test`.")
	}
	err := file.readSection(roots[0], "", p.keys(&file))
	p.Warnings = append(p.Warnings, file.warnings...)
	return err
}

var errorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// parseYAML returns the documents that hold anything, or what is wrong with the text.
func parseYAML(text string) (roots []*yaml.Node, fault string) {
	documents := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			return roots, ""
		case err != nil:
			return nil, errorPrefix.ReplaceAllString(err.Error(), "")
		case !isNull(document.Content[0]):
			roots = append(roots, document.Content[0])
		}
	}
}

func (f *policyFile) readSection(node *yaml.Node, prefix string, keys map[string]key) error {
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		name, line, value := pair[0].Value, pair[0].Line, resolve(pair[1])
		near := nearestName(name, slices.Sorted(maps.Keys(keys)))
		if meansSafeguard := near != name && keys[near].isSafeguard && !seen[near] && !hasKey(node, near); meansSafeguard {
			misspelt := markup.Code(name) + " is not a known key, and is read as `" + near + "`"
			f.warnings, name = append(f.warnings, f.problem(line, misspelt, "Spell it that way.").Error()), near
		}
		k, known := keys[name]
		var err error
		switch {
		case !known:
			f.unknown(line, prefix, name, keys)
		case seen[name]:
			return f.problem(line, "`"+prefix+name+"` is set twice", "Keep one of them.")
		case f.hasYAMLTag(value):
			err = errors.New("needs quotes around a value that starts with `!`")
		case isNull(value):
		case k.read != nil:
			err = k.read(value)
		case value.Kind != yaml.MappingNode:
			err = errors.New("must hold keys of its own")
		default:
			if err := f.readSection(value, name+".", k.section); err != nil {
				return err
			}
		}
		if err != nil {
			return f.problem(line, fmt.Sprintf("`%s%s` %v", prefix, name, err), "For example, write `"+name+": "+k.example+"`.")
		}
		seen[name] = true
	}
	return nil
}

func hasKey(section *yaml.Node, name string) bool {
	for pair := range slices.Chunk(section.Content, 2) {
		if pair[0].Value == name {
			return true
		}
	}
	return false
}

func (f *policyFile) unknown(line int, prefix, name string, keys map[string]key) {
	known := slices.Sorted(maps.Keys(keys))
	advice := "The keys here are " + strings.Join(known, ", ") + "."
	if near := nearestName(name, known); near != "" {
		advice = "Did you mean `" + prefix + near + "`?"
	}
	unknown := markup.Code(markup.Head(prefix+name, 100)) + " is not a known key, and is ignored"
	f.warnings = append(f.warnings, f.problem(line, unknown, advice).Error())
}

// syntaxProblem finds the first line at which the fault shows. The library's
// own number is often missing, one too low, or that of the enclosing block.
func (f *policyFile) syntaxProblem(fault string) error {
	line := sort.Search(len(f.lines), func(n int) bool {
		_, found := parseYAML(strings.Join(f.lines[:n], ""))
		return found == fault
	})
	return f.problem(line, "this is not valid YAML ("+markup.Head(fault, 200)+")",
		"Indent with spaces, close every quote and bracket, and put quotes around a value that starts with `*` or holds `: `.")
}

func (f *policyFile) problem(line int, fault, remedy string) *task.Problem {
	return &task.Problem{Reason: fmt.Sprintf("`%s`, line %d: %s.", f.name, line, fault), Remedy: remedy}
}

// hasYAMLTag reports whether a value, or an item of it, starts with "!". YAML
// drops that without a trace, which would turn a shell's "! grep" into "grep".
func (f *policyFile) hasYAMLTag(node *yaml.Node) bool {
	if node.Kind == yaml.SequenceNode {
		return slices.ContainsFunc(node.Content, f.hasYAMLTag)
	}
	line := []rune(f.lines[min(node.Line, len(f.lines))-1])
	return node.Column <= len(line) && line[node.Column-1] == '!'
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
