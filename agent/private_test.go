package agent_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
)

// refused insists that a run does not begin, and returns why.
func (d *desk) refused() string {
	d.Helper()
	_, err := agent.WorkIssue(d.Context(), d.options.IssueURL, d.options)
	if calls := len(d.model.Requests()); err == nil || calls > 0 {
		d.Fatalf("%d model calls gave the error %v", calls, err)
	}
	d.nothingPushed()
	return err.Error()
}

func TestOwnCommitsAreNotPushedWithoutAYes(t *testing.T) {
	d := newDesk(t)
	d.git("commit", "--allow-empty", "-m", "WIP do not push")
	contains(t, d.refused(), "WIP do not push", "--push-commits")

	var asked string
	yes := false
	d.options.Confirm = func(_ context.Context, question string) bool { asked = question; return yes }
	d.refused()
	contains(t, asked, "WIP do not push")

	yes = true
	got := d.run(task.Satisfied, addTest, fixBug, finish)
	contains(t, d.remote.Git("log", got.Branch), "WIP do not push")
}

// withCustomers commits a private file to the base and pulls it. It returns what purges it there.
func (d *desk) withCustomers() (purge func()) {
	clean := d.remote.Git("rev-parse", "trunk")
	d.remote.Push("maintainer", localhub.Commit{Files: map[string]string{"customers.csv": "PRIVATE\n"}})
	d.fetch()
	d.git("merge", "--ff-only", "origin/trunk")
	return func() {
		d.remote.Push("maintainer", localhub.Commit{From: clean, Files: map[string]string{"NEWS.md": "Purged.\n"}})
	}
}

func (d *desk) fetch() { d.git("fetch", d.remote.Dir, "+trunk:refs/remotes/origin/trunk") }

var useCustomers = scripted.Bash("cp customers.csv tests/people.csv && echo more >> customers.csv")

func TestSavedEditsFollowTheFilesAndBringBackNothingPurged(t *testing.T) {
	d := newDesk(t)
	purge := d.withCustomers()
	d.run(task.Question, addTest, fixBug, useCustomers, finishAs(task.Question, "And neg?"))
	purge()
	d.remote.Push("maintainer", localhub.Commit{Files: map[string]string{"calc.sh": "# Sums.\nadd() { expr $1 - $2; }\n"}})
	d.fetch()
	d.git("reset", "--hard", "origin/trunk")
	got := d.run(task.Satisfied, scripted.Write("calc.sh", fixed), finish)
	contains(t, d.model.Requests()[4].Text(), "files in conflict")
	contains(t, strings.Join(got.Notes, "\n"), "customers.csv, tests/people.csv")
	if changed := d.remote.Git("diff", "--name-only", "trunk", got.Branch); changed != "calc.sh\ntests/test_add.sh" {
		t.Errorf("the pull request changes:\n%s", changed)
	}
}

func TestWhatWasPurgedFromTheBaseDoesNotComeBack(t *testing.T) {
	for _, when := range []string{"before", "before a fetch", "during"} {
		t.Run(when, func(t *testing.T) {
			d := newDesk(t)
			d.options.PushCommits = true
			purge, last := d.withCustomers(), finish
			if when == "during" {
				last = scripted.Func(func(context.Context, scripted.Request) scripted.Step { purge(); return finish })
			} else if purge(); when == "before a fetch" {
				d.fetch()
			}
			got := d.run(task.Satisfied, addTest, fixBug, useCustomers, last)
			if parent := d.remote.Git("rev-parse", got.Branch+"^"); parent != d.remote.Git("rev-parse", "trunk") ||
				d.remote.Git("diff", "--name-only", "trunk", got.Branch) != "calc.sh\ntests/test_add.sh" ||
				d.remote.Git("rev-parse", got.Branch+"^{tree}") != got.Tree || got.Proof.Status != task.Pass {
				t.Errorf("result = %+v\n%s", got, d.remote.Git("log", "--stat", got.Branch))
			}
		})
	}
}

func TestOwnCommitsOnPurgedHistoryAreNeverPushed(t *testing.T) {
	d := newDesk(t)
	d.options.PushCommits = true
	purge := d.withCustomers()
	d.git("commit", "--allow-empty", "-m", "Mine")
	got := d.run(task.Failed, addTest, fixBug, scripted.Func(func(context.Context, scripted.Request) scripted.Step { purge(); return finish }))
	if contains(t, got.Reason, "rewritten"); got.PatchFile == "" {
		t.Errorf("result = %+v", got)
	}
	_, err := agent.WorkIssue(t.Context(), d.options.IssueURL, d.options)
	contains(t, fmt.Sprint(err), "rewritten", "git rebase --onto")
	d.nothingPushed()
}

