package ci

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rhysd/actionlint"
	"go.yaml.in/yaml/v3"
)

// value is what an expression gives. Nil is null, and the zero Node is a key that was left out.
type value = *yaml.Node

// These stand in text for what no sandbox has, so that the commands which hold them can be left out.
const (
	secretMark  = "__secret__"
	unknownMark = "__unknown__"
	// tokenMark is for the workflow's own token, which steps are often given without needing it.
	tokenMark = "__token__"
)

var anyMark = regexp.MustCompile(secretMark + "|" + unknownMark + "|" + tokenMark)

func text(s string) value { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s} }

func boolean(b bool) value {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: strconv.FormatBool(b)}
}

// object makes a mapping of NAME=value pairs.
func object(pairs ...string) value {
	v := &yaml.Node{Kind: yaml.MappingNode}
	for _, pair := range pairs {
		name, content, _ := strings.Cut(pair, "=")
		v = with(v, name, text(content))
	}
	return v
}

// with returns a copy of a mapping in which name has the content.
func with(v value, name string, content value) value {
	result := &yaml.Node{Kind: yaml.MappingNode}
	for _, f := range fields(v) {
		if f.name != name {
			result.Content = append(result.Content, text(f.name), f.value)
		}
	}
	result.Content = append(result.Content, text(name), content)
	return result
}

func resolve(v value) value {
	switch {
	case v == nil || v.IsZero() || v.ShortTag() == "!!null":
		return nil
	case v.Kind == yaml.AliasNode:
		return v.Alias
	case v.Kind == yaml.DocumentNode:
		return resolve(v.Content[0])
	}
	return v
}

type field struct {
	name  string
	value value
}

func fields(v value) (all []field) {
	if v = resolve(v); v != nil && v.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(v.Content, 2) {
			all = append(all, field{pair[0].Value, resolve(pair[1])})
		}
	}
	return all
}

// get follows keys, in any letter case.
func get(v value, keys ...string) value {
	for _, key := range keys {
		all := fields(v)
		at := slices.IndexFunc(all, func(f field) bool { return strings.EqualFold(f.name, key) })
		if at < 0 {
			return nil
		}
		v = all[at].value
	}
	return v
}

// items returns a list's entries, or else the value alone.
func items(v value) (all []value) {
	if v = resolve(v); v == nil {
		return nil
	}
	if v.Kind != yaml.SequenceNode {
		return []value{v}
	}
	for _, item := range v.Content {
		all = append(all, resolve(item))
	}
	return all
}

// words returns all the text of a value. Aliases within it are not followed, since they could multiply without end.
func words(v value) string {
	if v = resolve(v); v == nil {
		return ""
	}
	parts := []string{v.Value}
	for _, inner := range v.Content {
		if inner != nil && inner.Kind != yaml.AliasNode {
			parts = append(parts, words(inner))
		}
	}
	return strings.TrimSpace(strings.Join(parts, " "))
}

func truthy(v value) bool {
	if v = resolve(v); v == nil || v.Kind != yaml.ScalarNode {
		return v != nil
	}
	return v.Value != "" && !anyMark.MatchString(v.Value) && (v.ShortTag() == "!!str" || v.Value != "false" && v.Value != "0")
}

// scope is what expressions can refer to, as in the checks of a pull request on Linux.
type scope struct {
	matrix, inputs value
	env            []string
	actionDir      string
}

var (
	embedded     = regexp.MustCompile(`(?s)\$\{\{(.*?\}\})`)
	runnerValues = object("os=Linux", "arch=X64", "temp=/tmp", "workspace=/workspace", "tool_cache=/tmp")
	githubValues = object("workspace=/workspace", "event_name=pull_request", "ref=refs/pull/1/merge", "sha=0000000", "token="+tokenMark)
)

// render returns a value's text with its expressions filled in.
func (s scope) render(v value) string {
	return embedded.ReplaceAllStringFunc(words(v), func(expression string) string { return words(s.evaluate(expression[len("${{"):])) })
}

// expand is like render, but keeps the type of what a lone expression gives.
func (s scope) expand(v value) value {
	if v = resolve(v); v == nil || v.Kind != yaml.ScalarNode || !embedded.MatchString(v.Value) {
		return v
	}
	if whole := strings.TrimSpace(v.Value); embedded.FindString(whole) == whole {
		return s.evaluate(whole[len("${{"):])
	}
	return text(s.render(v))
}

// holds evaluates an "if".
func (s scope) holds(condition value) bool {
	source := words(condition)
	if !strings.Contains(source, "${{") {
		return source == "" || truthy(s.evaluate(source+"}}"))
	}
	return truthy(s.expand(condition))
}

