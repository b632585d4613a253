// Package languages lists the languages that agentfix knows, and answers questions about all of them at once.
package languages

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/lang/cfamily"
	"github.com/agentfix/agentfix/internal/lang/golang"
	"github.com/agentfix/agentfix/internal/lang/jvm"
	"github.com/agentfix/agentfix/internal/lang/node"
	"github.com/agentfix/agentfix/internal/lang/php"
	"github.com/agentfix/agentfix/internal/lang/python"
	"github.com/agentfix/agentfix/internal/lang/ruby"
	"github.com/agentfix/agentfix/internal/lang/rust"
	"github.com/agentfix/agentfix/internal/lang/shell"
)

// All is in the order of the toolchains on a sandbox's PATH.
var All = []*lang.Language{
	&golang.Language, &node.Language, &python.Language, &rust.Language, &jvm.Language,
	&cfamily.Language, &ruby.Language, &php.Language, &shell.Language, &others, &common,
}

// Collect joins a list of each language.
func Collect[T any](list func(*lang.Language) []T) (all []T) {
	for _, language := range All {
		all = append(all, list(language)...)
	}
	return all
}

// Words joins a list of words of each language.
func Words(list func(*lang.Language) string) []string {
	return Collect(func(l *lang.Language) []string { return strings.Fields(list(l)) })
}

// Globs returns the patterns of a class.
func Globs(class lang.Class) []string {
	return Words(func(l *lang.Language) string { return l.Files[class] })
}

// Is reports whether a path from the repository's root is in one of the classes, in any language.
func Is(file string, classes ...lang.Class) bool {
	return slices.ContainsFunc(classes, func(class lang.Class) bool { return classMatcher(class).matches(file) })
}

// Of returns the language whose Code a file is. For any other file it returns one that has no rules for code.
func Of(file string) *lang.Language {
	for _, language := range All {
		if codeMatcher(language).matches(file) {
			return language
		}
	}
	return &common
}

var (
	classMatcher = memoize(func(class lang.Class) matcher { return compile(Globs(class)) })
	codeMatcher  = memoize(func(l *lang.Language) matcher { return compile(strings.Fields(l.Files[lang.Code])) })
)

// matcher keeps the patterns for base names apart, because they are anchored and so much quicker.
type matcher struct{ names, paths *regexp.Regexp }

func (m matcher) matches(file string) bool {
	_, name := path.Split(file)
	return m.names.MatchString(name) || m.paths != nil && m.paths.MatchString(file)
}

var globSyntax = strings.NewReplacer("**/", "(?:.*/)?", "**", ".*", "*", "[^/]*", "?", "[^/]", "{", "(?:", ",", "|", "}", ")", ".", `\.`, "+", `\+`)

func compile(globs []string) (m matcher) {
	var names, paths []string
	for _, glob := range globs {
		pattern := globSyntax.Replace(glob)
		if !strings.HasSuffix(glob, "/") {
			pattern += "$"
		}
		switch {
		case glob[0] == '/':
			paths = append(paths, "^"+pattern[1:])
		case strings.Contains(glob, "/"):
			paths = append(paths, "(?:^|/)"+pattern)
		default:
			names = append(names, pattern)
		}
	}
	m.names = regexp.MustCompile("^(?:" + anyOf(names) + ")")
	if len(paths) > 0 {
		m.paths = regexp.MustCompile(anyOf(paths))
	}
	return m
}

// Regexp matches a phrase of any language.
var Regexp = memoize(func(phrase lang.Phrase) *regexp.Regexp { return regexp.MustCompile(Pattern(phrase)) })

// Pattern is the text of Regexp, for use within a larger expression.
func Pattern(phrase lang.Phrase) string {
	var patterns []string
	for _, language := range All {
		if pattern := language.Phrases[phrase]; pattern != "" {
			patterns = append(patterns, pattern)
		}
	}
	return anyOf(patterns)
}

// anyOf groups each pattern, so that its flags reach no other. With no patterns, it matches nothing.
func anyOf(patterns []string) string {
	if len(patterns) == 0 {
		return `[^\s\S]`
	}
	return "(?:" + strings.Join(patterns, ")|(?:") + ")"
}

func memoize[K comparable, V any](compute func(K) V) func(K) V {
	var known sync.Map
	return func(key K) V {
		value, ok := known.Load(key)
		if !ok {
			value, _ = known.LoadOrStore(key, compute(key))
		}
		return value.(V)
	}
}
