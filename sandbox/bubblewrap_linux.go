package sandbox

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
)

// bubblewrap confines commands in Linux namespaces, using the host's programs.
type bubblewrap struct {
	scratch scratchRoot
	program string
	// usage is the program's help, which tells the flags of this version.
	usage      string
	owner      owner
	settings   config.Sandbox
	supervisor supervisorProgram
}

func useBubblewrap(ctx context.Context, e *engine) error {
	program, err := exec.LookPath("bwrap")
	if err != nil {
		return &task.Problem{
			Reason: "bubblewrap is not installed.",
			Remedy: "Install it (on Debian and Ubuntu: sudo apt-get install bubblewrap).",
		}
	}
	usage, err := exec.CommandContext(ctx, program, "--help").Output()
	if err != nil {
		return fmt.Errorf("running %s: %w", program, err)
	}
	e.owner = sandboxOwner()
	driver := &bubblewrap{program: program, usage: string(usage), owner: e.owner, settings: e.settings, scratch: e.scratch}
	if driver.supervisor, err = newSupervisorProgram(e.scratch); err != nil {
		return fmt.Errorf("copying bash: %w", err)
	}
	e.driver = driver
	err = e.probe(ctx, driver.hasFlag("--overlay-src"), task.Problem{
		Reason: "bubblewrap cannot start a sandbox here.",
		Remedy: namespaceRemedy(os.DirFS("/")),
	})
	if err != nil {
		return errors.Join(err, driver.close())
	}
	return nil
}

func (*bubblewrap) name() string { return "bubblewrap" }

func (*bubblewrap) abilities() Abilities { return Abilities{HostToolchains: true, StablePaths: true} }

// sweep ends what is left of abandoned sandboxes. The kernel ends a sandbox with its parent,
// but one whose parent died while it was starting waits for that parent for ever.
func (w *bubblewrap) sweep(context.Context) error {
	dirs, err := w.scratch.abandoned()
	for _, dir := range dirs {
		commandLines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, file := range commandLines {
			line, _ := os.ReadFile(file) // the process may be gone
			if bytes.Contains(line, []byte("\x00--unsetenv\x00"+processMarker(dir)+"\x00")) {
				pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}
	return errors.Join(err, w.supervisor.root.sweep())
}

// processMarker names a sandbox on bubblewrap's command line, as a variable to unset, which has no effect.
func processMarker(dir string) string { return fmt.Sprintf("AGENTFIX_%X", sha256.Sum256([]byte(dir))) }

func (w *bubblewrap) close() error { return w.supervisor.remove() }

func (w *bubblewrap) hasFlag(flag string) bool { return strings.Contains(w.usage, flag+" ") }

func (w *bubblewrap) launch(ctx context.Context, b *box) error {
	fifos := fifoDir{path: filepath.Join(b.dir, "commands"), owner: w.owner}
	if err := w.owner.mkdir(fifos.path); err != nil {
		return err
	}
	// Unlike a pipe, a socket cannot be opened again through /proc.
	control, controlEnd, err := socketPair()
	if err != nil {
		return err
	}
	b.onClose(control.Close)
	defer context.AfterFunc(ctx, func() { _ = control.Close() })()

	var stderr bytes.Buffer
	stop, err := w.start(b, fifos, controlEnd, &stderr)
	if err != nil {
		return err
	}
	b.onClose(stop)
	if err = serveListeners(b, control); err == nil {
		const ownTasks = 1 // the supervisor
		err = b.supervise(control, control, fifos, []string{"PATH=" + SystemPath}, ownTasks)
	}
	if err != nil {
		_ = stop() // waits for all of standard error
		return fmt.Errorf("%w: %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return nil
}

// start runs bubblewrap. Once stop returns, no process is left inside.
func (w *bubblewrap) start(b *box, fifos fifoDir, control *os.File, stderr io.Writer) (stop func() error, err error) {
	defer control.Close()
	info, infoEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer info.Close()
	line := &commandLine{staged: !w.owner.isCurrentUser()}
	defer line.closeFiles()
	line.add("--info-fd", line.pass(infoEnd), "--unsetenv", processMarker(b.dir))
	w.addConfinement(line, b, fifos.path)
	cmd, err := line.command(w.program, b.ports, supervisorCommand(strconv.Itoa(processCeiling(w.settings)), w.settings.MaxDisk))
	if err != nil {
		return nil, err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = control, control, stderr
	exited, err := startOnOwnThread(cmd)
	if err != nil {
		return nil, err
	}
	line.closeFiles()

	// When process 1 dies, the kernel ends all the others before bubblewrap exits.
	first := cmd.Process
	var started struct {
		PID int `json:"child-pid"`
	}
	if json.NewDecoder(info).Decode(&started) == nil && started.PID > 0 {
		first, _ = os.FindProcess(started.PID) // cannot fail on Unix
	}
	return sync.OnceValue(func() error {
		_ = first.Kill() // it may be gone already
		<-exited
		return nil
	}), nil
}

// startOnOwnThread keeps the starting thread alive as long as the process,
// because --die-with-parent watches that thread and not the whole program.
func startOnOwnThread(cmd *exec.Cmd) (exited <-chan struct{}, err error) {
	started, done := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(done)
		started <- cmd.Start()
		_ = cmd.Wait()
	}()
	return done, <-started
}
