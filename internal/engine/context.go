package engine

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/prompt"
)

// maxNestedRules bounds the AGENTS.md files in a prompt. The model is told to look for others itself.
const maxNestedRules = 20

// workPrompt gathers what the worker needs to know of the repository.
func (t *turn) workPrompt(ctx context.Context) (string, error) {
	files, err := t.repo.Files(ctx, t.startTree)
	if err != nil {
		return "", fmt.Errorf("reading the tree: %w", err)
	}
	defer files.Close()
	work := prompt.Work{
		Brief: t.brief, TestCommand: t.plan.TestCommand(nil), Criteria: t.criteria,
		Unfinished: t.Unfinished, Conflicts: t.Conflicts, Rejection: t.ledger.Rejection, Attempts: t.maxAttempts,
	}
	if t.env.SetupBuilds() {
		work.BuildCommand = t.plan.Setup
	}
	if w := t.workspace; w != nil && w.SetupErr != nil {
		work.SetupFailure = w.SetupErr.Reason + "\n" + w.SetupErr.Log
	}
	if work.Paths, err = files.Paths(); err != nil {
		return "", fmt.Errorf("listing the tree: %w", err)
	}
	if work.Nested, err = t.nestedRules(ctx, work.Paths); err != nil {
		return "", err
	}
	if t.Start != "" || t.Head != t.Base {
		if work.Diff, err = t.diff(ctx, t.startTree); err != nil {
			return "", err
		}
	}
	return work.Render(), nil
}

// nestedRules reads the AGENTS.md files, below the root, that govern any of the paths.
// They come from the base, so that a change cannot rewrite the rules that it is judged by.
func (t *turn) nestedRules(ctx context.Context, paths []string) ([]config.Document, error) {
	base, err := t.repo.Files(ctx, t.Base)
	if err != nil {
		return nil, fmt.Errorf("reading the base: %w", err)
	}
	defer base.Close()
	all, err := base.Paths()
	if err != nil {
		return nil, fmt.Errorf("listing the base: %w", err)
	}
	var documents []config.Document
	for _, name := range governing(all, paths, t.mentions) {
		known := slices.ContainsFunc(t.Policy.Guidance.Instructions, func(d config.Document) bool { return d.Path == name })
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

func (t *turn) mentions(dir string) bool {
	issue := t.Task.Issue
	return strings.Contains(t.Task.Instructions, dir) ||
		issue != nil && (strings.Contains(issue.Title, dir) || strings.Contains(issue.Body, dir))
}

// diff is the whole change from the base to tree, for reading.
func (t *turn) diff(ctx context.Context, tree string) (string, error) {
	diff, err := t.repo.Diff(ctx, t.Base, tree)
	if err != nil {
		return "", fmt.Errorf("reading the diff: %w", err)
	}
	return string(diff), nil
}

// currentDiff shows a fresh conversation what the workspace holds.
func (t *turn) currentDiff(ctx context.Context) (string, error) {
	snapshot, err := t.workspace.Snapshot(ctx)
	if problem, ok := asProblem(err); ok {
		return "The diff cannot be shown. " + problem.Error(), nil
	}
	if err != nil {
		return "", err
	}
	diff, err := t.diff(ctx, snapshot.Tree)
	return prompt.Diff(diff), err
}
