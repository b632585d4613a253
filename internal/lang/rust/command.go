package rust

import (
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
)

// cargoValueFlags are the flags of cargo test and of its harness that take the next word.
var cargoValueFlags = strings.Fields(`-p --package --exclude --bin --example --test --bench -F --features --target --target-dir
	--profile --manifest-path -j --jobs --color --message-format --config -Z --test-threads --skip --format --logfile`)

// cargoCommand is the command line of one cargo test.
type cargoCommand struct {
	own, harness []string
	// filtered is set when the command chooses tests by name itself.
	filtered bool
}

func newCargoCommand(args []string, chosen lang.Selection) lang.Rounds {
	c := cargoCommand{own: []string{"--no-fail-fast"}}
	list := &c.own
	for i, arg := range args {
		switch {
		case arg == "--" && list == &c.own:
			list = &c.harness
		case !slices.Contains([]string{"-q", "--quiet", "--no-fail-fast", "--fail-fast"}, arg):
			*list = append(*list, arg)
			isValue := i > 0 && slices.Contains(cargoValueFlags, args[i-1])
			c.filtered = c.filtered || arg == "--skip" || arg == "--exact" || !strings.HasPrefix(arg, "-") && !isValue
		}
	}
	if !c.filtered {
		for _, test := range chosen.Tests {
			// A documentation example goes by its file.
			if name, _, _ := strings.Cut(strings.Join(test.Name, "::"), " "); name != "" && name[0] != '-' {
				c.harness, c.filtered = append(c.harness, name), true
			}
		}
	}
	return c
}

func (c cargoCommand) First() []string {
	if len(c.harness) == 0 {
		return c.own
	}
	return slices.Concat(c.own, []string{"--"}, c.harness)
}

// Next runs one test at a time, since only then does cargo name a test before it ends.
func (c cargoCommand) Next(output string) (args []string, red bool) {
	var skips []string
	again := false
	for _, binary := range followCargo(strings.NewReader(output)).binaries {
		var culprits []string
		for _, test := range binary.tests {
			if red = red || test.Outcome.Red(); test.Message == lang.NeverEnded && binary.starts > 1 {
				culprits = append(culprits, strings.Join(test.Name, "::"))
			}
		}
		skips = append(skips, culprits...)
		// Every round but the first finds a culprit, unless the crash is outside the tests.
		again = again || binary.crashed && binary.starts <= len(lang.Distinct(culprits))+1
	}
	if !again {
		return nil, red
	}
	args = slices.Concat(c.own, []string{"--", "--test-threads=1"})
	for i, arg := range c.harness {
		if !strings.HasPrefix(arg, "--test-threads") && (i == 0 || c.harness[i-1] != "--test-threads") {
			args = append(args, arg)
		}
	}
	if !c.filtered {
		args = append(args, "--exact")
	}
	for _, name := range lang.Distinct(skips) {
		args = append(args, "--skip", name)
	}
	return args, red
}
