package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Toolchain is a language's tools, or a system library, that the tests need.
type Toolchain struct {
	// Name is a language's, such as "python", or else a package's.
	Name string
	// Version gives the first numbers of the version: "3.12" takes any 3.12.x. Empty takes any.
	Version string
	// Fallbacks are other versions that will do, best first.
	Fallbacks []string
	// Optional has a turn go on, with a note, if no such version can be had.
	Optional bool
}

var (
	toolchainName    = regexp.MustCompile(`^[a-z0-9][a-z0-9_.+-]{0,99}$`)
	toolchainVersion = regexp.MustCompile(`^(\d+(\.\d+)*|[a-z]+(-[\d-]+)?)?$`)
	anyVersion       = regexp.MustCompile(`(^|\.)(x|\*|any|latest|stable|system|true)$`)
)

// ParseToolchain checks a name and a version, in which "22.x" and "v22" mean "22", and "latest" means any.
func ParseToolchain(name, version string) (Toolchain, error) {
	t := Toolchain{Name: strings.ToLower(name), Version: strings.TrimPrefix(strings.ToLower(version), "v")}
	for anyVersion.MatchString(t.Version) {
		t.Version = anyVersion.ReplaceAllString(t.Version, "")
	}
	switch {
	case !toolchainName.MatchString(t.Name):
		return t, fmt.Errorf("has %q, which is not the name of a toolchain or a package", name)
	case !toolchainVersion.MatchString(t.Version):
		return t, fmt.Errorf("has %q for %s, which is not a version such as 3.12", version, t.Name)
	}
	return t, nil
}

// CheckVariable refuses a name that is not a variable's, or that the sandbox must keep for itself.
func CheckVariable(name string) error {
	switch {
	case !identifier.MatchString(name):
		return fmt.Errorf("has %q, which is not the name of a variable", name)
	case name == "HOME" || strings.HasPrefix(name, "AGENTFIX_") || strings.HasSuffix(strings.ToUpper(name), "_PROXY") && len(name) <= len("HTTPS_PROXY"):
		return fmt.Errorf("may not set %s", name)
	}
	return nil
}

// pairs reads a mapping, or a list whose items are a name and a value with a separator between them.
func pairs(node *yaml.Node, separators string, each func(name, value string) error) error {
	if node.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(node.Content, 2) {
			value := resolve(pair[1])
			text, err := scalarText(value)
			if isNull(value) {
				text = ""
			}
			if err != nil {
				return fmt.Errorf("has %q, which %w", pair[0].Value, err)
			}
			if err := each(pair[0].Value, text); err != nil {
				return err
			}
		}
		return nil
	}
	if node.Kind == yaml.SequenceNode {
		var errs []error
		for _, item := range node.Content {
			errs = append(errs, pairs(resolve(item), separators, each))
		}
		return errors.Join(errs...)
	}
	for _, line := range typedLines(node.Value) {
		name, value := line, ""
		if at := strings.IndexAny(line, separators); at >= 0 {
			name, value = line[:at], strings.TrimSpace(line[at+1:])
		}
		if err := each(name, value); err != nil {
			return err
		}
	}
	return nil
}

func (p *Policy) readToolchains(node *yaml.Node) error {
	p.Toolchains = nil
	return pairs(node, "@=: ", func(name, version string) error {
		toolchain, err := ParseToolchain(name, version)
		p.Toolchains = append(p.Toolchains, toolchain)
		return err
	})
}

func (p *Policy) readEnv(node *yaml.Node) error {
	p.Env = nil
	return pairs(node, "=", func(name, value string) error {
		p.Env = append(p.Env, name+"="+value)
		return CheckVariable(name)
	})
}
