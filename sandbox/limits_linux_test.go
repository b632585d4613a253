package sandbox_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/sandbox"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

// Every script here uses a bounded amount, in case the limit under test fails.

func expectLimit(t *testing.T, box sandbox.Sandbox, script, want string) {
	t.Helper()
	if got, exit := run(t, box, sandbox.Command{Script: script}); !strings.Contains(exit.Limit, want) || exit.Code == 0 {
		t.Errorf("%s\ngave %+v and %q, want the limit %q", script, exit, got, want)
	}
}

func TestMemoryIsLimited(t *testing.T) {
	confined(t, func(t *testing.T, k kind) {
		box, service := start(t, k.engine(t, config.Sandbox{MaxMemory: 96 << 20}), sandbox.Spec{}), sleeper()
		expect(t, box, service+" &", "")
		expectLimit(t, box, `perl -e '$a = "x"; $a x= 200 << 20; sleep 300'`, "memory limit of 96 MiB")
		awaitProcesses(t, service, 1)
		// Pages that forks share count once.
		expect(t, box, `perl -e '$a = "x"; $a x= 30 << 20; fork; fork; fork; sleep 1; 1 while wait > 0'; echo fine`, "fine")
	})
}

func TestProcessesAreLimited(t *testing.T) {
	confined(t, func(t *testing.T, k kind) {
		box, sleep := start(t, k.engine(t, config.Sandbox{MaxProcesses: 30}), sandbox.Spec{}), sleeper()
		expectLimit(t, box, "for i in {1..100}; do "+sleep+" & done; wait", "30 processes")
		awaitProcesses(t, sleep, 0)

		// These outlive their command, and stop only at the kernel's ceiling.
		got, exit := run(t, box, sandbox.Command{Script: `perl -e 'for (1..100) { $p = fork // exit 3; $p or sleep(300), exit }'`})
		if !strings.Contains(exit.Limit, "30 processes") || exit.Code == 0 {
			t.Errorf("got %+v and %q", exit, got)
		}
		expect(t, box, "echo usable | cat", "usable")
	})
}

func TestDiskIsLimited(t *testing.T) {
	confined(t, func(t *testing.T, k kind) {
		engine := k.engine(t, config.Sandbox{MaxDisk: 16 << 20})
		box := start(t, engine, workspace(privateDir(t, nil), privateDir(t, nil)))
		expectLimit(t, box, "head -c 64M /dev/zero >large", "disk limit of 16 MiB")
		expect(t, box, "rm large; head -c 1M /dev/zero >small", "")

		sleep := sleeper()
		expect(t, box, sleep+" & mkfifo go; { read <go; for i in {1..64}; do head -c 1M /dev/zero >/tmp/$i; sleep 0.01; done; } &", "")
		awaitProcesses(t, sleep, 1)
		_, first := run(t, box, sandbox.Command{Script: "echo >go"})
		awaitProcesses(t, sleep, 0)
		if _, next := run(t, box, sandbox.Command{Script: "rm /tmp/*"}); !strings.Contains(first.Limit+next.Limit, "disk limit") {
			t.Errorf("nobody was told of the background writer: %+v", next)
		}
	})
}

// victimState names the state directory of the process that the next test kills.
const victimState = "AGENTFIX_TEST_VICTIM_STATE"

