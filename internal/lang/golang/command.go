package golang

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
)

// goSwitches are the flags of go test that take no value.
var goSwitches = strings.Fields(`a n x v race msan asan cover work trimpath linkshared modcacherw buildvcs
	json c i short failfast fullpath benchmem artifacts`)

// goCommand is the command line of one go test.
type goCommand struct {
	flags, packages []string
	// binaryArgs start with -args.
	binaryArgs []string
	// skip is the command's own pattern for -skip.
	skip string
}

// newGoCommand takes GOFLAGS, the chosen packages that ./... would match, one a line, and the arguments.
func newGoCommand(words []string, chosen lang.Selection) lang.Rounds {
	if len(words) < 2 {
		return nil
	}
	environment, chosenPackages, args := words[0], words[1], words[2:]
	// Any -count turns the cache of results off, and the command's own comes later.
	c := goCommand{flags: []string{"-count=1"}}
	values := map[string]string{}
	for flag := range strings.FieldsSeq(environment) {
		name, value, _ := strings.Cut(strings.TrimLeft(flag, "-"), "=")
		values[name] = value
	}
	for i := 0; i < len(args); i++ {
		arg := args[i]
		name, value, joined := strings.Cut(strings.TrimPrefix(strings.TrimLeft(arg, "-"), "test."), "=")
		switch {
		case arg == "-args" || arg == "--args" || arg == "--":
			c.binaryArgs = slices.DeleteFunc(slices.Clone(args[i:]), func(arg string) bool { return arg == "-test.failfast" })
			i = len(args)
		case arg == "./..." && chosenPackages != "":
			c.packages = append(c.packages, strings.Split(strings.TrimSpace(chosenPackages), "\n")...)
		case !strings.HasPrefix(arg, "-"):
			c.packages = append(c.packages, arg)
		case name == "failfast":
		case !joined && !slices.Contains(goSwitches, name) && i+1 < len(args) && (!strings.HasPrefix(args[i+1], "-") || strings.HasSuffix(name, "flags")):
			i++
			c.flags, values[name] = append(c.flags, arg, args[i]), args[i]
		default:
			c.flags, values[name] = append(c.flags, arg), value
		}
	}
	c.skip = values["skip"]
	c.flags = slices.Insert(c.flags, 0, "-failfast=false")
	if len(chosen.Tests) > 0 && values["run"] == "" {
		var functions []string
		for _, test := range chosen.Tests {
			functions = append(functions, regexp.QuoteMeta(test.Name[0]))
		}
		c.flags = slices.Insert(c.flags, 0, "-run=^("+strings.Join(lang.Distinct(functions), "|")+")$")
	}
	return c
}

// Packages come first, because those after a flag of the tests' own are taken for arguments.
func (c goCommand) First() []string { return slices.Concat(c.packages, c.flags, c.binaryArgs) }

// Next runs a crashed package again without the tests that are known to fail, one test at a time.
func (c goCommand) Next(output string) (args []string, red bool) {
	run := followGo(strings.NewReader(output), "")
	red = slices.ContainsFunc(run.results().Tests, func(e lang.Entry) bool { return e.Outcome.Red() })
	for _, name := range slices.Sorted(maps.Keys(run.packages)) {
		pkg := run.packages[name]
		if !pkg.crashed || pkg.stuck {
			continue
		}
		var patterns []string
		// A test comes before its subtests, since the first pattern that matches decides.
		for _, test := range slices.Sorted(maps.Keys(pkg.culprits)) {
			patterns = append(patterns, "^"+strings.ReplaceAll(regexp.QuoteMeta(test), "/", "$/^")+"$")
		}
		if c.skip != "" {
			patterns = append(patterns, c.skip)
		}
		packages := []string{name}
		if name == "command-line-arguments" {
			packages = c.packages
		}
		return slices.Concat(packages, c.flags, []string{"-parallel=1", "-skip=" + strings.Join(patterns, "|")}, c.binaryArgs), red
	}
	return nil, red
}
