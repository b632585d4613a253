package agent_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/localhub/hubtest"
	"github.com/agentfix/agentfix/internal/scripted"
)

// clone is a maintainer's checkout of a repository on a local GitHub, which has one issue.
type clone struct {
	*testing.T
	hub     *localhub.Hub
	remote  *localhub.Repo
	model   *scripted.Server
	options agent.Options
}

func newClone(t *testing.T) *clone {
	t.Helper()
	t.Parallel()
	settings, model := scriptedSettings(t)
	c := &clone{T: t, hub: hubtest.New(t), model: model}
	c.remote = c.hub.CreateRepo(localhub.RepoSpec{Name: "calc.sh", DefaultBranch: "trunk", Files: project(nil), Writers: []string{"maintainer"}})
	settings.GitHub = c.hub.Settings()
	settings.GitHub.Token = c.hub.PersonalToken("maintainer")
	c.options = agent.Options{Path: t.TempDir(), Settings: &settings, IssueURL: issueURL(c.remote)}
	c.git("clone", c.remote.Dir, ".")
	c.git("remote", "set-url", "origin", c.hub.URL+"/example/calc.sh.git")
	return c
}

func issueURL(repo *localhub.Repo) string {
	return repo.Issue(repo.OpenIssue("reporter", "add subtracts", "It gives 0.<!-- hidden -->")).URL
}

