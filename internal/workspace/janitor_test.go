package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/git/gittest"
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func age(t *testing.T, dir string, by time.Duration) {
	t.Helper()
	check(t, os.Chtimes(dir, time.Time{}, time.Now().Add(-by)))
}

func TestNamedWorkspaceIsReattachedUntilDiscarded(t *testing.T) {
	f := newInstallingFixture(t)
	env := f.prepare()
	w := f.resume(env, "../turn/1", f.Base)
	f.run(w, "echo 2 >a; echo note >~/note")
	check(t, w.Close())
	env.Close()
	check(t, f.manager.Sweep(t.Context(), 1))

	env = f.prepare()
	w = f.resume(env, "../turn/1", f.Base)
	equal(t, w.Reattached, true)
	equal(t, f.run(w, "cat ~/note ~/deps/requirements.txt"), "note\none")
	f.wantChange(w, files{"a": "2\n"})
	check(t, w.Close())

	check(t, f.manager.Discard("../turn/1"))
	check(t, f.manager.Discard("never used"))
	w = f.resume(env, "../turn/1", f.Base)
	equal(t, w.Reattached, false)
	f.wantChange(w, nil)
}

func TestASuccessorGetsFilesOfItsOwnWhileTheOldOnesAreHeld(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"a": "1\n"})
	env := f.prepare()
	stale := f.resume(env, "turn", f.Base)
	successor := f.resume(env, "turn", f.Base)
	f.run(stale, "echo stale >a")
	equal(t, successor.Reattached, false)
	f.wantChange(successor, nil)
}

func TestClosingLeavesNothingWhateverTheModes(t *testing.T) {
	f := newInstallingFixture(t)
	env := f.prepare()
	w := f.open(env, f.change(files{"requirements.txt": "two\n"}))
	f.run(w, "mkdir -p locked/in ~/locked; touch locked/in/a ~/locked/a; chmod -R a-w locked; chmod 0 ~/locked")
	check(t, w.Close())
	env.Close()
	equal(t, subdirectories(f.manager.data.path(scratchDir)), nil)
}

func TestSweepRemovesLeftoversAndNothingInUse(t *testing.T) {
	f := newInstallingFixture(t)
	data, env := f.manager.data, f.prepare()
	throwaway, running := f.open(env, f.Base), f.resume(env, "running", f.Base)
	check(t, f.resume(env, "abandoned", f.Base).Close())
	age(t, data.kept("running"), 2*maxKeptAge)
	age(t, data.kept("abandoned"), 2*maxKeptAge)
	crashed := []string{data.path(scratchDir, "crashed"), data.path(environmentsDir, "key", "half-built")}
	for _, dir := range crashed {
		check(t, os.MkdirAll(filepath.Join(dir, "files"), 0o700))
	}
	mirror, release, err := HoldMirror(t.Context(), string(data), "1")
	check(t, err)
	defer release()

	check(t, f.manager.Sweep(t.Context(), 1))
	for _, dir := range append(crashed, data.kept("abandoned"), data.path(environmentsDir, "key")) {
		if exists(dir) {
			t.Errorf("%s is still there", dir)
		}
	}
	equal(t, exists(mirror.ObjectsDir()), true)
	for _, w := range []*Workspace{throwaway, running, f.open(env, f.Base)} {
		equal(t, f.run(w, "echo 2 >b; cat a b ~/deps/requirements.txt"), "1\n2\none")
	}
}

func TestSweepEvictsTheLeastRecentlyUsedFirst(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"a": "1"})
	f.Policy.SetupCommand = "head -c 4M /dev/urandom >~/deps"
	var dirs []string
	for i := range 3 {
		f.Key = fmt.Sprint(i)
		env := f.prepare()
		env.Close()
		age(t, env.built.Dir, time.Duration(10-i)*time.Hour)
		dirs = append(dirs, env.built.Dir)
	}
	mirror, release, err := HoldMirror(t.Context(), string(f.manager.data), "old")
	check(t, err)
	release()
	age(t, mirror.Dir, 20*time.Hour)
	dirs = append(dirs, mirror.Dir)
	f.Key = "0"
	f.prepare().Close()

	left := func(maxBytes int64) (found []bool) {
		check(t, f.manager.Sweep(t.Context(), maxBytes))
		for _, dir := range dirs {
			found = append(found, exists(dir))
		}
		return found
	}
	equal(t, left(0), []bool{true, true, true, true})
	equal(t, left(10<<20), []bool{true, false, true, false})
	equal(t, left(5<<20), []bool{true, false, false, false})
}

func TestTurnsAreUnharmedByAJanitorThatNeverRests(t *testing.T) {
	f := newInstallingFixture(t)
	ctx, stop := context.WithCancel(t.Context())
	var janitor errgroup.Group
	janitor.Go(func() error {
		for ctx.Err() == nil {
			if err := f.manager.Sweep(context.WithoutCancel(ctx), 1); err != nil {
				return err
			}
			time.Sleep(time.Millisecond)
		}
		return nil
	})
	defer func() { stop(); check(t, janitor.Wait()) }()
	for i := range 8 {
		var release func()
		var err error
		f.Repo, release, err = HoldMirror(ctx, string(f.manager.data), f.Key)
		check(t, err)
		f.Base = gittest.Change(t, f.Repo, git.EmptyTree, files{"requirements.txt": "one\n", "a": fmt.Sprint(i)})
		env := f.prepare()
		w := f.open(env, f.Base)
		equal(t, f.run(w, "cat ~/deps/requirements.txt a"), fmt.Sprint("one\n", i))
		check(t, w.Close())
		env.Close()
		release()
	}
}
