// Package php describes PHP.
package php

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
		lang.Code:        "*.php",
		lang.TestFile:    lang.TestNames("php") + "Tests/**.php",
		lang.SharedTests: "*Test.php",
		lang.Harness:     "phpunit{.xml,.xml.dist,.dist.xml}",
		lang.CacheDir:    ".phpunit.cache",
		lang.ToolOutput:  ".phpunit.result.cache",
		lang.ProjectRoot: "composer.json",
		lang.Manifest:    "composer.json",
		lang.Lockfile:    "composer.lock",
	},
	Outputs: map[string]string{"vendor": "composer.json"},
	Phrases: map[lang.Phrase]string{
		lang.CheckProgram:   `composer|php`,
		lang.StartsTests:    `(?m:^\s*(exec |php )?\S*\bphpunit\b)`,
		lang.LibraryFrame:   `/vendor/|/share/php/`,
		lang.StackFrame:     `#\d+ |\S+\.php:\d+$`,
		lang.TestDefinition: `\bpublic function (test\w+)\(`,
		lang.CodeMistake:    `call to undefined method`,
	},
	Detect:   projects,
	Hosts:    "repo.packagist.org packagist.org",
	ProxyEnv: func(p lang.Proxy) []string { return []string{"COMPOSER_CAFILE=" + p.PEMFile} },
	Runner:   lang.Runner{Hooks: hooks},
	Home: lang.Home{
		Downloads: ".cache/composer .composer/cache",
		Variables: []lang.HomeVariable{
			{Name: "COMPOSER_HOME", Dir: ".composer"}, {Name: "COMPOSER_CACHE_DIR", Dir: ".cache/composer"},
		},
	},
	Tools: []lang.Tool{{
		Name: "php", Title: "PHP", Programs: []string{"php"}, Marker: "include/php",
		RootArgs: []string{"-r", "echo PHP_PREFIX;"}, Parts: []string{"bin", "include", "lib"},
		Conda: "php php>=8.5", // Older builds lack extensions that test runners need, such as mbstring.
	}},
	Syntaxes: []*scan.Syntax{&phpSyntax},
}

//go:embed check.bash
var check string

var phpSyntax = scan.Syntax{
	Extensions:    ".php",
	Checker:       "php",
	Check:         check,
	Interpreters:  "php",
	BlockComments: true,
	Literal:       phpLiteral,
	// Frameworks read annotations in documentation.
	Directive:           scan.Lazy(`(?s)^/\*\*.*[\s*]@[A-Z]`),
	Comment:             phpComment,
	Functions:           phpFunctions,
	DeclarationKeywords: "class interface trait enum const",
	Variables:           phpVariables,
	TopLevel:            phpTop,
	Probe:               phpProbe,
	Imports:             phpImports,
	HoldsTests:          scan.Lazy(`extends \S*TestCase\b|(?m)^(it|test)\(`),
}

var phpHeredoc = scan.Lazy(`^<<<[ \t]*['"]?(\w+)`)

// phpLiteral takes the text outside PHP's tags, with the tags, for a string.
func phpLiteral(s *scan.Scanner) scan.Kind {
	start := s.Pos
	switch {
	case len(s.Tokens) == 0 || s.Has("?>"):
		for s.SkipPast("<?"); !s.Done() && !s.Has("php") && !s.Has("="); {
			s.SkipPast("<?")
		}
		if s.Has("=") {
			s.Skip(1)
		} else {
			s.Skip(len("php"))
		}
		return scan.Literal
	case s.Has("//") || s.Has("#") && !s.Has("#["):
		for !s.Done() && !s.Has("\n") && !s.Has("?>") {
			s.Pos++
		}
		s.Comments = append(s.Comments, scan.Span{Start: start, End: s.Pos})
		return scan.Skipped
	case s.Has("<<<"):
		if m := s.Match(phpHeredoc); m != nil {
			for !s.Done() && (!s.Has(m[1]) || scan.IsWordByte(s.Peek(len(m[1])))) {
				s.SkipPast("\n")
				s.Pos = len(s.Text) - len(strings.TrimLeft(s.Rest(), " \t"))
			}
			s.Skip(len(m[1]))
			return scan.Literal
		}
	}
	return s.Quoted(scan.Quoting{Open: `"`, Close: `"`, Multiline: true}, scan.Quoting{Open: "'", Close: "'", Multiline: true})
}

