package testreport

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// selection is what a run is narrowed to. An empty list narrows nothing.
type selection struct {
	files []string
	// tests all have names.
	tests []Test
}

func newSelection(opts Options) selection {
	s := selection{files: opts.Only}
	if len(opts.Tests) > 0 && !slices.ContainsFunc(opts.Tests, func(t Test) bool { return t.Path == "" }) {
		s.files = nil
		for _, test := range opts.Tests {
			s.files = append(s.files, test.Path)
		}
		s.files = distinct(s.files)
	}
	if !slices.ContainsFunc(opts.Tests, func(t Test) bool { return len(t.Name) == 0 }) {
		s.tests = opts.Tests
	}
	return s
}

func distinct(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }

func (s selection) names() [][]string {
	names := [][]string{}
	for _, test := range s.tests {
		names = append(names, test.Name)
	}
	return names
}

// leftOut reports whether a test is skipped merely because others were chosen.
func (s selection) leftOut(t Test) bool {
	return len(s.tests) > 0 && t.Outcome == Skipped &&
		!slices.ContainsFunc(s.tests, func(chosen Test) bool { return slices.Equal(chosen.Name, t.Name) })
}

var (
	javaClass       = regexp.MustCompile(`^([A-Z]\w*)(\$[\w$]+)?$`)
	integrationTest = regexp.MustCompile(`^IT|IT$|ITCase$`)
)

// mavenOptions keeps Maven going after a failing test, and chooses whole classes.
func (s selection) mavenOptions() string {
	const goOn = "-Dmaven.test.failure.ignore=true"
	classes := s.javaClasses()
	// Naming one of Failsafe's classes would have Surefire run it as well.
	if len(classes) == 0 || slices.ContainsFunc(classes, integrationTest.MatchString) {
		return goOn
	}
	return goOn + " -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -Dtest=" + strings.Join(distinct(classes), "*,") + "*"
}

// javaClasses is empty unless all that was chosen is a class.
func (s selection) javaClasses() (classes []string) {
	for _, test := range s.tests {
		if match := javaClass.FindStringSubmatch(test.Name[0]); match != nil && test.Path == "" {
			classes = append(classes, match[1])
		}
	}
	if len(classes) > 0 && len(classes) == len(s.tests) {
		return classes
	}
	classes = nil
	for _, file := range s.files {
		class, isJava := strings.CutSuffix(path.Base(file), ".java")
		if !isJava || !javaClass.MatchString(class) {
			return nil
		}
		classes = append(classes, class)
	}
	return classes
}
