package proof

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/source"
)

// affectedFile is a source file of the change's tree, and the lines of it that the change may have broken.
type affectedFile struct {
	file
	lines []changedLine
}

// affectedFiles finds the lines that the change edits, and those that still use what it removes or renames.
func (e *exam) affectedFiles(ctx context.Context) ([]affectedFile, error) {
	var affected []affectedFile
	for _, f := range e.change.source {
		lines := changedLines(e.change.editsOf(f))
		if len(lines) > 0 && slices.ContainsFunc(e.change.source, func(old file) bool { return old.deleted() && old.OldID == f.ID }) {
			lines = []changedLine{{}} // A file that only moved has to load in its new place.
		}
		affected = append(affected, affectedFile{f, lines})
	}
	removals := e.change.removals()
	if len(removals) == 0 {
		return affected, nil
	}
	texts, err := openTestTexts(ctx, e.Repo, e.change.after)
	if err != nil {
		return nil, err
	}
	defer texts.Close()
	for _, name := range texts.paths {
		akin := filter(removals, func(r removal) bool { return path.Ext(r.path) == path.Ext(name) })
		if len(akin) == 0 || e.Plan.IsTest(name) || e.Plan.IsHarness(name) {
			continue
		}
		f := affectedFile{file: file{new: texts.read(name)}}
		f.Path = name
		for _, r := range akin {
			f.lines = append(f.lines, r.usesIn(name, f.new)...)
		}
		if at := slices.IndexFunc(affected, func(other affectedFile) bool { return other.Path == name }); at >= 0 {
			affected[at].lines = append(affected[at].lines, f.lines...)
		} else if len(f.lines) > 0 {
			affected = append(affected, f)
		}
	}
	return affected, nil
}

// removal is what a source file no longer offers.
type removal struct {
	path string
	// names are gone from the project. moved are now declared in another file, as is all that a moved file had.
	names, moved []string
	deleted      bool
}

func (c *change) removals() (removals []removal) {
	var declared []string
	for _, f := range c.source {
		declared = append(declared, source.Declared(f.Path, f.new)...)
	}
	for _, f := range filter(c.source, func(f file) bool { return !f.added() && source.Known(f.Path, f.old) }) {
		r, kept := removal{path: f.Path, deleted: f.deleted()}, source.Declared(f.Path, f.new)
		for _, name := range source.Declared(f.Path, f.old) {
			// A new line that has the name may well import it.
			imported := slices.ContainsFunc(c.editsOf(f), func(e edit) bool { return mentions(strings.Join(e.addedCode, "\n"), name) })
			switch {
			case imported || slices.Contains(kept, name):
			case slices.Contains(declared, name):
				r.moved = append(r.moved, name)
			default:
				r.names = append(r.names, name)
			}
		}
		if r.deleted || len(r.names)+len(r.moved) > 0 {
			removals = append(removals, r)
		}
	}
	return removals
}

var loadsAFile = regexp.MustCompile(`\b(import|require\w*|include\w*|source)\b|\bfrom ['"]|^\s*\. `)

// usesIn returns the lines of a file that seem to use what is removed.
func (r removal) usesIn(file, text string) (lines []changedLine) {
	module := stem(r.path)
	if slices.Contains([]string{"index", "__init__", "mod"}, module) {
		module = path.Base(path.Dir(r.path))
	}
	if file != r.path && !strings.Contains(text, module) {
		return nil
	}
	code, own := codeLines(file, text), source.Declared(file, text)
	loads := func(line string) bool {
		return loadsAFile.MatchString(line) && strings.Contains(words(line), words(module))
	}
	if file != r.path && !slices.ContainsFunc(code, loads) {
		return nil
	}
	for i, line := range code {
		uses := func(name string) bool { return mentions(line, name) && (loads(line) || !slices.Contains(own, name)) }
		usesOldHome := func(name string) bool {
			return loads(line) && uses(name) || !r.deleted && strings.Contains(line, module+"."+name)
		}
		if r.deleted && loads(line) || slices.ContainsFunc(r.names, uses) || slices.ContainsFunc(r.moved, usesOldHome) {
			lines = append(lines, changedLine{number: i + 1})
		}
	}
	return lines
}