func phpComment(text, line string) string {
	comment := "/* " + strings.ReplaceAll(line, "*/", "* /") + " */"
	if strings.LastIndex(text, "?>") >= max(strings.LastIndex(text, "<?php"), strings.LastIndex(text, "<?=")) {
		return "<?php " + comment + " ?>"
	}
	return comment
}

func phpFunctions(f *scan.File) (functions []scan.Function) {
	for i := range f.Tokens {
		if !f.OneOf(i, "function fn") || f.OneOf(i-1, "use -> ::") {
			continue
		}
		name := i + 1
		if f.At(name) == "&" {
			name++
		}
		start := f.DeclarationStart(i)
		if f.At(name) == "(" {
			if name = i - 2; f.At(i-1) == "static" {
				name--
			}
			if start = name; !f.OneOf(name+1, "= =>") || f.Token(name).Kind == scan.Punctuation {
				continue
			}
		}
		for start < i && f.IsLiteral(start) && start != name {
			start++
		}
		switch body, called := f.Seek(i+1, "{ ; =>"), strings.TrimPrefix(f.Unquoted(name), "$"); f.At(body) {
		case "{":
			functions = append(functions, f.Block(called, start, body, f.SiteAfter(body)))
		case "=>":
			functions = append(functions, f.Function(called, start, f.ExpressionEnd(body+1), f.PrefixOf(body+1)))
		}
	}
	return functions
}

// phpTop comes after the statements that must be first.
func phpTop(f *scan.File) scan.Site {
	if !strings.HasSuffix(f.At(0), "<?php") {
		return scan.Site{}
	}
	last := 0
	for f.OneOf(last+1, "declare namespace") {
		if last = f.Seek(last+1, "; {"); last < 0 {
			return scan.Site{}
		}
	}
	return f.SiteAfter(last)
}

// phpProbe remembers in a constant, which tests that compare globals do not see.
func phpProbe(m scan.Marker) string {
	code := fmt.Sprintf(`\defined('%[1]s') || \define('%[1]s', \is_dir('%[2]s') || @\mkdir('%[2]s'))`, m.Name(), m.Path)
	if m.Form == scan.Prefix {
		return "((" + code + ") ? null : null) ??"
	}
	return code + ";"
}

func phpVariables(f *scan.File) (names []string) {
	for i, t := range f.Tokens {
		if t.Depth == 0 && t.Text[0] == '$' && f.At(i+1) == "=" {
			names = append(names, t.Text[1:])
		} else if t.Text == "define" && f.IsLiteral(i+2) {
			names = append(names, f.Unquoted(i+2))
		}
	}
	return names
}

func phpImports(f *scan.File) (references []scan.Reference) {
	for i, t := range f.Tokens {
		if !f.OneOf(i, "require require_once include include_once use") {
			continue
		}
		end := f.Seek(i, "; as")
		if end < 0 || f.Token(end).Start-t.End() > scan.MaxPath {
			continue
		}
		if t.Text == "use" {
			// The first part of a namespace usually stands for a source root.
			name := strings.Trim(strings.ReplaceAll(f.Text[t.End():f.Token(end).Start], `\`, "/"), " /") + ".php"
			_, rest, _ := strings.Cut(name, "/")
			references = append(references, scan.Reference{Line: t.Line, Paths: []string{name, rest}})
			continue
		}
		if f.At(end-1) == ")" {
			end--
		}
		references = append(references, scan.Reference{Line: t.Line, Paths: []string{f.Unquoted(end - 1)}})
	}
	return references
}
