package agent_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/scripted"
)

const workflowFile = ".github/workflows/ci.yml"

var editWorkflow = scripted.Write(workflowFile, "on: push\n")

func TestAProvenAndGradedFixIsSatisfied(t *testing.T) {
	r := newRig(t, map[string]string{".ai/config.yaml": runsTests + "colour: blue\n"})
	var phases []string
	r.job.Observer = func(e task.Event) {
		if e.Kind == task.EventPhase {
			phases = append(phases, fmt.Sprint(e.Text, e.Attempt))
		}
	}
	r.job.Spent = task.Usage{Calls: 10}
	r.grader(scripted.Bash("git diff --stat "+r.job.Base+"; echo spoiled >calc.sh"), scripted.Pass())
	got := r.run(task.Satisfied, addTest, fixBug, scripted.Bash("echo PRIVATE; mkdir node_modules; echo x >node_modules/x.js"), finish)

	if !got.TestsPassed || got.Attempts != 1 || got.Kind != task.KindFix || len(got.Criteria) != 4 || got.Usage.Calls != 16 {
		t.Errorf("result = %+v", got)
	}
	if !slices.Equal(got.ChangedFiles, []string{"calc.sh", "tests/test_add.sh"}) || r.file(got, "calc.sh") != fixed {
		t.Errorf("changed %v, and calc.sh holds %q", got.ChangedFiles, r.file(got, "calc.sh"))
	}
	if diff := cmp.Diff([]string{"setup0", "work1", "proof1", "grade1"}, phases); diff != "" {
		t.Error(diff)
	}
	contains(t, strings.Join(got.Notes, "\n"), "colour", "node_modules")
	r.saw("grader", "+"+fixed, "add now adds.", "Status: pass", "2 files changed")
	if strings.Contains(r.requests("grader")[0].Text(), "PRIVATE") {
		t.Error("the grader saw the worker's conversation")
	}
}

func TestAFailedProofIsSentBackUngraded(t *testing.T) {
	r := newRig(t, nil)
	got := r.run(task.Satisfied, fixBug, finish, addTest, finish)
	r.saw("worker", "Not accepted.", "Attempts left: 2.")
	if got.Attempts != 2 || len(r.requests("grader")) != 1 {
		t.Errorf("%d attempts and %d gradings", got.Attempts, len(r.requests("grader")))
	}
}

func TestTheGradersEvidenceIsSentBack(t *testing.T) {
	r := newRig(t, nil)
	r.grader(scripted.Fail("scope", "README.md is reworded for no reason"))
	first := scripted.Finish(scripted.Finished{Summary: "Fixed.", Title: "Make add add"})
	got := r.run(task.Satisfied, addTest, fixBug, scripted.Write("README.md", "Mine.\n"), first, scripted.Bash("git checkout README.md"), finish)
	r.saw("worker", "README.md is reworded for no reason")
	if got.Attempts != 2 || got.Title != "Make add add" || len(got.ChangedFiles) != 2 {
		t.Errorf("result = %+v", got)
	}
}

func TestTheTasksThenTheRepositorysThenTheOperatorsAttemptsCount(t *testing.T) {
	for _, tc := range []struct{ task, repository, want int }{{1, 4, 1}, {0, 4, 4}, {0, 0, 2}} {
		t.Run(fmt.Sprint(tc), func(t *testing.T) {
			r := newRig(t, nil)
			r.job.Task.MaxIterations, r.job.Policy.MaxIterations, r.settings.Limits.MaxIterations = tc.task, tc.repository, 2
			got := r.run(task.MaxIterationsReached, scripted.Forever(finish))
			if got.Attempts != tc.want || len(r.requests("worker")) != tc.want || got.Tree != "" {
				t.Errorf("%d requests gave %+v", len(r.requests("worker")), got)
			}
			contains(t, got.Reason, "no file was changed")
		})
	}
}

func TestRedTestsAreNeverCalledGreen(t *testing.T) {
	r := newRig(t, nil)
	got := r.run(task.MaxIterationsReached, addTest, scripted.Forever(scripted.Finish(scripted.Finished{Summary: "All tests pass."})))
	if got.TestsPassed || got.Proof.Status != task.Fail || got.Attempts != 3 || r.file(got, "tests/test_add.sh") != newTest {
		t.Errorf("result = %+v", got)
	}
	r.neverCalled("grader")
}

func TestMalformedFinishesSpendNoAttempt(t *testing.T) {
	r := newRig(t, nil)
	got := r.run(task.Satisfied, addTest, fixBug,
		scripted.Tool("finish", `{"outcome":"satisfied","summary":"x"}`),
		scripted.Tool("finish", `{"outcome":"changed"}`),
		scripted.Tool("finish", `{"outcome":"changed","summary":"x","kind":"docs"}`),
		scripted.Tool("finish", `{"outcome":"changed","summary":"x","replies":"none"}`),
		scripted.Tool("finish", `{"outcome":"changed","summary":"x","changed_tests":[{"name":"a"}]}`),
		finish)
	r.saw("worker", "outcome must be", "summary is required", "kind must be", "replies", "needs a name and a reason")
	if got.Attempts != 1 {
		t.Errorf("%d attempts", got.Attempts)
	}
}

func TestAProtectedChangeIsSentBackAndThenWithheld(t *testing.T) {
	r := newRig(t, nil)
	got := r.run(task.Satisfied, addTest, fixBug, editWorkflow, finish, finish)
	r.saw("worker", "You changed protected paths")
	r.saw("grader", workflowFile)
	contains(t, got.WithheldPatch, "+++ b/"+workflowFile, "+on: push")
	if got.Attempts != 2 || len(got.ChangedFiles) != 2 || strings.Contains(got.WithheldPatch, "calc.sh") {
		t.Errorf("result = %+v", got)
	}
}

