package ecosystem

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/toolchain"
	"github.com/agentfix/agentfix/sandbox"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

// Each repository has a failing test, and after it a passing one that must still run.
func TestPlansRunOnHostToolchainsWithoutANetwork(t *testing.T) {
	for _, tt := range []struct {
		name  string
		files files
		want  string
	}{
		{"unittest in a src layout", files{
			"pyproject.toml": "[project]\nname = 'calc'\n", "src/calc/__init__.py": "two = 2\n",
			"tests/test_a.py": "import missing\n",
			"tests/test_b.py": "import calc, unittest\nclass B(unittest.TestCase):\n    def test_two(self): self.assertEqual(calc.two, 2)\n",
		}, ") ... ok"},
		{"node:test", files{
			"package.json": `{"scripts": {"test": "node --test"}}`, "a.test.js": "throw new Error()\n", "b.test.js": nodeTestFile,
		}, "pass 1"},
		{"cargo", files{
			"Cargo.toml": "[package]\nname = 'calc'\nversion = '0.1.0'\n",
			"src/lib.rs": "#[test]\nfn first() { panic!() }\n", "tests/later.rs": "#[test]\nfn later() {}\n",
		}, "test later ... ok"},
		{"make that calls a toolchain which no manifest names", files{
			"Makefile": "test: a b\na:\n\tfalse\nb:\n\tgo version\n", "test/keep": "",
		}, "go version go1"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			plan := detect(t, tt.files, config.Policy{})
			box := startWith(t, plan, tt.files)
			if code, output := run(t, box, plan.Setup); code != 0 {
				t.Fatalf("setup exited %d:\n%s", code, output)
			}
			if code, output := run(t, box, plan.TestCommand(nil)); code == 0 || !strings.Contains(output, tt.want) {
				t.Errorf("tests exited %d, want a failure and %q in:\n%s", code, tt.want, output)
			}
		})
	}
}

func TestOnlyTheProjectsOwnInstallScriptCanFailSetup(t *testing.T) {
	// Packing makes real dependencies of the two directories, with no registry.
	const pack = "npm pack --silent ./fixtures/downloads ./fixtures/builds"
	for own, wantFailure := range map[string]bool{"true": false, "false": true} {
		content := files{
			"package.json": `{"scripts": {"postinstall": "` + own + `", "test": "test -e node_modules/builds/built"},
				"dependencies": {"downloads": "file:downloads-1.0.0.tgz", "builds": "file:builds-1.0.0.tgz"}}`,
			"fixtures/downloads/package.json": `{"name": "downloads", "version": "1.0.0", "scripts": {"postinstall": "false"}}`,
			"fixtures/builds/package.json":    `{"name": "builds", "version": "1.0.0", "scripts": {"postinstall": "touch built"}}`,
		}
		plan := detect(t, content, config.Policy{})
		code, output := run(t, startWith(t, plan, content), pack+"\n"+plan.Setup+"\n"+plan.TestCommand(nil))
		if (code != 0) != wantFailure {
			t.Errorf("with the script %q, exit status %d:\n%s", own, code, output)
		}
	}
}

func startWith(t *testing.T, plan Plan, content files) sandbox.Sandbox {
	t.Helper()
	engine := sandboxtest.Engine(t)
	found, err := toolchain.FromHost(t.Context(), plan.Tools...)
	if problem := (*task.Problem)(nil); errors.As(err, &problem) && os.Getenv("CI") != "true" {
		t.Skip(problem.Reason)
	}
	dir := sandboxtest.TempDir(t)
	layer := filepath.Join(dir, "layer")
	if err := errors.Join(err, os.CopyFS(layer, content.fs())); err != nil {
		t.Fatal(err)
	}
	box, err := engine.Start(t.Context(), sandbox.Spec{
		Dir:     workspaceDir,
		Volumes: []sandbox.Volume{{Target: workspaceDir, Layers: []string{layer}, Changes: filepath.Join(dir, "changes")}},
		Mounts:  found.Mounts,
		// A dead proxy makes any download fail.
		Env: append(append(found.Env, plan.Env...), "https_proxy=http://127.0.0.1:1", "HTTPS_PROXY=http://127.0.0.1:1"),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = box.Close() })
	return box
}

func run(t *testing.T, box sandbox.Sandbox, script string) (code int, output string) {
	t.Helper()
	var out strings.Builder
	exit, err := box.Exec(t.Context(), sandbox.Command{Script: script, Stdout: &out})
	if err != nil {
		t.Fatal(err)
	}
	return exit.Code, out.String()
}
