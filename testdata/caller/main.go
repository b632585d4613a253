// Command caller uses the library as a program in another module does.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/agentfix/agentfix/agent"
	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
)

const fix = `sed -i 's/ - / + /' calc.sh
echo '. ./calc.sh; [ "$(add 2 2)" = 4 ]' >tests/test_add.sh
[ -e %q ] || echo confined`

type model struct{ checkout string }

func (model) ID() string { return "own" }

func (m model) Complete(_ context.Context, req llm.Request) (llm.Response, error) {
	call := llm.Call{ID: "call", Name: req.Tools[len(req.Tools)-1].Name}
	switch {
	case call.Name == "verdict":
		call.Arguments = `{"criteria":[{"id":"task","pass":true,"evidence":"seen"},{"id":"tests","pass":true,"evidence":"seen"},
			{"id":"scope","pass":true,"evidence":"seen"},{"id":"rules","pass":true,"evidence":"seen"}]}`
	case len(req.Messages) == 1:
		arguments, _ := json.Marshal(map[string]string{"command": fmt.Sprintf(fix, m.checkout)})
		call.Name, call.Arguments = "bash", string(arguments)
	default:
		call.Arguments = `{"outcome":"changed","summary":"add now adds."}`
	}
	return llm.Response{Message: llm.Message{Calls: []llm.Call{call}}}, nil
}

func main() {
	settings := config.Defaults()
	settings.DataDir = os.Args[2]
	result, err := agent.RunWorkflow(context.Background(), "fix-bug", agent.Options{
		Path: os.Args[1], Prompt: "add subtracts", NoPR: true, Settings: &settings, Model: model{os.Args[1]},
		OnEvent: func(e task.Event) {
			if e.Kind == task.EventOutput {
				fmt.Println(e.Text)
			}
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome, result.TestsPassed, result.ChangedFiles, result.Reason)
}