// look returns all that a run's sandbox holds of the checkout, and the run's notes.
func (d *desk) look() (seen, notes string) {
	d.Helper()
	got := d.run(task.NoChange, scripted.Bash("grep -rhs -e PRIVATE -e SHARED . ~/copy; git cat-file --batch-all-objects --batch | grep -a -e PRIVATE -e SHARED"),
		finishAs(task.NoChange, "Looked."))
	requests := d.model.Requests()
	return requests[len(requests)-1].Last().Text, strings.Join(got.Notes, "\n")
}

func TestUntrackedFilesReachTheSandboxOnlyIfTheyLookLikeWork(t *testing.T) {
	d := newDesk(t)
	d.options.NoPR = true
	for _, name := range []string{".envrc", "prod.env", "tests/prod.env", "customers.csv"} {
		d.write(name, "PRIVATE\n")
	}
	d.write("helper.sh", "# SHARED source\n")
	d.write("tests/case.json", `"SHARED fixture"`+"\n")
	d.write("settings.json", `"SHARED by git add"`+"\n")
	d.git("add", "--intent-to-add", "settings.json")

	seen, notes := d.look()
	contains(t, seen, "SHARED source", "SHARED fixture", "SHARED by git add")
	contains(t, notes, ".envrc, customers.csv, prod.env, tests/prod.env", "git add")
	if strings.Contains(seen, "PRIVATE") {
		t.Errorf("the sandbox holds:\n%s", seen)
	}
}

func TestNothingOfAnEarlierRunStaysInTheSandbox(t *testing.T) {
	for name, c := range map[string]struct{ show, hide func(*desk) }{
		"a file that is now ignored": {
			func(d *desk) {
				d.write("mine.sh", "# PRIVATE\n")
				d.write(".ai/config.yaml", runsTests+"setup_command: cp mine.sh ~/copy || true\n")
			},
			func(d *desk) { d.write(".git/info/exclude", "mine.sh\n") },
		},
		"a stash": {func(d *desk) { d.write("README.md", "PRIVATE\n") }, func(d *desk) { d.git("stash") }},
		"another branch": {
			func(d *desk) {
				d.git("switch", "-c", "other")
				d.write("README.md", "PRIVATE\n")
				d.git("commit", "-am", "Mine")
			},
			func(d *desk) { d.git("switch", "trunk") },
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.options.NoPR = true
			c.show(d)
			seen, _ := d.look()
			contains(t, seen, "PRIVATE")
			c.hide(d)
			if seen, _ = d.look(); strings.Contains(seen, "PRIVATE") {
				t.Errorf("the sandbox holds:\n%s", seen)
			}
			if left, _ := filepath.Glob(filepath.Join(d.options.Settings.DataDir, "mirrors", "*.git")); len(left) != 1 {
				t.Errorf("the copies of the checkout that are left: %v", left)
			} else if kept := d.git("--git-dir", left[0], "cat-file", "--batch-all-objects", "--batch"); strings.Contains(kept, "PRIVATE") {
				t.Errorf("the cached history holds:\n%s", kept)
			}
		})
	}
}

func TestTheNextRunOnATaskStartsFromItsSavedEdits(t *testing.T) {
	for name, arrange := range map[string]func(*desk){
		"an issue": func(*desk) {},
		"a prompt": func(d *desk) { d.options.NoPR, d.options.IssueURL, d.options.Prompt = true, "", "Make add add." },
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			arrange(d)
			const lookalike = "FAKE_TOKEN=ghp_000000000000000000000000000000000000\r\n"
			first := d.run(task.Question, addTest, fixBug, scripted.Write("README.md", lookalike), finishAs(task.Question, "And neg?"))
			patch, _ := os.ReadFile(first.PatchFile)
			contains(t, string(patch), "+"+lookalike)
			contains(t, strings.Join(first.Notes, "\n"), "To go on")
			d.git("apply", "--check", first.PatchFile)
			d.holds("calc.sh", buggy)
			d.nothingPushed()

			same := d.options
			d.options.IssueURL, d.options.Prompt = "", "Another task."
			if other := d.run(task.NoChange, finishAs(task.NoChange, "Fine.")); other.Tree != "" {
				t.Errorf("another task gave %+v", other)
			}

			d.options = same
			d.options.Prompt += " Leave neg alone."
			got := d.run(task.Satisfied, finish)
			contains(t, d.model.Requests()[5].Text(), "And neg?", "Leave neg alone.", "never published")
			if got.Tree != first.Tree || got.PatchFile != "" {
				t.Errorf("result = %+v", got)
			}
			if again := d.run(task.NoChange, finishAs(task.NoChange, "Fine.")); again.Tree != "" {
				t.Errorf("once delivered, the task gave %+v", again)
			}
		})
	}
}
