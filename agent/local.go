package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
)

// local is one run on a person's checkout.
type local struct {
	Options
	id string

	// The rest is filled in by prepare.
	settings      config.Settings
	checkout      git.Checkout
	mirror        *git.Repo
	releaseMirror func()
	agent         *Agent
	job           Job
	notes         []string
	// superseded are the records of earlier runs' saved work on the same task.
	superseded []string
	// issue is zero for work that starts from a prompt.
	issue  issueAddress
	author github.User
	// publisher is nil unless a pull request is wanted.
	publisher *publish.Publisher
}

func (l *local) wantsPull() bool { return !l.NoPR && !l.DryRun }

// prepare makes the job. What is wrong on this machine is found before GitHub is asked anything.
func (l *local) prepare(ctx context.Context, workflow string) (err error) {
	if l.Settings != nil {
		l.settings = *l.Settings
	} else if l.settings, err = config.Load(config.LoadOptions{}); err != nil {
		return err
	}
	if l.IssueURL != "" {
		if l.issue, err = parseIssueURL(l.IssueURL, &l.settings.GitHub); err != nil {
			return err
		}
	}
	l.job = Job{Observer: l.OnEvent, attended: true, Task: task.Task{
		Workflow: workflow, Instructions: strings.TrimSpace(l.Prompt), Rubric: l.Rubric, PlanOnly: l.DryRun,
	}}
	if err := l.readCheckout(ctx); err != nil {
		return err
	}
	if err := l.checkRequest(); err != nil {
		return err
	}
	if l.agent, err = New(ctx, l.settings, WithModel(l.Model)); err != nil {
		if problem, ok := asProblem(err); ok {
			problem.Remedy += " Or, only if you trust the repository and the request, use --no-sandbox."
		}
		return err
	}
	if l.IssueURL != "" {
		if err := l.readIssue(ctx); err != nil {
			return err
		}
	}
	if l.wantsPull() {
		return l.findBase(ctx)
	}
	if origin, sure, _ := target(l.checkout.Origin, repository{}, l.settings.GitHub.ServerURL); sure {
		l.job.RemoteURL = l.client(origin).GitURL() // for submodules
	}
	return nil
}

func findCheckout(ctx context.Context, path string) (git.Checkout, error) {
	path = cmp.Or(path, ".")
	checkout, err := git.FindCheckout(ctx, path)
	if errors.Is(err, exec.ErrNotFound) {
		return checkout, &task.Problem{Reason: "The git program was not found.", Remedy: "Install git 2.38 or later."}
	}
	if err != nil && strings.Contains(err.Error(), "dubious ownership") {
		return checkout, &task.Problem{
			Reason: fmt.Sprintf("The checkout at %q belongs to another user, so git refuses to read it.", path),
			Remedy: "Run agentfix as its owner, or add it to git's safe.directory.",
		}
	}
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return checkout, &task.Problem{
			Reason: fmt.Sprintf("The path %q is not a git checkout (%s).", path, cause),
			Remedy: "Run agentfix inside one, or name one with --path.",
		}
	}
	return checkout, nil
}

// readCheckout copies the checkout into a mirror of our own, and reads the policy there.
func (l *local) readCheckout(ctx context.Context) (err error) {
	if l.checkout, err = findCheckout(ctx, l.Path); err != nil {
		return err
	}
	// Work that is pushed shares no cache with work that has seen uncommitted files.
	l.job.Key = "files of " + l.checkout.Root
	if l.wantsPull() {
		l.job.Key = "commits of " + l.checkout.Root
	}
	if err := l.holdMirror(ctx); err != nil {
		return &task.Problem{
			Reason: "The data directory cannot be used: " + clause(err.Error()) + ".",
			Remedy: "Set AGENTFIX_DATA_DIR to a writable directory.",
		}
	}
	copied, err := l.copyCheckout(ctx)
	if err != nil {
		return &task.Problem{
			Reason: "The checkout could not be copied: " + clause(err.Error()) + ".",
			Remedy: "Make sure that it has a commit, and that git status works in it.",
		}
	}
	l.job.GitDir, l.job.Head, l.job.Base, l.job.BaseBranch = l.mirror.Dir, copied.commit, copied.commit, "base"
	files, err := l.mirror.Files(ctx, l.job.Head)
	if err != nil {
		return err
	}
	defer files.Close()
	if err := l.forgetHiddenFiles(files, copied.shown); err != nil {
		return fmt.Errorf("noting the untracked files: %w", err)
	}
	if len(copied.hidden) > 0 {
		l.note("These untracked files may be private, so they are left out: %s. To include one, use git add -N.", some(copied.hidden))
	}
	l.noteUnreadPolicy(files)
	if l.Base != "" && !l.wantsPull() {
		l.note("With no pull request to open, the work starts from the checkout as it stands, not from the branch %s.", l.Base)
	}
	l.job.Policy, err = config.LoadPolicy(files)
	l.job.Policy.PullRequest.Force(l.settings.Server.ForceDraft, l.settings.Server.PullLabels)
	return err
}

// noteUnreadPolicy names the checkout's files under .ai that are missing from the copy, or differ there.
func (l *local) noteUnreadPolicy(copied fs.FS) {
	onDisk := os.DirFS(l.checkout.Root)
	names, _ := doublestar.Glob(onDisk, ".ai/{config.yaml,config.yml,rubric.md,{prompts,rules,workflows}/*.md}") // It fails only on a bad pattern.
	names = slices.DeleteFunc(names, func(name string) bool {
		if info, err := fs.Lstat(onDisk, name); err != nil || !info.Mode().IsRegular() {
			return true // A link may lead anywhere.
		}
		used, err := fs.ReadFile(copied, name)
		saved, _ := fs.ReadFile(onDisk, name)
		return err == nil && config.Text(used) == config.Text(saved)
	})
	if slices.Sort(names); len(names) > 0 {
		l.note("These are not committed, so they are not read as they stand: %s.", some(names))
	}
}

func (l *local) checkRequest() error {
	workflow, err := findWorkflow(l.job.Policy, l.job.Task.Workflow)
	if err != nil {
		return err
	}
	if workflow.BuiltIn && l.IssueURL == "" && l.job.Task.Instructions == "" {
		return &task.Problem{
			Reason: fmt.Sprintf("The workflow %s needs something to work on.", workflow.Name),
			Remedy: "Give it an issue with --issue, or words with --prompt.",
		}
	}
	if l.Model == nil {
		if _, _, err := l.settings.Models.Choose(l.job.Policy.Provider); err != nil {
			return err
		}
	}
	if l.wantsPull() && l.settings.GitHub.Token == "" {
		return &task.Problem{
			Reason: "A pull request cannot be opened without a token.",
			Remedy: "Set GITHUB_TOKEN, or use --no-pr to change the checkout instead.",
		}
	}
	return nil
}

// note says something now, while there is time to stop, and again in the result.
func (l *local) note(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	l.notes = append(l.notes, text)
	l.OnEvent.Emit(task.Event{Kind: task.EventNote, Text: text})
}

func (l *local) close() {
	if l.agent != nil {
		_ = l.agent.Close() // the next run's sweep removes what is left
	}
	if l.releaseMirror != nil {
		l.releaseMirror()
	}
}
