package workspace

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/git/gittest"
	"github.com/agentfix/agentfix/sandbox"
)

func TestSnapshotDoesNotDependOnWhatTheModelDidWithGit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"a": "1\n", "b": "1\n", "gone": "1\n"})
	env := f.prepare()
	const edit = "echo 2 >a; echo 2 >b; rm gone; echo 2 >new\n"
	for name, script := range map[string]string{
		"nothing":           edit,
		"commit":            edit + "git add -A; git commit -qm mine",
		"amend on a branch": "git checkout -qb other\n" + edit + "git commit -qa --amend -m mine",
		"stage one":         edit + "git add a",
		"stage, then edit":  "echo 3 >a; git add a\n" + edit,
		"stash":             "echo 3 >stashed; git stash -qu\n" + edit,
		"assume unchanged":  "git update-index --assume-unchanged a; git update-index --skip-worktree b\n" + edit,
		"exclude":           "echo new >.git/info/exclude; mkdir -p ~/.config/git; echo new >~/.config/git/ignore\n" + edit,
		"delete .git":       edit + "rm -rf .git",
		"start afresh":      edit + "rm -rf .git; git init -q .",
		"empty the home":    edit + "rm -rf ~/.[a-z]*",
		"damage the index":  edit + "echo x | tee .git/index ~/.agentfix/index; touch .git/index.lock ~/.agentfix/index.lock",
		"keep times":        "touch -r a /tmp/then\n" + edit + "touch -r /tmp/then a b",
		"filter": edit + `echo '* filter=x' >.git/info/attributes; git config filter.x.clean 'echo filtered'
			git config --global core.fsmonitor false; git config --global status.showUntrackedFiles no`,
	} {
		t.Run(name, func(t *testing.T) {
			f := &fixture{TB: t, Source: f.Source}
			w := f.open(env, f.Base)
			f.run(w, script)
			f.wantChange(w, files{"a": "2\n", "b": "2\n", "gone": "", "new": "2\n"})
		})
	}
}

func TestUntouchedFilesKeepEveryByte(t *testing.T) {
	t.Parallel()
	base := files{
		".gitattributes": "* text=auto\n*.bat eol=crlf\n*.c ident\nhidden export-ignore\n*.ps1 working-tree-encoding=UTF-16\n",
		"crlf.txt":       "a\r\nb\r\n", "run.bat": "a\nb\n", "id.c": "$Id$\n", "hidden": "x\n", "a.ps1": "x\n", "latin": "caf\xe9\n", "run": "#!/bin/sh\n",
	}
	f := newFixture(t, base)
	w := f.open(f.prepare(), f.Base)
	base["run.bat"] = "a\r\nb\r\n"
	for name, content := range base {
		equal(t, f.run(w, "cat "+name+"; echo ."), content+".")
	}
	equal(t, f.run(w, "touch *; git status --porcelain"), "")
	f.wantChange(w, nil)

	f.run(w, `sed -i s/a/c/ crlf.txt run.bat latin; echo '* text eol=lf' >.gitattributes; printf 'x\r\n' >new.txt`)
	f.wantChange(w, files{
		".gitattributes": "* text eol=lf\n", "crlf.txt": "c\nb\n", "run.bat": "c\nb\n", "latin": "ccf\xe9\n", "new.txt": "x\n",
	})
}

func TestModesLinksAndTypesAreKept(t *testing.T) {
	t.Parallel()
	secret := filepath.Join(t.TempDir(), "secret")
	check(t, os.WriteFile(secret, []byte("canary"), 0o600))
	f := newFixture(t, files{"plain": "1", "script": "#!x", "dir/a": "1", "file": "1", "pipe": "1", "x": "x", "y": "y"})
	env := f.prepare()
	w := f.open(env, f.Base)
	f.run(w, `chmod +x plain; echo y >>script; ln -s `+secret+` link; rm -r dir; ln -s /etc dir; rm file; mkdir file; cp plain file/copy
		rm pipe; mkfifo pipe other-pipe; echo h >hard1; ln hard1 hard2; ln hard1 hard3; mkdir empty; mv x z; mv y x; mv z y`)
	snapshot := must(w.Snapshot(t.Context()))
	modes := map[string]git.Mode{}
	for _, entry := range must(f.Repo.Entries(t.Context(), snapshot.Tree)) {
		modes[entry.Path] = entry.Mode
	}
	equal(t, modes, map[string]git.Mode{
		"plain": git.ModeExecutable, "script": git.ModeExecutable, "file/copy": git.ModeExecutable, "link": git.ModeSymlink, "dir": git.ModeSymlink,
		"hard1": git.ModeFile, "hard2": git.ModeFile, "hard3": git.ModeFile, "x": git.ModeFile, "y": git.ModeFile,
	})
	equal(t, gittest.Read(t, f.Repo, snapshot.Tree), files{
		"plain": "1", "script": "#!xy\n", "file/copy": "1", "link": secret, "dir": "/etc", "hard1": "h\n", "hard2": "h\n", "hard3": "h\n", "x": "y", "y": "x",
	})

	again := f.open(env, snapshot.Tree)
	equal(t, f.run(again, "git status --porcelain; readlink dir; cat file/copy x"), "/etc\n1y")
	equal(t, must(again.Snapshot(t.Context())).Tree, snapshot.Tree)
}

