package source

import (
	"fmt"
	"path"
	"strings"
)

var rust = language{
	extensions:     ".rs",
	checker:        "rust",
	lineComments:   []string{"//"},
	blockComments:  true,
	nestedComments: true,
	literal:        rustLiteral,
	functions:      rustFunctions,
	declarers:      "struct enum union trait type mod",
	variables:      rustVariables,
	probe:          rustProbe,
	imports:        rustImports,
}

var (
	rustRawString = lazy(`^[bc]?r(#*)"`)
	// rustCharacter leaves out lifetimes, which start alike.
	rustCharacter = lazy(`^'(\\.[^']*|[^\\])'`)
)

func rustLiteral(s *scanner) kind {
	switch c := s.peek(0); {
	case c == '\'':
		if m := s.match(rustCharacter); m != nil {
			s.skip(len(m[0]))
		} else {
			s.skip(1)
			s.skipWord()
		}
		return literal
	case c == 'r' || s.has("br") || s.has("cr"):
		if m := s.match(rustRawString); m != nil {
			return s.quoted(quoting{open: m[0], shut: `"` + m[1], raw: true, multiline: true})
		}
	}
	return s.quoted(quoting{open: `"`, shut: `"`, multiline: true})
}

func rustFunctions(f *file) (functions []Function) {
	// Without a main function of the usual kind, a program brings its own runtime, which std would clash with.
	ownRuntime := strings.Contains(f.text, "#[panic_handler]") || strings.Contains(f.text, "#![no_main]")
	for i, t := range f.tokens {
		if t.text != "fn" || !f.isName(i+1) {
			continue
		}
		name := i + 1
		if f.at(name+1) == "#" {
			name += 2 // A raw identifier.
		}
		body := f.seek(f.afterAngles(name+1), "{ ;")
		for n := 0; f.at(body) == "{" && (f.among(body-1, "< !") || f.at(f.after(body)) == ">") && f.near(n); n++ {
			body = f.seek(f.after(body), "{ ;")
		}
		if f.at(body) != "{" {
			continue
		}
		last := body
		for f.at(last+1) == "#" && f.at(last+2) == "!" {
			last = f.after(last+3) - 1
		}
		start, entry := f.declarationStart(i), f.siteAfter(last)
		if ownRuntime || rustConstant().MatchString(f.text[max(f.token(start).start, t.start-maxPath):t.start]) {
			entry = site{}
		}
		functions = append(functions, f.block(f.at(name), start, body, entry))
	}
	return functions
}

var rustConstant = lazy(`\bconst\s+(unsafe\s+)?(extern\s+("[^"]*"\s*)?)?$|\bnaked\b|\$`)

// rustProbe names std for itself, so that it works in a no_std library too.
func rustProbe(m marker) string {
	return fmt.Sprintf(`{ extern crate std as agentfix; static AGENTFIX: agentfix::sync::Once = agentfix::sync::Once::new(); `+
		`AGENTFIX.call_once(|| { let _ = agentfix::fs::create_dir(%q); }); };`, m.path)
}

func rustVariables(f *file) (names []string) {
	for i := range f.tokens {
		switch {
		case f.isName(i) && f.at(i+1) == ":" && (f.among(i-1, "const static") || f.at(i-2) == "static") && !f.among(i-2, "< ,"):
			names = append(names, f.at(i))
		case f.at(i-2) == "macro_rules" && f.isName(i):
			names = append(names, f.at(i))
		}
	}
	return names
}

var rustTestOnly = lazy(`^\[\s*cfg\s*\(.*(\btest\b|"test[-_]?\w*")`)

func rustImports(f *file) (references []reference) {
	// A module's children are in a directory named after it, unless it is the root of its own.
	dir := strings.TrimSuffix(path.Base(f.path), ".rs")
	if hasWord("mod lib main", dir) {
		dir = "."
	}
	testOnly, named := false, ""
	for i := 0; i < len(f.tokens); i = f.after(i) {
		switch {
		case f.at(i) == "[" && f.among(i-1, "# !"):
			attribute := f.text[f.token(i).start:f.token(f.after(i)-1).end()]
			if rustTestOnly().MatchString(attribute) && !strings.Contains(attribute, "not(test)") {
				if testOnly = true; f.at(i-1) == "!" {
					return nil
				}
			}
			if f.at(i+1) == "path" {
				named = f.unquoted(i + 3)
			}
		case f.at(i) == "mod" && f.at(i+2) == ";" && !testOnly:
			paths := []string{path.Join(dir, f.at(i+1)+".rs"), path.Join(dir, f.at(i+1), "mod.rs")}
			if named != "" {
				paths = []string{named}
			}
			references = append(references, reference{line: f.token(i).line, relative: true, paths: paths})
		case f.among(i, "; {"):
			testOnly, named = false, ""
		}
	}
	return references
}
