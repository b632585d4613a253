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
func (c *clone) refused() string {
	c.Helper()
	_, err := agent.WorkIssue(c.Context(), c.options.IssueURL, c.options)
	if calls := len(c.model.Requests()); err == nil || calls > 0 {
		c.Fatalf("%d model calls gave the error %v", calls, err)
	}
	c.nothingPushed()
	return err.Error()
}

func TestOwnCommitsAreNotPushedWithoutAYes(t *testing.T) {
	c := newClone(t)
	c.git("commit", "--allow-empty", "-m", "WIP do not push")
	contains(t, c.refused(), "WIP do not push", "--push-commits")

	var asked string
	yes := false
	c.options.Confirm = func(_ context.Context, question string) bool { asked = question; return yes }
	c.refused()
	contains(t, asked, "WIP do not push")

	yes = true
	got := c.run(task.Satisfied, addTest, fixBug, finish)
	contains(t, c.remote.Git("log", got.Branch), "WIP do not push")
}

// withCustomers commits a private file to the base and pulls it. It returns what purges it there.
func (c *clone) withCustomers() (purge func()) {
	clean := c.remote.Git("rev-parse", "trunk")
	c.remote.Push("maintainer", localhub.Commit{Files: map[string]string{"customers.csv": "PRIVATE\n"}})
	c.fetch()
	c.git("merge", "--ff-only", "origin/trunk")
	return func() {
		c.remote.Push("maintainer", localhub.Commit{From: clean, Files: map[string]string{"NEWS.md": "Purged.\n"}})
	}
}

func (c *clone) fetch() { c.git("fetch", c.remote.Dir, "+trunk:refs/remotes/origin/trunk") }

var useCustomers = scripted.Bash("cp customers.csv tests/people.csv && echo more >> customers.csv")

func TestSavedEditsFollowTheFilesAndBringBackNothingPurged(t *testing.T) {
	c := newClone(t)
	purge := c.withCustomers()
	c.run(task.Question, addTest, fixBug, useCustomers, finishAs(task.Question, "And neg?"))
	purge()
	c.remote.Push("maintainer", localhub.Commit{Files: map[string]string{"calc.sh": "# Sums.\nadd() { expr $1 - $2; }\n"}})
	c.fetch()
	c.git("reset", "--hard", "origin/trunk")
	got := c.run(task.Satisfied, scripted.Write("calc.sh", fixed), finish)
	contains(t, c.model.Requests()[4].Text(), "files in conflict")
	contains(t, strings.Join(got.Notes, "\n"), "customers.csv, tests/people.csv")
	if changed := c.remote.Git("diff", "--name-only", "trunk", got.Branch); changed != "calc.sh\ntests/test_add.sh" {
		t.Errorf("the pull request changes:\n%s", changed)
	}
}

func TestWhatWasPurgedFromTheBaseDoesNotComeBack(t *testing.T) {
	for _, when := range []string{"before", "before a fetch", "during"} {
		t.Run(when, func(t *testing.T) {
			c := newClone(t)
			c.options.PushCommits = true
			purge, last := c.withCustomers(), finish
			if when == "during" {
				last = scripted.Func(func(context.Context, scripted.Request) scripted.Step { purge(); return finish })
			} else if purge(); when == "before a fetch" {
				c.fetch()
			}
			got := c.run(task.Satisfied, addTest, fixBug, useCustomers, last)
			if parent := c.remote.Git("rev-parse", got.Branch+"^"); parent != c.remote.Git("rev-parse", "trunk") ||
				c.remote.Git("diff", "--name-only", "trunk", got.Branch) != "calc.sh\ntests/test_add.sh" ||
				c.remote.Git("rev-parse", got.Branch+"^{tree}") != got.Tree || got.Proof.Status != task.Pass {
				t.Errorf("result = %+v\n%s", got, c.remote.Git("log", "--stat", got.Branch))
			}
		})
	}
}

func TestOwnCommitsOnPurgedHistoryAreNeverPushed(t *testing.T) {
	c := newClone(t)
	c.options.PushCommits = true
	purge := c.withCustomers()
	c.git("commit", "--allow-empty", "-m", "Mine")
	got := c.run(task.Failed, addTest, fixBug, scripted.Func(func(context.Context, scripted.Request) scripted.Step { purge(); return finish }))
	if contains(t, got.Reason, "rewritten"); got.PatchFile == "" {
		t.Errorf("result = %+v", got)
	}
	_, err := agent.WorkIssue(t.Context(), c.options.IssueURL, c.options)
	contains(t, fmt.Sprint(err), "rewritten", "git rebase --onto")
	c.nothingPushed()
}

