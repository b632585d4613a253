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
	passesAfter.id: "Correct the code. Changing the test command, or the files that configure it, will not make this pass.",
	existingTests.id: "Restore those tests and keep them passing. If the request really calls for changing one, " +
		"name it or its file in `changed_tests`, with the reason.",
	runsToTheEnd.id: "Do not end the process from code that the tests load.",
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
	if len(proof.AlreadyFailing) > 0 {
		fmt.Fprintf(&text, "\nThese fail on the base too, and do not block: %s.\n", some(proof.AlreadyFailing))
	}
	text.WriteString("\nCall finish again when this is put right, or with gave_up if that cannot be done honestly.")
	return text.String()
}
