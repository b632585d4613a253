// Package shell describes shell scripts.
package shell

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/lang/scan"
)

// Language is the entry in package languages.
var Language = lang.Language{
	Files: map[lang.Class]string{
		lang.Code:         "*.{sh,bash}",
		lang.OtherSource:  "*.bats",
		lang.ShellScript:  "*.{,ba,z}sh",
		lang.TestFile:     lang.TestNames("{sh,bash}") + "*.bats t/**.sh",
		lang.SpecCode:     "*.{sh,bash}",
		lang.LintSettings: "{,.}shellcheckrc",
	},
	Phrases: map[lang.Phrase]string{
		lang.CheckProgram:  `(ba)?sh|shellcheck`,
		lang.FrameworkCall: `then|fi|command|cd|dirname|printf|declare|typeset|exit|echo|source|set|grep|true|false|\.`,
		lang.ReadsText:     `\b(cat|awk|sed|head|tail)\b|\$\(<`,
	},
	Proof:    lang.Proof{Tripwires: map[string]string{".sh": "exit 97", ".bash": "exit 97"}},
	Syntaxes: []*scan.Syntax{&shellSyntax},
}

//go:embed check.bash
var check string

var shellSyntax = scan.Syntax{
	Extensions:     ".sh .bash",
	Checker:        "shell",
	Check:          check,
	Interpreters:   "sh bash dash ash ksh zsh",
	LineComments:   []string{"#"},
	StrictNewlines: true,
	Literal:        shellWord,
	Functions:      shellFunctions,
	Variables:      shellVariables,
	TopLevel:       func(f *scan.File) scan.Site { return f.TopBefore(0) },
	Probe:          shellProbe,
	Imports:        shellImports,
	HoldsTests:     scan.Lazy(`(?m)^\s*(assert\w* |(function )?test\w+ ?\(\))`),
}

var shellHeredoc = scan.Lazy(`^<<-?[ \t]*['"\\]?([^\s'";&|<>()]+)['"]?`)

// shellWord scans a whole word, with its quotes and expansions.
func shellWord(s *scan.Scanner) scan.Kind {
	const separators = " \t\n;&|()<>"
	switch {
	case s.Has("<<<"):
		s.Skip(3)
		return scan.Punctuation
	case s.Has("<<"):
		if m := s.Match(shellHeredoc); m != nil {
			s.Heredocs = append(s.Heredocs, m[1])
			s.Skip(len(m[0]))
			return scan.Literal
		}
		return scan.None
	case s.Has("(("):
		s.Balanced('(', ')')
		return scan.Literal
	case strings.IndexByte(separators+"#", s.Peek(0)) >= 0:
		return scan.None
	}
	for !s.Done() && strings.IndexByte(separators, s.Peek(0)) < 0 {
		if s.Quoted(scan.Quoting{Open: "'", Close: "'", Raw: true, Multiline: true}, scan.Quoting{Open: "$'", Close: "'", Multiline: true}) == scan.None {
			shellPart(s)
		}
	}
	return scan.Word
}

// shellPart scans an expansion, a string in double quotes or one character.
func shellPart(s *scan.Scanner) {
	if s.Nesting++; s.Nesting > scan.MaxNesting {
		s.Pos = len(s.Text)
	}
	until := func(open int, shut byte) {
		for s.Skip(open); !s.Done() && s.Peek(0) != shut; {
			if shut == '"' || s.Try(func() bool { return shellQuote(s) }) == scan.None {
				shellPart(s)
			}
		}
		s.Skip(1)
	}
	switch {
	case s.Has(`\`):
		s.Skip(2)
	case s.Has(`"`):
		until(1, '"')
	case s.Has("${"):
		until(2, '}')
	case s.Has("$(("):
		s.Skip(1)
		s.Balanced('(', ')')
	case s.Has("$("):
		s.Skip(1)
		s.EmbeddedCode("(", ")")
	case s.Quoted(scan.Quoting{Open: "`", Close: "`", Multiline: true}) == scan.None:
		s.Skip(1)
	}
	s.Nesting--
}

// shellQuote scans single quotes that end on their line. In "${a:-it's}" a lone one is only a character.
func shellQuote(s *scan.Scanner) bool {
	start := s.Pos
	return s.Quoted(scan.Quoting{Open: "'", Close: "'", Raw: true}) != scan.None && s.Pos > start+1 && s.Peek(-1) == '\''
}

func shellFunctions(f *scan.File) (functions []scan.Function) {
	for i, t := range f.Tokens {
		body := i + 1
		if f.At(body) == "(" && f.At(body+1) == ")" {
			body += 2
		} else if f.At(i-1) != "function" {
			continue
		}
		if t.Kind == scan.Word && !strings.HasSuffix(t.Text, "=") && f.OneOf(body, "{ (") {
			functions = append(functions, f.Block(t.Text, i, body, f.SiteAfter(body)))
		}
	}
	return functions
}

// shellProbe restores $?, which a function may start by reading.
func shellProbe(m scan.Marker) string {
	return fmt.Sprintf(`agentfix_status=$?; agentfix_restore() { return "$agentfix_status"; }; true >>%s; agentfix_restore && :;`, m.Path)
}

var shellAssignment = scan.Lazy(`^([A-Za-z_]\w*)=`)

func shellVariables(f *scan.File) (names []string) {
	for i, t := range f.Tokens {
		if t.Depth == 0 && (t.First || f.OneOf(i-1, "; export readonly declare -r -a -A -x")) {
			if m := shellAssignment().FindStringSubmatch(t.Text); m != nil {
				names = append(names, m[1])
			}
		}
	}
	return names
}

func shellImports(f *scan.File) (references []scan.Reference) {
	for i, t := range f.Tokens {
		if !f.OneOf(i, ". source") || !t.First && !f.OneOf(i-1, "; && || { ( then else do") {
			continue
		}
		// What an expansion stands for is not known: it is taken to be a directory near the script.
		name := strings.NewReplacer(`"`, "", "'", "").Replace(f.At(i + 1))
		if expansion := strings.LastIndexAny(name, "$)}`"); expansion >= 0 {
			_, name, _ = strings.Cut(name[expansion:], "/")
		}
		references = append(references, scan.Reference{Line: t.Line, Paths: []string{name}})
	}
	return references
}
