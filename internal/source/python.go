package source

import (
	"fmt"
	"path"
	"strings"
)

var python = language{
	extensions:   ".py .pyw",
	checker:      "python",
	interpreters: "python pypy",
	lineComments: []string{"#"},
	literal:      pythonLiteral,
	directive:    lazy(`^#\s*(type:|cython:|distutils:|(-\*-.*|vim:.*|en)?coding[:=])`),
	prose:        pythonProse,
	functions:    pythonFunctions,
	declarers:    "class",
	variables:    pythonVariables,
	top:          pythonTop,
	probe:        pythonProbe,
	imports:      pythonImports,
	holdsTests:   lazy(`(?ms)^\s*(async )?def test\w*\(.*(assert|pytest\.)`),
}

var pythonQuote = lazy(`^(?i:[rbuft]{0,2})("""|'''|"|')`)

func pythonLiteral(s *scanner) kind {
	if !strings.ContainsAny(s.text[s.pos:min(s.pos+3, len(s.text))], `"'`) {
		return none
	}
	m := s.match(pythonQuote)
	if m == nil {
		return none
	}
	return s.quoted(quoting{open: m[0], shut: m[1], multiline: len(m[1]) == 3})
}

func (f *file) startsStatement(i int) bool {
	t := f.token(i)
	return t.first && t.depth == 0 && !f.among(i, ") ] }")
}

// nextStatement returns the start of the logical line after the one that holds i.
func (f *file) nextStatement(i int) int {
	for i++; !f.startsStatement(i); {
		i++
	}
	return i
}

// afterDocstring steps over a statement that is only a string, if one starts at i.
func (f *file) afterDocstring(i int) int {
	j := i
	for f.isLiteral(j) && f.at(j)[0]|0x20 != 'f' && (j == i || !f.token(j).first) {
		j++
	}
	if f.startsStatement(j) || f.at(j) == ";" {
		return j
	}
	return i
}

func pythonProse(f *file, edits []edit) []edit {
	for i := range f.tokens {
		if !f.startsStatement(i) {
			continue
		}
		end := f.afterDocstring(i)
		if end == i || f.at(end) == ";" {
			continue
		}
		e := f.erase(span{f.token(i).start, f.token(end - 1).end()})
		if f.at(i-1) == ":" && (end == len(f.tokens) || len(f.indent(end)) < len(f.indent(i))) {
			e.text = "pass" + e.text
		}
		edits = append(edits, e)
	}
	return edits
}

func pythonFunctions(f *file) []Function {
	type block struct{ function, indent int }
	var (
		functions []Function
		open      []block
	)
	decorator := -1
	for i := 0; ; {
		for len(open) > 0 && (i == len(f.tokens) || len(f.indent(i)) <= open[len(open)-1].indent) {
			functions[open[len(open)-1].function].End = f.token(i - 1).lastLine()
			open = open[:len(open)-1]
		}
		if i == len(f.tokens) {
			return functions
		}
		next := f.nextStatement(i)
		if decorator < 0 {
			decorator = i
		}
		def := i
		if f.at(i) == "async" {
			def++
		}
		if f.at(def) == "def" && f.isName(def+1) {
			if colon := f.seek(def, ":"); colon >= 0 && colon < next {
				entry := pythonEntry(f, colon+1, f.afterDocstring(colon+1))
				if pythonCompiled().MatchString(f.text[f.token(decorator).start:f.token(def).start]) {
					entry = site{}
				}
				open = append(open, block{len(functions), len(f.indent(i))})
				functions = append(functions, f.function(f.at(def+1), decorator, colon, entry))
			}
		} else if name, colon := pythonLambda(f, i, next); colon >= 0 {
			functions = append(functions, f.function(name, i, next-1, f.prefixOf(colon+1)))
		}
		if f.at(i) != "@" {
			decorator = -1
		}
		i = next
	}
}

