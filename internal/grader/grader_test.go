package grader_test

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/grader"
	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/internal/prompt"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/sandbox"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

// input is a proven fix, whose grader follows the steps.
func input(t *testing.T, steps ...scripted.Step) (grader.Input, *scripted.Server) {
	t.Helper()
	script := scripted.New(scripted.Script{Grader: steps})
	server := httptest.NewServer(script)
	t.Cleanup(server.Close)
	model, err := llm.New(config.Model{API: "chat", ID: "scripted", BaseURL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return grader.Input{
		Grading: prompt.Grading{Claim: task.Claim{Kind: task.KindFix}, Proof: task.Proof{Status: task.Pass}},
		Model:   model,
		Budget:  loop.NewBudget(config.Limits{}, nil),
		Open: func(context.Context) (sandbox.Sandbox, error) {
			t.Error("a copy was opened for a grader that ran no command")
			return nil, errors.ErrUnsupported
		},
	}, script
}

// verdict passes the usual criteria but the first, which is given as JSON.
func verdict(first string) scripted.Step {
	return scripted.Tool("verdict", `{"criteria":[`+first+`{"id":"tests","pass":true,"evidence":"seen"},
		{"id":"scope","pass":true,"evidence":"seen"},{"id":"rules","pass":true,"evidence":"seen"}]}`)
}

func TestTheVerdictDecidesWhateverTheWordsSay(t *testing.T) {
	in, _ := input(t, scripted.Together(scripted.Say("PASS, all of it passes."), verdict(`{"id":"task","pass":false,"evidence":"tests pass, yet"},`)))
	got, err := grader.Grade(t.Context(), in)
	want := task.Judgement{ID: "task", Criterion: "The change does what was asked.", Evidence: "tests pass, yet"}
	if err != nil || len(got) != 4 || got[0] != want || !got[1].Pass {
		t.Errorf("Grade = %+v, %v", got, err)
	}
}

func TestAFaultyVerdictIsExplainedAndNeverPasses(t *testing.T) {
	const good = `{"id":"task","pass":true,"evidence":"seen"},`
	for first, complaint := range map[string]string{
		``:                                  `"task" is not judged`,
		good + good:                         `"task" is judged twice`,
		`{"id":"task","evidence":"seen"},`:  `"task" needs both pass and evidence`,
		`{"id":"task","pass":true},`:        `"task" needs both pass and evidence`,
		good + `{"id":"mine","pass":true},`: `"mine" is not a criterion`,
		`{"id":"task","pass":"true","evidence":"seen"},`:                 "do not match the schema",
		`{"id":"task","pass":true,"evidence":"seen","overridden":true},`: "no maintainer gave an instruction",
	} {
		t.Run(complaint, func(t *testing.T) {
			in, script := input(t, scripted.Forever(verdict(first)))
			got, err := grader.Grade(t.Context(), in)
			requests := script.Requests()
			if got != nil || !errors.Is(err, grader.ErrNoVerdict) || len(requests) != 3 {
				t.Fatalf("Grade = %+v, %v after %d requests", got, err, len(requests))
			}
			if told := requests[1].Last().Text; !strings.Contains(told, complaint) {
				t.Errorf("the grader was told %q", told)
			}
		})
	}
}

func TestAGraderThatFailsIsRetriedAndThenGivenUp(t *testing.T) {
	for name, step := range map[string]scripted.Step{"prose": scripted.Say("It passes."), "server error": scripted.Status(500, "down")} {
		t.Run(name, func(t *testing.T) {
			in, _ := input(t, step, scripted.Pass())
			if got, err := grader.Grade(t.Context(), in); err != nil || len(got) != 4 {
				t.Errorf("after one fault, Grade = %+v, %v", got, err)
			}
			in, _ = input(t, scripted.Forever(step))
			if got, err := grader.Grade(t.Context(), in); got != nil || !errors.Is(err, grader.ErrNoVerdict) {
				t.Errorf("after endless faults, Grade = %+v, %v", got, err)
			}
		})
	}
}

func TestAMaintainersInstructionCanOverrideACriterion(t *testing.T) {
	in, _ := input(t, verdict(`{"id":"task","pass":true,"evidence":"asked for","overridden":true},`))
	in.Grading.Steering = []task.Comment{{Author: "maintainer", Body: "Do only the first half."}}
	if got, err := grader.Grade(t.Context(), in); err != nil || !got[0].Overridden || got[1].Overridden {
		t.Errorf("Grade = %+v, %v", got, err)
	}
}

func TestCommandsRunInOneCopyThatIsThenClosed(t *testing.T) {
	engine := sandboxtest.Engine(t)
	in, script := input(t, scripted.Bash("echo $((6*7)) >/tmp/note"), scripted.Bash("cat /tmp/note"))
	var box sandbox.Sandbox
	in.Open = func(ctx context.Context) (_ sandbox.Sandbox, err error) {
		box, err = engine.Start(ctx, sandbox.Spec{})
		return box, err
	}
	if _, err := grader.Grade(t.Context(), in); err != nil {
		t.Fatal(err)
	}
	last := script.Requests()[2]
	if !strings.Contains(last.Last().Text, "42") || !slices.Equal(last.Tools, []string{"bash", "verdict"}) {
		t.Errorf("the grader had %v, and saw %q", last.Tools, last.Last().Text)
	}
	if _, err := box.Exec(t.Context(), sandbox.Command{Script: "true"}); !errors.Is(err, sandbox.ErrClosed) {
		t.Errorf("the copy is still open: %v", err)
	}
}

func TestEachClaimAndEachListAddsItsCriteria(t *testing.T) {
	in, script := input(t)
	g := &in.Grading
	g.Task = task.Task{
		Issue:    &task.Issue{Body: "- not one\r\n\r\n## Acceptance criteria\r\n\r\n- [ ] It adds\r\n- [ ] Docs are updated\r\n"},
		Rubric:   []string{" ", "It is fast"},
		Feedback: []task.Feedback{{ID: 5}},
	}
	g.Policy.Guidance.Rubric = []string{"Docs are updated"}
	g.Claim = task.Claim{Kind: task.KindOther, Untestable: "hardware", ChangedTests: []task.ChangedTest{{Name: "a", Reason: "b"}}}
	var err error
	if g.Criteria, err = grader.Added(g.Task, g.Policy); err != nil {
		t.Fatal(err)
	}
	got, err := grader.Grade(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"task", "tests", "scope", "rules", "feedback", "kind", "untestable", "changed-tests", "rubric-1", "acceptance-1", "request-2"}
	if diff := cmp.Diff(want, script.Requests()[0].Criteria); diff != "" || got[9].Criterion != "It adds" {
		t.Errorf("criteria (-want +got):\n%s%+v", diff, got)
	}
}

func TestTooManyCriteriaAreRefusedNotDropped(t *testing.T) {
	var request task.Task
	for i := range 101 {
		request.Rubric = append(request.Rubric, fmt.Sprint("point ", i))
	}
	_, err := grader.Added(request, config.Policy{})
	if problem, ok := errors.AsType[*task.Problem](err); !ok || !strings.Contains(problem.Reason, "101") {
		t.Errorf("error = %v", err)
	}
}
