// Package git works on bare repositories that the host owns, through the git
// program (2.38 or later).
//
// It ignores the machine's and the user's git configuration and runs no hook or
// filter, so the same input gives the same tree everywhere. Paths are taken
// literally. A token is only ever in the environment of the git process that
// needs it. There is no way to force a push. Several goroutines and processes
// can use one repository at once.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// EmptyTree is the tree with no files. Every repository knows it.
const EmptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// Repo is a bare repository.
type Repo struct {
	Dir string

	reader sharedReader
}

// Open returns the repository in dir, without checking that there is one.
func Open(dir string) *Repo {
	return &Repo{Dir: dir}
}

// Init returns the repository in dir, creating it if there is none.
func Init(ctx context.Context, dir string) (*Repo, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	r := Open(dir)
	// This is the last directory that git init makes.
	if _, err := os.Stat(filepath.Join(r.ObjectsDir(), "info")); err == nil {
		return r, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	unlock, err := r.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	// Sandboxes read the objects as another user, whatever our umask is.
	if _, err := r.git(ctx, "init", "--quiet", "--bare", "--template=", "--initial-branch=main", "--shared=0644"); err != nil {
		return nil, err
	}
	return r, nil
}

// ObjectsDir is the directory that holds the objects, and nothing else.
func (r *Repo) ObjectsDir() string {
	return filepath.Join(r.Dir, "objects")
}

// lock waits its turn among the goroutines and processes that create or fetch into r.
func (r *Repo) lock(ctx context.Context) (unlock func(), err error) {
	file := flock.New(filepath.Join(r.Dir, "agentfix.flock"))
	if _, err := file.TryLockContext(ctx, 3*time.Millisecond); err != nil {
		return nil, fmt.Errorf("locking the repository: %w", err)
	}
	return func() { _ = file.Close() }, nil
}

// call is one run of git.
type call struct {
	args  []string
	env   []string
	stdin io.Reader
}

// inherited names all that git takes from our environment: where programs and certificates are.
var inherited = []string{
	"PATH", "TMPDIR", "GIT_EXEC_PATH", "DEVELOPER_DIR",
	"GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "SSL_CERT_FILE", "SSL_CERT_DIR",
}

var isolation = []string{
	"HOME=" + os.DevNull,
	"LC_ALL=C",
	"GIT_CONFIG_NOSYSTEM=1",
	"GIT_CONFIG_GLOBAL=" + os.DevNull,
	"GIT_ATTR_NOSYSTEM=1",
	"GIT_TERMINAL_PROMPT=0",
	"GIT_LITERAL_PATHSPECS=1",
	"GIT_NO_REPLACE_OBJECTS=1",
	"GIT_ALLOW_PROTOCOL=https:http:file",
}

var settings = []string{
	"-c", "core.hooksPath=" + os.DevNull,
	"-c", "core.quotePath=false",
	"-c", "core.ignoreCase=false",
	"-c", "core.precomposeUnicode=false",
	"-c", "core.protectHFS=true",
	"-c", fmt.Sprint("core.bigFileThreshold=", largeFile),
	"-c", "maintenance.auto=false",
	"-c", "checkout.workers=0",
	"-c", "http.lowSpeedLimit=1",
	"-c", "http.lowSpeedTime=120",
}

func (r *Repo) command(ctx context.Context, c call) *exec.Cmd {
	env := slices.Concat(isolation, []string{"GIT_DIR=" + r.Dir}, c.env)
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return newCommand(ctx, call{args: slices.Concat(settings, c.args), env: env, stdin: c.stdin})
}

func newCommand(ctx context.Context, c call) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", c.args...) //nolint:gosec // No shell is involved.
	cmd.Env = c.env
	cmd.Stdin = c.stdin
	// The signal has to reach git's helpers too, and lets them remove their lock files.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error {
		// Set any earlier, the delay would also fail a git that succeeded just before this process was paused.
		cmd.WaitDelay = 5 * time.Second
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM)
	}
	return cmd
}

// run returns git's standard output, also when it fails.
func (r *Repo) run(ctx context.Context, c call) ([]byte, error) {
	return output(ctx, c.args[0], r.command(ctx, c))
}

// git returns the output less its final newline.
func (r *Repo) git(ctx context.Context, args ...string) (string, error) {
	return line(r.run(ctx, call{args: args}))
}

func output(ctx context.Context, name string, cmd *exec.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := explain(ctx, name, cmd.Run(), &stderr)
	return stdout.Bytes(), err
}

// explain puts the cause into the error with which a git process ended.
func explain(ctx context.Context, name string, err error, stderr *bytes.Buffer) error {
	var exit *exec.ExitError
	switch {
	case err == nil:
	case ctx.Err() != nil:
		err = fmt.Errorf("git %s: %w", name, ctx.Err())
	case errors.As(err, &exit):
		err = &exitError{name: name, code: exit.ExitCode(), stderr: strings.TrimSpace(stderr.String())}
	default:
		err = fmt.Errorf("running git: %w", err)
	}
	return err
}

// exitError is a run of git that ended with a status other than 0.
type exitError struct {
	name   string
	code   int
	stderr string
}

func (e *exitError) Error() string {
	if e.stderr == "" {
		return fmt.Sprintf("git %s: exit status %d", e.name, e.code)
	}
	return fmt.Sprintf("git %s: %s", e.name, e.stderr)
}

// saidNo reports exit status 1, with which git answers a question in the negative.
func saidNo(err error) bool {
	var exit *exitError
	return errors.As(err, &exit) && exit.code == 1
}

func line(out []byte, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// records splits the output of a command that was given -z.
func records(out []byte) []string {
	if len(out) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}
