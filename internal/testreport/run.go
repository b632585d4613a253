package testreport

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
	"github.com/agentfix/agentfix/internal/outbuf"
	"github.com/agentfix/agentfix/sandbox"
)

//go:embed hooks
var hooks embed.FS

// hookTimeout bounds the installing of hooks and the gathering of results.
const hookTimeout = 5 * time.Minute

// Options describes one run.
type Options struct {
	// Command is a bash script, which starts in the repository's root.
	Command string
	Env     []string
	// Plain is set for a command that is no test suite. Its steps are watched, and its runners left alone.
	Plain bool
	// Only asks for the tests of these files alone, each of them Selectable or
	// a Test's Path. A runner that cannot choose runs more.
	Only []string
	// Tests asks for these tests alone, as an earlier Report had them. A runner that
	// cannot choose runs more, and a test that is not found is no failure.
	Tests   []lang.Test
	Timeout time.Duration
}

// Run runs the command and reads the results of its tests.
// Failing tests and a time-out are part of the report, not errors.
func Run(ctx context.Context, box sandbox.Sandbox, opts Options) (Report, error) {
	dir := "/tmp/agentfix-report-" + strings.ToLower(rand.Text())
	chosen, steps := newSelection(opts), &stepWatcher{dir: dir, plain: opts.Plain}
	root, err := install(ctx, box, dir, chosen, opts.Plain)
	if err != nil {
		return Report{}, fmt.Errorf("installing test hooks: %w", err)
	}
	log := commandLog{tail: outbuf.Tail{Max: lang.MaxLogBytes}}
	exit, err := execute(ctx, box, opts, &hookServer{steps: steps, selection: chosen, rounds: map[string]int{}}, &log)
	if err != nil {
		return Report{}, fmt.Errorf("running tests: %w", err)
	}
	found, err := collect(ctx, box, dir, root)
	if err != nil {
		return Report{}, fmt.Errorf("reading test results: %w", err)
	}
	report := Report{Exit: exit, Log: lang.PlainText(log.tail.String())}
	if !opts.Plain {
		report.addResults(found, chosen, log.crash)
	}
	report.addFailures(steps, found)
	return report, nil
}

// execute runs the command, and answers its hooks meanwhile.
func execute(ctx context.Context, box sandbox.Sandbox, opts Options, server *hookServer, log io.Writer) (sandbox.Exit, error) {
	dir, command := server.steps.dir, server.steps.watchScript(opts.Command, false)
	script := fmt.Sprintf("agentfix_hooks=%s agentfix_command='%s'\n. %[1]s/main.sh", dir, strings.ReplaceAll(command, "'", `'\''`))

	questions, asking := io.Pipe()
	answers, answering := io.Pipe()
	var serving sync.WaitGroup
	serving.Go(func() {
		server.serve(questions, answering)
		_ = answering.Close()
		_, _ = io.Copy(io.Discard, questions)
	})
	exit, err := box.Exec(ctx, sandbox.Command{
		Script: script, Env: opts.Env, Stdin: answers, Stdout: log, Stderr: asking, Timeout: opts.Timeout,
	})
	err = errors.Join(err, asking.Close(), answers.Close())
	serving.Wait()
	return exit, err
}

// install unpacks the hooks into dir and returns the repository's root.
func install(ctx context.Context, box sandbox.Sandbox, dir string, chosen lang.Selection, plain bool) (string, error) {
	titles := [][]string{}
	for _, test := range chosen.Tests {
		titles = append(titles, test.Name)
	}
	names, err := json.Marshal(titles)
	if err != nil {
		return "", err
	}
	settings := map[string]string{
		"names": string(names), "selection": asLines(chosen.Files),
		"shimmed": asLines(languages.Words(func(l *lang.Language) string { return l.Runner.Shims })),
	}
	trees := []fs.FS{hooks}
	for _, language := range languages.All {
		if language.Runner.Hooks != nil {
			trees = append(trees, language.Runner.Hooks)
		}
		if language.Runner.Settings != nil {
			maps.Copy(settings, language.Runner.Settings(chosen))
		}
	}
	if plain {
		settings["plain"] = ""
	}
	archive, err := hookArchive(trees, settings)
	if err != nil {
		return "", err
	}
	var root, problems bytes.Buffer
	exit, err := box.Exec(ctx, sandbox.Command{
		Script: fmt.Sprintf("mkdir %[1]s %[1]s/{bin,out,marks} && tar -xmf - -C %[1]s && . %[1]s/install.sh %[1]s", dir),
		Stdin:  archive, Stdout: &root, Stderr: &problems, Timeout: hookTimeout,
	})
	if err != nil {
		return "", err
	}
	if exit.Code != 0 || exit.TimedOut {
		return "", fmt.Errorf("exit status %d: %s", exit.Code, &problems)
	}
	return strings.TrimSpace(root.String()), nil
}

func asLines(items []string) string {
	return strings.Join(append(slices.Clip(items), ""), "\n")
}

// hookArchive holds the hooks, and beside them a file for each setting.
func hookArchive(trees []fs.FS, settings map[string]string) (*bytes.Buffer, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	add := func(name string, content []byte) error {
		headerErr := writer.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))})
		_, err := writer.Write(content)
		return errors.Join(headerErr, err)
	}
	var err error
	for _, tree := range trees {
		err = errors.Join(err, fs.WalkDir(tree, "hooks", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := fs.ReadFile(tree, name)
			return errors.Join(err, add(strings.TrimPrefix(name, "hooks/"), content))
		}))
	}
	for name, content := range settings {
		err = errors.Join(err, add(name, []byte(content)))
	}
	return &archive, errors.Join(err, writer.Close())
}

// commandLog keeps the end of a command's output, and looks in all of it for a crash.
type commandLog struct {
	tail  outbuf.Tail
	crash *lang.Crash
}

func (l *commandLog) Write(p []byte) (int, error) {
	const overlap = 100 // A message may be split between two writes.
	recent := slices.Concat(l.tail.Last(overlap), p)
	for _, language := range languages.All {
		if crash := language.Runner.Crash; l.crash == nil && crash != nil && crash.Seen(recent) {
			l.crash = crash
		}
	}
	return l.tail.Write(p)
}
