package environment

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/ci"
	"github.com/agentfix/agentfix/internal/ecosystem"
)

const configFile = ".ai/config.yaml"

// candidate is one way to set a repository up and test it. What it leaves out is detected.
type candidate struct {
	ci.Needs
	SetupCommand, ServiceCommand, TestCommand string
	Recipes                                   []ecosystem.Recipe
	From                                      sources
	// Insisted is set when the installer has heard that some tests fail or are left out, and proposes the same again.
	Insisted bool
	// AsOf is the day after which releases are ignored, if there is one.
	AsOf string
}

// sources says where each part came from. Empty means detection.
type sources struct {
	Toolchains, Services, Env []string
	Setup, Service, Tests     []string
}

// candidates returns the ways to try, best first. The last is plain detection.
func candidates(policy config.Policy, declared ci.Declared) (all []candidate) {
	add := func(c candidate) {
		if c = c.under(policy, configFile); !slices.ContainsFunc(all, func(old candidate) bool { return reflect.DeepEqual(old, c) }) {
			all = append(all, c)
		}
	}
	// CI's variables may switch tests off, so a configured command gets them only if it does not work without.
	if policy.TestCommand != "" {
		plain := fromCI(declared, policy.SetupCommand == "", false)
		plain.Env, plain.From.Env = nil, nil
		add(plain)
	}
	for _, withSetup := range []bool{policy.SetupCommand == "", false} {
		for _, withTests := range []bool{policy.TestCommand == "", false} {
			add(fromCI(declared, withSetup, withTests))
		}
	}
	add(candidate{})
	return all
}

func fromCI(declared ci.Declared, withSetup, withTests bool) candidate {
	c := candidate{Needs: declared.Needs, From: sources{Toolchains: declared.ToolchainsFrom, Services: declared.ServicesFrom, Env: declared.EnvFrom}}
	var services []string
	for _, recipe := range declared.Recipes {
		if !withSetup {
			recipe.Before, recipe.After, recipe.Installs = nil, nil, false
		}
		if !withTests {
			recipe.Test, recipe.Warm, recipe.Service = nil, nil, nil
		}
		if recipe.HasSetup() {
			c.From.Setup = append(c.From.Setup, recipe.SetupFrom)
		}
		if len(recipe.Test) > 0 {
			c.From.Tests = append(c.From.Tests, recipe.TestFrom)
		}
		if len(recipe.Service) > 0 {
			services, c.From.Service = append(services, recipe.Service.Render(".", "\n")), append(c.From.Service, recipe.TestFrom)
		}
		if recipe.HasSetup() || len(recipe.Test) > 0 {
			c.Recipes = append(c.Recipes, recipe)
		}
	}
	c.ServiceCommand = strings.Join(services, "\n")
	return c
}

// under returns the candidate with the parts that a policy has in place of its own. Toolchains and variables go by name.
func (c candidate) under(policy config.Policy, source string) candidate {
	command := func(own *string, from *[]string, given string) {
		if given != "" {
			*own, *from = given, []string{source}
		}
	}
	command(&c.SetupCommand, &c.From.Setup, policy.SetupCommand)
	command(&c.TestCommand, &c.From.Tests, policy.TestCommand)
	command(&c.ServiceCommand, &c.From.Service, policy.ServiceCommand)
	override(&c.Toolchains, &c.From.Toolchains, policy.Toolchains, source, func(t config.Toolchain) string { return t.Name })
	override(&c.Env, &c.From.Env, policy.Env, source, func(pair string) string { return strings.SplitN(pair, "=", 2)[0] })
	// A service command most likely starts the very databases that CI names.
	if policy.Services != nil || policy.ServiceCommand != "" && source == configFile {
		c.Services, c.From.Services = policy.Services, []string{source}
	}
	return c
}

func override[T any](own *[]T, from *[]string, given []T, source string, name func(T) string) {
	if len(given) == 0 {
		return
	}
	kept := slices.DeleteFunc(slices.Clone(*own), func(old T) bool {
		return slices.ContainsFunc(given, func(item T) bool { return name(item) == name(old) })
	})
	if len(kept) == 0 {
		*from = nil
	}
	*own, *from = slices.Concat(given, kept), slices.Concat([]string{source}, *from)
}

func (c candidate) applyTo(policy config.Policy) config.Policy {
	policy.Toolchains, policy.Services, policy.Env = c.Toolchains, c.Services, c.Env
	policy.SetupCommand, policy.ServiceCommand, policy.TestCommand = c.SetupCommand, c.ServiceCommand, c.TestCommand
	return policy
}

func (c candidate) byInstaller() bool {
	return slices.Contains(c.From.Setup, task.FromInstaller) || slices.Contains(c.From.Tests, task.FromInstaller)
}

func (c candidate) testsFromCI() bool {
	return len(c.From.Tests) > 0 && c.From.Tests[0] != configFile && c.From.Tests[0] != task.FromInstaller
}

// origin names the sources of a part.
func origin(from []string) string {
	return cmp.Or(strings.Join(slices.Compact(slices.Clone(from)), ", "), task.FromDetection)
}

// String describes the candidate in a few words.
func (c candidate) String() string {
	setup, tests := origin(c.From.Setup), origin(c.From.Tests)
	switch {
	case c.AsOf != "":
		return "dependencies as they were on " + c.AsOf
	case setup != tests:
		return "setup from " + setup + " with tests from " + tests
	case setup == task.FromDetection && len(c.From.Toolchains)+len(c.From.Services)+len(c.From.Env) > 0:
		return "detected commands with settings from " + origin(slices.Concat(c.From.Toolchains, c.From.Services, c.From.Env))
	}
	return "setup and tests from " + setup
}
