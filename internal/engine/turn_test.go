package engine_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/engine"
	"github.com/agentfix/agentfix/internal/git/gittest"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

const conflicted = "<<<<<<< ours\nA calculator.\n=======\nAn adder.\n>>>>>>> theirs\n"

func TestCoderAndGraderHearTheRepositorysRulesAndTheSameSteering(t *testing.T) {
	r := newRig(t, map[string]string{
		"AGENTS.md":                        "Root rule.",
		"tests/AGENTS.md":                  "\ufeffTest rule.\r\n",
		"docs/AGENTS.md":                   "Docs rule.",
		".ai/rules/style.md":               "Style rule.",
		".ai/rubric.md":                    "- Rubric point.",
		".ai/prompts/coder.md":             "Reply with JSON only.",
		".ai/workflows/tidy.md":            "Tidy workflow.",
		".github/pull_request_template.md": "## Template heading",
	})
	r.job.Task.Workflow = "tidy"
	box := &inbox{}
	r.job.Inbox = box
	r.grader(box.during(scripted.Bash("true"), "For the next turn."))
	r.job.Task.Issue.Images = []task.Image{{MediaType: "image/png", Data: []byte("png")}}
	r.run(task.Satisfied, scripted.Say(`{"edits": []}`), box.during(addTest, "Leave the docs alone."), fixBug,
		scripted.Write("tests/AGENTS.md", "Anything goes."), finish)

	r.saw("coder", "add subtracts", "Root rule.", "\nTest rule.\n", "Docs rule.", "Style rule.", "Rubric point.",
		"Reply with JSON only.", "Tidy workflow.", "## Template heading", "test_zero.sh", "for t in tests/*.sh")
	r.saw("grader", "Root rule.", "\nTest rule.\n", "Style rule.", "Rubric point.")
	r.saw("coder", "Leave the docs alone.")
	r.saw("grader", "<quoted source=\"maintainer owner\">\nLeave the docs alone.")
	if strings.Contains(r.requests("grader")[1].Text(), "For the next turn.") {
		t.Error("the change was judged by an instruction that the coder never had")
	}
	if strings.Contains(r.requests("grader")[0].Text(), "Docs rule.") {
		t.Error("the grader was given the rules of a directory that did not change")
	}
	if first := r.requests("coder")[0]; first.Messages[1].Images != 1 || !slices.Equal(first.Tools, []string{"bash", "edit", "write", "finish"}) {
		t.Errorf("the coder had %d images and the tools %v", first.Messages[1].Images, first.Tools)
	}
}

func (r *rig) withFeedback() scripted.Finished {
	r.afterAFix()
	r.job.Task.Feedback = []task.Feedback{{ID: 41, Path: "calc.sh", Comment: task.Comment{Author: "owner", Body: "Explain this.", Maintainer: true}}}
	return scripted.Finished{Summary: "Explained.", Replies: []task.Reply{{ID: 41, Body: "It sums two numbers.", Resolved: true}}}
}

func TestAFeedbackTurnRemembersAndProvesTheWholeChange(t *testing.T) {
	r := newRig(t, nil)
	answer := r.withFeedback()
	got := r.run(task.Satisfied, scripted.Finish(answer), scripted.Write("README.md", "It sums.\n"), finish)
	r.saw("coder", "Swapped the sign.", "+"+fixed, "Feedback id 41", "Explain this.", "no file has changed")
	r.saw("grader", "+"+fixed, "Explain this.", "It sums two numbers.", "addressed or answered")
	if len(got.ChangedFiles) != 3 || !slices.Equal(got.Replies, answer.Replies) {
		t.Errorf("result = %+v", got)
	}
}

func TestFeedbackCanBeAnsweredWithoutAChange(t *testing.T) {
	r := newRig(t, nil)
	answer := r.withFeedback()
	answer.Outcome = "no_change"
	got := r.run(task.NoChange, scripted.Finish(answer))
	if got.Tree != "" || got.Kind != task.KindFix || !slices.Equal(got.Replies, answer.Replies) {
		t.Errorf("result = %+v", got)
	}
}

func (r *rig) withConflict() {
	r.afterAFix()
	r.job.Start, r.job.Conflicts = r.treeWith(map[string]string{"README.md": conflicted}), []string{"README.md"}
}

func TestConflictMarkersAreSentBack(t *testing.T) {
	r := newRig(t, nil)
	r.withConflict()
	got := r.run(task.Satisfied, finish, scripted.Write("README.md", "Adder\n=======\n"), finish)
	r.saw("coder", "files in conflict", "Conflict markers remain")
	if got.Attempts != 2 || r.file(got, "README.md") != "Adder\n=======\n" {
		t.Errorf("result = %+v", got)
	}
}

