package testreport

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/sandbox"
)

//go:embed hooks
var hooks embed.FS

// housekeepingTimeout bounds the installing of hooks and the gathering of results.
const housekeepingTimeout = 5 * time.Minute

// Options describes one run.
type Options struct {
	// Command is a bash script, which starts in the repository's root.
	Command string
	Env     []string
	// Only asks for the tests of these files alone, each of them Selectable or
	// a Test's Path. A runner that cannot choose runs more.
	Only []string
	// Tests asks for these tests alone, as an earlier Report had them. A runner that
	// cannot choose runs more, and a test that is not found is no failure.
	Tests   []Test
	Timeout time.Duration
}

// Run runs the command and reads the results of its tests.
// Failing tests and a time-out are part of the report, not errors.
func Run(ctx context.Context, box sandbox.Sandbox, opts Options) (Report, error) {
	dir := "/tmp/agentfix-report-" + strings.ToLower(rand.Text())
	root, err := install(ctx, box, dir, opts.Only)
	if err != nil {
		return Report{}, fmt.Errorf("installing test hooks: %w", err)
	}
	report, err := execute(ctx, box, ". "+dir+"/activate.sh "+dir+"\n", opts)
	if err != nil {
		return Report{}, err
	}
	if report.Tests, report.PerTest, err = collect(ctx, box, dir, root, report.Log); err != nil {
		return Report{}, fmt.Errorf("reading test results: %w", err)
	}
	report.countHiddenFailure()
	if report.Exit.Code != 0 && !slices.ContainsFunc(report.Tests, func(t Test) bool { return t.Outcome.Red() }) {
		report.OtherFailure = "the test command"
	}
	return report, nil
}

// RunPlain runs a command of which only the exit status and the log matter.
func RunPlain(ctx context.Context, box sandbox.Sandbox, opts Options) (Report, error) {
	report, err := execute(ctx, box, "", opts)
	report.countHiddenFailure()
	return report, err
}

func execute(ctx context.Context, box sandbox.Sandbox, prelude string, opts Options) (Report, error) {
	var log logTail
	script := prelude + watchingSteps(opts.Command)
	exit, err := box.Exec(ctx, sandbox.Command{Script: script, Env: opts.Env, Stdout: &log, Timeout: opts.Timeout})
	if err != nil {
		return Report{}, fmt.Errorf("running tests: %w", err)
	}
	return Report{Exit: exit, Log: log.String()}, nil
}

// install unpacks the hooks into dir and returns the repository's root.
func install(ctx context.Context, box sandbox.Sandbox, dir string, only []string) (string, error) {
	archive, err := hookArchive(only)
	if err != nil {
		return "", err
	}
	var root, problems bytes.Buffer
	exit, err := box.Exec(ctx, sandbox.Command{
		Script: fmt.Sprintf("mkdir %[1]s && tar -xmf - -C %[1]s && . %[1]s/install.sh %[1]s", dir),
		Stdin:  archive, Stdout: &root, Stderr: &problems, Timeout: housekeepingTimeout,
	})
	if err != nil {
		return "", err
	}
	if exit.Code != 0 || exit.TimedOut {
		return "", fmt.Errorf("exit status %d: %s", exit.Code, &problems)
	}
	return strings.TrimSpace(root.String()), nil
}

func hookArchive(only []string) (*bytes.Buffer, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	add := func(name string, content []byte) error {
		headerErr := writer.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))})
		_, err := writer.Write(content)
		return errors.Join(headerErr, err)
	}
	err := fs.WalkDir(hooks, "hooks", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := hooks.ReadFile(name)
		return errors.Join(err, add(strings.TrimPrefix(name, "hooks/"), content))
	})
	var selection bytes.Buffer
	for _, file := range only {
		selection.WriteString(file + "\n")
	}
	return &archive, errors.Join(err, add("selection", selection.Bytes()), writer.Close())
}
