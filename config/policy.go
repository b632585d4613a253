package config

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentfix/agentfix/agent/task"
)

// maxConfigFile is far above any real configuration.
const maxConfigFile = 256 << 10

const defaultTrailer = "Co-authored-by"

var configFiles = []string{".ai/config.yaml", ".ai/config.yml"}

// misnamedConfig takes in the .txt that Notepad adds.
var misnamedConfig = regexp.MustCompile(`(?i)^config\.(ya?ml|json|toml|txt)(\.txt)?$`)

// alwaysProtected decide what CI runs and what agentfix itself does.
var alwaysProtected = []string{".github/workflows/**", ".ai/**"}

// Policy is what a repository asks of agentfix, with defaults filled in.
// It is never read from the change under test.
type Policy struct {
	TestCommand    string
	SetupCommand   string
	ServiceCommand string
	Toolchains     []Toolchain
	Services       []Service
	// Env holds NAME=value pairs for every command.
	Env              []string
	CheckCommands    []string
	TestTimeout      time.Duration
	TestPaths        []string
	ProtectedPaths   []string
	InstructionFiles []string
	RulesGlob        string
	Provider         string
	Image            string
	AllowHosts       []string
	// MaxIterations is zero when the repository leaves it to the operator.
	MaxIterations int
	PullRequest   PullRequest
	Autofix       Autofix

	// Guidance is the prose that the repository keeps beside its configuration.
	Guidance Guidance
	// Warnings name what was not understood and did not stop the reading.
	Warnings []string
}

// PullRequest says how pull requests are opened.
type PullRequest struct {
	Draft  bool
	Labels []string
	// Trailer credits the requester in the commit. Empty means no trailer.
	Trailer string
}

// Autofix says what starts a turn on an open pull request without a command.
type Autofix struct {
	Reviews   bool
	CI        bool
	Conflicts bool
	Bots      []string
	MaxTurns  int
}

// DefaultPolicy is the policy of a repository that has no files for agentfix.
func DefaultPolicy() Policy {
	return Policy{
		TestTimeout:      30 * time.Minute,
		ProtectedPaths:   slices.Clone(alwaysProtected),
		InstructionFiles: []string{"AGENTS.md", ".github/copilot-instructions.md", "CLAUDE.md", "README.md", "CONTRIBUTING.md"},
		RulesGlob:        ".ai/rules/*.md",
		PullRequest:      PullRequest{Trailer: defaultTrailer},
		Autofix:          Autofix{Reviews: true, CI: true, Conflicts: true, MaxTurns: 10},
		Guidance:         Guidance{Workflows: builtInWorkflows()},
	}
}

// LoadPolicy reads a repository's configuration and guidance. files must not
// follow links out of the repository. The error is a *task.Problem.
func LoadPolicy(files fs.FS) (Policy, error) { return loadPolicy(DefaultPolicy(), files) }

// ParsePolicy reads text as a .ai/config.yaml. The error is a *task.Problem that calls it by name.
func ParsePolicy(name, text string) (Policy, error) {
	var p Policy
	err := p.decode(name, text, embed.FS{})
	return p, err
}

// loadPolicy reads the files on top of p.
func loadPolicy(p Policy, files fs.FS) (Policy, error) {
	if err := p.readConfig(files); err != nil {
		return Policy{}, err
	}
	for _, glob := range alwaysProtected {
		if !slices.Contains(p.ProtectedPaths, glob) {
			p.ProtectedPaths = append(p.ProtectedPaths, glob)
		}
	}
	p.readGuidance(files)
	return p, nil
}

func (p *Policy) readConfig(files fs.FS) error {
	for _, name := range configFiles {
		text, whole, err := readRepositoryFile(files, name, maxConfigFile)
		switch {
		case isAbsent(err):
			continue
		case err != nil:
			return &task.Problem{Reason: fmt.Sprintf("`%s` cannot be read: %v.", name, withoutPath(err)), Remedy: "Make it an ordinary file."}
		case !whole:
			return configTooLarge(name)
		}
		if _, err := fs.Stat(files, configFiles[1]); err == nil && name != configFiles[1] {
			p.Warnings = append(p.Warnings, fmt.Sprintf("`%s` is not read, since there is `%s`. Merge the two.", configFiles[1], name))
		}
		return p.decode(name, text, files)
	}
	entries, _ := fs.ReadDir(files, ".ai") // Most repositories have none.
	for _, entry := range entries {
		if misnamedConfig.MatchString(entry.Name()) {
			p.Warnings = append(p.Warnings, fmt.Sprintf("`.ai/%s` is not read. Did you mean `%s`?", entry.Name(), configFiles[0]))
		}
	}
	return nil
}

func configTooLarge(name string) error {
	return &task.Problem{
		Reason: fmt.Sprintf("`%s` is larger than %d KB.", name, maxConfigFile>>10),
		Remedy: "Move long commands into scripts, and name those.",
	}
}

// Protected reports whether the model must leave a path alone. A glob that
// matches a directory covers all that is in it. Letter case is ignored, as it
// is by some of the file systems that a branch is checked out on.
func (p Policy) Protected(path string) bool {
	path = strings.ToLower(path)
	return slices.ContainsFunc(slices.Concat(alwaysProtected, p.ProtectedPaths), func(glob string) bool {
		glob = strings.ToLower(glob)
		return doublestar.MatchUnvalidated(glob, path) || doublestar.MatchUnvalidated(glob+"/**", path)
	})
}

func readRepositoryFile(files fs.FS, name string, limit int) (text string, whole bool, err error) {
	file, err := files.Open(name)
	if err != nil {
		return "", false, err
	}
	defer file.Close()
	return readText(file, limit)
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// withoutPath leaves out the path, which may be the host's.
func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}
