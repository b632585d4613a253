package sandboxtest_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/sandbox"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

func TestGoCacheHoldsWhatASandboxAsksFor(t *testing.T) {
	engine := sandboxtest.Engine(t)
	out, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	root := strings.TrimSpace(string(out))
	dir, fill := sandboxtest.GoCache(t)
	box, err := engine.Start(t.Context(), sandbox.Spec{
		Dir: sandbox.Home, Env: []string{"PATH=" + root + "/bin:$PATH"},
		Mounts: []sandbox.Mount{{Source: root, Target: root}, {Source: dir, Target: dir}},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()

	const stale = "go list -f '{{.Stale}}' testing"
	var got strings.Builder
	if _, err := box.Exec(t.Context(), sandbox.Command{Script: stale + " && " + fill + " && " + stale, Stdout: &got}); err != nil {
		t.Fatal(err)
	}
	if got.String() != "true\nfalse\n" {
		t.Errorf("package testing should need compiling only before the cache is filled:\n%s", &got)
	}
}
