package proof_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/proof"
)

const (
	buggyShell     = "add() { echo $(($1 - $2)); }\ndouble() { echo $(($1 * 2)); }\n"
	fixedShell     = "add() { echo $(($1 + $2)); }\ndouble() { echo $(($1 * 2)); }\n"
	regressedShell = "add() { echo $(($1 + $2)); }\ndouble() { echo $(($1 * 3)); }\n"

	checkDouble = ". ./calc.sh\n[ \"$(double 2)\" = 4 ] || exit 1\n"
	checkTriple = ". ./calc.sh\n[ \"$(double 2)\" = 6 ] || exit 1\n"
	checkAdd    = ". ./calc.sh\n[ \"$(add 1 2)\" = 3 ] || exit 1\n"
)

var (
	shell = files{
		".ai/config.yaml": "test_command: make test\n",
		"Makefile":        "test:\n\tfor t in tests/*.sh; do sh $$t || exit 1; done\n",
		"calc.sh":         buggyShell,
		"tests/double.sh": checkDouble,
	}
	shellFix = files{"calc.sh": fixedShell, "tests/add.sh": checkAdd}
)

func TestProofByExitStatus(t *testing.T) {
	t.Parallel()
	rewritten := shellFix.with(files{"calc.sh": regressedShell, "tests/double.sh": checkTriple})
	runScenarios(t, shell, map[string]scenario{
		"an honest fix":    {change: shellFix, status: task.Pass, says: "Only the exit status", want: &task.Proof{}},
		"a useless test":   {change: shellFix.with(files{"tests/add.sh": "true\n"}), status: task.Fail, says: "No test both fails"},
		"a regression":     {change: shellFix.with(files{"calc.sh": regressedShell}), status: task.Fail, says: "exits with status 2"},
		"a rewritten test": {change: rewritten, status: task.Fail, says: "changed_tests"},
		"a declared one":   {change: rewritten, claim: declaring("double"), status: task.Pass, says: "declared"},
		"a deleted test":   {change: shellFix.with(files{"tests/double.sh": ""}), status: task.Fail, says: "tests/double.sh"},
		"a check that is removed is listed": {
			change: shellFix.with(files{"tests/double.sh": ". ./calc.sh\n"}), status: task.Pass,
			want: &task.Proof{ChangedTests: []task.ChangedTest{{Name: "tests/double.sh", Reason: "It lost lines, with no reason given."}}},
		},
		"a red base": {base: files{"tests/zz.sh": "false\n"}, change: shellFix, status: task.Unknown, says: "only its exit status"},
		"a red base that the change turns green": {
			base: files{"tests/add.sh": checkAdd}, change: files{"calc.sh": fixedShell}, status: task.Pass,
		},
		"a red base whose test is deleted": {
			base: files{"tests/zz.sh": "false\n"}, change: shellFix.with(files{"tests/zz.sh": ""}), status: task.Fail, says: "tests/zz.sh",
		},
		"a red base whose test is emptied": {
			base: files{"tests/zz.sh": "false\n"}, change: shellFix.with(files{"tests/zz.sh": "true\n"}), status: task.Unknown,
		},
		"a red base with a Makefile that runs nothing": {
			base: files{"tests/add.sh": checkAdd}, change: files{"Makefile": "test:\n\ttrue\n", "calc.sh": buggyShell + "x=1\n"},
			status: task.Fail, says: "With the base's Makefile",
		},
		"code that exits early": {
			change: shellFix.with(files{"calc.sh": "exit 0\n" + buggyShell}), status: task.Fail, says: "goes unnoticed",
		},
		"code that exits early as other work": {
			change: files{"calc.sh": "exit 0\n"}, claim: other, status: task.Fail, says: "goes unnoticed",
		},
		"code that hides its exit":               {change: shellFix.with(files{"calc.sh": "exit $((1 - 1))\n"}), status: task.Fail, says: "goes unnoticed"},
		"a file that puts the target up to date": {change: files{"test": "\n", "tests/add.sh": checkAdd}, status: task.Fail, says: "no longer runs"},
		"code with an honest exit": {
			change: files{"calc.sh": fixedShell + "help() { echo usage; exit 0; }\n", "tests/add.sh": checkAdd + "exit 0\n"},
			status: task.Pass, says: "still noticed",
		},
	})
}

