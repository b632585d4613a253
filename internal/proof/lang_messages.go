package proof

import (
	"regexp"

	"github.com/agentfix/agentfix/internal/testreport"
)

// What the output of a command says.
var (
	saysNoTests = regexp.MustCompile(`(?i)no tests ran|no tests? (files )?found|\Amake: (.* is up to date|nothing to be done for .*)\.\s*\z`).MatchString
	// saysStepNotFound matches a build tool whose step ended with status 127.
	saysStepNotFound = regexp.MustCompile(`(?m)^make.*\] Error 127$`).MatchString
	// saysProgramNotFound matches what shells and other starters say, even where the command goes on to succeed.
	saysProgramNotFound = regexp.MustCompile(`(?m)^\S*sh: .*: (command )?not found$|^\S*\b(find|xargs|env): .*: No such file or directory$`).MatchString
	// saysCheckerNotFound matches what the tools say through which checkers are started.
	saysCheckerNotFound = regexp.MustCompile(`(?im)^\S*python\S*: (no module named|can't open file)|^ModuleNotFoundError|missing script|no rule to make target|` +
		`could not determine executable|npx canceled|npm error (code E\d+|code ENOTFOUND|network)|no such (sub)?command|is not installed|` +
		`^Error: cannot find module|failed to spawn|executable .*not found|command "\S+" not found|go: no such tool|` +
		`in _execute_child$|spawn(Sync)? \S+ ENOENT`).MatchString
	// isStackFrame matches the lines that only say how the code got there.
	isStackFrame = regexp.MustCompile(`^(at |File "|goroutine |created by |\S+\.go:\d+( \+0x\w+)?$|[\w./*()\[\]-]+\(.*\)$|\S+:\d+: (in \S+)?$|\d+: \S+$)`).MatchString
)

var (
	// place matches a file and line, as Go, Node, Java, Rust, pytest and Python's tracebacks write them.
	place = regexp.MustCompile(`([\w.-]+\.[A-Za-z]\w*)(?:", line |:)(\d+)(?::\d+)?`)
	// volatile matches addresses, times, durations, temporary paths and the like.
	volatile = regexp.MustCompile(`0x[0-9a-f]+|@[0-9a-f]{5,}|\d{4}[-/]\d\d[-/]\d\d|\d+:\d\d:[\d.]+|` +
		`\b[\d.]+ ?([nµum]?s|seconds?)\b|/tmp/\S+|(127\.0\.0\.1|localhost):\d+|' \(\d+\) panicked`)
	quotedCode = regexp.MustCompile(`^[>\s]*(\d+ \|\s*)?`)
)

// placesIn returns each place that a line names: the match, the file's base name and the line number.
func placesIn(line string) [][]string { return place.FindAllStringSubmatch(line, -1) }

func withoutPlaces(text string) string   { return place.ReplaceAllString(text, "") }
func withoutVolatile(text string) string { return volatile.ReplaceAllString(text, "") }

// unquoteCode strips the margin from a line of source that a traceback shows.
func unquoteCode(line string) string { return quotedCode.ReplaceAllString(line, "") }

const service = `(database|db|postgres\w*|mysql|mariadb|redis|mongo\w*|docker)\b`

var (
	missingService = regexp.MustCompile(`(?i)connection ?refused|ECONNREFUSED|ENOTFOUND|EAI_AGAIN|(not|can't|unable to|failed to) (connect|reach)|` +
		`no such host|name resolution|unknownhost|unreachable|unavailable|not (available|running|installed|configured|set\b)|` +
		`no (database|db|server|network|docker)\b|OperationalError|no module named|cannot find (module|package)|command not found|(database|db)_url|` +
		`(needs?|requires?) (a |the )?(running )?` + service + `|KeyError: '(?-i:[A-Z_]+)'|environment variable`)
	namesService  = regexp.MustCompile(`(?i)\b` + service + `|\.sock\b`)
	mistakeInCode = regexp.MustCompile(`(?i)cannot import name|undefined|not defined|cannot find (function|value|symbol|type)|no attribute|` +
		`unresolved import|mismatched types|syntax ?error|(Assertion|Type|Value|Indentation)Error`)
	skippedForNeed = regexp.MustCompile(`(?i)\b(needs?|requires?|required|missing|set|database|db|postgres\w*|mysql|redis|docker|network|integration|import)\b`)
)

// blamesEnvironment reports whether a test's message blames the environment rather than the code.
func blamesEnvironment(t test) bool {
	return missingService.MatchString(t.Message) ||
		t.Outcome == testreport.Skipped && skippedForNeed.MatchString(t.Message) ||
		(t.Outcome == testreport.Broken || namesService.MatchString(t.Message)) && !mistakeInCode.MatchString(t.Message)
}
