package node

import (
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
)

// titledTest returns a test of a runner that names tests by their nested titles.
func titledTest(file string, titles []string) lang.Test {
	return lang.Test{ID: strings.Join(append([]string{file}, titles...), " > "), Name: titles, Path: file}
}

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

func parseJest(file io.Reader, root string) lang.Results { return parseJestReport(file, root, "") }

// To Vitest, a pending test is one that never ended. To Jest it is skipped.
func parseVitest(file io.Reader, root string) lang.Results {
	return parseJestReport(file, root, "pending")
}

func parseJestReport(file io.Reader, root, unfinished string) lang.Results {
	var report jestReport
	if json.NewDecoder(io.LimitReader(file, lang.MaxReportBytes)).Decode(&report) != nil {
		return lang.Results{Silent: true}
	}
	var tests []lang.Test
	var unseen []string
	for _, suite := range report.TestResults {
		path, explained := lang.TrimRoot(suite.Name, root), false
		for _, result := range suite.AssertionResults {
			titles := slices.DeleteFunc(result.AncestorTitles, func(title string) bool { return title == "" })
			test := titledTest(path, append(titles, result.Title))
			switch result.Status {
			case "passed":
				test.Outcome = lang.Passed
			case "failed":
				test.Outcome, test.Message = lang.Failed, lang.TrimRoot(strings.Join(result.FailureMessages, "\n"), root)
				explained = true
			case unfinished:
				unseen = append(unseen, lang.RestOf(path))
				continue
			default:
				test.Outcome = lang.Skipped
			}
			tests = append(tests, test)
		}
		if suite.Status == "failed" && !explained {
			tests = append(tests, lang.Test{ID: path, Path: path, Outcome: lang.Broken, Message: lang.TrimRoot(suite.Message, root)})
		}
		if jestWorkerDied.MatchString(suite.Message) && len(suite.AssertionResults) == 0 {
			unseen = append(unseen, lang.RestOf(path))
		}
	}
	return lang.Results{Tests: lang.InOrder(tests), Unseen: unseen}
}
