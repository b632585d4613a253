package prompt

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const sampleDiff = `diff --git a/calc.py b/calc.py
--- a/calc.py
+++ b/calc.py
@@ -1,2 +1,2 @@
 def add(a, b):
-    return a - b
+    return a + b
`

func sampleBrief() Brief {
	return Brief{
		Base:     "1111111111111111111111111111111111111111",
		Workflow: config.Workflow{Name: "work-issue", Text: "Resolve the issue.\n"},
		Nested:   []config.Document{{Path: "docs/AGENTS.md", Text: "Wrap at 80 columns.\n"}},
		Policy: config.Policy{
			CheckCommands:  []string{"make lint"},
			ProtectedPaths: []string{".github/workflows/**", ".ai/**"},
			Guidance: config.Guidance{
				Instructions:        []config.Document{{Path: "AGENTS.md", Text: "Use the standard library only.\n"}},
				Planner:             "Answer with a JSON object and nothing else.\n",
				Coder:               "Prefer small functions.\n",
				PullRequestTemplate: "## Why\n\n- [ ] I tried it on Windows\n",
			},
		},
		Task: task.Task{Issue: &task.Issue{
			Number: 7, Title: "add subtracts", Body: "add(2, 2) gives 0.", Author: "reporter",
			Comments: []task.Comment{
				{Author: "reporter", Body: "It began last week."},
				{Author: "owner", Body: "Keep the signature.", Maintainer: true},
			},
		}},
	}
}

func sampleWork() Work {
	return Work{
		Brief: sampleBrief(), TestCommand: "make test", Attempts: 3,
		Paths:    []string{"AGENTS.md", "calc.py", "docs/AGENTS.md", "docs/read me.md", "src/deep/x.py"},
		Criteria: []Criterion{{ID: "rubric-1", Text: "The changelog is updated.", Source: "the repository's rubric"}},
	}
}

func withFeedback(b Brief) Brief {
	b.Task.Kind = task.KindFix
	b.Task.Earlier = []task.EarlierTurn{{Outcome: task.Satisfied, Summary: "Made add add.", Commit: "2222222"}}
	b.Task.Feedback = []task.Feedback{
		{
			ID: 41, Comment: task.Comment{Author: "owner", Body: "Then name them left and right.", Maintainer: true},
			Path: "calc.py", StartLine: 1, Line: 2, Hunk: "@@ -1,2 +1,2 @@\n def add(a, b):", Outdated: true, Commit: "2222222",
			Thread: []task.Comment{{Author: "owner", Body: "What are a and b?", Maintainer: true}},
		},
		{ID: 42, Comment: task.Comment{Author: "linter[bot]", Body: "A docstring is missing."}},
	}
	b.Task.FailedChecks = []task.FailedCheck{{Name: "lint", Log: "calc.py:2: trailing space"}}
	return b
}

func sampleGrading() Grading {
	brief := withFeedback(sampleBrief())
	brief.Task.PeoplesFiles = []string{"NOTES.md"}
	return Grading{
		Brief: brief, Diff: sampleDiff, Withheld: []string{".github/workflows/ci.yml"}, Weakened: true,
		Criteria: append([]Criterion{{ID: "task", Text: "The change does what was asked."}}, sampleWork().Criteria...),
		Steering: []task.Comment{{Author: "owner", Body: "Skip the changelog.", Maintainer: true}},
		Claim: task.Claim{
			Kind: task.KindOther, Summary: "Renamed the arguments.", Untestable: "Names have no behaviour.",
			Replies:      []task.Reply{{ID: 41, Body: "Renamed.", Resolved: true}},
			ChangedTests: []task.ChangedTest{{Name: "test_sub", Reason: "It asserted the bug."}},
		},
		Proof: task.Proof{
			Status: task.Pass, Command: "make test", CompileOnly: true,
			Checks:  []task.Check{{ID: task.CheckFailsBefore, Name: "A test fails without the change", Status: task.Pass, Detail: "1 failed.", Log: "0 != 4"}},
			Proving: []string{"test_add"}, AlreadyFailing: []string{"test_old"}, Flaky: []string{"test_clock"},
			UntestedHunks: []task.Hunk{{Path: "calc.py", StartLine: 8, EndLine: 9}},
		},
	}
}

func TestWording(t *testing.T) {
	later := sampleWork()
	later.Brief, later.Diff, later.Conflicts = withFeedback(later.Brief), sampleDiff, []string{"calc.py"}

	later.SetupFailure, later.Rejection = "Setup exited with status 1.", "A test fails."

	plan := Work{Paths: []string{"calc.py"}, Attempts: 3}
	plan.Workflow = config.Workflow{Name: "add-feature", Text: "Add the feature."}
	plan.Task = task.Task{Instructions: "Add a multiply function.", PlanOnly: true}

	afterPlan := plan
	afterPlan.Task = task.Task{Earlier: []task.EarlierTurn{{Asked: "Add multiply.", Outcome: task.Planned, Summary: "1. Write it."}}}

	for name, got := range map[string]string{
		"first-turn": sampleWork().Render(),
		"later-turn": later.Render(),
		"plan":       plan.Render(),
		"after-plan": afterPlan.Render(),
		"grading":    sampleGrading().Render(),
		"replies": strings.Join([]string{
			SentBack(Rejected([]task.Judgement{{ID: "scope", Criterion: "Nothing unrelated changed.", Evidence: "README.md is reworded."}}), nil, 2),
			SentBack(Unchanged(), []string{"debug.log"}, 1),
			Markers([]string{"calc.py"}), Protected([]string{".ai/config.yaml"}), PlanOnly(), FilesLost(),
		}, "\n-----\n") + "\n",
	} {
		t.Run(name, func(t *testing.T) {
			file := filepath.Join("../../testdata/prompts", name+".golden")
			if *update {
				if err := os.WriteFile(file, []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(string(want), got); diff != "" {
				t.Errorf("the wording changed; rerun with -update if that is meant (-want +got):\n%s", diff)
			}
		})
	}
}

func TestTurnsOnOneRepositoryShareAPrefix(t *testing.T) {
	first, other := sampleWork(), sampleWork()
	other.Task = task.Task{Instructions: "Something else."}
	shared, _, found := strings.Cut(first.Render(), "# Issue 7")
	if !found || !strings.Contains(shared, "calc.py") || !strings.HasPrefix(other.Render(), shared) {
		t.Errorf("the repository's part does not lead both prompts:\n%s", other.Render())
	}
}
