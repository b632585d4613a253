package scripted

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/task"
)

// Script lists what each actor answers, in order.
type Script struct {
	Coder     []Step
	Grader    []Step
	Installer []Step
}

// Step is one answer of the model.
type Step struct {
	text  string
	calls []Call
	// status, if set, makes the answer an HTTP error, with text as its body.
	status int

	decide  func(context.Context, Request) Step
	forever bool
}

// Call is a tool call.
type Call struct {
	ID        string
	Name      string
	Arguments string
}

// Tool calls any tool. The arguments are sent as they are, valid or not.
func Tool(name, arguments string) Step {
	return Step{calls: []Call{{Name: name, Arguments: arguments}}}
}

func toolWith(name string, arguments any) Step {
	return Tool(name, string(mustJSON(arguments)))
}

// Bash runs a command.
func Bash(command string) Step { return toolWith("bash", object{"command": command}) }

// Edit replaces text in a file.
func Edit(path, old, replacement string) Step {
	return toolWith("edit", object{"path": path, "old": old, "new": replacement})
}

// Write creates or replaces a file.
func Write(path, content string) Step {
	return toolWith("write", object{"path": path, "content": content})
}

// Finished holds the arguments of the finish tool.
type Finished struct {
	// Outcome is "changed" when empty.
	Outcome      string             `json:"outcome"`
	Summary      string             `json:"summary"`
	Title        string             `json:"title,omitempty"`
	Kind         task.Kind          `json:"kind,omitempty"`
	Replies      []task.Reply       `json:"replies,omitempty"`
	ChangedTests []task.ChangedTest `json:"changed_tests,omitempty"`
	Untestable   string             `json:"untestable,omitempty"`
	Draft        bool               `json:"draft,omitempty"`
}

// Finish ends the coder's attempt.
func Finish(f Finished) Step {
	f.Outcome = cmp.Or(f.Outcome, "changed")
	return toolWith("finish", f)
}

// Pass gives a verdict that passes every criterion.
func Pass() Step { return verdict("", "") }

// Fail gives a verdict that fails one criterion and passes the rest.
func Fail(id, evidence string) Step { return verdict(id, evidence) }

func verdict(failing, evidence string) Step {
	return Func(func(_ context.Context, req Request) Step {
		if failing != "" && !slices.Contains(req.Criteria, failing) {
			return Status(400, fmt.Sprintf("the script fails the criterion %q, but the rubric has only %q", failing, req.Criteria))
		}
		criteria := []object{}
		for _, id := range req.Criteria {
			judgement := object{"id": id, "pass": true, "evidence": "Passed by the scripted model, which checks nothing."}
			if id == failing {
				judgement["pass"], judgement["evidence"] = false, evidence
			}
			criteria = append(criteria, judgement)
		}
		return toolWith("verdict", object{"criteria": criteria})
	})
}

// Say answers in prose, with no tool call.
func Say(text string) Step { return Step{text: text} }

// Together makes one message of the text and calls of steps made by Say, Bash, Edit, Write, Finish and Tool.
func Together(steps ...Step) Step {
	var all Step
	for _, step := range steps {
		all.text += step.text
		all.calls = append(all.calls, step.calls...)
	}
	return all
}

// Status answers with an HTTP status and body, and asks for any retry to come at once.
func Status(code int, body string) Step { return Step{status: code, text: body} }

// Func decides the answer when the request comes. It may block until ctx ends.
func Func(decide func(ctx context.Context, req Request) Step) Step { return Step{decide: decide} }

// Forever repeats a step until more steps are appended after it.
func Forever(step Step) Step {
	step.forever = true
	return step
}

// object is a piece of JSON on its way out.
type object = map[string]any

// mustJSON is only for plain values of this package.
func mustJSON(v any) []byte { return lo.Must(json.Marshal(v)) }
