package source

import (
	"fmt"
	"strings"
)

var java = language{
	extensions:    ".java",
	checker:       "java",
	lineComments:  []string{"//"},
	blockComments: true,
	literal: func(s *scanner) kind {
		return s.quoted(quoting{open: `"""`, shut: `"""`, multiline: true}, doubleQuoted, singleQuoted)
	},
	// The compiler decodes \u even in a comment.
	comment:   func(_, line string) string { return "// " + strings.ReplaceAll(line, `\u`, `\ u`) },
	functions: javaFunctions,
	declarers: "class interface enum record",
	variables: javaFields,
	probe:     func(m marker) string { return fmt.Sprintf("%s.reach(%d, %q);", m.id, m.index, m.path) },
	support: func(f *file, id string, probes int) []edit {
		return []edit{insert(len(f.text), fmt.Sprintf(`
final class %[1]s {
	private static final boolean[] SEEN = new boolean[%[2]d];
	private %[1]s() {}
	static void reach(int i, java.lang.String mark) { if (!SEEN[i]) { SEEN[i] = true; new java.io.File(mark).mkdir(); } }
}
`, id, probes))}
	},
	imports:    jvmImports,
	holdsTests: jvmTest,
}

var kotlin = language{
	extensions:     ".kt",
	lineComments:   []string{"//"},
	blockComments:  true,
	nestedComments: true,
	literal:        kotlinLiteral,
	functions:      kotlinFunctions,
	declarers:      "class interface object typealias",
	variables:      kotlinProperties,
	probe: func(m marker) string {
		call := fmt.Sprintf("%s.reach(%d, %q)", m.id, m.index, m.path)
		if m.form == prefix {
			return "if (" + call + ") throw kotlin.Error() else"
		}
		return call + ";"
	},
	// A public inline function can use nothing more private than this.
	support: func(f *file, id string, probes int) []edit {
		return []edit{insert(len(f.text), fmt.Sprintf(`
@kotlin.PublishedApi internal object %s {
	private val seen = BooleanArray(%d)
	@kotlin.PublishedApi internal fun reach(i: Int, mark: String): Boolean { if (!seen[i]) { seen[i] = true; java.io.File(mark).mkdir() }; return false }
}
`, id, probes))}
	},
	imports:    jvmImports,
	holdsTests: jvmTest,
}

var jvmTest = lazy(`@(Parameterized)?Test\b`)

func javaFunctions(f *file) (functions []Function) {
	classes := map[string]bool{}
	for i := range f.tokens {
		if f.among(i-1, "class enum record") {
			classes[f.at(i)] = true
			continue
		}
		body := i + 1 // A record's compact constructor has no parameters.
		if f.at(body) == "(" {
			if body = f.after(body); f.at(body) == "throws" {
				body = f.seek(body, "{ ;")
			}
		} else if !classes[f.at(i)] || !f.among(i-1, "public protected private { } ;") {
			continue
		}
		// A method has its type before it, unlike a statement, a constant of an enum or an anonymous class.
		typed := f.isName(i-1) && f.at(i-2) != "@" || f.among(i-1, "> ]")
		if !f.isName(i) || f.at(body) != "{" || !typed && !classes[f.at(i)] || f.among(i-1, "new .") || f.among(i, "if for while switch catch try synchronized") {
			continue
		}
		last := body
		if f.among(body+1, "super this") && f.at(body+2) == "(" || f.among(body+3, "super") && f.at(body+4) == "(" {
			last = max(f.seek(body+1, ";"), body)
		}
		functions = append(functions, f.block(f.at(i), f.declarationStart(i), body, f.siteAfter(last)))
	}
	return functions
}

func javaFields(f *file) (names []string) {
	for i, t := range f.tokens {
		if t.text == "static" && f.at(i-1) != "import" {
			if end := f.seek(i, "= ; ( {"); f.among(end, "= ;") && f.isName(end-1) {
				names = append(names, f.at(end-1))
			}
		}
	}
	return names
}

func jvmImports(f *file) (references []reference) {
	for i, t := range f.tokens {
		if t.text != "import" || t.depth > 0 {
			continue
		}
		j := i + 1
		if f.at(j) == "static" {
			j++
		}
		// The file is named by the longest prefix that names one.
		var paths []string
		for name := ""; f.isName(j) && len(name) < maxPath; j += 2 {
			name += "/" + f.at(j)
			if paths = append([]string{name[1:] + ".java", name[1:] + ".kt"}, paths...); f.at(j+1) != "." {
				break
			}
		}
		references = append(references, reference{line: t.line, paths: paths})
	}
	return references
}

func kotlinLiteral(s *scanner) kind {
	if s.quoted(quoting{open: `"""`, shut: `"""`, raw: true, multiline: true, code: "${"}) != none {
		for s.peek(0) == '"' {
			s.pos++
		}
		return literal
	}
	return s.quoted(quoting{open: `"`, shut: `"`, code: "${"}, singleQuoted, quoting{open: "`", shut: "`", raw: true})
}

// kotlinElsewhere matches the source sets that are not compiled for the JVM alone.
var kotlinElsewhere = lazy(`(^|/)src/(common|js|wasm|native|ios|apple|linux|macos|mingw)\w*/`)

func kotlinFunctions(f *file) (functions []Function) {
	elsewhere := kotlinElsewhere().MatchString(f.path)
	for i, t := range f.tokens {
		if t.text != "fun" || f.at(i+1) == "interface" {
			continue
		}
		open := f.seek(f.afterAngles(i+1), "(")
		if f.at(f.after(open)) == "." {
			open = f.seek(f.after(open), "(") // That was the type of the receiver.
		}
		body := f.seek(open, "{ = ; fun val var class object interface init constructor")
		if open <= i+1 || !f.isName(open-1) && !f.isLiteral(open-1) || !f.among(body, "{ =") {
			continue
		}
		last, entry := f.after(body)-1, f.siteAfter(body)
		if f.at(body) == "=" {
			last, entry = f.expressionEnd(body+1), f.prefixOf(body+1)
		} else if f.at(body+1) == "contract" {
			entry = site{form: statement, at: f.token(f.after(body+2) - 1).end(), before: "; "}
		}
		if elsewhere {
			entry = site{}
		}
		functions = append(functions, f.function(f.unquoted(open-1), f.annotated(i), last, entry))
	}
	return functions
}

func kotlinProperties(f *file) (names []string) {
	for i, t := range f.tokens {
		if f.among(i, "val var") && (t.depth == 0 || f.at(i-1) == "const") && f.isName(i+1) && !f.among(i+2, ". <") {
			names = append(names, f.at(i+1))
		}
	}
	return names
}
