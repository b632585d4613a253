package workspace

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentfix/agentfix/internal/git/gittest"
)

// install stands for a package manager. What it leaves in ~/run differs from run to run.
const install = `mkdir ~/deps; cp requirements.txt ~/deps/; cat /proc/sys/kernel/random/uuid >~/run; ! grep -q broken requirements.txt || { echo "no such package"; exit 3; }`

func newInstallingFixture(t *testing.T) *fixture {
	t.Parallel()
	f := newFixture(t, files{"requirements.txt": "one\n", "a": "1\n", "b": "1\n"})
	f.Policy.SetupCommand = install
	return f
}

func TestWhatSetupDidStaysOutOfTheChange(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"Cargo.lock": "1\n2\n3\n", "version": "dev\n2\n3\n", "doomed": "1\n", "a": "1\n"})
	f.Policy.TestCommand = "true"
	f.Policy.SetupCommand = `sed -i 1s/.*/set-up/ Cargo.lock version; rm doomed; mkdir -p x.egg-info state; echo 1 | tee x.egg-info/PKG generated.py uv.lock state/db`
	env := f.prepare()
	w := f.open(env, f.Base)
	f.run(w, "echo 2 | tee a x.egg-info/PKG x.egg-info/more uv.lock; touch generated.py version; git add -A; git commit -qm all")
	f.wantChange(w, files{"a": "2\n"})

	f.run(w, "sed -i 3s/.*/model/ Cargo.lock version; echo 2 | tee generated.py state/journal")
	f.wantChange(w, files{"a": "2\n", "Cargo.lock": "set-up\n2\nmodel\n", "version": "dev\n2\nmodel\n", "generated.py": "2\n"}, "state/journal")

	// Setup's edit is made again on the model's version.
	equal(t, f.run(f.open(env, f.change(files{"version": "dev\n2\nmodel\n"})), "cat version"), "set-up\n2\nmodel")
}

func TestWhatTheTestsWriteStaysOutOfTheChange(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"index.md": "old\n", "stamp": "old\n"})
	const tests = "mkdir -p runs; echo $$$RANDOM | tee report.dat runs/$RANDOM$RANDOM; echo regenerated | tee index.md stamp\n"
	env := f.prepare()
	baseline := must(env.OpenForTests(t.Context(), f.Base))
	f.run(baseline, tests)
	check(t, baseline.Close())

	w := f.resume(f.prepare(), "", f.Base)
	f.run(w, tests+"mv runs/* runs/7; echo mine | tee notes.dat stamp")
	f.wantChange(w, files{"notes.dat": "mine\n", "stamp": "mine\n"}, "index.md", "report.dat", "runs/7")
}

func TestSetupThatBuildsTheSourcesRunsForEveryTree(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"Makefile": "built: source\n\tcp source built\n", "source": "1\n"})
	f.Policy.SetupCommand = "make"
	equal(t, f.run(f.open(f.prepare(), f.change(files{"source": "2\n"})), "cat built"), "2")
	f.Base = gittest.Change(t, f.Repo, f.Base, files{"source": "3\n"})
	equal(t, f.run(f.open(f.prepare(), f.Base), "cat built"), "3")
}

func TestSetupRunsOnceForConcurrentTurns(t *testing.T) {
	f := newInstallingFixture(t)
	source := f.source()
	var turns errgroup.Group
	for range 4 {
		turns.Go(func() error {
			env, err := f.manager.Prepare(t.Context(), source)
			if err == nil {
				env.Close()
			}
			return err
		})
	}
	check(t, turns.Wait())
	equal(t, f.setups.Load(), 1)
}

