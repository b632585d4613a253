package testreport

import (
	"slices"

	"github.com/agentfix/agentfix/internal/lang"
)

func newSelection(opts Options) lang.Selection {
	s := lang.Selection{Files: opts.Only}
	if len(opts.Tests) > 0 && !slices.ContainsFunc(opts.Tests, func(t lang.Test) bool { return t.Path == "" }) {
		s.Files = nil
		for _, test := range opts.Tests {
			s.Files = append(s.Files, test.Path)
		}
		s.Files = lang.Distinct(s.Files)
	}
	if !slices.ContainsFunc(opts.Tests, func(t lang.Test) bool { return len(t.Name) == 0 }) {
		s.Tests = opts.Tests
	}
	return s
}

// skippedBySelection reports whether a test is skipped merely because others were chosen.
func skippedBySelection(s lang.Selection, t lang.Test) bool {
	return len(s.Tests) > 0 && t.Outcome == lang.Skipped &&
		!slices.ContainsFunc(s.Tests, func(chosen lang.Test) bool { return slices.Equal(chosen.Name, t.Name) })
}
