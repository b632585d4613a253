// Package ruby describes Ruby.
package ruby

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
		lang.Code:            "*.rb",
		lang.Script:          "*.rb",
		lang.OtherSource:     "*.erb",
		lang.TestFile:        lang.TestNames("rb") + "spec{,s}/{spec,rails}_helper.**",
		lang.SpecCode:        "*.rb",
		lang.ProjectRoot:     "Gemfile",
		lang.Manifest:        "Gemfile gems.rb *.gemspec",
		lang.Lockfile:        "Gemfile.lock gems.locked",
		lang.Harness:         "Rakefile .rspec",
		lang.SharedTests:     "{test,spec}_*.rb *_{test,spec}.rb",
		lang.ToolOutput:      ".rspec_status",
		lang.InstallerOutput: ".bundle/",
	},
	Phrases: map[lang.Phrase]string{
		lang.CheckProgram:      `bundle|rake|ruby|rubocop`,
		lang.FrameworkCall:     `def|respond_to`,
		lang.StartsTests:       `(?m:^\s*(bundle exec )?(rspec|rake test)\b)`,
		lang.LibraryFrame:      `/gems/|/lib/ruby/`,
		lang.StackFrame:        `\S+\.rb:\d+:in `,
		lang.MissingDependency: `cannot load such file|Could not find gem|ConnectionNotEstablished|ECONNREFUSED`,
		lang.CodeMistake:       `undefined (local variable or )?method|uninitialized constant`,
	},
	Tools: []lang.Tool{{
		Name: "ruby", Title: "Ruby", Programs: []string{"ruby", "gem", "bundle", "rake"}, Marker: "lib*/ruby/*/rubygems.rb",
		RootArgs: []string{"-e", "puts RbConfig::CONFIG['prefix']"}, Parts: []string{"bin", "include", "lib", "lib64"},
		Usual: "3.4", Image: "ruby:", ImageEnv: []string{"GEM_HOME=~/.gem", "BUNDLE_APP_CONFIG=.bundle"},
	}},
	Bins: ".rbenv/shims .rbenv/versions/*/bin .rubies/*/bin .rvm/rubies/*/bin /opt/rubies/*/bin",
	Home: lang.Home{
		Downloads: ".bundle/cache .gem/cache",
		Variables: []lang.HomeVariable{
			{Name: "GEM_HOME", Dir: ".gem", SearchPath: "GEM_PATH"},
			{Name: "BUNDLE_APP_CONFIG", Dir: ".bundle"}, {Name: "BUNDLE_PATH", Dir: ".gem"}, {Name: "BUNDLE_BIN", Dir: ".gem/bin"},
		},
	},
	Detect:   projects,
	Hosts:    "rubygems.org index.rubygems.org",
	Runner:   lang.Runner{Hooks: hooks, Settings: settings},
	Proof:    lang.Proof{Tripwires: map[string]string{".rb": "exit 97"}},
	Syntaxes: []*scan.Syntax{&rubySyntax},
}

//go:embed check.bash
var check string

var rubySyntax = scan.Syntax{
	Extensions:          ".rb .rake",
	Checker:             "ruby",
	Check:               check,
	Interpreters:        "ruby",
	LineComments:        []string{"#"},
	Literal:             rubyLiteral,
	Directive:           scan.Lazy(`^#\s*(-\*-.*)?\b(frozen[-_]string[-_]literal|(en)?coding|warn_indent|shareable_constant_value|typed)\s*:`),
	Functions:           rubyFunctions,
	DeclarationKeywords: "class module",
	Variables:           rubyVariables,
	TopLevel:            func(f *scan.File) scan.Site { return f.TopBefore(0) },
	Probe:               rubyProbe,
	Imports:             rubyImports,
	HoldsTests:          scan.Lazy(`(?m)^\s*((RSpec\.)?describe[ (]|def test_|test ["'])`),
}

var (
	rubyHeredoc = scan.Lazy("^<<[-~]?(?:([A-Za-z_]\\w*)|['\"`]([^'\"`\n]+)['\"`])")
	rubyPercent = scan.Lazy(`^%([qQwWiIrsx]?)([^\w\s=])`)
	// rubyLookalike matches globals, characters and symbols that look like the start of a string or a comment.
	rubyLookalike = scan.Lazy("^(?:\\$[^\\w\\s{]|\\?\\\\?[^\\w\\s]|:[/%`])")
)

