package testreport

import (
	"encoding/json"
	"io"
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

func parseJest(file io.Reader, root string) []Test {
	var report jestReport
	if json.NewDecoder(io.LimitReader(file, maxFileBytes)).Decode(&report) != nil {
		return nil
	}
	var tests []Test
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
			default:
				test.Outcome = Skipped
			}
			tests = append(tests, test)
		}
		if suite.Status == "failed" && !explained {
			tests = append(tests, Test{ID: path, Path: path, Outcome: Broken, Message: relative(suite.Message, root)})
		}
	}
	return tests
}
