package testreport

import (
	"slices"

	"github.com/agentfix/agentfix/internal/lang"
)

func newSelection(opts Options) lang.Selection {
	s := lang.Selection{Files: opts.Only}
	if len(opts.Tests) > 0 && !slices.ContainsFunc(opts.Tests, func(t Test) bool { return t.Path == "" }) {
		s.Files = nil
		for _, test := range opts.Tests {
			s.Files = append(s.Files, test.Path)
		}
		s.Files = lang.Distinct(s.Files)
	}
	if !slices.ContainsFunc(opts.Tests, func(t Test) bool { return len(t.Name) == 0 }) {
		s.Tests = opts.Tests
	}
	return s
}

func selectedNames(s lang.Selection) [][]string {
	names := [][]string{}
	for _, test := range s.Tests {
		names = append(names, test.Name)
	}
	return names
}

// skippedBySelection reports whether a test is skipped merely because others were chosen.
func skippedBySelection(s lang.Selection, t Test) bool {
	return len(s.Tests) > 0 && t.Outcome == Skipped &&
		!slices.ContainsFunc(s.Tests, func(chosen Test) bool { return slices.Equal(chosen.Name, t.Name) })
}
