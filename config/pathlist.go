package config

import (
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"
)

var (
	// windowsSeparator matches a backslash that escapes nothing worth escaping.
	windowsSeparator = regexp.MustCompile(`\\([^\[\]{},;| ?]|$)`)
	// spacedAlternatives matches braces, in which a space beside a comma would have to be in the name.
	spacedAlternatives = regexp.MustCompile(`\{[^{}]*,[^{}]*\}`)
	spacedComma        = regexp.MustCompile(` *, *`)
	// globItem matches all up to a separator that is neither escaped nor inside a glob's brackets.
	globItem = regexp.MustCompile(`(?:\\.|\{(?:[^{}]|\{[^{}]*\})*\}|\[[^\]]*\]|[^,;|])+`)
	// wholePath matches the end of a word that is unlikely to be the first half of a path with a space in it.
	wholePath = regexp.MustCompile(`(\*|/|\.[A-Za-z]\w*|[”’])$`)
)

// splitPaths takes commas, lines and spaces to separate paths, unless the repository has a file that is spelt so.
func (f *policyFile) splitPaths(text string, _ bool) (paths []string, err error) {
	for _, line := range typedLines(text) {
		line = windowsSeparator.ReplaceAllString(line, "/$1")
		line = spacedAlternatives.ReplaceAllStringFunc(line, func(braces string) string { return spacedComma.ReplaceAllString(braces, ",") })
		items := []string{line}
		if !f.isPartOfName(line, ",;|") {
			items = globItem.FindAllString(line, -1)
		}
		for _, item := range items {
			paths = append(paths, f.splitAtSpaces(strings.TrimSpace(item))...)
		}
	}
	for i, name := range paths {
		name = strings.Trim(unquoted(name), "`\"'")
		if !f.isPartOfName(name, "-") {
			name = strings.TrimPrefix(name, "-")
		}
		if strings.IndexAny(name, "!^") == 0 && !f.isPartOfName(name, "!^") {
			return nil, errors.New("starts with `!` or `^`, but a path can be neither an exception nor a regular expression")
		}
		paths[i] = name
	}
	return paths, nil
}

func (f *policyFile) splitAtSpaces(item string) []string {
	words := strings.Fields(item)
	goesOn := func(word string) bool { return !wholePath.MatchString(word) && !f.exists(word) }
	if len(words) < 2 || f.isPartOfName(item, " ") || slices.ContainsFunc(words[:len(words)-1], goesOn) {
		return []string{item}
	}
	return words
}

// glob is pathGlob, save that brackets stand for themselves where a file has them, as in pages/[id].
func (f *policyFile) glob(text string) (string, error) {
	if f.isPartOfName(text, "[") {
		text = strings.NewReplacer("[", `\[`, "]", `\]`).Replace(text)
	}
	return pathGlob(text)
}

// isPartOfName reports whether the first of the characters in a path is part of the name of a file or directory.
func (f *policyFile) isPartOfName(text, characters string) bool {
	at := strings.IndexAny(text, characters)
	if at < 0 {
		return false
	}
	rest, _, _ := strings.Cut(text[at:], "/")
	return f.exists(text[:at] + rest)
}

func (f *policyFile) exists(name string) bool {
	name, err := repositoryPath(name)
	if err == nil {
		_, err = fs.Stat(f.files, name)
	}
	return err == nil
}
