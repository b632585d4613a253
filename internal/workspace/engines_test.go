package workspace

import (
	"testing"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/git/gittest"
	"github.com/agentfix/agentfix/sandbox"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

func TestTurnsOnTheHostEngine(t *testing.T) {
	t.Parallel()
	takeTurns(t, config.Sandbox{Engine: "host"})
}

func TestTurnsOnDocker(t *testing.T) {
	daemon, image := sandboxtest.Docker(t)
	t.Setenv("DOCKER_HOST", daemon)
	takeTurns(t, config.Sandbox{Engine: "docker", Image: image})
}

// takeTurns goes through setup, work, a restart, proof and a moved base.
func takeTurns(t *testing.T, settings config.Sandbox) {
	f := newFixture(t, files{"requirements.txt": "one\n", "a": "1\n", "gone": "1\n"})
	f.manager.engine = sandboxtest.EngineWith(t, settings)
	// Like a virtual environment, what it installs holds absolute paths.
	f.Policy.SetupCommand = `mkdir -p ~/.local/bin; echo "echo $(cat requirements.txt); cat $PWD/a" >~/.local/bin/tool; chmod +x ~/.local/bin/tool; touch left`
	env := f.prepare()
	w := f.resume(env, "turn", f.Base)
	equal(t, f.run(w, "echo 2 >a; rm gone; git commit -qam mine; tool"), "one\n2")
	check(t, w.Close())

	w = f.resume(env, "turn", f.Base)
	f.wantChange(w, files{"a": "2\n", "gone": ""})
	equal(t, f.run(f.open(env, must(w.Snapshot(t.Context())).Tree), "tool; ls"), "one\n2\na\nleft\nrequirements.txt")
	equal(t, f.run(f.open(env, f.change(files{"requirements.txt": "two\n"})), "tool"), "two\n1")

	f.Base = gittest.Change(t, f.Repo, f.Base, files{"a": "3\n"})
	equal(t, f.run(f.open(f.prepare(), f.Base), "tool; git status --porcelain"), "one\n3\n?? left")

	f.Policy.SetupCommand = "cat g* >~/built"
	env = f.prepare()
	equal(t, env.built.SetUp.Usage.Read["gone"], settings.Engine != "host")
	equal(t, f.run(f.open(env, f.change(files{"gone": "2\n"})), "cat ~/built"), "2")
}

func TestAFullDiskDoesNotCostTheChange(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"a": "1\n"})
	f.manager.engine = sandboxtest.EngineWith(t, config.Sandbox{Engine: "bubblewrap", MaxDisk: 16 << 20})
	w := f.open(f.prepare(), f.Base)
	if exit := must(w.Exec(t.Context(), sandbox.Command{Script: "echo 2 >a; yes >flood"})); exit.Limit == "" {
		t.Fatalf("the flood ended with %+v", exit)
	}
	f.wantChange(w, files{"a": "2\n"}, "flood")
}
