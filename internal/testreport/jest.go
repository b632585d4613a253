package testreport

import (
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strings"
)

// jestReport is the JSON that Jest writes, and Vitest after it.
type jestReport struct {
	TestResults []struct {
		Name             string
		Status           string
		Message          string
		AssertionResults []struct {
			AncestorTitles  []string
			Title           string
			Status          string
			FailureMessages []string
		}
	}
}

var jestWorkerDied = regexp.MustCompile(`child process exceptions|worker process .* was terminated|worker ran out of memory`)

func parseJest(file io.Reader, root string) results { return parseJestReport(file, root, "") }

// To Vitest, a pending test is one that never ended. To Jest it is skipped.
func parseVitest(file io.Reader, root string) results { return parseJestReport(file, root, "pending") }

func parseJestReport(file io.Reader, root, unfinished string) results {
	var report jestReport
	if json.NewDecoder(io.LimitReader(file, maxFileBytes)).Decode(&report) != nil {
		return results{silent: true}
	}
	var tests []Test
	var unseen []string
	for _, suite := range report.TestResults {
		path, explained := relative(suite.Name, root), false
		for _, result := range suite.AssertionResults {
			titles := slices.DeleteFunc(result.AncestorTitles, func(title string) bool { return title == "" })
			test := titled(path, append(titles, result.Title))
			switch result.Status {
			case "passed":
				test.Outcome = Passed
			case "failed":
				test.Outcome, test.Message = Failed, relative(strings.Join(result.FailureMessages, "\n"), root)
				explained = true
			case unfinished:
				unseen = append(unseen, restOf(path))
				continue
			default:
				test.Outcome = Skipped
			}
			tests = append(tests, test)
		}
		if suite.Status == "failed" && !explained {
			tests = append(tests, Test{ID: path, Path: path, Outcome: Broken, Message: relative(suite.Message, root)})
		}
		if jestWorkerDied.MatchString(suite.Message) && len(suite.AssertionResults) == 0 {
			unseen = append(unseen, restOf(path))
		}
	}
	return results{tests: inPlaces(tests), unseen: unseen}
}
