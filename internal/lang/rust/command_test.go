package rust

import (
	"strings"
	"testing"

	"github.com/agentfix/agentfix/internal/lang"
)

func TestALineThatAnotherTestsCrashCutShortBlamesNoTest(t *testing.T) {
	const (
		begin      = "     Running unittests src/lib.rs (target/debug/deps/calc-0123)\nrunning 2 tests\n"
		sideBySide = begin + "test innocent ... \n"
		oneByOne   = begin + "test innocent ... ok\ntest crashes ... \n"
	)
	for output, want := range map[string]string{sideBySide: "--exact", sideBySide + oneByOne: "--exact --skip crashes"} {
		if args, _ := newCargoCommand(nil, lang.Selection{}).Next(output); !strings.HasSuffix(strings.Join(args, " "), want) {
			t.Errorf("after\n%sthe next round has %q, want it to end in %q", output, args, want)
		}
	}
	if first := parseCargo(strings.NewReader(sideBySide+oneByOne), "").Tests[0]; first.Outcome != lang.Passed {
		t.Errorf("got %+v", first)
	}
}
