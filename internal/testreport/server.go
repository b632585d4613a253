package testreport

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
)

// hookServer answers the questions of the hooks, for what is too hard to work out in a shell script.
// Questions come from the sandbox, so any of them may be nonsense.
type hookServer struct {
	steps     *stepWatcher
	selection lang.Selection
	// rounds counts the rounds of each run of a tool.
	rounds map[string]int
}

// serve answers until the questions end. Both ways, a message is a count and that many words, each ended by a zero byte.
func (s *hookServer) serve(questions io.Reader, answers io.Writer) {
	words := bufio.NewScanner(questions)
	words.Buffer(nil, lang.MaxReportBytes)
	words.Split(func(data []byte, _ bool) (int, []byte, error) {
		if end := bytes.IndexByte(data, 0); end >= 0 {
			return end + 1, data[:end], nil
		}
		return 0, nil, nil
	})
	for words.Scan() {
		count, _ := strconv.Atoi(words.Text())
		var question []string
		for size := 0; len(question) < count && size < lang.MaxReportBytes && words.Scan(); size += len(words.Bytes()) + 64 {
			question = append(question, words.Text())
		}
		answer := s.answer(question)
		if _, err := io.WriteString(answers, strings.Join(append([]string{strconv.Itoa(len(answer))}, answer...), "\x00")+"\x00"); err != nil {
			break
		}
	}
}

func (s *hookServer) answer(q []string) []string {
	switch {
	case len(q) == 3 && q[0] == "script":
		return ifChanged(q[2], s.steps.watchScript(q[2], q[1] != ""))
	case len(q) == 2 && q[0] == "file":
		return ifChanged(q[1], s.steps.watch(q[1], position{seen: true}, true))
	case len(q) >= 3:
		// The words are a program, the name of its run, its arguments and its output so far.
		for _, language := range languages.All {
			if newRounds := language.Runner.Rounds[q[0]]; newRounds != nil {
				return s.nextRound(q[1], newRounds(q[2:len(q)-1], s.selection), q[len(q)-1])
			}
		}
	}
	return nil
}

func ifChanged(script, watched string) []string {
	if watched == script {
		return nil
	}
	return []string{watched}
}

// maxRounds caps how often one runner starts, when its tests keep taking it down. Hooks that restart a runner themselves repeat the number.
const maxRounds = 25

func (s *hookServer) nextRound(run string, command lang.Rounds, output string) []string {
	if command == nil {
		return nil
	}
	s.rounds[run]++
	if s.rounds[run] == 1 {
		return append([]string{"run"}, command.First()...)
	}
	switch args, red := command.Next(output); {
	case args != nil && s.rounds[run] <= maxRounds:
		return append([]string{"run"}, args...)
	case red:
		return []string{"mask"}
	}
	return nil
}