func (c *clone) git(args ...string) string {
	c.Helper()
	setup := []string{"-C", c.options.Path, "-c", "user.name=maintainer", "-c", "user.email=maintainer@example.test"}
	out, err := exec.Command("git", append(setup, args...)...).CombinedOutput()
	if err != nil {
		c.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (c *clone) write(path, content string) {
	if err := os.WriteFile(filepath.Join(c.options.Path, path), []byte(content), 0o600); err != nil {
		c.Error(err)
	}
}

func (c *clone) holds(path, want string) {
	c.Helper()
	if got, _ := os.ReadFile(filepath.Join(c.options.Path, path)); string(got) != want {
		c.Errorf("%s holds %q, want %q", path, got, want)
	}
}

// meanwhile has the maintainer save a file while the model decides on the step.
func (c *clone) meanwhile(step scripted.Step, path, content string) scripted.Step {
	return scripted.Func(func(context.Context, scripted.Request) scripted.Step {
		c.write(path, content)
		return step
	})
}

func (c *clone) run(want task.Outcome, steps ...scripted.Step) task.Result {
	c.Helper()
	c.model.Append(scripted.Script{Coder: steps})
	result, err := agent.WorkIssue(c.Context(), c.options.IssueURL, c.options)
	if err != nil || result.Outcome != want {
		c.Fatalf("want %s, got %+v, %v", want, result, err)
	}
	return result
}

func (c *clone) nothingPushed() {
	c.Helper()
	if branches := c.remote.Branches(); len(branches) != 1 {
		c.Errorf("branches = %v", branches)
	}
}

func TestAPullRequestComesFromTheLastCommitAndLeavesTheCheckoutAlone(t *testing.T) {
	c := newClone(t)
	c.write("README.md", "PRIVATE edit\n")
	c.write("diary.txt", "PRIVATE file\n")
	before := c.git("status", "--porcelain", "--branch") + c.git("for-each-ref")

	c.options.DryRun = true
	plan := c.run(task.Planned, scripted.Bash("cat diary.txt"), fixBug, finishAs(task.Planned, "Swap the sign."))
	if plan.Plan != "Swap the sign." || plan.PatchFile != "" || !strings.Contains(c.model.Requests()[1].Last().Text, "PRIVATE") {
		t.Errorf("the dry run gave %+v", plan)
	}
	c.nothingPushed()

	c.options.DryRun = false
	got := c.run(task.Satisfied, scripted.Bash("cat *; git cat-file --batch-all-objects --batch | grep -a PRIV"), addTest, fixBug, finish)
	pull := c.remote.Pulls()[0]
	if got.PRURL != pull.URL || got.Branch != "agent-fix-1" || got.PatchFile != "" ||
		pull.Base != "trunk" || pull.Draft || !strings.HasPrefix(pull.Body, "Fixes #1\n") {
		t.Errorf("result = %+v\npull request = %+v", got, pull)
	}
	if changed := c.remote.Git("diff", "--name-only", "trunk", got.Branch); changed != "calc.sh\ntests/test_add.sh" {
		t.Errorf("the branch changes %q", changed)
	}
	if seen := c.model.Requests()[6].Text(); strings.Contains(seen, "PRIVATE") || strings.Contains(seen, "hidden") {
		t.Errorf("the model saw:\n%s", seen)
	}
	if after := c.git("status", "--porcelain", "--branch") + c.git("for-each-ref"); after != before {
		t.Errorf("the checkout went from\n%sto\n%s", before, after)
	}
	c.holds("calc.sh", buggy)
}

func TestOwnCommitsJoinThePullRequestAndAreNamed(t *testing.T) {
	c := newClone(t)
	c.write("README.md", "Mine.\n")
	c.git("commit", "-am", "Reword the readme")
	c.options.Draft, c.options.PushCommits = true, true
	c.options.IssueURL = issueURL(c.hub.CreateRepo(localhub.RepoSpec{Name: "tracker", Writers: []string{"maintainer"}}))
	got := c.run(task.Satisfied, addTest, fixBug, finish)
	contains(t, strings.Join(got.Notes, "\n"), "Reword the readme")
	contains(t, c.model.Requests()[3].Text(), "People's own commits")
	if pull := c.remote.Pulls()[0]; !pull.Draft || !strings.HasPrefix(pull.Body, "Fixes "+c.options.IssueURL) || !slices.Contains(got.ChangedFiles, "README.md") {
		t.Errorf("result = %+v\npull request = %+v", got, pull)
	}
}

func TestAnotherBaseDoesNotGetTheDefaultBranchsCommits(t *testing.T) {
	c := newClone(t)
	release := c.remote.Push("maintainer", localhub.Commit{Branch: "release/1.x", Files: map[string]string{"VERSION": "1\n"}})
	c.remote.Push("maintainer", localhub.Commit{Files: map[string]string{"VERSION": "2\n"}})
	c.git("pull", "--ff-only", c.remote.Dir, "trunk")
	c.options.Base, c.options.IssueURL, c.options.Prompt = "release/1.x", "", "Make add add\n\nIt subtracts."
	c.options.Settings.Server.ForceDraft, c.options.Settings.Server.PullLabels = true, []string{"bot"}
	got := c.run(task.Satisfied, addTest, fixBug, finish)
	pull := c.remote.Pulls()[0]
	if !pull.Draft || !slices.Contains(pull.Labels, "bot") {
		t.Errorf("the operator's draft and labels do not hold without a server: %+v", pull)
	}
	if pull.Base != "release/1.x" || pull.Title != "Make add add" || strings.Contains(pull.Body, "Fixes") || c.remote.Git("rev-parse", got.Branch+"^") != release {
		t.Errorf("pull request = %+v", pull)
	}
}

func TestWorkThatIsNotPushedIsKeptAsAPatchThatApplies(t *testing.T) {
	for name, tc := range map[string]struct {
		want   task.Outcome
		reason string
		last   func(*clone) scripted.Step
	}{
		"a rule refuses the push": {task.Failed, "signed", func(c *clone) scripted.Step {
			c.remote.RejectPushes(localhub.SignedCommits)
			return addTest
		}},
		"an outsider's issue changes the build": {task.Question, "Makefile", func(*clone) scripted.Step {
			return scripted.Write("Makefile", "all:\n")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClone(t)
			got := c.run(tc.want, addTest, fixBug, tc.last(c), finish)
			contains(t, got.Reason, tc.reason)
			c.nothingPushed()
			c.git("apply", got.PatchFile)
			c.holds("calc.sh", fixed)
		})
	}
}

func TestNoPRKeepsUncommittedWorkAndEditsMadeMeanwhile(t *testing.T) {
	const middle = "\n\n\n\n"
	c := newClone(t)
	c.write("calc.sh", buggy+middle+"# staged\n")
	c.git("add", "calc.sh")
	c.write("diary.txt", "untracked\n")
	c.options.NoPR = true
	root := c.options.Path
	got := func() task.Result {
		defer func() { c.options.Path = root }()
		c.options.Path = filepath.Join(root, "tests")
		return c.run(task.Satisfied, addTest, scripted.Edit("calc.sh", "$1 - $2", "$1 + $2"), c.meanwhile(finish, "../calc.sh", buggy+middle+"# meanwhile\n"))
	}()

	c.holds("calc.sh", fixed+middle+"# meanwhile\n")
	c.holds("tests/test_add.sh", newTest)
	c.holds("diary.txt", "untracked\n")
	contains(t, strings.Join(got.Notes, "\n"), "edited meanwhile")
	if staged := c.git("show", ":calc.sh"); staged != buggy+middle+"# staged\n" || len(got.ChangedFiles) != 2 || got.PatchFile != "" {
		t.Errorf("the index holds %q after %+v", staged, got)
	}
	c.nothingPushed()
}

func TestNoPRTouchesNothingWhenTheChangeDoesNotFit(t *testing.T) {
	for path, untouched := range map[string]string{"calc.sh": "tests/test_add.sh", "tests/test_add.sh": "new.sh"} {
		t.Run(path, func(t *testing.T) {
			c := newClone(t)
			c.options.NoPR = true
			c.write(".git/info/exclude", "test_add.sh\n") // git does not know of this one, and could not bring it back
			got := c.run(task.Failed, addTest, fixBug, scripted.Write("new.sh", "true\n"), c.meanwhile(finish, path, "mine\n"))
			c.holds(path, "mine\n")
			c.holds(untouched, "")
			patch, _ := os.ReadFile(got.PatchFile)
			contains(t, string(patch), "+"+fixed)
		})
	}
}

func TestWhatARunPassesOverIsNoted(t *testing.T) {
	for name, tc := range map[string]struct {
		arrange func(*clone)
		want    []string
	}{
		"for a pull request": {func(c *clone) {
			c.write(".ai/config.yaml", "protected_paths: [calc.sh]\n")
			c.write(".ai/rubric.md", "- It is fast\n")
			c.remote.Close("maintainer", 1)
		}, []string{"as they stand: .ai/config.yaml, .ai/rubric.md.", "is closed"}},
		"in place": {func(c *clone) {
			c.options.NoPR, c.options.Base = true, "dev"
			c.write(".git/info/exclude", "rubric.md\n")
			c.write(".ai/rubric.md", "- It is fast\n")
			c.write(".ai/config.yaml", strings.ReplaceAll(runsTests, "\n", "\r\n"))
		}, []string{"as they stand: .ai/rubric.md.", "not from the branch dev"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClone(t)
			tc.arrange(c)
			got := c.run(task.NoChange, finishAs(task.NoChange, "It is fine."))
			if !slices.EqualFunc(got.Notes, tc.want, strings.Contains) {
				t.Errorf("notes = %q", got.Notes)
			}
		})
	}
}

func TestAnIssueCanBeReadWithoutWriteAccess(t *testing.T) {
	c := newClone(t)
	c.remote.Comment("reporter", 1, "It began last week.")
	c.options.DryRun = true
	for _, token := range []string{"", c.hub.PersonalToken("visitor")} {
		c.options.Settings.GitHub.Token = token
		c.run(task.Planned, finishAs(task.Planned, "A plan."))
	}
	contains(t, c.model.Requests()[1].Text(), "It began last week.")
}

func TestWhatGitHubRulesOutIsAnErrorBeforeAnySpend(t *testing.T) {
	for want, spoil := range map[string]func(*clone){
		"example/calc.sh#19 could not be read": func(c *clone) { c.options.IssueURL += "9" },
		"valid token":                          func(c *clone) { c.options.Settings.GitHub.Token = "expired" },
		"no branch named `nope`":               func(c *clone) { c.options.Base = "nope" },
		"archived":                             func(c *clone) { c.remote.Archive() },
		"may not push":                         func(c *clone) { c.options.Settings.GitHub.Token = c.hub.PersonalToken("visitor") },
		"a writable directory":                 func(c *clone) { c.options.Settings.DataDir = filepath.Join(c.options.Path, "calc.sh") },
		"shares no history": func(c *clone) {
			c.git("checkout", "--orphan", "other")
			c.git("commit", "-m", "Begin again")
		},
		"may be private": func(c *clone) {
			c.git("commit", "--allow-empty", "-m", "Internal")
			c.git("remote", "set-url", "origin", "https://internal.test/example/calc.sh.git")
		},
	} {
		t.Run(want, func(t *testing.T) {
			c := newClone(t)
			spoil(c)
			got, err := agent.WorkIssue(t.Context(), c.options.IssueURL, c.options)
			contains(t, fmt.Sprint(err), want)
			if got.Outcome != task.Failed || len(c.model.Requests()) > 0 {
				t.Errorf("%d model calls gave %+v", len(c.model.Requests()), got)
			}
		})
	}
}

// The program has its own main and its own model, names all that was released, and can import no internal package.
func TestTheLibraryWorksFromAnotherModule(t *testing.T) {
	const module = "github.com/agentfix/agentfix"
	c := newClone(t)
	root, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for name, source := range map[string]string{
		"main.go": "../testdata/caller/main.go", "names.go": "../testdata/caller/names.go", "go.mod": "../go.mod", "go.sum": "../go.sum",
	} {
		data, err := os.ReadFile(source)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), data, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	var out []byte
	for _, args := range [][]string{
		{"mod", "edit", "-module=example.test/caller", "-require=" + module + "@v0.0.0", "-replace=" + module + "=" + root},
		{"run", ".", c.options.Path, c.options.Settings.DataDir},
	} {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir = dir
		if out, err = cmd.CombinedOutput(); err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, out)
		}
	}
	contains(t, string(out), "confined", "satisfied true [calc.sh tests/test_add.sh]")
	c.holds("calc.sh", fixed)
}
