// Package scan splits source text into tokens, and defines the Syntax with which
// a language finds functions, declarations and imports among them.
//
// It reads tokens, not grammars, so it accepts any text and takes time in proportion to its length.
package scan

import (
	"regexp"
	"strings"
	"sync"
)

// MaxPath bounds the length of what is taken for the name of an imported file.
const MaxPath = 300

// Reference is one import.
type Reference struct {
	Line int
	// Paths are the files that it may stand for, best first.
	Paths []string
	// Relative says that Paths start at the importer's directory. Otherwise they
	// start at any directory above the importer, or at a usual source root in one.
	Relative bool
	// Package is set instead of Paths for an import that Syntax.Packages resolves.
	Package string
}

// PackageFinder returns the files of a package that a file imports.
type PackageFinder func(importer, name string) []string

// Function is a named function or method with a body.
type Function struct {
	Name string
	// Start and End are its first and last lines. Decorators and attributes are part of it.
	Start, End int
	// Entry is where its probe goes.
	Entry Site
}

// Syntax says how one language's source text is read. Lists of words are separated by spaces.
type Syntax struct {
	Extensions, Interpreters string
	// Check, if set, is bash that defines the function "check_" + Checker, which prints a file's syntax errors.
	Checker, Check string

	LineComments []string
	// BlockComments says that /* */ is a comment, and NestedComments that one may hold another.
	BlockComments, NestedComments bool
	// StrictNewlines says that a carriage return is not white space.
	StrictNewlines bool
	// Literal scans what is peculiar to the language at the scanner's position, if anything: above all, strings.
	Literal func(*Scanner) Kind
	// Directive matches the comments that a compiler or tool obeys.
	Directive Pattern
	// FixErasures corrects the edits that erase a file's comments.
	FixErasures func(*File, []Edit) []Edit
	// Comment makes a line into a comment for the end of text, where the first of LineComments will not do.
	Comment func(text, line string) string

	Functions func(*File) []Function
	// DeclarationKeywords are the keywords that a declared name follows, at any depth.
	DeclarationKeywords string
	// Variables lists the declared names that Functions and DeclarationKeywords do not find.
	Variables func(*File) []string

	// TopLevel finds what runs first when the file is loaded. It is nil for compiled languages.
	TopLevel func(*File) Site
	// Probe writes the code that leaves a mark.
	Probe func(Marker) string
	// ProbeSupport adds what a file's probes rely on.
	ProbeSupport func(f *File, id string, probes int) []Edit

	Imports func(*File) []Reference
	// Packages prepares to resolve packages in a repository that has these paths.
	Packages func(paths []string, read func(string) string) PackageFinder
	// Importable lists the extensions that can be imported besides the language's own.
	Importable string
	// HoldsTests matches the code of a file that defines tests.
	HoldsTests Pattern
	// TestSuffix ends the names of files that product code cannot import.
	TestSuffix string
}

// Space lists the characters of white space within a line.
func (s *Syntax) Space() string {
	if s.StrictNewlines {
		return " \t"
	}
	return " \t\r\f\v"
}

// HasWord reports whether word is in a list that spaces separate.
func HasWord(list, word string) bool {
	for list != "" && word != "" {
		var next string
		if next, list, _ = strings.Cut(list, " "); next == word {
			return true
		}
	}
	return false
}

// Pattern is a regular expression that is compiled when it is first used.
type Pattern func() *regexp.Regexp

// Lazy returns a Pattern.
func Lazy(expression string) Pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
