package toolchain

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/lang"
)

// need is all that a request says of one tool or package.
type need struct {
	name string
	// declared are the versions in the request's Declared, and detected the others, each best first.
	declared, detected []wish
	// strict means that only a declared version will do, and required that some version must be had.
	strict, required bool
}

// wishes returns what to try, in order.
func (n *need) wishes() []wish {
	if n.strict {
		return n.declared
	}
	return appendNew(slices.Concat(n.declared, n.detected), wish{})
}

// unmet returns a wish that a version disappoints, if there is one to tell of.
func (n *need) unmet(version string) (wish, bool) {
	stated := n.detected
	if len(n.declared) > 0 {
		stated = n.declared[:1]
	}
	for _, w := range stated {
		if !w.accepts(version) {
			return w, true
		}
	}
	return wish{}, false
}

// needs is a request, sorted by what it asks for.
type needs struct {
	tools map[string]*need
	// order has the tools as they were first named.
	order    []lang.Tool
	packages []*need
}

func parseNeeds(request Request) needs {
	all := needs{tools: map[string]*need{}}
	for _, declared := range request.Declared {
		all.declare(declared)
	}
	for i, entry := range slices.Concat(request.Needed, request.Wanted) {
		name, version, exact := strings.Cut(entry, "=")
		if !exact {
			name, version, _ = strings.Cut(entry, "@")
		}
		n, _ := all.named(name)
		n.required = n.required || i < len(request.Needed)
		if version != "" {
			n.detected = appendNew(n.detected, wish{version: version, orLater: !exact})
			slices.SortFunc(n.detected, mostDemandingFirst)
		}
	}
	return all
}

func mostDemandingFirst(a, b wish) int {
	rank := func(w wish) []int {
		switch {
		case !w.isNumber():
			return []int{2}
		case w.orLater:
			return append([]int{0}, numbers(w.version)...)
		}
		return append([]int{1}, numbers(w.version)...)
	}
	return slices.Compare(rank(b), rank(a))
}

func (all *needs) declare(declared config.Toolchain) {
	n, version := all.named(declared.Name)
	n.required = n.required || !declared.Optional
	if declared.Version != "" {
		version = declared.Version
	}
	// Of two versions for one tool, the first counts, unless only the second is binding.
	if version == "" || len(n.declared) > 0 && (n.strict || declared.Optional) {
		return
	}
	tool, _, _ := Lookup(declared.Name)
	n.strict, n.declared = !declared.Optional, nil
	for _, version := range append([]string{version}, declared.Fallbacks...) {
		n.declared = append(n.declared, wish{version: strings.TrimPrefix(version, tool.OldPrefix)})
	}
	// For want of 22.11.0, any 22 is closer than what the system happens to have.
	for near := n.declared[0].version; declared.Optional && strings.Contains(near, "."); {
		near = near[:strings.LastIndex(near, ".")]
		if len(numbers(near)) >= len(numbers(tool.Usual)) {
			n.declared = appendNew(n.declared, wish{version: near})
		}
	}
}

// named returns the need for a name, and the version that the name holds.
func (all *needs) named(name string) (n *need, version string) {
	if tool, version, ok := Lookup(name); ok {
		if all.tools[tool.Name] == nil {
			all.tools[tool.Name], all.order = &need{name: tool.Name}, append(all.order, tool)
		}
		return all.tools[tool.Name], version
	}
	i := slices.IndexFunc(all.packages, func(n *need) bool { return n.name == name })
	if i < 0 {
		i, all.packages = len(all.packages), append(all.packages, &need{name: name})
	}
	return all.packages[i], ""
}

// packagedTool matches a distribution's name for a language's package: python3.11-dev, openjdk-17-jdk.
var packagedTool = regexp.MustCompile(`^(?:default-)?([a-z]+)-?(\d+(?:\.\d+)*)?(?:-(?:dev|venv|pip|full|cli|go|jdk|jre|headless))*$`)

// Lookup returns the language's tool that a name stands for, and the version that the name holds.
func Lookup(name string) (tool lang.Tool, version string, ok bool) {
	for _, tool := range tools {
		names := append(strings.Fields(tool.Aliases), tool.Name)
		if slices.Contains(names, name) {
			return tool, "", true
		}
		if match := packagedTool.FindStringSubmatch(name); match != nil && slices.Contains(names, match[1]) {
			return tool, match[2], true
		}
	}
	return lang.Tool{}, "", false
}
