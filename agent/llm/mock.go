package llm

import (
	"context"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
)

// PlanRequest is the sentence by which the mock model knows that a plan is wanted.
const PlanRequest = "Make a plan, and change nothing."

var (
	mockNotice = "This is the mock model, a stand-in that needs no key and no network. It has not read the request"
	mockRemedy = "Set " + config.KeyVariables() + ", and choose that provider, to use a real model."
	mockPlan   = mockNotice + ", so this is the plan that it gives for everything:\n\n" +
		"1. Find the code that the request is about.\n" +
		"2. Add a test that fails for the reason described.\n" +
		"3. Make the smallest change that passes it.\n" +
		"4. Run the whole test suite.\n\n" + mockRemedy
)

// mock lets a person try the plumbing. It never claims to have fixed or graded anything.
type mock struct{}

func (mock) ID() string { return "mock" }

func (mock) Complete(_ context.Context, req Request) (Response, error) {
	finish := slices.IndexFunc(req.Tools, func(t Tool) bool { return t.Name == "finish" })
	if finish < 0 {
		return Response{}, &Error{Message: "The mock model cannot grade or summarise.", Remedy: mockRemedy}
	}
	result := object{"outcome": task.GaveUp, "summary": mockNotice + ", and has changed nothing. " + mockRemedy}
	if wantsPlan(req, req.Tools[finish]) {
		result = object{"outcome": task.Planned, "summary": mockPlan}
	}
	arguments, err := encode(result)
	call := Call{ID: "mock", Name: "finish", Arguments: string(arguments)}
	return Response{Message: Message{Role: RoleAssistant, Calls: []Call{call}}, Priced: true}, err
}

func wantsPlan(req Request, finish Tool) bool {
	asks := func(m Message) bool { return strings.Contains(m.Text, PlanRequest) }
	return !strings.Contains(string(finish.Schema), `"changed"`) ||
		strings.Contains(req.System, PlanRequest) || slices.ContainsFunc(req.Messages, asks)
}
