package engine_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/scripted"
)

const appendLine = "echo x >> log.md"

var askAfterwards = finishAs(task.Question, "Is that all?")

// stopInCommand runs the steps, and stops the turn soon after the first command has begun.
func (r *rig) stopInCommand(steps ...scripted.Step) task.Result {
	r.Helper()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	r.job.Observer = func(e task.Event) {
		if e.Tool == "bash" {
			time.AfterFunc(time.Second, cancel) // A running command gives no signal.
		}
	}
	defer func() { r.job.Observer = nil }()
	return r.runUntil(ctx, task.Cancelled, steps...)
}

func TestACommandThatWasCutShortIsReportedAndNotRunAgain(t *testing.T) {
	for _, moved := range []bool{false, true} {
		t.Run(fmt.Sprint("moved=", moved), func(t *testing.T) {
			r := newRig(t, nil)
			r.job.Journal = &journal{}
			stopped := r.stopInCommand(fixBug, scripted.Together(scripted.Bash(appendLine+"; sleep 8"), finishAs(task.NoChange, "Too soon.")))
			want := r.file(stopped, "log.md")
			if moved {
				r.moveMachine()
				want = ""
			}
			got := r.run(task.Question, askAfterwards)
			r.saw("coder", "cut short")
			if r.file(got, "log.md") != want || r.file(got, "calc.sh") != fixed {
				t.Errorf("log.md holds %q, want %q", r.file(got, "log.md"), want)
			}
		})
	}
}

func TestAnyNumberOfCommandsIsMadeAgainElsewhereAndTheModelIsTold(t *testing.T) {
	r := newRig(t, nil)
	r.job.Journal = &journal{noBackups: true}
	ctx, cancel := context.WithCancel(t.Context())
	r.runUntil(ctx, task.Cancelled, scripted.Together(slices.Repeat([]scripted.Step{scripted.Bash(appendLine)}, 25)...), interrupt(cancel))

	r.moveMachine()
	got := r.run(task.Question, askAfterwards)
	r.saw("coder", "last 25 tool calls")
	if log := r.file(got, "log.md"); log != strings.Repeat("x\n", 25) {
		t.Errorf("log.md holds %q", log)
	}
}

// onceBackedUp holds the step back until a patch with the text is stored.
func onceBackedUp(backups <-chan string, text string, step scripted.Step) scripted.Step {
	return scripted.Func(func(context.Context, scripted.Request) scripted.Step {
		for deadline := time.After(30 * time.Second); ; {
			select {
			case patch := <-backups:
				if strings.Contains(patch, text) {
					return step
				}
			case <-deadline:
				return scripted.Status(400, "no backup came")
			}
		}
	})
}

func TestALargeChangeIsBackedUpOnce(t *testing.T) {
	r := newRig(t, nil)
	backups := make(chan string, 8)
	stored := &journal{backedUp: backups}
	r.job.Journal = stored
	ctx, cancel := context.WithCancel(t.Context())
	before := r.runUntil(ctx, task.Cancelled, scripted.Bash("seq 100000 | sed s/$/$RANDOM/ > tests/numbers.txt"),
		onceBackedUp(backups, "numbers.txt", fixBug), onceBackedUp(backups, "+"+fixed, interrupt(cancel)))
	large := slices.DeleteFunc(slices.Clone(stored.entries), func(e task.Entry) bool { return len(e.Data) < 512<<10 })

	r.moveMachine()
	if got := r.run(task.Question, askAfterwards); got.Tree != before.Tree || len(large) != 1 {
		t.Errorf("%d large entries gave %+v", len(large), got)
	}
}

func TestAResumedTurnThatCannotBeginStillHasItsEdits(t *testing.T) {
	r := newRig(t, nil)
	backups := make(chan string, 8)
	r.job.Journal = &journal{backedUp: backups}
	ctx, cancel := context.WithCancel(t.Context())
	r.runUntil(ctx, task.Cancelled, editWorkflow, fixBug, onceBackedUp(backups, "+"+fixed, interrupt(cancel)))

	r.moveMachine()
	r.job.Policy.SetupCommand = "exit 1"
	if got := r.run(task.Failed); r.file(got, "calc.sh") != fixed || !slices.Equal(got.ChangedFiles, []string{"calc.sh"}) {
		t.Errorf("result = %+v", got)
	}
}

// Journals used to note no more than 21 calls after a backup.
func TestATurnWhoseOlderJournalLacksCallsIsToldSo(t *testing.T) {
	r := newRig(t, nil)
	calls := strings.Repeat(`,{"tool":"bash","args":{"command":"true"}}`, 21)
	r.job.Journal = &journal{entries: []task.Entry{{Kind: "files", Data: json.RawMessage(`{"since":[` + calls[1:] + `]}`)}}}
	got := r.run(task.Satisfied, finish, addTest, fixBug, finish)
	r.saw("coder", "may lack your latest edits")
	if got.Attempts != 1 {
		t.Errorf("%d attempts", got.Attempts)
	}
}

var everyWrite = flag.Bool("every-write", false, "resume the released journal from each of its writes")

// The released version wrote the journal, one write to a line, for a turn with these steps.
func TestAJournalOfTheReleasedVersionResumes(t *testing.T) {
	t.Parallel()
	steps := []scripted.Step{
		fixBug, finish, addTest, scripted.Write("README.md", "Mine.\n"), finish, scripted.Write("README.md", "A calculator.\n"), finish,
	}
	gradings := []scripted.Step{scripted.Bash("true"), scripted.Fail("scope", "README.md is reworded"), scripted.Pass()}
	points := map[int]string{7: "in a tool call", 15: "in the middle of grading", 20: "in the last proof"}

	data, err := os.ReadFile("testdata/released-journal.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var entries []task.Entry
	for i, line := range slices.Collect(strings.Lines(string(data))) {
		var write []task.Entry
		if err := json.Unmarshal([]byte(line), &write); err != nil {
			t.Fatal(err)
		}
		entries = append(entries, write...)
		switch {
		case !strings.Contains(line, `"role":"assistant"`):
		case strings.Contains(line, `"conversation":"grader/`):
			gradings = gradings[1:]
		default:
			steps = steps[1:]
		}
		if points[i+1] == "" && !*everyWrite {
			continue
		}
		stored, steps, gradings := &journal{entries: slices.Clone(entries)}, steps, gradings
		t.Run(fmt.Sprint(i+1, " ", points[i+1]), func(t *testing.T) {
			r := newRig(t, nil)
			r.job.Journal = stored
			r.grader(gradings...)
			got := r.run(task.Satisfied, steps...)
			// No call is made twice, and no attempt is lost or counted twice.
			if got.Attempts != 3 || got.Usage.Calls != 10 || got.Tree != r.treeWith(tree{"calc.sh": fixed, "tests/test_add.sh": newTest}) {
				t.Errorf("result = %+v", got)
			}
		})
	}
}
