package workspace

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentfix/agentfix/sandbox"
)

func (f *fixture) wantAuthored(w *Workspace, want ...string) {
	f.Helper()
	snapshot := must(w.Snapshot(f.Context()))
	equal(f, snapshot.Authored, want)
	for _, name := range want {
		if !slices.Contains(snapshot.Dropped, name) {
			f.Errorf("%s is not among the dropped, %q", name, snapshot.Dropped)
		}
	}
}

func TestAFileThatTheModelWroteAndThatIsLeftOutIsNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{
		".gitignore": "lib/\ngen/\ndist/\n*.log\n*.cfg\nnode_modules\n", "pyproject.toml": "", "package.json": "{}", "app/main.py": "1\n", "src/index.ts": "1\n",
		"gen.sh":   "mkdir -p gen node_modules/a; cp app/main.py gen/api.py; touch gen/other.py node_modules/a/index.js",
		"build.sh": "mkdir -p dist lib build/lib; date | tee dist/app.js lib/index.js lib/index.d.ts build/lib/main.py gen/api.py; cp /bin/true lib/tool",
	})
	f.Policy.SetupCommand = "sh gen.sh"
	env := f.prepare()
	for script, want := range map[string][]string{
		"mkdir app/lib; echo 1 >app/lib/helper.py":                           {"app/lib/helper.py"},
		"echo 'mkdir app/lib; echo 1 >app/lib/made.py' >/tmp/s; sh /tmp/s":   {"app/lib/made.py"},
		"mkdir app/lib; cd app/lib; for n in a b; do echo 1 >$n.py; done":    {"app/lib/a.py", "app/lib/b.py"},
		"echo 2 >>gen/api.py; cat gen/other.py":                              {"gen/api.py"},
		"sed -i s/1/2/ gen/a*.py":                                            {"gen/api.py"},
		"python3 - <<'END'\nopen('gen/api.py', 'a').write('2')\nEND":         {"gen/api.py"},
		"echo 2 >src/index.js && sh build.sh":                                nil,
		"seq 1000000 >app/words.txt; seq 1000000 >dump":                      {"app/words.txt"},
		"mkdir dist; echo 1 >dist/release.js":                                {"dist/release.js"},
		"echo 1 >app/default.cfg":                                            {"app/default.cfg"},
		"mkdir -p tests/data; echo 1 >tests/data/sample.log":                 {"tests/data/sample.log"},
		"git init -q tool; echo 1 >tool/main.py":                             {"tool/main.py"},
		"sh build.sh 2>&1 >/dev/null; cat dist/app.js gen/api.py":            nil,
		"echo 1 | tee run.log repro.py out.txt .env node_modules/a/index.js": nil,
		"mkdir tmp lib; echo 1 | tee tmp/try.py lib/repro.py lib/a.log":      nil,
	} {
		t.Run(script, func(t *testing.T) {
			f := &fixture{TB: t, Source: f.Source}
			w := f.resume(env, "", f.Base)
			f.run(w, script)
			f.wantAuthored(w, want...)
		})
	}

	w := f.resume(env, "", f.Base)
	must(w.Exec(t.Context(), sandbox.Command{Script: `cat >"$FILE"`, Env: []string{"FILE=/workspace/gen/my api.py"}, Stdin: strings.NewReader("2")}))
	f.wantAuthored(w, "gen/my api.py")
}

func TestAScriptInBuildIsKept(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"pyproject.toml": ""})
	w := f.open(f.prepare(), f.Base)
	f.run(w, "mkdir build; echo 1 >build/release.py")
	f.wantChange(w, files{"build/release.py": "1\n"})
}

func TestARefusedFileDoesNotCostTheRest(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"a": "1", "dir/a": "1", "fix.py": "1\n", ".gitattributes": "*.png filter=lfs\n"})
	env := f.prepare()
	for script, words := range map[string]string{
		"truncate -s 101M a":                                   "`a` is larger than 100 MiB",
		"mkdir testdata; truncate -s 3G testdata/big":          "`testdata/big` is larger than 100 MiB",
		fmt.Sprintf("seq %d | xargs touch", maxChangedFiles+1): "more than 20000 files",
		"echo 2 >a; chmod 0 a":                                 "`a` cannot be read",
		"echo 2 >dir/a; chmod 0 dir":                           "directory of the repository cannot be read",
		"git init -q tests/repo; touch tests/repo/a":           "`tests/repo/` is a git repository of its own",
		"echo real >new.png":                                   "`new.png`, which the repository stores in Git LFS",
	} {
		w := f.open(env, f.Base)
		f.run(w, "echo 2 | tee fix.py test_fix.py\n"+script)
		f.wantRefusal(w, words)
		changed, _ := f.snapshot(w)
		equal(t, changed, files{"fix.py": "2\n", "test_fix.py": "2\n"})
		check(t, w.Close())
	}
}

func TestAChangeThatIsTooLargeLosesItsLargestFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"z": "1\n"})
	w := f.open(f.prepare(), f.Base)
	f.run(w, "echo 2 >z; truncate -s 99M 1.c; truncate -s 80M 2.c 3.c")
	snapshot := must(w.Snapshot(t.Context()))
	wantProblem(t, snapshot.Refused, "more than 256 MiB", "`1.c`")
	equal(t, snapshot.Dropped, []string{"1.c"})
	equal(t, len(must(f.Repo.Changes(t.Context(), f.Base, snapshot.Tree))), 3)
}

func TestAnEditThatKeepsSizeAndTimeIsSeenAtOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"a": "1\n"})
	env := f.prepare()
	for range 3 { // One try may cross into the next second.
		w := f.open(env, f.Base)
		f.run(w, "touch -r a /tmp/then; touch -r /tmp/then a")
		f.wantChange(w, nil)
		f.run(w, "echo 2 >a; touch -r /tmp/then a")
		f.wantChange(w, files{"a": "2\n"})
	}
}

func TestWhatSlowTestsWriteStaysOutOfTheChange(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"run": "date >report.dat\n"})
	env := f.prepare()
	baseline, w := must(env.OpenForTests(t.Context(), f.Base)), f.resume(env, "", f.Base)
	f.run(baseline, "sh run")
	f.run(w, "echo 1 >notes.dat")
	f.wantChange(w, files{"notes.dat": "1\n"}) // What the model itself wrote needs no waiting.

	f.run(w, "sh run")
	defer time.AfterFunc(5500*time.Millisecond, func() { _ = baseline.Close() }).Stop()
	f.wantChange(w, files{"notes.dat": "1\n"}, "report.dat")
}
