package source

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// language is all that is known about one language. Lists of words are separated by spaces.
type language struct {
	extensions, interpreters string
	// checker names the function of syntax.bash that parses a file, if there is one.
	checker string

	lineComments []string
	// blockComments says that /* */ is a comment, and nestedComments that one may hold another.
	blockComments, nestedComments bool
	// strictNewlines says that a carriage return is not white space.
	strictNewlines bool
	// literal scans what is peculiar to the language at the scanner's position, if anything: above all, strings.
	literal func(*scanner) kind
	// directive matches the comments that act.
	directive pattern
	// prose corrects the edits that erase a file's comments.
	prose func(*file, []edit) []edit
	// comment makes a line into a comment for the end of text, where the first of lineComments will not do.
	comment func(text, line string) string

	functions func(*file) []Function
	// declarers are the keywords that a declared name follows, at any depth.
	declarers string
	// variables lists the declared names that functions and declarers do not find.
	variables func(*file) []string

	// top finds what runs first when the file is loaded. It is nil for compiled languages.
	top func(*file) site
	// probe writes the code that leaves a mark.
	probe func(marker) string
	// support adds what a file's probes rely on.
	support func(f *file, id string, probes int) []edit

	imports func(*file) []reference
	// importable lists the extensions that can be imported besides the language's own.
	importable string
	// holdsTests matches the code of a file that defines tests.
	holdsTests pattern
}

var languages = []*language{&python, &javaScript, &golang, &rust, &java, &kotlin, &cFamily, &shell, &ruby, &php}

// languageOf goes by the extension, or else by the "#!" line.
func languageOf(file, text string) *language {
	program := interpreter(text)
	for _, lang := range languages {
		if hasWord(lang.extensions, path.Ext(file)) {
			return lang
		}
	}
	for _, lang := range languages {
		if hasWord(lang.interpreters, program) {
			return lang
		}
	}
	return nil
}

// interpreter names the program on a "#!" line, without its version.
func interpreter(text string) string {
	if !strings.HasPrefix(text, "#!") {
		return ""
	}
	line, _, _ := strings.Cut(text[2:min(len(text), 256)], "\n")
	words := strings.Fields(line)
	i := slices.IndexFunc(words, func(word string) bool {
		return path.Base(word) != "env" && word[0] != '-' && !strings.Contains(word, "=")
	})
	if i < 0 {
		return ""
	}
	return strings.TrimRight(path.Base(words[i]), "0123456789.")
}

func (l *language) space() string {
	if l.strictNewlines {
		return " \t"
	}
	return " \t\r\f\v"
}

// hasWord reports whether word is in a list that spaces separate.
func hasWord(list, word string) bool {
	for list != "" && word != "" {
		var next string
		if next, list, _ = strings.Cut(list, " "); next == word {
			return true
		}
	}
	return false
}

// pattern is a regular expression that is compiled when it is first used.
type pattern func() *regexp.Regexp

func lazy(expression string) pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
