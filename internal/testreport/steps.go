package testreport

import (
	"regexp"
	"strings"
)

// A script's exit status is only that of its last command, so "./test | tee log" or a
// loop over test files can succeed over a failure. "set -e" would show it, but
// would also leave the later tests unrun. So the script goes on, and owns up at its end.
// Status 141 is a writer whose reader had enough, as in "yes | ./test".
const (
	hiddenFailure = "agentfix: the command exits with 0, but a step of it failed:"

	noteFailures = `trap '[[ $? = 141 || ${BASH_SOURCE-} ]] || agentfix_failed=$BASH_COMMAND' ERR; `
	keepStatus   = "\n\n" + `agentfix_exit=$? agentfix_last=${PIPESTATUS[*]: -1}` + "\n"
	excuseWriter = `[ "$agentfix_exit $agentfix_last" != '141 0' ] || agentfix_exit=0` + "\n"
	ownUp        = `[ "$agentfix_exit" = 0 ] || exit "$agentfix_exit"
[ -z "${agentfix_failed-}" ] || echo "` + hiddenFailure + ` $agentfix_failed"`

	pipe       = `[^|]\|[^|]`
	usedStatus = `(?:\[|\btest|\bcase|\(\(|=)\s*"?\$\{?(?:\?|PIPESTATUS)`
)

// These read words and not syntax. A false match only leaves the command as plain bash would run it.
var (
	judgesItself = regexp.MustCompile(usedStatus)
	// With pipefail, "yes | ./configure && ./test" would skip its tests, and "! ./test | grep FAIL" would pass.
	actsOnAPipe = regexp.MustCompile(`(?s)(?:!\s|\b(?:if|while|until|errexit)\b|\bset\s+-\w*e).*` + pipe +
		`|` + pipe + `.*(?:&&|\|\||` + usedStatus + `)`)
	// intoTee has no status of its own to act on, and reads to the end.
	intoTee = regexp.MustCompile(`([^|])\|&?\s*tee\b`)
)

// watchingSteps returns a script that does what the command does, and tells of a step that failed.
func watchingSteps(command string) string {
	before, after := noteFailures, ownUp
	if judgesItself.MatchString(command) {
		before = ""
	}
	if !actsOnAPipe.MatchString(intoTee.ReplaceAllString(command, "$1")) {
		before, after = "set -o pipefail; "+before, excuseWriter+after
	}
	return before + command + keepStatus + after
}

// countHiddenFailure fails a run in which a step failed, unless the tests' own results tell more.
func (r *Report) countHiddenFailure() {
	if !r.PerTest && r.Exit.Code == 0 && strings.Contains(r.Log, hiddenFailure) {
		r.Exit.Code = 1
	}
}
