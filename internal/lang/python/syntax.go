package python

import (
	_ "embed"
	"fmt"
	"path"
	"strings"

	"github.com/agentfix/agentfix/internal/lang/scan"
)

//go:embed check.bash
var check string

var pythonSyntax = scan.Syntax{
	Extensions:          ".py .pyw",
	Checker:             "python",
	Check:               check,
	Interpreters:        "python pypy",
	LineComments:        []string{"#"},
	Literal:             pythonLiteral,
	Directive:           scan.Lazy(`^#\s*(type:|cython:|distutils:|(-\*-.*|vim:.*|en)?coding[:=])`),
	FixErasures:         eraseDocstrings,
	Functions:           pythonFunctions,
	DeclarationKeywords: "class",
	Variables:           pythonVariables,
	TopLevel:            pythonTop,
	Probe:               pythonProbe,
	Imports:             pythonImports,
	HoldsTests:          scan.Lazy(`(?ms)^\s*(async )?def test\w*\(.*(assert|pytest\.)`),
}

var pythonQuote = scan.Lazy(`^(?i:[rbuft]{0,2})("""|'''|"|')`)

func pythonLiteral(s *scan.Scanner) scan.Kind {
	if !strings.ContainsAny(s.Text[s.Pos:min(s.Pos+3, len(s.Text))], `"'`) {
		return scan.None
	}
	m := s.Match(pythonQuote)
	if m == nil {
		return scan.None
	}
	return s.Quoted(scan.Quoting{Open: m[0], Close: m[1], Multiline: len(m[1]) == 3})
}

func startsStatement(f *scan.File, i int) bool {
	t := f.Token(i)
	return t.First && t.Depth == 0 && !f.OneOf(i, ") ] }")
}

// nextStatement returns the start of the logical line after the one that holds i.
func nextStatement(f *scan.File, i int) int {
	for i++; !startsStatement(f, i); {
		i++
	}
	return i
}

// afterDocstring steps over a statement that is only a string, if one starts at i.
func afterDocstring(f *scan.File, i int) int {
	j := i
	for f.IsLiteral(j) && f.At(j)[0]|0x20 != 'f' && (j == i || !f.Token(j).First) {
		j++
	}
	if startsStatement(f, j) || f.At(j) == ";" {
		return j
	}
	return i
}

func eraseDocstrings(f *scan.File, edits []scan.Edit) []scan.Edit {
	for i := range f.Tokens {
		if !startsStatement(f, i) {
			continue
		}
		end := afterDocstring(f, i)
		if end == i || f.At(end) == ";" {
			continue
		}
		e := f.Erase(scan.Span{Start: f.Token(i).Start, End: f.Token(end - 1).End()})
		if f.At(i-1) == ":" && (end == len(f.Tokens) || len(f.Indent(end)) < len(f.Indent(i))) {
			e.Text = "pass" + e.Text
		}
		edits = append(edits, e)
	}
	return edits
}

func pythonFunctions(f *scan.File) []scan.Function {
	type block struct{ function, indent int }
	var (
		functions []scan.Function
		open      []block
	)
	decorator := -1
	for i := 0; ; {
		for len(open) > 0 && (i == len(f.Tokens) || len(f.Indent(i)) <= open[len(open)-1].indent) {
			functions[open[len(open)-1].function].End = f.Token(i - 1).LastLine()
			open = open[:len(open)-1]
		}
		if i == len(f.Tokens) {
			return functions
		}
		next := nextStatement(f, i)
		if decorator < 0 {
			decorator = i
		}
		def := i
		if f.At(i) == "async" {
			def++
		}
		if f.At(def) == "def" && f.IsName(def+1) {
			if colon := f.Seek(def, ":"); colon >= 0 && colon < next {
				entry := pythonEntry(f, colon+1, afterDocstring(f, colon+1))
				if pythonCompiled().MatchString(f.Text[f.Token(decorator).Start:f.Token(def).Start]) {
					entry = scan.Site{}
				}
				open = append(open, block{len(functions), len(f.Indent(i))})
				functions = append(functions, f.Function(f.At(def+1), decorator, colon, entry))
			}
		} else if name, colon := pythonLambda(f, i, next); colon >= 0 {
			functions = append(functions, f.Function(name, i, next-1, f.PrefixOf(colon+1)))
		}
		if f.At(i) != "@" {
			decorator = -1
		}
		i = next
	}
}