func rubyLiteral(s *scan.Scanner) scan.Kind {
	start, c := s.Pos, s.Peek(0)
	switch {
	case (s.Pos == 0 || s.Peek(-1) == '\n') && s.Has("=begin"):
		s.SkipPast("\n=end")
		s.SkipTo("\n")
		s.Comments = append(s.Comments, scan.Span{Start: start, End: s.Pos})
		return scan.Skipped
	case s.Peek(-1) == '\n' && s.Has("__END__\n"):
		s.Pos = len(s.Text)
		return scan.Literal
	case c == '$' || c == ':' || c == '?' && rubyExpectsValue(s):
		if m := s.Match(rubyLookalike); m != nil {
			s.Skip(len(m[0]))
			return scan.Literal
		}
	case scan.IsWordByte(c):
		if s.SkipWord(); (s.Peek(0) == '?' || s.Peek(0) == '!') && s.Peek(1) != '=' {
			s.Pos++
		}
		return scan.Word
	case follows(s, "def .") && c == '`':
		return scan.None
	case c == '<' && s.Last().Text != "class" && rubyExpectsValue(s):
		if m := s.Match(rubyHeredoc); m != nil {
			s.Heredocs = append(s.Heredocs, m[1]+m[2])
			s.Skip(len(m[0]))
			return scan.Literal
		}
	case c == '/' && rubyExpectsValue(s):
		return s.Quoted(scan.Quoting{Open: "/", Close: "/", Multiline: true, Code: "#{"})
	case c == '%' && rubyExpectsValue(s):
		m := s.Match(rubyPercent)
		if m == nil {
			break
		}
		if i := strings.Index("([{<", m[2]); i >= 0 {
			s.Balanced(m[2][0], ")]}>"[i])
			return scan.Literal
		}
		return s.Quoted(scan.Quoting{Open: m[0], Close: m[2], Multiline: true})
	}
	return s.Quoted(scan.Quoting{Open: `"`, Close: `"`, Multiline: true, Code: "#{"}, scan.Quoting{Open: "'", Close: "'", Multiline: true},
		scan.Quoting{Open: "`", Close: "`", Multiline: true, Code: "#{"})
}

func follows(s *scan.Scanner, words string) bool { return scan.HasWord(words, s.Last().Text) }

// rubyExpectsValue reports whether an operand comes next. After a name it does
// if there is a space before it and none after, as in "puts /a/".
func rubyExpectsValue(s *scan.Scanner) bool {
	switch last := s.Last(); {
	case follows(s, "def ."):
		return false
	case s.Newline || follows(s, "if unless elsif when while until and or not return then else in"):
		return true
	case last.Kind == scan.Word:
		next := s.Peek(1)
		if s.Has("<<") {
			next = s.Peek(2)
		}
		return s.Peek(-1) == ' ' && !scan.IsDigit(last.Text[0]) && strings.IndexByte(" =\n", next) < 0
	default:
		return last.Kind != scan.Literal && !follows(s, ") ] }")
	}
}

// rubyFunctions finds the end of a method by its indentation, as too many constructs end in "end".
func rubyFunctions(f *scan.File) (functions []scan.Function) {
	type block struct{ function, indent int }
	var open []block
	for i, t := range f.Tokens {
		for len(open) > 0 && t.First && t.Kind != scan.Literal && len(f.Indent(i)) <= open[len(open)-1].indent && !f.OneOf(i, "rescue ensure else )") {
			functions[open[len(open)-1].function].End = f.Token(i - 1).LastLine()
			if t.Text == "end" && len(f.Indent(i)) == open[len(open)-1].indent {
				functions[open[len(open)-1].function].End = t.Line
			}
			open = open[:len(open)-1]
		}
		if t.Text != "def" || f.OneOf(i-1, ". :") && !t.First || f.At(i+1) == ":" {
			continue
		}
		name := i + 1
		if f.OneOf(name+1, ". ::") {
			name += 2
		}
		last := name
		for !f.OneOf(last+1, "( ;") && f.Token(last+1).Start == f.Token(last).End() && last < min(name+3, len(f.Tokens)-1) {
			last++
		}
		function := f.Function(f.Text[f.Token(name).Start:f.Token(last).End()], i, last, scan.Site{})
		if f.At(last+1) == "(" && !f.Token(last+1).First {
			last = f.After(last+1) - 1
		} else if f.At(last+1) != "=" {
			for n := 0; f.MaySearch(n) && f.At(last+1) != ";" && (!f.Token(last+1).First || f.At(last) == ","); n++ {
				last = f.After(last+1) - 1
			}
		}
		function.Entry = scan.Site{Form: scan.Statement, At: f.Token(last).End(), Before: "; "}
		if f.At(last+1) == "=" {
			function.Entry = f.PrefixOf(last + 2)
		}
		function.End = f.Token(last).Line
		line := f.Text[f.LineStarts[t.Line-1]:t.Start]
		open = append(open, block{function: len(functions), indent: len(line) - len(strings.TrimLeft(line, " \t"))})
		functions = append(functions, function)
	}
	for _, b := range open {
		functions[b.function].End = f.Token(len(f.Tokens) - 1).LastLine()
	}
	return functions
}

func rubyProbe(m scan.Marker) string {
	code := fmt.Sprintf("($%s ||= (::Dir.mkdir(%q) rescue 0))", m.Name(), m.Path)
	if m.Form == scan.Prefix {
		return "!" + code + " ? nil :"
	}
	return code + ";"
}

func rubyVariables(f *scan.File) (names []string) {
	for i, t := range f.Tokens {
		if t.First && t.Kind == scan.Word && f.At(i+1) == "=" && (f.Indent(i) == "" || 'A' <= t.Text[0] && t.Text[0] <= 'Z') {
			names = append(names, t.Text)
		}
	}
	return names
}

func rubyImports(f *scan.File) (references []scan.Reference) {
	for i, t := range f.Tokens {
		if !f.OneOf(i, "require require_relative load") {
			continue
		}
		name := i + 1
		if f.At(name) == "(" {
			name++
		}
		if f.IsLiteral(name) {
			references = append(references, scan.Reference{Line: t.Line, Relative: t.Text == "require_relative", Paths: []string{strings.TrimSuffix(f.Unquoted(name), ".rb") + ".rb"}})
		}
	}
	return references
}
