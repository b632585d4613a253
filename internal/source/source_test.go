package source_test

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfix/agentfix/internal/fuzztest"
	"github.com/agentfix/agentfix/internal/source"
)

func TestALanguageGoesByExtensionOrShebang(t *testing.T) {
	for text, want := range map[string]bool{
		"#!/bin/sh\n": true, "#!/usr/bin/env -S A=1 python3.12 -u\n": true, "#! /usr/bin/node": true, "#!/usr/bin/perl\n": false, "#!\n": false, "def f(): pass": false,
	} {
		if got := source.Known("bin/tool", text); got != want {
			t.Errorf("Known(%q) = %t", text, got)
		}
	}
	const text = "# Title  \n// words"
	if source.Known("a.md", text) || source.Code("a.md", text) != text || source.Comment("a.md", text, "a") != "" || !source.Known("a.tsx", "") {
		t.Error("Markdown is taken for code, or TSX is not")
	}
}

func TestCodeDropsProseAndKeepsStringsLineForLine(t *testing.T) {
	for name := range samples {
		text := sample(t, name)
		got := source.Code(name, text)
		if strings.Contains(got, "PROSE") || strings.Count(got, "kept") != strings.Count(text, "kept") || strings.Count(got, "\n") != strings.Count(text, "\n") {
			t.Errorf("%s became:\n%s", name, got)
		}
		if commented := source.Code(name, text+source.Comment(name, text, "PROSE\nPROSE")); strings.Contains(commented, "PROSE") {
			t.Errorf("%s with a comment became:\n%s", name, commented)
		}
	}
}

func TestCodeKeepsWhatActs(t *testing.T) {
	for _, tt := range []struct{ path, text, want string }{
		{"a.go", "//go:build a\n// b\npackage a\n// c\n\nimport \"a\"\n// #include <a.h>\nimport \"C\" // d", "//go:build a\n\npackage a\n\n\nimport \"a\"\n// #include <a.h>\nimport \"C\""},
		{"a.js", "a /* b */ + f(/* c */ d/**/); typeof/**/e \r\n// @ts-expect-error", "a + f(d); typeof e\n// @ts-expect-error"},
		{"a.py", "#!/bin/python\n# coding: latin-1\ndef f():\n    'a'\nf'{b()}'\n'c'.d()", "#!/bin/python\n# coding: latin-1\ndef f():\n    pass\nf'{b()}'\n'c'.d()"},
		{"a.sh", "a\r\necho $# # b", "a\r\necho $#"},
	} {
		if got := source.Code(tt.path, tt.text); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.path, got, tt.want)
		}
	}
}

