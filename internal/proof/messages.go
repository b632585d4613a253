package proof

import (
	"regexp"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
)

// What the output of a command says.
var (
	saysNoTests = regexp.MustCompile(`(?i)no tests ran|no tests? (files )?found|\Amake: (.* is up to date|nothing to be done for .*)\.\s*\z`).MatchString
	// saysStepNotFound matches a build tool whose step ended with status 127.
	saysStepNotFound = regexp.MustCompile(`(?m)^make.*\] Error 127$`).MatchString
	// saysProgramNotFound matches what shells and other starters say, even where the command goes on to succeed.
	saysProgramNotFound = regexp.MustCompile(`(?m)^\S*sh: .*: (command )?not found$|^\S*\b(find|xargs|env): .*: No such file or directory$`).MatchString
	// saysCheckerNotFound matches what the tools say through which checkers are started.
	saysCheckerNotFound = regexp.MustCompile(`(?im)no rule to make target|is not installed|failed to spawn|executable .*not found|` +
		languages.Pattern(lang.CheckerNotFound)).MatchString
	// isStackFrame matches the lines that only say how the code got there.
	isStackFrame = regexp.MustCompile(`^([\w./*()\[\]-]+\(.*\)$|` + languages.Pattern(lang.StackFrame) + `)`).MatchString
)

var (
	// place captures a file's base name and a line number, as compilers, runners and tracebacks write them.
	place = regexp.MustCompile(`([\w.-]+\.[A-Za-z]\w*)(?:", line |:)(\d+)(?::\d+)?`)
	// volatile matches addresses, times, durations, temporary paths and the like.
	volatile = regexp.MustCompile(`0x[0-9a-f]+|\d{4}[-/]\d\d[-/]\d\d|\d+:\d\d:[\d.]+|` +
		`\b[\d.]+ ?([nµum]?s|seconds?)\b|/tmp/\S+|(127\.0\.0\.1|localhost):\d+|` + languages.Pattern(lang.Volatile))
	// codeMargin matches what a traceback puts before a line of source.
	codeMargin = regexp.MustCompile(`^[>\s]*(\d+ \|\s*)?`)
)

func withoutVolatile(text string) string { return volatile.ReplaceAllString(text, "") }

const service = `(database|db|postgres\w*|mysql|mariadb|redis|mongo\w*|docker)\b`

var (
	missingService = regexp.MustCompile(`(?i)connection ?refused|(not|can't|unable to|failed to) (connect|reach)|` +
		`name resolution|unreachable|unavailable|not (available|running|installed|configured|set\b)|` +
		`no (database|db|server|network|docker)\b|command not found|(database|db)_url|` +
		`(needs?|requires?) (a |the )?(running )?` + service + `|environment variable|` + languages.Pattern(lang.MissingDependency))
	namesService   = regexp.MustCompile(`(?i)\b` + service + `|\.sock\b`)
	mistakeInCode  = regexp.MustCompile(`(?i)undefined|not defined|syntax ?error|(Assertion|Type)Error|` + languages.Pattern(lang.CodeMistake))
	skippedForNeed = regexp.MustCompile(`(?i)\b(needs?|requires?|required|missing|set|database|db|postgres\w*|mysql|redis|docker|network|integration|import)\b`)
)

// blamesEnvironment reports whether a test's message blames the environment rather than the code.
func blamesEnvironment(t test) bool {
	return missingService.MatchString(t.Message) ||
		t.Outcome == lang.Skipped && skippedForNeed.MatchString(t.Message) ||
		(t.Outcome == lang.Broken || namesService.MatchString(t.Message)) && !mistakeInCode.MatchString(t.Message)
}
