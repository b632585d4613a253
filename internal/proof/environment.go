package proof

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/lang"
)

const environmentRemedy = "Give the tests what they need with `setup_command` or `service_command` in `.ai/config.yaml`."

// findEnvironmentGap looks for something that the sandbox lacks, for want of which a green suite would mean nothing.
func findEnvironmentGap(c *change, seen *results, content missingContent) (*doubt, error) {
	base, after := seen.base, seen.after
	if len(content.tests) > 0 {
		return &doubt{
			Reason: "These cannot pass here: " + listTests(content.tests) + ". They use " + listSome(content.paths) + ", " + content.where + ".",
			Remedy: "Run those tests yourself, or let your CI run them, before you merge.",
			Log:    failureLog(after, content.tests),
		}, nil
	}
	if base.unexplained() && after.unexplained() {
		return &doubt{
			Reason: "With and without the change, " + cmp.Or(after.OtherFailure, unreportedSteps.ID) + " fails, and there is only its exit status to go by.",
			Remedy: "Repair the failing tests, or set a `test_command` in `.ai/config.yaml` that passes here or writes JUnit XML.",
			Log:    after.Log,
		}, nil
	}
	cannotRun := func(t test) bool {
		return !base.passed(t) && after.has(t) && !after.passed(t) && blamesEnvironment(after.byID[t.ID])
	}
	if !slices.ContainsFunc(base.Tests, cannotRun) {
		return nil, nil
	}
	groups, err := testsAround(c, base.Tests)
	for _, tests := range groups {
		if len(tests) > 0 && all(tests, cannotRun) {
			return &doubt{
				Reason: "The tests around the changed code cannot run here: " + listTests(tests) + ".",
				Remedy: environmentRemedy,
				Log:    failureLog(after, tests),
			}, nil
		}
	}
	return nil, err
}

// testsAround groups the base's tests by the changed file that they belong to.
func testsAround(c *change, tests []test) ([][]test, error) {
	groups := [][]test{tests}
	imports := c.baseFiles.importsOf(tests)
	for _, f := range c.tests {
		groups = append(groups, filter(tests, func(t test) bool { return defines(f.Path, f.old, t) }))
	}
	for _, f := range filter(c.source, isCode) {
		named, sibling := testsNamedAfter(f, tests), siblingTestFile(f.Path)
		if sibling == "" {
			groups = append(groups, named, testsImporting(f, tests, imports))
			continue
		}
		content, err := c.baseFiles.ReadFile(sibling)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		groups = append(groups, named, filter(named, func(t test) bool { return defines(sibling, string(content), t) }))
	}
	return groups, nil
}

// testsImporting are the tests whose file imports a source file.
func testsImporting(f file, tests []test, imports map[string]string) []test {
	return filter(tests, func(t test) bool { return strings.Contains(imports[t.Path], words(stem(f.Path))) })
}

// missingContent is what the checkout lacks through no fault of the change, and the tests that need it.
type missingContent struct {
	// where says why the paths are missing, to follow them in a sentence.
	where string
	paths []string
	tests []test
}

var lfsPointer = regexp.MustCompile(`git-lfs\.github\.com|oid sha256:|version https:`)

// findMissingContent looks for tests that do not pass because a file is only a Git LFS pointer, or a submodule is empty.
func findMissingContent(ctx context.Context, repo *git.Repo, c *change, seen *results, missingSubmodules []string) (missingContent, error) {
	suspects := except(seen.after.failures(), seen.workedOnBase)
	if len(suspects) == 0 {
		return missingContent{}, nil
	}
	tree := c.afterFiles
	stored, err := repo.LFSFiles(ctx, c.after)
	if err != nil {
		return missingContent{}, fmt.Errorf("looking for Git LFS files: %w", err)
	}
	var pointers []string
	for _, f := range stored {
		if !repo.HasLFS(f.LFSObject) {
			pointers = append(pointers, f.Path)
		}
	}

	// cluesOf is a test's failure and its files. Without a test to go by, it is the log and every test file.
	cluesOf := func(t test) string {
		text, files := t.Message, tree.filesOf(t)
		if t.ID == unreportedSteps.ID {
			text, files = seen.after.Log, filter(tree.paths, c.plan.IsTest)
		}
		return text + "\n" + strings.Join(collect(files, tree.read), "\n")
	}
	for _, found := range []missingContent{
		{where: "stored in Git LFS, and could not be fetched", paths: pointers},
		{where: "a submodule that could not be fetched", paths: missingSubmodules},
	} {
		if len(found.paths) == 0 {
			continue
		}
		var needed []string
		for _, t := range suspects {
			text := cluesOf(t)
			its := filter(found.paths, func(p string) bool { return strings.Contains(text, path.Base(p)) })
			if len(its) == 0 && seen.base.outcome(t).Red() {
				// A test may list a directory, or build the file's name.
				its = filter(found.paths, func(p string) bool {
					return mentions(text, path.Base(path.Dir(p))) && c.plan.IsTest(p) || lfsPointer.MatchString(text)
				})
			}
			if len(its) > 0 {
				found.tests, needed = append(found.tests, t), append(needed, its...)
			}
		}
		if found.paths = lang.Distinct(needed); len(found.tests) > 0 {
			return found, nil
		}
	}
	return missingContent{}, nil
}