func TestAnyNameAndContentSurvivesTheWayOutAndBackIn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"a": "1"})
	env := f.prepare()
	name := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"-", " ", "\n", `\n`, `"`, "'", "*", "[", ":", "é", "\xe9", "語", "x", "$"}), 1, 50), func(parts []string) string {
		return strings.Join(parts, "")
	})
	content := rapid.Map(rapid.SliceOfN(rapid.Byte(), 1, 40), func(data []byte) string { return "." + string(data) })
	for seed := range 5 {
		w, tree := f.open(env, f.Base), rapid.MapOfN(name, content, 8, 16).Example(seed)
		for name, content := range tree {
			must(w.Exec(t.Context(), sandbox.Command{Script: `cat >"./$NAME"`, Env: []string{"NAME=" + name}, Stdin: strings.NewReader(content)}))
		}
		want := f.change(tree)
		equal(t, must(w.Snapshot(t.Context())), Snapshot{Tree: want})
		equal(t, f.run(f.open(env, want), "rm .git/index; git add -A; git write-tree"), want)
	}
}

func TestJunkIsDroppedAndReported(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"app.py": "1\n", ".gitignore": "*.local\n*.pyc\n"})
	w := f.open(f.prepare(), f.Base)
	f.run(w, `mkdir -p node_modules/a tests/data env/lib .GIT; echo 1 | tee node_modules/a/{1,2}.js app.py.orig coverage.out x.local x.pyc env/pyvenv.cfg env/lib/a.py .GIT/x
		cp /bin/true app; head -c 6M /dev/zero >dump; truncate -s 5G sparse; echo 'print(1)' >repro.py; git init -q upstream; echo 1 >upstream/a.py
		echo 1 | tee tests/test_app.py tests/data/sample.log zz.py; git add -f app.py.orig node_modules x.local`)
	f.wantChange(w, files{"tests/test_app.py": "1\n", "tests/data/sample.log": "1\n", "zz.py": "1\n"},
		".GIT/x", "app", "app.py.orig", "coverage.out", "dump", "env/", "node_modules/", "repro.py", "sparse", "upstream/", "upstream/a.py", "x.local")
}

func TestWhatMakeBuiltIsDroppedAsAWhole(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"Makefile": "all:\n", ".gitignore": "*.a\n", "obj/keep": "1\n", "lib/a.c": "1\n"})
	env := f.prepare()
	for name, c := range map[string]struct {
		script  string
		kept    files
		dropped []string
	}{
		"objects":         {"mkdir -p build/gen; echo 1 | tee build/a.{o,d} build/gen/version.h", files{}, []string{"build/"}},
		"a program":       {"mkdir out; cp /bin/true out/app; echo 1 >out/app.map", files{}, []string{"out/"}},
		"ignored output":  {"mkdir build; echo 1 | tee build/liba.a build/a.d", files{}, []string{"build/"}},
		"a script":        {"mkdir build; echo 1 | tee build/a.o build/pack.sh", files{"build/pack.sh": "1\n"}, []string{"build/"}},
		"nothing is made": {"mkdir build; echo 1 >build/config.h", files{"build/config.h": "1\n"}, nil},
		"tracked":         {"echo 1 | tee obj/a.o obj/a.h", files{"obj/a.h": "1\n"}, []string{"obj/a.o"}},
		"no Makefile":     {"mkdir lib/build; echo 1 | tee lib/build/a.{o,h}", files{"lib/build/a.h": "1\n"}, []string{"lib/build/a.o"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := &fixture{TB: t, Source: f.Source}
			w := f.open(env, f.Base)
			f.run(w, c.script)
			f.wantChange(w, c.kept, c.dropped...)
		})
	}
}

