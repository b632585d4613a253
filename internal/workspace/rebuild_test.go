package workspace

import (
	"errors"
	"os/exec"
	"path"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/agentfix/agentfix/internal/git/gittest"
)

// stamp leaves in ~/run something that differs from one run of setup to the next.
const stamp = "cat /proc/sys/kernel/random/uuid >~/run"

func needProgram(t *testing.T, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		t.Skip(name + " is not installed")
	}
}

func TestWhatSetupBuildsIsBuiltFromEachTree(t *testing.T) {
	t.Parallel()
	const concatenate = "mkdir out; cat src/* >out/all"
	for name, c := range map[string]struct {
		setup, show string
		base        files
		change      files
		want        string
	}{
		"an edited source":   {setup: concatenate, show: "cat out/all", change: files{"src/a": "3\n"}, want: "3\n2"},
		"a new source":       {setup: concatenate, show: "cat out/all", change: files{"src/c": "3\n"}, want: "1\n2\n3"},
		"a deleted source":   {setup: "mkdir -p out; cp src/* out", show: "ls out", change: files{"src/a": ""}, want: "b"},
		"a copy in the home": {setup: "cp -r src ~/lib", show: "cat ~/lib/*", change: files{"src/a": "", "src/b": "3\n"}, want: "3"},
		"a hard link":        {setup: "ln src/a linked", show: "cat linked", change: files{"src/a": "3\n"}, want: "3"},
		"names alone":        {setup: "ls src >~/index", show: "cat ~/index", change: files{"src/new/c": "3\n"}, want: "a\nb\nnew"},
		"git's objects":      {setup: "git archive HEAD src | tar -xC ~", show: "cat ~/src/a", change: files{"src/a": "3\n"}, want: "3"},
		"a guarded build":    {setup: "[ -f ~/built ] || cat src/* >~/built", show: "cat ~/built", change: files{"src/a": "3\n"}, want: "3\n2"},
		"a tracked output": {
			setup: "cat src/* >all", show: "cat all", base: files{"all": "1\n2\n"}, change: files{"src/a": "3\n"}, want: "3\n2",
		},
		"a tracked output of a changed script": {
			setup: "cat src/* >all", show: "cat all", base: files{"all": "1\n2\n"}, change: files{"gen.sh": "cat src/b >all"}, want: "2",
		},
		"a header that the makefile forgets": {
			setup: "make", show: "cat out", base: files{"Makefile": "out: src/a\n\tcat src/* >out\n"}, change: files{"src/b": "3\n"}, want: "1\n3",
		},
		"a command that fails on what it installed": {
			setup: "mkdir ~/.venv; " + concatenate, show: "cat out/all", change: files{"src/a": "3\n"}, want: "3\n2",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, files{"gen.sh": c.setup, "src/a": "1\n", "src/b": "2\n", ".gitignore": "out\n"})
			f.Base = gittest.Change(t, f.Repo, f.Base, c.base)
			f.Policy.SetupCommand = "sh -e gen.sh"
			env, tree := f.prepare(), f.change(c.change)
			equal(t, f.run(f.open(env, tree), c.show), c.want)
			equal(t, f.run(f.resume(env, "", tree), c.show), c.want)

			f.Base = gittest.Change(t, f.Repo, f.Base, c.change)
			equal(t, f.run(f.open(f.prepare(), f.Base), c.show), c.want)
		})
	}
}

func TestASourceThatMakeOnlyDatedIsBuiltWhenItChanges(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"Makefile": "a.out:\n%.out: %.in\n\tcp $< $@\n", "a.in": "1\n", "a.out": "1\n"})
	f.Policy.SetupCommand = "make"
	equal(t, f.run(f.open(f.prepare(), f.change(files{"a.in": "3\n"})), "cat a.out"), "3")
}

func TestNpmBuildsEachTreeWithoutConfiguration(t *testing.T) {
	t.Parallel()
	needProgram(t, "npm")
	const build = `"mkdir -p dist && cp index.js dist/ && node --check index.js"`
	for dir, base := range map[string]files{
		".": {"package.json": `{"scripts": {"test": "node --test", "prepare": ` + build + `}}`},
		"lib": {
			"package.json":     `{"workspaces": ["lib"], "scripts": {"test": "node --test"}}`,
			"lib/package.json": `{"name": "lib", "version": "1.0.0", "scripts": {"postinstall": ` + build + `}}`,
		},
	} {
		t.Run(dir, func(t *testing.T) {
			t.Parallel()
			source := path.Join(dir, "index.js")
			base[source], base[".gitignore"] = "1\n", "dist\nnode_modules\n"
			f := newFixture(t, base)
			equal(t, f.run(f.open(f.prepare(), f.change(files{source: "2\n"})), "cat "+dir+"/dist/index.js"), "2")
		})
	}
}

// extensionBackend stands for setuptools, which would have to be downloaded. Like it, it compiles into the checkout.
const extensionBackend = `import os, subprocess, zipfile

def build_editable(directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    subprocess.run(["cc", "-shared", "-o", "calc.so", "calc.c"], check=True)
    name = "calc-1-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(directory, name), "w") as wheel:
        wheel.writestr("calc-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: calc\nVersion: 1\n")
        wheel.writestr("calc-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("calc-1.dist-info/RECORD", "")
    return name
`

