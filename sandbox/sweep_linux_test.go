package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

func TestSweepEndsOnlyAProcessOfAnAbandonedSandbox(t *testing.T) {
	root, err := newScratchRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	live, remove, err := root.create()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = remove() })
	abandoned := filepath.Join(string(root), "abandoned")
	if err := os.Mkdir(abandoned, 0o700); err != nil {
		t.Fatal(err)
	}

	for dir, want := range map[string]syscall.Signal{live: syscall.SIGTERM, abandoned: syscall.SIGKILL} {
		stuck := exec.CommandContext(t.Context(), "sh", "-c", "echo; read line", "--unsetenv", processMarker(dir))
		_, _ = stuck.StdinPipe()
		started, _ := stuck.StdoutPipe()
		if err := stuck.Start(); err != nil {
			t.Fatal(err)
		}
		_, _ = started.Read(make([]byte, 1))
		if err := (&bubblewrap{scratch: root, supervisor: supervisorProgram{root: scratchRoot(t.TempDir())}}).sweep(t.Context()); err != nil {
			t.Error(err)
		}
		_ = stuck.Process.Signal(syscall.SIGTERM)
		_ = stuck.Wait()
		if got := stuck.ProcessState.Sys().(syscall.WaitStatus).Signal(); got != want {
			t.Errorf("the process of %s was %v, want %v", dir, got, want)
		}
	}
}
