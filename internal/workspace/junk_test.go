package workspace

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/git"
)

func filterFor(tracked string, list listing) *junkFilter {
	start := fstest.MapFS{}
	for name := range strings.FieldsSeq(tracked) {
		start[name] = &fstest.MapFile{}
	}
	return newJunkFilter(start, ecosystem.Plan{}, list)
}

func fileWith(t *testing.T, name, content string) file {
	f, contents := file{Entry: git.Entry{Path: name}}, spool{dir: t.TempDir()}
	t.Cleanup(contents.close)
	check(t, contents.fill(&f, strings.NewReader(content), int64(len(content))))
	return f
}

func TestJunkNames(t *testing.T) {
	filter := filterFor("package.json rust/Cargo.toml py/pyproject.toml tests/test_a.py answers/1.out action/node_modules/a/index.js",
		listing{deleted: []string{"old/server.log"}})
	for name := range strings.FieldsSeq(`node_modules/a/index.js node_modules web/node_modules/a/test/a.test.js tests/__pycache__/a.pyc
		testdata/__pycache__/a.pyc .pytest_cache/v/x src/a.egg-info/PKG-INFO .venv/bin/python rust/target/debug/a.rs dist/bundle.js py/build/lib/a.py
		coverage/lcov-report/a.js coverage.out tests/.coverage .coverage.host.1 pkg/coverage.txt a.go.orig tests/test_a.py.orig a.c.rej a.py~ .a.py.swp
		debug.log test_output.log test_output.txt scratch.txt out.txt tmp/try.py scratch/a.js fix.patch .env .env.local nohup.out a.o cpu.prof .DS_Store`) {
		if filter.junkPath(name) == "" {
			t.Errorf("%s is junk, but was kept", name)
		}
	}
	for name := range strings.FieldsSeq(`a.py temp.go scratch.go debug.js coverage.py src/coverage/report.ts dist/dist.go target/target.py build/Dockerfile
		src/build/a.js bin/cli.js cache/a.py env/config.py vendor/a/a.go src/tmp/a.rs notes.txt requirements-dev.txt docs/output.txt patches/a.patch
		.env.example .gitignore go.sum package-lock.json cube.obj select.test tests/expected.out tests/app.log tests/a.txt.orig tests/test_repro.py
		testdata/a.go.orig testdata/coverage.out test/fixtures/node_modules/a/index.js tests/data/a.pyc tests/fixtures/p/dist/a.js examples/run.log
		answers/2.out action/node_modules/b/index.js logs/server.log`) {
		if junk := filter.junkPath(name); junk != "" {
			t.Errorf("%s may be meant, but was dropped as %s", name, junk)
		}
	}
}

func TestJunkContent(t *testing.T) {
	large := strings.Repeat("x", largeFileSize+1)
	filter := filterFor("a.go", listing{deleted: []string{"old/model.bin"}})
	for _, c := range []struct {
		path, content string
		junk          bool
	}{
		{"server", "\x7fELF", true},
		{"pkg/pkg.test", "\xcf\xfa\xed\xfe", true},
		{"testdata/hello", "\x7fELF", false},
		{"dump.json", large, true},
		{"parser.c", large, false},
		{"tests/big.json", large, false},
		{"new/model.bin", large, false},
		{"dist/app.tar.gz", "\x1f\x8b\x00", true},
		{"build/config.yaml", "a: 1", false},
		{"docs/logo.png", "\x89PNG\x00", false},
	} {
		if got := filter.hasJunkContent(fileWith(t, c.path, c.content), false); got != c.junk {
			t.Errorf("%s: junk is %t, want %t", c.path, got, c.junk)
		}
	}
}

func TestScratchScriptStaysIfTheChangeUsesIt(t *testing.T) {
	filter := filterFor("a.py", listing{})
	script := file{Entry: git.Entry{Path: "scratch.py"}}
	for content, want := range map[string]bool{"# Start from nothing.": true, "from scratch import Pad": false, "run: python scratch.py": false} {
		other := fileWith(t, "a.py", content)
		equal(t, filter.isScratchScript(script, []file{script, other}), want)
	}
}