// variables renders an "env" or a "with".
func (s scope) variables(v value) (pairs []string) {
	for _, f := range fields(s.expand(v)) {
		pairs = append(pairs, f.name+"="+s.render(f.value))
	}
	return pairs
}

func (s scope) evaluate(source string) value {
	node, err := actionlint.NewExprParser().Parse(actionlint.NewExprLexer(source))
	if err != nil {
		return text(unknownMark)
	}
	return s.valueOf(node)
}

func (s scope) valueOf(node actionlint.ExprNode) value {
	switch n := node.(type) {
	case *actionlint.StringNode:
		return text(n.Value)
	case *actionlint.BoolNode:
		return boolean(n.Value)
	case *actionlint.IntNode, *actionlint.FloatNode:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!float", Value: n.Token().Value}
	case *actionlint.NullNode:
		return nil
	case *actionlint.VariableNode:
		return s.context(n.Name)
	case *actionlint.ObjectDerefNode:
		return member(s.valueOf(n.Receiver), n.Property)
	case *actionlint.IndexAccessNode:
		return member(s.valueOf(n.Operand), words(s.valueOf(n.Index)))
	case *actionlint.NotOpNode:
		return boolean(!truthy(s.valueOf(n.Operand)))
	case *actionlint.LogicalOpNode:
		if left := s.valueOf(n.Left); truthy(left) == (n.Kind == actionlint.LogicalOpNodeKindOr) {
			return left
		}
		return s.valueOf(n.Right)
	case *actionlint.CompareOpNode:
		return boolean(compare(n.Kind, s.valueOf(n.Left), s.valueOf(n.Right)))
	case *actionlint.FuncCallNode:
		args := make([]value, max(len(n.Args), 2))
		for i, arg := range n.Args {
			args[i] = s.valueOf(arg)
		}
		return call(strings.ToLower(n.Callee), args)
	}
	return text(unknownMark)
}

// servicePorts stands for job.services, in which each port keeps its number.
const servicePorts = "__ports__"

func (s scope) context(name string) value {
	known := map[string]value{
		"matrix": s.matrix, "inputs": s.inputs, "env": object(s.env...), "runner": runnerValues,
		"github": with(githubValues, "action_path", text("/workspace/"+s.actionDir)),
		"vars":   nil, "secrets": text(secretMark), "job": text(servicePorts),
	}
	if v, ok := known[name]; ok {
		return v
	}
	return text(unknownMark)
}

func member(of value, key string) value {
	_, notNumber := strconv.Atoi(key)
	switch {
	case of == nil || of.Kind != yaml.ScalarNode:
		return get(of, key)
	case of.Value == secretMark && strings.EqualFold(key, "github_token"):
		return text(tokenMark)
	case of.Value == servicePorts && notNumber == nil:
		return text(key)
	}
	return of
}

func compare(kind actionlint.CompareOpNodeKind, left, right value) bool {
	plain := func(v value) string {
		if !truthy(v) {
			return ""
		}
		return strings.ToLower(words(v))
	}
	order := slices.Compare(numbers(plain(left)), numbers(plain(right)))
	switch kind {
	case actionlint.CompareOpNodeKindLess:
		return order < 0
	case actionlint.CompareOpNodeKindLessEq:
		return order <= 0
	case actionlint.CompareOpNodeKindGreater:
		return order > 0
	case actionlint.CompareOpNodeKindGreaterEq:
		return order >= 0
	default:
		return (plain(left) == plain(right)) == (kind == actionlint.CompareOpNodeKindEq)
	}
}

func call(function string, args []value) value {
	first, second := strings.ToLower(words(args[0])), strings.ToLower(words(args[1]))
	switch function {
	case "always", "success":
		return boolean(true)
	case "failure", "cancelled":
		return boolean(false)
	case "contains":
		return boolean(strings.Contains(first, second))
	case "startswith":
		return boolean(strings.HasPrefix(first, second))
	case "endswith":
		return boolean(strings.HasSuffix(first, second))
	case "hashfiles":
		return text("0000000")
	case "format":
		result := words(args[0])
		for i, arg := range args[1:] {
			result = strings.ReplaceAll(result, fmt.Sprintf("{%d}", i), words(arg))
		}
		return text(result)
	case "fromjson":
		var document yaml.Node
		if yaml.Unmarshal([]byte(words(args[0])), &document) == nil {
			return resolve(&document)
		}
	}
	return text(unknownMark)
}

var digits = regexp.MustCompile(`\d+`)

func numbers(s string) (all []int) {
	for _, part := range digits.FindAllString(s, -1) {
		number, _ := strconv.Atoi(part) // One that is too large sorts last all the same.
		all = append(all, number)
	}
	return all
}
