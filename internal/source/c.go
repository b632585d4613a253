package source

import (
	"fmt"
	"strings"
)

var cFamily = language{
	extensions:    ".c .h .cc .cpp .cxx .hh .hpp .hxx",
	checker:       "c",
	lineComments:  []string{"//"},
	blockComments: true,
	literal:       cLiteral,
	// C89 has no other kind, and a backslash would continue that one.
	comment: func(_, line string) string {
		return "/* " + strings.NewReplacer("*/", "* /", "/*", "/ *").Replace(line) + " */"
	},
	functions: cFunctions,
	declarers: "struct class enum union namespace",
	variables: cVariables,
	// It is a declaration, so that the body's own declarations may follow.
	probe: func(m marker) string {
		return fmt.Sprintf("int %s __attribute__((__unused__)) = %s(%d, %q);", m.name(), m.id, m.index, m.path)
	},
	support:    cSupport,
	imports:    cIncludes,
	holdsTests: lazy(`(?m)^(int main\(|TEST(_[A-Z]+)?\()`),
}

var cRawString = lazy(`^(?:u8|[uUL])?R"([^ ()\\\n]{0,16})\(`)

func cLiteral(s *scanner) kind {
	switch c := s.peek(0); {
	case c == '#' && s.newline:
		cDirective(s)
		return skipped
	case isDigit(c):
		for s.skipWord(); s.peek(0) == '\'' && isWordByte(s.peek(1)); s.skipWord() {
			s.pos++
		}
		return word
	case c == 'R' || s.peek(1) == 'R' || s.has("u8R"):
		if m := s.match(cRawString); m != nil {
			return s.quoted(quoting{open: m[0], shut: ")" + m[1] + `"`, raw: true, multiline: true})
		}
	}
	return s.quoted(doubleQuoted, singleQuoted)
}

func cDirective(s *scanner) {
	start := s.pos
	for !s.done() && s.peek(0) != '\n' {
		comments := len(s.comments)
		switch {
		case s.has("\\\n") || s.has("\\\r\n"):
			s.skipPast("\n")
		case s.comment():
			// The line breaks that would be left of it would end the directive.
			if c := s.comments[comments]; strings.Contains(s.text[c.start:c.end], "\n") && s.peek(0) != '\n' {
				s.comments = s.comments[:comments]
			}
		case s.quoted(doubleQuoted, singleQuoted) == none:
			s.pos++
		}
	}
	s.directives = append(s.directives, span{start, s.pos})
}

const (
	// cSpecifiers take parentheses in a declaration, without being its name.
	cSpecifiers = "__attribute__ __attribute __declspec alignas decltype noexcept throw requires asm __asm__ __asm typeof __typeof__ explicit"
	cTypes      = "struct class union enum namespace"
)

var cConstant = lazy(`(?i)const(expr|eval)|\bnaked\b|__(device|global)__`)

func cFunctions(f *file) (functions []Function) {
	for i := 0; i < len(f.tokens); i++ {
		name, open := f.at(i), i+1
		if name == "operator" {
			if open = f.seek(f.after(i+1), "("); open < 0 {
				continue
			}
			name = strings.Join(strings.Fields(f.text[f.token(i).start:f.token(open).start]), "")
		}
		if !f.isName(i) || f.at(open) != "(" || hasWord(cSpecifiers+" if for while switch catch sizeof constexpr", name) || f.among(i-1, cTypes+" = new") {
			continue
		}
		body := cBody(f, f.after(open))
		if body < 0 {
			continue
		}
		if f.at(i-1) == "~" {
			name = "~" + name
		}
		// The branches of an #if may each open a brace that is closed once.
		last := f.after(body) - 1
		for last < len(f.tokens)-1 && f.token(body).mate < 0 && (f.at(last) != "}" || f.indent(last) != "") {
			last++
		}
		start, entry := f.declarationStart(i), f.siteAfter(body)
		for j := start; j < body && f.near(j-start); j++ {
			if f.isName(j) && cConstant().MatchString(f.at(j)) {
				entry = site{}
			}
		}
		functions = append(functions, f.function(name, start, last, entry))
		i = last
	}
	return functions
}

