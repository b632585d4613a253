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

// desk is a maintainer's checkout of a repository on a local GitHub, which has one issue.
type desk struct {
	*testing.T
	hub     *localhub.Hub
	remote  *localhub.Repo
	model   *scripted.Server
	options agent.Options
}

func newDesk(t *testing.T) *desk {
	t.Helper()
	t.Parallel()
	settings, model := scriptedSettings(t)
	d := &desk{T: t, hub: hubtest.New(t), model: model}
	d.remote = d.hub.CreateRepo(localhub.RepoSpec{Name: "calc.sh", DefaultBranch: "trunk", Files: project(nil), Writers: []string{"maintainer"}})
	settings.GitHub = d.hub.Settings()
	settings.GitHub.Token = d.hub.PersonalToken("maintainer")
	d.options = agent.Options{Path: t.TempDir(), Settings: &settings, IssueURL: issueURL(d.remote)}
	d.git("clone", d.remote.Dir, ".")
	d.git("remote", "set-url", "origin", d.hub.URL+"/example/calc.sh.git")
	return d
}

func issueURL(repo *localhub.Repo) string {
	return repo.Issue(repo.OpenIssue("reporter", "add subtracts", "It gives 0.<!-- hidden -->")).URL
}

func (d *desk) git(args ...string) string {
	d.Helper()
	setup := []string{"-C", d.options.Path, "-c", "user.name=maintainer", "-c", "user.email=maintainer@example.test"}
	out, err := exec.Command("git", append(setup, args...)...).CombinedOutput()
	if err != nil {
		d.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (d *desk) write(path, content string) {
	if err := os.WriteFile(filepath.Join(d.options.Path, path), []byte(content), 0o600); err != nil {
		d.Error(err)
	}
}

func (d *desk) holds(path, want string) {
	d.Helper()
	if got, _ := os.ReadFile(filepath.Join(d.options.Path, path)); string(got) != want {
		d.Errorf("%s holds %q, want %q", path, got, want)
	}
}

// meanwhile has the maintainer save a file while the model decides on the step.
func (d *desk) meanwhile(step scripted.Step, path, content string) scripted.Step {
	return scripted.Func(func(context.Context, scripted.Request) scripted.Step {
		d.write(path, content)
		return step
	})
}

func (d *desk) run(want task.Outcome, steps ...scripted.Step) task.Result {
	d.Helper()
	d.model.Append(scripted.Script{Worker: steps})
	result, err := agent.WorkIssue(d.Context(), d.options.IssueURL, d.options)
	if err != nil || result.Outcome != want {
		d.Fatalf("want %s, got %+v, %v", want, result, err)
	}
	return result
}

func (d *desk) nothingPushed() {
	d.Helper()
	if branches := d.remote.Branches(); len(branches) != 1 {
		d.Errorf("branches = %v", branches)
	}
}

func TestAPullRequestComesFromTheLastCommitAndLeavesTheCheckoutAlone(t *testing.T) {
	d := newDesk(t)
	d.write("README.md", "PRIVATE edit\n")
	d.write("diary.txt", "PRIVATE file\n")
	before := d.git("status", "--porcelain", "--branch") + d.git("for-each-ref")

	d.options.DryRun = true
	plan := d.run(task.Planned, scripted.Bash("cat diary.txt"), fixBug, finishAs(task.Planned, "Swap the sign."))
	if plan.Plan != "Swap the sign." || plan.PatchFile != "" || !strings.Contains(d.model.Requests()[1].Last().Text, "PRIVATE") {
		t.Errorf("the dry run gave %+v", plan)
	}
	d.nothingPushed()

	d.options.DryRun = false
	got := d.run(task.Satisfied, scripted.Bash("cat *; git cat-file --batch-all-objects --batch | grep -a PRIV"), addTest, fixBug, finish)
	pull := d.remote.Pulls()[0]
	if got.PRURL != pull.URL || got.Branch != "agent-fix-1" || got.PatchFile != "" ||
		pull.Base != "trunk" || pull.Draft || !strings.HasPrefix(pull.Body, "Fixes #1\n") {
		t.Errorf("result = %+v\npull request = %+v", got, pull)
	}
	if changed := d.remote.Git("diff", "--name-only", "trunk", got.Branch); changed != "calc.sh\ntests/test_add.sh" {
		t.Errorf("the branch changes %q", changed)
	}
	if seen := d.model.Requests()[6].Text(); strings.Contains(seen, "PRIVATE") || strings.Contains(seen, "hidden") {
		t.Errorf("the model saw:\n%s", seen)
	}
	if after := d.git("status", "--porcelain", "--branch") + d.git("for-each-ref"); after != before {
		t.Errorf("the checkout went from\n%sto\n%s", before, after)
	}
	d.holds("calc.sh", buggy)
}

func TestOwnCommitsJoinThePullRequestAndAreNamed(t *testing.T) {
	d := newDesk(t)
	d.write("README.md", "Mine.\n")
	d.git("commit", "-am", "Reword the readme")
	d.options.Draft, d.options.PushCommits = true, true
	d.options.IssueURL = issueURL(d.hub.CreateRepo(localhub.RepoSpec{Name: "tracker", Writers: []string{"maintainer"}}))
	got := d.run(task.Satisfied, addTest, fixBug, finish)
	contains(t, strings.Join(got.Notes, "\n"), "Reword the readme")
	contains(t, d.model.Requests()[3].Text(), "People's own commits")
	if pull := d.remote.Pulls()[0]; !pull.Draft || !strings.HasPrefix(pull.Body, "Fixes "+d.options.IssueURL) || !slices.Contains(got.ChangedFiles, "README.md") {
		t.Errorf("result = %+v\npull request = %+v", got, pull)
	}
}

func TestAnotherBaseDoesNotGetTheDefaultBranchsCommits(t *testing.T) {
	d := newDesk(t)
	release := d.remote.Push("maintainer", localhub.Commit{Branch: "release/1.x", Files: map[string]string{"VERSION": "1\n"}})
	d.remote.Push("maintainer", localhub.Commit{Files: map[string]string{"VERSION": "2\n"}})
	d.git("pull", "--ff-only", d.remote.Dir, "trunk")
	d.options.Base, d.options.IssueURL, d.options.Prompt = "release/1.x", "", "Make add add\n\nIt subtracts."
	got := d.run(task.Satisfied, addTest, fixBug, finish)
	pull := d.remote.Pulls()[0]
	if pull.Base != "release/1.x" || pull.Title != "Make add add" || strings.Contains(pull.Body, "Fixes") || d.remote.Git("rev-parse", got.Branch+"^") != release {
		t.Errorf("pull request = %+v", pull)
	}
}

func TestWorkThatIsNotPushedIsKeptAsAPatchThatApplies(t *testing.T) {
	for name, tc := range map[string]struct {
		want   task.Outcome
		reason string
		last   func(*desk) scripted.Step
	}{
		"a rule refuses the push": {task.Failed, "signed", func(d *desk) scripted.Step {
			d.remote.RejectPushes(localhub.SignedCommits)
			return addTest
		}},
		"an outsider's issue changes the build": {task.Question, "Makefile", func(*desk) scripted.Step {
			return scripted.Write("Makefile", "all:\n")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			got := d.run(tc.want, addTest, fixBug, tc.last(d), finish)
			contains(t, got.Reason, tc.reason)
			d.nothingPushed()
			d.git("apply", got.PatchFile)
			d.holds("calc.sh", fixed)
		})
	}
}

func TestNoPRKeepsUncommittedWorkAndEditsMadeMeanwhile(t *testing.T) {
	const middle = "\n\n\n\n"
	d := newDesk(t)
	d.write("calc.sh", buggy+middle+"# staged\n")
	d.git("add", "calc.sh")
	d.write("diary.txt", "untracked\n")
	d.options.NoPR = true
	root := d.options.Path
	got := func() task.Result {
		defer func() { d.options.Path = root }()
		d.options.Path = filepath.Join(root, "tests")
		return d.run(task.Satisfied, addTest, scripted.Edit("calc.sh", "$1 - $2", "$1 + $2"), d.meanwhile(finish, "../calc.sh", buggy+middle+"# meanwhile\n"))
	}()

	d.holds("calc.sh", fixed+middle+"# meanwhile\n")
	d.holds("tests/test_add.sh", newTest)
	d.holds("diary.txt", "untracked\n")
	contains(t, strings.Join(got.Notes, "\n"), "edited meanwhile")
	if staged := d.git("show", ":calc.sh"); staged != buggy+middle+"# staged\n" || len(got.ChangedFiles) != 2 || got.PatchFile != "" {
		t.Errorf("the index holds %q after %+v", staged, got)
	}
	d.nothingPushed()
}

func TestNoPRTouchesNothingWhenTheChangeDoesNotFit(t *testing.T) {
	for path, untouched := range map[string]string{"calc.sh": "tests/test_add.sh", "tests/test_add.sh": "new.sh"} {
		t.Run(path, func(t *testing.T) {
			d := newDesk(t)
			d.options.NoPR = true
			d.write(".git/info/exclude", "test_add.sh\n") // git does not know of this one, and could not bring it back
			got := d.run(task.Failed, addTest, fixBug, scripted.Write("new.sh", "true\n"), d.meanwhile(finish, path, "mine\n"))
			d.holds(path, "mine\n")
			d.holds(untouched, "")
			patch, _ := os.ReadFile(got.PatchFile)
			contains(t, string(patch), "+"+fixed)
		})
	}
}

func TestWhatARunPassesOverIsNoted(t *testing.T) {
	for want, arrange := range map[string]func(*desk){
		"as they stand: .ai/config.yaml, .ai/rubric.md.": func(d *desk) {
			d.write(".ai/config.yaml", "protected_paths: [calc.sh]\n")
			d.write(".ai/rubric.md", "- It is fast\n")
		},
		"as they stand: .ai/rubric.md.": func(d *desk) {
			d.options.NoPR = true
			d.write(".git/info/exclude", "rubric.md\n")
			d.write(".ai/rubric.md", "- It is fast\n")
			d.write(".ai/config.yaml", strings.ReplaceAll(runsTests, "\n", "\r\n"))
		},
		"not from the branch dev": func(d *desk) { d.options.DryRun, d.options.Base = true, "dev" },
		"is closed":               func(d *desk) { d.remote.Close("maintainer", 1) },
	} {
		t.Run(want, func(t *testing.T) {
			d := newDesk(t)
			arrange(d)
			got := d.run(task.NoChange, finishAs(task.NoChange, "It is fine."))
			if len(got.Notes) != 1 || !strings.Contains(got.Notes[0], want) {
				t.Errorf("notes = %q", got.Notes)
			}
		})
	}
}

func TestTheOperatorsDraftAndLabelsHoldWithoutAServer(t *testing.T) {
	d := newDesk(t)
	d.options.Settings.Server.ForceDraft, d.options.Settings.Server.PullLabels = true, []string{"bot"}
	d.run(task.Satisfied, addTest, fixBug, finish)
	if pull := d.remote.Pulls()[0]; !pull.Draft || !slices.Contains(pull.Labels, "bot") {
		t.Errorf("pull request = %+v", pull)
	}
}

func TestAnIssueCanBeReadWithoutWriteAccess(t *testing.T) {
	d := newDesk(t)
	d.remote.Comment("reporter", 1, "It began last week.")
	d.options.DryRun = true
	for _, token := range []string{"", d.hub.PersonalToken("visitor")} {
		d.options.Settings.GitHub.Token = token
		d.run(task.Planned, finishAs(task.Planned, "A plan."))
	}
	contains(t, d.model.Requests()[1].Text(), "It began last week.")
}

func TestWhatGitHubRulesOutIsAnErrorBeforeAnySpend(t *testing.T) {
	for want, spoil := range map[string]func(*desk){
		"example/calc.sh#19 could not be read": func(d *desk) { d.options.IssueURL += "9" },
		"valid token":                          func(d *desk) { d.options.Settings.GitHub.Token = "expired" },
		`no branch "nope"`:                     func(d *desk) { d.options.Base = "nope" },
		"archived":                             func(d *desk) { d.remote.Archive() },
		"may not push":                         func(d *desk) { d.options.Settings.GitHub.Token = d.hub.PersonalToken("visitor") },
		"a writable directory":                 func(d *desk) { d.options.Settings.DataDir = filepath.Join(d.options.Path, "calc.sh") },
		"shares no history": func(d *desk) {
			d.git("checkout", "--orphan", "other")
			d.git("commit", "-m", "Begin again")
		},
		"may be private": func(d *desk) {
			d.git("commit", "--allow-empty", "-m", "Internal")
			d.git("remote", "set-url", "origin", "https://internal.test/example/calc.sh.git")
		},
	} {
		t.Run(want, func(t *testing.T) {
			d := newDesk(t)
			spoil(d)
			got, err := agent.WorkIssue(t.Context(), d.options.IssueURL, d.options)
			contains(t, fmt.Sprint(err), want)
			if got.Outcome != task.Failed || len(d.model.Requests()) > 0 {
				t.Errorf("%d model calls gave %+v", len(d.model.Requests()), got)
			}
		})
	}
}

// The program has its own main and its own model, and can import no internal package.
func TestTheLibraryWorksFromAnotherModule(t *testing.T) {
	const module = "github.com/agentfix/agentfix"
	d := newDesk(t)
	root, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for name, source := range map[string]string{"main.go": "../testdata/caller/main.go", "go.mod": "../go.mod", "go.sum": "../go.sum"} {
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
		{"run", ".", d.options.Path, d.options.Settings.DataDir},
	} {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir = dir
		if out, err = cmd.CombinedOutput(); err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, out)
		}
	}
	contains(t, string(out), "confined", "satisfied true [calc.sh tests/test_add.sh]")
	d.holds("calc.sh", fixed)
}
