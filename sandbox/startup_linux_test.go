package sandbox_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/sandbox"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

func TestWhatBashSaysAsItStartsStaysOutOfStandardOutput(t *testing.T) {
	everywhere(t, func(t *testing.T, k kind) {
		engine, missing := k.engine(t, config.Sandbox{}), []string{"LC_ALL=xx_XX.UTF-8"}
		for _, env := range [][2][]string{{missing, nil}, {nil, missing}} {
			box := start(t, engine, sandbox.Spec{Env: env[0]})
			for range 2 {
				if got, _ := run(t, box, sandbox.Command{Script: "echo data", Env: env[1], Stderr: io.Discard}); got != "data" {
					t.Errorf("with %q, got %q", env, got)
				}
			}
		}
	})
}

func TestAStartupFileRunsOnceAndAsPartOfItsCommand(t *testing.T) {
	everywhere(t, func(t *testing.T, k kind) {
		engine, file := k.engine(t, config.Sandbox{}), "BASH_ENV=$HOME/startup"
		for _, env := range [][2][]string{{{file}, nil}, {nil, {file}}} {
			box := start(t, engine, sandbox.Spec{Env: env[0]})
			expect(t, box, `echo 'echo "out $WHO"; echo err >&2; [[ $READS ]] && cat; echo >>~/runs' >~/startup`, "")
			var stderr bytes.Buffer
			got, _ := run(t, box, sandbox.Command{
				Script: "cat", Env: append([]string{"WHO=me"}, env[1]...), Stdin: strings.NewReader("input"), Stderr: &stderr,
			})
			if got != "out me\ninput" || stderr.String() != "err\n" {
				t.Errorf("with %q, got %q and %q", env, got, &stderr)
			}
			got, _ = run(t, box, sandbox.Command{Script: "grep -c ^ ~/runs", Env: append([]string{"READS=1"}, env[1]...)})
			if got != "out \nerr\n2" {
				t.Errorf("with %q, got %q", env, got)
			}
		}
	})
}

func TestTMOUTDoesNotInterruptReadingALongScript(t *testing.T) {
	confined(t, func(t *testing.T, k kind) {
		box := start(t, k.engine(t, config.Sandbox{}), sandbox.Spec{Env: []string{"TMOUT=0.00001"}})
		for range 20 {
			expect(t, box, ": "+strings.Repeat("x", 200<<10)+"; printenv TMOUT", "0.00001")
		}
	})
}

func TestAnImagesStartupFileIsForItsCommandsAlone(t *testing.T) {
	forKinds(t, func(t *testing.T, k kind) {
		settings, later := k.settings(t, config.Sandbox{}), context.WithoutCancel(t.Context())
		api, err := client.New(client.FromEnv)
		must(t, err)
		t.Cleanup(func() { _ = api.Close() })
		created, err := api.ContainerCreate(t.Context(), client.ContainerCreateOptions{Config: &container.Config{
			Image: settings.Image, Cmd: []string{"true"}, Env: []string{"BASH_ENV=/startup/file"},
		}})
		must(t, err)
		t.Cleanup(func() { _, _ = api.ContainerRemove(later, created.ID, client.ContainerRemoveOptions{}) })
		image, err := api.ContainerCommit(t.Context(), created.ID, client.ContainerCommitOptions{})
		must(t, err)
		t.Cleanup(func() { _, _ = api.ImageRemove(later, image.ID, client.ImageRemoveOptions{}) })

		files := privateDir(t, map[string]string{"file": "echo welcome\n"})
		must(t, errors.Join(os.Chmod(files, 0o755), os.Chmod(files+"/file", 0o644)))
		box := start(t, k.engine(t, config.Sandbox{}), sandbox.Spec{Image: image.ID, Mounts: []sandbox.Mount{{Source: files, Target: "/startup"}}})
		for range 2 {
			expect(t, box, "echo $BASH_ENV", "welcome\n/startup/file")
		}
	}, "docker")
}

func TestASandboxStartsWhenTheSharedSupervisorCannotRun(t *testing.T) {
	forKinds(t, func(t *testing.T, k kind) {
		k.engine(t, config.Sandbox{})
		state := sandboxtest.TempDir(t)
		engine, err := sandbox.New(t.Context(), k.settings(t, config.Sandbox{}), state)
		must(t, err)
		defer engine.Close()
		// A noexec mount, which a test cannot make, gives the same refusal.
		shared, _ := filepath.Glob(state + "/programs/*/supervisor")
		must(t, os.Chmod(shared[0], 0))
		expect(t, start(t, engine, sandbox.Spec{}), "cat /proc/1/comm; [[ ! -r /run/agentfix/bin/supervisor ]]", "supervisor")
	}, "bubblewrap")
}
