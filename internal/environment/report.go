package environment

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/toolchain"
)

// Report says what the environment is, and where each part came from.
func (r *Ready) Report() *task.Environment {
	c, plan, report := r.chosen, r.Env.Plan, &task.Environment{Parts: []task.EnvironmentPart{}}
	add := func(name, value string, from []string) {
		if value != "" {
			report.Parts = append(report.Parts, task.EnvironmentPart{Name: name, Value: value, From: origin(from)})
		}
	}
	var toolchains, services, variables []string
	for _, supplied := range r.Env.Supplied() {
		if slices.ContainsFunc(c.Services, func(s config.Service) bool { return s.Name == supplied.Name }) {
			services = append(services, supplied.String())
		} else {
			toolchains = append(toolchains, supplied.String())
		}
	}
	for _, pair := range c.Env {
		variables = append(variables, strings.SplitN(pair, "=", 2)[0])
	}
	add("toolchains", strings.Join(toolchains, ", "), c.From.Toolchains)
	add("services", strings.Join(services, ", "), c.From.Services)
	add("env", strings.Join(variables, ", "), c.From.Env)
	add("setup", strings.TrimPrefix(plan.Setup, "set -e\n"), c.From.Setup)
	add("service", c.ServiceCommand, c.From.Service)
	add("tests", plan.TestCommand(nil), c.From.Tests)
	if c.byInstaller() {
		report.Config = r.Config()
	}
	return report
}

// Config returns the text of a .ai/config.yaml that gives this environment.
func (r *Ready) Config() string { return configText(r.chosen, r.Env.Plan, r.Env.Supplied(), false) }

type serviceSettings struct {
	Version      string `yaml:",omitempty"`
	Port         int    `yaml:",omitempty"`
	Host         string `yaml:",omitempty"`
	User         string `yaml:",omitempty"`
	Password     string `yaml:",omitempty"`
	Database     string `yaml:",omitempty"`
	RootPassword string `yaml:"root_password,omitempty"`
}

// configText writes a candidate's parts as YAML. Unless whole is set, toolchains are as they were supplied, and commands
// that are better left to detection are comments: a detected setup follows the manifests, and a monorepo's tests the change.
func configText(c candidate, plan ecosystem.Plan, supplied []toolchain.Supplied, whole bool) string {
	var text strings.Builder
	toolchains, services, variables := map[string]string{}, map[string]serviceSettings{}, map[string]string{}
	for _, t := range c.Toolchains {
		at := slices.IndexFunc(supplied, func(s toolchain.Supplied) bool { return s.Name == t.Name })
		if whole || !t.Optional {
			toolchains[t.Name] = t.Version
		} else if at >= 0 {
			toolchains[t.Name] = versionAsAsked(t, supplied[at].Version)
		}
	}
	for _, s := range c.Services {
		services[s.Name] = serviceSettings{s.Version, s.Port, s.Host, s.User, s.Password, s.Database, s.RootPassword}
	}
	pairs := c.Env
	for _, recipe := range c.Recipes {
		pairs = slices.Concat(recipe.Env, pairs)
	}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		variables[name] = value
	}
	writeKey(&text, "toolchains", toolchains, len(toolchains) > 0, c.From.Toolchains, true)
	writeKey(&text, "services", services, len(services) > 0, c.From.Services, true)
	writeKey(&text, "env", variables, len(variables) > 0, slices.Concat(c.From.Env, c.From.Tests), true)
	setup, tests := strings.TrimPrefix(plan.Setup, "set -e\n"), plan.TestCommand(nil)
	hasTooling := slices.ContainsFunc(c.Recipes, func(r ecosystem.Recipe) bool { return len(r.Tooling) > 0 })
	writeKey(&text, "setup_command", setup, setup != "", c.From.Setup, whole || len(c.From.Setup) > 0 || hasTooling)
	writeKey(&text, "service_command", c.ServiceCommand, c.ServiceCommand != "", c.From.Service, true)
	writeKey(&text, "test_command", tests, tests != "", c.From.Tests, whole || plan.HasOneTestCommand())
	return strings.TrimPrefix(text.String(), "\n")
}

// versionAsAsked returns the version that was had, in no more detail than was asked for.
func versionAsAsked(t config.Toolchain, had string) string {
	if t.Version == "" {
		return ""
	}
	parts := strings.Split(had, ".")
	return strings.Join(parts[:min(len(parts), strings.Count(t.Version, ".")+1)], ".")
}

func writeKey[T any](text *strings.Builder, key string, value T, present bool, from []string, active bool) {
	if !present {
		return
	}
	var encoded strings.Builder
	encoder := yaml.NewEncoder(&encoded)
	encoder.SetIndent(2)
	_ = encoder.Encode(map[string]T{key: value}) // Strings, numbers and maps of them always encode.
	source := strings.Join(strings.Fields(origin(lang.Distinct(from))), " ")
	if active {
		fmt.Fprintf(text, "\n# From %s.\n%s", source, &encoded)
	} else {
		fmt.Fprintf(text, "\n# From %s, anew for each change. To fix it, remove the marks below.\n# %s\n", source, strings.ReplaceAll(strings.TrimSpace(encoded.String()), "\n", "\n# "))
	}
}
