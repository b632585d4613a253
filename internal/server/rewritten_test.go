package server_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
)

const private = "private-record-4711"

// leak commits private files to a branch. purge forces the branch back, with other files in their place, and returns its tip.
func leak(r *servertest.Rig, branch string, leaked files) (purge func(instead files) string) {
	clean := r.Repo.Branches()[branch]
	r.Repo.Push(maintainer, localhub.Commit{Branch: branch, Files: leaked})
	return func(instead files) string {
		return r.Repo.Push(maintainer, localhub.Commit{Branch: branch, From: clean, Files: instead})
	}
}

var customers, news = files{"customers.csv": "name\n" + private + "\n"}, files{"NEWS": "news\n"}

// dig looks for them wherever a sandbox could have them.
var dig = scripted.Bash("(cat customers.csv; git log --all -p; git cat-file --batch-all-objects --batch) | grep -a record; echo searched")

// cleanOn insists that the newest pull request holds the fix as one proven commit on tip, and nothing private.
func cleanOn(r *servertest.Rig, tip string) localhub.Pull {
	r.Helper()
	pulls := r.Repo.Pulls()
	pull := pulls[len(pulls)-1]
	r.Lacks(r.Repo.Git("log", "-p", "-m", pull.Head), private)
	equal(r, "parents", r.Repo.Git("log", "-1", "--format=%P", pull.Head), tip)
	r.Has(content(r, pull.Head, "calc.sh"), "$1 + $2")
	equal(r, "the check", r.Repo.Checks(pull.Head)[0].Conclusion, "success")
	botPushes(r)
	return pull
}

// moveMachine leaves the server with its database alone.
func moveMachine(r *servertest.Rig) {
	r.Idle()
	r.Must(os.RemoveAll(filepath.Join(r.Settings.DataDir, "mirrors")))
}

func TestFilePurgedDuringATurnStaysPurged(t *testing.T) {
	for name, c := range map[string]struct{ edit, rule string }{
		"the model left it alone": {edit: "true"},
		"the model edited it":     {edit: "echo more >> customers.csv"},
		"the model moved it":      {edit: "mv customers.csv tests/people.csv"},
		"the model copied it":     {edit: "cp customers.csv tests/people.csv"},
		"commits must be signed":  {edit: "true", rule: localhub.SignedCommits},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil)
			r.Repo.RejectPushes(c.rule)
			purge, tip := leak(r, "main", customers), ""
			wait := during(r, finish, func() { tip = purge(news) }, addTest, fixBug, scripted.Bash(c.edit))
			issue := labelled(r)
			wait()
			r.Outcome(issue, 1, task.Satisfied)
			cleanOn(r, tip)
			equal(t, "coder's calls", len(r.Requests("coder")), 4)
			equal(t, "gradings", len(r.Requests("grader")), 2)
		})
	}
}

func TestFilePurgedWhilePublishingIsUnderWayStaysPurged(t *testing.T) {
	for name, c := range map[string]struct {
		rule  string
		fault localhub.Fault
	}{
		"the commit is being signed":   {localhub.SignedCommits, localhub.Fault{Path: "/git/commits$"}},
		"the pull request has to wait": {"", localhub.Fault{Method: "POST", Path: "/pulls$", Status: http.StatusServiceUnavailable, Times: 6}},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil)
			r.Repo.RejectPushes(c.rule)
			purge := leak(r, "main", customers)
			c.fault.Do = sync.OnceFunc(func() { purge(news) })
			r.Hub.Inject(c.fault)
			r.Fix()
			cleanOn(r, r.Repo.Branches()["main"])
		})
	}
}

func TestLaterSandboxWaitsForACloneWithoutThePurgedFile(t *testing.T) {
	r := start(t, nil)
	purge, second := leak(r, "main", customers), 0
	wait := during(r, finishAs(task.NoChange, "First."), func() {
		purge(news)
		second = labelled(r)
		r.WaitFor("the second turn to wait", func() bool { return strings.Contains(written(r, second), "new clone") })
	})
	r.Play(dig, finishAs(task.NoChange, "Second."))
	labelled(r)
	wait()
	r.Outcome(second, 1, task.NoChange)
	r.Has(r.Requests("coder")[2].Last().Text, "searched")
	r.Lacks(r.Prompt(), private)
}

