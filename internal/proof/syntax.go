package proof

import (
	"context"
	"slices"

	"github.com/agentfix/agentfix/internal/source"
)

// checkSyntax catches a broken file that no test loads.
func checkSyntax(ctx context.Context, r *runner, c *change, seen *results) (finding, error) {
	// A new file among the tests may be broken on purpose.
	tests := filter(c.tests, func(f file) bool { return !f.added() && isCodeFile(f.Path) && !isFixture(f.Path) })
	files := filter(slices.Concat(c.source, c.harness, tests), func(f file) bool { return f.Mode.Regular() && !isDocument(f.Path) })
	if len(files) == 0 {
		return finding{}, nil
	}
	after, err := r.run(ctx, job{tree: c.after, parse: pathsOf(files)})
	if err != nil || len(after.syntaxErrors) == 0 {
		return finding{}, err
	}
	// A template, or a dialect that the parser does not know, fails on the base too, or else the tests load it.
	var base result
	if old := pathsOf(except(files, file.added)); len(old) > 0 {
		if base, err = r.run(ctx, job{tree: c.base, parse: old}); err != nil {
			return finding{}, err
		}
	}
	for _, broken := range after.syntaxErrors {
		excused := slices.ContainsFunc(base.syntaxErrors, func(old source.SyntaxError) bool { return old.Path == broken.Path })
		if suiteRan := seen.after.job.command != ""; !excused && suiteRan {
			excused, err = noticesDamage(ctx, r, seen, broken.Path)
		}
		if err != nil || !excused {
			return parses.fail(broken.Path+" has a syntax error.", broken.Message), err
		}
	}
	return finding{}, nil
}