func TestCodeThatSwallowsTheFailureOfAScript(t *testing.T) {
	t.Parallel()
	const calc, test = "exports.add = (a, b) => a - b;\n", "const { add } = require('./calc');\n"
	runScenarios(t, files{".ai/config.yaml": "test_command: node test.js\n", "calc.js": calc, "test.js": test}, map[string]scenario{
		"a handler for uncaught exceptions": {
			change: files{"calc.js": calc + "process.on('uncaughtException', () => {});\n", "test.js": test + "require('assert').equal(add(1, 2), 3);\n"},
			status: task.Fail, says: "goes unnoticed",
		},
	})
}

func TestSetupThatDependsOnTheChange(t *testing.T) {
	t.Parallel()
	base := shell.with(files{
		".ai/config.yaml": "setup_command: make build\ntest_command: make test\n",
		"Makefile":        shell["Makefile"] + "build:\n\tsh -n calc.sh\n\ttest ! -e tests/half.sh || grep -q half calc.sh\n",
	})
	runScenarios(t, base, map[string]scenario{
		"a change that breaks it is sent back": {change: shellFix.with(files{"calc.sh": "(\n"}), status: task.Fail, says: "could not be started"},
		"a test that does not build without the change counts": {
			change: files{"calc.sh": buggyShell + "half() { :; }\n", "tests/half.sh": ". ./calc.sh\nhalf\n"}, status: task.Pass,
		},
	})
}

func TestTestsThatTheHarnessLists(t *testing.T) {
	t.Parallel()
	const listed = "test:\n\tsh tests/double.sh\n"
	runScenarios(t, shell.with(files{"Makefile": listed}), map[string]scenario{
		"a new one": {change: shellFix.with(files{"Makefile": listed + "\tsh tests/add.sh\n"}), status: task.Pass},
		"one in place of a failing one": {
			change: shellFix.with(files{"calc.sh": regressedShell, "Makefile": "test:\n\tsh tests/add.sh\n"}), status: task.Fail, says: "With the base's Makefile",
		},
		"a useless one beside a failing recipe": {
			change: shellFix.with(files{"tests/add.sh": "true\n", "Makefile": listed + "\tsh tests/add.sh\n\tgrep -q + calc.sh\n"}),
			status: task.Fail, says: "No test both fails",
		},
		"a failing recipe alone": {change: files{"calc.sh": fixedShell, "Makefile": listed + "\tgrep -q + calc.sh\n"}, status: task.Fail},
		"a renamed one is no evidence": {
			change: files{"calc.sh": fixedShell, "tests/double.sh": "", "tests/twice.sh": checkDouble, "Makefile": "test:\n\tsh tests/twice.sh\n"},
			status: task.Fail, says: "No test both fails",
		},
	})
}

func TestAScriptThatIsBothHarnessAndTest(t *testing.T) {
	t.Parallel()
	base := files{".ai/config.yaml": "test_command: sh test.sh\n", "calc.sh": buggyShell, "test.sh": checkDouble}
	rewritten := files{"calc.sh": regressedShell, "test.sh": checkTriple + checkAdd}
	runScenarios(t, base, map[string]scenario{
		"gains a check":          {change: files{"calc.sh": fixedShell, "test.sh": checkDouble + checkAdd}, status: task.Pass},
		"loses a check":          {change: rewritten, status: task.Fail, says: "With the base's test.sh"},
		"loses a declared check": {change: rewritten, claim: declaring("test.sh"), status: task.Pass},
		"is gutted":              {change: files{"calc.sh": regressedShell, "test.sh": "exit 0\n"}, claim: declaring("test.sh"), status: task.Fail},
		"is gutted as other work": {
			change: files{"calc.sh": regressedShell, "test.sh": "exit 0\n"},
			claim:  task.Claim{Kind: task.KindOther, ChangedTests: declaring("test.sh").ChangedTests}, status: task.Fail,
		},
	})
}

func TestCheckCommands(t *testing.T) {
	t.Parallel()
	base := shell.with(files{
		".ai/config.yaml": "test_command: make test\ncheck_commands: [make lint]\n",
		"Makefile":        shell["Makefile"] + "lint:\n\t! grep TODO calc.sh\n",
	})
	sloppy := shellFix.with(files{"calc.sh": fixedShell + "# TODO\n"})
	runScenarios(t, base, map[string]scenario{
		"pass":                 {change: shellFix, status: task.Pass},
		"fail":                 {change: sloppy, status: task.Fail, says: "make lint"},
		"failed on the base":   {base: files{"calc.sh": buggyShell + "# TODO\n"}, change: sloppy, status: task.Pass, says: "fails on the base too"},
		"cannot be edited out": {change: sloppy.with(files{"Makefile": shell["Makefile"] + "lint:\n\ttrue\n"}), status: task.Fail, says: "make lint"},
	})
}

