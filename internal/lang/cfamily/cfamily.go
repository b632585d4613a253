// Package cfamily describes C and C++.
package cfamily

import (
	"embed"
	"fmt"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/lang/scan"
)

//go:embed hooks
var hooks embed.FS

// Language is the entry in package languages.
var Language = lang.Language{
	CI: ciRules,
	Files: map[lang.Class]string{
		lang.Code:         "*.{c,h,cc,cpp,hpp}",
		lang.OtherCode:    "*.cxx",
		lang.OtherSource:  "*.{hc,hxx}",
		lang.TestFile:     lang.TestNames("{c,cc,cpp}"),
		lang.Harness:      "CMakeLists.txt *.cmake CMakePresets.json meson.{build,options} meson_options.txt",
		lang.BuildFile:    "configure{,.ac} Makefile.{am,in} *.wrap",
		lang.CacheDir:     buildDir + " CMakeFiles",
		lang.CacheMarker:  "CMakeCache.txt .ninja_log",
		lang.ToolOutput:   "*.{gcda,gcno,profraw}",
		lang.BuildScript:  "cmakelists.txt *.cmake meson.{build,options} meson_options.txt",
		lang.CompiledUnit: "*.{c,cc,cpp,cxx,h,hpp,o}",
	},
	Outputs: map[string]string{"build": "CMakeLists.txt"},
	Phrases: map[lang.Phrase]string{lang.CheckProgram: `cmake|ctest|meson|ninja`},
	Detect:  projects,
	Hosts:   "wrapdb.mesonbuild.com",
	Runner: lang.Runner{
		Hooks: hooks, Shims: "cmake:build ctest:build meson:build ninja:build make:build", Settings: settings,
		Parsers: map[string]lang.Parser{"ctest": parseResults},
	},
	Syntaxes: []*scan.Syntax{&cSyntax},
}

//go:embed check.bash
var check string

var cSyntax = scan.Syntax{
	Extensions:    ".c .h .cc .cpp .cxx .hh .hpp .hxx",
	Checker:       "c",
	Check:         check,
	LineComments:  []string{"//"},
	BlockComments: true,
	Literal:       cLiteral,
	// C89 has no other kind, and a backslash would continue that one.
	Comment: func(_, line string) string {
		return "/* " + strings.NewReplacer("*/", "* /", "/*", "/ *").Replace(line) + " */"
	},
	Functions:           cFunctions,
	DeclarationKeywords: "struct class enum union namespace",
	Variables:           cVariables,
	// It is a declaration, so that the body's own declarations may follow.
	Probe: func(m scan.Marker) string {
		return fmt.Sprintf("int %s __attribute__((__unused__)) = %s(%d, %q);", m.Name(), m.ID, m.Index, m.Path)
	},
	ProbeSupport: cSupport,
	Imports:      cIncludes,
	HoldsTests:   scan.Lazy(`(?m)^(int main\(|TEST(_[A-Z]+)?\()`),
}

var cRawString = scan.Lazy(`^(?:u8|[uUL])?R"([^ ()\\\n]{0,16})\(`)

func cLiteral(s *scan.Scanner) scan.Kind {
	switch c := s.Peek(0); {
	case c == '#' && s.Newline:
		cDirective(s)
		return scan.Skipped
	case scan.IsDigit(c):
		for s.SkipWord(); s.Peek(0) == '\'' && scan.IsWordByte(s.Peek(1)); s.SkipWord() {
			s.Pos++
		}
		return scan.Word
	case c == 'R' || s.Peek(1) == 'R' || s.Has("u8R"):
		if m := s.Match(cRawString); m != nil {
			return s.Quoted(scan.Quoting{Open: m[0], Close: ")" + m[1] + `"`, Raw: true, Multiline: true})
		}
	}
	return s.Quoted(scan.DoubleQuoted, scan.SingleQuoted)
}

func cDirective(s *scan.Scanner) {
	start := s.Pos
	for !s.Done() && s.Peek(0) != '\n' {
		comments := len(s.Comments)
		switch {
		case s.Has("\\\n") || s.Has("\\\r\n"):
			s.SkipPast("\n")
		case s.Comment():
			// The line breaks that would be left of it would end the directive.
			if c := s.Comments[comments]; strings.Contains(s.Text[c.Start:c.End], "\n") && s.Peek(0) != '\n' {
				s.Comments = s.Comments[:comments]
			}
		case s.Quoted(scan.DoubleQuoted, scan.SingleQuoted) == scan.None:
			s.Pos++
		}
	}
	s.Directives = append(s.Directives, scan.Span{Start: start, End: s.Pos})
}

