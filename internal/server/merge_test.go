package server_test

import (
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
)

const (
	buggySums = "add() { echo $(($1 - $2)); } # sums\n"
	fixedSums = "add() { echo $(($1 + $2)); } # sums\n"
)

func parents(r *servertest.Rig, rev string) string {
	return r.Repo.Git("log", "-1", "--format=%P", rev)
}

func TestOnlyTheFlagAsksForAMerge(t *testing.T) {
	for name, config := range map[string]string{"by default": "", "with conflicts switched off": "autofix:\n  conflicts: false\n"} {
		t.Run(name, func(t *testing.T) {
			r := start(t, configured(config))
			_, pull := r.Fix()
			base := r.Repo.Push(maintainer, localhub.Commit{Files: files{"calc.sh": buggySums}})
			r.Play(touchUp("a comment"), changed())
			r.Repo.Comment(maintainer, pull.Number, "/fix add a comment, and do not merge main")
			r.Has(r.Outcome(pull.Number, 1, task.Satisfied).Body, "`/fix --merge`")
			equal(t, "parents", parents(r, pull.Head), pull.HeadSHA)

			head := r.Repo.Branches()[pull.Head]
			r.Play(scripted.Write("calc.sh", fixedSums), changed())
			r.Repo.Comment(maintainer, pull.Number, "/fix --merge")
			r.Outcome(pull.Number, 2, task.Satisfied)
			equal(t, "parents", parents(r, pull.Head), head+" "+base)
		})
	}
}

func TestMergeWithNoConflictIsProvenWithNoWorker(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	base := r.Repo.Push(maintainer, localhub.Commit{Files: news})
	r.Repo.Comment(maintainer, pull.Number, "/fix --merge")
	r.Outcome(pull.Number, 1, task.Satisfied)
	equal(t, "parents", parents(r, pull.Head), pull.HeadSHA+" "+base)
	equal(t, "subject", r.Repo.Git("log", "-1", "--format=%s", pull.Head), "Merge main")

	r.Repo.Comment(maintainer, pull.Number, "/fix --merge")
	r.Has(r.Outcome(pull.Number, 2, task.NoChange).Body, "up to date")
	equal(t, "coder's calls", len(r.Requests("coder")), 3)
}

func TestMergeThatBreaksTheTestsGoesToTheModel(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	base := r.Repo.Push(maintainer, localhub.Commit{Files: files{"tests/test_note.sh": `. ./calc.sh; [ "$(add 2 2)" = 0 ] || grep -q adds README.md`}})
	r.Play(touchUp("It adds."), changed())
	r.Repo.Comment(maintainer, pull.Number, "/fix --merge")
	r.Outcome(pull.Number, 1, task.Satisfied)
	equal(t, "parents", parents(r, pull.Head), pull.HeadSHA+" "+base)
	r.Has(content(r, pull.Head, "README.md"), "It adds.")
}

func TestMergeAskedForDuringATurnMakesTheNext(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	base := r.Repo.Push(maintainer, localhub.Commit{Files: news})
	wait := during(r, touchUp("more"), func() { r.Repo.Comment(maintainer, pull.Number, "/fix --merge and check the news") })
	r.Play(changed(), changed())
	r.Repo.Comment(maintainer, pull.Number, "/fix say more")
	wait()
	r.Outcome(pull.Number, 2, task.Satisfied)
	equal(t, "second parent", r.Repo.Git("rev-parse", pull.Head+"^2"), base)
	r.Has(r.Prompt(), "check the news")
}

func TestNothingIsLeftToMergeOnceTheBaseHasTheSameFix(t *testing.T) {
	for name, c := range map[string]struct {
		base  files
		calls int
		words string
	}{
		"byte for byte":      {files{"calc.sh": servertest.Fixed, "tests/test_add.sh": servertest.NewTest}, 0, ""},
		"in other words":     {files{"calc.sh": fixedSums, "tests/test_add.sh": servertest.NewTest}, 2, ""},
		"without a new test": {files{"calc.sh": fixedSums}, 2, ""},
		"asked with words":   {files{"calc.sh": fixedSums}, 2, " --merge and resolve the conflict"},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil)
			_, pull := r.Fix()
			r.Repo.Push(maintainer, localhub.Commit{Files: c.base})
			r.Play(scripted.Write("calc.sh", fixedSums), scripted.Forever(changed()))
			r.Repo.Comment(maintainer, pull.Number, "/fix"+c.words)
			r.Has(r.Outcome(pull.Number, 1, task.NoChange).Body, "nothing is left to merge")
			equal(t, "pushes", botPushes(r), 1)
			equal(t, "coder's calls", len(r.Requests("coder"))-3, c.calls)
			turns, err := r.Store().FinishedTurns(r.Context(), runAt(r, pull.Number))
			r.Must(err)
			for _, turn := range turns[1:] {
				equal(t, "attempts", turn.Result.Attempts, 0)
			}
		})
	}
}

func runAt(r *servertest.Rig, number int) string {
	r.Helper()
	r.Idle()
	run, err := r.Store().RunAt(r.Context(), r.Repo.ID, number)
	r.Must(err)
	return run.ID
}
