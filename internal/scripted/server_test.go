package scripted_test

import (
	"encoding/json"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/scripted"
)

var (
	hello   = llm.Message{Role: llm.RoleUser, Text: "Hello."}
	bash    = llm.Tool{Name: "bash", Schema: json.RawMessage(`{}`)}
	verdict = llm.Tool{Name: "verdict", Schema: json.RawMessage(`{"properties":{"criteria":{"items":{"properties":{"id":{"enum":["a","b"]}}}}}}`)}
)

// asker returns a function that gives the arguments of the server's next call, or its error.
func asker(t *testing.T, api string, model *scripted.Server) func(llm.Tool, ...llm.Message) string {
	t.Helper()
	server := httptest.NewServer(model)
	t.Cleanup(server.Close)
	client, err := llm.New(config.Model{API: api, ID: "any", BaseURL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return func(tool llm.Tool, messages ...llm.Message) string {
		resp, err := client.Complete(t.Context(), llm.Request{Tools: []llm.Tool{tool}, Messages: messages})
		if err != nil {
			return err.Error()
		}
		return resp.Message.Calls[0].Arguments
	}
}

func TestEachActorFollowsItsOwnSteps(t *testing.T) {
	for _, api := range []string{"chat", "responses", "anthropic"} {
		server := scripted.New(scripted.Script{
			Coder:  []scripted.Step{scripted.Forever(scripted.Bash("first"))},
			Grader: []scripted.Step{scripted.Fail("b", "Wrong."), scripted.Fail("typo", "")},
		})
		ask := asker(t, api, server)
		want := func(tool llm.Tool, part string) {
			t.Helper()
			if got := ask(tool, hello); !strings.Contains(got, part) {
				t.Errorf("%s: got %s, want %s", api, got, part)
			}
		}
		want(bash, "first")
		want(verdict, `"id":"a","pass":true},{"evidence":"Wrong.","id":"b","pass":false}`)
		want(verdict, "the rubric has only")
		want(verdict, `"id":"b","pass":true`)
		want(bash, "first")
		server.Append(scripted.Script{Coder: []scripted.Step{scripted.Bash("second")}})
		want(bash, "second")
		want(bash, "run out")
	}
}

func TestBrokenHistoryIsRefused(t *testing.T) {
	calling := llm.Message{Role: llm.RoleAssistant, Calls: []llm.Call{{ID: "1", Name: "bash", Arguments: "{}"}}}
	for _, api := range []string{"chat", "responses", "anthropic"} {
		ask := asker(t, api, scripted.New(scripted.Script{}))
		for want, messages := range map[string][]llm.Message{
			"has no result":        {hello, calling, hello},
			"answers no open call": {hello, {Role: llm.RoleTool, CallID: "1", Text: "ok"}},
			"must end with":        {hello, calling},
		} {
			if got := ask(bash, messages...); !strings.Contains(got, want) {
				t.Errorf("%s: got %s, want %s", api, got, want)
			}
		}
	}
}
