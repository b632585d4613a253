package sandboxtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

// GoCache spares a test the compiling of Go's standard library, which takes a sandbox many seconds.
// The caller mounts dir at its own path, and runs fill in the sandbox. That links the compiled library
// into the sandbox's build cache, which stays writable and is otherwise as empty as before.
func GoCache(t testing.TB) (dir, fill string) {
	t.Helper()
	dir, err := compileStandardLibrary()
	if err != nil {
		t.Fatal(err)
	}
	return dir, fmt.Sprintf("mkdir -p ~/.cache/go-build && cp -rsf '%s'/?? ~/.cache/go-build", dir)
}

// compileStandardLibrary builds and vets a small test into a cache that outlasts this process.
// Doing so in every process also keeps Go from dropping the entries as unused.
var compileStandardLibrary = sync.OnceValues(func() (string, error) {
	_, thisFile, _, _ := runtime.Caller(0)
	here := filepath.Dir(thisFile)
	dir := filepath.Join(here, "..", "..", ".cache", "go-standard-library")
	for _, args := range [][]string{{"test", "-count=1", "-exec=true"}, {"vet"}} {
		cmd := exec.Command("go", args...)
		cmd.Dir = filepath.Join(here, "testdata", "imports")
		// Other settings of the host's would give entries that no sandbox asks for.
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "GOENV=off", "GOCACHE=" + dir}
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("compiling Go's standard library: %w\n%s", err, out)
		}
	}
	return filepath.EvalSymlinks(dir)
})
