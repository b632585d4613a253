package node

import (
	_ "embed"
	"fmt"
	"path"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/lang/scan"
)

const javaScriptExtensions = ".ts .tsx .js .jsx .mjs .cjs .mts .cts"

//go:embed check.bash
var check string

//go:embed check.cjs
var checkProgram string

var jsSyntax = scan.Syntax{
	Extensions:          javaScriptExtensions,
	Checker:             "javascript",
	Check:               "AGENTFIX_CHECK_JS=" + lang.Quote(checkProgram) + "\n" + check,
	Interpreters:        "node nodejs bun tsx ts-node",
	LineComments:        []string{"//"},
	BlockComments:       true,
	Literal:             jsLiteral,
	Directive:           scan.Lazy(`^(///\s*<|/[/*][\s*]*([@#]__(PURE|NO_SIDE_EFFECTS)__|@(ts-|jsx|flow\b|vite-ignore|(jest|vitest)-environment)|webpack[A-Z]))`),
	Functions:           jsFunctions,
	DeclarationKeywords: "class interface enum namespace",
	Variables:           jsVariables,
	TopLevel:            jsTop,
	Probe:               jsProbe,
	// Test scripts often start with a linter.
	ProbeSupport: func(f *scan.File, _ string, _ int) []scan.Edit {
		start := len(f.Text) - len(strings.TrimPrefix(f.Text, scan.ByteOrderMark))
		if strings.HasPrefix(f.Text, "#!") && len(f.LineStarts) > 1 {
			start = f.LineStarts[1]
		}
		return []scan.Edit{scan.Insert(start, "/* eslint-disable */ ")}
	},
	Imports:    jsImports,
	Importable: ".json",
	HoldsTests: scan.Lazy(`(?m)^\s*(describe|it|test|suite)(\.\w+)*\(\s*["'\x60\[]`),
}

func jsLiteral(s *scan.Scanner) scan.Kind {
	switch c := s.Peek(0); {
	case c == '/' && s.Peek(1) != '/' && s.Peek(1) != '*' && jsExpectsValue(s):
		return s.Try(func() bool { return regexpLiteral(s) })
	case c == '<' && (scan.IsWordByte(s.Peek(1)) || s.Peek(1) == '>') && !scan.HasWord(".ts .mts .cts", path.Ext(s.Path)) && jsExpectsValue(s) && s.Peek(-1) != '<':
		return s.Try(func() bool { return jsxElement(s) })
	case c == '#' && scan.IsWordByte(s.Peek(1)):
		s.Skip(1)
		s.SkipWord()
		return scan.Word
	}
	return s.Quoted(scan.DoubleQuoted, scan.SingleQuoted, scan.Quoting{Open: "`", Close: "`", Multiline: true, Code: "${"})
}

// jsExpectsValue reports whether an operand comes next, rather than an operator.
func jsExpectsValue(s *scan.Scanner) bool {
	switch last := s.Last(); {
	case last.Kind == scan.Word:
		return scan.HasWord("return typeof case in of void delete throw else do yield await default", last.Text)
	case last.Text == ")":
		return jsClosesCondition(s.Tokens)
	case last.Text == "!":
		// TypeScript's "a! / b".
		return last.Start == 0 || !scan.IsWordByte(s.Text[last.Start-1]) && strings.IndexByte(")]", s.Text[last.Start-1]) < 0 || s.Pos == last.End()
	default:
		return last.Kind != scan.Literal && !scan.HasWord("] ++ --", last.Text)
	}
}

func jsClosesCondition(tokens []scan.Token) bool {
	for i, depth := len(tokens)-1, 0; i > 0 && i > len(tokens)-scan.MaxHeader; i-- {
		switch tokens[i].Text {
		case ")":
			depth++
		case "(":
			if depth--; depth == 0 {
				return scan.HasWord("if while for", tokens[i-1].Text)
			}
		}
	}
	return false
}

func regexpLiteral(s *scan.Scanner) bool {
	inClass := false
	for s.Skip(1); !s.Done() && s.Peek(0) != '\n'; s.Skip(1) {
		switch c := s.Peek(0); {
		case c == '\\':
			s.Skip(1)
		case c == '[' || c == ']':
			inClass = c == '['
		case c == '/' && !inClass:
			s.Skip(1)
			s.SkipWord()
			return true
		}
	}
	return false
}

// jsxElement scans an element with its children. It fails on type parameters, which start alike.
func jsxElement(s *scan.Scanner) bool {
	for depth := 0; !s.Done(); {
		switch s.Peek(0) {
		case '<':
			closing := s.Peek(1) == '/'
			if !jsxTag(s) {
				return false
			}
			if closing {
				depth--
			} else if s.Peek(-2) != '/' {
				depth++
			}
			if depth == 0 {
				return true
			}
		case '{':
			// Braces that start a line and hold only a comment are part of it.
			start, comments := s.Pos, len(s.Comments)
			if !s.EmbeddedCode("{", "}") && len(s.Comments) > comments && strings.HasSuffix(strings.TrimRight(s.Text[:start], " \t"), "\n") {
				s.Comments = append(s.Comments[:comments], scan.Span{Start: start, End: s.Pos})
			}
		case '>', '}':
			return false
		default:
			s.Pos++
		}
	}
	return false
}