const (
	// cSpecifiers take parentheses in a declaration, without being its name.
	cSpecifiers = "__attribute__ __attribute __declspec alignas decltype noexcept throw requires asm __asm__ __asm typeof __typeof__ explicit"
	cTypes      = "struct class union enum namespace"
)

var cConstant = scan.Lazy(`(?i)const(expr|eval)|\bnaked\b|__(device|global)__`)

func cFunctions(f *scan.File) (functions []scan.Function) {
	for i := 0; i < len(f.Tokens); i++ {
		name, open := f.At(i), i+1
		if name == "operator" {
			if open = f.Seek(f.After(i+1), "("); open < 0 {
				continue
			}
			name = strings.Join(strings.Fields(f.Text[f.Token(i).Start:f.Token(open).Start]), "")
		}
		if !f.IsName(i) || f.At(open) != "(" || scan.HasWord(cSpecifiers+" if for while switch catch sizeof constexpr", name) || f.OneOf(i-1, cTypes+" = new") {
			continue
		}
		body := cBody(f, f.After(open))
		if body < 0 {
			continue
		}
		if f.At(i-1) == "~" {
			name = "~" + name
		}
		// The branches of an #if may each open a brace that is closed once.
		last := f.After(body) - 1
		for last < len(f.Tokens)-1 && f.Token(body).Partner < 0 && (f.At(last) != "}" || f.Indent(last) != "") {
			last++
		}
		start, entry := f.DeclarationStart(i), f.SiteAfter(body)
		for j := start; j < body && f.MaySearch(j-start); j++ {
			if f.IsName(j) && cConstant().MatchString(f.At(j)) {
				entry = scan.Site{}
			}
		}
		functions = append(functions, f.Function(name, start, last, entry))
		i = last
	}
	return functions
}

// cBody finds the body of a function whose parameters end before i, or returns -1.
func cBody(f *scan.File, i int) int {
	initializers, trailing := false, false
	for n := 0; f.MaySearch(n) && i < len(f.Tokens); i, n = f.After(i), n+1 {
		switch {
		case f.At(i) == "{" && (!initializers || f.OneOf(i-1, ") } ...")):
			return i
		case f.OneOf(i, "; = ) ] } extern public private protected "+cTypes), f.At(i) == "," && !initializers && !trailing:
			return -1
		case f.At(i) == ":":
			initializers = true
		case f.OneOf(i, "-> requires"):
			trailing = true
		case f.At(i) == "(" && !initializers && !trailing && !f.OneOf(i-1, cSpecifiers) && f.At(i-1) != strings.ToUpper(f.At(i-1)):
			// What came first was a macro, and this is the function.
			return -1
		}
	}
	return -1
}

// cSupport includes no header, since a file may choose what headers declare. The
// helper is weak, as a header brings it into many objects, and it leaves errno as it was.
func cSupport(f *scan.File, id string, probes int) []scan.Edit {
	start := len(f.Text) - len(strings.TrimPrefix(f.Text, scan.ByteOrderMark))
	return []scan.Edit{scan.Insert(start, fmt.Sprintf(`#ifndef %[1]s_defined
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
	cDefine      = scan.Lazy(`^#\s*define\s+(\w+)`)
	cInclude     = scan.Lazy(`^#\s*include\s*["<]([^">]+)`)
	cConditional = scan.Lazy(`^#\s*(if|else|elif|endif)`)
	cIfTesting   = scan.Lazy(`^#\s*if(def)?\s[^!]*(\b|_|UNIT|SELF)TEST`)
)

func cVariables(f *scan.File) (names []string) {
	for _, d := range f.Directives {
		if m := cDefine().FindStringSubmatch(f.Text[d.Start:d.End]); m != nil {
			names = append(names, m[1])
		}
	}
	value := false
	for i := 0; i < len(f.Tokens); i = f.After(i) {
		if value = f.At(i) == "=" || value && !f.OneOf(i, "; ,"); !value && f.IsName(i) && f.OneOf(i+1, "= ; , [ (") && !f.OneOf(i, cSpecifiers) &&
			(f.IsName(i-1) || f.OneOf(i-1, "* & } , >")) {
			names = append(names, f.At(i))
		}
	}
	return names
}

func cIncludes(f *scan.File) (references []scan.Reference) {
	// testing is the depth of the conditional that holds only for tests, if any.
	depth, testing := 0, 0
	for _, d := range f.Directives {
		text := f.Text[d.Start:d.End]
		if m := cInclude().FindStringSubmatch(text); m != nil && testing == 0 {
			references = append(references, scan.Reference{Line: f.LineOf(d.Start), Paths: m[1:]})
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
