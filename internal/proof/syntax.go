package proof

import (
	"context"
	"slices"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/source"
)

// checkSyntax catches a broken file that no test loads.
func (e *exam) checkSyntax(ctx context.Context) error {
	// A new file among the tests may be broken on purpose.
	tests := filter(e.change.tests, func(f file) bool {
		return !f.added() && codeFile.MatchString(f.Path) && !fixtureDir.MatchString(f.Path)
	})
	files := filter(slices.Concat(e.change.source, e.change.harness, tests), func(f file) bool { return f.Mode.Regular() && !prose.MatchString(f.Path) })
	if len(files) == 0 || e.status() == task.Fail {
		return nil
	}
	after, err := e.run(ctx, job{tree: e.change.after, parse: pathsOf(files)})
	if err != nil || len(after.syntaxErrors) == 0 {
		return err
	}
	// A template, or a dialect that the parser does not know, fails on the base too, or else the tests load it.
	var base result
	if old := pathsOf(filter(files, func(f file) bool { return !f.added() })); len(old) > 0 {
		if base, err = e.run(ctx, job{tree: e.change.base, parse: old}); err != nil {
			return err
		}
	}
	for _, broken := range after.syntaxErrors {
		if slices.ContainsFunc(base.syntaxErrors, func(old source.SyntaxError) bool { return old.Path == broken.Path }) {
			continue
		}
		loaded := false
		if e.after.job.command != "" {
			if loaded, err = e.noticesDamage(ctx, []string{broken.Path}); err != nil {
				return err
			}
		}
		if !loaded {
			e.fail(parses, broken.Path+" has a syntax error.", broken.Message)
			break
		}
	}
	return nil
}