func jsxTag(s *scan.Scanner) bool {
	for s.Skip(1); !s.Done(); {
		switch c := s.Peek(0); {
		case c == '>':
			s.Skip(1)
			return true
		case c == '{':
			s.EmbeddedCode("{", "}")
		case c == '<':
			s.Balanced('<', '>')
		case c == '"' || c == '\'':
			s.Skip(1)
			s.SkipPast(string(c))
		case strings.IndexByte(",;()", c) >= 0:
			return false
		case !s.Comment():
			s.Pos++
		}
	}
	return false
}

// jsEntry is the site in a body that starts at token i: after "use strict", and after a call of super that comes first.
func jsEntry(f *scan.File, i int) scan.Site {
	start := i
	for f.IsLiteral(i) && (f.At(i+1) == ";" || f.At(i+1) == "}" || f.Token(i+1).First && f.Token(i+1).Kind != scan.Punctuation) {
		if i++; f.At(i) == ";" {
			i++
		}
	}
	if next := f.After(i + 1); f.At(i) == "super" && f.At(i+1) == "(" && (f.OneOf(next, "; }") || f.Token(next).First && f.IsName(next)) {
		i = next
	}
	if i == 0 {
		return f.TopBefore(0)
	}
	entry := f.SiteAfter(i - 1)
	if i > start && f.At(i-1) != ";" {
		entry.Before = "; "
	}
	return entry
}

var typeScriptDeclarations = scan.Lazy(`\.d\.[cm]?ts$`)

func jsTop(f *scan.File) scan.Site {
	if typeScriptDeclarations().MatchString(f.Path) {
		return scan.Site{}
	}
	return jsEntry(f, 0)
}

// jsProbe needs neither import nor require, and adds no global. It gets process
// as a value of any type, for want of Node's types, and makes a link because
// tests seldom spy on that. The binding is for Node before 20.16, where only
// the asynchronous call has the same arguments in every version.
func jsProbe(m scan.Marker) string {
	code := fmt.Sprintf(`try { const %[1]s = ({}).constructor(globalThis).process; if (!%[1]s.%[1]s) { %[1]s.%[1]s = true; `+
		`if (%[1]s.getBuiltinModule) %[1]s.getBuiltinModule("fs").symlinkSync("/dev/null", %[2]q); `+
		`else { const %[1]s_fs = %[1]s.binding("fs"), %[1]s_call = new %[1]s_fs.FSReqCallback(); %[1]s_call.oncomplete = () => 0; `+
		`%[1]s_fs.symlink("/dev/null", %[2]q, 0, %[1]s_call); } } } catch (_) {}`, m.Name(), m.Path)
	if m.Form == scan.Prefix {
		return "(() => { " + code + " return false; })() ? (() => { throw 0; })() :"
	}
	return code
}

func jsVariables(f *scan.File) (names []string) {
	// members lists the names in braces that are exported or destructured.
	members := func(open int, keys bool) {
		for i := open + 1; i < f.After(open)-1; i = f.After(i) {
			if f.IsName(i) && (keys && f.OneOf(i-1, "{ ,") || !keys && f.OneOf(i+1, ", } ] =") && f.At(i-1) != "=") {
				names = append(names, f.At(i))
			}
		}
	}
	for i := 0; i < len(f.Tokens); i = f.After(i) {
		declares := f.OneOf(i, "const let var")
		switch {
		case (declares || f.At(i) == "export") && f.OneOf(i+1, "{ ["):
			members(i+1, false)
		case declares && f.IsName(i+1) && f.At(i+1) != "enum", f.At(i) == "function" && f.IsName(i+1), f.At(i) == "type" && f.IsName(i+1) && f.OneOf(i+2, "= <"):
			names = append(names, f.At(i+1))
		case f.At(i) == "," && f.IsName(i+1) && f.At(i+2) == "=":
			names = append(names, f.At(i+1))
		case f.At(i) == "exports" && f.At(i+1) == "." && f.At(i+3) == "=":
			names = append(names, f.At(i+2))
		case f.At(i) == "exports" && f.At(i+1) == "=" && f.At(i+2) == "{":
			members(i+2, true)
		}
	}
	return names
}

func jsImports(f *scan.File) (references []scan.Reference) {
	for i, t := range f.Tokens {
		if t.Kind != scan.Literal || len(t.Text) > scan.MaxPath || !f.OneOf(i-1, "from import") && (f.At(i-1) != "(" || !f.OneOf(i-2, "require import")) {
			continue
		}
		name := f.Unquoted(i)
		if alias, rest, _ := strings.Cut(name, "/"); scan.HasWord("@ ~ # $", alias) {
			name = rest
		} else if !strings.HasPrefix(name, ".") && rest == "" {
			continue
		}
		// TypeScript names a file by what it is compiled to.
		stem := name
		if scan.HasWord(javaScriptExtensions, path.Ext(name)) {
			stem = strings.TrimSuffix(name, path.Ext(name))
		}
		paths := []string{name}
		for _, base := range []string{stem, name + "/index"} {
			for extension := range strings.FieldsSeq(javaScriptExtensions + " .json") {
				paths = append(paths, base+extension)
			}
		}
		references = append(references, scan.Reference{Line: t.Line, Relative: strings.HasPrefix(name, "."), Paths: paths})
	}
	return references
}
