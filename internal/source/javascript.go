package source

import (
	"fmt"
	"path"
	"strings"
)

const javaScriptExtensions = ".ts .tsx .js .jsx .mjs .cjs .mts .cts"

var javaScript = language{
	extensions:    javaScriptExtensions,
	checker:       "javascript",
	interpreters:  "node nodejs bun tsx ts-node",
	lineComments:  []string{"//"},
	blockComments: true,
	literal:       jsLiteral,
	directive:     lazy(`^(///\s*<|/[/*][\s*]*([@#]__(PURE|NO_SIDE_EFFECTS)__|@(ts-|jsx|flow\b|vite-ignore|(jest|vitest)-environment)|webpack[A-Z]))`),
	functions:     jsFunctions,
	declarers:     "class interface enum namespace",
	variables:     jsVariables,
	top:           jsTop,
	probe:         jsProbe,
	// Test scripts often start with a linter.
	support: func(f *file, _ string, _ int) []edit {
		start := len(f.text) - len(strings.TrimPrefix(f.text, byteOrderMark))
		if strings.HasPrefix(f.text, "#!") && len(f.lineStarts) > 1 {
			start = f.lineStarts[1]
		}
		return []edit{insert(start, "/* eslint-disable */ ")}
	},
	imports:    jsImports,
	importable: ".json",
	holdsTests: lazy(`(?m)^\s*(describe|it|test|suite)(\.\w+)*\(\s*["'\x60\[]`),
}

func jsLiteral(s *scanner) kind {
	switch c := s.peek(0); {
	case c == '/' && s.peek(1) != '/' && s.peek(1) != '*' && jsExpectsValue(s):
		return s.guess(func() bool { return regexpLiteral(s) })
	case c == '<' && (isWordByte(s.peek(1)) || s.peek(1) == '>') && !hasWord(".ts .mts .cts", path.Ext(s.path)) && jsExpectsValue(s) && s.peek(-1) != '<':
		return s.guess(func() bool { return jsxElement(s) })
	case c == '#' && isWordByte(s.peek(1)):
		s.skip(1)
		s.skipWord()
		return word
	}
	return s.quoted(doubleQuoted, singleQuoted, quoting{open: "`", shut: "`", multiline: true, code: "${"})
}

// jsExpectsValue reports whether an operand comes next, rather than an operator.
func jsExpectsValue(s *scanner) bool {
	switch last := s.last(); {
	case last.kind == word:
		return hasWord("return typeof case in of void delete throw else do yield await default", last.text)
	case last.text == ")":
		return jsClosesCondition(s.tokens)
	case last.text == "!":
		// TypeScript's "a! / b".
		return last.start == 0 || !isWordByte(s.text[last.start-1]) && strings.IndexByte(")]", s.text[last.start-1]) < 0 || s.pos == last.end()
	default:
		return last.kind != literal && !hasWord("] ++ --", last.text)
	}
}

func jsClosesCondition(tokens []token) bool {
	for i, depth := len(tokens)-1, 0; i > 0 && i > len(tokens)-maxHeader; i-- {
		switch tokens[i].text {
		case ")":
			depth++
		case "(":
			if depth--; depth == 0 {
				return hasWord("if while for", tokens[i-1].text)
			}
		}
	}
	return false
}

func regexpLiteral(s *scanner) bool {
	inClass := false
	for s.skip(1); !s.done() && s.peek(0) != '\n'; s.skip(1) {
		switch c := s.peek(0); {
		case c == '\\':
			s.skip(1)
		case c == '[' || c == ']':
			inClass = c == '['
		case c == '/' && !inClass:
			s.skip(1)
			s.skipWord()
			return true
		}
	}
	return false
}

// jsxElement scans an element with its children. It fails on type parameters, which start alike.
func jsxElement(s *scanner) bool {
	for depth := 0; !s.done(); {
		switch s.peek(0) {
		case '<':
			closing := s.peek(1) == '/'
			if !jsxTag(s) {
				return false
			}
			if closing {
				depth--
			} else if s.peek(-2) != '/' {
				depth++
			}
			if depth == 0 {
				return true
			}
		case '{':
			// Braces that start a line and hold only a comment are part of it.
			start, comments := s.pos, len(s.comments)
			if !s.embedded("{", "}") && len(s.comments) > comments && strings.HasSuffix(strings.TrimRight(s.text[:start], " \t"), "\n") {
				s.comments = append(s.comments[:comments], span{start, s.pos})
			}
		case '>', '}':
			return false
		default:
			s.pos++
		}
	}
	return false
}