// pythonCompiled matches decorators that compile a subset of Python, which a probe is not in.
var pythonCompiled = lazy(`@[\w.]*\b(n?jit|(gu)?vectorize|cfunc)\b`)

// pythonLambda finds the name and the colon in a statement that assigns a lambda.
func pythonLambda(f *file, start, end int) (name string, colon int) {
	i := start
	for f.isName(i) && f.at(i+1) == "." {
		i += 2
	}
	if !f.isName(i) || !f.among(i+1, ": =") {
		return "", -1
	}
	if equals := f.seek(i, "="); equals >= 0 && equals < end && f.at(equals+1) == "lambda" {
		return f.at(i), f.seek(equals, ":")
	}
	return "", -1
}

// pythonEntry is the site in a body whose tokens from first up to rest must stay in front.
func pythonEntry(f *file, first, rest int) site {
	switch {
	case rest > first:
		return site{form: statement, at: f.token(rest - 1).end(), before: "; "}
	case first >= len(f.tokens):
		return f.topBefore(first)
	case f.token(first).first && f.among(first, "if for while try with def class async match @"):
		return site{form: statement, at: f.token(first).start, after: "\n" + f.indent(first)}
	}
	return site{form: statement, at: f.token(first).start, after: "; "}
}

func pythonTop(f *file) site {
	rest := f.afterDocstring(0)
	for f.at(rest) == "from" && f.at(rest+1) == "__future__" {
		rest = f.nextStatement(rest)
	}
	return pythonEntry(f, 0, rest)
}

// pythonProbe binds no name, and goes round open and os, which tests replace.
func pythonProbe(m marker) string {
	code := fmt.Sprintf(`%[1]q in %[2]s.__dict__ or %[2]s.__dict__.setdefault(%[1]q, %[2]s.FileIO(%[3]q, "a").close())`, m.name(), `__import__("_io")`, m.path)
	if m.form == prefix {
		return "None if (" + code + ") and False else"
	}
	return code
}

func pythonVariables(f *file) (names []string) {
	for i := 0; i < len(f.tokens); i = f.nextStatement(i) {
		if f.indent(i) != "" || f.among(i, "else try except finally") {
			continue
		}
		j := i
		if f.at(j) == "type" && f.isName(j+1) {
			names = append(names, f.at(j+1))
		}
		for f.isName(j) && f.at(j+1) == "," {
			j += 2
		}
		for k := i; k <= j && f.isName(j) && f.among(j+1, "= :"); k += 2 {
			names = append(names, f.at(k))
		}
	}
	return names
}

func pythonImports(f *file) (references []reference) {
	// dotted reads a module's name as a path.
	dotted := func(i int) (string, int) {
		var parts []string
		for ; f.isName(i) && f.at(i) != "import"; i += 2 {
			if parts = append(parts, f.at(i)); f.at(i+1) != "." {
				i++
				break
			}
		}
		return strings.Join(parts, "/"), i
	}
	for i := 0; i < len(f.tokens); i = f.nextStatement(i) {
		j, dots, from := i, 0, ""
		if f.at(i) == "from" {
			for j++; f.among(j, ". ..."); j++ {
				dots += len(f.at(j))
			}
			from, j = dotted(j)
		}
		if f.at(j) != "import" {
			continue
		}
		from = strings.Repeat("../", max(dots-1, 0)) + from
		for end := f.nextStatement(i); j < end && len(from) < maxPath; j++ {
			if !f.among(j, "import , (") {
				continue
			}
			name, _ := dotted(j + 1)
			// Importing a module runs the packages around it, and a name may be a module or be in one.
			for module := path.Join(from, name); len(module) < maxPath; module = path.Dir(module) {
				references = append(references, reference{line: f.token(i).line, relative: dots > 0, paths: []string{module + "/__init__.py", module + ".py"}})
				if !strings.Contains(module, "/") {
					break
				}
			}
		}
	}
	return references
}
