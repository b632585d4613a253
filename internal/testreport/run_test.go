package testreport_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/agentfix/agentfix/sandbox"
)

const junitReport = `<?xml version="1.0" encoding="UTF-8"?>
<testsuites><testsuite name="sums">
  <testcase classname="com.example.SumsTest" name="passes"/>
  <testcase classname="com.example.SumsTest" name="fails"><failure message="one is not two">at SumsTest.java:9</failure></testcase>
  <testcase classname="com.example.SumsTest" name="throws"><error type="IOException"/></testcase>
  <testcase classname="com.example.StoreTest" name=""><error/></testcase>
  <testcase name="skips"><skipped/></testcase>
</testsuite></testsuites>
`

func TestOnlyReportsThatTheCommandWroteAreRead(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"stale.xml": junitReport}, sandbox.Spec{})
	if report := p.run("echo '<testsuite><testc' >cut.xml; exit 3"); report.PerTest || report.Exit.Code != 3 {
		t.Errorf("with no fresh report, got %+v", report)
	}
	report := p.expect(outcomes{
		"com.example.SumsTest.passes": passed, "com.example.SumsTest.fails": failed,
		"com.example.SumsTest.throws": failed, "sums.skips": skipped, "com.example.StoreTest": broken,
	}, "mkdir 'out put' && cp stale.xml 'out put/-fresh.xml'")
	expectDetails(t, report, "com.example.SumsTest.fails", "", "SumsTest.java:9")
}

func TestTheExitStatusTakesInEveryStep(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"stale.xml": junitReport}, sandbox.Spec{})
	for command, want := range map[string]int{
		"false; true": 1, "(exit 3) | cat": 3, "true; (exit 3)": 3, "! true": 1, "sh -c 'kill -PIPE $$'": 141,
		"false || true": 0, "! false": 0, "yes | head -1": 0, "yes | head -1; true": 0, "false; exit 0": 1, "set -eu; true # done": 0,
		"false; cp stale.xml fresh.xml": 1,
	} {
		if report := p.run(command); report.Exit.Code != want {
			t.Errorf("%s: got %+v, want status %d", command, report, want)
		}
	}
}

func TestLookingForFailedStepsChangesNothingThatACommandDecides(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"fails.sh": "echo FAIL; exit 1\n", "activate": "false\nready=1\n"}, sandbox.Spec{})
	for command, want := range map[string]int{
		"yes | head -1 && exit 5":                          5,
		"yes |\n  head -1 &&\n  true && exit 5":            5,
		"set -o pipefail; yes | head -1 && true":           141,
		"! sh fails.sh | grep FAIL":                        1,
		"! sh fails.sh | tee log | grep FAIL":              1,
		"if sh fails.sh | grep FAIL; then exit 5; fi":      5,
		"sh fails.sh | grep FAIL && exit 5 || true":        5,
		"set -eu; yes | head -1; true":                     0,
		"set -e; n=$(grep x activate | wc -l); [ $n = 0 ]": 0,
		"n=$(grep x activate | wc -l) && [ $n = 0 ]":       0,
		"sh fails.sh; test $? -eq 1":                       0,
		"sh fails.sh; code=$?; [ $code -le 1 ]":            0,
		". ./activate; [ $ready ]":                         0,

		`sh fails.sh; echo "status $?"`:                1,
		"cd . && sh fails.sh | cat":                    1,
		"sh fails.sh 2>&1 | tee log && echo done":      1,
		"false || true; sh fails.sh |& cat; echo done": 1,
	} {
		if report := p.run(command); report.Exit.Code != want {
			t.Errorf("%s: got %+v, want status %d", command, report.Exit, want)
		}
	}
}

func TestAJavaCompileErrorIsNotAFailingTest(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"pom.xml": ""}, sandbox.Spec{})
	p.expect(outcomes{"compilation": broken}, "echo '[ERROR] COMPILATION ERROR : '; exit 1")
}

func TestAMissingToolStaysMissing(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"README": ""}, sandbox.Spec{Env: []string{"PATH=/usr/bin:/bin"}})
	if report := p.run(`cd "$AGENTFIX_REPORT/bin" && for tool in *; do test -e "/usr/bin/$tool" || echo "$tool"; done`); report.Log != "" {
		t.Errorf("shims stand in for nothing: %s", report.Log)
	}
}

func TestAFloodLeavesAShortPlainLog(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"README": ""}, sandbox.Spec{})
	log := p.run(`yes é | head -c 5000001; printf '\033[31mthe end\033[0m\r\n'`).Log
	if len(log) > 40<<10 || !utf8.ValidString(log) || !strings.HasSuffix(log, "the end\n") || strings.Contains(log, "\x1b") {
		t.Errorf("got %d bytes that end in %q", len(log), log[len(log)-20:])
	}
}