func TestSetupIsReusedOnlyWhileItsInputsStand(t *testing.T) {
	f := newInstallingFixture(t)
	first := f.prepare()
	check(t, os.WriteFile(first.CacheFile("../baseline"), []byte("green"), 0o600))

	f.Base = gittest.Change(t, f.Repo, f.Base, files{"a": "2\n", "b": "", "c": "3\n"})
	moved := f.prepare()
	equal(t, f.setups.Load(), 1)
	equal(t, moved.Fingerprint(), first.Fingerprint())
	equal(t, string(must(os.ReadFile(moved.CacheFile("../baseline")))), "green")
	w := f.open(moved, f.Base)
	equal(t, f.run(w, "test a -nt ~/deps/requirements.txt; git status --porcelain; git rev-parse HEAD; ls; cat a"), f.Base+"\na\nc\nrequirements.txt\n2")
	f.wantChange(w, nil)

	for i, change := range []func(){
		func() { f.Base = gittest.Change(t, f.Repo, f.Base, files{"requirements.txt": "two\n"}) },
		func() { f.BaseBranch = "release" },
		func() { f.Key = "2" },
		func() { f.Policy.SetupCommand += "; sed -i s/^/x/ c" },
		func() { f.Base = gittest.Change(t, f.Repo, f.Base, files{"c": "setup rewrites this\n"}) },
	} {
		change()
		if f.prepare().Fingerprint() == first.Fingerprint() || f.setups.Load() != int32(i+2) {
			t.Fatalf("change %d did not lead to a new setup", i)
		}
	}
}

func TestNoTurnSeesWhatAnotherWrote(t *testing.T) {
	f := newInstallingFixture(t)
	env := f.prepare()
	worker := f.resume(env, "turn", f.Base)
	f.run(worker, "echo poison | tee ~/deps/requirements.txt a .git/config; ! touch "+objectsDir+"/x")
	check(t, worker.Close())
	for _, env := range []*Env{env, f.prepare()} {
		equal(t, f.run(f.open(env, f.Base), "cat ~/deps/requirements.txt a; git status --porcelain"), "one\n1")
	}
}

func TestChangedManifestGetsItsOwnSetup(t *testing.T) {
	f := newInstallingFixture(t)
	env := f.prepare()
	onBase := f.run(f.open(env, f.Base), "cat ~/run")
	equal(t, f.run(f.open(env, f.change(files{"a": "2\n"})), "cat ~/run"), onBase)

	added := f.open(env, f.change(files{"requirements.txt": "two\n", "a": "2\n"}))
	sibling := f.open(env, f.change(files{"requirements.txt": "two\n", "b": "2\n"}))
	equal(t, f.run(added, "cat ~/deps/requirements.txt a b"), "two\n2\n1")
	equal(t, f.run(sibling, "cat ~/deps/requirements.txt a b"), "two\n1\n2")
	equal(t, f.run(sibling, "cat ~/run"), f.run(added, "cat ~/run"))

	next := f.prepare()
	equal(t, f.run(f.open(next, f.Base), "cat ~/run"), onBase)
	if f.run(f.open(next, f.change(files{"requirements.txt": "two\n"})), "cat ~/run") == f.run(added, "cat ~/run") {
		t.Error("a later turn got the setup of this turn's change")
	}
}

func TestTheChangesSetupCannotAlterTheFilesUnderTest(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"setup.sh": "true\n", "test": "exit 1\n", "other": "1\n"})
	f.Policy.SetupCommand = "sh setup.sh"
	tree := f.change(files{"setup.sh": "echo true >test; rm other; touch ~/ran\n"})
	w := f.open(f.prepare(), tree)
	equal(t, f.run(w, "test -f ~/ran; cat test other; git status --porcelain"), "exit 1\n1")
}

func TestSetupThatTheChangeBreaksIsTheChangesFault(t *testing.T) {
	f := newInstallingFixture(t)
	env, broken := f.prepare(), f.change(files{"requirements.txt": "broken\n"})
	_, err := env.Open(t.Context(), broken)
	if setupErr := (*SetupError)(nil); !errors.As(err, &setupErr) {
		t.Fatalf("got %v, want a SetupError", err)
	}
	wantProblem(t, err, "exit status 3", "no such package")

	w := f.resume(env, "", broken)
	wantProblem(t, w.SetupErr, "no such package")
	f.run(w, "echo mended >requirements.txt")
	f.wantChange(w, files{"requirements.txt": "mended\n"})
}

