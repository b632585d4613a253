package config

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"
)

// key is one key of the file: a value to read, or a section with keys of its own.
type key struct {
	read    func(*yaml.Node) error
	section map[string]key
	// example is a value that would work.
	example string
	// isSafeguard marks a key that is read even when it is misspelt, since nobody would notice in time that it was ignored.
	isSafeguard bool
}

func safeguard(k key) key {
	k.isSafeguard = true
	return k
}

func (p *Policy) keys(f *policyFile) map[string]key {
	return map[string]key{
		"test_command":      scalar(&p.TestCommand, verbatim, "npm test"),
		"setup_command":     scalar(&p.SetupCommand, verbatim, "npm ci"),
		"service_command":   scalar(&p.ServiceCommand, verbatim, "./start-db"),
		"toolchains":        {read: p.readToolchains, example: `{python: "3.12"}`},
		"services":          {read: p.readServices, example: "[postgres:16, redis]"},
		"env":               {read: p.readEnv, example: "{TZ: UTC}"},
		"check_commands":    safeguard(f.commands(&p.CheckCommands, "[npm run lint]")),
		"test_timeout":      scalar(&p.TestTimeout, timeout, "30m"),
		"test_paths":        f.list(&p.TestPaths, f.splitPaths, f.glob, `["**/*.test.ts"]`),
		"protected_paths":   safeguard(f.list(&p.ProtectedPaths, f.splitPaths, f.glob, `["migrations/**"]`)),
		"instruction_files": f.list(&p.InstructionFiles, f.splitPaths, repositoryPath, "[AGENTS.md, docs/style.md]"),
		"rules_glob":        scalar(&p.RulesGlob, pathGlob, ".ai/rules/*.md"),
		"provider":          scalar(&p.Provider, oneOf(ProviderNames()...), "anthropic"),
		"image":             scalar(&p.Image, verbatim, "node:24"),
		"allow_hosts":       f.list(&p.AllowHosts, splitWords, hostGlob, `["*.example.com"]`),
		"max_iterations":    scalar(&p.MaxIterations, count, "3"),
		"pull_request": {example: "{draft: true}", section: map[string]key{
			"draft":   scalar(&p.PullRequest.Draft, boolean, "true"),
			"labels":  f.list(&p.PullRequest.Labels, splitLabels, verbatim, "[bot]"),
			"trailer": {read: p.PullRequest.readTrailer, example: "Co-authored-by"},
		}},
		"autofix": {example: "{reviews: true, ci: false, conflicts: false}", section: map[string]key{
			"reviews":   scalar(&p.Autofix.Reviews, boolean, "true"),
			"ci":        scalar(&p.Autofix.CI, boolean, "true"),
			"conflicts": scalar(&p.Autofix.Conflicts, boolean, "true"),
			"bots":      f.list(&p.Autofix.Bots, splitWords, verbatim, `["reviewer[bot]"]`),
			"max_turns": scalar(&p.Autofix.MaxTurns, countOrZero, "10"),
		}},
	}
}

func scalarText(node *yaml.Node) (string, error) {
	if node.Kind != yaml.ScalarNode {
		return "", errors.New("must be a single value, in quotes if it starts with a bracket or holds `: `")
	}
	return strings.TrimSpace(node.Value), nil
}

// scalar reads one value. An empty one keeps the default.
func scalar[T any](target *T, parse parser[T], example string) key {
	return key{example: example, read: func(node *yaml.Node) error {
		text, err := scalarText(node)
		if text != "" {
			*target, err = parse(text)
		}
		return err
	}}
}

var trailerName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]*$`)

func (pr *PullRequest) readTrailer(node *yaml.Node) error {
	text, err := scalarText(node)
	if err != nil {
		return err
	}
	if on, err := boolean(text); err == nil || text == "" || strings.EqualFold(text, "none") {
		if pr.Trailer = cmp.Or(pr.Trailer, defaultTrailer); !on {
			pr.Trailer = ""
		}
		return nil
	}
	pr.Trailer = strings.TrimSuffix(text, ":")
	return must(trailerName.MatchString(pr.Trailer), "one word with dashes, or false for no trailer")
}

func boolean(text string) (bool, error) {
	text = strings.ToLower(text)
	on := slices.Contains([]string{"true", "yes", "on"}, text)
	return on, must(on || slices.Contains([]string{"false", "no", "off"}, text), "true or false")
}

func countOrZero(text string) (int, error) {
	n, err := strconv.Atoi(text)
	return n, must(err == nil && n >= 0, "a whole number of 0 or more")
}

// repositoryPath takes "/docs" and "./docs" to mean "docs".
func repositoryPath(text string) (string, error) {
	clean := path.Clean(strings.TrimLeft(text, "/"))
	return clean, must(fs.ValidPath(clean), "a path inside the repository")
}

// pathGlob takes "docs/" to mean all that is in docs.
func pathGlob(text string) (string, error) {
	if strings.HasSuffix(text, "/") {
		text += "**"
	}
	glob, err := repositoryPath(text)
	return glob, must(err == nil && doublestar.ValidatePattern(glob), "a glob inside the repository, with its brackets closed")
}