// pythonCompiled matches decorators that compile a subset of Python, which a probe is not in.
var pythonCompiled = scan.Lazy(`@[\w.]*\b(n?jit|(gu)?vectorize|cfunc)\b`)

// pythonLambda finds the name and the colon in a statement that assigns a lambda.
func pythonLambda(f *scan.File, start, end int) (name string, colon int) {
	i := start
	for f.IsName(i) && f.At(i+1) == "." {
		i += 2
	}
	if !f.IsName(i) || !f.OneOf(i+1, ": =") {
		return "", -1
	}
	if equals := f.Seek(i, "="); equals >= 0 && equals < end && f.At(equals+1) == "lambda" {
		return f.At(i), f.Seek(equals, ":")
	}
	return "", -1
}

// pythonEntry is the site in a body whose tokens from first up to rest must stay in front.
func pythonEntry(f *scan.File, first, rest int) scan.Site {
	switch {
	case rest > first:
		return scan.Site{Form: scan.Statement, At: f.Token(rest - 1).End(), Before: "; "}
	case first >= len(f.Tokens):
		return f.TopBefore(first)
	case f.Token(first).First && f.OneOf(first, "if for while try with def class async match @"):
		return scan.Site{Form: scan.Statement, At: f.Token(first).Start, After: "\n" + f.Indent(first)}
	}
	return scan.Site{Form: scan.Statement, At: f.Token(first).Start, After: "; "}
}

func pythonTop(f *scan.File) scan.Site {
	rest := afterDocstring(f, 0)
	for f.At(rest) == "from" && f.At(rest+1) == "__future__" {
		rest = nextStatement(f, rest)
	}
	return pythonEntry(f, 0, rest)
}

// pythonProbe binds no name, and goes round open and os, which tests replace.
func pythonProbe(m scan.Marker) string {
	code := fmt.Sprintf(`%[1]q in %[2]s.__dict__ or %[2]s.__dict__.setdefault(%[1]q, %[2]s.FileIO(%[3]q, "a").close())`, m.Name(), `__import__("_io")`, m.Path)
	if m.Form == scan.Prefix {
		return "None if (" + code + ") and False else"
	}
	return code
}

func pythonVariables(f *scan.File) (names []string) {
	for i := 0; i < len(f.Tokens); i = nextStatement(f, i) {
		if f.Indent(i) != "" || f.OneOf(i, "else try except finally") {
			continue
		}
		j := i
		if f.At(j) == "type" && f.IsName(j+1) {
			names = append(names, f.At(j+1))
		}
		for f.IsName(j) && f.At(j+1) == "," {
			j += 2
		}
		for k := i; k <= j && f.IsName(j) && f.OneOf(j+1, "= :"); k += 2 {
			names = append(names, f.At(k))
		}
	}
	return names
}

func pythonImports(f *scan.File) (references []scan.Reference) {
	// dotted reads a module's name as a path.
	dotted := func(i int) (string, int) {
		var parts []string
		for ; f.IsName(i) && f.At(i) != "import"; i += 2 {
			if parts = append(parts, f.At(i)); f.At(i+1) != "." {
				i++
				break
			}
		}
		return strings.Join(parts, "/"), i
	}
	for i := 0; i < len(f.Tokens); i = nextStatement(f, i) {
		j, dots, from := i, 0, ""
		if f.At(i) == "from" {
			for j++; f.OneOf(j, ". ..."); j++ {
				dots += len(f.At(j))
			}
			from, j = dotted(j)
		}
		if f.At(j) != "import" {
			continue
		}
		from = strings.Repeat("../", max(dots-1, 0)) + from
		for end := nextStatement(f, i); j < end && len(from) < scan.MaxPath; j++ {
			if !f.OneOf(j, "import , (") {
				continue
			}
			name, _ := dotted(j + 1)
			// Importing a module runs the packages around it, and a name may be a module or be in one.
			for module := path.Join(from, name); len(module) < scan.MaxPath; module = path.Dir(module) {
				references = append(references, scan.Reference{Line: f.Token(i).Line, Relative: dots > 0, Paths: []string{module + "/__init__.py", module + ".py"}})
				if !strings.Contains(module, "/") {
					break
				}
			}
		}
	}
	return references
}
