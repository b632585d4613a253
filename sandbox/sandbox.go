// Package sandbox runs untrusted commands. A sandbox is unprivileged, holds no
// credential, sees only the mounts chosen for it, and has no route out but the
// allowlist proxy.
package sandbox

import (
	"context"
	"io"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/sandbox/egress"
)

// Engine starts sandboxes of one kind. It is safe for concurrent use.
type Engine interface {
	// Name is "bubblewrap", "docker" or "host", for messages and cache keys. Decide by Abilities, not by name.
	Name() string
	Abilities() Abilities
	// Start returns a running sandbox. The context bounds only the start.
	Start(ctx context.Context, spec Spec) (Sandbox, error)
	// Sweep removes what dead processes left behind.
	Sweep(ctx context.Context) error
	Close() error
}

// Abilities is what differs between engines for their callers.
type Abilities struct {
	// HostToolchains means that commands run the host's programs. Without it they run those of an image.
	HostToolchains bool
	// StablePaths means that a volume has the same path in every sandbox, so files
	// that hold absolute paths, such as installed packages, can be reused in another.
	StablePaths bool
	// Image is the one that the operator named, for an engine that uses images.
	Image string
	// PassedOver says why bubblewrap is not used, if it was tried first.
	PassedOver *task.Problem
}

// Sandbox is one isolated environment. Its /tmp and its background processes last until Close.
type Sandbox interface {
	// Exec runs one command in a fresh shell with no terminal. A command that
	// fails, times out or hits a limit is an Exit, not an error, and the
	// sandbox stays usable. Cancelling the context kills the command.
	Exec(ctx context.Context, cmd Command) (Exit, error)
	// BlockedHosts lists the hosts that the proxy has refused so far.
	BlockedHosts() []string
	// Close kills every process inside. It can be called twice.
	Close() error
}

// Spec describes a sandbox.
type Spec struct {
	// Dir is where commands start.
	Dir     string
	Volumes []Volume
	// TempDirs are further writable directories, which start empty and last as long as /tmp does.
	TempDirs []string
	// Mounts are read-only. They come on top of the system's own programs and libraries.
	Mounts []Mount
	// Env holds NAME=value pairs, which override the sandbox's own defaults.
	// In a value, the variable's own "$NAME" stands for the value before, as in "PATH=/opt/bin:$PATH".
	Env []string
	// AllowHosts are public hosts that the repository adds to the operator's list.
	AllowHosts []string
	// Remote is the repository's URL. Only a command with a Grant reaches its server.
	Remote string
	// Hostnames are further names for the sandbox's own loopback.
	Hostnames []string
	// Image overrides the operator's image, for engines that use one.
	Image string
}

// Volume is a writable directory inside the sandbox: a copy-on-write view of Layers.
type Volume struct {
	Target string
	// Layers are host directories, lowest first, which no sandbox changes any more.
	// Each is a directory that the host filled or the Changes of a closed sandbox.
	Layers []string
	// Changes is the host directory that receives what is written. It outlives
	// the sandbox, and starting again with the same Layers and Changes carries
	// on where it stopped. Its layout is the engine's own.
	Changes string
	// Copy puts a copy of Layers into Changes, which then stands alone and records access times.
	Copy bool
}

// Mount shows a host path inside the sandbox.
type Mount struct {
	Source string
	Target string
}

// Command is a bash script to run.
type Command struct {
	// Script may be of any length.
	Script string
	Env    []string
	// Stdin is empty when nil. Exec does not wait for a read of it to return.
	Stdin io.Reader
	// Stdout gets standard error too, in order, when Stderr is nil.
	Stdout io.Writer
	Stderr io.Writer
	// Timeout is unlimited when zero.
	Timeout time.Duration
	// Grant, if set, opens git hosts to the whole sandbox until the command ends.
	Grant *egress.Grant
}

// Exit is how a command ended.
type Exit struct {
	Code     int
	TimedOut bool
	// Limit says in a sentence which limit on memory, processes or disk was hit, if any.
	// When a background process hit it, the next command to end reports it, whatever its Code.
	Limit string
}
