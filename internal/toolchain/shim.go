package toolchain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/agentfix/agentfix/internal/lang"
)

const hostCommandTimeout = 30 * time.Second

// Why a program that was found cannot be used.
var (
	errNoRoot  = errors.New("is a shim that does not say where it is installed")
	errInHome  = errors.New("is installed straight into a home directory, which no sandbox may see")
	errPrivate = errors.New("cannot be read by the sandbox's user (`chmod -R o+rX` on its directory allows that)")
)

// rootOf returns the root of the installation behind a program, which may be a link or a shim.
func rootOf(tool lang.Tool, program string, needed bool) (string, error) {
	target, err := filepath.EvalSymlinks(program)
	if err != nil {
		return "", fmt.Errorf("cannot be read: %w", err)
	}
	root := filepath.Dir(filepath.Dir(target))
	switch {
	case tool.Marker != "" && len(glob(root, tool.Marker)) > 0:
		return root, nil
	case inSystem(target) && tool.RootArgs == nil, root == "/usr" && filepath.Base(target) != tool.Shim:
		return root, nil
	case tool.RootArgs == nil:
		return "", errNoRoot
	}
	root, err = parseRoot(tool, runCached(tool, false, program, tool.RootArgs...))
	// Running it again means that a repair or a new version takes no restart.
	if err != nil && needed {
		return parseRoot(tool, runCached(tool, true, program, tool.RootArgs...))
	}
	return root, err
}

func parseRoot(tool lang.Tool, result commandResult) (string, error) {
	if result.err != nil {
		firstLine, _, _ := strings.Cut(strings.TrimSpace(result.output), "\n")
		return "", fmt.Errorf("does not run (%w: %s)", result.err, firstLine)
	}
	for line := range strings.Lines(result.output) {
		root, ok := strings.CutPrefix(strings.TrimSpace(line), tool.RootLabel)
		if ok && filepath.IsAbs(root) && len(glob(root, "bin/"+tool.Programs[0])) > 0 {
			return filepath.Clean(root), nil
		}
	}
	return "", errNoRoot
}

// installedVersion returns what an installation says of its version.
func installedVersion(tool lang.Tool, root string) string {
	if result := runCached(tool, false, filepath.Join(root, "bin", tool.Programs[0]), versionArgs(tool)...); result.err == nil {
		return parseVersion(tool, result.output)
	}
	return ""
}

func versionArgs(tool lang.Tool) []string {
	return strings.Fields(cmp.Or(tool.VersionArgs, "--version"))
}

type commandResult struct {
	output string
	err    error
}

// resultCache keeps what programs printed, since running one may start a shell or a JVM.
var resultCache = struct {
	sync.Mutex
	byCommand map[string]func() commandResult
}{byCommand: map[string]func() commandResult{}}

func runCached(tool lang.Tool, again bool, program string, args ...string) commandResult {
	key := program + " " + fileStamp(program) + " " + strings.Join(args, " ")
	resultCache.Lock()
	if again || resultCache.byCommand[key] == nil {
		resultCache.byCommand[key] = sync.OnceValue(func() commandResult { return runOnHost(tool, program, args) })
	}
	result := resultCache.byCommand[key]
	resultCache.Unlock()
	return result()
}

func runOnHost(tool lang.Tool, program string, args []string) commandResult {
	ctx, cancel := context.WithTimeout(context.Background(), hostCommandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	// A repository in the working directory must not choose what runs on the host.
	cmd.Dir = "/"
	if tool.HostEnv != nil {
		cmd.Env = append(os.Environ(), tool.HostEnv(program)...)
	}
	cmd.WaitDelay = time.Minute
	output, err := cmd.CombinedOutput()
	return commandResult{output: string(output), err: err}
}
