package servertest

import (
	"context"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/scripted"
)

// The people of a test.
const (
	Maintainer = "maintainer"
	Reviewer   = "reviewer"
	Outsider   = "outsider"
)

// The project of a test is a calculator whose add subtracts.
const (
	Buggy   = "add() { echo $(($1 - $2)); }\n"
	Fixed   = "add() { echo $(($1 + $2)); }\n"
	NewTest = ". ./calc.sh; [ \"$(add 2 2)\" = 4 ]\n"
	Config  = "test_command: for t in tests/*.sh; do sh $t || exit 1; done\n"
)

// The steps of an honest fix.
var (
	AddTest = scripted.Write("tests/test_add.sh", NewTest)
	FixBug  = scripted.Write("calc.sh", Fixed)
	Finish  = scripted.Finish(scripted.Finished{Title: "Make add add", Summary: "add subtracted its arguments."})
)

// Project returns the project's files with more on top. An empty file removes one.
func Project(more map[string]string) map[string]string {
	files := map[string]string{
		".ai/config.yaml":    Config,
		"README.md":          "A calculator.\n",
		"calc.sh":            Buggy,
		"tests/test_zero.sh": ". ./calc.sh; [ \"$(add 2 0)\" = 2 ]\n",
	}
	maps.Copy(files, more)
	maps.DeleteFunc(files, func(_, content string) bool { return content == "" })
	return files
}

// WantsChange is review feedback that Steady answers with a change. It only replies to any other.
const WantsChange = "Please say so in the README."

var feedbackID = regexp.MustCompile(`## Feedback id (\d+)`)

// Steady is a coder that goes by the conversation alone, so any number of turns can
// share it and repeat their calls. It makes the honest fix in two calls, and answers feedback.
var Steady = steady("cat > calc.sh <<'END'\n"+Fixed+"END\ncat > tests/test_add.sh <<'END'\n"+NewTest+"END\n", Finish, "")

// Writer is Steady, but writes Notes into NOTES.md in place of the fix. That is far quicker to prove.
var Writer = steady("printf '"+Notes+"' > NOTES.md\n", scripted.Finish(scripted.Finished{Summary: "Wrote it down.", Kind: task.KindOther}), task.KindOther)

// Notes is what Writer writes.
const Notes = "For now, add subtracts."

func steady(edit string, finish scripted.Step, kind task.Kind) scripted.Step {
	return scripted.Func(func(_ context.Context, req scripted.Request) scripted.Step {
		prompt, edited := req.Messages[1].Text, strings.Contains(req.Last().Text, "edits are made")
		var replies []task.Reply
		for _, match := range feedbackID.FindAllStringSubmatch(prompt, -1) {
			id, _ := strconv.ParseInt(match[1], 10, 64)
			replies = append(replies, task.Reply{ID: id, Body: "Here is my answer.", Resolved: true})
		}
		switch {
		case replies == nil && edited:
			return finish
		case replies == nil:
			return scripted.Bash(edit + "echo edits are made")
		case !strings.Contains(prompt[max(strings.Index(prompt, "## Feedback id"), 0):], WantsChange):
			return scripted.Finish(scripted.Finished{Outcome: string(task.NoChange), Summary: "Answered.", Replies: replies})
		case edited:
			return scripted.Finish(scripted.Finished{Summary: "Did as asked.", Kind: kind, Replies: replies})
		default:
			return scripted.Bash("echo 'It adds, as comment " + strconv.FormatInt(replies[0].ID, 10) + " says.' > README.md; echo edits are made")
		}
	})
}