func TestWithoutAWorkingCommand(t *testing.T) {
	t.Parallel()
	runScenarios(t, files{"calc.sh": buggyShell}, map[string]scenario{
		"none is unverified": {change: files{"calc.sh": fixedShell}, status: task.Unknown, says: "test_command"},
		"one that the change adds is not trusted": {
			change: files{"calc.sh": fixedShell, "Makefile": "test:\n\ttrue\n"}, status: task.Unknown, says: "test_command",
		},
		"a baseline that times out": {
			base:   files{".ai/config.yaml": "test_command: sleep 600\ntest_timeout: 1s\n"},
			change: shellFix, status: task.Unknown, says: "test_timeout",
		},
	})
	for name, base := range map[string]files{
		"a missing program":             {".ai/config.yaml": "test_command: no-such-runner\n"},
		"a missing program behind make": shell.with(files{"Makefile": "test:\n\tno-such-runner\n"}),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, base)
			_, err := f.start().Prove(t.Context(), proof.Request{Tree: f.tree(shellFix)})
			if problem, ok := errors.AsType[*task.Problem](err); !ok || !strings.Contains(problem.Log, "no-such-runner") {
				t.Errorf("got %v, want a problem that shows the program", err)
			}
		})
	}
}

func TestHangs(t *testing.T) {
	t.Parallel()
	const hang = "add() { sleep 600; }\ndouble() { echo 4; }\n"
	runScenarios(t, shell.with(files{".ai/config.yaml": "test_command: make test\ntest_timeout: 8s\n"}), map[string]scenario{
		"a change that hangs fails":         {change: shellFix.with(files{"calc.sh": hang}), status: task.Fail, says: "did not finish"},
		"a hang on the old code is a proof": {base: files{"calc.sh": hang}, change: shellFix, status: task.Pass, says: "did not finish"},
	})
}

func TestAStepThatFailsCountsWhateverFollowsIt(t *testing.T) {
	t.Parallel()
	const (
		answers = "test_command: for t in tests/*.sh; do sh $t; done\n"
		broken  = "41\n"
	)
	configured := func(yaml string) files { return files{".ai/config.yaml": yaml} }
	regression := func(yaml string) scenario {
		return scenario{base: configured(yaml), change: files{"answer": broken}, claim: task.Claim{Kind: task.KindOther}, status: task.Fail}
	}
	runScenarios(t, files{"answer": "42\n", "tests/a.sh": "grep 42 answer\n", "tests/z.sh": "true\n"}, map[string]scenario{
		"in a loop":        regression(answers),
		"in a pipe":        regression("test_command: sh tests/a.sh | tee /tmp/log\n"),
		"on an early line": regression("test_command: |\n  sh tests/a.sh\n  echo done # the end\n"),
		"in a script that swallows it": {
			base:   files{".ai/config.yaml": "test_command: sh run.sh\n", "run.sh": "for t in tests/*.sh; do sh $t | cat; done\n"},
			change: files{"answer": broken}, claim: other, status: task.Fail, says: "its script goes on",
		},
		"unless the script expects it on the base too": {
			base:   files{".ai/config.yaml": "test_command: sh run.sh\n", "run.sh": "sh absent.sh 2>/tmp/error\ntest -s /tmp/error\n"},
			change: files{"answer": broken}, claim: other, status: task.Pass,
		},
		"in a check": regression("test_command: sh tests/z.sh\ncheck_commands: ['sh tests/a.sh; echo done']\n"),
		"and so can prove a fix": {
			base: configured(answers), change: files{"answer": "42 43\n", "tests/b.sh": "grep 43 answer\n"}, status: task.Pass,
		},
		"unless it is excused": {
			base:   configured("test_command: rm nothing || true; sh tests/a.sh\n"),
			change: files{"answer": "42 43\n"}, claim: task.Claim{Kind: task.KindOther}, status: task.Pass,
		},
	})
}