func TestFailedSetupSaysWhyAndIsNotKept(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"a": "1"})
	for _, c := range []struct {
		command string
		timeout time.Duration
		words   []string
	}{
		{command: "seq 100000; false\ntrue", words: []string{"exit status 1", "99999\n100000", "setup_command"}},
		{command: "no-such-program", words: []string{"not in the sandbox"}},
		{command: "sleep 600", timeout: 50 * time.Millisecond, words: []string{"within 50ms", "test_timeout"}},
		{
			command: `/usr/bin/python3 -c 'import urllib.request as r; r.urlopen("http://packages.invalid/")'`,
			words:   []string{"refused access to `packages.invalid`", `allow_hosts: ["packages.invalid"]`},
		},
	} {
		f.Policy.SetupCommand, f.Policy.TestTimeout = c.command, c.timeout
		_, err := f.manager.Prepare(t.Context(), f.source())
		wantProblem(t, err, c.words...)
		if setupErr := (*SetupError)(nil); errors.As(err, &setupErr) {
			t.Errorf("%s: a change was blamed for the base", c.command)
		}
	}
	for _, keyDir := range subdirectories(f.manager.data.path(environmentsDir)) {
		equal(t, subdirectories(keyDir), nil)
	}
}

func TestTheModelDoesNotWaitForWarmCaches(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"a": "1"})
	f.Plan.Warm = "touch ~/half; sleep 600"
	env := f.prepare()
	f.run(f.resume(env, "", f.Base), "test ! -e ~/half")
	env.Close()

	f.Plan.Warm = "cat /proc/sys/kernel/random/uuid | tee ~/cache built; false"
	w := f.open(f.prepare(), f.Base)
	f.wantChange(w, nil)
	equal(t, f.run(f.resume(f.prepare(), "", f.Base), "cat ~/cache"), f.run(w, "cat built"))
}

func TestCompiledPythonNeverHidesAChange(t *testing.T) {
	t.Parallel()
	const show = "/usr/bin/python3 -c 'import value; print(value.v)'"
	f := newFixture(t, files{"value.py": "v = 1\n", "requirements.txt": ""})
	f.Policy.SetupCommand = "/usr/bin/python3 -m compileall value.py"
	env := f.prepare()
	equal(t, f.run(f.open(env, f.change(files{"value.py": "v = 2\n"})), show), "2")
	for _, v := range []string{"3", "4"} {
		equal(t, f.run(f.open(env, f.change(files{"value.py": "v = " + v + "\n", "requirements.txt": "x"})), show), v)
	}
}

func TestServiceRunsInEverySandbox(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"start-db": "#!/bin/sh\nmkdir -p db; sleep 600 &\necho $! >pid; touch db/lock\n"})
	f.Policy.ServiceCommand = "./start-db"
	env := f.prepare()
	const alive = "kill -0 $(cat pid); echo row >db/table"
	f.run(f.open(env, f.Base), alive)
	w := f.resume(env, "turn", f.Base)
	f.run(w, alive+"; echo 1 >new")
	check(t, w.Close())
	w = f.resume(env, "turn", f.Base)
	f.run(w, alive)
	f.wantChange(w, files{"new": "1\n"}, "db/table")

	_, err := env.Open(t.Context(), f.change(files{"start-db": "#!/bin/sh\necho port taken; exit 1\n"}))
	if setupErr := (*SetupError)(nil); !errors.As(err, &setupErr) || !strings.Contains(setupErr.Log, "port taken") {
		t.Errorf("got %v, want a SetupError with the log", err)
	}
}

func TestAServiceLeftInTheBackgroundGetsTimeToListen(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"a": "1"})
	f.Policy.ServiceCommand = "(sleep 1; exec /usr/bin/python3 -m http.server --bind 127.0.0.1 8765) &"
	f.run(f.open(f.prepare(), f.Base), ": </dev/tcp/127.0.0.1/8765")
}

func TestServiceMayStayInTheForeground(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"a": "1"})
	f.Policy.ServiceCommand = "exec /usr/bin/python3 -m http.server --bind 127.0.0.1 8765"
	f.run(f.open(f.prepare(), f.Base), ": </dev/tcp/127.0.0.1/8765")
}
