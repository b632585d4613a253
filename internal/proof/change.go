package proof

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
	"github.com/agentfix/agentfix/internal/source"
)

// file is one changed path.
type file struct {
	git.Change
	// old and new are empty for a side that is missing or not a regular file, and for a large file.
	old, new string
	large    bool
	// trusted is, for a harness file, what may be kept of its new content.
	trusted string
}

func (f file) added() bool    { return f.Status == 'A' }
func (f file) deleted() bool  { return f.Status == 'D' }
func (f file) modified() bool { return f.Status == 'M' }

// change is the difference from the base, and the trees that the proof makes of its parts.
type change struct {
	plan  ecosystem.Plan
	paths []string
	// Each path is in one of these. Harness files decide what the test command runs.
	tests, harness, source []file
	// inline holds the source files whose own tests changed.
	inline []file
	// edits are the blocks of changed lines in the source files.
	edits []edit

	base, after string
	// baseFiles and afterFiles read those two trees.
	baseFiles, afterFiles *treeFiles
	// before is the base with the change's tests.
	before string
	// oldHarness is the change with the base's harness.
	oldHarness string
	// oldTests is the change with the base's harness and the base's tests.
	oldTests string
}

// readChange sorts the files that differ between two trees into tests, harness and source.
func readChange(ctx context.Context, in Input, base, after *treeFiles) (*change, error) {
	c := &change{plan: in.Plan, base: base.Tree(), after: after.Tree(), baseFiles: base, afterFiles: after}
	files, err := c.readFiles(ctx, in.Repo)
	if err != nil {
		return nil, err
	}
	product := c.importedByProduct(files)
	for _, f := range files {
		c.paths = append(c.paths, f.Path)
		switch {
		case in.Plan.IsHarness(f.Path) || changesRunnerHooks(f):
			f.trusted = trustedHarness(f, files)
			c.harness = append(c.harness, f)
		case in.Plan.IsTest(f.Path) && !slices.Contains(product, f.Path) || isLoadedByRunner(f.Path):
			c.tests = append(c.tests, f)
		default:
			c.source = append(c.source, f)
		}
	}
	if c.edits, err = readEdits(ctx, in.Repo, c); err != nil {
		return nil, err
	}
	return c, c.makeTrees(ctx, in.Repo)
}

// importedByProduct returns the files that only look like tests. An old file must have been imported
// on the base, or importing a test's helper would be a way to rewrite it undeclared.
func (c *change) importedByProduct(files []file) (product []string) {
	for tree, added := range map[*treeFiles]bool{c.baseFiles: false, c.afterFiles: true} {
		candidates := pathsOf(filter(files, func(f file) bool {
			return f.added() == added && c.plan.IsTest(f.Path) && source.Known(f.Path, f.old+f.new) && len(definedTests(f.Path, f.old+f.new)) == 0
		}))
		if len(candidates) > 0 {
			product = append(product, source.Imported(tree.FS, tree.paths, candidates, c.isTestOrHarness)...)
		}
	}
	return product
}

func (c *change) isTestOrHarness(path string) bool {
	return c.plan.IsTest(path) || c.plan.IsHarness(path)
}

// reclassify counts as tests the files that no convention covers, but that a runner found tests in.
// Source files can hold tests too, so the name must agree, and doctests do not count.
func (c *change) reclassify(ctx context.Context, repo *git.Repo, tests []test) error {
	holdsTests := func(f file) bool {
		return suggestsTests(path.Base(f.Path)) && !languages.Regexp(lang.Doctest).MatchString(f.old) &&
			slices.ContainsFunc(tests, func(t test) bool { return t.Path == f.Path })
	}
	found := filter(c.source, holdsTests)
	if len(found) == 0 {
		return nil
	}
	c.tests, c.source = append(c.tests, found...), slices.DeleteFunc(c.source, holdsTests)
	c.edits = slices.DeleteFunc(c.edits, func(e edit) bool { return holdsTests(e.file) })
	return c.makeTrees(ctx, repo)
}

// maxFileRead is the size above which a file is moved between trees without being looked into.
const maxFileRead = 4 << 20