func TestLinePurgedBesideAnEditIsNotInTheConflict(t *testing.T) {
	r := start(t, nil)
	purge, tip := leak(r, "main", files{"calc.sh": "# " + private + "\n" + servertest.Buggy}), ""
	wait := during(r, finish, func() { tip = purge(files{"calc.sh": "# removed\n" + servertest.Buggy}) },
		addTest, scripted.Edit("calc.sh", "$1 - $2", "$1 + $2"))
	r.Play(scripted.Bash("cat calc.sh"), fixBug, finish)
	issue := labelled(r)
	wait()
	r.Outcome(issue, 1, task.Satisfied)
	cleanOn(r, tip)
	r.Has(r.Requests("coder")[4].Last().Text, "<<<<<<<", "$1 + $2")
	r.Lacks(r.Prompt(), private)
}

func TestWorkThatWaitedThroughAPurgeIsReplayed(t *testing.T) {
	held := func(r *servertest.Rig) int {
		r.Play(addTest, fixBug, buildChange, finish)
		issue := r.Repo.OpenIssue(outsider, "add subtracts", "")
		r.Repo.Label(maintainer, issue, label)
		r.Outcome(issue, 1, task.Question)
		return issue
	}
	refused := func(r *servertest.Rig) int {
		r.Hub.Inject(localhub.Fault{Method: "POST", Path: `/pulls$`, Status: http.StatusUnprocessableEntity, Message: "No way"})
		r.Play(addTest, fixBug, finish)
		issue := labelled(r)
		r.Outcome(issue, 1, task.Failed)
		return issue
	}
	kept := func(r *servertest.Rig) int {
		r.Play(addTest, fixBug, scripted.Bash("echo more >> customers.csv"), finishAs(task.GaveUp, "Stuck."), finish)
		issue := labelled(r)
		r.Outcome(issue, 1, task.GaveUp)
		return issue
	}
	for name, c := range map[string]struct {
		first     func(*servertest.Rig) int
		elsewhere bool
	}{
		"held": {held, false}, "held, on another machine": {held, true}, "refused": {refused, false},
		"kept": {kept, false}, "kept, on another machine": {kept, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil)
			purge := leak(r, "main", customers)
			issue := c.first(r)
			tip := purge(news)
			if c.elsewhere {
				moveMachine(r)
			}
			r.Repo.Comment(maintainer, issue, "/fix")
			r.Outcome(issue, 2, task.Satisfied)
			cleanOn(r, tip)
		})
	}
}

func TestPatchOnPurgedHistoryIsNotPosted(t *testing.T) {
	r := start(t, nil)
	purge := leak(r, "main", customers)
	wait := during(r, finishAs(task.GaveUp, "Stuck."), func() { purge(news) }, scripted.Bash("echo more >> customers.csv"))
	issue := labelled(r)
	wait()
	r.Lacks(r.Outcome(issue, 1, task.GaveUp).Body, private)
}

func TestStackedWorkFollowsItsRewrittenBase(t *testing.T) {
	r := start(t, nil)
	r.Repo.Push(reviewer, localhub.Commit{Branch: "feature", Files: files{"FEATURE": "new\n"}})
	purge, tip := leak(r, "feature", customers), ""
	theirs := r.Repo.OpenPull(reviewer, localhub.PullSpec{Head: "feature"})
	wait := during(r, finish, func() { tip = purge(news) }, addTest, fixBug)
	r.Repo.Comment(maintainer, theirs, "/fix")
	wait()
	r.Outcome(theirs, 1, task.Satisfied)
	equal(t, "base", cleanOn(r, tip).Base, "feature")
}

func TestNothingIsPushedOnADeletedBase(t *testing.T) {
	r := start(t, nil)
	r.Repo.Push(reviewer, localhub.Commit{Branch: "dev", Files: customers})
	wait := during(r, finish, func() { r.Repo.DeleteBranch(reviewer, "dev") }, addTest, fixBug)
	issue := r.Issue()
	r.Repo.Comment(maintainer, issue, "/fix --base dev")
	wait()
	r.Outcome(issue, 1, task.Failed)
	equal(t, "pushes", botPushes(r), 0)

	r.Play(finish)
	r.Repo.Comment(maintainer, issue, "/fix --base main")
	r.Outcome(issue, 2, task.Satisfied)
	cleanOn(r, r.Repo.Branches()["main"])
}

