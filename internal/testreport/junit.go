package testreport

import (
	"cmp"
	"io"
	"strings"

	junit "github.com/joshdk/go-junit"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
)

var junitOutcomes = map[junit.Status]lang.Outcome{
	junit.StatusPassed: lang.Passed, junit.StatusSkipped: lang.Skipped, junit.StatusFailed: lang.Failed, junit.StatusError: lang.Failed,
}

type xmlReport struct {
	tests []lang.Entry
	// lenient is set for the report of a tool that was told to succeed over failing tests.
	lenient bool
}

func parseJUnit(file io.Reader) xmlReport {
	text, readErr := io.ReadAll(io.LimitReader(file, lang.MaxReportBytes))
	suites, err := junit.Ingest(text)
	if readErr != nil || err != nil {
		return xmlReport{}
	}
	return xmlReport{tests: lang.InOrder(junitTests(suites)), lenient: languages.Regexp(lang.LenientReport).Match(text)}
}

func junitTests(suites []junit.Suite) []lang.Test {
	var tests []lang.Test
	for _, suite := range suites {
		for _, result := range suite.Tests {
			class := cmp.Or(result.Classname, suite.Name)
			test := lang.Test{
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
			// Build tools report a class that could not be set up as a test.
			if test.Outcome == lang.Failed && (result.Name == "" || result.Name == class || languages.Regexp(lang.ClassSetup).MatchString(result.Name)) {
				test.Name, test.Outcome = nil, lang.Broken
			}
			tests = append(tests, test)
		}
		tests = append(tests, junitTests(suite.Suites)...)
	}
	return tests
}

const compilationID = "compilation"

// compileFailure reads from the log what a build tool writes no report for.
func compileFailure(log string) []lang.Entry {
	at := languages.Regexp(lang.CompileError).FindStringIndex(log)
	if at == nil {
		return nil
	}
	return []lang.Entry{{Test: lang.Test{ID: compilationID, Outcome: lang.Broken, Message: log[at[0]:]}}}
}
