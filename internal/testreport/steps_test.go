package testreport_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/testreport"
	"github.com/agentfix/agentfix/sandbox"
)

const (
	failingStep  = "the step `sh a.sh`"
	wholeCommand = "the test command"
)

var scripts = files{
	"a.sh": "echo FAIL; exit 3\n", "ok.sh": "echo ran ok.sh\n", "while.sh": "exit 1\n", "stale.xml": junitReport,
	"xml.sh": "cp stale.xml fresh.xml; exit 1\n",
	"unit.py": "import unittest\nclass Unit(unittest.TestCase):\n    def test_a(self): self.fail()\n    def test_b(self): pass\n" +
		"unittest.main()\n",
	"integration.py": "import unittest\nclass Whole(unittest.TestCase):\n    def test_it(self): pass\nunittest.main()\n",
}

var unitResults = outcomes{"unit.py::Unit::test_a": failed, "unit.py::Unit::test_b": passed}

// expectRest checks what a report says beside its tests.
func expectRest(t *testing.T, report testreport.Report, otherFailure string, unseen ...string) {
	t.Helper()
	red := slices.ContainsFunc(report.Tests, func(test lang.Test) bool { return test.Outcome.Red() })
	if report.OtherFailure != otherFailure || !slices.Equal(report.Unseen, unseen) || (report.Exit.Code != 0) != (red || otherFailure != "") {
		t.Errorf("got status %d, the other failure %q and unseen %q; want %q and %q:\n%s",
			report.Exit.Code, report.OtherFailure, report.Unseen, otherFailure, unseen, report.Log)
	}
}

func TestAFailedStepCountsWhereverItStands(t *testing.T) {
	t.Parallel()
	p := newProject(t, scripts, sandbox.Spec{})
	for command, want := range map[string]string{
		"bash while.sh | cat":                                 "the step `bash while.sh`",
		"sh a.sh | tail -20 && echo done":                     failingStep,
		"set -e; sh a.sh | tail -20; echo done":               failingStep,
		"sh a.sh | tail || exit 1":                            failingStep,
		"if sh a.sh | tee log; then echo fine; fi":            failingStep,
		"sh a.sh && echo fine; sh ok.sh":                      failingStep,
		"for n in 1 2; do sh a.sh || exit 1; done | cat":      failingStep,
		"(cd . && sh a.sh; true); true":                       failingStep,
		"f() { sh a.sh; echo done; }; f":                      failingStep,
		`s='sh a.sh | cat'; timeout 60 bash -ec "$s"`:         failingStep,
		"sh a.sh & sh ok.sh & wait":                           failingStep,
		"sh a.sh | cat; code=$?; exit $code":                  failingStep,
		"python3 unit.py; sh a.sh; true":                      failingStep,
		"python3 unit.py && sh a.sh":                          failingStep,
		"s=0; (sh a.sh) || s=$?; (sh ok.sh) || s=$?; exit $s": failingStep,
		"out=$(sh a.sh); echo $out":                           "the step `out=$(sh a.sh)`",
		"sh <<EOF | cat\nexit 1\nEOF\ntrue":                   "the step `sh <<EOF`",
		"sh ok.sh | diff - a.sh; true":                        "the step `diff - a.sh`",
		"sh a.sh":                                             wholeCommand,
		"sh ok.sh\nif then":                                   wholeCommand,

		"rm absent; sh ok.sh":                                "",
		"[ -f absent ] && . ./absent; sh ok.sh":              "",
		"sh ok.sh | grep -v ok; true":                        "",
		"sh a.sh | cat || true":                              "",
		"bash -c 'sh a.sh | cat' || true":                    "",
		"! sh a.sh | grep PASS":                              "",
		"if sh a.sh; then exit 1; fi":                        "",
		"sh a.sh | cat; [ ${PIPESTATUS[0]} = 3 ]":            "",
		"sh a.sh; sh -c 'test $0 = 3' $?":                    "",
		"sh -c 'while :; do echo y; done' | head -1 && true": "",
		"f() { sh a.sh; }; f || true":                        "",
		"python3 -c 'input()' </dev/zero & kill $!; wait":    "",
	} {
		for name, plain := range map[string]bool{"a suite": false, "a plain command": true} {
			if plain && strings.Contains(command, "unit.py") {
				continue
			}
			report, err := testreport.Run(t.Context(), p.box, testreport.Options{Command: command, Plain: plain, Timeout: time.Minute})
			if err != nil || report.OtherFailure != want || (report.Exit.Code != 0) != (want != "") {
				t.Errorf("%s: %s: got %+v and %v, want %q", name, command, report, err, want)
			}
		}
	}
}

func TestSetEStillStopsAFunction(t *testing.T) {
	t.Parallel()
	report := newProject(t, scripts, sandbox.Spec{}).run("set -e; f() { sh a.sh; sh ok.sh; }; f; sh ok.sh")
	if report.Exit.Code != 3 || strings.Contains(report.Log, "ran ok.sh") {
		t.Errorf("got %+v", report)
	}
}

