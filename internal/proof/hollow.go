package proof

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/source"
	"github.com/agentfix/agentfix/internal/testreport"
)

var (
	// readsText matches ways for a test to get at a file's text. Without one, the runs that look for it are spared.
	readsText = regexp.MustCompile(`(?i)open|read|source|grep|\b(cat|awk|sed|head|tail)\b|toString|String\(|__doc__|getdoc|include_str|embed|linecache|\$\(<`)
	// readerDocument matches documents that no program is expected to load.
	readerDocument = regexp.MustCompile(`(?i)^([^/]*|docs?/.*)$`)
)

// withoutTextSearches drops the tests that go by the source's words rather than by what it does:
// those that pass on the old code with the new words in comments, or fail on the new code with the old words.
func (e *exam) withoutTextSearches(ctx context.Context, ev evidence) (evidence, error) {
	c, found := e.change, ev
	suspect := len(c.acting()) == 0 || slices.ContainsFunc(c.testSide(), func(f file) bool { return readsText.MatchString(f.new) })
	if !suspect || ev.before.job.plain || ev.before.Exit.TimedOut {
		return ev, nil
	}
	oldCode, newCode := c.decoys()
	if len(oldCode) > 0 {
		run, err := e.runWithFiles(ctx, ev.before.job, ev.tree, oldCode)
		if err != nil {
			return ev, err
		}
		ev = ev.keeping(func(t testreport.Test) bool { return run.outcome(t) != testreport.Passed })
	}
	if len(newCode) > 0 && ev.found() {
		run, err := e.runWithFiles(ctx, ev.before.job, c.after, newCode)
		if err == nil && ev.byExit && run.unexplained() {
			// Behind a bare exit status, a linter may be what objects to the comments. It then does so with the base's tests too.
			var control result
			if control, err = e.runWithFiles(ctx, ev.before.job, c.original, newCode); control.unexplained() {
				run = e.after
			}
		}
		if err != nil {
			return ev, err
		}
		ev = ev.keeping(func(t testreport.Test) bool { return run.outcome(t) != testreport.Failed })
	}
	if !ev.found() {
		e.fail(failsBefore, "The result of "+some(ids(found.subjects()))+" changes when only comments or documents do, or changes by chance. "+
			"A test that searches the source's text is no evidence: it has to run the code.", "")
	}
	return ev, nil
}

// runWithFiles runs a job on a tree in which some files are replaced.
func (e *exam) runWithFiles(ctx context.Context, j job, tree string, files []git.File) (_ result, err error) {
	if j.tree, err = rebuild(ctx, e.Repo, tree, nil, files); err != nil {
		return result{}, err
	}
	j.changedFiles = e.change.changedFiles()
	return e.run(ctx, j)
}

// decoys returns the old code with the change's words, and the new code with the words that it removed.
func (c *change) decoys() (oldCode, newCode []git.File) {
	for _, f := range c.source {
		edits := c.editsOf(f)
		switch {
		case len(edits) == 0 || slices.ContainsFunc(c.inline, func(other file) bool { return other.Path == f.Path }):
		case prose.MatchString(f.Path) && readerDocument.MatchString(f.Path):
			oldCode = append(oldCode, git.File{Path: f.Path, Content: []byte(f.new)})
		case !source.Known(f.Path, f.new):
			if commentsIn(f.Path) != nil && !f.added() && !slices.ContainsFunc(edits, edit.acts) {
				oldCode = append(oldCode, git.File{Path: f.Path, Content: []byte(f.new)})
			}
		case f.added() && (edits[0].acts() && !isScript(f) || path.Base(f.Path) == "__init__.py"):
		default:
			text, added, removed := f.old, "", ""
			for _, e := range slices.Backward(edits) {
				if !e.acts() {
					text = e.apply(text)
					continue
				}
				text = withCommentsAt(f.Path, text, e.oldAt, e.added)
				added, removed = strings.Join(e.added, "")+added, strings.Join(e.removed, "")+removed
			}
			oldCode = append(oldCode, withComment(f.Path, text, added))
			if removed != "" {
				newCode = append(newCode, withComment(f.Path, f.new, removed))
			}
		}
	}
	return oldCode, newCode
}

func withComment(file, text, words string) git.File {
	if words != "" {
		text += "\n" + source.Comment(file, text, words)
	}
	return git.File{Path: file, Content: []byte(text)}
}

// withCommentsAt puts lines into the text as comments, for a test that searches only one function.
// It leaves the text alone where they might act: in a string, a continued line or markup.
func withCommentsAt(file, text string, at int, lines []string) string {
	var comments []string
	for _, line := range filter(lines, notBlank) {
		words := strings.TrimLeft(line, " \t")
		comments = append(comments, strings.TrimSuffix(line, words)+source.Comment(file, "", words))
	}
	code := func(text string) []string { return filter(codeLines(file, text), notBlank) }
	continued := at > 0 && strings.HasSuffix(strings.TrimSpace(strings.SplitAfter(text, "\n")[at-1]), `\`)
	if with := splice(text, at, 0, comments); !continued && !strings.Contains(text, "</") && slices.Equal(code(with), code(text)) {
		return with
	}
	return text
}