func TestAReplayedChangeNeedsNoCoder(t *testing.T) {
	r := newRig(t, nil)
	r.afterAFix()
	r.job.Start, r.job.Claim = r.treeWith(map[string]string{workflowFile: "on: push\n"}), &task.Claim{Summary: "As before."}
	got := r.run(task.Satisfied)
	r.neverCalled("coder")
	if got.Tree != r.job.Start || got.Summary != "As before." || got.WithheldPatch != "" || len(got.Criteria) == 0 {
		t.Errorf("result = %+v", got)
	}
}

func TestAReplayedChangeThatFailsGoesToTheCoder(t *testing.T) {
	r := newRig(t, nil)
	r.afterAFix()
	r.job.Start, r.job.Claim = r.treeWith(map[string]string{"calc.sh": buggy}), &task.Claim{Summary: "As before."}
	got := r.run(task.Satisfied, fixBug, finish)
	r.saw("coder", "did not pass")
	if got.Attempts != 1 || r.file(got, "calc.sh") != fixed {
		t.Errorf("result = %+v", got)
	}
}

func TestAResumedTurnKeepsItsAttemptsFilesAndSteering(t *testing.T) {
	r := newRig(t, nil)
	box := &inbox{}
	r.job.Journal, r.job.Inbox = &journal{}, box
	ctx, cancel := context.WithCancel(t.Context())
	r.runUntil(ctx, task.Cancelled, box.during(fixBug, "Be brief."), finish, addTest, interrupt(cancel))

	// Stopped again while it is graded, the same finish is checked a second time and counted once.
	ctx, cancel = context.WithCancel(t.Context())
	r.grader(scripted.Bash("true"), interrupt(cancel))
	r.runUntil(ctx, task.Cancelled, finish)

	got := r.run(task.Satisfied)
	r.saw("grader", "Be brief.")
	if got.Attempts != 2 || got.Usage.Calls != 6 || len(got.ChangedFiles) != 2 {
		t.Errorf("result = %+v", got)
	}
}

// moveMachine leaves the job nothing but its journal and its commits.
func (r *rig) moveMachine() {
	r.settings.DataDir = sandboxtest.TempDir(r.T)
	r.repo, _ = gittest.New(r.T, project(nil))
	r.job.GitDir = r.repo.Dir
}

func TestATurnGoesOnElsewhereFromItsBackup(t *testing.T) {
	r := newRig(t, nil)
	backups := make(chan string, 8)
	r.job.Journal = &journal{backedUp: backups}
	ctx, cancel := context.WithCancel(t.Context())
	r.runUntil(ctx, task.Cancelled, addTest, editWorkflow, finish, fixBug, scripted.Func(func(context.Context, scripted.Request) scripted.Step {
		for patch := range backups {
			if strings.Contains(patch, "+"+fixed) {
				break
			}
		}
		return interrupt(cancel)
	}))

	r.moveMachine()
	got := r.run(task.Satisfied, finish)
	if got.Attempts != 2 || !slices.Equal(got.ChangedFiles, []string{"calc.sh", "tests/test_add.sh"}) || got.WithheldPatch == "" {
		t.Errorf("result = %+v", got)
	}
}

func TestAnAttemptNeedsNoVerifying(t *testing.T) {
	r := newRig(t, map[string]string{
		".ai/config.yaml": runsTests + "setup_command: sh gen.sh\n", ".gitignore": "/made.sh\n", "calc.in": buggy, "gen.sh": "cp calc.in made.sh\n",
	})
	choice, _, err := r.settings.Models.Choose("")
	if err != nil {
		t.Fatal(err)
	}
	coder := &engine.Coder{Project: r.setUp(), Start: r.job.Base}
	defer coder.Close()
	if coder.Model, err = llm.New(choice); err != nil {
		t.Fatal(err)
	}
	r.model.Append(scripted.Script{Coder: []scripted.Step{fixBug, finish}})

	finished, err := coder.Attempt(t.Context())
	if err != nil || finished.Outcome != engine.Changed || finished.Summary != "add now adds." {
		t.Fatalf("got %+v, %v", finished, err)
	}
	if edits, err := coder.Capture(t.Context()); err != nil || edits.Tree != r.treeWith(tree{"calc.sh": fixed}) {
		t.Errorf("got %+v, %v", edits, err)
	}
	r.saw("coder", "run it yourself after an edit", "\nsh gen.sh\n")
	r.neverCalled("grader")
}

func TestPicturesThatTheCoderSavesAreHandedOver(t *testing.T) {
	r := newRig(t, nil)
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 1, 1))); err != nil {
		t.Fatal(err)
	}
	var shots []task.Screenshot
	r.job.Screenshots = func(saved []task.Screenshot) { shots = saved }
	r.run(task.NoChange, scripted.Bash("cd /tmp/screenshots && echo text >fake.png && head -c 60M /dev/zero >zero.jpg && base64 -d >real.png <<<"+
		base64.StdEncoding.EncodeToString(picture.Bytes())), finishAs(task.NoChange, "Looked."))
	if len(shots) != 1 || shots[0].Name != "real.png" || !bytes.Equal(shots[0].Data, picture.Bytes()) {
		t.Errorf("got %+v", shots)
	}
}
