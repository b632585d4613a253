package testreport

import (
	"fmt"
	"io"
	"regexp"
	"strings"
)

var (
	cargoTarget   = regexp.MustCompile(`^\s+Running (?:unittests )?(\S+) \(.*/([^/]+)-[0-9a-f]+\)$`)
	cargoDocTests = regexp.MustCompile(`^\s+Doc-tests (\S+)$`)
	cargoResult   = regexp.MustCompile(`^test (.+?)(?: - (?:should panic|compile(?: fail)?))? \.\.\. (.*)$`)
	cargoVerdict  = regexp.MustCompile(`^(ok|FAILED|ignored)(, .*| <.*>)?$`)
	cargoOutput   = regexp.MustCompile(`^---- (.+) stdout ----$`)
	cargoDocTest  = regexp.MustCompile(`^(\S+) - (.*?) ?\(line \d+\)$`)

	cargoOutcomes = map[string]Outcome{"ok": Passed, "FAILED": Failed, "ignored": Skipped}
)

// cargoRun follows the text that cargo test prints; its JSON needs a nightly toolchain.
type cargoRun struct {
	target string
	tests  []Test
	// index finds the current target's tests by the names that cargo printed.
	index map[string]int
	// examples counts the documentation tests of each item.
	examples map[string]int
	// open is the test whose verdict is still to come, and speaking the one whose output is being printed.
	open, speaking string
	compiler       string
}

func parseCargo(file io.Reader, _ string) []Test {
	run := cargoRun{index: map[string]int{}, examples: map[string]int{}}
	for line := range lines(file) {
		run.follow(plain(line))
	}
	return run.tests
}

func (r *cargoRun) follow(line string) {
	if match := cargoOutput.FindStringSubmatch(line); match != nil {
		r.speaking = match[1]
		return
	}
	// A failed test's output may look like anything, even like another test run.
	if r.speaking != "" && line != "failures:" && line != "successes:" && !strings.HasPrefix(line, "test result: ") {
		if i, ok := r.index[r.speaking]; ok && len(r.tests[i].Message) < maxLogBytes {
			r.tests[i].Message += line + "\n"
		}
		return
	}
	r.speaking = ""
	if match := cargoTarget.FindStringSubmatch(line); match != nil {
		r.target, r.index, r.open = match[2]+" ("+match[1]+")", map[string]int{}, ""
	} else if match := cargoDocTests.FindStringSubmatch(line); match != nil {
		r.target, r.index, r.open = match[1]+" (doc)", map[string]int{}, ""
	} else if match := cargoResult.FindStringSubmatch(line); match != nil {
		r.begin(match[1])
		line = match[2]
	}
	if match := cargoVerdict.FindStringSubmatch(line); match != nil && r.open != "" {
		test := &r.tests[r.index[r.open]]
		test.Outcome, test.Message, r.open = cargoOutcomes[match[1]], strings.TrimPrefix(match[2], ", "), ""
	}
	if strings.HasPrefix(line, "test result: ok.") {
		r.passGarbled()
	}
	if r.target == "" {
		r.followCompiler(line)
	}
}

func (r *cargoRun) begin(printed string) {
	name := printed
	// An example's line number changes with every edit above it, so its rank stands in.
	if match := cargoDocTest.FindStringSubmatch(printed); match != nil {
		name = strings.TrimSpace(match[1] + " " + match[2])
		r.examples[r.target+name]++
		name += fmt.Sprintf(" #%d", r.examples[r.target+name])
	}
	r.index[printed], r.open = len(r.tests), printed
	r.tests = append(r.tests, Test{ID: r.target + " " + name, Name: strings.Split(name, "::"), Outcome: Failed, Message: neverEnded})
}

// passGarbled settles the tests of a passing target whose verdict was mixed up with other output.
func (r *cargoRun) passGarbled() {
	for _, i := range r.index {
		if r.tests[i].Message == neverEnded {
			r.tests[i].Outcome, r.tests[i].Message = Passed, ""
		}
	}
}

func (r *cargoRun) followCompiler(line string) {
	if (r.compiler != "" || strings.HasPrefix(line, "error")) && len(r.compiler) < maxLogBytes {
		r.compiler += line + "\n"
	}
	if strings.HasPrefix(line, "error: could not compile ") {
		r.tests = append(r.tests, Test{ID: "cargo build", Outcome: Broken, Message: r.compiler})
	}
}