func TestACrashLeavesNothingBehind(t *testing.T) {
	everywhere(t, func(t *testing.T, k kind) {
		if state := os.Getenv(victimState); state != "" {
			beVictim(t, k, state)
			return
		}
		state, sleep := sandboxtest.TempDir(t), sleeper()
		k.engine(t, config.Sandbox{})
		engine, err := sandbox.New(t.Context(), k.settings(t, config.Sandbox{}), state)
		must(t, err)
		defer engine.Close()
		living := start(t, engine, sandbox.Spec{})
		expect(t, living, "echo kept >file", "")
		sandboxes := func() int { dirs, _ := filepath.Glob(state + "/sandboxes/*"); return len(dirs) }

		victim := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^TestACrashLeavesNothingBehind$")
		victim.Env = append(os.Environ(), onlyKind+"="+string(k), victimState+"="+state)
		input, err := victim.StdinPipe()
		must(t, err)
		must(t, victim.Start())
		_, err = fmt.Fprintln(input, sleep)
		must(t, err)
		awaitProcesses(t, sleep, 1)
		must(t, engine.Sweep(t.Context()))
		if sandboxes() != 2 || len(hostProcesses(sleep)) != 1 {
			t.Fatal("Sweep touched another process's living sandbox")
		}

		must(t, victim.Process.Kill())
		_ = victim.Wait()
		awaitProcesses(t, sleep, 0)
		eventually(t, "the dead sandbox is swept", func() bool { must(t, engine.Sweep(t.Context())); return sandboxes() == 1 })
		expect(t, living, "cat file", "kept")
	})
}

func TestSweepRemovesContainersThatNeverStarted(t *testing.T) {
	forKinds(t, func(t *testing.T, k kind) {
		state, settings := sandboxtest.TempDir(t), k.settings(t, config.Sandbox{})
		engine, err := sandbox.New(t.Context(), settings, state)
		must(t, err)
		defer engine.Close()
		api, err := client.New(client.FromEnv)
		must(t, err)
		defer api.Close()
		create := func(root string) (exists func() bool) {
			created, err := api.ContainerCreate(t.Context(), client.ContainerCreateOptions{Config: &container.Config{
				Image: settings.Image, Cmd: []string{"true"},
				Labels: map[string]string{"agentfix.sandboxes": root, "agentfix.sandbox": root + "/gone"},
			}})
			must(t, err)
			t.Cleanup(func() {
				_, _ = api.ContainerRemove(context.WithoutCancel(t.Context()), created.ID, client.ContainerRemoveOptions{})
			})
			return func() bool {
				_, err := api.ContainerInspect(t.Context(), created.ID, client.ContainerInspectOptions{})
				return err == nil
			}
		}
		ours, theirs := create(state+"/sandboxes"), create(state+"/other")
		must(t, engine.Sweep(t.Context()))
		if ours() || !theirs() {
			t.Errorf("ours exists: %v; another installation's exists: %v", ours(), theirs())
		}
	}, "docker")
}

func beVictim(t *testing.T, k kind, state string) {
	t.Helper()
	engine, err := sandbox.New(t.Context(), k.settings(t, config.Sandbox{}), state)
	must(t, err)
	command, err := bufio.NewReader(os.Stdin).ReadString('\n')
	must(t, err)
	expect(t, start(t, engine, sandbox.Spec{}), strings.TrimSpace(command)+" &", "")
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func TestACommandThatIsSlowToReturnHidesNoBackgroundProcess(t *testing.T) {
	confined(t, func(t *testing.T, k kind) {
		box, first, gate, sleep := start(t, k.engine(t, config.Sandbox{MaxProcesses: 30}), sandbox.Spec{}), sleeper(), sleeper(), sleeper()
		// The command ends in an empty sandbox, and another comes and goes before its output is taken.
		var status string
		slowReader := onFirstWrite(func() {
			awaitProcesses(t, first, 1)
			waiter := parentOf(t, parentOf(t, hostProcesses(first)[0]))
			endProcess(t, first)
			eventually(t, "its end is reported", func() bool { _, err := os.Stat(waiter); return err != nil })
			status, _ = run(t, box, sandbox.Command{Script: "{ " + gate + "; for i in {1..32}; do " + sleep + " & done; wait; } & echo started"})
		})
		run(t, box, sandbox.Command{Script: "echo; " + first + "; true", Stdout: slowReader})
		if status != "started" {
			t.Fatalf("got %q", status)
		}
		awaitProcesses(t, gate, 1)
		forker := parentOf(t, hostProcesses(gate)[0])
		endProcess(t, gate)
		eventually(t, "the limit stops the background", func() bool { _, err := os.Stat(forker); return err != nil })
	})
}
