// Package sandboxtest gives tests a real sandbox. Where none works, the test is
// skipped, or fails when CI is "true".
package sandboxtest

import (
	"context"
	"os"
	"sync/atomic"
	"testing"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/sandbox"
)

// Engine returns a bubblewrap engine that is closed when the test ends.
func Engine(t testing.TB) sandbox.Engine {
	t.Helper()
	return EngineWith(t, config.Sandbox{Engine: "bubblewrap"})
}

// EngineWith is Engine with the test's own settings.
func EngineWith(t testing.TB, settings config.Sandbox) sandbox.Engine {
	t.Helper()
	engine, err := sandbox.New(context.Background(), settings, TempDir(t))
	if err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatalf("no sandbox: %v", err)
		}
		t.Skipf("no sandbox: %v", err)
	}
	t.Cleanup(func() {
		if err := engine.Close(); err != nil {
			t.Errorf("closing the sandbox engine: %v", err)
		}
	})
	return engine
}

var bubblewrapWorks atomic.Bool

// Require ends the test unless bubblewrap works here.
func Require(t testing.TB) {
	t.Helper()
	if !bubblewrapWorks.Load() {
		Engine(t)
		bubblewrapWorks.Store(true)
	}
}

// Docker returns the address of the tests' own daemon, for DOCKER_HOST, and the name of its image.
func Docker(t testing.TB) (daemon, image string) {
	t.Helper()
	daemon = os.Getenv("AGENTFIX_TEST_DOCKER_HOST")
	if daemon == "" && os.Getenv("CI") == "true" {
		t.Fatal("no Docker daemon for tests; see .ci/docker")
	} else if daemon == "" {
		t.Skip("no Docker daemon for tests; see .ci/docker")
	}
	return daemon, os.Getenv("AGENTFIX_TEST_DOCKER_IMAGE")
}

// TempDir is t.TempDir for a directory that will hold Layers, Changes or a data
// directory, which an ordinary user cannot remove in the usual way.
func TempDir(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	t.Cleanup(func() {
		if err := sandbox.RemoveAll(dir); err != nil {
			t.Errorf("removing %s: %v", dir, err)
		}
	})
	return dir
}