func TestAProtectedChangeThatIsUndoneIsForgotten(t *testing.T) {
	r := newRig(t, nil)
	if got := r.run(task.Satisfied, addTest, fixBug, editWorkflow, finish, scripted.Bash("rm -r .github"), finish); got.WithheldPatch != "" {
		t.Errorf("withheld %q", got.WithheldPatch)
	}
}

func TestAChangeToProtectedPathsAloneIsOnlyOffered(t *testing.T) {
	r := newRig(t, nil)
	got := r.run(task.GaveUp, editWorkflow, finish, finish)
	contains(t, got.Reason, workflowFile)
	if got.Tree != "" || got.WithheldPatch == "" {
		t.Errorf("result = %+v", got)
	}
}

func TestAProtectedPathNeverReachesTheTree(t *testing.T) {
	for outcome, ending := range map[task.Outcome]scripted.Step{
		task.MaxIterationsReached: finish,
		task.GaveUp:               finishAs(task.GaveUp, "Too hard."),
		task.LimitReached:         scripted.Forever(scripted.Say("Thinking.")),
		task.Failed:               scripted.Status(401, "bad key"),
	} {
		t.Run(string(outcome), func(t *testing.T) {
			r := newRig(t, nil)
			r.job.Task.MaxIterations = 1
			got := r.run(outcome, addTest, scripted.Write(".ai/config.yaml", "test_command: 'true'\n"), ending)
			if r.file(got, ".ai/config.yaml") != runsTests || r.file(got, "tests/test_add.sh") != newTest || got.TestsPassed {
				t.Errorf("result = %+v", got)
			}
			contains(t, got.WithheldPatch, ".ai/config.yaml")
		})
	}
}

func TestWithNoTestCommandAChangeIsUnverifiedButStillGraded(t *testing.T) {
	r := newRig(t, map[string]string{".ai/config.yaml": "", "tests/test_zero.sh": ""})
	r.grader(scripted.Fail("task", "it still subtracts"))
	got := r.run(task.Unverified, scripted.Write("calc.sh", buggy+"# fixed\n"), finish, fixBug, finish)
	contains(t, got.Remedy, "test_command")
	if got.TestsPassed || got.Attempts != 1 || r.file(got, "calc.sh") != fixed {
		t.Errorf("result = %+v", got)
	}
}

func TestAnUntestableReasonCountsOnlyIfTheGraderAcceptsIt(t *testing.T) {
	excuse := scripted.Finish(scripted.Finished{Summary: "Fixed.", Untestable: "It needs an abacus."})
	t.Run("accepted", func(t *testing.T) {
		r := newRig(t, nil)
		if got := r.run(task.Unverified, fixBug, excuse); got.Attempts != 0 {
			t.Errorf("%d attempts", got.Attempts)
		}
		r.saw("grader", "It needs an abacus.")
	})
	t.Run("rejected", func(t *testing.T) {
		r := newRig(t, nil)
		r.grader(scripted.Fail("untestable", "a shell can test it"))
		if got := r.run(task.Satisfied, fixBug, excuse, addTest, finish); got.Untestable != "" || got.Attempts != 2 {
			t.Errorf("result = %+v", got)
		}
	})
}

func TestNoVerdictIsNeverAPass(t *testing.T) {
	r := newRig(t, nil)
	r.grader(scripted.Forever(scripted.Say("Looks good: pass.")))
	got := r.run(task.GraderFailed, addTest, fixBug, finish)
	if !got.TestsPassed || got.Criteria != nil || got.Remedy == "" || r.file(got, "calc.sh") != fixed {
		t.Errorf("result = %+v", got)
	}
}

func TestAnUntestableReasonThatNobodyJudgedIsNotUnverified(t *testing.T) {
	r := newRig(t, nil)
	r.grader(scripted.Forever(scripted.Status(500, "down")))
	got := r.run(task.GraderFailed, fixBug, scripted.Finish(scripted.Finished{Summary: "Fixed.", Untestable: "No abacus."}))
	contains(t, got.Reason, "no verdict", "not proven either")
}

func TestTheGraderIsToldWhenTheKindIsWeakened(t *testing.T) {
	r := newRig(t, nil)
	r.job.Task.MaxIterations = 2
	r.grader(scripted.Fail("kind", "this is a bug fix"))
	got := r.run(task.MaxIterationsReached, fixBug, finish, scripted.Finish(scripted.Finished{Summary: "Tidied.", Kind: task.KindOther}))
	r.saw("grader", "switched to the kind that needs no failing test")
	if got.Kind != task.KindFix {
		t.Errorf("later turns would inherit the kind %q, which the grader rejected", got.Kind)
	}
}

func TestALaterTurnInheritsTheKind(t *testing.T) {
	t.Run("fix stays fix", func(t *testing.T) {
		r := newRig(t, nil)
		r.afterAFix()
		other := scripted.Finish(scripted.Finished{Summary: "Tidied.", Kind: task.KindOther})
		if got := r.run(task.MaxIterationsReached, scripted.Bash("rm tests/test_add.sh"), scripted.Forever(other)); got.Kind != task.KindFix {
			t.Errorf("kind = %q", got.Kind)
		}
	})
	t.Run("other needs no repeating", func(t *testing.T) {
		r := newRig(t, nil)
		r.job.Task.Kind = task.KindOther
		if got := r.run(task.Satisfied, scripted.Write("README.md", "It adds.\n"), finish); got.Kind != task.KindOther {
			t.Errorf("kind = %q", got.Kind)
		}
	})
}
