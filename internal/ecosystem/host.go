package ecosystem

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const askTimeout = 30 * time.Second

// Where version managers and vendors install, for a service that starts without a login shell's PATH.
var (
	homeBins = []string{
		".pyenv/shims", ".cargo/bin", ".asdf/shims", ".local/share/mise/shims", ".volta/bin",
		".sdkman/candidates/*/current/bin", ".nvm/versions/node/*/bin", "sdk/go*/bin",
	}
	systemBins = []string{"/usr/local/go/bin", "/usr/local/cargo/bin", "/usr/local/bin", "/usr/bin", "/usr/lib/jvm/*/bin", "/opt/*/bin"}
)

// host is the machine whose toolchains are looked for.
type host struct {
	home string
	// bins are the directories to search, best first.
	bins []string
}

func thisHost(home, pathList string) host {
	bins := slices.DeleteFunc(filepath.SplitList(pathList), func(dir string) bool { return !filepath.IsAbs(dir) })
	for _, pattern := range homeBins {
		if home != "" {
			bins = append(bins, newestFirst(glob(home, pattern))...)
		}
	}
	for _, pattern := range systemBins {
		bins = append(bins, newestFirst(glob("/", pattern))...)
	}
	return host{home: home, bins: bins}
}

func newestFirst(dirs []string) []string {
	slices.SortStableFunc(dirs, func(a, b string) int { return slices.Compare(numbersIn(b), numbersIn(a)) })
	return dirs
}

func numbersIn(text string) []int {
	var numbers []int
	for _, digits := range strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' }) {
		var number int
		_, _ = fmt.Sscan(digits, &number) // too many digits count as zero
		numbers = append(numbers, number)
	}
	return numbers
}

// locate returns the root of the first usable installation. The error is about
// the first one that was found, and completes the sentence "..., but".
func (h host) locate(tool toolchain, needed bool) (string, error) {
	var firstErr error
	for _, bin := range h.bins {
		program, err := exec.LookPath(filepath.Join(bin, tool.programs[0]))
		if err != nil {
			continue
		}
		root, err := h.rootOf(tool, program, needed)
		if err == nil {
			return root, nil
		}
		if firstErr == nil {
			firstErr = err
		}
	}
	if firstErr == nil {
		firstErr = fmt.Errorf("`%s` was not found on the machine that runs agentfix", tool.programs[0])
	}
	return "", firstErr
}

func (h host) rootOf(tool toolchain, program string, needed bool) (string, error) {
	target, err := filepath.EvalSymlinks(program)
	if err != nil {
		return "", fmt.Errorf("its `%s` cannot be read: %w", tool.programs[0], err)
	}
	root := filepath.Dir(filepath.Dir(target))
	switch {
	case tool.marker != "" && len(glob(root, tool.marker)) > 0:
	case inSystem(target) && (tool.ask == nil || root == "/usr" && filepath.Base(target) != "rustup"):
		return root, nil
	case tool.ask == nil:
		return "", fmt.Errorf("its `%s` is a shim or lies outside an installation", tool.programs[0])
	default:
		if root, err = askRoot(tool, program, needed); err != nil {
			return "", err
		}
	}
	if h.home != "" && !inSystem(root) && (within(root, h.home) || root == filepath.Join(h.home, ".local")) {
		return "", fmt.Errorf("its `%s` is installed straight into a home directory, which no sandbox may see", tool.programs[0])
	}
	return root, nil
}

type answer struct {
	root string
	err  error
}

// answers keeps what each shim said, by its path, since asking starts a shell or a JVM.
var answers sync.Map

// askRoot asks a program where it is installed. A failure is remembered too,
// but a needed program is asked again, so that a repair takes no restart.
func askRoot(tool toolchain, program string, needed bool) (string, error) {
	if kept, ok := answers.Load(program); ok {
		known := kept.(answer) //nolint:forcetypeassert // nothing else is stored
		if known.err != nil && !needed || known.err == nil && isInstallation(tool, known.root) {
			return known.root, known.err
		}
	}
	root, err := ask(tool, program)
	answers.Store(program, answer{root, err})
	return root, err
}

func ask(tool toolchain, program string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, tool.ask...)
	// A repository in the working directory must not choose what runs on the host.
	cmd.Dir = "/"
	cmd.Env = append(os.Environ(), "GOTOOLCHAIN=local", "RUSTUP_AUTO_INSTALL=0")
	// rustup looks under HOME, which a service may have elsewhere.
	if beside := glob(filepath.Dir(program), "../../.rustup"); len(beside) > 0 && os.Getenv("RUSTUP_HOME") == "" {
		cmd.Env = append(cmd.Env, "RUSTUP_HOME="+beside[0])
	}
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	if err != nil {
		firstLine, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
		return "", fmt.Errorf("its `%s` does not run (%w: %s)", tool.programs[0], err, firstLine)
	}
	for line := range strings.Lines(string(output)) {
		if root, ok := strings.CutPrefix(strings.TrimSpace(line), tool.label); ok && isInstallation(tool, root) {
			return filepath.Clean(root), nil
		}
	}
	return "", fmt.Errorf("its `%s` does not say where it is installed", tool.programs[0])
}

func isInstallation(tool toolchain, root string) bool {
	return filepath.IsAbs(root) && len(glob(root, "bin/"+tool.programs[0])) > 0
}