// look returns all that a run's sandbox holds of the checkout, and the run's notes.
func (c *clone) look() (seen, notes string) {
	c.Helper()
	got := c.run(task.NoChange, scripted.Bash("grep -rhs -e PRIVATE -e SHARED . ~/copy; git cat-file --batch-all-objects --batch | grep -a -e PRIVATE -e SHARED"),
		finishAs(task.NoChange, "Looked."))
	requests := c.model.Requests()
	return requests[len(requests)-1].Last().Text, strings.Join(got.Notes, "\n")
}

func TestUntrackedFilesReachTheSandboxOnlyIfTheyLookLikeWork(t *testing.T) {
	c := newClone(t)
	c.options.NoPR = true
	for _, name := range []string{".envrc", "prod.env", "tests/prod.env", "customers.csv"} {
		c.write(name, "PRIVATE\n")
	}
	c.write("helper.sh", "# SHARED source\n")
	c.write("tests/case.json", `"SHARED fixture"`+"\n")
	c.write("settings.json", `"SHARED by git add"`+"\n")
	c.git("add", "--intent-to-add", "settings.json")

	seen, notes := c.look()
	contains(t, seen, "SHARED source", "SHARED fixture", "SHARED by git add")
	contains(t, notes, ".envrc, customers.csv, prod.env, tests/prod.env", "git add")
	if strings.Contains(seen, "PRIVATE") {
		t.Errorf("the sandbox holds:\n%s", seen)
	}
}

func TestNothingOfAnEarlierRunStaysInTheSandbox(t *testing.T) {
	for name, tc := range map[string]struct{ show, hide func(*clone) }{
		"a file that is now ignored": {
			func(c *clone) {
				c.write("mine.sh", "# PRIVATE\n")
				c.write(".ai/config.yaml", runsTests+"setup_command: cp mine.sh ~/copy || true\n")
			},
			func(c *clone) { c.write(".git/info/exclude", "mine.sh\n") },
		},
		"a stash and another branch": {
			func(c *clone) {
				c.git("switch", "-c", "other")
				c.write("README.md", "PRIVATE commit\n")
				c.git("commit", "-am", "Mine")
				c.write("calc.sh", "# PRIVATE edit\n")
			},
			func(c *clone) { c.git("stash"); c.git("switch", "trunk") },
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClone(t)
			c.options.NoPR = true
			tc.show(c)
			seen, _ := c.look()
			contains(t, seen, "PRIVATE")
			tc.hide(c)
			if seen, _ = c.look(); strings.Contains(seen, "PRIVATE") {
				t.Errorf("the sandbox holds:\n%s", seen)
			}
			if left, _ := filepath.Glob(filepath.Join(c.options.Settings.DataDir, "mirrors", "*.git")); len(left) != 1 {
				t.Errorf("the copies of the checkout that are left: %v", left)
			} else if kept := c.git("--git-dir", left[0], "cat-file", "--batch-all-objects", "--batch"); strings.Contains(kept, "PRIVATE") {
				t.Errorf("the cached history holds:\n%s", kept)
			}
		})
	}
}

func TestTheNextRunOnATaskStartsFromItsSavedEdits(t *testing.T) {
	c := newClone(t)
	const lookalike = "FAKE_TOKEN=ghp_000000000000000000000000000000000000\r\n"
	first := c.run(task.Question, addTest, fixBug, scripted.Write("README.md", lookalike), finishAs(task.Question, "And neg?"))
	patch, _ := os.ReadFile(first.PatchFile)
	contains(t, string(patch), "+"+lookalike)
	contains(t, strings.Join(first.Notes, "\n"), "To go on")
	c.git("apply", "--check", first.PatchFile)
	c.holds("calc.sh", buggy)
	c.nothingPushed()

	same := c.options
	c.options.IssueURL, c.options.Prompt = "", "Another task."
	if other := c.run(task.NoChange, finishAs(task.NoChange, "Fine.")); other.Tree != "" {
		t.Errorf("another task gave %+v", other)
	}

	c.options = same
	c.options.Prompt += " Leave neg alone."
	got := c.run(task.Satisfied, finish)
	contains(t, c.model.Requests()[5].Text(), "And neg?", "Leave neg alone.", "never published")
	if got.Tree != first.Tree || got.PatchFile != "" {
		t.Errorf("result = %+v", got)
	}
	if again := c.run(task.NoChange, finishAs(task.NoChange, "Fine.")); again.Tree != "" {
		t.Errorf("once delivered, the task gave %+v", again)
	}
}
