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
)

// runner runs the git program in one repository.
type runner struct {
	dir string
	// personal marks a person's working copy. Unlike our own repositories it is read with
	// their git configuration, which says what they ignore and how their files are stored.
	personal bool
}

func workingCopy(dir string) runner { return runner{dir: dir, personal: true} }

// call is one run of git.
type call struct {
	args  []string
	env   []string
	stdin io.Reader
}

// inheritedVariables names all that git takes from our environment: where programs and certificates are.
var inheritedVariables = []string{
	"PATH", "TMPDIR", "GIT_EXEC_PATH", "DEVELOPER_DIR",
	"GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "SSL_CERT_FILE", "SSL_CERT_DIR",
}

var isolatedVariables = []string{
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

// environment returns the options and the variables with which git starts.
func (g runner) environment() (options, env []string) {
	if g.personal {
		options = []string{"-C", g.dir, "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false"}
		// Inside a git hook these name another repository.
		return options, slices.DeleteFunc(os.Environ(), func(pair string) bool {
			variable, _, _ := strings.Cut(pair, "=")
			return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_LITERAL_PATHSPECS"}, variable)
		})
	}
	env = slices.Concat(isolatedVariables, []string{"GIT_DIR=" + g.dir})
	for _, name := range inheritedVariables {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return settings, env
}

func (g runner) command(ctx context.Context, c call) *exec.Cmd {
	options, env := g.environment()
	cmd := exec.CommandContext(ctx, "git", slices.Concat(options, c.args)...) //nolint:gosec // No shell is involved.
	cmd.Env, cmd.Stdin = slices.Concat(env, c.env), c.stdin
	// The signal has to reach git's helpers too, and lets them remove their lock files.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error {
		// Set any earlier, the delay would also fail a git that succeeded just before this process was paused.
		cmd.WaitDelay = 5 * time.Second
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM)
	}
	return cmd
}

func (g runner) runTo(ctx context.Context, stdout io.Writer, c call) error {
	var stderr bytes.Buffer
	cmd := g.command(ctx, c)
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	return describeExit(ctx, c.args[0], cmd.Run(), &stderr)
}

// run returns git's standard output, also when it fails.
func (g runner) run(ctx context.Context, c call) ([]byte, error) {
	var stdout bytes.Buffer
	err := g.runTo(ctx, &stdout, c)
	return stdout.Bytes(), err
}

// text returns the output less its final newline.
func (g runner) text(ctx context.Context, args ...string) (string, error) {
	return trimNewline(g.run(ctx, call{args: args}))
}

// onIndex makes the calls on a private index that starts as tree, and returns the last one's output.
func (g runner) onIndex(ctx context.Context, tree string, calls ...call) (out []byte, err error) {
	dir, err := os.MkdirTemp("", "agentfix-index-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	for _, c := range slices.Insert(calls, 0, call{args: []string{"read-tree", "--end-of-options", tree}}) {
		c.env = []string{"GIT_INDEX_FILE=" + filepath.Join(dir, "index")}
		if out, err = g.run(ctx, c); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// runLarge is run for output that may be large. A buffer that grew to hold it would take several times its size.
func (g runner) runLarge(ctx context.Context, c call) ([]byte, error) {
	var out spillBuffer
	err := g.runTo(ctx, &out, c)
	if out.file == nil {
		return out.start, err
	}
	defer out.file.Close()
	if err != nil {
		return nil, err
	}
	all := make([]byte, len(out.start)+out.inFile)
	_, err = out.file.ReadAt(all[copy(all, out.start):], 0)
	return all, err
}

// spillBuffer keeps the start of what is written to it in memory, and the rest in a file that has no name.
type spillBuffer struct {
	start  []byte
	file   *os.File
	inFile int
}

func (o *spillBuffer) Write(p []byte) (n int, err error) {
	if len(o.start) < 1<<20 {
		o.start = append(o.start, p...)
		return len(p), nil
	}
	if o.file == nil {
		if o.file, err = os.CreateTemp("", "agentfix-output-"); err != nil {
			return 0, err
		}
		err = os.Remove(o.file.Name())
	}
	n, writeErr := o.file.Write(p)
	o.inFile += n
	return n, errors.Join(err, writeErr)
}

// describeExit puts the cause into the error with which a git process ended.
func describeExit(ctx context.Context, name string, err error, stderr *bytes.Buffer) error {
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

// isExitStatus1 reports the status with which git answers a question with no.
func isExitStatus1(err error) bool {
	exit, ok := errors.AsType[*exitError](err)
	return ok && exit.code == 1
}

func trimNewline(out []byte, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// splitNUL splits the output of a command that was given -z.
func splitNUL(out []byte) []string {
	if len(out) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}
