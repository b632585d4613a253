package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/prompt"
	"github.com/agentfix/agentfix/internal/workspace"
)

// maxNestedRules bounds the AGENTS.md files in a prompt. The model is told to look for others itself.
const maxNestedRules = 20

// workPrompt gathers what a coder needs to know of the tree that it starts from.
func (p *Project) workPrompt(ctx context.Context, start, rejection string, setupErr *workspace.SetupError) (string, error) {
	files, err := p.repo.Files(ctx, start)
	if err != nil {
		return "", fmt.Errorf("reading the tree: %w", err)
	}
	defer files.Close()
	work := prompt.Work{
		Brief: p.brief, TestCommand: p.env.Plan.TestCommand(nil), Criteria: p.criteria,
		Unfinished: p.job.Unfinished, Conflicts: p.job.Conflicts, Rejection: rejection, Attempts: p.maxAttempts,
	}
	if p.env.SetupBuilds() {
		work.BuildCommand = p.env.Plan.Setup
	}
	for _, service := range p.env.Services() {
		work.Services = append(work.Services, service.String())
	}
	if setupErr != nil {
		work.SetupFailure = setupErr.Reason + "\n" + setupErr.Log
	}
	if work.Paths, err = files.Paths(); err != nil {
		return "", fmt.Errorf("listing the tree: %w", err)
	}
	if work.Nested, err = p.nestedRules(ctx, work.Paths); err != nil {
		return "", err
	}
	if p.job.Start != "" || p.job.Head != p.job.Base {
		if work.Diff, err = p.diff(ctx, start); err != nil {
			return "", err
		}
	}
	return work.Render(), nil
}

// nestedRules reads the AGENTS.md files, below the root, that govern any of the paths.
// They come from the base, so that a change cannot rewrite the rules that it is judged by.
func (p *Project) nestedRules(ctx context.Context, paths []string) ([]config.Document, error) {
	base, err := p.repo.Files(ctx, p.job.Base)
	if err != nil {
		return nil, fmt.Errorf("reading the base: %w", err)
	}
	defer base.Close()
	all, err := base.Paths()
	if err != nil {
		return nil, fmt.Errorf("listing the base: %w", err)
	}
	var documents []config.Document
	for _, name := range governing(all, paths, p.mentions) {
		known := slices.ContainsFunc(p.job.Policy.Guidance.Instructions, func(d config.Document) bool { return d.Path == name })
		// One that cannot be read is a link that leads out of the repository.
		if data, err := fs.ReadFile(base, name); err == nil && !known {
			documents = append(documents, config.Document{Path: name, Text: config.Text(data)})
		}
	}
	return documents, nil
}

// governing picks from all the nested AGENTS.md files above any of the paths:
// first those whose directory is mentioned, then the shallowest.
func governing(all, paths []string, mentioned func(dir string) bool) []string {
	var found []string
	rank, sorted := map[string]int{}, slices.Clone(paths)
	slices.Sort(sorted)
	for _, name := range all {
		dir, ok := strings.CutSuffix(name, "/AGENTS.md")
		if !ok {
			continue
		}
		if i, _ := slices.BinarySearch(sorted, dir+"/"); i < len(sorted) && strings.HasPrefix(sorted[i], dir+"/") {
			found = append(found, name)
			if !mentioned(dir) {
				rank[name] = strings.Count(name, "/")
			}
		}
	}
	slices.SortStableFunc(found, func(a, b string) int { return cmp.Compare(rank[a], rank[b]) })
	return found[:min(len(found), maxNestedRules)]
}

func (p *Project) mentions(dir string) bool {
	issue := p.job.Task.Issue
	return strings.Contains(p.job.Task.Instructions, dir) ||
		issue != nil && (strings.Contains(issue.Title, dir) || strings.Contains(issue.Body, dir))
}

// diff is the whole change from the base to tree, for reading.
func (p *Project) diff(ctx context.Context, tree string) (string, error) {
	diff, err := p.repo.Diff(ctx, p.job.Base, tree)
	if err != nil {
		return "", fmt.Errorf("reading the diff: %w", err)
	}
	return string(diff), nil
}

// currentDiff shows a fresh conversation what the workspace holds.
func (c *Coder) currentDiff(ctx context.Context) (string, error) {
	snapshot, err := c.workspace.Snapshot(ctx)
	if problem, ok := errors.AsType[*task.Problem](err); ok {
		return "The diff cannot be shown. " + problem.Error(), nil
	}
	if err != nil {
		return "", err
	}
	diff, err := c.Project.diff(ctx, snapshot.Tree)
	return prompt.Diff(diff), err
}