func TestPullRequestOnPurgedHistoryIsReplaced(t *testing.T) {
	for name, later := range map[string]func(r *servertest.Rig, pull int, purge func()){
		"before a review": func(r *servertest.Rig, pull int, purge func()) {
			purge()
			r.Hub.Hold()
			r.Play(dig, touchUp("more"), changed(fixed(remark(r, reviewer, pull, "Say more."))))
			r.Hub.Release()
			r.Outcome(pull, 1, task.Satisfied)
			r.Has(r.Prompt(), "searched")
			r.Lacks(r.Prompt(), private)
			r.Has(r.Repo.Threads(pull)[0].Comments[1].Body, "Fixed in")
		},
		"during a turn": func(r *servertest.Rig, pull int, purge func()) {
			wait := during(r, changed(), purge, touchUp("more"))
			r.Repo.Comment(maintainer, pull, "/fix say more")
			wait()
			r.Outcome(pull, 1, task.Satisfied)
		},
		"between kept edits and their end": func(r *servertest.Rig, pull int, purge func()) {
			r.Play(scripted.Write("MORE", "more\n"), finishAs(task.GaveUp, "Stuck."), touchUp("more"), finishAs(task.GaveUp, "Stuck."), changed())
			r.Repo.Comment(maintainer, pull, "/fix say more")
			r.Outcome(pull, 1, task.GaveUp)
			purge()
			r.Repo.Comment(maintainer, pull, "/fix try again")
			r.Outcome(pull, 2, task.GaveUp)
			r.Repo.Comment(maintainer, pull, "/fix finish it")
			r.Outcome(pull, 3, task.Satisfied)
			equal(r, "MORE", content(r, r.Repo.Pulls()[1].Head, "MORE"), "more\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil)
			purge, tip := leak(r, "main", customers), ""
			_, old := r.Fix()
			theirs := r.Repo.Push(reviewer, localhub.Commit{Branch: old.Head, Files: files{"NOTES": "mine\n"}})
			later(r, old.Number, func() { tip = purge(news) })
			r.Idle()
			pull := cleanOn(r, tip)
			equal(t, "README", content(r, pull.Head, "README.md"), "A calculator.\nmore\n")
			equal(t, "a person's file", content(r, pull.Head, "NOTES"), "mine\n")
			equal(t, "title", pull.Title, old.Title)
			r.Has(pull.Body, "Fixes #1", "Replaces #2")
			equal(t, "reports", strings.Count(pull.Body, "<!-- agentfix:report -->"), 1)
			equal(t, "the old branch", r.Repo.Branches()[old.Head], theirs)
			equal(t, "the old one is closed", r.Repo.Pull(old.Number).Closed, true)

			r.Play(touchUp("again"), changed())
			r.Repo.Comment(reviewer, pull.Number, "Once more.")
			r.Outcome(pull.Number, 1, task.Satisfied)
			equal(t, "parent", r.Repo.Git("rev-parse", pull.Head+"^"), pull.HeadSHA)
		})
	}
}

func TestMergeOfABaseThatIsPurgedMeanwhileIsMadeAgain(t *testing.T) {
	r := start(t, nil)
	_, pull := r.Fix()
	r.Repo.Push(maintainer, localhub.Commit{Files: files{"calc.sh": "add() { echo $(($1 - $2)); } # sums\n"}})
	purge, tip := leak(r, "main", customers), ""
	wait := during(r, changed(), func() { tip = purge(news) }, scripted.Write("calc.sh", "add() { echo $(($1 + $2)); } # sums\n"))
	r.Repo.Comment(maintainer, pull.Number, "/fix")
	wait()
	r.Outcome(pull.Number, 1, task.Satisfied)
	equal(t, "pull request", cleanOn(r, pull.HeadSHA+" "+tip).Number, pull.Number)
	equal(t, "NEWS", content(r, pull.Head, "NEWS"), "news\n")
}

func TestHistoryThatIsRewrittenFromItsRootIsFollowed(t *testing.T) {
	r := start(t, nil)
	root := r.Repo.Git("commit-tree", "main^{tree}", "-m", "Begin again")
	leak(r, "main", customers)
	_, old := r.Fix()
	tip := r.Repo.Push(maintainer, localhub.Commit{From: root, Files: news})
	moveMachine(r)
	r.Repo.Comment(maintainer, old.Number, "/fix")
	r.Outcome(old.Number, 1, task.Satisfied)
	cleanOn(r, tip)
	equal(t, "coder's calls", len(r.Requests("coder")), 3)
}

func TestPurgedCommitThatAPersonMergedInIsNotBuiltOn(t *testing.T) {
	r := start(t, nil)
	_, old := r.Fix()
	purge := leak(r, "main", customers)
	merge := r.Repo.Git("commit-tree", r.Repo.Git("merge-tree", "--write-tree", old.Head, "main"), "-p", old.Head, "-p", "main", "-m", "Update")
	r.Repo.Push(reviewer, localhub.Commit{Branch: old.Head, From: merge, Files: files{"NOTES": "mine\n"}})
	tip := purge(news)
	r.Repo.Comment(maintainer, old.Number, "/fix")
	r.Outcome(old.Number, 1, task.Satisfied)
	equal(t, "their file", content(r, cleanOn(r, tip).Head, "NOTES"), "mine\n")
}
