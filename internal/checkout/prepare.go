package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/engine"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
)

// prepare makes the job. What is wrong on this machine is found before GitHub is asked anything.
func (r *run) prepare(ctx context.Context, workflow string, options Options) (err error) {
	var settings config.Settings
	if options.Settings != nil {
		settings = *options.Settings
	} else if settings, err = config.Load(config.LoadOptions{}); err != nil {
		return err
	}
	pull := &pullTarget{draft: options.Draft}
	if options.IssueURL != "" {
		if pull.issue, err = parseIssueURL(options.IssueURL, &settings.GitHub); err != nil {
			return err
		}
	}
	r.job = engine.Job{Observer: options.OnEvent, Task: task.Task{
		Workflow: workflow, Instructions: strings.TrimSpace(options.Prompt), Rubric: options.Rubric, PlanOnly: options.DryRun,
	}}
	if err := r.readCheckout(ctx, settings, options); err != nil {
		return err
	}
	if err := checkRequest(r.job, settings, options); err != nil {
		return err
	}
	if r.engine, err = engine.New(ctx, settings); err != nil {
		if problem, ok := errors.AsType[*task.Problem](err); ok {
			problem.Remedy += " Or, only if you trust the repository and the request, use --no-sandbox."
		}
		return err
	}
	r.engine.Model, r.engine.Attended = options.Model, true
	r.patches = &patchStore{dir: filepath.Join(settings.DataDir, "patches"), runID: r.id, mirror: r.source.mirror, notes: r.notes}
	if options.IssueURL != "" {
		if r.job.Task.Issue, pull.author, err = readIssue(ctx, settings.GitHub, pull.issue, r.notes); err != nil {
			return err
		}
	}
	if options.wantsPull() {
		r.pull, pull.history = pull, history{checkout: r.source.checkout, mirror: r.source.mirror, notes: r.notes}
		return pull.findBase(ctx, settings, options, &r.job)
	}
	r.useOrigin(ctx, settings)
	return nil
}

// useOrigin says where the checkout's submodules are.
func (r *run) useOrigin(ctx context.Context, settings config.Settings) {
	if origin, sure, _ := pickRepository(r.source.checkout.Origin, repoName{}, settings.GitHub.ServerURL); sure {
		useRemote(ctx, settings, origin.client(settings.GitHub), &r.job)
	}
}

// useRemote tells a job where its Git LFS files and dependencies are. The person's token stays on the host.
func useRemote(ctx context.Context, settings config.Settings, api *github.Repo, job *engine.Job) {
	job.RemoteURL, job.Token = api.GitURL(), api.Token
	if len(settings.Sandbox.PrivateDependencies) == 0 {
		return
	}
	if live, err := api.Get(ctx); err == nil && live.Private {
		job.DependencyToken = func(ctx context.Context, _ string, renew bool) (string, error) { return api.Token(ctx, renew) }
	}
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
func (r *run) readCheckout(ctx context.Context, settings config.Settings, options Options) error {
	checkout, err := findCheckout(ctx, options.Path)
	if err != nil {
		return err
	}
	r.job.Checkout = checkout.Root
	r.source = &copier{checkout: checkout, settings: settings, runKey: "run " + r.id, committedOnly: options.wantsPull()}
	if err := r.source.open(ctx); err != nil {
		return &task.Problem{
			Reason: "The data directory cannot be used: " + engine.Clause(err.Error()) + ".",
			Remedy: "Set AGENTFIX_DATA_DIR to a writable directory.",
		}
	}
	copied, err := r.source.copy(ctx)
	if err != nil {
		return &task.Problem{
			Reason: "The checkout could not be copied: " + engine.Clause(err.Error()) + ".",
			Remedy: "Make sure that it has a commit, and that git status works in it.",
		}
	}
	job := &r.job
	job.GitDir, job.Head, job.Base, job.BaseBranch = r.source.mirror.Dir, copied.commit, copied.commit, "base"
	files, err := r.source.mirror.Files(ctx, job.Head)
	if err != nil {
		return err
	}
	defer files.Close()
	if job.Key, err = r.source.cacheKey(files, copied.shown); err != nil {
		return fmt.Errorf("noting the untracked files: %w", err)
	}
	if len(copied.hidden) > 0 {
		r.notes.add("These untracked files may be private, so they are left out: %s. To include one, use git add -N.", engine.ShortList(copied.hidden))
	}
	if names := unreadPolicyFiles(os.DirFS(checkout.Root), files); len(names) > 0 {
		r.notes.add("These are not committed, so they are not read as they stand: %s.", engine.ShortList(names))
	}
	if options.Base != "" && !options.wantsPull() {
		r.notes.add("With no pull request to open, the work starts from the checkout as it stands, not from the branch %s.", options.Base)
	}
	job.Policy, err = config.LoadPolicy(files)
	job.Policy.PullRequest.Force(settings.Server.ForceDraft, settings.Server.PullLabels)
	return err
}

// unreadPolicyFiles returns the checkout's files under .ai that are missing from the copy, or differ there.
func unreadPolicyFiles(onDisk, copied fs.FS) []string {
	names, _ := doublestar.Glob(onDisk, ".ai/{config.yaml,config.yml,rubric.md,{prompts,rules,workflows}/*.md}") // It fails only on a bad pattern.
	names = slices.DeleteFunc(names, func(name string) bool {
		if info, err := fs.Lstat(onDisk, name); err != nil || !info.Mode().IsRegular() {
			return true // A link may lead anywhere.
		}
		used, err := fs.ReadFile(copied, name)
		saved, _ := fs.ReadFile(onDisk, name)
		return err == nil && config.Text(used) == config.Text(saved)
	})
	slices.Sort(names)
	return names
}

// checkRequest finds what is missing from a request, with no network and no sandbox.
func checkRequest(job engine.Job, settings config.Settings, options Options) error {
	workflow, err := engine.FindWorkflow(job.Policy, job.Task.Workflow)
	if err != nil {
		return err
	}
	if workflow.BuiltIn && options.IssueURL == "" && job.Task.Instructions == "" {
		return &task.Problem{
			Reason: fmt.Sprintf("The workflow %s needs something to work on.", workflow.Name),
			Remedy: "Give it an issue with --issue, or words with --prompt.",
		}
	}
	if options.Model == nil {
		if _, _, err := settings.Models.Choose(job.Policy.Provider); err != nil {
			return err
		}
	}
	if options.wantsPull() && settings.GitHub.Token == "" {
		return &task.Problem{
			Reason: "A pull request cannot be opened without a token.",
			Remedy: "Set GITHUB_TOKEN, or use --no-pr to change the checkout instead.",
		}
	}
	return nil
}
