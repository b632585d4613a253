package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
)

// bubblewrap confines commands in Linux namespaces, using the host's programs.
type bubblewrap struct {
	program string
	// usage is the program's help, which tells the flags of this version.
	usage    string
	owner    owner
	settings config.Sandbox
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
	driver := &bubblewrap{program: program, usage: string(usage), owner: e.owner, settings: e.settings}
	e.driver = driver

	// Overlays also need the kernel and the state directory's file system to agree.
	if e.overlays = driver.has("--overlay-src"); e.overlays && probe(ctx, e) == nil {
		return nil
	}
	e.overlays = false
	err = probe(ctx, e)
	if _, explained := errors.AsType[*task.Problem](err); err == nil || explained || ctx.Err() != nil {
		return err
	}
	return &task.Problem{Reason: "bubblewrap cannot start a sandbox here.", Remedy: namespaceRemedy(os.DirFS("/")), Log: err.Error()}
}

// probe does in a sandbox what fails on an overlay that only half works.
func probe(ctx context.Context, e *engine) error {
	dir, remove, err := e.scratch.create()
	if err != nil {
		return err
	}
	defer remove() //nolint:errcheck // Sweep removes what is left.
	layer := filepath.Join(dir, "layer")
	if err := os.MkdirAll(filepath.Join(layer, "old", "inner"), 0o700); err != nil {
		return err
	}
	box, err := e.Start(ctx, Spec{Volumes: []Volume{{Target: Home, Layers: []string{layer}, Changes: filepath.Join(dir, "changes")}}})
	if err != nil {
		return err
	}
	defer box.Close()
	var output bytes.Buffer
	exit, err := box.Exec(ctx, Command{Script: "rm -r old && mkdir old", Env: []string{"PATH=" + SystemPath}, Stdout: &output})
	if err == nil && exit.Code != 0 {
		return fmt.Errorf("a trial command failed: %s", &output)
	}
	return err
}

func (*bubblewrap) name() string { return "bubblewrap" }

func (w *bubblewrap) has(flag string) bool { return strings.Contains(w.usage, flag+" ") }

func (w *bubblewrap) launch(ctx context.Context, b *box) error {
	fifos := fifoDir{path: filepath.Join(b.dir, "commands"), owner: w.owner}
	if err := w.owner.mkdir(fifos.path); err != nil {
		return err
	}
	line := &commandLine{staged: !w.owner.isUs()}
	defer line.closeFiles()
	info, infoEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer info.Close()
	line.add("--info-fd", line.pass(infoEnd))
	if err := w.describe(line, b, fifos.path); err != nil {
		return err
	}
	// Unlike a pipe, a socket cannot be opened again through /proc.
	control, controlEnd, err := socketPair()
	if err != nil {
		return err
	}
	b.onClose(control.Close)

	var complaints bytes.Buffer
	cmd, err := line.command(w.program)
	if err == nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = controlEnd, controlEnd, &complaints
	}
	exited, err := startOnOwnThread(cmd, err)
	_ = controlEnd.Close()
	line.closeFiles()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()

	// When process 1 dies, the kernel ends all others before bubblewrap exits.
	first := cmd.Process
	var started struct {
		PID int `json:"child-pid"`
	}
	if json.NewDecoder(info).Decode(&started) == nil {
		first, _ = os.FindProcess(started.PID) // cannot fail on Unix
	}
	stop := func() error { _ = first.Kill(); <-exited; return nil }
	b.onClose(stop)

	env := mergeEnv([]string{"PATH=" + SystemPath}, unattendedEnv, b.spec.Env)
	supervisor, err := connectSupervisor(control, control, fifos, env)
	if err != nil {
		_ = stop()
		return fmt.Errorf("%w: %s", err, bytes.TrimSpace(complaints.Bytes()))
	}
	b.exec = supervisor.exec
	return nil
}

// startOnOwnThread keeps the starting thread alive as long as the process,
// because --die-with-parent watches that thread and not the whole program.
func startOnOwnThread(cmd *exec.Cmd, err error) (exited <-chan struct{}, _ error) {
	if err != nil {
		return nil, err
	}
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

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	file, theirs := os.NewFile(uintptr(fds[0]), "control"), os.NewFile(uintptr(fds[1]), "control")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return conn.(*net.UnixConn), theirs, nil
}