func TestAPythonExtensionIsCompiledForEachTree(t *testing.T) {
	t.Parallel()
	needProgram(t, "cc")
	if exec.CommandContext(t.Context(), "python3", "-c", "import ensurepip").Run() != nil {
		t.Skip("Python cannot make a virtual environment")
	}
	f := newFixture(t, files{
		"pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n[project]\nname = 'calc'\n[tool.backend]\next-modules = ['calc']\n",
		"backend.py":     extensionBackend, ".gitignore": "*.so\n",
		"calc.c": "#include \"calc.h\"\nint value(void) { return VALUE; }\n", "calc.h": "#define VALUE 1\n",
	})
	f.Policy.TestCommand = `python3 -c 'import ctypes; print(ctypes.CDLL("./calc.so").value())'`
	env := f.prepare()
	equal(t, f.run(f.open(env, f.change(files{"calc.h": "#define VALUE 2\n"})), f.Policy.TestCommand), "2")
	_, err := env.Open(t.Context(), f.change(files{"calc.c": "not C\n"}))
	if setupErr := (*SetupError)(nil); !errors.As(err, &setupErr) {
		t.Fatalf("got %v, want a SetupError", err)
	}
}

func TestATreeThatDoesNotBuildIsTheChangesFault(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"gen.sh": "sh -n code", "code": "true\n"})
	f.Policy.SetupCommand = "sh gen.sh"
	_, err := f.prepare().Open(t.Context(), f.change(files{"code": "if\n"}))
	if setupErr := (*SetupError)(nil); !errors.As(err, &setupErr) {
		t.Fatalf("got %v, want a SetupError", err)
	}
}

func TestATreeIsBuiltOnceAndKeepsWhatWasDownloaded(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"gen.sh": "cp source built", "source": "1\n", "tests/a": "1\n"})
	f.Policy.SetupCommand = "sh gen.sh; " + stamp + "; mkdir -p ~/.npm; [ -f ~/.npm/package ] || cp ~/run ~/.npm/package"
	env := f.prepare()
	onBase := f.run(f.open(env, f.Base), "cat ~/run")
	equal(t, f.run(f.open(env, f.change(files{"tests/a": "2\n"})), "cat ~/run"), onBase)

	tree := f.change(files{"source": "2\n"})
	var boxes [3]*Workspace
	var opens errgroup.Group
	for i := range boxes {
		opens.Go(func() (err error) {
			boxes[i], err = env.Open(t.Context(), tree)
			return err
		})
	}
	check(t, opens.Wait())
	for _, w := range boxes {
		equal(t, f.run(f.opened(w, nil), "cat built ~/.npm/package ~/run"), "2\n"+onBase+"\n"+f.run(boxes[0], "cat ~/run"))
	}

	f.Base = gittest.Change(t, f.Repo, f.Base, files{"source": "3\n"})
	moved := f.prepare()
	check(t, f.manager.data.remove(env.built.Dir))
	equal(t, f.run(f.open(moved, f.Base), "cat built ~/.npm/package"), "3\n"+onBase)
}

func TestAChangeThatRemovesTheBuildStepLosesItsOutput(t *testing.T) {
	t.Parallel()
	needProgram(t, "npm")
	f := newFixture(t, files{"package.json": `{"scripts": {"test": "node --test", "prepare": "touch built"}}`})
	env := f.prepare()
	f.run(f.open(env, f.Base), "test -e built")
	f.run(f.open(env, f.change(files{"package.json": `{"scripts": {"test": "node --test"}}`})), "test ! -e built")
}

func TestACachedBuildThatRecordedNothingServesOnlyItsOwnTree(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"gen.sh": "cp source built", "source": "1\n"})
	f.Policy.SetupCommand = "sh gen.sh"
	old := f.prepare().built
	old.SetUp.Usage = setupUsage{}
	check(t, saveState(old.Dir, old))
	equal(t, f.run(f.open(f.prepare(), f.change(files{"source": "2\n"})), "cat built"), "2")
}

func TestAChangeThatAddsABuildStepIsBuiltForEachTree(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"gen.sh": "true", "source": "1\n"})
	f.Policy.SetupCommand = "sh gen.sh"
	env := f.prepare()
	for _, content := range []string{"2", "3"} {
		equal(t, f.run(f.open(env, f.change(files{"gen.sh": "cp source built", "source": content})), "cat built"), content)
	}
}

func TestAnInstallThatReadsNoSourceStaysCached(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"pyproject.toml": "", "README.md": "1\n", "pkg/a.py": "1\n", "tests/test_a.py": "1\n"})
	// This is what an editable install does, with a version from git.
	f.Policy.SetupCommand = "cat pyproject.toml READ*; find .; git status; mkdir -p ~/.venv x.egg-info; touch x.egg-info/PKG-INFO pkg/_version.py; " + stamp
	env := f.prepare()
	change := files{"README.md": "2\n", "pkg/a.py": "2\n", "pkg/b.py": "2\n", "tests/test_a.py": "", "tests/test_b.py": "2\n"}
	equal(t, f.run(f.open(env, f.change(change)), "cat ~/run"), f.run(f.open(env, f.Base), "cat ~/run"))
	f.Base = gittest.Change(t, f.Repo, f.Base, change)
	equal(t, f.prepare().Fingerprint(), env.Fingerprint())
}

func TestTheProjectsOwnPythonInstallIsNotCarriedOver(t *testing.T) {
	t.Parallel()
	// Like pip with a wheel, it leaves alone a version that is already there.
	f := newFixture(t, files{"a.py": "1\n", "b.py": "1\n", "install": `site=~/.venv/lib/python3/site-packages; [ ! -d $site/x.dist-info ] || exit 0
		mkdir -p $site/x.dist-info; cp *.py $site; ls *.py | sed 's/$/,sha256=0,2/' >$site/x.dist-info/RECORD
		echo '{"url": "file:///workspace/dist/x.whl"}' >$site/x.dist-info/direct_url.json`})
	f.Policy.SetupCommand = "sh install"
	equal(t, f.run(f.open(f.prepare(), f.change(files{"a.py": "2\n", "b.py": ""})), "cat ~/.venv/lib/*/*/*.py"), "2")
}