func (c *change) readFiles(ctx context.Context, repo *git.Repo) ([]file, error) {
	changes, err := repo.Changes(ctx, c.base, c.after)
	if err != nil {
		return nil, err
	}
	before, after := c.baseFiles, c.afterFiles
	isLarge := func(tree fs.FS, path string) bool {
		info, err := fs.Lstat(tree, path)
		return err == nil && info.Size() > maxFileRead
	}
	read := func(tree fs.FS, f file, mode git.Mode) string {
		if !mode.Regular() || f.large {
			return ""
		}
		content, readErr := fs.ReadFile(tree, f.Path)
		err = errors.Join(err, readErr)
		return string(content)
	}
	files := make([]file, len(changes))
	for i, change := range changes {
		f := file{Change: change, large: isLarge(before, change.Path) || isLarge(after, change.Path)}
		f.old, f.new = read(before, f, f.OldMode), read(after, f, f.Mode)
		files[i] = f
	}
	return files, err
}

func (c *change) makeTrees(ctx context.Context, repo *git.Repo) (err error) {
	c.inline = nil
	var newInline, oldInline, partlyRestored []git.File
	for _, f := range c.source {
		if withNew, withOld := swapInlineTests(f, c.edits); withNew != f.old || withOld != f.new {
			c.inline = append(c.inline, f)
			newInline = append(newInline, textFile(f.Path, withNew))
			oldInline = append(oldInline, textFile(f.Path, withOld))
		}
	}
	var restored []file
	for _, f := range c.harness {
		if f.trusted == f.old {
			restored = append(restored, f)
		} else if f.trusted != f.new {
			partlyRestored = append(partlyRestored, textFile(f.Path, f.trusted))
		}
	}
	tests := c.tests
	if len(restored)+len(partlyRestored) > 0 {
		// The base's harness may list a test that the change removes, and must not fail for that.
		restored = append(restored, filter(c.tests, file.deleted)...)
		tests = except(tests, file.deleted)
	}
	if c.before, err = rebuild(ctx, repo, c.base, newVersions(tests), newInline); err != nil {
		return err
	}
	if c.oldHarness, err = rebuild(ctx, repo, c.after, oldVersions(restored), partlyRestored); err != nil {
		return err
	}
	c.oldTests, err = rebuild(ctx, repo, c.oldHarness, oldVersions(c.tests), oldInline)
	return err
}

// filesWithTests returns every changed file that may hold tests or checks.
func (c *change) filesWithTests() []file {
	return slices.Concat(c.tests, c.inline, filter(c.harness, isScript))
}

// maxChangedFilesBytes stays under the system's limit on one variable.
const maxChangedFilesBytes = 100 << 10

// changedFiles lists the paths, one a line. Empty stands for "test everything".
func (c *change) changedFiles() string {
	if list := strings.Join(c.paths, "\n"); len(list) <= maxChangedFilesBytes {
		return list
	}
	return ""
}

// hasLiteralName reports whether a test's name stands in a changed file as it is, and so cannot be made up at random.
func (c *change) hasLiteralName(t test) bool {
	return !isNamed(t) || slices.ContainsFunc(c.filesWithTests(), func(f file) bool { return strings.Contains(f.new, t.Name[len(t.Name)-1]) })
}

// rewrites reports whether the change rewrites the test's own lines.
func (c *change) rewrites(t test) bool {
	return slices.ContainsFunc(c.filesWithTests(), func(f file) bool {
		return !isNamed(t) && t.Path == f.Path || definition(f.Path, f.old, t) != definition(f.Path, f.new, t)
	})
}

// behaviorFiles returns the files, tests aside, whose change can alter what a program does.
func (c *change) behaviorFiles() []file {
	return filter(slices.Concat(c.source, c.harness), func(f file) bool {
		edits := c.editsOf(f)
		return !isDocument(f.Path) && (len(edits) == 0 || slices.ContainsFunc(edits, func(e edit) bool { return e.changesCode() && !isInlineTest(e) }))
	})
}

func (c *change) editsOf(f file) []edit {
	return filter(c.edits, func(e edit) bool { return e.file.Path == f.Path })
}

// isCode leaves out documents, dependency lists and build settings. A program is code even in a directory of build scripts.
func isCode(f file) bool {
	isProgram := source.Known(f.Path, f.new+f.old) && !ecosystem.IsBuildFile(path.Base(f.Path))
	return isProgram || !isDocument(f.Path) && !ecosystem.IsBuildFile(f.Path)
}

// stem is a file's name up to its extension.
func stem(file string) string {
	name := path.Base(file)
	return strings.TrimSuffix(name, path.Ext(name))
}
