package rust

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
)

var (
	cargoTarget   = regexp.MustCompile(`^\s+Running (?:unittests )?(\S+) \(.*/([^/]+)-[0-9a-f]+\)$`)
	cargoDocTests = regexp.MustCompile(`^\s+Doc-tests (\S+)$`)
	cargoResult   = regexp.MustCompile(`^test (.+?)(?: - (?:should panic|compile(?: fail)?))? \.\.\. (.*)$`)
	cargoVerdict  = regexp.MustCompile(`^(ok|FAILED|ignored)(, .*| <.*>)?$`)
	cargoCount    = regexp.MustCompile(`^running (\d+) tests?$`)
	threadNumber  = regexp.MustCompile(`^(thread '.*') \(\d+\) panicked`)
	cargoOutput   = regexp.MustCompile(`^---- (.+) stdout ----$`)
	cargoDocTest  = regexp.MustCompile(`^(\S+) - (.*?) ?\(line \d+\)$`)

	cargoOutcomes = map[string]lang.Outcome{"ok": lang.Passed, "FAILED": lang.Failed, "ignored": lang.Skipped}
)

// cargoBinary is one test program, over all the rounds that ran it.
type cargoBinary struct {
	// heading is the line that announces it. Two packages may have targets of one name.
	heading, target string
	tests           []lang.Test
	planned, starts int
	// crashed is set while its latest run has no end.
	crashed bool
}

// cargoRun follows the text that cargo test prints; its JSON needs a nightly toolchain.
type cargoRun struct {
	// The first of binaries stands for the build, and the embedded one is running.
	binaries []*cargoBinary
	*cargoBinary
	// index finds the running binary's tests by the names that cargo printed.
	index map[string]int
	// examples counts the documentation tests of each item.
	examples map[string]int
	// open is the test whose verdict is still to come, and printing the one whose output is being printed.
	open, printing string
	compiler       string
}

func followCargo(file io.Reader) *cargoRun {
	run := &cargoRun{}
	run.enter("", "")
	for line := range lang.Lines(file) {
		run.follow(lang.PlainText(line))
	}
	return run
}

func parseCargo(file io.Reader, _ string) (found lang.Results) {
	for i, binary := range followCargo(file).binaries {
		seen := map[string]bool{}
		for _, test := range binary.tests {
			found.Tests, seen[test.ID] = append(found.Tests, lang.Entry{Test: test, Place: []int{i}}), true
		}
		if len(seen) < binary.planned {
			found.Unseen = append(found.Unseen, lang.RestOf(binary.target))
		}
	}
	return found
}

func (r *cargoRun) follow(line string) {
	if match := cargoOutput.FindStringSubmatch(line); match != nil {
		r.printing = match[1]
		return
	}
	// A failed test's output may look like anything, even like another test run.
	if r.printing != "" && line != "failures:" && line != "successes:" && !strings.HasPrefix(line, "test result: ") {
		if i, ok := r.index[r.printing]; ok && len(r.tests[i].Message) < lang.MaxLogBytes {
			r.tests[i].Message += threadNumber.ReplaceAllString(line, "$1 panicked") + "\n"
		}
		return
	}
	r.printing = ""
	if match := cargoTarget.FindStringSubmatch(line); match != nil {
		r.enter(match[2]+" ("+match[1]+")", line)
	} else if match := cargoDocTests.FindStringSubmatch(line); match != nil {
		r.enter(match[1]+" (doc)", line)
	} else if match := cargoCount.FindStringSubmatch(line); match != nil && r.open == "" {
		count, _ := strconv.Atoi(match[1])
		r.planned, r.crashed = max(r.planned, count), true
	} else if match := cargoResult.FindStringSubmatch(line); match != nil {
		r.begin(match[1])
		line = match[2]
	}
	if match := cargoVerdict.FindStringSubmatch(line); match != nil && r.open != "" {
		test := &r.tests[r.index[r.open]]
		test.Outcome, test.Message, r.open = cargoOutcomes[match[1]], strings.TrimPrefix(match[2], ", "), ""
	}
	if strings.HasPrefix(line, "test result: ") {
		r.crashed = false
	}
	if strings.HasPrefix(line, "test result: ok.") {
		r.passUnfinished()
	}
	if r.target == "" {
		r.followCompiler(line)
	}
}

func (r *cargoRun) enter(target, heading string) {
	i := slices.IndexFunc(r.binaries, func(b *cargoBinary) bool { return b.heading == heading })
	if i < 0 {
		i, r.binaries = len(r.binaries), append(r.binaries, &cargoBinary{heading: heading, target: target})
	}
	r.cargoBinary, r.index, r.examples, r.open = r.binaries[i], map[string]int{}, map[string]int{}, ""
	if r.starts++; r.starts == 2 { // Side by side, a crash can cut short the line of another test.
		r.tests = slices.DeleteFunc(r.tests, func(t lang.Test) bool { return t.Message == lang.NeverEnded })
	}
}

func (r *cargoRun) begin(printed string) {
	name := printed
	// An example's line number changes with every edit above it, so its rank stands in.
	if match := cargoDocTest.FindStringSubmatch(printed); match != nil {
		name = strings.TrimSpace(match[1] + " " + match[2])
		r.examples[name]++
		name += fmt.Sprintf(" #%d", r.examples[name])
	}
	r.index[printed], r.open = len(r.tests), printed
	r.tests = append(r.tests, lang.Test{ID: r.target + " " + name, Name: strings.Split(name, "::"), Outcome: lang.Failed, Message: lang.NeverEnded})
}

// passUnfinished settles the tests of a passing target whose verdict was mixed up with other output.
func (r *cargoRun) passUnfinished() {
	for _, i := range r.index {
		if r.tests[i].Message == lang.NeverEnded {
			r.tests[i].Outcome, r.tests[i].Message = lang.Passed, ""
		}
	}
}

func (r *cargoRun) followCompiler(line string) {
	if (r.compiler != "" || strings.HasPrefix(line, "error")) && len(r.compiler) < lang.MaxLogBytes {
		r.compiler += line + "\n"
	}
	if strings.HasPrefix(line, "error: could not compile ") {
		r.tests = append(r.tests, lang.Test{ID: "cargo build", Outcome: lang.Broken, Message: r.compiler})
	}
}
