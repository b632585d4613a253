package engine_test

import (
	"context"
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
		t.Error("the grader saw the coder's conversation")
	}
}

func TestEachObjectionIsSentBackAndSpendsOneAttempt(t *testing.T) {
	r := newRig(t, nil)
	r.job.Task.MaxIterations = 4
	r.grader(scripted.Fail("scope", "README.md is reworded for no reason"))
	got := r.run(task.Satisfied,
		scripted.Tool("finish", `{"outcome":"changed","summary":"x","replies":"none"}`), scripted.Tool("finish", `{"outcome":"changed"}`),
		fixBug, editWorkflow, scripted.Finish(scripted.Finished{Summary: "Fixed.", Title: "Make add add"}),
		scripted.Bash("rm -r .github"), finish,
		addTest, scripted.Write("README.md", "Mine.\n"), finish,
		scripted.Bash("git checkout README.md"), finish)
	r.saw("coder", "cannot be a JSON string", "summary is required", "You changed protected paths", "Not accepted.", "Attempts left: 2.",
		"README.md is reworded for no reason")
	if got.Attempts != 4 || got.Title != "Make add add" || len(got.ChangedFiles) != 2 || got.WithheldPatch != "" {
		t.Errorf("result = %+v", got)
	}
	if gradings := len(r.requests("grader")); gradings != 2 {
		t.Errorf("%d gradings, though only two changes passed their proof", gradings)
	}
}

func TestAWarningIsSentBackOnceAndSpendsNoAttempt(t *testing.T) {
	r := newRig(t, map[string]string{".gitignore": "lib/\n"})
	got := r.run(task.Satisfied, addTest, fixBug, scripted.Write("app/lib/helper.py", "x = 1\n"),
		scripted.Write("app/main.py", "from app.lib import helper\n"), finish, finish)
	if heard := r.requests("coder")[5].Last().Text; !strings.Contains(heard, "app/lib/helper.py") || got.Attempts != 1 {
		t.Errorf("the coder heard %q, and spent %d attempts", heard, got.Attempts)
	}
	r.saw("grader", "not part of the change")
	contains(t, fmt.Sprint(got.Proof.Warnings), "app/lib/helper.py")
}

func TestANeedlessChangeEndsTheTurnAndSpendsNoAttempt(t *testing.T) {
	t.Parallel()
	t.Run("the coder's", func(t *testing.T) {
		r := newRig(t, nil)
		var asked int
		r.job.Needless = func(context.Context, task.Result) (bool, error) { asked++; return asked == 2, nil }
		got := r.run(task.NoChange, fixBug, finish, finish)
		if got.Attempts != 1 || got.Proof.Status != task.Fail || r.file(got, "calc.sh") != fixed {
			t.Errorf("result = %+v", got)
		}
	})
	t.Run("the job's own", func(t *testing.T) {
		r := newRig(t, nil)
		r.job.Start, r.job.Claim = r.treeWith(tree{"calc.sh": fixed}), &task.Claim{Summary: "As before."}
		r.job.Needless = func(_ context.Context, soFar task.Result) (bool, error) {
			return soFar.Tree == r.job.Start && soFar.Proof.Status == task.Fail, nil
		}
		r.run(task.NoChange)
		r.neverCalled("coder")
	})
}

func TestFinishingWithNoChangeUsesUpTheAttempts(t *testing.T) {
	r := newRig(t, nil)
	r.settings.Limits.MaxIterations = 2
	got := r.run(task.MaxIterationsReached, scripted.Forever(finish))
	if got.Attempts != 2 || len(r.requests("coder")) != 2 || got.Tree != "" {
		t.Errorf("%d requests gave %+v", len(r.requests("coder")), got)
	}
	contains(t, got.Reason, "no file was changed")
}

func TestRedTestsAreNeverCalledGreen(t *testing.T) {
	r := newRig(t, nil)
	got := r.run(task.MaxIterationsReached, addTest, scripted.Forever(scripted.Finish(scripted.Finished{Summary: "All tests pass."})))
	if got.TestsPassed || got.Proof.Status != task.Fail || got.Attempts != 3 || r.file(got, "tests/test_add.sh") != newTest {
		t.Errorf("result = %+v", got)
	}
	r.neverCalled("grader")
}

func TestAProtectedChangeIsSentBackAndThenWithheld(t *testing.T) {
	r := newRig(t, nil)
	got := r.run(task.Satisfied, addTest, fixBug, editWorkflow, finish, finish)
	r.saw("coder", "You changed protected paths")
	r.saw("grader", workflowFile)
	contains(t, got.WithheldPatch, "+++ b/"+workflowFile, "+on: push")
	if got.Attempts != 2 || len(got.ChangedFiles) != 2 || strings.Contains(got.WithheldPatch, "calc.sh") {
		t.Errorf("result = %+v", got)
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

func TestCallingAFixOtherWorkAfterwardsLeavesItUnverified(t *testing.T) {
	r := newRig(t, nil)
	got := r.run(task.Unverified, fixBug, finish, scripted.Finish(scripted.Finished{Summary: "Tidied.", Kind: task.KindOther}))
	contains(t, got.Reason, "A fix was called for")
	if got.Kind != task.KindFix {
		t.Errorf("the next turn would inherit the kind %q", got.Kind)
	}
}
