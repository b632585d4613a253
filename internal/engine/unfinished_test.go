package engine_test

import (
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git/gittest"
	"github.com/agentfix/agentfix/internal/scripted"
)

func TestEditsOutlastAnEndingThatPublishesNothing(t *testing.T) {
	r := newRig(t, nil)
	first := r.run(task.Question, addTest, fixBug, finishAs(task.Question, "Should neg change too?"))
	if r.file(first, "calc.sh") != fixed || first.Proof != nil {
		t.Fatalf("result = %+v", first)
	}

	r.job.Start, r.job.Unfinished = first.Tree, true
	if again := r.run(task.NoChange, finishAs(task.NoChange, "And mul?")); again.Tree != first.Tree {
		t.Errorf("after a second ending, result = %+v", again)
	}
	r.saw("coder", "never published", "+"+fixed)
	if last := r.run(task.Satisfied, finish); last.Tree != first.Tree || last.Attempts != 1 {
		t.Errorf("after the answer, result = %+v", last)
	}
}

func TestUnfinishedEditsOutlastATurnThatCannotBegin(t *testing.T) {
	r := newRig(t, nil)
	r.job.Start, r.job.Unfinished = r.treeWith(map[string]string{"calc.sh": fixed}), true
	r.job.Task.Workflow = "fix-bugs"
	if got := r.run(task.Failed); got.Tree != r.job.Start {
		t.Errorf("result = %+v", got)
	}
}

func TestAQuestionAboutAConflictHasNoEditsToKeep(t *testing.T) {
	r := newRig(t, nil)
	r.withConflict()
	if got := r.run(task.Question, finishAs(task.Question, "Which name?")); got.Edits() != "" {
		t.Errorf("result = %+v", got)
	}
}

func TestAPointThatIsFixedBesideAQuestionIsProven(t *testing.T) {
	r := newRig(t, nil)
	answer := r.withFeedback()
	r.job.Task.Feedback = append(r.job.Task.Feedback, task.Feedback{ID: 42, Comment: task.Comment{Author: "owner", Body: "Rename it."}})
	answer.Outcome, answer.Summary = "question", "To sum or to plus?"
	got := r.run(task.Satisfied, scripted.Write("README.md", "It sums.\n"), scripted.Finish(answer))
	asked := task.Reply{ID: 42, Body: "To sum or to plus?"}
	if r.file(got, "README.md") != "It sums.\n" || got.Summary != asked.Body || len(got.Replies) != 2 || got.Replies[1] != asked {
		t.Errorf("result = %+v", got)
	}
}

func TestEditsBesideConflictMarkersAreKeptButNotOffered(t *testing.T) {
	for outcome, step := range map[task.Outcome]scripted.Step{
		task.MaxIterationsReached: finish, task.LimitReached: scripted.Bash("true"),
	} {
		t.Run(string(outcome), func(t *testing.T) {
			r := newRig(t, nil)
			r.withConflict()
			r.settings.Limits.MaxSteps = 5
			got := r.run(outcome, scripted.Write("docs.md", "Paid for.\n"), scripted.Forever(step))
			if got.Tree != "" || got.Edits() == "" || gittest.Read(t, r.repo, got.Edits())["docs.md"] != "Paid for.\n" {
				t.Errorf("result = %+v", got)
			}
		})
	}
}