// cBody finds the body of a function whose parameters end before i, or returns -1.
func cBody(f *file, i int) int {
	initializers, trailing := false, false
	for n := 0; f.near(n) && i < len(f.tokens); i, n = f.after(i), n+1 {
		switch {
		case f.at(i) == "{" && (!initializers || f.among(i-1, ") } ...")):
			return i
		case f.among(i, "; = ) ] } extern public private protected "+cTypes), f.at(i) == "," && !initializers && !trailing:
			return -1
		case f.at(i) == ":":
			initializers = true
		case f.among(i, "-> requires"):
			trailing = true
		case f.at(i) == "(" && !initializers && !trailing && !f.among(i-1, cSpecifiers) && f.at(i-1) != strings.ToUpper(f.at(i-1)):
			// What came first was a macro, and this is the function.
			return -1
		}
	}
	return -1
}

// cSupport includes no header, since a file may choose what headers declare. The
// helper is weak, as a header brings it into many objects, and it leaves errno as it was.
func cSupport(f *file, id string, probes int) []edit {
	start := len(f.text) - len(strings.TrimPrefix(f.text, byteOrderMark))
	return []edit{insert(start, fmt.Sprintf(`#ifndef %[1]s_defined
#define %[1]s_defined
extern int %[1]s_mkdir(const char *, unsigned) __asm__("mkdir");
extern int *%[1]s_errno(void) __asm__("__errno_location");
int %[1]s(int, const char *);
__attribute__((__weak__)) int %[1]s(int agentfix_i, const char *agentfix_mark) {
	static char agentfix_seen[%[2]d];
	if (!__atomic_load_n(&agentfix_seen[agentfix_i], __ATOMIC_RELAXED)) {
		int agentfix_saved = *%[1]s_errno();
		%[1]s_mkdir(agentfix_mark, 0755);
		*%[1]s_errno() = agentfix_saved;
		__atomic_store_n(&agentfix_seen[agentfix_i], 1, __ATOMIC_RELAXED);
	}
	return 0;
}
#endif
#line 1
`, id, probes))}
}

var (
	cDefine      = lazy(`^#\s*define\s+(\w+)`)
	cInclude     = lazy(`^#\s*include\s*["<]([^">]+)`)
	cConditional = lazy(`^#\s*(if|else|elif|endif)`)
	cIfTesting   = lazy(`^#\s*if(def)?\s[^!]*(\b|_|UNIT|SELF)TEST`)
)

func cVariables(f *file) (names []string) {
	for _, d := range f.directives {
		if m := cDefine().FindStringSubmatch(f.text[d.start:d.end]); m != nil {
			names = append(names, m[1])
		}
	}
	value := false
	for i := 0; i < len(f.tokens); i = f.after(i) {
		if value = f.at(i) == "=" || value && !f.among(i, "; ,"); !value && f.isName(i) && f.among(i+1, "= ; , [ (") && !f.among(i, cSpecifiers) &&
			(f.isName(i-1) || f.among(i-1, "* & } , >")) {
			names = append(names, f.at(i))
		}
	}
	return names
}

func cIncludes(f *file) (references []reference) {
	// testing is the depth of the conditional that holds only for tests, if any.
	depth, testing := 0, 0
	for _, d := range f.directives {
		text := f.text[d.start:d.end]
		if m := cInclude().FindStringSubmatch(text); m != nil && testing == 0 {
			references = append(references, reference{line: f.lineOf(d.start), paths: m[1:]})
		} else if m := cConditional().FindStringSubmatch(text); m != nil && m[1] == "if" {
			if depth++; testing == 0 && cIfTesting().MatchString(text) {
				testing = depth
			}
		} else if m != nil {
			if testing == depth {
				testing = 0
			}
			if m[1] == "endif" {
				depth--
			}
		}
	}
	return references
}
