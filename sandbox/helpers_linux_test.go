package sandbox_test

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/sandbox"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

// patience bounds waits that end at once when all is well.
const patience = time.Minute

// kind is an engine's name. The conformance tests run once for each.
type kind string

// onlyKind narrows the tests to one engine in a second run of the test binary.
const onlyKind = "AGENTFIX_TEST_ONLY_ENGINE"

func TestMain(m *testing.M) {
	// Docker means the tests' own daemon or none, never the machine's.
	daemon := cmp.Or(os.Getenv("AGENTFIX_TEST_DOCKER_HOST"), "unix:///dev/null")
	for name, value := range map[string]string{"DOCKER_HOST": daemon, "CANARY_KEY": "canary-value", "MIRROR": "passed-value"} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// confined runs a test against each engine that isolates.
func confined(t *testing.T, test func(*testing.T, kind)) {
	t.Helper()
	forKinds(t, test, "bubblewrap", "docker")
}

// everywhere also runs it against the host engine.
func everywhere(t *testing.T, test func(*testing.T, kind)) {
	t.Helper()
	forKinds(t, test, "bubblewrap", "docker", "host")
}

func forKinds(t *testing.T, test func(*testing.T, kind), kinds ...kind) {
	t.Helper()
	t.Parallel()
	for _, k := range kinds {
		if only := os.Getenv(onlyKind); only == "" || only == string(k) {
			t.Run(string(k), func(t *testing.T) { test(t, k) })
		}
	}
}

func (k kind) settings(t *testing.T, settings config.Sandbox) config.Sandbox {
	t.Helper()
	settings.Engine = string(k)
	if k != "docker" {
		return settings
	}
	_, settings.Image = sandboxtest.Docker(t)
	return settings
}

func (k kind) engine(t *testing.T, settings config.Sandbox) sandbox.Engine {
	t.Helper()
	return sandboxtest.EngineWith(t, k.settings(t, settings))
}

// box starts a plain sandbox.
func (k kind) box(t *testing.T) sandbox.Sandbox {
	t.Helper()
	return start(t, k.engine(t, config.Sandbox{}), sandbox.Spec{})
}

func start(t *testing.T, engine sandbox.Engine, spec sandbox.Spec) sandbox.Sandbox {
	t.Helper()
	box, err := engine.Start(t.Context(), spec)
	must(t, err)
	t.Cleanup(func() { must(t, box.Close()) })
	return box
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, box sandbox.Sandbox, cmd sandbox.Command) (string, sandbox.Exit) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var output bytes.Buffer
	if cmd.Stdout == nil {
		cmd.Stdout = &output
	}
	exit, err := box.Exec(ctx, cmd)
	if err != nil {
		t.Fatalf("%.200s: %v\n%s", cmd.Script, err, &output)
	}
	return strings.TrimSpace(output.String()), exit
}

// expect runs a script that must succeed and print want.
func expect(t *testing.T, box sandbox.Sandbox, script, want string) {
	t.Helper()
	if got, exit := run(t, box, sandbox.Command{Script: script}); got != want || exit != (sandbox.Exit{}) {
		t.Errorf("%.200s\ngave %+v and %q, want %q", script, exit, got, want)
	}
}

// expectFailure runs a script that the sandbox must not let succeed.
func expectFailure(t *testing.T, box sandbox.Sandbox, script string) {
	t.Helper()
	if got, exit := run(t, box, sandbox.Command{Script: script}); exit.Code == 0 || exit.Code == 127 {
		t.Errorf("%s\ngave %+v and %q, want a refusal", script, exit, got)
	}
}

// privateDir makes a directory that only its owner can enter.
func privateDir(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := filepath.Join(sandboxtest.TempDir(t), "private")
	must(t, os.Mkdir(dir, 0o700))
	for name, content := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return dir
}

// onFirstWrite is an output that signals once the command has printed something.
func onFirstWrite(signal func()) io.Writer { return signalWriter(sync.OnceFunc(signal)) }

type signalWriter func()

func (w signalWriter) Write(p []byte) (int, error) { w(); return len(p), nil }

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

// sleeper returns a sleep command that no other test uses.
func sleeper() string { return "sleep 300." + time.Now().Format(".000000000")[1:] }

// hostProcesses finds, from outside, the /proc directories of processes with that command line.
func hostProcesses(command string) []string {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	var found []string
	for _, file := range files {
		if line, _ := os.ReadFile(file); string(line) == strings.ReplaceAll(command, " ", "\x00")+"\x00" {
			found = append(found, filepath.Dir(file))
		}
	}
	return found
}

func awaitProcesses(t *testing.T, command string, count int) {
	t.Helper()
	eventually(t, "the number of "+command+" is right", func() bool { return len(hostProcesses(command)) == count })
}

// parentOf takes and gives the /proc directory of a process.
func parentOf(t *testing.T, process string) string {
	t.Helper()
	status, err := os.ReadFile(process + "/status")
	must(t, err)
	return "/proc/" + string(regexp.MustCompile(`PPid:\t(\d+)`).FindSubmatch(status)[1])
}

// endProcess ends, from outside, a sleeper that the test started.
func endProcess(t *testing.T, sleep string) {
	t.Helper()
	pid, err := strconv.Atoi(filepath.Base(hostProcesses(sleep)[0]))
	must(t, err)
	must(t, syscall.Kill(pid, syscall.SIGKILL))
}