func TestAFirstLockfileIsKeptOnlyIfItLooksMeant(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"package.json": "{}\n"})
	w := f.open(f.prepare(), f.Base)
	f.run(w, "echo 1 >package-lock.json")
	f.wantChange(w, files{"package-lock.json": "1\n"})
	f.run(w, "echo 1 >a.js")
	f.wantChange(w, files{"a.js": "1\n"}, "package-lock.json")
	f.run(w, "echo 1 >package.json")
	f.wantChange(w, files{"a.js": "1\n", "package.json": "1\n", "package-lock.json": "1\n"})
}

func TestTheHostRunsNothingThatTheModelConfigured(t *testing.T) {
	t.Parallel()
	canary := filepath.Join(t.TempDir(), "ran")
	f := newFixture(t, files{"lib/a": "1\n"})
	w := f.open(f.prepare(), f.Base)
	f.run(w, `for dir in . lib nested; do git init -q $dir; echo '* filter=x diff=x' >$dir/.gitattributes
		for key in filter.x.clean core.fsmonitor diff.x.textconv; do git -C $dir config $key 'touch `+canary+`'; done; done; echo 2 >lib/a`)
	const attributes = "* filter=x diff=x\n"
	f.wantChange(w, files{"lib/a": "2\n", ".gitattributes": attributes, "lib/.gitattributes": attributes}, "nested/", "nested/.gitattributes")
	if _, err := os.Stat(canary); err == nil {
		t.Error("the model's filter ran on the host")
	}
}

func TestLFSPointersAreLeftAlone(t *testing.T) {
	t.Parallel()
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 9\n"
	f := newFixture(t, files{"art/.gitattributes": "*.png filter=lfs diff=lfs merge=lfs -text\n", "art/a.png": pointer})
	w := f.open(f.prepare(), f.Base)
	equal(t, f.run(w, "cat art/a.png")+"\n", pointer)
	f.run(w, "mv art/a.png art/b.png; echo 1 >elsewhere.png")
	f.wantChange(w, files{"art/a.png": "", "art/b.png": pointer, "elsewhere.png": "1\n"})

	f.run(w, "echo real >art/new.png")
	f.wantRefusal(w, "`art/new.png`, which the repository stores in Git LFS")
	f.run(w, "rm art/new.png art/.gitattributes; echo real >art/a.png")
	f.wantRefusal(w, "`art/a.png`, which the repository stores in Git LFS")
}

func TestTagsAndShallowHistoryShowInside(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil)
	dir := t.TempDir()
	setUp := exec.CommandContext(t.Context(), "bash", "-ec", `git init -q -b main full; cd full; git config user.name maintainer; git config user.email m@example.com
		for n in 1 2 3; do echo $n >a; git add a; git commit -qm $n; git tag -a v$n -m $n; done; git clone -q --depth 2 "file://$PWD" ../shallow`)
	setUp.Dir, setUp.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
	check(t, setUp.Run())
	f.Base = must(f.Repo.Import(t.Context(), dir+"/shallow", false))
	equal(t, f.run(f.open(f.prepare(), f.Base), "git describe; git log --format=%s"), "v3\n3\n2")
}

func TestGitLooksNaturalInside(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"a": "1\n"})
	f.BaseBranch = "release/2.x"
	f.Head = gittest.Change(t, f.Repo, f.Base, files{"b": "1\n"})
	env := f.prepare()

	w := f.open(env, must(f.Repo.Tree(t.Context(), f.Head)))
	equal(t, f.run(w, "git status --porcelain; git log --format=%H"), f.Head+"\n"+f.Base)
	equal(t, f.run(w, "echo 2 >a; git status --porcelain; git diff --name-only; git diff --name-only origin/release/2.x"), "M a\na\na\nb")
	equal(t, f.run(w, "git stash -q; git checkout -q release/2.x; ls"), "a")

	w = f.open(env, f.change(files{"b": "2\n"}))
	equal(t, f.run(w, "git status --porcelain; git rev-parse HEAD~; cat b"), f.Head+"\n2")
}