func jsxTag(s *scanner) bool {
	for s.skip(1); !s.done(); {
		switch c := s.peek(0); {
		case c == '>':
			s.skip(1)
			return true
		case c == '{':
			s.embedded("{", "}")
		case c == '<':
			s.balanced('<', '>')
		case c == '"' || c == '\'':
			s.skip(1)
			s.skipPast(string(c))
		case strings.IndexByte(",;()", c) >= 0:
			return false
		case !s.comment():
			s.pos++
		}
	}
	return false
}

// jsEntry is the site in a body that starts at token i: after "use strict", and after a call of super that comes first.
func jsEntry(f *file, i int) site {
	start := i
	for f.isLiteral(i) && (f.at(i+1) == ";" || f.at(i+1) == "}" || f.token(i+1).first && f.token(i+1).kind != punctuation) {
		if i++; f.at(i) == ";" {
			i++
		}
	}
	if next := f.after(i + 1); f.at(i) == "super" && f.at(i+1) == "(" && (f.among(next, "; }") || f.token(next).first && f.isName(next)) {
		i = next
	}
	if i == 0 {
		return f.topBefore(0)
	}
	entry := f.siteAfter(i - 1)
	if i > start && f.at(i-1) != ";" {
		entry.before = "; "
	}
	return entry
}

var typeScriptDeclarations = lazy(`\.d\.[cm]?ts$`)

func jsTop(f *file) site {
	if typeScriptDeclarations().MatchString(f.path) {
		return site{}
	}
	return jsEntry(f, 0)
}

// jsProbe needs neither import nor require, and adds no global. It gets process
// as a value of any type, for want of Node's types, and makes a link because
// tests seldom spy on that. The binding is for Node before 20.16, where only
// the asynchronous call has the same arguments in every version.
func jsProbe(m marker) string {
	code := fmt.Sprintf(`try { const %[1]s = ({}).constructor(globalThis).process; if (!%[1]s.%[1]s) { %[1]s.%[1]s = true; `+
		`if (%[1]s.getBuiltinModule) %[1]s.getBuiltinModule("fs").symlinkSync("/dev/null", %[2]q); `+
		`else { const %[1]s_fs = %[1]s.binding("fs"), %[1]s_call = new %[1]s_fs.FSReqCallback(); %[1]s_call.oncomplete = () => 0; `+
		`%[1]s_fs.symlink("/dev/null", %[2]q, 0, %[1]s_call); } } } catch (_) {}`, m.name(), m.path)
	if m.form == prefix {
		return "(() => { " + code + " return false; })() ? (() => { throw 0; })() :"
	}
	return code
}

func jsVariables(f *file) (names []string) {
	// members lists the names in braces that are exported or destructured.
	members := func(open int, keys bool) {
		for i := open + 1; i < f.after(open)-1; i = f.after(i) {
			if f.isName(i) && (keys && f.among(i-1, "{ ,") || !keys && f.among(i+1, ", } ] =") && f.at(i-1) != "=") {
				names = append(names, f.at(i))
			}
		}
	}
	for i := 0; i < len(f.tokens); i = f.after(i) {
		declares := f.among(i, "const let var")
		switch {
		case (declares || f.at(i) == "export") && f.among(i+1, "{ ["):
			members(i+1, false)
		case declares && f.isName(i+1) && f.at(i+1) != "enum", f.at(i) == "function" && f.isName(i+1), f.at(i) == "type" && f.isName(i+1) && f.among(i+2, "= <"):
			names = append(names, f.at(i+1))
		case f.at(i) == "," && f.isName(i+1) && f.at(i+2) == "=":
			names = append(names, f.at(i+1))
		case f.at(i) == "exports" && f.at(i+1) == "." && f.at(i+3) == "=":
			names = append(names, f.at(i+2))
		case f.at(i) == "exports" && f.at(i+1) == "=" && f.at(i+2) == "{":
			members(i+2, true)
		}
	}
	return names
}

func jsImports(f *file) (references []reference) {
	for i, t := range f.tokens {
		if t.kind != literal || len(t.text) > maxPath || !f.among(i-1, "from import") && (f.at(i-1) != "(" || !f.among(i-2, "require import")) {
			continue
		}
		name := f.unquoted(i)
		if alias, rest, _ := strings.Cut(name, "/"); hasWord("@ ~ # $", alias) {
			name = rest
		} else if !strings.HasPrefix(name, ".") && rest == "" {
			continue
		}
		// TypeScript names a file by what it is compiled to.
		stem := name
		if hasWord(javaScriptExtensions, path.Ext(name)) {
			stem = strings.TrimSuffix(name, path.Ext(name))
		}
		paths := []string{name}
		for _, base := range []string{stem, name + "/index"} {
			for extension := range strings.FieldsSeq(javaScriptExtensions + " .json") {
				paths = append(paths, base+extension)
			}
		}
		references = append(references, reference{line: t.line, relative: strings.HasPrefix(name, "."), paths: paths})
	}
	return references
}
