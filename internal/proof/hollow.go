package proof

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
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
	if !suspect || ev.before.job.plain {
		return ev, nil
	}
	oldCode, newCode := c.decoys()
	for _, decoy := range []struct {
		tree  string
		files []git.File
		// tells is the outcome that gives a test away.
		tells testreport.Outcome
	}{{ev.tree, oldCode, testreport.Passed}, {c.after, newCode, testreport.Failed}} {
		// Behind a bare exit status, a linter may be what objects to the comments.
		if len(decoy.files) == 0 || !ev.found() || ev.byExit && decoy.tells == testreport.Failed || ev.before.Exit.TimedOut {
			continue
		}
		j := ev.before.job
		var err error
		if j.tree, err = rebuild(ctx, e.Repo, decoy.tree, nil, decoy.files); err != nil {
			return ev, err
		}
		j.changedFiles = c.changedFiles()
		run, err := e.run(ctx, j)
		if err != nil {
			return ev, err
		}
		ev = ev.keeping(func(t testreport.Test) bool {
			return run.outcome(t) != decoy.tells && (t.ID != otherSteps.ID || run.unexplained())
		})
	}
	if !ev.found() {
		e.fail(failsBefore, "The result of "+some(ids(found.subjects()))+" changes when only comments or documents do, or changes by chance. "+
			"A test that searches the source's text is no evidence: it has to run the code.", "")
	}
	return ev, nil
}

// decoys returns the old code with the change's words, and the new code with the words that it removed.
func (c *change) decoys() (oldCode, newCode []git.File) {
	for _, f := range c.source {
		edits := c.editsOf(f)
		switch {
		case len(edits) == 0 || slices.ContainsFunc(c.inline, func(other file) bool { return other.Path == f.Path }):
		case prose.MatchString(f.Path) && readerDocument.MatchString(f.Path):
			oldCode = append(oldCode, git.File{Path: f.Path, Content: []byte(f.new)})
		case !source.Known(f.Path, f.new), f.added() && (edits[0].acts() || path.Base(f.Path) == "__init__.py"):
		default:
			text, added, removed := f.old, "", ""
			for _, e := range slices.Backward(edits) {
				if !e.acts() {
					text = e.apply(text)
					continue
				}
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

var (
	call      = regexp.MustCompile(`(\w+)!?\(`)
	shellCall = regexp.MustCompile("(?m)(?:^|\\$\\(|[;&|`!]|\\b(?:if|then|do)\\b)\\s*([\\w./-]+)")
	// inspects matches the calls that define a test, assert something or look a name up, and so run none of the project's code.
	inspects = regexp.MustCompile(`(?i)^(test\w*|it|describe|suite|func|function|def|fn|if|then|fi|not|in|assert\w*|expect|to[A-Z]\w*|ok|is|` +
		`(not)?(deep)?(strict)?equal|fail\w*|fatalf?|errorf?|hasattr|getattr|callable|dir|vars|isinstance|isfunction|type(of)?|valueof|isnil|keys|includes|hasown\w*|` +
		`require|import(_module)?|respond_to|command|declare|typeset|exit|echo|source|set|grep|true|false|\.)$`)
)

// onlyCheckedName returns a name that a fix introduces, if its tests mention that name and run no code.
func (e *exam) onlyCheckedName(ev evidence) string {
	if e.claim.Kind == task.KindFeature && e.expected != task.KindFix || ev.before.job.plain {
		return ""
	}
	var tests strings.Builder
	for _, f := range e.change.testSide() {
		text, calls := ownLines(f, ev.tests), call
		if tripwire(f.Path, f.new) == tripwires[".sh"] {
			calls = shellCall
		}
		for _, match := range calls.FindAllStringSubmatch(text, -1) {
			if !inspects.MatchString(match[1]) && !slices.ContainsFunc(ev.tests, func(t testreport.Test) bool { return slices.Contains(t.Name, match[1]) }) {
				return ""
			}
		}
		tests.WriteString(text)
	}
	for _, f := range e.change.source {
		old := source.Declared(f.Path, f.old)
		for _, name := range source.Declared(f.Path, f.new) {
			if !slices.Contains(old, name) && mentions(tests.String(), name) {
				return name
			}
		}
	}
	return ""
}

// ownLines returns the code of the tests in a file or, when none can be named, the lines that the change adds to it.
func ownLines(f file, tests []testreport.Test) string {
	code := source.Code(f.Path, f.new)
	var text strings.Builder
	for _, t := range tests {
		text.WriteString(definition(f.Path, code, t))
	}
	if len(tests) == 0 {
		old := strings.Split(source.Code(f.Path, f.old), "\n")
		text.WriteString(strings.Join(filter(strings.Split(code, "\n"), func(line string) bool { return !slices.Contains(old, line) }), "\n"))
	}
	return text.String()
}
