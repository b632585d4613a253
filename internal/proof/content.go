package proof

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/testreport"
)

// missingContent is what the checkout lacks through no fault of the change, and the tests that need it.
type missingContent struct {
	// where says why the paths are missing, to follow them in a sentence.
	where string
	paths []string
	tests []testreport.Test
}

var lfsPointer = regexp.MustCompile(`git-lfs\.github\.com|oid sha256:|version https:`)

// findMissingContent looks for tests that do not pass because a file is only a Git LFS pointer, or a submodule is empty.
func (e *exam) findMissingContent(ctx context.Context) (missingContent, error) {
	suspects := filter(e.after.failures(), func(t testreport.Test) bool { return !e.workedOnBase(t) })
	if len(suspects) == 0 {
		return missingContent{}, nil
	}
	texts, err := openTestTexts(ctx, e.Repo, e.change.after)
	if err != nil {
		return missingContent{}, err
	}
	defer texts.Close()
	var pointers []string
	if slices.ContainsFunc(texts.paths, func(p string) bool {
		return path.Base(p) == ".gitattributes" && strings.Contains(texts.read(p), "filter=lfs")
	}) {
		filters, err := e.Repo.Attribute(ctx, e.change.after, "filter", texts.paths)
		if err != nil {
			return missingContent{}, fmt.Errorf("looking for Git LFS paths: %w", err)
		}
		pointers = filter(texts.paths, func(p string) bool { return filters[p] == "lfs" })
	}

	// said is a test's failure and its files. Without a test to go by, it is the log and every test file.
	said := func(t testreport.Test) string {
		parts, files := []string{t.Message}, texts.home(t)
		if t.ID == otherSteps.ID {
			parts, files = []string{e.after.Log}, filter(texts.paths, e.Plan.IsTest)
		}
		for _, file := range files {
			parts = append(parts, texts.read(file))
		}
		return strings.Join(parts, "\n")
	}
	for _, found := range []missingContent{
		{where: "stored in Git LFS, which agentfix does not fetch", paths: pointers},
		{where: "a submodule that could not be fetched", paths: e.Env.MissingSubmodules()},
	} {
		var needed []string
		for _, t := range filter(suspects, func(testreport.Test) bool { return len(found.paths) > 0 }) {
			text := said(t)
			its := filter(found.paths, func(p string) bool { return strings.Contains(text, path.Base(p)) })
			if len(its) == 0 && e.base.outcome(t).Red() {
				// A test may list a directory, or build the file's name.
				its = filter(found.paths, func(p string) bool {
					return mentions(text, path.Base(path.Dir(p))) && e.Plan.IsTest(p) || lfsPointer.MatchString(text)
				})
			}
			if len(its) > 0 {
				found.tests, needed = append(found.tests, t), append(needed, its...)
			}
		}
		if found.paths = distinct(needed); len(found.tests) > 0 {
			return found, nil
		}
	}
	return missingContent{}, nil
}

func (m missingContent) doubt(after result) *doubt {
	return &doubt{
		Reason: "These cannot pass here: " + some(ids(m.tests)) + ". They use " + some(m.paths) + ", " + m.where + ".",
		Remedy: "Run those tests yourself, or let your CI run them, before you merge.",
		Log:    explain(after, m.tests),
	}
}
