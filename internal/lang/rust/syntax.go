package rust

import (
	_ "embed"
	"fmt"
	"path"
	"strings"

	"github.com/agentfix/agentfix/internal/lang/scan"
)

//go:embed check.bash
var check string

var rustSyntax = scan.Syntax{
	Extensions:          ".rs",
	Checker:             "rust",
	Check:               check,
	LineComments:        []string{"//"},
	BlockComments:       true,
	NestedComments:      true,
	Literal:             rustLiteral,
	Functions:           rustFunctions,
	DeclarationKeywords: "struct enum union trait type mod",
	Variables:           rustVariables,
	Probe:               rustProbe,
	Imports:             rustImports,
}

var (
	rustRawString = scan.Lazy(`^[bc]?r(#*)"`)
	// rustCharacter leaves out lifetimes, which start alike.
	rustCharacter = scan.Lazy(`^'(\\.[^']*|[^\\])'`)
)

func rustLiteral(s *scan.Scanner) scan.Kind {
	switch c := s.Peek(0); {
	case c == '\'':
		if m := s.Match(rustCharacter); m != nil {
			s.Skip(len(m[0]))
		} else {
			s.Skip(1)
			s.SkipWord()
		}
		return scan.Literal
	case c == 'r' || s.Has("br") || s.Has("cr"):
		if m := s.Match(rustRawString); m != nil {
			return s.Quoted(scan.Quoting{Open: m[0], Close: `"` + m[1], Raw: true, Multiline: true})
		}
	}
	return s.Quoted(scan.Quoting{Open: `"`, Close: `"`, Multiline: true})
}

func rustFunctions(f *scan.File) (functions []scan.Function) {
	// Without a main function of the usual kind, a program brings its own runtime, which std would clash with.
	ownRuntime := strings.Contains(f.Text, "#[panic_handler]") || strings.Contains(f.Text, "#![no_main]")
	for i, t := range f.Tokens {
		if t.Text != "fn" || !f.IsName(i+1) {
			continue
		}
		name := i + 1
		if f.At(name+1) == "#" {
			name += 2 // A raw identifier.
		}
		body := f.Seek(f.AfterAngles(name+1), "{ ;")
		for n := 0; f.At(body) == "{" && (f.OneOf(body-1, "< !") || f.At(f.After(body)) == ">") && f.MaySearch(n); n++ {
			body = f.Seek(f.After(body), "{ ;")
		}
		if f.At(body) != "{" {
			continue
		}
		last := body
		for f.At(last+1) == "#" && f.At(last+2) == "!" {
			last = f.After(last+3) - 1
		}
		start, entry := f.DeclarationStart(i), f.SiteAfter(last)
		if ownRuntime || rustConstant().MatchString(f.Text[max(f.Token(start).Start, t.Start-scan.MaxPath):t.Start]) {
			entry = scan.Site{}
		}
		functions = append(functions, f.Block(f.At(name), start, body, entry))
	}
	return functions
}

var rustConstant = scan.Lazy(`\bconst\s+(unsafe\s+)?(extern\s+("[^"]*"\s*)?)?$|\bnaked\b|\$`)

// rustProbe names std for itself, so that it works in a no_std library too.
func rustProbe(m scan.Marker) string {
	return fmt.Sprintf(`{ extern crate std as agentfix; static AGENTFIX: agentfix::sync::Once = agentfix::sync::Once::new(); `+
		`AGENTFIX.call_once(|| { let _ = agentfix::fs::create_dir(%q); }); };`, m.Path)
}

func rustVariables(f *scan.File) (names []string) {
	for i := range f.Tokens {
		switch {
		case f.IsName(i) && f.At(i+1) == ":" && (f.OneOf(i-1, "const static") || f.At(i-2) == "static") && !f.OneOf(i-2, "< ,"):
			names = append(names, f.At(i))
		case f.At(i-2) == "macro_rules" && f.IsName(i):
			names = append(names, f.At(i))
		}
	}
	return names
}

var rustTestOnly = scan.Lazy(`^\[\s*cfg\s*\(.*(\btest\b|"test[-_]?\w*")`)

func rustImports(f *scan.File) (references []scan.Reference) {
	// A module's children are in a directory named after it, unless it is the root of its own.
	dir := strings.TrimSuffix(path.Base(f.Path), ".rs")
	if scan.HasWord("mod lib main", dir) {
		dir = "."
	}
	testOnly, named := false, ""
	for i := 0; i < len(f.Tokens); i = f.After(i) {
		switch {
		case f.At(i) == "[" && f.OneOf(i-1, "# !"):
			attribute := f.Text[f.Token(i).Start:f.Token(f.After(i)-1).End()]
			if rustTestOnly().MatchString(attribute) && !strings.Contains(attribute, "not(test)") {
				if testOnly = true; f.At(i-1) == "!" {
					return nil
				}
			}
			if f.At(i+1) == "path" {
				named = f.Unquoted(i + 3)
			}
		case f.At(i) == "mod" && f.At(i+2) == ";" && !testOnly:
			paths := []string{path.Join(dir, f.At(i+1)+".rs"), path.Join(dir, f.At(i+1), "mod.rs")}
			if named != "" {
				paths = []string{named}
			}
			references = append(references, scan.Reference{Line: f.Token(i).Line, Relative: true, Paths: paths})
		case f.OneOf(i, "; {"):
			testOnly, named = false, ""
		}
	}
	return references
}
