package engine_test

import (
	"context"
	"os/exec"
	"testing"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/engine"
	"github.com/agentfix/agentfix/internal/scripted"
)

func TestGivingUpKeepsTheEditsAndPublishesNothing(t *testing.T) {
	r := newRig(t, nil)
	got := r.run(task.GaveUp, fixBug, finishAs(task.GaveUp, "My reason."))
	if got.Summary != "My reason." || got.Kind != "" || r.file(got, "calc.sh") != fixed {
		t.Errorf("result = %+v", got)
	}
	r.neverCalled("grader")
}

func TestAPlanOnlyTurnChangesNothingEvenIfTheModelInsists(t *testing.T) {
	r := newRig(t, nil)
	r.job.Task.PlanOnly = true
	got := r.run(task.Planned, fixBug, finish, finish)
	r.saw("coder", "Only a plan was asked for")
	if got.Tree != "" || got.ChangedFiles == nil || got.Proof != nil || got.Plan != "add now adds." {
		t.Errorf("result = %+v", got)
	}
}

func TestAtACapTheChangeIsKeptAndProven(t *testing.T) {
	r := newRig(t, nil)
	r.settings.Limits.MaxSteps = 2
	got := r.run(task.LimitReached, addTest, fixBug)
	contains(t, got.Reason+got.Remedy, "2 steps", "AGENTFIX_MAX_STEPS")
	if got.Proof.Status != task.Pass || !got.TestsPassed || r.file(got, "calc.sh") != fixed {
		t.Errorf("result = %+v", got)
	}
	r.neverCalled("grader")
}

func TestAtACapAnExcuseThatWasRejectedDoesNotCount(t *testing.T) {
	r := newRig(t, nil)
	r.settings.Limits.MaxSteps = 2
	r.grader(scripted.Fail("untestable", "a shell can test it"))
	got := r.run(task.LimitReached, fixBug, scripted.Finish(scripted.Finished{Summary: "Fixed.", Untestable: "No abacus."}))
	if got.Proof.Status != task.Fail || got.Untestable != "" {
		t.Errorf("result = %+v", got)
	}
}

func TestEarlierSpendCountsAgainstTheCap(t *testing.T) {
	r := newRig(t, nil)
	r.job.Spent.CostUSD = r.settings.Limits.MaxTurnCost
	if got := r.run(task.LimitReached); got.Tree != "" || got.Proof != nil {
		t.Errorf("result = %+v", got)
	}
	r.neverCalled("coder")
}

func TestSetupIsNotOnTheClock(t *testing.T) {
	r := newRig(t, map[string]string{".ai/config.yaml": runsTests + "setup_command: sleep 6\n"})
	r.settings.Limits.TurnTimeout = 5 * time.Second
	r.run(task.NoChange, finishAs(task.NoChange, "Already fixed."))
}

func TestAStuckModelWithNoChangeGivesUp(t *testing.T) {
	for name, step := range map[string]scripted.Step{
		"answers in JSON": scripted.Say(`{"steps": []}`),
		"cannot finish":   scripted.Tool("finish", `{}`),
	} {
		t.Run(name, func(t *testing.T) {
			contains(t, newRig(t, nil).run(task.GaveUp, scripted.Forever(step)).Reason, "stuck")
		})
	}
}

func TestAProviderFailureKeepsTheLatestEditsAndNoStaleProof(t *testing.T) {
	r := newRig(t, nil)
	got := r.run(task.Failed, fixBug, finish, addTest, scripted.Forever(scripted.Status(500, "on fire")))
	contains(t, got.Reason, "on fire")
	if r.file(got, "tests/test_add.sh") != newTest || got.Proof != nil || got.Remedy == "" {
		t.Errorf("result = %+v", got)
	}
}

func TestWhatCannotWorkFailsBeforeAnySpend(t *testing.T) {
	for want, spoil := range map[string]func(*rig){
		"no compiler": func(r *rig) { r.job.Policy.SetupCommand = "echo no compiler; exit 1" },
		"fix-bug":     func(r *rig) { r.job.Task.Workflow = "fix-bugs" },
		"API_KEY":     func(r *rig) { r.settings.Models = config.Models{} },
		"protected":   func(r *rig) { r.job.Start, r.job.Conflicts = r.job.Base, []string{workflowFile} },
	} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t, nil)
			spoil(r)
			got := r.run(task.Failed)
			contains(t, got.Reason+got.Remedy+got.Log, want)
			r.neverCalled("coder")
		})
	}
}

func TestAMissingTestProgramEndsTheTurnWhileTheModelWorks(t *testing.T) {
	r := newRig(t, map[string]string{".ai/config.yaml": "test_command: no-such-runner\n"})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	got := r.runUntil(ctx, task.Failed, scripted.Bash("sleep 3600"))
	contains(t, got.Reason+got.Log, "exit status 127", "no-such-runner: command not found")
}

func TestAProgramThatAnotherProjectLacksDoesNotEndTheTurn(t *testing.T) {
	r := newRig(t, map[string]string{
		".ai/config.yaml": "", "tests/test_zero.sh": "",
		"good/package.json": `{"scripts": {"test": "node -e 0"}}`, "bad/package.json": `{"scripts": {"test": "no-such-runner"}}`,
	})
	if _, err := exec.LookPath("npm"); err != nil {
		t.Skip("npm is not installed")
	}
	// Taking a file that tests might have written waits for the run of every project's tests on the base.
	r.run(task.Satisfied, scripted.Write("good/notes.txt", "Notes.\n"), scripted.Finish(scripted.Finished{Summary: "Notes.", Kind: task.KindOther}))
}

func TestCancellingStopsARunningCommand(t *testing.T) {
	r := newRig(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r.job.Observer = func(e task.Event) {
		if e.Tool == "bash" {
			time.AfterFunc(100*time.Millisecond, cancel)
		}
	}
	got := r.runUntil(ctx, task.Cancelled, fixBug, scripted.Bash("sleep 3600"))
	if r.file(got, "calc.sh") != fixed {
		t.Errorf("result = %+v", got)
	}
}

func TestAJobThatMakesNoSenseIsAnError(t *testing.T) {
	if _, err := new(engine.Engine).Run(t.Context(), engine.Job{}); err == nil {
		t.Error("an empty job was run")
	}
}
