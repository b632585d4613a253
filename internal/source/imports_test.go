package source_test

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/agentfix/agentfix/internal/source"
)

// countingFS counts the files that are opened.
type countingFS struct {
	files  fstest.MapFS
	opened int
}

func (c *countingFS) Open(name string) (fs.File, error) {
	c.opened++
	return c.files.Open(name)
}

func (f files) fs() *countingFS {
	tree := fstest.MapFS{}
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return &countingFS{files: tree}
}

func looksLikeTest(name string) bool {
	return strings.Contains(name, "spec") || strings.Contains(name, "tests/") || strings.Contains(name, "_test.")
}

func TestWhatProductCodeImportsIsFound(t *testing.T) {
	for name, tt := range map[string]struct{ product, imported, others files }{
		"Python": {
			product: files{"src/app/main.py": "import os, app.spec.a as a\nfrom .spec import (b, name)\ndef f():\n    from openapi_spec import x\n", "bin/tool": "#!/usr/bin/env python3\nimport cli_spec"},
			imported: files{
				"src/app/spec/__init__.py": "", "src/app/spec/a.py": "from ..spec.c import *", "src/app/spec/b.py": "", "src/app/spec/c.py": "from . import a", "openapi_spec.py": "", "cli_spec.py": "",
			},
			others: files{
				"tests/os.py": "", "tests/helper.py": "import app.spec.unused", "src/app/spec/unused.py": "", "runtests.py": "import tests.helper", "setup.py": "import tests.helper",
				"src/app/b.py": "# import tests.helper\n'import tests.helper'\ndef test():\n    import tests.helper\nimport calc_test", "calc_test.py": "def test_a():\n    assert 1",
			},
		},
		"JavaScript": {
			product:  files{"web/package.json": "{}", "web/src/main.ts": "import a from './spec/a.js'; export * from '@/spec'; require('../spec/b'); import('./spec/c.json'); import 'spec'"},
			imported: files{"web/src/spec/a.ts": "", "web/src/spec/index.tsx": "", "web/spec/b.cjs": "", "web/src/spec/c.json": ""},
			others:   files{"web/spec.js": "", "web/tests/a.js": "", "web/jest.config.js": "require('./tests/a')", "web/src/setupTests.ts": "import '../tests/a'", "web/src/a.stories.tsx": "import '../tests/a'"},
		},
		"Go": {
			product:  files{"go.mod": "module example.com/m\n", "main.go": "package main\nimport (\n\ts \"example.com/m/tests/a\"\n\t\"example.com/other/tests/b\"\n)"},
			imported: files{"tests/a/a.go": "package a", "tests/a/b.go": "package a"},
			others:   files{"tests/a/a_test.go": "package a", "tests/b/b.go": "package b", "internal/testutil/a.go": `package a; import "example.com/m/tests/b"`},
		},
		"Rust": {
			product:  files{"src/lib.rs": "#[cfg(test)]\nmod a_test;\npub mod spec;\nmod b;", "src/b.rs": "mod spec;\n#[cfg(all(test, unix))] #[path = \"../tests/a.rs\"] mod a;"},
			imported: files{"src/spec/mod.rs": "mod a;", "src/spec/a.rs": "", "src/b/spec.rs": ""},
			others:   files{"src/a_test.rs": "", "tests/a.rs": ""},
		},
		"Ruby":  {product: files{"lib/app.rb": "require_relative 'app/spec'\nrequire('app/a_spec')"}, imported: files{"lib/app/spec.rb": "", "lib/app/a_spec.rb": ""}, others: files{"spec/a.rb": ""}},
		"shell": {product: files{"tool.sh": `. "$(dirname "$0")/spec/a.sh"; source spec/b.sh`}, imported: files{"spec/a.sh": "", "spec/b.sh": ""}, others: files{"run.sh": ". tests/a.sh", "tests/a.sh": ""}},
		"C":     {product: files{"src/a.c": "#ifdef UNIT_TEST\n#include \"a_test.c\"\n#endif\n#include <spec/a.h>"}, imported: files{"include/spec/a.h": ""}, others: files{"src/a_test.c": ""}},
		"Java":  {product: files{"src/a/Main.java": "import static a.spec.B.c;"}, imported: files{"src/a/spec/B.java": ""}, others: files{"src/a/spec/C.java": ""}},
		"PHP":   {product: files{"src/a.php": `<?php use App\spec\B; require(__DIR__ . '/spec/c.php');`}, imported: files{"src/spec/B.php": "", "src/spec/c.php": ""}, others: files{"tests/a.php": ""}},
	} {
		content := files{}
		for _, part := range []files{tt.product, tt.imported, tt.others} {
			maps.Copy(content, part)
		}
		all := slices.Sorted(maps.Keys(content))
		candidates := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !looksLikeTest(name) })
		if diff := cmp.Diff(slices.Sorted(maps.Keys(tt.imported)), source.Imported(content.fs(), all, candidates, looksLikeTest), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestImportedReadsOnlyWhatCanMatter(t *testing.T) {
	content := files{"a/package.json": "", "a/main.js": "", "a/tests/helper.js": "", "tests/a.py": "def test_a():\n    assert 1", "tests/data.txt": "", "a_test.go": ""}
	for i := range 10_000 {
		for _, name := range []string{"b/%d.js", "a/%d.py", "a/tests/%d.js", "%d.go", "%d.md"} {
			content[fmt.Sprintf(name, i)] = ""
		}
	}
	tree := content.fs()
	got := source.Imported(tree, slices.Collect(maps.Keys(content)), []string{"a/tests/helper.js", "tests/a.py", "tests/data.txt", "a_test.go"}, looksLikeTest)
	if len(got) > 0 || tree.opened > 3 {
		t.Errorf("got %q after opening %d files, want nothing after 3", got, tree.opened)
	}
}
