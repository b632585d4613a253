package testreport

import "strings"

// A script's exit status is only that of its last command, so "./test | tee log" or a
// loop over test files can succeed over a failure. "set -e" would show it, but
// would also leave the later tests unrun. So the script goes on, and owns up at its end.
// Status 141 is a writer whose reader had enough, as in "yes | ./test".
const (
	hiddenFailure = "agentfix: the command exits with 0, but a step of it failed:"

	beforeSteps = `set -o pipefail; trap '[ $? = 141 ] || agentfix_failed=$BASH_COMMAND' ERR; `
	afterSteps  = `

agentfix_exit="$? ${PIPESTATUS[*]: -1}"
[ "$agentfix_exit" = '141 0' ] || [ "${agentfix_exit% *}" = 0 ] || exit "${agentfix_exit% *}"
[ -z "${agentfix_failed-}" ] || echo "` + hiddenFailure + ` $agentfix_failed"`
)

// countHiddenFailure fails a run in which a step failed, unless the tests' own results tell more.
func (r *Report) countHiddenFailure() {
	if !r.PerTest && r.Exit.Code == 0 && strings.Contains(r.Log, hiddenFailure) {
		r.Exit.Code = 1
	}
}