func TestStepsOfNpmScriptsAndRecipesCount(t *testing.T) {
	t.Parallel()
	p := newProject(t, scripts.with(files{
		"package.json": `{"scripts": {"test": "sh a.sh | tee log"}}`,
		"Makefile": "V := $(shell sh a.sh | cat)\npipe:\n\tsh a.sh | tee log\n" +
			"fine:\n\t-sh a.sh\n\trm absent; sh ok.sh\n\ttest '$(firstword $(MAKEFILE_LIST))' = Makefile\n",
		"bash.mk":  "SHELL := /usr/bin/env bash\npipe:\n\t[[ a && b ]] && sh a.sh | cat\n",
		"posix.mk": ".POSIX:\nstops:\n\trm absent; sh ok.sh\n",
	}), toolchain(t, "node"))
	for command, want := range map[string]string{
		"npm test": failingStep, "make pipe": failingStep, "make -f bash.mk": failingStep,
		"make fine": "", "make pipe || true": "", "make -f posix.mk": wholeCommand,
	} {
		t.Log(command)
		expectRest(t, p.run(command), want)
	}
}

func TestAFailingTestStopsNoLaterStep(t *testing.T) {
	t.Parallel()
	p := newProject(t, scripts.with(files{
		"package.json": `{"scripts": {"pretest": "python3 unit.py", "test": "true", "posttest": "python3 integration.py"}}`,
		"Makefile":     "test: unit\n\tpython3 integration.py\nunit:\n\tpython3 unit.py\n",
		"all.sh":       "set -e\npython3 unit.py\npython3 integration.py\n",
	}), toolchain(t, "node"))
	want := outcomes{"unit.py::Unit::test_a": failed, "unit.py::Unit::test_b": passed, "integration.py::Whole::test_it": passed}
	for _, command := range []string{
		"python3 unit.py -f && python3 integration.py", "npm test", "make test", "sh all.sh",
		"python3 unit.py || exit 1; python3 integration.py", "if ! python3 unit.py; then exit 1; fi; python3 integration.py",
	} {
		expectRest(t, p.expect(want, command), "")
	}
}

func TestACommandThatActsOnARunnersFailureStillDoes(t *testing.T) {
	t.Parallel()
	p := newProject(t, scripts, sandbox.Spec{})
	expectRest(t, p.expect(unitResults, "! python3 unit.py"), "")
	report := p.expect(unitResults, "set -u; python3 unit.py || python3 unit.py || sh ok.sh")
	expectRest(t, report, "")
	if strings.Count(report.Log, "Ran 2 tests") != 2 || !strings.Contains(report.Log, "ran ok.sh") {
		t.Errorf("want a second try and the fallback:\n%s", report.Log)
	}
}

func TestACheckCommandStopsAtAFailingRunner(t *testing.T) {
	t.Parallel()
	p := newProject(t, scripts, sandbox.Spec{})
	report, err := testreport.Run(t.Context(), p.box, testreport.Options{Plain: true, Command: "python3 unit.py && sh ok.sh"})
	if err != nil || report.Exit.Code != 1 || report.PerTest || strings.Contains(report.Log, "ran ok.sh") {
		t.Errorf("got %+v and %v", report, err)
	}
}

func TestStepsAfterARunnerThatOnlyWritesXMLRunToo(t *testing.T) {
	t.Parallel()
	p := newProject(t, scripts.with(files{
		"Makefile": "test:\n\tsh xml.sh\n\tsh ok.sh\n",
		"all.sh":   "#!/usr/bin/env bash\nset -euo pipefail\ncd \"$(dirname \"${BASH_SOURCE[0]}\")\"\nsh xml.sh\nsh \"$1\"\n",
	}), sandbox.Spec{})
	for _, command := range []string{"sh xml.sh && sh ok.sh", "make test", "chmod +x all.sh; ./all.sh ok.sh", "bash all.sh ok.sh"} {
		report := p.run(command)
		expectRest(t, report, "")
		if !report.PerTest || !strings.Contains(report.Log, "ran ok.sh") {
			t.Errorf("%s: got %+v", command, report)
		}
	}
	for command, want := range map[string]string{
		"sh xml.sh": "", "cp stale.xml fresh.xml; exit 1": "", "sh a.sh | sh xml.sh": "", "sh a.sh; s=$?; cp stale.xml fresh.xml; exit $s": "",
		"sh xml.sh && sh a.sh": failingStep, "sh a.sh; sh xml.sh": failingStep, "(sh xml.sh; sh a.sh) | cat": failingStep, "cp stale.xml fresh.xml && sh a.sh": wholeCommand,
		"bash all.sh a.sh": "the step `bash all.sh a.sh`",
	} {
		t.Log(command)
		expectRest(t, p.run(command), want)
	}
}

func TestMavensFailingTestsDoNotAccountForItsFailure(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"report": `<testsuite name="A"><properties><property name="surefire.test.class.path" value=""/></properties>` +
			`<testcase name="it"><failure/></testcase></testsuite>`,
	}, sandbox.Spec{})
	expectRest(t, p.run("cp report TEST-A.xml"), "")
	expectRest(t, p.run("cp report TEST-A.xml; exit 1"), wholeCommand)
	expectRest(t, p.run("cp report TEST-A.xml; echo 'The forked VM terminated without properly saying goodbye.'"),
		"the JVM that ran the tests", "the tests after the one that ended its JVM")
}

func TestStepsAfterAPlainFailureAreUnseen(t *testing.T) {
	t.Parallel()
	report := newProject(t, scripts, sandbox.Spec{}).run("sh a.sh && python3 unit.py && echo done")
	expectRest(t, report, failingStep, "the step `python3 unit.py`")
}