func TestFunctionsAreListedWithTheirLines(t *testing.T) {
	for name, want := range map[string]string{
		"Sample.java": "hit_constant:4-4 Sign:4-4 Pair:5-5 Sample:6-6 Sample:7-7 hit_generic:9-14 hit_anonymous:12-12 miss_method:15-15 main:16-20",
		"sample.c":    "hit_neg:8-8 miss_function:10-10 hit_declares:11-17 main:18-18",
		"sample.cjs":  "hit_arrow:3-3 miss_arrow:4-4 hit_strict:6-6 hit_generator:7-7 miss_default:7-7 hit_base:8-8 hit_field:10-10 hit_static:11-11 hit_nested:11-11 hit_getter:12-12 #miss_private:13-13 hit_method:15-15 miss_key:15-15",
		"sample.cpp":  "unplaced_constant:3-3 Box:6-6 ~Box:7-7 hit_trailing:8-8 operator():9-9 miss_method:10-10 hit_outside:13-13 main:15-15",
		"sample.go":   "hit_literal:22-22 hit_method:24-24 hit_generic:26-30 hit_nested:27-27 miss_function:32-32 main:34-38",
		"sample.kt":   "hit_expression:3-3 hit_extension:4-7 hit_default:9-9 miss_function:10-10 main:11-17 hit_nested:12-15 miss_area:16-16",
		"sample.mjs":  "hit_arrow:4-5 miss_default:6-6 constructor:10-11",
		"sample.php":  "hit_arrow:6-6 miss_closure:7-7 hit_static:10-15",
		"sample.py":   "hit_lambda:9-9 hit_one_liner:10-10 miss_only_docstring:11-12 hit_documented:14-27 hit_async:30-34 hit_nested:32-33 miss_method:35-35",
		"sample.rb":   "hit_endless:6-6 hit_one_liner:7-7 hit_bare:9-17 hit_question?:19-21 miss_setter=:23-24",
		"sample.rs":   "unplaced_const:7-7 hit_default:8-8 area:10-10 hit_generic:11-17 hit_nested:14-14 miss_async:18-18 main:19-19",
		"sample.sh":   "hit_one_liner:5-5 hit_status:6-14 hit_subshell:15-15 miss_function:16-18",
		"sample.ts":   "hit_typed:5-5 hit_generic:6-6 hit_overloaded:9-9 miss_guard:10-10 constructor:16-16 size:17-17 hit_field:18-18 g:21-21",
		"sample.tsx":  "hit_create:1-1 hit_identity:2-2 hit_View:3-10 miss_after:11-11",
	} {
		var got []string
		for _, f := range source.Functions(name, sample(t, name)) {
			got = append(got, fmt.Sprintf("%s:%d-%d", f.Name, f.Start, f.End))
		}
		if diff := cmp.Diff(strings.Fields(want), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestDeclaredNamesIncludeWhatIsNoFunction(t *testing.T) {
	for _, tt := range []struct{ path, text, want string }{
		{"a.py", "import x\nA, b = 1, 2\nc: int = 3\nclass D:\n    def e(self):\n        local = 1\nif x: y()", "A D b c e"},
		{"a.ts", "import { x } from 'x'; export const a = 1, b = 2; let { c, y: d = x } = x; export { x as e }; type F = 1; interface G {} class H extends x {} function i() { const local = 1 }", "F G H a b c d e i"},
		{"a.js", "exports.a = 1; module.exports = { b, c: x }", "a b c"},
		{"a.go", "package x\nconst (\n\tA, B = 1, 2\n\tC\n)\nvar d, _ = x()\ntype E struct{ field int }\nfunc (E) F() { var local int }", "A B C E F d"},
		{"a.rs", "const A: u8 = 1; static mut B: *const u8 = x; struct C<const N: usize>; mod d {} const fn e() { let local = 1; } macro_rules! f {}", "A B C d e f"},
		{"A.java", "import static x.Y; class A { static final int B = X.class.y; void c() { int local; } }", "A B c"},
		{"a.kt", "val a = 1\nenum class B { X }\nfun c() { val local = 1 }", "B a c"},
		{"a.c", "#define A 1\ntypedef struct { int field; } b;\nint c = x, *d;\nint e(int x) { int local; }", "A b c d e"},
		{"a.sh", "A=1\nexport B=2\nc() {\n  inner=1\n}", "A B c"},
		{"a.rb", "module A\n  B = 1\n  def c\n    local = 1\n  end\nend", "A B c"},
		{"a.php", "<?php const A = 1; define('B', 2); $c = 3; class D { function e() { $local = 1; } }", "A B D c e"},
	} {
		if got := source.Declared(tt.path, tt.text); !slices.Equal(got, strings.Fields(tt.want)) {
			t.Errorf("%s declares %q, want %s", tt.path, got, tt.want)
		}
	}
}

// readEverything does all that can be done with a text, and checks what must hold of any.
func readEverything(t *testing.T, path, text string) {
	lines := strings.Count(text, "\n") + 1
	if code := source.Code(path, text); strings.Count(code, "\n")+1 != lines {
		t.Errorf("%s: Code changed the number of lines of %q", path, text)
	}
	for _, f := range source.Functions(path, text) {
		if f.Start < 1 || f.End < f.Start || f.End > lines {
			t.Errorf("%s: %+v is not within %q", path, f, text)
		}
	}
	source.Declared(path, text)
	source.Instrument(path, text, probeAll(path, text))
	source.Imported(files{path: text, "tests/" + path: ""}.fs(), []string{path, "tests/" + path}, []string{"tests/" + path}, looksLikeTest)
}

func FuzzAnyTextCanBeRead(f *testing.F) {
	var texts []string
	for name := range samples {
		texts = append(texts, sample(f, name))
	}
	slices.Sort(texts)
	fuzztest.Seed(f, texts...)
	f.Fuzz(func(t *testing.T, text string) {
		for name := range samples {
			readEverything(t, name, text)
		}
	})
}

// Recursion for each repetition would overflow the stack that is allowed.
func TestDeepOrRepetitiveTextIsReadInABoundedStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(256 << 10))
	for path, units := range map[string][]string{
		"a.jsx": {"`${", "=<a>{", "=/[", "<<A ", "a=b=>", "`\n"}, "a.sh": {`"$(`, `"${`}, "a.rb": {`"#{`, "def "}, "a.kt": {`"${`, "fun "},
		"a.py": {"def a():", "import a.b,"}, "a.c": {"a(){", "a():"}, "a.go": {"a=func "}, "a.rs": {"fn a<"}, "a.java": {"static "}, "a.php": {"<?php use "},
	} {
		for _, unit := range units {
			readEverything(t, path, strings.Repeat(unit, 15_000/len(unit)))
		}
	}
}
