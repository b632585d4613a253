package proof

import (
	"context"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
	"github.com/agentfix/agentfix/internal/source"
)

// dropTextSearches drops the tests that go by the source's words rather than by what it does:
// those that pass on the old code with the new words in comments, or fail on the new code with the old words.
func dropTextSearches(ctx context.Context, r *runner, c *change, after result, found evidence) (evidence, finding, error) {
	ev, j := found, found.before.job
	suspect := len(c.behaviorFiles()) == 0 || slices.ContainsFunc(c.filesWithTests(), func(f file) bool { return mayReadText(f.new) })
	if !suspect || ev.byCheckCommand() || ev.before.Exit.TimedOut {
		return ev, finding{}, nil
	}
	oldCode, newCode := commentVariants(c)
	if len(oldCode) > 0 {
		run, err := r.runWithFiles(ctx, j, ev.tree, oldCode)
		if err != nil {
			return ev, finding{}, err
		}
		ev = ev.keeping(func(t test) bool { return run.outcome(t) != lang.Passed })
	}
	if len(newCode) > 0 && ev.found() {
		run, err := r.runWithFiles(ctx, j, c.after, newCode)
		if err == nil && ev.byExit && run.unexplained() {
			// Behind a bare exit status, a linter may be what objects to the comments. It then does so with the base's tests too.
			var control result
			if control, err = r.runWithFiles(ctx, j, c.oldTests, newCode); control.unexplained() {
				run = after
			}
		}
		if err != nil {
			return ev, finding{}, err
		}
		ev = ev.keeping(func(t test) bool { return run.outcome(t) != lang.Failed })
	}
	if ev.found() {
		return ev, finding{}, nil
	}
	return ev, failsBefore.fail("The result of "+listTests(found.subjects())+" changes when only comments or documents do, or changes by chance. "+
		"A test that searches the source's text is no evidence: it has to run the code.", ""), nil
}

// commentVariants returns the old code with the added lines as comments, and the new code with the removed lines as comments.
func commentVariants(c *change) (oldCode, newCode []git.File) {
	for _, f := range c.source {
		edits := c.editsOf(f)
		switch {
		case len(edits) == 0 || slices.ContainsFunc(c.inline, func(other file) bool { return other.Path == f.Path }):
		case isOnlyForReaders(f.Path):
			oldCode = append(oldCode, textFile(f.Path, f.new))
		case !source.Known(f.Path, f.new):
			if commentsIn(f.Path) != nil && !f.added() && !slices.ContainsFunc(edits, edit.changesCode) {
				oldCode = append(oldCode, textFile(f.Path, f.new))
			}
		case f.added() && (edits[0].changesCode() && !isScript(f) || languages.Is(f.Path, lang.PackageMarker)):
		default:
			text, added, removed := f.old, "", ""
			for _, e := range slices.Backward(edits) {
				if !e.changesCode() {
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
	return textFile(file, text)
}

// withCommentsAt puts lines into the text as comments, for a test that searches only one function.
// It leaves the text alone where they might act: in a string, a continued line or markup.
func withCommentsAt(file, text string, at int, lines []string) string {
	var comments []string
	for _, line := range filter(lines, notBlank) {
		words := strings.TrimLeft(line, " \t")
		comments = append(comments, strings.TrimSuffix(line, words)+source.Comment(file, "", words))
	}
	if with := splice(text, at, 0, comments); allowsCommentAt(text, at) && slices.Equal(nonBlankCode(file, with), nonBlankCode(file, text)) {
		return with
	}
	return text
}
