package sandbox

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/sandbox/egress"
)

// systemBundle is where most systems keep the certificates for programs that no variable can point elsewhere.
const systemBundle = "/etc/ssl/certs/ca-certificates.crt"

// box is a sandbox of any engine.
type box struct {
	spec   Spec
	limits config.Sandbox
	// dir is the box's own directory on the host, removed by Close.
	dir     string
	volumes []preparedVolume
	// files and env hold what the proxy needs, and env the operator's variables too.
	files []generatedFile
	env   []string
	// authority is the proxy's certificate, which takes the place of the systemBundle.
	authority []byte
	// egress serves the connections to ports, on the sandbox's loopback.
	egress *egress.Session
	ports  []int
	// exec is set by the driver.
	exec func(context.Context, Command) (Exit, error)

	closing  sync.Once
	cleanups []func() error
}

func (b *box) Exec(ctx context.Context, cmd Command) (Exit, error) {
	if cmd.Grant != nil {
		defer b.egress.Admit(cmd.Grant)()
		cmd.Env = append(b.egress.GitEnv(), cmd.Env...)
	}
	return b.exec(ctx, cmd)
}

func (b *box) BlockedHosts() []string { return b.egress.Blocked() }

// supervise connects the box to its supervisor. baseEnv is the driver's or the image's,
// and ownTasks is how many processes the driver itself keeps in the sandbox.
func (b *box) supervise(requests io.Writer, replies io.Reader, pipes pipeMaker, baseEnv []string, ownTasks int64) error {
	s, err := connectSupervisor(requests, replies, pipes, mergeEnv(baseEnv, unattendedEnv, b.env, b.spec.Env))
	if err != nil {
		return err
	}
	b.onClose(func() error { s.markEnded(); return nil })
	written := []string{b.dir}
	for _, v := range b.spec.Volumes {
		written = append(written, v.Changes)
	}
	b.exec = startWatchdog(s, b.limits, newDiskMeter(written, b.limits.MaxDisk), ownTasks).exec
	return nil
}

// onClose registers a step of Close. Steps run last to first.
func (b *box) onClose(cleanup func() error) { b.cleanups = append(b.cleanups, cleanup) }

func (b *box) Close() (err error) {
	b.closing.Do(func() {
		for _, cleanup := range slices.Backward(b.cleanups) {
			err = errors.Join(err, cleanup())
		}
	})
	return err
}
