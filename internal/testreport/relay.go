package testreport

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"strings"
)

// advisor answers the questions of the hooks, which have only a shell to think with.
// Questions come from the sandbox, so any of them may be nonsense.
type advisor struct {
	steps     *watcher
	selection selection
	// asked counts the rounds of each run of a tool.
	asked map[string]int
}

// serve answers until the questions end. Both ways, a message is a count and that many words, each ended by a zero byte.
func (a *advisor) serve(questions io.Reader, answers io.Writer) {
	words := bufio.NewScanner(questions)
	words.Buffer(nil, maxFileBytes)
	words.Split(func(data []byte, _ bool) (int, []byte, error) {
		if end := bytes.IndexByte(data, 0); end >= 0 {
			return end + 1, data[:end], nil
		}
		return 0, nil, nil
	})
	for words.Scan() {
		count, _ := strconv.Atoi(words.Text())
		var question []string
		for size := 0; len(question) < count && size < maxFileBytes && words.Scan(); size += len(words.Bytes()) + 64 {
			question = append(question, words.Text())
		}
		answer := a.answer(question)
		if _, err := io.WriteString(answers, strings.Join(append([]string{strconv.Itoa(len(answer))}, answer...), "\x00")+"\x00"); err != nil {
			break
		}
	}
}

func (a *advisor) answer(q []string) []string {
	switch {
	case len(q) == 3 && q[0] == "script":
		return ifChanged(q[2], a.steps.watchScript(q[2], q[1] != ""))
	case len(q) == 2 && q[0] == "file":
		return ifChanged(q[1], a.steps.watchFile(q[1]))
	case len(q) >= 5 && q[0] == "go":
		return a.nextRound(q[1], newGoCommand(q[2], q[3], q[4:len(q)-1], a.selection), q[len(q)-1])
	case len(q) >= 3 && q[0] == "cargo":
		return a.nextRound(q[1], newCargoCommand(q[2:len(q)-1], a.selection), q[len(q)-1])
	}
	return nil
}

func ifChanged(script, watched string) []string {
	if watched == script {
		return nil
	}
	return []string{watched}
}

// maxRounds caps how often one runner starts, when its tests keep taking it down. The hooks for Python and Node repeat the number.
const maxRounds = 25

// toolCommand is one command line of a tool whose shim runs it in rounds.
type toolCommand interface {
	// first returns the arguments of the first round.
	first() []string
	// next returns those of a round that gets past a crash, if there is one to try, and whether a test is red so far.
	next(output string) (args []string, red bool)
}

func (a *advisor) nextRound(run string, command toolCommand, output string) []string {
	a.asked[run]++
	if a.asked[run] == 1 {
		return append([]string{"run"}, command.first()...)
	}
	switch args, red := command.next(output); {
	case args != nil && a.asked[run] <= maxRounds:
		return append([]string{"run"}, args...)
	case red:
		return []string{"mask"}
	}
	return nil
}
