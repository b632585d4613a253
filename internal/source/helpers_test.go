package source_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/internal/toolchain"
	"github.com/agentfix/agentfix/sandbox"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

type files map[string]string

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sample(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	check(t, err)
	return string(text)
}

// missing ends a test that lacks a tool which CI installs.
func missing(t *testing.T, tool string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is not installed; see make runners", tool)
	}
	t.Skipf("%s is not installed; see make runners", tool)
}

// start returns a sandbox with the host's toolchains, in a directory that holds the files.
// The packages, of those that the Makefile installs, are in /node_modules.
func start(t *testing.T, content files, packages ...string) sandbox.Sandbox {
	t.Helper()
	engine, dir := sandboxtest.Engine(t), sandboxtest.TempDir(t)
	for name, text := range content {
		name = filepath.Join(dir, "files", name)
		check(t, os.MkdirAll(filepath.Dir(name), 0o755))
		check(t, os.WriteFile(name, []byte(text), 0o644))
	}
	tools, err := toolchain.FromHost(t.Context())
	check(t, err)
	for _, name := range packages {
		installed, err := filepath.Abs(filepath.Join("../../.cache/runners/node_modules", name))
		check(t, err)
		if _, err := os.Stat(installed); err != nil {
			missing(t, installed)
		}
		tools.Mounts = append(tools.Mounts, sandbox.Mount{Source: installed, Target: filepath.Join("/node_modules", name)})
	}
	prepare := "true"
	if slices.ContainsFunc(slices.Collect(maps.Keys(content)), func(name string) bool { return filepath.Ext(name) == ".go" }) {
		var cache string
		cache, prepare = sandboxtest.GoCache(t)
		tools.Mounts = append(tools.Mounts, sandbox.Mount{Source: cache, Target: cache})
	}
	box, err := engine.Start(t.Context(), sandbox.Spec{
		Dir: "/workspace", Mounts: tools.Mounts, Env: tools.Env,
		Volumes: []sandbox.Volume{{Target: "/workspace", Layers: []string{filepath.Join(dir, "files")}, Changes: filepath.Join(dir, "changes")}},
	})
	check(t, err)
	t.Cleanup(func() { box.Close() })
	run(t, box, prepare)
	return box
}

// require skips the test unless the sandbox has the program.
func require(t *testing.T, box sandbox.Sandbox, program string) {
	t.Helper()
	if run(t, box, "command -v "+program+" || true") == "" {
		t.Skipf("%s is not installed", program)
	}
}

// run returns the output of a script that must succeed.
func run(t *testing.T, box sandbox.Sandbox, script string) string {
	t.Helper()
	var output strings.Builder
	exit, err := box.Exec(t.Context(), sandbox.Command{Script: script, Stdout: &output})
	check(t, err)
	if exit.Code != 0 {
		t.Fatalf("%s exited with %d:\n%s", script, exit.Code, &output)
	}
	return output.String()
}
