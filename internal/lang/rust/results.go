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

type cargoTest struct {
	lang.Entry
	binary string
}

// cargoRun follows the text that cargo test prints; its JSON needs a nightly toolchain.
type cargoRun struct {
	target, binary string
	tests          []cargoTest
	// index finds the current target's tests by the names that cargo printed.
	index map[string]int
	// examples counts the documentation tests of each item.
	examples map[string]int
	// open is the test whose verdict is still to come, and speaking the one whose output is being printed.
	open, printing string
	compiler       string
	// planned is how many tests each target has, and crashed is set for one whose latest run has no end.
	planned map[string]int
	crashed map[string]bool
	// binaries names the target of each program. Two packages may have targets of one name.
	binaries map[string]string
	order    []string
	starts   map[string]int
}

func followCargo(file io.Reader) *cargoRun {
	run := &cargoRun{
		index: map[string]int{}, examples: map[string]int{},
		planned: map[string]int{}, crashed: map[string]bool{}, binaries: map[string]string{}, starts: map[string]int{},
	}
	for line := range lang.Lines(file) {
		run.follow(lang.PlainText(line))
	}
	return run
}

func parseCargo(file io.Reader, _ string) lang.Results {
	run := followCargo(file)
	var found lang.Results
	seen := map[string]map[string]bool{}
	for _, test := range run.tests {
		found.Tests = append(found.Tests, test.Entry)
		if seen[test.binary] == nil {
			seen[test.binary] = map[string]bool{}
		}
		seen[test.binary][test.ID] = true
	}
	for binary := range run.crashed {
		if len(seen[binary]) < run.planned[binary] {
			found.Unseen = append(found.Unseen, lang.RestOf(run.binaries[binary]))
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
		r.planned[r.binary], r.crashed[r.binary] = max(r.planned[r.binary], count), true
	} else if match := cargoResult.FindStringSubmatch(line); match != nil {
		r.begin(match[1])
		line = match[2]
	}
	if match := cargoVerdict.FindStringSubmatch(line); match != nil && r.open != "" {
		test := &r.tests[r.index[r.open]]
		test.Outcome, test.Message, r.open = cargoOutcomes[match[1]], strings.TrimPrefix(match[2], ", "), ""
	}
	if strings.HasPrefix(line, "test result: ") {
		r.crashed[r.binary] = false
	}
	if strings.HasPrefix(line, "test result: ok.") {
		r.passUnfinished()
	}
	if r.target == "" {
		r.followCompiler(line)
	}
}

func (r *cargoRun) enter(target, binary string) {
	r.target, r.binary, r.index, r.examples, r.open = target, binary, map[string]int{}, map[string]int{}, ""
	r.binaries[binary] = target
	r.starts[binary]++
	if !slices.Contains(r.order, binary) {
		r.order = append(r.order, binary)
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
	test := lang.Test{ID: r.target + " " + name, Name: strings.Split(name, "::"), Outcome: lang.Failed, Message: lang.NeverEnded}
	r.tests = append(r.tests, cargoTest{lang.Entry{Test: test, Place: []int{slices.Index(r.order, r.binary)}}, r.binary})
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
		r.tests = append(r.tests, cargoTest{Entry: lang.Entry{Test: lang.Test{ID: "cargo build", Outcome: lang.Broken, Message: r.compiler}}})
	}
}
