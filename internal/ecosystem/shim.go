package ecosystem

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const askTimeout = 30 * time.Second

// Why a program that was found cannot be used.
var (
	errNoRoot  = errors.New("is a shim that does not say where it is installed")
	errInHome  = errors.New("is installed straight into a home directory, which no sandbox may see")
	errPrivate = errors.New("cannot be read by the sandbox's user (`chmod -R o+rX` on its directory allows that)")
)

// rootOf returns the root of the installation behind a program, which may be a link or a shim.
func (tool toolchain) rootOf(program string, needed bool) (string, error) {
	target, err := filepath.EvalSymlinks(program)
	if err != nil {
		return "", fmt.Errorf("cannot be read: %w", err)
	}
	root := filepath.Dir(filepath.Dir(target))
	switch {
	case tool.marker != "" && len(glob(root, tool.marker)) > 0:
		return root, nil
	case inSystem(target) && tool.ask == nil, root == "/usr" && filepath.Base(target) != "rustup":
		return root, nil
	case tool.ask == nil:
		return "", errNoRoot
	}
	root, err = tool.rootIn(ask(false, program, tool.ask...))
	// Asking again means that a repair or a new version takes no restart.
	if err != nil && needed {
		return tool.rootIn(ask(true, program, tool.ask...))
	}
	return root, err
}

func (tool toolchain) rootIn(said answer) (string, error) {
	if said.err != nil {
		firstLine, _, _ := strings.Cut(strings.TrimSpace(said.output), "\n")
		return "", fmt.Errorf("does not run (%w: %s)", said.err, firstLine)
	}
	for line := range strings.Lines(said.output) {
		root, ok := strings.CutPrefix(strings.TrimSpace(line), tool.label)
		if ok && filepath.IsAbs(root) && len(glob(root, "bin/"+tool.programs[0])) > 0 {
			return filepath.Clean(root), nil
		}
	}
	return "", errNoRoot
}

// version returns what an installation says of its version.
func (tool toolchain) version(root string) string {
	if said := ask(false, filepath.Join(root, "bin", tool.programs[0]), "--version"); said.err == nil {
		return versionLine(said.output)
	}
	return ""
}

// versionLine skips the notices that a JVM prints first.
func versionLine(output string) string {
	output = strings.TrimSpace(output)
	return output[strings.LastIndex(output, "\n")+1:]
}

type answer struct {
	output string
	err    error
}

// answers keeps what programs said, since asking may start a shell or a JVM.
var answers = struct {
	sync.Mutex
	byCommand map[string]func() answer
}{byCommand: map[string]func() answer{}}

func ask(again bool, program string, args ...string) answer {
	key := program + " " + strings.Join(args, " ")
	answers.Lock()
	if again || answers.byCommand[key] == nil {
		answers.byCommand[key] = sync.OnceValue(func() answer { return askNow(program, args) })
	}
	said := answers.byCommand[key]
	answers.Unlock()
	return said()
}

func askNow(program string, args []string) answer {
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	// A repository in the working directory must not choose what runs on the host.
	cmd.Dir = "/"
	cmd.Env = append(os.Environ(), "GOTOOLCHAIN=local", "RUSTUP_AUTO_INSTALL=0")
	// rustup looks under HOME, which a service may have elsewhere.
	if beside := glob(filepath.Dir(program), "../../.rustup"); len(beside) > 0 && os.Getenv("RUSTUP_HOME") == "" {
		cmd.Env = append(cmd.Env, "RUSTUP_HOME="+beside[0])
	}
	cmd.WaitDelay = time.Minute
	output, err := cmd.CombinedOutput()
	return answer{output: string(output), err: err}
}
