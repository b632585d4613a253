package source_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/internal/source"
)

func TestSyntaxErrorsAreReportedOnlyWhenSure(t *testing.T) {
	typeScript := files{"a.ts": sample(t, "sample.ts"), "a.tsx": sample(t, "sample.tsx"), "view.js": "export default () => <a/>", "types.ts": "const a: Missing = b"}
	brokenTypeScript := files{"b.ts": "const a: = 1", "b.tsx": "const a = <b>;", "b.jsx": "const a = <b></b>; }"}
	for name, tt := range map[string]struct {
		program     string
		packages    []string
		good, wrong files
	}{
		"Python": {
			program: "python3", good: files{"a.py": "import missing\nopen('ran', 'w')\n'\\d'", "{{name}}/a.py": "{{ a", "template.py": "{% if a %}"},
			wrong: files{"b.py": "def f(:", "c.py": "return 1", "-c $(touch ran)\n'.py": "(", "bin/tool": "#!/usr/bin/env python3\n("},
		},
		"JavaScript alone": {
			program: "node",
			good:    files{"a.js": "require('fs').writeFileSync('ran', ''); return", "b.js": "import a from 'b'; await a", "view.js": "a = <b/>", "a.tsx": "("},
			wrong:   files{"c.js": "function f( {", "d.mjs": "import a from 'b'; }", "e.js": "let a; let a"},
		},
		"TypeScript": {program: "node", packages: []string{"typescript"}, good: typeScript, wrong: brokenTypeScript},
		"esbuild":    {program: "node", packages: []string{"esbuild", "@esbuild"}, good: typeScript, wrong: brokenTypeScript},
		"Babel":      {program: "node", packages: []string{"@babel"}, good: typeScript, wrong: brokenTypeScript},
		"Go":         {program: "gofmt", good: files{"a.go": "package a\nvar   b = missing"}, wrong: files{"b.go": "package a\nfunc f( {"}},
		"shell":      {program: "bash", good: files{"a.sh": "touch ran; ls !(a)", "z.sh": "#!/bin/zsh\nfor a (b) c"}, wrong: files{"b.sh": "if true; then", "tool": "#!/bin/sh\necho '"}},
		"Rust":       {program: "rustfmt", good: files{"a.rs": "mod   missing; async fn f() {}", "old.rs": "fn async() {}"}, wrong: files{"b.rs": "fn f( {"}},
		"Java":       {program: "javac", good: files{"A.java": "import a.Missing; class A extends Missing {}"}, wrong: files{"B.java": "class B { int a }"}},
		"Ruby":       {program: "ruby", good: files{"a.rb": "BEGIN { File.write('ran', '') }"}, wrong: files{"b.rb": "def f"}},
		"PHP":        {program: "php", good: files{"a.php": "<?php touch('ran');"}, wrong: files{"b.php": "<?php function f( {"}},
		"C": {
			program: "cc", good: files{"a.c": "#include \"missing.h\"\nEXPORT f( {", "macro.c": "API int f(void) { return puts(\"v\" VERSION); }", "a.h": "}"},
			wrong: files{"b.c": "int f(int a) { return -a }", "c.c": "int f(int a) { return -a;"},
		},
		"data": {
			program: "bash",
			good:    files{"a.json": "// a\n{\"a\": [NaN,],}", "chart.yaml": "a: {{ b }}: c", "a.yml": "a: !Ref b\n---\nc: d", "a.toml": "a = 1", "empty.json": "", "a.txt": "("},
			wrong:   files{"b.json": `{"a": 1 "b": 2}`, "c.json": "{", "b.yaml": "a: [", "b.toml": "a = "},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			content := maps.Clone(tt.good)
			maps.Copy(content, tt.wrong)
			box := start(t, content, tt.packages...)
			require(t, box, tt.program)
			found, err := source.CheckSyntax(t.Context(), box, append(slices.Collect(maps.Keys(content)), "deleted.py"))
			check(t, err)
			var paths []string
			for _, e := range found {
				if paths = append(paths, e.Path); strings.TrimSpace(e.Message) == "" {
					t.Errorf("%s has no message", e.Path)
				}
			}
			if slices.Sort(paths); !slices.Equal(paths, slices.Sorted(maps.Keys(tt.wrong))) {
				t.Errorf("got %q, want errors in %q", found, slices.Sorted(maps.Keys(tt.wrong)))
			}
			run(t, box, "test ! -e ran")
		})
	}
}
