package servertest

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/scripted"
)

// WantsChange is review feedback that Steady answers with a change. It only replies to any other.
const WantsChange = "Please say so in the README."

var feedbackID = regexp.MustCompile(`## Feedback id (\d+)`)

// Steady is a coder that goes by the conversation alone, so any number of turns can
// share it and repeat their calls. It makes the honest fix in two calls, and answers feedback.
var Steady = scripted.Func(func(_ context.Context, req scripted.Request) scripted.Step {
	prompt, edited := req.Messages[1].Text, strings.Contains(req.Last().Text, "edits are made")
	var replies []task.Reply
	for _, match := range feedbackID.FindAllStringSubmatch(prompt, -1) {
		id, _ := strconv.ParseInt(match[1], 10, 64)
		replies = append(replies, task.Reply{ID: id, Body: "Here is my answer.", Resolved: true})
	}
	switch {
	case replies == nil && edited:
		return Finish
	case replies == nil:
		return scripted.Bash("cat > calc.sh <<'END'\n" + Fixed + "END\ncat > tests/test_add.sh <<'END'\n" + NewTest + "END\necho edits are made")
	case !strings.Contains(prompt[max(strings.Index(prompt, "## Feedback id"), 0):], WantsChange):
		return scripted.Finish(scripted.Finished{Outcome: string(task.NoChange), Summary: "Answered.", Replies: replies})
	case edited:
		return scripted.Finish(scripted.Finished{Summary: "Did as asked.", Replies: replies})
	default:
		return scripted.Bash("echo 'It adds, as comment " + strconv.FormatInt(replies[0].ID, 10) + " says.' > README.md; echo edits are made")
	}
})
