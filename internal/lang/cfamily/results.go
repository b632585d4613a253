package cfamily

import (
	"encoding/json"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/lang/scan"
)

// notBuilt is what ctest says of a test without its program. The hooks have Meson's say the same.
const notBuilt = "Unable to find executable"

var (
	ctestStart  = scan.Lazy(`^ +Start +(\d+): (.+)`)
	ctestResult = scan.Lazy(`^ *(?:\d+/\d+ +)?(?:Test|MemCheck) +#(\d+): (.+?) \.{3,} *(Passed|\*\*\*.*?)(?: +[\d.]+ sec)?$`)
	ctestEnd    = scan.Lazy(`^\d+% tests passed|^No tests were found`)
	// failedTarget matches Ninja's line and Make's. Make's other lines repeat the failure for each target above it.
	failedTarget = scan.Lazy(`^FAILED: (?:\[code=\d+\] )?(\S+)|\*\*\* \[.*build\.make:\d+: (.+)\] `)
	buildError   = scan.Lazy(`\berror\b|undefined reference|multiple definition`)
	// caseName matches the name of a case that was discovered in a test program.
	caseName = scan.Lazy(`^([A-Z][\w/]*)\.(\w{4,})(/.*)?$`)
)

// parseResults reads what hooks/shims/build.sh kept: a section for each command.
func parseResults(file io.Reader, root string) lang.Results {
	sections := []*section{newSection()}
	for line := range lang.Lines(file) {
		if line == "agentfix: command" {
			sections = append(sections, newSection())
		} else {
			sections[len(sections)-1].read(lang.TrimRoot(lang.PlainText(line), root))
		}
	}
	found := lang.Results{Silent: !slices.ContainsFunc(sections, func(s *section) bool { return s.ranTests })}
	for _, s := range sections {
		found.Tests = append(found.Tests, s.results()...)
		if s.unfinished {
			found.Unseen = append(found.Unseen, lang.RestOf("ctest's tests"))
		}
		for _, broken := range s.brokenTargets() {
			if found.Silent {
				found.Unseen = append(found.Unseen, "what depends on "+broken.ID)
			} else {
				found.Tests = append(found.Tests, broken)
			}
		}
	}
	return found
}

// section is the output of one command, which may build, test, or do both.
type section struct {
	ranTests, unfinished, inMesonLog bool

	tests []lang.Entry
	// running holds the names of the tests that ctest has started, by their numbers.
	running map[string]string
	// printing is set while the lines are the output of the last test.
	printing bool

	failedTargets []string
	errors        strings.Builder
}

func newSection() *section { return &section{running: map[string]string{}} }

func (s *section) read(line string) {
	switch {
	case line == "agentfix: meson":
		s.ranTests, s.inMesonLog = true, true
	case s.inMesonLog:
		s.readMeson(line)
	case strings.HasPrefix(line, "Test project ") && !s.unfinished:
		s.ranTests, s.unfinished = true, true
	case s.unfinished:
		s.readCTest(line)
	default:
		if m := failedTarget().FindStringSubmatch(line); m != nil {
			s.failedTargets = append(s.failedTargets, m[1]+m[2])
		} else if s.errors.Len() < lang.MaxLogBytes && buildError().MatchString(line) {
			s.errors.WriteString(line + "\n")
		}
	}
}

func (s *section) readCTest(line string) {
	if m := ctestStart().FindStringSubmatch(line); m != nil {
		s.running[m[1]], s.printing = m[2], false
	} else if m := ctestResult().FindStringSubmatch(line); m != nil {
		delete(s.running, m[1])
		outcome := ctestOutcome(m[3])
		s.tests = append(s.tests, newEntry(m[2], m[1], outcome, strings.TrimPrefix(m[3], "***")))
		s.printing = outcome.Red()
	} else if ctestEnd().MatchString(line) && len(s.running) == 0 {
		s.unfinished, s.printing = false, false
	} else if s.printing {
		// The end of a long output is where a test program sums up.
		message := &s.tests[len(s.tests)-1].Message
		if *message += "\n" + line; len(*message) > lang.MaxLogBytes {
			*message = (*message)[:lang.MaxLogBytes/4] + "\n[...]\n" + (*message)[len(*message)-lang.MaxLogBytes/4:]
		}
	}
}

func ctestOutcome(status string) lang.Outcome {
	switch {
	case status == "Passed":
		return lang.Passed
	case strings.HasPrefix(status, "***Skipped"), strings.HasPrefix(status, "***Not Run (Disabled)"):
		return lang.Skipped
	case strings.HasPrefix(status, "***Not Run"):
		return lang.Broken
	}
	return lang.Failed
}

// readMeson reads a line of testlog.json.
func (s *section) readMeson(line string) {
	var test struct{ Name, Result, Stdout, Stderr string }
	if json.Unmarshal([]byte(line), &test) != nil {
		return
	}
	outcome := lang.Failed
	switch {
	case strings.HasPrefix(test.Stdout, notBuilt):
		outcome = lang.Broken
	case test.Result == "OK", test.Result == "EXPECTEDFAIL":
		outcome = lang.Passed
	case test.Result == "SKIP", test.Result == "IGNORED":
		outcome = lang.Skipped
	}
	entry := newEntry(test.Name, "", outcome, test.Result+"\n"+test.Stdout+test.Stderr)
	// The project and the suites come first.
	if _, own, found := strings.Cut(test.Name, " / "); found {
		entry.Name = []string{own}
	}
	s.tests = append(s.tests, entry)
}

func newEntry(name, number string, outcome lang.Outcome, message string) lang.Entry {
	place, _ := strconv.Atoi(number)
	test := lang.Test{ID: name, Name: []string{name}, Outcome: outcome, ByExitStatus: true}
	if m := caseName().FindStringSubmatch(name); m != nil {
		test.Name = m[1:3]
	}
	if outcome != lang.Passed {
		test.Message = message
	}
	return lang.Entry{Test: test, Place: []int{place}}
}

func (s *section) results() []lang.Entry {
	tests := s.tests
	for _, number := range slices.Sorted(maps.Keys(s.running)) {
		tests = append(tests, newEntry(s.running[number], number, lang.Failed, lang.NeverEnded))
	}
	return tests
}

// brokenTargets leaves out the target that ran failing tests, which fails with them.
func (s *section) brokenTargets() (broken []lang.Entry) {
	red := slices.ContainsFunc(s.tests, func(e lang.Entry) bool { return e.Outcome.Red() })
	for _, target := range s.failedTargets {
		if !red || strings.HasSuffix(target, ".o") {
			broken = append(broken, lang.Entry{Test: lang.Test{ID: "the build of " + target, Outcome: lang.Broken, Message: s.errors.String()}})
		}
	}
	return broken
}

// maxPatternBytes is well within what ctest can compile.
const maxPatternBytes = 8 << 10

var repeatNumber = scan.Lazy(` #\d+$`)

// settings names the chosen tests as ctest and Meson take them.
func settings(chosen lang.Selection) map[string]string {
	var patterns []string
	var names strings.Builder
	for _, test := range chosen.Tests {
		patterns = append(patterns, regexp.QuoteMeta(test.ID), regexp.QuoteMeta(repeatNumber().ReplaceAllString(test.ID, "")))
		names.WriteString(strings.Join(test.Name, ".") + "\n")
	}
	pattern := "^(" + strings.Join(lang.Distinct(patterns), "|") + ")$"
	if len(patterns) == 0 || len(pattern) > maxPatternBytes {
		pattern = ""
	}
	return map[string]string{"ctest-pattern": pattern, "meson-names": names.String()}
}
