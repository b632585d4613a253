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

// surefireMark is the schema of a report, or in old versions one of its properties.
var surefireMark = regexp.MustCompile(`(surefire|failsafe)-test-report[^"]*\.xsd|<property name="(surefire\.|maven\.home")`)

var junitOutcomes = map[junit.Status]Outcome{
	junit.StatusPassed: Passed, junit.StatusSkipped: Skipped, junit.StatusFailed: Failed, junit.StatusError: Failed,
}

type xmlReport struct {
	tests []entry
	// bySurefire is set for a report of Maven's, which was told to succeed over failing tests.
	bySurefire bool
}

func parseJUnit(file io.Reader) xmlReport {
	text, readErr := io.ReadAll(io.LimitReader(file, maxFileBytes))
	suites, err := junit.Ingest(text)
	if readErr != nil || err != nil {
		return xmlReport{}
	}
	return xmlReport{tests: inPlaces(junitTests(suites)), bySurefire: surefireMark.Match(text)}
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
				// The body has the place, and often not the error.
				if body := result.Error.Error(); strings.Contains(body, result.Message) {
					test.Message = body
				} else {
					test.Message += "\n" + body
				}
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

const javaCompilation = "compilation"

var javaCompileError = regexp.MustCompile(`(?m)^(\[ERROR\] COMPILATION ERROR|> Task \S*:compile\w+ FAILED)`)

// javaCompileFailure reads from the log what Maven and Gradle write no report for.
func javaCompileFailure(log string) []entry {
	at := javaCompileError.FindStringIndex(log)
	if at == nil {
		return nil
	}
	return []entry{{Test: Test{ID: javaCompilation, Outcome: Broken, Message: log[at[0]:]}}}
}
