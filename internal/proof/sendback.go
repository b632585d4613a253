package proof

import (
	"fmt"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/markup"
)

const maxFailingListed = 50

var advice = map[string]string{
	failsBefore.id: "Add a test that fails on the old code and passes on yours, in a test file that the test command runs. " +
		"If no test can show the change, say why in `untestable`.",
	passesAfter.id: "Correct the cause. Changing the test command, or the files that configure it, will not make this pass.",
	oldTestsHold.id: "Restore those tests and keep them passing. If the request really calls for changing one, " +
		"name it or its file in `changed_tests`, with the reason.",
	runsToTheEnd.id: "Do not end the process from code that the tests load.",
	parses.id:       "Correct the syntax. No test loads this code, so run it or test it yourself.",

	leftOut.ID: "git ignores them, they look like build output, or they lie in another repository. " +
		"The tests ran without them. If the change needs one, move it, or change `.gitignore` so that it is kept; " +
		"for a generated file, edit its source. If it is scratch, delete it.",
	notRun.ID: "They are skipped, expected to fail, or not found by the test command, so they show nothing. " +
		"Make them run if you can: remove the mark, or name and place them as the existing tests are.",
	nameOnly.ID:         "Write a test that runs the code with the input that went wrong, and checks the result.",
	failsDifferently.ID: "An old failure can hide a regression. Compare them with the base, and undo what you broke, or make them pass.",
}

// SendBack tells the model why a proof failed and what would put it right.
func SendBack(proof task.Proof) string {
	var text strings.Builder
	text.WriteString("Your change was tested in fresh sandboxes, and the proof does not hold.\n")
	if proof.Command != "" {
		fmt.Fprintf(&text, "Test command: %s\n", markup.Code(proof.Command))
	}
	for _, check := range proof.Checks {
		if check.Status != task.Fail {
			continue
		}
		fmt.Fprintf(&text, "\nFailed check: %s\n%s\n", check.Name, check.Detail)
		if check.Log != "" {
			text.WriteString(markup.Fence("", check.Log) + "\n")
		}
		if next, ok := advice[check.ID]; ok {
			text.WriteString(next + "\n")
		}
	}
	if len(proof.Failing) > maxNamesShown {
		fmt.Fprintf(&text, "\nThe tests in the way (%d in all):\n- %s\n",
			len(proof.Failing), strings.Join(proof.Failing[:min(len(proof.Failing), maxFailingListed)], "\n- "))
	}
	if len(proof.Warnings) > 0 {
		text.WriteString("\n" + Explain(proof.Warnings))
	}
	if len(proof.AlreadyFailing) > 0 {
		fmt.Fprintf(&text, "\nThese fail on the base too, and do not block: %s.\n", listSome(proof.AlreadyFailing))
	}
	return text.String()
}

// Explain tells the model of warnings, and what would remove each.
func Explain(warnings []task.Warning) string {
	var text strings.Builder
	for _, warning := range warnings {
		names := strings.Join(warning.Names[:min(len(warning.Names), maxFailingListed)], "\n")
		fmt.Fprintf(&text, "%s\n%s\n%s\n\n", warning.Text, strings.TrimSpace(markup.Fence("", names)), advice[warning.ID])
	}
	return text.String()
}
