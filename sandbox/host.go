package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// hostLauncher runs the script on descriptor 3. Its watcher kills the process
// group when descriptor 4 ends, which is when the sandbox is closed or we die.
const hostLauncher = `( { read -r -u 4; kill -KILL 0; } >/dev/null 2>&1 <&- & ); ` +
	`IFS= read -r -d "" -u 3; exec 3<&- 4<&-; eval "$REPLY"`

// hostNetworkEnv is what programs need to reach the network without our proxy.
var hostNetworkEnv = []string{
	"http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT",
}

// host confines nothing and limits only time. Commands run as this process's
// user, in copies of the volumes. Paths in Spec.Dir and in the values of
// variables are translated to where those copies lie; paths in scripts are not.
type host struct {
	// passed names the variables that the operator lets in.
	passed []string
}

func (host) name() string { return "host" }

func (host) abilities() Abilities { return Abilities{HostToolchains: true} }

func (host) sweep(context.Context) error { return nil }

func (host) close() error { return nil }

type hostBox struct {
	*box
	env []string
	// mounts are the volumes and mounts, longest target first.
	mounts []Mount

	mu sync.Mutex
	// lifeline is the end of a pipe that every command watches; nil after Close.
	lifeline *os.File
}

func (h host) launch(_ context.Context, b *box) error {
	lifeline, held, err := os.Pipe()
	if err != nil {
		return err
	}
	hb := &hostBox{box: b, lifeline: lifeline, mounts: slices.Clone(b.spec.Mounts)}
	b.onClose(func() error {
		hb.mu.Lock()
		defer hb.mu.Unlock()
		hb.lifeline = nil
		return errors.Join(held.Close(), lifeline.Close())
	})
	for _, v := range b.volumes {
		// The host's own /tmp stays in sight, so paths in it mean what they say.
		if v.target != "/tmp" && v.target != "/var/tmp" {
			hb.mounts = append(hb.mounts, Mount{Source: v.dir, Target: v.target})
		}
	}
	slices.SortFunc(hb.mounts, func(a, b Mount) int { return len(b.Target) - len(a.Target) })
	hb.env = mergeEnv(passedEnv(slices.Concat([]string{"PATH", "TMPDIR"}, hostNetworkEnv, h.passed)), unattendedEnv, b.spec.Env)
	b.exec = hb.exec
	return nil
}

func (b *hostBox) translate(path string) string {
	for _, mount := range b.mounts {
		if rest, ok := strings.CutPrefix(path, mount.Target); ok && (rest == "" || rest[0] == '/') {
			return mount.Source + rest
		}
	}
	return path
}

func (b *hostBox) translateEnv(env []string) []string {
	for i, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		paths := strings.Split(value, ":")
		for j, path := range paths {
			paths[j] = b.translate(path)
		}
		env[i] = name + "=" + strings.Join(paths, ":")
	}
	return env
}

func (b *hostBox) exec(ctx context.Context, cmd Command) (Exit, error) {
	if err := errors.Join(ctx.Err(), checkEnv(cmd.Env)); err != nil {
		return Exit{}, err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	cmd, failure := guardStreams(cmd, abort)
	process := exec.CommandContext(ctx, "/bin/bash", "-c", hostLauncher, "bash")
	process.Dir, process.Env = b.translate(filepath.Clean(b.spec.Dir)), b.translateEnv(mergeEnv(b.env, cmd.Env))
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }

	finish, err := b.start(process, cmd)
	if err != nil {
		finish()
		return Exit{}, errors.Join(failure(), err) // a stream can break before the process starts
	}
	timer := time.AfterFunc(cmd.Timeout, func() {
		if cmd.Timeout > 0 {
			abort(errTimedOut)
		}
	})
	_ = process.Wait() // the status is read below
	timer.Stop()
	finish()
	switch status := process.ProcessState.Sys().(syscall.WaitStatus); {
	case failure() != nil:
		return Exit{Code: codeKilled}, failure()
	case errors.Is(context.Cause(ctx), errTimedOut):
		return Exit{Code: codeTimedOut, TimedOut: true}, nil
	case status.Signaled():
		return Exit{Code: 128 + int(status.Signal())}, ctx.Err()
	default:
		return Exit{Code: status.ExitStatus()}, nil
	}
}

var errTimedOut = errors.New("timed out")

// start connects the streams and starts the process. Call finish whatever the error.
func (b *hostBox) start(process *exec.Cmd, cmd Command) (finish func(), err error) {
	var steps []func()
	finish = func() {
		for _, step := range steps {
			step()
		}
	}
	pipe := func() (reader, writer *os.File) {
		reader, writer, pipeErr := os.Pipe()
		err = errors.Join(err, pipeErr)
		return reader, writer
	}
	input := func(from io.Reader) *os.File {
		reader, writer := pipe()
		steps = append(steps, func() { _, _ = reader.Close(), writer.Close() })
		go func() {
			_, _ = io.Copy(writer, from) // a command need not read all its input
			_ = writer.Close()
		}()
		return reader
	}
	output := func(to io.Writer) *os.File {
		reader, writer := pipe()
		out := &outputPipe{reader: reader, writer: writer}
		out.copyTo(to)
		steps = append(steps, out.finish)
		return writer
	}
	process.Stdout = output(cmd.Stdout)
	if process.Stderr = process.Stdout; cmd.Stderr != nil {
		process.Stderr = output(cmd.Stderr)
	}
	if cmd.Stdin != nil {
		process.Stdin = input(cmd.Stdin)
	}
	script := input(strings.NewReader(withoutNUL(cmd.Script)))
	if err != nil {
		return finish, fmt.Errorf("connecting to the command: %w", err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.lifeline == nil {
		return finish, ErrClosed
	}
	process.ExtraFiles = []*os.File{script, b.lifeline}
	return finish, process.Start()
}
