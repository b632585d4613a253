package jvm

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/agentfix/agentfix/internal/lang/scan"
)

//go:embed check.bash
var check string

var javaSyntax = scan.Syntax{
	Extensions:    ".java",
	Checker:       "java",
	Check:         check,
	LineComments:  []string{"//"},
	BlockComments: true,
	Literal: func(s *scan.Scanner) scan.Kind {
		return s.Quoted(scan.Quoting{Open: `"""`, Close: `"""`, Multiline: true}, scan.DoubleQuoted, scan.SingleQuoted)
	},
	// The compiler decodes \u even in a comment.
	Comment:             func(_, line string) string { return "// " + strings.ReplaceAll(line, `\u`, `\ u`) },
	Functions:           javaFunctions,
	DeclarationKeywords: "class interface enum record",
	Variables:           javaFields,
	Probe:               func(m scan.Marker) string { return fmt.Sprintf("%s.reach(%d, %q);", m.ID, m.Index, m.Path) },
	ProbeSupport: func(f *scan.File, id string, probes int) []scan.Edit {
		return []scan.Edit{scan.Insert(len(f.Text), fmt.Sprintf(`
final class %[1]s {
	private static final boolean[] SEEN = new boolean[%[2]d];
	private %[1]s() {}
	static void reach(int i, java.lang.String mark) { if (!SEEN[i]) { SEEN[i] = true; new java.io.File(mark).mkdir(); } }
}
`, id, probes))}
	},
	Imports:    jvmImports,
	HoldsTests: jvmTest,
}

var kotlinSyntax = scan.Syntax{
	Extensions:          ".kt",
	LineComments:        []string{"//"},
	BlockComments:       true,
	NestedComments:      true,
	Literal:             kotlinLiteral,
	Functions:           kotlinFunctions,
	DeclarationKeywords: "class interface object typealias",
	Variables:           kotlinProperties,
	Probe: func(m scan.Marker) string {
		call := fmt.Sprintf("%s.reach(%d, %q)", m.ID, m.Index, m.Path)
		if m.Form == scan.Prefix {
			return "if (" + call + ") throw kotlin.Error() else"
		}
		return call + ";"
	},
	// A public inline function can use nothing more private than this.
	ProbeSupport: func(f *scan.File, id string, probes int) []scan.Edit {
		return []scan.Edit{scan.Insert(len(f.Text), fmt.Sprintf(`
@kotlin.PublishedApi internal object %s {
	private val seen = BooleanArray(%d)
	@kotlin.PublishedApi internal fun reach(i: Int, mark: String): Boolean { if (!seen[i]) { seen[i] = true; java.io.File(mark).mkdir() }; return false }
}
`, id, probes))}
	},
	Imports:    jvmImports,
	HoldsTests: jvmTest,
}

var jvmTest = scan.Lazy(`@(Parameterized)?Test\b`)

func javaFunctions(f *scan.File) (functions []scan.Function) {
	classes := map[string]bool{}
	for i := range f.Tokens {
		if f.OneOf(i-1, "class enum record") {
			classes[f.At(i)] = true
			continue
		}
		body := i + 1 // A record's compact constructor has no parameters.
		if f.At(body) == "(" {
			if body = f.After(body); f.At(body) == "throws" {
				body = f.Seek(body, "{ ;")
			}
		} else if !classes[f.At(i)] || !f.OneOf(i-1, "public protected private { } ;") {
			continue
		}
		// A method has its type before it, unlike a statement, a constant of an enum or an anonymous class.
		typed := f.IsName(i-1) && f.At(i-2) != "@" || f.OneOf(i-1, "> ]")
		if !f.IsName(i) || f.At(body) != "{" || !typed && !classes[f.At(i)] || f.OneOf(i-1, "new .") || f.OneOf(i, "if for while switch catch try synchronized") {
			continue
		}
		last := body
		if f.OneOf(body+1, "super this") && f.At(body+2) == "(" || f.OneOf(body+3, "super") && f.At(body+4) == "(" {
			last = max(f.Seek(body+1, ";"), body)
		}
		functions = append(functions, f.Block(f.At(i), f.DeclarationStart(i), body, f.SiteAfter(last)))
	}
	return functions
}

func javaFields(f *scan.File) (names []string) {
	for i, t := range f.Tokens {
		if t.Text == "static" && f.At(i-1) != "import" {
			if end := f.Seek(i, "= ; ( {"); f.OneOf(end, "= ;") && f.IsName(end-1) {
				names = append(names, f.At(end-1))
			}
		}
	}
	return names
}

func jvmImports(f *scan.File) (references []scan.Reference) {
	for i, t := range f.Tokens {
		if t.Text != "import" || t.Depth > 0 {
			continue
		}
		j := i + 1
		if f.At(j) == "static" {
			j++
		}
		// The file is named by the longest prefix that names one.
		var paths []string
		for name := ""; f.IsName(j) && len(name) < scan.MaxPath; j += 2 {
			name += "/" + f.At(j)
			if paths = append([]string{name[1:] + ".java", name[1:] + ".kt"}, paths...); f.At(j+1) != "." {
				break
			}
		}
		references = append(references, scan.Reference{Line: t.Line, Paths: paths})
	}
	return references
}

func kotlinLiteral(s *scan.Scanner) scan.Kind {
	if s.Quoted(scan.Quoting{Open: `"""`, Close: `"""`, Raw: true, Multiline: true, Code: "${"}) != scan.None {
		for s.Peek(0) == '"' {
			s.Pos++
		}
		return scan.Literal
	}
	return s.Quoted(scan.Quoting{Open: `"`, Close: `"`, Code: "${"}, scan.SingleQuoted, scan.Quoting{Open: "`", Close: "`", Raw: true})
}

// kotlinMultiplatform matches the source sets that are not compiled for the JVM alone.
var kotlinMultiplatform = scan.Lazy(`(^|/)src/(common|js|wasm|native|ios|apple|linux|macos|mingw)\w*/`)

func kotlinFunctions(f *scan.File) (functions []scan.Function) {
	elsewhere := kotlinMultiplatform().MatchString(f.Path)
	for i, t := range f.Tokens {
		if t.Text != "fun" || f.At(i+1) == "interface" {
			continue
		}
		open := f.Seek(f.AfterAngles(i+1), "(")
		if f.At(f.After(open)) == "." {
			open = f.Seek(f.After(open), "(") // That was the type of the receiver.
		}
		body := f.Seek(open, "{ = ; fun val var class object interface init constructor")
		if open <= i+1 || !f.IsName(open-1) && !f.IsLiteral(open-1) || !f.OneOf(body, "{ =") {
			continue
		}
		last, entry := f.After(body)-1, f.SiteAfter(body)
		if f.At(body) == "=" {
			last, entry = f.ExpressionEnd(body+1), f.PrefixOf(body+1)
		} else if f.At(body+1) == "contract" {
			entry = scan.Site{Form: scan.Statement, At: f.Token(f.After(body+2) - 1).End(), Before: "; "}
		}
		if elsewhere {
			entry = scan.Site{}
		}
		functions = append(functions, f.Function(f.Unquoted(open-1), f.Annotated(i), last, entry))
	}
	return functions
}

func kotlinProperties(f *scan.File) (names []string) {
	for i, t := range f.Tokens {
		if f.OneOf(i, "val var") && (t.Depth == 0 || f.At(i-1) == "const") && f.IsName(i+1) && !f.OneOf(i+2, ". <") {
			names = append(names, f.At(i+1))
		}
	}
	return names
}
