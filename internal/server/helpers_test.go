package server_test

import (
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
)

const (
	maintainer = servertest.Maintainer
	reviewer   = servertest.Reviewer
	outsider   = servertest.Outsider
	label      = "agent-fix"
)

var addTest, fixBug, finish = servertest.AddTest, servertest.FixBug, servertest.Finish

type files = map[string]string

// prepare returns a rig whose settings can still be changed.
func prepare(t *testing.T, more files) *servertest.Rig {
	t.Helper()
	t.Parallel()
	return servertest.New(t, localhub.RepoSpec{Files: servertest.Project(more)})
}

func start(t *testing.T, more files) *servertest.Rig {
	t.Helper()
	return prepare(t, more).Start()
}

func configured(lines string) files { return files{".ai/config.yaml": servertest.Config + lines} }

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	servertest.Equal(t, what, got, want)
}

func finishAs(outcome task.Outcome, summary string, replies ...task.Reply) scripted.Step {
	return scripted.Finish(scripted.Finished{Outcome: string(outcome), Summary: summary, Replies: replies})
}

func changed(replies ...task.Reply) scripted.Step {
	return scripted.Finish(scripted.Finished{Summary: "Did as asked.", Replies: replies})
}

func fixed(id int64) task.Reply { return task.Reply{ID: id, Body: "Done.", Resolved: true} }

// touchUp is a change that keeps the proof.
func touchUp(note string) scripted.Step { return scripted.Bash("echo '" + note + "' >> README.md") }

// labelled opens the issue and labels it.
func labelled(r *servertest.Rig) int {
	issue := r.Issue()
	r.Repo.Label(maintainer, issue, label)
	return issue
}

// remark makes one inline comment on the fix.
func remark(r *servertest.Rig, by string, pull int, body string) int64 {
	return r.Repo.Review(by, pull, localhub.ReviewSpec{Comments: []localhub.Inline{{Path: "calc.sh", Line: 1, Body: body}}}).Comments[0]
}

func content(r *servertest.Rig, rev, path string) string {
	text, _ := r.Repo.File(rev, path)
	return text
}

// botPushes counts the bot's pushes, none of which may be forced.
func botPushes(r *servertest.Rig) (n int) {
	r.Helper()
	for _, push := range r.Repo.Pushes() {
		if push.By == localhub.Bot {
			n++
			if push.Forced {
				r.Errorf("the bot forced a push to %s", push.Branch)
			}
		}
	}
	return n
}

// written is everything that the bot has put on an issue, its pull requests and their commits.
func written(r *servertest.Rig, issue int) (text string) {
	for _, comment := range r.Repo.Comments(issue) {
		if comment.Author == localhub.Bot {
			text += comment.Body + "\n"
		}
	}
	for _, pull := range r.Repo.Pulls() {
		text += pull.Title + "\n" + pull.Body + "\n" + r.Repo.Git("log", "-p", "main.."+pull.Head) + "\n"
		for _, check := range r.Repo.Checks(pull.Head) {
			text += check.Summary + "\n"
		}
	}
	return text
}

// withheld returns the webhooks of act, none of which has been delivered.
func withheld(r *servertest.Rig, act func()) []localhub.Delivery {
	r.Hub.Hold()
	defer r.Hub.Release()
	act()
	return r.Hub.TakeHeld()
}
