package testreport

import (
	"io"
	"regexp"
	"slices"
	"strings"

	junit "github.com/joshdk/go-junit"
)

// buildToolReport matches the places where Maven and Gradle put their reports.
var buildToolReport = regexp.MustCompile(`/((surefire|failsafe)-reports|build/test-results/.*)/TEST-[^/]*\.xml$`)

var junitOutcomes = map[junit.Status]Outcome{
	junit.StatusPassed: Passed, junit.StatusSkipped: Skipped, junit.StatusFailed: Failed, junit.StatusError: Failed,
}

func parseJUnit(file io.Reader) []Test {
	suites, err := junit.IngestReader(io.LimitReader(file, maxFileBytes))
	if err != nil {
		return nil
	}
	return junitTests(suites)
}

func junitTests(suites []junit.Suite) []Test {
	var tests []Test
	for _, suite := range suites {
		for _, result := range suite.Tests {
			class := result.Classname
			if class == "" {
				class = suite.Name
			}
			test := Test{
				ID:      strings.Trim(class+"."+result.Name, "."),
				Name:    []string{class[strings.LastIndex(class, ".")+1:], result.Name},
				Outcome: junitOutcomes[result.Status],
				Message: result.Message,
			}
			if result.Error != nil {
				test.Message = result.Error.Error()
			}
			// Surefire and Gradle report a class that could not be set up as a test of this name.
			if test.Outcome == Failed && slices.Contains([]string{"", class, "initializationError"}, result.Name) {
				test.Name, test.Outcome = nil, Broken
			}
			tests = append(tests, test)
		}
		tests = append(tests, junitTests(suite.Suites)...)
	}
	return tests
}

var javaCompileError = regexp.MustCompile(`(?m)^(\[ERROR\] COMPILATION ERROR|> Task \S*:compile\w+ FAILED)`)

// javaCompileFailure reads from the log what Maven and Gradle write no report for.
func javaCompileFailure(log string) []Test {
	at := javaCompileError.FindStringIndex(log)
	if at == nil {
		return nil
	}
	return []Test{{ID: "compilation", Outcome: Broken, Message: log[at[0]:]}}
}
